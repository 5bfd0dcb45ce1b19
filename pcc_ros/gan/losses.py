"""The paper's losses (adversarial, normal consistency, geometric alignment, local distance), and the refiner's.

Points are (B, 3, N). Neighbours are found without gradients, and only the matched pairs are differentiated.
Each of the generator's losses gives one value for each shape of the batch.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize, softplus

from pcc_ros.gan.neighbours import axis_neighbours, pick

_UNFORESEEN = 0.003  # a density that keeps a part which nothing foretold from ruling the gradient


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().sum(dim=1) + 1e-10).sqrt()


def discriminator_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """The cross-entropy of telling real from generated, as one number."""
    return softplus(-real_logits).mean() + softplus(fake_logits).mean()


def adversarial_loss(fake_logits: Tensor) -> Tensor:
    """-log D(G(z))."""
    return softplus(-fake_logits)


def alignment_loss(points: Tensor, matched: Tensor, size: Tensor | None = None) -> Tensor:
    """One direction of the Chamfer distance, in units of each shape's `size` if that is given.

    The square root cares more for the last centimetres than for a far miss, so that where the hidden side is
    uncertain the generator commits to the likeliest surface instead of smearing points over all of them.
    """
    relative = _distance(points, matched) / (1 if size is None else size[:, None])
    return (0.3 * (relative + 0.01).sqrt() + 0.5 * relative).mean(dim=1) - 0.03


def sliced_loss(points: Tensor, truth: Tensor) -> Tensor:
    """The earth mover's distance of two clouds of one size, along a few random lines.

    The Chamfer distance is blind to density, so on its own it lets points crowd where the shape is certain.
    """
    lines = normalize(torch.randn(8, 3, device=points.device), dim=1)
    return ((lines @ points).sort().values - (lines @ truth).sort().values).abs().mean(dim=(1, 2))


def normal_loss(normals: Tensor, matched: Tensor) -> Tensor:
    """One less the cosine between matched normals, whatever their sign: mesh winding is unreliable."""
    return 1 - (normals * matched).sum(dim=1).abs().mean(dim=1)


def local_distance_loss(points: Tensor, low: float, high: float) -> Tensor:
    """A squared hinge on the distance to each point's neighbour, outside `low` to `high`."""
    distance = _distance(points, pick(points, axis_neighbours(points)))
    return ((low - distance).relu() + (distance - high).relu()).square().mean(dim=1)


def likelihood_loss(means: Tensor, whitening: Tensor, log_weights: Tensor, truth: Tensor) -> Tensor:
    """The mean negative log density of the true points under a `Mixture`, with `_UNFORESEEN` added everywhere.

    A Gaussian's log is a quadratic in the point, so all pairs are one matrix product. Its gradient needs only each
    Gaussian's share of each point, which spares autograd the table of pairs.
    """
    precision = (whitening[..., None] * whitening[..., None, :]).sum(dim=2)
    pull = (precision * means[:, :, None]).sum(dim=3)
    height = log_weights + (whitening.diagonal(dim1=2, dim2=3) / math.sqrt(2 * math.pi)).log().sum(dim=2)
    quadratics = torch.cat([-precision.flatten(2) / 2, pull, (height - (pull * means).sum(dim=2) / 2)[..., None]], 2)
    powers = torch.cat([(truth[:, None] * truth[:, :, None]).flatten(1, 2), truth, torch.ones_like(truth[:, :1])], 1)
    values, gradients = [], []
    for quadratic, power in zip(quadratics.detach(), powers.mT, strict=True):
        table = power @ quadratic.T
        peak = table.amax(dim=1, keepdim=True).clamp_min(math.log(_UNFORESEEN))
        table.sub_(peak).clamp_min_(-30).exp_()  # exp is slow where it underflows
        total = table.sum(dim=1, keepdim=True) + _UNFORESEEN / peak.exp()
        values.append((total.log() + peak).mean())
        gradients.append((power / total).T @ table / len(power))
    return -torch.stack(values) - ((quadratics - quadratics.detach()) * torch.stack(gradients).mT).sum(dim=(1, 2))
