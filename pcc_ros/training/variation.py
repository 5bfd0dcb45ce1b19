"""Random crops and changes of (B, C, N) shapes in the unit sphere. Sizes are fixed, so CUDA can record them."""

import math

import torch
from torch import Tensor

from pcc_ros.gan.neighbours import pick
from pcc_ros.gan.objects.base import unit
from pcc_ros.shapes import FITTED_RADIUS


def random_order(count: int, device: torch.device) -> Tensor:
    """As `randperm`, which a CUDA graph cannot record."""
    return torch.rand(count, device=device).argsort()


def some_of(values: Tensor, count: int) -> Tensor:
    """Up to `count` of the (B, C, N) columns in random order, the same ones in each row."""
    return pick(values, random_order(values.shape[2], values.device)[:count].expand(len(values), -1))


def crop(points: Tensor, missing: Tensor, count: int) -> Tensor:
    """`count` of the (B, 3, N) points, without the (B,) share nearest to a random viewpoint on the unit sphere."""
    farthest = (points - unit(torch.randn_like(points[:, :, :1]))).square().sum(dim=1).argsort(dim=1, descending=True)
    shuffled = random_order(count, points.device)
    return pick(points, farthest.gather(1, (shuffled * ((1 - missing[:, None]) * points.shape[2] / count)).long()))


def _radius(points: Tensor) -> Tensor:
    return points.square().sum(dim=1, keepdim=True).amax(dim=2, keepdim=True).sqrt()


def varied(surfaces: Tensor) -> Tensor:
    """Stretched, bent and mirrored, within the unit sphere. A shape keeps its symmetry and the centre of its box."""
    points, normals = surfaces[:, :3], surfaces[:, 3:]
    stretch, bulge, lift = torch.randn(3, len(points), 3, 1, device=points.device).clamp(-2, 2)
    axis, half = torch.arange(3, device=points.device)[:, None], points.abs().amax(dim=2, keepdim=True) + 1e-6
    scale, u = (0.1 * stretch).exp() * torch.where((axis == 0) & (lift < 0), -1, 1), points / half
    bent = (u + (1 - u * u) * (0.07 * bulge * u + 0.08 * lift * (axis == 2))) * half * scale
    before, after = _radius(points), _radius(bent)
    return torch.cat([bent * (before / after), unit(normals / scale)], dim=1)


def loosened(partial: Tensor, target: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """Some rows turned about z, and half of those in the frame that `shapes.frame_of` takes from a scan."""
    chance, angle = torch.rand(2, len(partial), 1, 1, device=partial.device)
    angle = 2 * math.pi * angle * (chance < share)

    def turned(vectors: Tensor) -> Tensor:
        x, y, z = vectors.split(1, dim=1)
        return torch.cat([angle.cos() * x - angle.sin() * y, angle.sin() * x + angle.cos() * y, z], dim=1)

    partial, fitted = turned(partial), chance < share / 2
    centre = fitted * (partial.amin(dim=2, keepdim=True) + partial.amax(dim=2, keepdim=True)) / 2
    radius = _radius(partial - centre)
    scale = torch.where(fitted, FITTED_RADIUS / (radius + 1e-6), 1)
    return (partial - centre) * scale, torch.cat([(turned(target[:, :3]) - centre) * scale, turned(target[:, 3:])], 1)
