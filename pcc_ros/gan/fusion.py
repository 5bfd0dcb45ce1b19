"""The paper's last three steps: fuse generated points with the scan, drop outliers, and sample evenly.

Kernels take (3, N) float32 points, whose rows are contiguous so that the loops vectorise.
"""

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel

NEIGHBOURS = 10
_OUTLIER_RADIUS = 2.5  # times the usual distance to the tenth neighbour
_SEEDS = 384  # measured points that stand for an object
_INDEX_BITS = 14
MAX_POINTS = 1 << _INDEX_BITS


@inlined
def squared_distances(xyz: Array, x: np.float32, y: np.float32, z: np.float32, out: Array) -> None:
    """From every point to (x, y, z)."""
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    for i in range(len(xs)):
        out[i] = (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2


@inlined
def arg_extreme(bits: Array, largest: bool) -> int:
    """The argmin or argmax of non-negative float32 values, given as their int32 bits, to within 0.2%.

    The index rides in the lowest bits, which turns the search into an integer reduction that vectorises.
    """
    best = np.int32(0 if largest else 0x7FFFFFFF)
    for i in range(len(bits)):
        tagged = np.int32((bits[i] & np.int32(-MAX_POINTS)) | np.int32(i))
        best = max(best, tagged) if largest else min(best, tagged)
    return int(best & (MAX_POINTS - 1))


@kernel
def nearest_squared(xyz: Array, others: Array) -> Array:
    """The squared distance from each point to the nearest of `others`."""
    nearest, squared = np.full(xyz.shape[1], 1e30, np.float32), np.empty(xyz.shape[1], np.float32)
    for j in range(others.shape[1]):
        squared_distances(xyz, others[0, j], others[1, j], others[2, j], squared)
        for i in range(len(nearest)):
            nearest[i] = squared[i] if squared[i] < nearest[i] else nearest[i]
    return nearest


@kernel
def knn_inliers(xyz: Array, tested: int) -> Array:
    """Whether each of the first `tested` points has its tenth neighbour not much farther than is usual.

    Counting the points within that distance gives the same answer as a search, and can stop early.
    """
    count, inliers = xyz.shape[1], np.ones(tested, np.bool_)
    if count <= NEIGHBOURS or tested == 0:
        return inliers
    squared, usual, probes = np.empty(count, np.float32), 0.0, range(0, tested, 1 + tested // 12)
    for i in probes:
        squared_distances(xyz, xyz[0, i], xyz[1, i], xyz[2, i], squared)
        for _ in range(NEIGHBOURS):
            squared[arg_extreme(squared.view(np.int32), False)] = 1e30
        usual += np.sqrt(squared[arg_extreme(squared.view(np.int32), False)]) / len(probes)
    limit, xs, ys, zs = np.float32((_OUTLIER_RADIUS * usual) ** 2), xyz[0], xyz[1], xyz[2]
    for i in range(tested):
        x, y, z, close, first = xs[i], ys[i], zs[i], np.int32(0), 0
        while first < count and close <= NEIGHBOURS:
            for j in range(np.uint64(first), np.uint64(min(first + 128, count))):
                close = np.int32(close + ((xs[j] - x) ** 2 + (ys[j] - y) ** 2 + (zs[j] - z) ** 2 <= limit))
            first += 128
        inliers[i] = close > NEIGHBOURS
    return inliers


@kernel
def farthest_points(xyz: Array, nearest: Array, count: int, spacing: float) -> Array:
    """Farthest point sampling: up to `count` indices, stopping once no point is `spacing` from all chosen.

    `nearest` holds each point's squared distance to what is already there, and is used up.
    """
    if len(nearest) > MAX_POINTS:
        raise ValueError("farthest_points takes at most 16,384 points; thin the cloud first")
    chosen, squared = np.empty(min(count, len(nearest)), np.int64), np.empty(len(nearest), np.float32)
    bits = nearest.view(np.int32)
    for k in range(len(chosen)):
        chosen[k] = j = arg_extreme(bits, True)
        if nearest[j] <= spacing * spacing:
            return chosen[:k]
        squared_distances(xyz, xyz[0, j], xyz[1, j], xyz[2, j], squared)
        for i in range(len(nearest)):
            nearest[i] = squared[i] if squared[i] < nearest[i] else nearest[i]
    return chosen


def rows(points: Array, most: int = MAX_POINTS) -> Array:
    """(N, 3) points as the kernels take them, strided down to at most `most`."""
    return np.ascontiguousarray(points[:: max(1, -(-len(points) // most))].T, np.float32)


def fuse(generated: Array, measured: Array, spacing: float) -> Array:
    """The (N, 3) generated points that add to the measured ones: no outliers, and `spacing` from any other.

    Measured points take part as neighbours and as seeds of the sampling, but are never dropped.
    """
    new, seen = rows(generated), rows(measured, _SEEDS)
    inliers = knn_inliers(np.concatenate([new, seen], axis=1), len(generated))
    return generated.take(farthest_points(new, nearest_squared(new, seen) * inliers, len(generated), spacing), axis=0)


def apart(points: Array, measured: Array, spacing: float) -> Array:
    """The (N, 3) points that are not within `spacing` of a measured one."""
    return points.compress(nearest_squared(rows(points), rows(measured, _SEEDS)) > spacing**2, axis=0)
