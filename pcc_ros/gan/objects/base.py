"""What training, inference and evaluation need of a single-object model."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

INPUT_POINTS = 1024  # in random order; a smaller scan repeats its points


class Drawing(NamedTuple):
    """A batch of generated shapes."""

    points: Tensor  # (B, 3, N)
    normals: Tensor | None = None  # (B, 3, N), of unit length
    sketches: tuple[Tensor, ...] = ()  # coarser stages, which are held to the true shape too


class ShapeModel(nn.Module):
    """An encoder and a generator. The code between them is a tuple of tensors, each with one row a shape."""

    noise_size = 0  # of a model that can also draw from noise
    encoder: nn.Module
    generator: nn.Module

    def __init__(self, points: int, normals: bool) -> None:
        super().__init__()
        self.points, self.normals = points, normals

    def encode(self, partial: Tensor, blind: int) -> tuple[Tensor, ...]:
        """The code of (B, 3, INPUT_POINTS) scans. In the first `blind` rows it holds no more than noise would."""
        return (self.encoder(partial),)

    def code_of(self, noise: Tensor) -> tuple[Tensor, ...]:
        """The code that stands for (B, noise_size) standard normal noise."""
        return (noise,)

    def forward(self, partial: Tensor | None, noise: Tensor | None = None, blind: int = 0) -> Drawing:
        """The completion of each scan, and after those one shape for each row of `noise`."""
        codes = [] if partial is None else [self.encode(partial, blind)]
        codes += [] if noise is None else [self.code_of(noise)]
        drawing: Drawing = self.generator(
            *(torch.cat([p.float() for p in parts]) for parts in zip(*codes, strict=True))
        )
        return drawing


def mlp(*widths: int) -> nn.Sequential:
    """Linear layers with ReLU between them."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def unit(vectors: Tensor) -> Tensor:
    """Of unit length along axis 1."""
    return vectors * (vectors.square().sum(dim=1, keepdim=True) + 1e-12).rsqrt()
