"""Encoder, generator and discriminator. Shapes are in the view frame of `views.py`."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pcc_ros.gan.objects.base import unit
from pcc_ros.gan.views import FEATURES
from pcc_ros.scene.screen import KINDS

LATENT = 384
PATCHES = 256
POINTS = 4 * PATCHES
SCREENED_FROM = 0.5  # the lowest confidence that the screener is taught to rule out


class Encoding(NamedTuple):
    """What the encoder makes of a batch of clusters."""

    latent: Tensor  # (B, LATENT)
    box: Tensor  # (B, 6): lowest x and y, highest x, y and z, and a small turn about z
    kind: Tensor  # (B, len(KINDS)) logits
    quality: Tensor  # (B,) logit of the footprint IoU that completion will reach, if this is an object
    harm: Tensor  # (B,) logit of completion costing over 0.1 of the scan's own IoU, if this is an object

    def risk(self) -> Tensor:
        """The chance that completing it misleads: that it is no single object, or that its outline gets worse."""
        return 1 - self.kind.softmax(dim=1)[:, 0] * (-self.harm).sigmoid()

    def confidence(self) -> Tensor:
        """The expected footprint IoU, counting anything that is no single object as 0."""
        return self.kind.softmax(dim=1)[:, 0] * self.quality.sigmoid()


def _full_precision(module: nn.Module, device: torch.device) -> AbstractContextManager[Any]:
    """Around what gives lengths: training may run in bfloat16, which cannot hold millimetres."""
    return torch.autocast(device.type, enabled=False) if module.training else nullcontext()


class Residual(nn.Module):
    """A pre-normalised block of two layers."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.inner, self.outer = nn.LayerNorm(width), nn.Linear(width, width), nn.Linear(width, width)
        self.dropout = nn.Dropout(0.1)

    def forward(self, x: Tensor) -> Tensor:
        """Of (B, width) values."""
        change: Tensor = self.outer(self.dropout(self.inner(self.norm(x)).relu()))
        return x + change


class Encoder(nn.Module):
    """From a view's features to a latent code, the object's extent, and how far to trust them."""

    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("scale", torch.ones(FEATURES))
        blocks = (Residual(LATENT) for _ in range(3))
        self.body = nn.Sequential(nn.Linear(FEATURES, LATENT), *blocks, nn.LayerNorm(LATENT))
        self.heads = nn.Linear(LATENT, 6 + len(KINDS) + 2)
        nn.init.zeros_(self.heads.weight)

    def standardised(self, features: Tensor) -> Tensor:
        """With a mean of 0, and like scales."""
        return (features - self.mean).mul_(self.scale)

    def forward(self, features: Tensor) -> Encoding:
        """Encode (B, FEATURES) views."""
        latent = self.body(self.standardised(features)).float()
        with _full_precision(self, features.device):
            growth, kind, quality, harm = self.heads(latent).split([6, len(KINDS), 1, 1], dim=1)
        measured = torch.cat([-features[:, :2], features[:, :3], torch.zeros_like(quality)], dim=1)
        return Encoding(latent, measured + 0.2 * growth, kind, quality[:, 0], harm[:, 0])


class Screener(nn.Module):
    """A twentieth of the encoder's size, taught to foresee its verdict. Most clusters in a street are plainly no
    object, and need go no further. Untrained, it lets all of them through.
    """

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(FEATURES, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.heads = nn.Linear(64, 2 + len(KINDS))
        nn.init.zeros_(self.heads.weight)
        nn.init.zeros_(self.heads.bias)

    def forward(self, standardised: Tensor) -> Tensor:
        """Rows of: a bound that the encoder's confidence rarely passes, a guess at it, and the logits of its kind."""
        bound, guess, kind = self.heads(self.body(standardised)).split([1, 1, len(KINDS)], dim=1)
        return torch.cat([1 + bound, guess.sigmoid(), kind], dim=1)


class Generator(nn.Module):
    """From a latent code to a whole surface: 256 flat patches of four points each, stretched into the box.

    A patch is a centre and two tangents, so its points share a normal that agrees with their positions.
    """

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(LATENT, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU())
        self.patches = nn.Linear(512, 9 * PATCHES)
        nn.init.normal_(self.patches.weight, std=0.01)
        nn.init.normal_(self.patches.bias, std=0.5)

    def forward(self, latent: Tensor, box: Tensor) -> Tensor:
        """(B, 3, POINTS) points. Point i lies on patch i % PATCHES."""
        centre, u, v = self.patches(self.body(latent)).float().view(-1, 3, 3, PATCHES).unbind(1)
        x0, y0, x1, y1, top, turn = box.unbind(1)
        cos, sin, zero = turn.cos(), turn.sin(), torch.zeros_like(turn)
        rotation = torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], dim=1).view(-1, 3, 3)
        axes = rotation * torch.stack([x1 - x0, y1 - y0, top], dim=1)[:, None] / 2
        u, v = 0.1 * u, 0.1 * v
        cube = torch.cat([centre + u, centre + v, centre - u, centre - v], dim=2)
        # No point strays out of the box. In training a little leaks through, so that such points can come back.
        cube = cube.clamp(-1, 1).lerp(cube, 0.1) if self.training else cube.clamp(-1, 1)
        with _full_precision(self, latent.device):
            middle = rotation @ torch.stack([x0 + x1, y0 + y1, top], dim=1)[:, :, None] / 2
            return torch.baddbmm(middle, axes, cube)


def patch_normals(points: Tensor) -> Tensor:
    """(B, 3, PATCHES): across the two diagonals of each of the generator's patches."""
    a, b, c, d = points.split(PATCHES, dim=2)
    u, v = a - c, b - d
    return unit(u.roll(-1, 1) * v.roll(1, 1) - u.roll(1, 1) * v.roll(-1, 1))  # quicker than torch's own cross


class Discriminator(nn.Module):
    """Scores (B, N, 6) points with normals as real or generated: three shared layers and max pooling."""

    def __init__(self) -> None:
        super().__init__()
        leaky = nn.LeakyReLU(0.2)
        self.each = nn.Sequential(nn.Linear(6, 32), leaky, nn.Linear(32, 64), leaky, nn.Linear(64, 128))
        self.whole = nn.Sequential(nn.Linear(128, 64), leaky, nn.Linear(64, 1))

    def forward(self, surface: Tensor) -> Tensor:
        """(B,) logits of being real."""
        logits: Tensor = self.whole(self.each(surface).max(dim=1).values)
        return logits[:, 0].float()


class Model(nn.Module):
    """The half of the GAN that a robot runs."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.generator, self.screener = Encoder(), Generator(), Screener()
