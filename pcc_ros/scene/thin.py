"""From a raw cloud to one real point per voxel."""

import numpy as np

from pcc_ros.arrays import Array, hash_table, kernel, slot_of

MIN_RANGE = 0.01  # drivers write (0, 0, 0) for a missing return
_LAST = (1 << 32) - 1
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
    """Each point's voxel, and its height within that."""
    keys, heights = np.empty(xyz.shape[1], np.int64), np.empty(xyz.shape[1], np.float32)
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    a, b, c, d, e, f, g, h, j = (rotation / voxel).astype(np.float32).ravel()
    middle = 1 << (_KEY_BITS - 1)
    for i in range(len(keys)):
        x, y, z = xs[i], ys[i], zs[i]
        level = np.floor(g * x + h * y + j * z)
        heights[i] = abs(g * x + h * y + j * z - level)
        keys[i] = (
            (np.int64(np.int32(np.floor(a * x + b * y + c * z))) + middle) << (2 * _KEY_BITS)
            | (np.int64(np.int32(np.floor(d * x + e * y + f * z))) + middle) << _KEY_BITS
            | (np.int64(np.int32(level)) + middle)
        )
    return keys, heights


@kernel
def thin(xyz: Array, rotation: Array, voxel: float) -> Array:
    """The index of the highest of the (3, N) points in each voxel of the rotated frame.

    The highest, not the mean, so that every point is a real return and ground never hides a low obstacle.
    """
    keys, heights = _voxel_keys(xyz, rotation, voxel)
    runs, ranks = 1, heights.view(np.int32)  # non-negative floats are in the order of their bits
    for i in range(1, len(keys)):
        runs += keys[i] != keys[i - 1]
    table, count = hash_table(runs), 0
    voxel_keys, best = np.empty(runs + 1, np.int64), np.empty(runs + 1, np.int64)
    for i in range(len(keys)):
        slot = slot_of(table, voxel_keys, keys[i])
        if table[slot] == 0:
            table[slot] = count = count + 1
            voxel_keys[count], best[count] = keys[i], 0
        # The index rides below the height, so that no branch has to guess at noise.
        best[table[slot]] = max(best[table[slot]], np.int64(ranks[i]) << 32 | (_LAST - i))
    return np.asarray(_LAST - (best[1 : count + 1] & _LAST))


@kernel
def gather(xyz: Array, indices: Array, rotation: Array) -> Array:
    """The chosen columns of (3, N) points, rotated, as (M, 3) float64."""
    points, (a, b, c, d, e, f, g, h, j) = np.empty((len(indices), 3)), rotation.ravel()
    for k, i in enumerate(indices):
        x, y, z = xyz[0, i], xyz[1, i], xyz[2, i]
        points[k, 0], points[k, 1], points[k, 2] = a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + j * z
    return points
