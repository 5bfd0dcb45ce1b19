"""What the encoder sees of a cluster.

The *view frame* stands on the local ground under the cluster. Its x axis follows the cluster's straightest
edges, turned and mirrored so that the sensor always looks along x and a little along y. Its unit of length is
the cluster's own size. This spends none of a small network on pose, and needs no label or box.
"""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel, less
from pcc_ros.config import Preset
from pcc_ros.scene.visibility import COLUMNS, RangeImage, project, seen_to

BASIS = 8  # basis points along each axis of the cluster's box
PATCH = (8, 10)  # rays looked up around the cluster: rows, columns
MEASURES = 16  # the first four: half length, half width, top and bottom, in the view frame
FEATURES = MEASURES + BASIS**3 + 2 * PATCH[0] * PATCH[1]
_SAMPLES = 320
_ACROSS, _UP = np.linspace(-1, 1, BASIS, dtype=np.float32), (np.arange(BASIS) + 0.7) / (BASIS - 0.3)
_LAYER = np.array(np.meshgrid(_ACROSS, _UP, indexing="ij"), np.float32).reshape(2, -1)
_ANGLES = np.radians(np.arange(-4, 90, 0.5))
_COS, _SIN = np.cos(_ANGLES, dtype=np.float32), np.sin(_ANGLES, dtype=np.float32)


class Views(NamedTuple):
    """A batch of clusters, ready for the encoder."""

    features: Array  # (K, FEATURES) float32
    level_from_view: Array  # (K, 4, 4): a scaling, a turn about z and perhaps a mirror


@inlined
def _closeness(padded: Array, cos: np.float32, sin: np.float32, reach: np.float32, noise: np.float32) -> np.float32:
    """Of rows of x, y and weight, to the edges of the turned rectangle around them.

    Adding `reach` makes coordinates positive, and so in the order of their bits, whose extremes vectorise.
    """
    a0 = b0 = np.int32(0x7FFFFFFF)
    a1 = b1 = np.int32(0)
    for i in range(padded.shape[1]):
        u, v = cos * padded[0, i] + sin * padded[1, i] + reach, cos * padded[1, i] - sin * padded[0, i] + reach
        a, b = np.float32(u).view(np.int32), np.float32(v).view(np.int32)
        a0, a1, b0, b1 = min(a0, a), max(a1, a), min(b0, b), max(b1, b)
    u0, u1 = np.int32(a0).view(np.float32) - reach, np.int32(a1).view(np.float32) - reach
    v0, v1, score = np.int32(b0).view(np.float32) - reach, np.int32(b1).view(np.float32) - reach, np.float32(0)
    for i in range(padded.shape[1]):
        u, v = cos * padded[0, i] + sin * padded[1, i], cos * padded[1, i] - sin * padded[0, i]
        score += padded[2, i] / (less(less(u - u0, u1 - u), less(v - v0, v1 - v)) + noise)
    return score


