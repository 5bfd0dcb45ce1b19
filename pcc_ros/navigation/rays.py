"""One scan's rays, and what they passed through."""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel
from pcc_ros.geometry import turns

_COLUMNS = 1024
_ROWS = _COLUMNS // 2 + 1
_WIDEST = 10  # cells searched to each side
_SIDEWAYS = 0.06  # metres; a ray this close beside a point speaks for it, as the scan is thinned
_MARGIN = 0.1  # metres that a ray must go on past a point, plus 2% of its range


class Rays(NamedTuple):
    """The shortest ray in each cell of azimuth and elevation about `origin`, with the world's axes."""

    origin: Array
    shortest: Array  # (_ROWS, _COLUMNS) row of `ends`, plus one; 0 where no ray came back
    ends: Array  # (N, 2) level distance and slope
    ground: int  # the first rows of `ends` met the ground
    used: Array  # (_COLUMNS,) whether a column holds any ray


@inlined
def _column(x: float, y: float) -> int:
    return int((turns(y, x) + 0.5) * _COLUMNS) % _COLUMNS


@inlined
def _row(z: float, distance: float) -> int:
    return int((turns(z, distance) + 0.25) * _COLUMNS)


@kernel
def index_rays(origin: Array, points: Array, ground: int) -> Rays:
    """The rays to (N, 3) finite world points, of which the first `ground` are ground."""
    index, ends, used = np.zeros((_ROWS, _COLUMNS), np.int32), np.empty((len(points), 2)), np.zeros(_COLUMNS, np.bool_)
    for i in range(len(points)):
        x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
        distance = np.sqrt(x * x + y * y) + 1e-6
        ends[i, 0], ends[i, 1] = distance, z / distance
        row, column = _row(z, distance), _column(x, y)
        if index[row, column] == 0 or distance < ends[index[row, column] - 1, 0]:
            index[row, column], used[column] = i + 1, True
    return Rays(origin, index, ends, ground, used)


@kernel
def passed_through(rays: Rays, points: Array, below: float, above: float) -> Array:
    """Which (N, 3) world points a real ray passed, from `below` to `above` their height, with none stopping there."""
    (origin, index, ends, ground, used), passed = rays, np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        x, y, z = points[i, 0] - origin[0], points[i, 1] - origin[1], points[i, 2] - origin[2]
        distance = np.sqrt(x * x + y * y) + 1e-6
        middle, half = _column(x, y), int(min(_SIDEWAYS / distance * _COLUMNS / (2 * np.pi) + 0.5, _WIDEST))
        lowest, highest, far, stopped = (
            _row(z - below, distance),
            _row(z + above, distance),
            1.02 * distance + _MARGIN,
            False,
        )
        for turn in range(middle - half, middle + half + 1):
            column = turn % _COLUMNS
            if stopped or not used[column]:
                continue
            for row in range(max(lowest, highest - 3 * _WIDEST), highest + 1):
                ray = index[row, column] - 1
                if ray >= 0 and z - below <= ends[ray, 1] * distance <= z + above:
                    if ray < ground:  # it may land just behind a low point, and cannot have met it
                        passed[i] |= ends[ray, 0] > distance
                    else:
                        passed[i], stopped = True, stopped or ends[ray, 0] < far
        passed[i] &= not stopped
    return passed


@kernel
def mark_free(free: Array, start: Array, ends: Array, rise: float) -> None:
    """Mark the cells under the last stretch of each ray to the ground, where it flew lower than `rise`.

    All is in cells of `free`. A ray that passes high over a cell says nothing about what stands in it.
    """
    rows, columns = free.shape
    for i in range(len(ends)):
        x, y = ends[i, 0], ends[i, 1]
        dx, dy, dz = start[0] - x, start[1] - y, start[2] - ends[i, 2]
        length = max(abs(dx), abs(dy), 1.0)
        steps = length * min(rise / max(dz, 1e-6), 1.0)
        outside = max(-x, -y, x - columns, y - rows, 0.0)
        for step in range(int(outside), int(steps) + 1):
            column, row = x + dx * step / length, y + dy * step / length
            if 0 <= row < rows and 0 <= column < columns:
                free[int(row), int(column)] = True
