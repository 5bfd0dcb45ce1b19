"""The paper's last three steps: fuse generated points with the scan, drop outliers, and sample evenly.

Kernels take (3, N) float32 points, whose rows are contiguous so that the loops vectorise.
"""

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel, less, take_rows

NEIGHBOURS = 10
_OUTLIER_RADIUS = 2.3  # times the usual distance to the tenth neighbour
_PROBES = 64  # points that show what is usual; with fewer, chance decides whether a sparse side is dropped
_SEEDS = 384  # measured points that stand for an object
_INDEX_BITS = 14
MAX_POINTS = 1 << _INDEX_BITS


@inlined
def _squared(xyz: Array, i: int, x: np.float32, y: np.float32, z: np.float32) -> np.float32:
    return np.float32((xyz[0, i] - x) ** 2 + (xyz[1, i] - y) ** 2 + (xyz[2, i] - z) ** 2)


@inlined
def squared_distances(xyz: Array, x: np.float32, y: np.float32, z: np.float32, out: Array) -> None:
    """From every point to (x, y, z)."""
    for i in range(len(out)):
        out[i] = _squared(xyz, i, x, y, z)


@inlined
def _tagged(bits: np.int32, index: int) -> np.int32:
    return np.int32((bits & np.int32(-MAX_POINTS)) | np.int32(index))


@inlined
def arg_extreme(bits: Array, largest: bool) -> int:
    """The argmin or argmax of non-negative float32 values, given as their int32 bits, to within 0.2%.

    The index rides in the lowest bits, which turns the search into an integer reduction that vectorises.
    """
    best = np.int32(0 if largest else 0x7FFFFFFF)
    for i in range(len(bits)):
        tagged = _tagged(bits[i], i)
        best = max(best, tagged) if largest else min(best, tagged)
    return int(best & (MAX_POINTS - 1))


@kernel
def nearest_squared(xyz: Array, others: Array) -> Array:
    """The squared distance from each point to the nearest of `others`."""
    nearest, last = np.full(xyz.shape[1], 1e30, np.float32), others.shape[1] - 1
    for j in range(0, last + 1, 3):  # three at a time, which loads each point a third as often
        k, m = min(j + 1, last), min(j + 2, last)
        ax, ay, az = others[0, j], others[1, j], others[2, j]
        bx, by, bz = others[0, k], others[1, k], others[2, k]
        cx, cy, cz = others[0, m], others[1, m], others[2, m]
        for i in range(len(nearest)):
            pair = less(_squared(xyz, i, ax, ay, az), _squared(xyz, i, bx, by, bz))
            nearest[i] = less(less(pair, _squared(xyz, i, cx, cy, cz)), nearest[i])
    return nearest


@kernel
def knn_inliers(xyz: Array, tested: int) -> Array:
    """Whether each of the first `tested` points has its tenth neighbour not much farther than is usual.

    Counting the points within that distance gives the same answer as a search, and can stop early.
    """
    count, inliers = xyz.shape[1], np.ones(tested, np.bool_)
    if count <= NEIGHBOURS or tested == 0:
        return inliers
    squared, usual, probes = np.empty(count, np.float32), 0.0, range(0, tested, 1 + tested // _PROBES)
    bits = squared.view(np.int32)
    for i in probes:
        squared_distances(xyz, xyz[0, i], xyz[1, i], xyz[2, i], squared)
        for _ in range(NEIGHBOURS):
            squared[arg_extreme(bits, False)] = 1e30
        usual += np.sqrt(squared[arg_extreme(bits, False)]) / len(probes)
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
def farthest_points(xyz: Array, nearest: Array, count: int, spacing: float, weights: Array | None = None) -> Array:
    """Farthest point sampling: up to `count` indices, stopping once no point is `spacing` from all chosen.

    `nearest` holds each point's squared distance to what is already there, and is used up. Points
    with twice the `weights` come out twice as dense.
    """
    if len(nearest) > MAX_POINTS:
        raise ValueError("farthest_points takes at most 16,384 points; thin the cloud first")
    chosen, bits = np.empty(min(count, len(nearest)), np.int64), nearest.view(np.int32)
    j = arg_extreme(bits, True)
    for k in range(len(chosen)):
        if nearest[j] <= spacing * spacing:
            return chosen[:k]
        chosen[k], x, y, z, best = j, xyz[0, j], xyz[1, j], xyz[2, j], np.int32(0)
        for i in range(len(nearest)):
            squared = _squared(xyz, i, x, y, z)
            nearest[i] = gap = less(squared if weights is None else squared * weights[i], nearest[i])
            best = max(best, _tagged(np.float32(gap).view(np.int32), i))
        j = int(best & (MAX_POINTS - 1))
    return chosen


def spread_out(xyz: Array, count: int, spacing: float = 0.0) -> Array:
    """`farthest_points`, with nothing there to begin with."""
    return farthest_points(xyz, np.full(xyz.shape[1], 1e9, np.float32), count, spacing)


def rows(points: Array, most: int = MAX_POINTS) -> Array:
    """(N, 3) points as the kernels take them, strided down to at most `most`."""
    return _rows(np.ascontiguousarray(points, np.float64), most)


@kernel
def _rows(points: Array, most: int) -> Array:
    stride = max(1, -(-len(points) // max(most, 1)))
    xyz = np.empty((3, -(-len(points) // stride)), np.float32)
    for i in range(xyz.shape[1]):
        xyz[0, i], xyz[1, i], xyz[2, i] = points[i * stride, 0], points[i * stride, 1], points[i * stride, 2]
    return xyz


@kernel
def fuse(generated: Array, measured: Array, spacing: float) -> Array:
    """The (N, 3) generated points that add to the measured ones: no outliers, and `spacing` from any other.

    Measured points take part as neighbours and as seeds of the sampling, but are never dropped.
    """
    new, seen = _rows(generated, MAX_POINTS), _rows(measured, _SEEDS)
    gaps = nearest_squared(new, seen) * knn_inliers(np.concatenate((new, seen), axis=1), len(generated))
    open_ = np.flatnonzero(gaps > spacing * spacing)  # no other can be chosen
    points = take_rows(generated, open_)
    return take_rows(points, farthest_points(_rows(points, MAX_POINTS), gaps[open_], len(points), spacing))


@kernel
def apart(points: Array, measured: Array, spacing: float) -> Array:
    """The (N, 3) points that are not within `spacing` of a measured one."""
    gaps = nearest_squared(_rows(points, MAX_POINTS), _rows(measured, _SEEDS))
    return take_rows(points, np.flatnonzero(gaps > spacing**2))


def mean_gap(scan: Array, shape: Array) -> float:
    """How far some of the (N, 3) points of a scan lie from the nearest of a shape's (M, 3), on average."""
    return float(np.sqrt(nearest_squared(rows(scan, 256), rows(shape))).mean())
