"""From a raw cloud to one real point per voxel."""

import numpy as np

from pcc_ros.arrays import Array, kernel

MIN_RANGE = 0.01  # drivers write (0, 0, 0) for a missing return
_KEY_BITS = 21  # an axis; holds 1,000 m each way in voxels of 1 mm


@kernel
def usable_returns(points: Array, max_range: float, self_box: Array) -> Array:
    """The (N, 3) points that are finite, in range and off the robot's body, as (3, M) float32.

    Every later kernel relies on these bounds. The rows are contiguous, so that loops over them vectorise.
    """
    kept = np.empty((3, len(points)), np.float32)
    x0, y0, z0, x1, y1, z1 = self_box
    count = 0
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        if MIN_RANGE**2 < x * x + y * y + z * z <= max_range**2 and not (x0 < x < x1 and y0 < y < y1 and z0 < z < z1):
            kept[0, count], kept[1, count], kept[2, count] = x, y, z
            count += 1
    if count == len(points):
        return kept
    flat = kept.reshape(-1)
    for row in (1, 2):
        source, target = flat[row * len(points) :], flat[row * count :]
        for i in range(count):
            target[i] = source[i]
    return flat[: 3 * count].reshape(3, count)


@kernel
def _voxel_keys(xyz: Array, rotation: Array, voxel: float) -> tuple[Array, Array]:
    keys, heights = np.empty(xyz.shape[1], np.int64), np.empty(xyz.shape[1], np.float32)
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    a, b, c, d, e, f, g, h, j = (rotation / voxel).astype(np.float32).ravel()
    middle = 1 << (_KEY_BITS - 1)
    for i in range(len(keys)):
        x, y, z = xs[i], ys[i], zs[i]
        heights[i] = g * x + h * y + j * z
        keys[i] = (
            (np.int64(np.int32(np.floor(a * x + b * y + c * z))) + middle) << (2 * _KEY_BITS)
            | (np.int64(np.int32(np.floor(d * x + e * y + f * z))) + middle) << _KEY_BITS
            | (np.int64(np.int32(np.floor(heights[i]))) + middle)
        )
    return keys, heights


@kernel
def thin(xyz: Array, rotation: Array, voxel: float) -> Array:
    """The index of the highest of the (3, N) points in each voxel of the rotated frame.

    The highest, not the mean, so that every point is a real return and ground never hides a low obstacle.
    """
    keys, heights = _voxel_keys(xyz, rotation, voxel)
    bits = int(np.log2(len(keys) + 1)) + 2
    table = np.zeros(1 << bits, np.int32)  # open addressing; holds the voxel's number plus one
    chosen, voxel_keys = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    count = i = 0
    while i < len(keys):
        key, best = keys[i], i
        i += 1
        while i < len(keys) and keys[i] == key:  # neighbours in a scan mostly share a voxel
            best = i if heights[i] > heights[best] else best
            i += 1
        slot = np.int64((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(64 - bits))
        while table[slot] and voxel_keys[table[slot] - 1] != key:
            slot = (slot + 1) & (len(table) - 1)
        if table[slot] == 0:
            chosen[count], voxel_keys[count] = best, key
            count += 1
            table[slot] = count
        elif heights[best] > heights[chosen[table[slot] - 1]]:
            chosen[table[slot] - 1] = best
    return chosen[:count]


@kernel
def gather(xyz: Array, indices: Array, rotation: Array) -> Array:
    """The chosen columns of (3, N) points, rotated, as (M, 3) float64."""
    points = np.empty((len(indices), 3))
    for k, i in enumerate(indices):
        for row in range(3):
            points[k, row] = rotation[row, 0] * xyz[0, i] + rotation[row, 1] * xyz[1, i] + rotation[row, 2] * xyz[2, i]
    return points