@kernel
def edge_direction(xs: Array, ys: Array, noise: float) -> float:
    """The angle, modulo a right angle, of the rectangle whose edges the most points lie close to.

    This is the closeness criterion of L-shape fitting, searched coarsely and then finely.
    """
    padded, reach = np.empty((3, -(-len(xs) // 8) * 8), np.float32), np.float32(1)  # whole vectors; spares weigh 0
    for i in range(padded.shape[1]):
        j = min(i, len(xs) - 1)
        padded[0, i], padded[1, i], padded[2, i] = xs[j] - xs[0], ys[j] - ys[0], i == j
        reach = max(reach, np.float32(2) * (abs(padded[0, i]) + abs(padded[1, i])))
    best, best_score, around = 0, np.float32(-1), 0
    for k in range(26):
        around = best if k == 18 else around
        angle = 8 + 10 * k if k < 18 else around + 2 * k - 43  # 0 to 85 degrees, then 3.5 either way
        score = _closeness(padded, _COS[angle], _SIN[angle], reach, np.float32(noise))
        if score > best_score:
            best, best_score = angle, score
    return float(_ANGLES[best])


@kernel
def _place(points: Array, ground_z: float, preset: Preset, measures: Array, matrix: Array) -> Array:
    """Fill in a cluster's measures and `level_from_view`; return a (3, M) sample of it in the view frame."""
    stride, count = 1 + len(points) // _SAMPLES, len(points)
    sample = np.empty((3, (count + stride - 1) // stride), np.float32)
    for k in range(sample.shape[1]):
        i = min(k * stride + k * 7 % stride, count - 1)  # uneven steps do not fall in with the scan's rows
        sample[0, k], sample[1, k], sample[2, k] = points[i, 0], points[i, 1], points[i, 2] - ground_z
    bearing = np.arctan2(sample[1].mean(), sample[0].mean())
    turn = edge_direction(sample[0, ::2], sample[1, ::2], 0.5 * preset.voxel)
    skew = (bearing - turn + np.pi / 4) % (np.pi / 2) - np.pi / 4
    cos, sin, mirror = np.cos(bearing - skew), np.sin(bearing - skew), 1.0 if skew >= 0 else -1.0

    u0 = v0 = bottom = np.inf
    u1 = v1 = top = -np.inf
    for i in range(count):
        u, v = cos * points[i, 0] + sin * points[i, 1], mirror * (cos * points[i, 1] - sin * points[i, 0])
        u0, u1, v0, v1 = min(u0, u), max(u1, u), min(v0, v), max(v1, v)
        bottom, top = min(bottom, points[i, 2] - ground_z), max(top, points[i, 2] - ground_z)
    u, v, size = (u0 + u1) / 2, (v0 + v1) / 2, np.sqrt((u1 - u0) ** 2 + (v1 - v0) ** 2 + top**2 + 4 * preset.voxel**2)
    matrix[0, 0], matrix[0, 1], matrix[0, 3] = size * cos, -size * mirror * sin, u * cos - v * mirror * sin
    matrix[1, 0], matrix[1, 1], matrix[1, 3] = size * sin, size * mirror * cos, u * sin + v * mirror * cos
    matrix[2, 2], matrix[2, 3], matrix[3, 3] = size, ground_z, 1.0
    for k in range(sample.shape[1]):
        x, y = sample[0, k], sample[1, k]
        sample[0, k], sample[1, k] = (cos * x + sin * y - u) / size, (mirror * (cos * y - sin * x) - v) / size
        sample[2, k] /= size

    distance = np.sqrt(u * u + v * v) + preset.voxel
    values = (
        *((u1 - u0) / size / 2, (v1 - v0) / size / 2, top / size, bottom / size),
        *(np.log(u1 - u0 + 0.1), np.log(v1 - v0 + 0.1), np.log(max(top, 0.0) + 0.1), np.log(size), bottom),
        *(abs(skew), np.log(distance), np.arctan2(-ground_z - top, distance), -ground_z),
        *(np.log(count), np.log(count * (preset.voxel / size) ** 2), np.log(preset.voxel)),
    )
    for k, value in enumerate(values):
        measures[k] = value
    return sample


@kernel
def _basis_distances(sample: Array, measures: Array, out: Array) -> None:
    """A basis point set: the distance from each node of a grid over the cluster's box to its nearest point.

    The grid's layers along x are alike, so a point's squared distance within a layer is found once for all of them.
    """
    half_x, half_y, last = np.float32(max(measures[0], 0.06)), np.float32(max(measures[1], 0.06)), sample.shape[1] - 1
    within, along, top = np.empty((4, BASIS**2), np.float32), np.empty((BASIS, 4), np.float32), measures[2]
    out[:] = 1e30
    for first in range(0, last + 1, 4):  # four at a time, which loads each node a quarter as often
        for p in range(4):
            i = min(first + p, last)
            x, y, z = sample[0, i], sample[1, i], sample[2, i]
            for layer in range(BASIS):
                along[layer, p] = (half_x * _ACROSS[layer] - x) ** 2
            for k in range(BASIS**2):
                within[p, k] = (half_y * _LAYER[0, k] - y) ** 2 + (top * _LAYER[1, k] - z) ** 2
        for layer in range(BASIS):
            a, b, c, d = along[layer, 0], along[layer, 1], along[layer, 2], along[layer, 3]
            for k in range(BASIS**2):
                nearest = less(less(within[0, k] + a, within[1, k] + b), less(within[2, k] + c, within[3, k] + d))
                out[np.uint64(layer * BASIS**2 + k)] = less(nearest, out[np.uint64(layer * BASIS**2 + k)])
    for k in range(len(out)):
        distance = np.sqrt(out[k])
        out[k] = distance / (distance + np.float32(0.1))


@kernel
def _surroundings(points: Array, matrix: Array, image: RangeImage, preset: Preset, out: Array) -> None:
    """How deep the sensor saw in, beside and above the cluster's outline.

    It tells a true end from one that is hidden or cut by the image's edge, and shows a wall close behind.
    """
    distance = np.sqrt(matrix[0, 3] ** 2 + matrix[1, 3] ** 2) + 1e-6
    cos, sin, size, ranges = matrix[0, 3] / distance, matrix[1, 3] / distance, matrix[2, 2], image.ranges
    left, right, top = -np.inf, np.inf, -np.inf
    for i in range(len(points)):
        ahead = max(cos * points[i, 0] + sin * points[i, 1], 0.2 * distance)
        across = (cos * points[i, 1] - sin * points[i, 0]) / ahead
        left, right, top = max(left, across), min(right, across), max(top, points[i, 2] / ahead)
    if matrix[0, 0] * matrix[1, 1] < matrix[0, 1] * matrix[1, 0]:
        left, right = right, left
    margin, bottom, (rows, columns) = preset.voxel / distance + 10 / COLUMNS, matrix[2, 3] / distance, PATCH
    outward = margin if left > right else -margin
    rays = np.empty((rows * columns, 3))  # each goes one unit ahead
    for row in range(rows):
        up = (
            bottom + (top - bottom) * (row + 0.5) / (rows - 2)
            if row < rows - 2
            else top + margin * (row - rows + 3) ** 2
        )
        for column in range(columns):
            across = right + (left - right) * (column - 0.5) / (columns - 2)
            across = right - outward if column == 0 else left + outward if column == columns - 1 else across
            k = row * columns + column
            rays[k, 0], rays[k, 1], rays[k, 2] = cos - sin * across, sin + cos * across, up
    cells, lengths = project(image, rays)
    for k in range(len(cells)):
        reach = seen_to(ranges, cells[k])
        depth = (reach / lengths[k] - distance) / size
        out[2 * k], out[2 * k + 1] = depth / (abs(depth) + 0.7) if reach > 0 else 0.0, reach > 0


@kernel
def describe(points: Array, height: Array, order: Array, spans: Array, image: RangeImage, preset: Preset) -> Views:
    """The views of clusters of (N, 3) level-frame points. Row k of `spans` is cluster k's slice of `order`."""
    features, matrices = np.empty((len(spans), FEATURES), np.float32), np.zeros((len(spans), 4, 4))
    for k in range(len(spans)):
        members = order[spans[k, 0] : spans[k, 1]]
        own, ground_z = np.empty((len(members), 3)), 0.0
        for j, i in enumerate(members):
            own[j, 0], own[j, 1], own[j, 2] = points[i, 0], points[i, 1], points[i, 2]
            ground_z += (points[i, 2] - height[i]) / len(members)
        sample = _place(own, ground_z, preset, features[k, :MEASURES], matrices[k])
        _basis_distances(sample, features[k, :MEASURES], features[k, MEASURES : MEASURES + BASIS**3])
        _surroundings(own, matrices[k], image, preset, features[k, MEASURES + BASIS**3 :])
    return Views(features, matrices)
