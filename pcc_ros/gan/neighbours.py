"""Neighbour searches on batches of (B, 3, N) points. None of them has a gradient."""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.arrays import Array, kernel
from pcc_ros.sampling import arg_extreme, squared_distances

SEARCH_COUNTS = (100, 10, 1)  # the candidates kept along x, then y, then z


def pick(points: Tensor, indices: Tensor) -> Tensor:
    """The (B, C, M) columns of (B, C, N) values at (B, M) indices."""
    return points.gather(2, indices[:, None].expand(-1, points.shape[1], -1))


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
    queries, points = queries.detach().float().contiguous(), points.detach().float().contiguous()
    if queries.is_cpu:
        return torch.from_numpy(_nearest(queries.numpy(), points.numpy()))
    with torch.autocast(queries.device.type, enabled=False):  # |p|^2 - 2 q.p, as one product
        left = torch.cat([-2 * queries, torch.ones_like(queries[:, :1])], dim=1)
        return (left.mT @ torch.cat([points, points.square().sum(dim=1, keepdim=True)], dim=1)).argmin(dim=2)


def offsets_nearby(queries: Tensor, points: Tensor, count: int) -> Tensor:
    """(B, M, count, 3): from each query to `count` points near it. The points must be in random order.

    Each is the nearest of one equal share of the points, which is several times quicker than a true k-NN.
    """
    shares = points.unflatten(2, (count, -1)).transpose(1, 2).flatten(0, 1)
    repeated = queries.detach()[:, None].expand(-1, count, -1, -1).flatten(0, 1)
    offsets = pick(shares, nearest(repeated, shares)) - repeated
    return offsets.view(len(queries), count, 3, -1).permute(0, 3, 1, 2)


def axis_neighbours(points: Tensor, counts: tuple[int, int, int] = SEARCH_COUNTS) -> Tensor:
    """(B, N): the paper's neighbour of each point: the nearest along x, of those along y, and of those along z.

    If more than one is left after z, it is the closest of them.
    """
    total, order = points.shape[2], points[:, 0].argsort(dim=1)
    ranked, width = pick(points.detach(), order), min(counts[0] + 1, total)
    xs, steps = ranked[:, 0].contiguous(), torch.arange(total, device=points.device)
    # In order of x, the nearest along x are a window. It moves on once the point entering it is the closer one.
    first = torch.searchsorted(xs[:, : total - width] + xs[:, width:], 2 * xs) if width < total else 0 * order
    candidates = first.clamp(steps - width + 1, steps)[:, :, None] + steps[: width - 1]
    candidates = candidates + (candidates >= steps[:, None])  # not the point itself

    def gaps(axis: int) -> Tensor:
        return ranked[:, axis].gather(1, candidates.flatten(1)).view_as(candidates) - ranked[:, axis, :, None]

    for axis in (1, 2):
        kept = gaps(axis).abs().topk(min(counts[axis], candidates.shape[2]), largest=False, sorted=False).indices
        candidates = candidates.gather(2, kept)
    closest = torch.stack([gaps(axis) for axis in range(3)]).square().sum(dim=0).argmin(dim=2, keepdim=True)
    return torch.empty_like(order).scatter_(1, order, order.gather(1, candidates.gather(2, closest)[:, :, 0]))
