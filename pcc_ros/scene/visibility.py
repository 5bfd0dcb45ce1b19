"""How far the sensor saw in every direction: the evidence that overrules predictions."""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel
from pcc_ros.config import Preset
from pcc_ros.geometry import turns
from pcc_ros.scene.ground import range_noise

COLUMNS = 1024  # cells of 0.35 degrees
_REACH = 7  # cells searched up and down for the next beam; 16 beams are 2 degrees apart
_WIDTH = COLUMNS + 3
_SEARCHED = _REACH * _WIDTH + 1  # how far a search goes in the flat image


class RangeImage(NamedTuple):
    """The nearest return in each cell of azimuth and elevation around the sensor; infinite where there is none."""

    ranges: Array  # flat float32: the rows that have returns, with a margin on every side
    first: int  # the number of the cell that it starts at
    body_from_level: Array  # 3x3, into the frame whose axes the angles are measured from


@inlined
def _cell(x: np.float32, y: np.float32, z: np.float32) -> np.int32:
    column = np.int32((turns(y, x) + np.float32(0.5)) * np.float32(COLUMNS) + np.float32(1))
    row = np.int32((turns(z, np.sqrt(x * x + y * y)) + np.float32(0.25)) * np.float32(COLUMNS))
    return np.int32(row * np.int32(_WIDTH) + column)


@kernel
def range_image(xyz: Array, body_from_sensor: Array, level_from_sensor: Array) -> RangeImage:
    """Project (3, N) usable returns."""
    cells, distances = np.empty(xyz.shape[1], np.int32), np.empty(xyz.shape[1], np.float32)
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    a, b, c, d, e, f, g, h, j = body_from_sensor.astype(np.float32).ravel()
    for i in range(len(cells)):
        x, y, z = xs[i], ys[i], zs[i]
        cells[i] = _cell(a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + j * z)
        distances[i] = np.sqrt(x * x + y * y + z * z)
    low = high = cells[0] if len(cells) else np.int32(0)
    for i in range(len(cells)):
        low, high = min(low, cells[i]), max(high, cells[i])
    first = low - 2 * _SEARCHED - 1  # a search from within the margin's outer half finds nothing, and stays inside
    ranges = np.full(high - first + 2 * _SEARCHED + 2, np.inf, np.float32)
    for i in range(len(cells)):
        ranges[np.uint32(cells[i] - first)] = min(ranges[np.uint32(cells[i] - first)], distances[i])
    body_from_level = (body_from_sensor.reshape(3, 1, 3) * level_from_sensor.reshape(1, 3, 3)).sum(axis=2)
    return RangeImage(ranges, int(first), body_from_level)


@kernel
def project(image: RangeImage, points: Array) -> tuple[Array, Array]:
    """For each of the (N, 3) level-frame points, its index in `ranges` and its distance."""
    count, (a, b, c, d, e, f, g, h, j) = len(points), image.body_from_level.ravel()
    xs, ys, zs = np.empty(count, np.float32), np.empty(count, np.float32), np.empty(count, np.float32)
    for i in range(count):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        xs[i], ys[i], zs[i] = a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + j * z
    cells, first, last = np.empty(count, np.int32), image.first, len(image.ranges) - 1 - _SEARCHED
    for i in range(count):  # apart from the strided reads, so that it vectorises
        x, y, z = xs[i], ys[i], zs[i]
        cells[i], xs[i] = min(max(int(_cell(x, y, z)) - first, _SEARCHED), last), np.sqrt(x * x + y * y + z * z)
    return cells, xs


@inlined
def seen_to(ranges: Array, at: np.int32) -> float:
    """How far the rays around a cell travelled, or 0 if none came back.

    Between two beams it is the shorter of them. A missing return is no evidence: glass and black paint give none.
    """
    if ranges[at] < np.inf:
        return float(ranges[at])
    above = below = close = np.inf
    for rows in range(_REACH + 1):
        up, down = np.uint32(at + rows * _WIDTH), np.uint32(at - rows * _WIDTH)
        if above == np.inf:
            above = min(ranges[up - 1], ranges[up], ranges[up + 1])
        if below == np.inf:
            below = min(ranges[down - 1], ranges[down], ranges[down + 1])
        if max(above, below) < np.inf:
            return min(above, below)
        if rows == 2:
            close = min(above, below)
    return close if close < np.inf else 0.0


@inlined
def _slack(distance: float, preset: Preset) -> float:
    return 0.8 * preset.voxel + min(range_noise(distance, preset), 0.1)


@kernel
def depth_beyond(image: RangeImage, points: Array, preset: Preset) -> Array:
    """How far past each of the (N, 3) level-frame points the sensor saw, in units of its own uncertainty.

    Above 1 the point was seen through, below -1 it is hidden, and NaN means that no ray came back.
    """
    beyond, ranges, (cells, distances) = np.empty(len(points)), image.ranges, project(image, points)
    for i in range(len(points)):
        distance, reach = distances[i], seen_to(ranges, cells[i])
        beyond[i] = (reach - distance) / _slack(distance, preset) if reach > 0 else np.nan
    return beyond


@inlined
def _votes(ranges: Array, at: int, limit: np.float32) -> int:
    """Of a cell and the two beside it: the returns beyond `limit`, less those before it."""
    votes = 0
    for step in (-1, 0, 1):
        reach = ranges[np.uint32(at + step)]
        votes += int(reach < np.float32(np.inf)) - 2 * int(reach <= limit)
    return votes


@kernel
def seen_through(image: RangeImage, points: Array, preset: Preset) -> Array:
    """Which (N, 3) level-frame points the sensor saw past, by their own rays or by most of those next to them.

    This is the test for predictions, so doubt counts against the point.
    """
    through, ranges, (cells, distances) = np.empty(len(points), np.bool_), image.ranges, project(image, points)
    for i in range(len(points)):
        at, limit = cells[i], np.float32(distances[i] + _slack(distances[i], preset))
        votes = 3 * (
            _votes(ranges, at - _WIDTH, limit) + _votes(ranges, at, limit) + _votes(ranges, at + _WIDTH, limit)
        )
        votes += _votes(ranges, at - 2 * _WIDTH, limit) + _votes(ranges, at + 2 * _WIDTH, limit)
        through[i] = votes > 0 or seen_to(ranges, at) > limit
    return through
