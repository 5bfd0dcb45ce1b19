"""The generator's second stage: from a drawing to the odds of surface at every place.

A drawing must put its points somewhere, and cannot say which of them it is sure of. The refiner answers with a
mixture of Gaussians: thin plates where the scan settles the surface, and broad ones where it is a guess.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pcc_ros.gan.objects.base import mlp
from pcc_ros.gan.objects.cues import CUES, look_around

_WIDTH, _DEPTH, _PER_SITE = 192, 3, 3
_THINNEST = 0.004  # a standard deviation


class Mixture(NamedTuple):
    """A density over space for each shape of a batch."""

    means: Tensor  # (B, K, 3)
    whitening: Tensor  # (B, K, 3, 3), lower triangular: makes offsets from the mean standard normal
    log_weights: Tensor  # (B, K)


class Refiner(nn.Module):
    """An MLP on each site's cues, which a summary of all sites modulates."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.context = mlp(CUES, _WIDTH, _WIDTH), mlp(_WIDTH, _WIDTH, 2 * _WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(_WIDTH), mlp(_WIDTH, _WIDTH, _WIDTH)) for _ in range(_DEPTH)
        )
        self.heads = nn.Linear(_WIDTH, 10 * _PER_SITE)
        nn.init.normal_(self.heads.weight, std=0.004)

    def forward(self, scans: Tensor, drawings: Tensor) -> Mixture:
        """Of batches of what `look_around` takes."""
        looks = [look_around(*pair) for pair in zip(scans.cpu().numpy(), drawings.cpu().numpy(), strict=True)]
        sites, cues = (torch.from_numpy(np.array(each)).to(scans.device) for each in zip(*looks, strict=True))
        features = self.first(cues)
        gain, shift = self.context(features.relu().mean(dim=1))[:, None].chunk(2, dim=2)
        features = features * (1 + gain) + shift
        for block in self.blocks:
            features = features + block(features)
        step, size, shear, weight = self.heads(features).float().unflatten(2, (_PER_SITE, 10)).split(3, dim=3)
        rank = torch.arange(_PER_SITE, device=scans.device)[:, None]  # so that a site's Gaussians start out unlike
        deviation = _THINNEST + 0.01 * (size + 0.5 * rank).clamp(max=4).exp()
        (a, b, c), zero, one = shear.unbind(3), torch.zeros_like(weight[..., 0]), torch.ones_like(weight[..., 0])
        sheared = torch.stack([one, zero, zero, a, one, zero, b, c, one], dim=3).unflatten(3, (3, 3))
        means, whitening = sites[:, :, None] + 0.04 * step, sheared / deviation[..., None]
        return Mixture(means.flatten(1, 2), whitening.flatten(1, 2), weight.flatten(1).log_softmax(dim=1))
