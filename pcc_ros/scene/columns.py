"""Obstacle points seen from above. Working on columns keeps a car whole across its windows, and a table across
its legs, whatever the spacing of the beams."""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, hash_table, kernel, slot_of
from pcc_ros.config import Preset
from pcc_ros.scene.ground import range_noise

HEAD_HEIGHT = 2.0
MARGIN = 9  # empty cells around the grid, so that no neighbourhood wraps round into another row


class Columns(NamedTuple):
    """The occupied cells of a horizontal grid of one voxel's pitch."""

    of_point: Array  # (N,) each point's column, or -1
    xy: Array  # (C, 2) mean position in the level frame
    top: Array  # (C,) height above the ground
    population: Array  # (C,) points
    cell: Array  # (C,) its place in the grid, row by row
    width: int  # of a row
    rows: int


@kernel
def find_columns(points: Array, height: Array, is_ground: Array, preset: Preset) -> Columns:
    """Group the points that may belong to an object. Ceilings and branches, with nothing leading up to them, do not."""
    xs, ys = points[:, 0], points[:, 1]
    standing, found = np.empty(len(points), np.int64), 0
    x0 = y0 = x1 = y1 = 0.0
    for i in range(len(points)):
        distance = np.sqrt(xs[i] * xs[i] + ys[i] * ys[i])
        clear = height[i] > preset.clearance + range_noise(distance, preset)
        if clear and not is_ground[i] and distance < preset.object_range:
            x0, y0, x1, y1 = min(x0, xs[i]), min(y0, ys[i]), max(x1, xs[i]), max(y1, ys[i])
            standing[found] = i
            found += 1
    width = int((x1 - x0) / preset.voxel) + 2 * MARGIN + 2
    rows, table = int((y1 - y0) / preset.voxel) + 2 * MARGIN + 2, hash_table(found)
    of_point, cell = np.full(len(points), -1, np.int64), np.empty(found + 1, np.int64)
    xy, top, count = np.zeros((found, 2)), np.zeros(found), np.zeros(found, np.int64)
    total = 0
    for overhead in (False, True):
        for k in range(found):
            i = standing[k]
            if (height[i] > HEAD_HEIGHT) != overhead:
                continue
            at = (int((ys[i] - y0) / preset.voxel) + MARGIN) * width + int((xs[i] - x0) / preset.voxel) + MARGIN
            slot = slot_of(table, cell, at)
            if overhead and (table[slot] == 0 or top[table[slot] - 1] < HEAD_HEIGHT - 5 * preset.voxel):
                continue
            if table[slot] == 0:
                table[slot] = total = total + 1
                cell[total] = at
            of_point[i] = c = np.int64(table[slot]) - 1
            count[c] += 1
            xy[c, 0] += (xs[i] - xy[c, 0]) / count[c]
            xy[c, 1] += (ys[i] - xy[c, 1]) / count[c]
            top[c] = max(top[c], height[i])
    return Columns(of_point, xy[:total], top[:total], count[:total], cell[1 : total + 1], width, rows)
