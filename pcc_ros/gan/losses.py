"""The paper's four losses: adversarial, normal consistency, geometric alignment and local distance.

Points are (B, 3, N). Neighbours are found without gradients, and only the matched pairs are differentiated.
Every loss gives one value for each shape of the batch.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus

from pcc_ros.arrays import Array, kernel
from pcc_ros.gan.fusion import arg_extreme, squared_distances

SEARCH_COUNTS = (100, 10)  # candidates kept along x and then y; z picks one


@kernel
def _nearest(queries: Array, points: Array) -> Array:
    found, squared = np.empty((len(queries), queries.shape[2]), np.int64), np.empty(points.shape[2], np.float32)
    bits = squared.view(np.int32)
    for b in range(len(queries)):
        cloud = points[b]
        for i in range(queries.shape[2]):
            squared_distances(cloud, queries[b, 0, i], queries[b, 1, i], queries[b, 2, i], squared)
            found[b, i] = arg_extreme(bits, False)
    return found


def nearest(queries: Tensor, points: Tensor) -> Tensor:
    """(B, M): the index of each query's nearest point."""
    queries, points = queries.detach().contiguous(), points.detach().contiguous()
    if queries.is_cuda:
        return torch.cdist(queries.mT, points.mT).argmin(dim=2)
    return torch.from_numpy(_nearest(queries.numpy(), points.numpy()))


def pick(points: Tensor, indices: Tensor) -> Tensor:
    """The (B, 3, M) points at (B, M) indices."""
    return points.gather(2, indices[:, None].expand(-1, 3, -1))


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return ((a - b).square().sum(dim=1) + 1e-10).sqrt()


def discriminator_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """The cross-entropy of telling real from generated."""
    return softplus(-real_logits) + softplus(fake_logits)


def adversarial_loss(fake_logits: Tensor) -> Tensor:
    """-log D(G(z))."""
    return softplus(-fake_logits)


def alignment_loss(points: Tensor, matched: Tensor, size: Tensor) -> Tensor:
    """One direction of the Chamfer distance, in units of each shape's `size`.

    The square root cares more for the last centimetres than for a far miss, so that where the hidden side is
    uncertain the generator commits to the likeliest surface instead of smearing points over all of them.
    """
    relative = _distance(points, matched) / size[:, None]
    return (0.3 * (relative + 0.01).sqrt() + 0.5 * relative).mean(dim=1) - 0.03


def normal_loss(normals: Tensor, matched: Tensor) -> Tensor:
    """One less the cosine between matched normals, whatever their sign: mesh winding is unreliable."""
    return 1 - (normals * matched).sum(dim=1).abs().mean(dim=1)


def axis_neighbours(points: Tensor, counts: tuple[int, int] = SEARCH_COUNTS) -> Tensor:
    """(B, N): the paper's neighbour of each point: the nearest along x, of those along y, and of those along z."""
    return torch.from_numpy(_axis_neighbours(points.detach().cpu().contiguous().numpy(), *counts)).to(points.device)


@kernel
def _axis_neighbours(points: Array, along_x: int, along_y: int) -> Array:
    count = points.shape[2]
    width, found = min(along_x + 1, count), np.empty((len(points), count), np.int64)
    gaps = np.empty(width, np.float32)
    bits = gaps.view(np.int32)
    for b in range(len(points)):
        order, first = np.argsort(points[b, 0]), 0
        xs, ys, zs = points[b, 0][order], points[b, 1][order], points[b, 2][order]
        for i in range(count):
            while first + width < count and (first + width <= i or xs[first + width] - xs[i] < xs[i] - xs[first]):
                first += 1
            for j in range(width):
                gaps[j] = abs(ys[np.uint64(first + j)] - ys[i])
            gaps[i - first], least = 1e30, np.inf
            for _ in range(min(along_y, width - 1)):
                j = first + arg_extreme(bits, False)
                gaps[j - first] = 1e30
                if abs(zs[j] - zs[i]) < least:
                    least, found[b, order[i]] = abs(zs[j] - zs[i]), order[j]
    return found


def local_distance_loss(points: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """A squared hinge on the distance to each point's neighbour, outside `low` to `high`, in units of `high`."""
    distance = _distance(points, pick(points, axis_neighbours(points)))
    low, high = low[:, None], high[:, None]
    return (((low - distance).relu() + (distance - high).relu()) / high).square().mean(dim=1)
