"""Candidate objects at several scales.

No one distance both keeps a car whole and parts it from a hedge. So columns are joined in steps, each step's
clusters nesting in the next one's, and the network's confidence later picks the step for each part of the scene.
"""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel, sort_by_label
from pcc_ros.config import Preset
from pcc_ros.geometry import turns
from pcc_ros.scene.columns import MARGIN, Columns

STEPS = 4  # touching and of like height; touching; close; one behind the other, or sparse and far
_BEARINGS = 720
_MIN_POINTS = 4  # fewer are obstacles, but no object


class Candidates(NamedTuple):
    """A forest of clusters, children before their parents. Cluster k holds the points `order[start[k]:end[k]]`."""

    order: Array
    start: Array
    end: Array
    parent: Array  # -1 at a root
    extent: Array  # (K, 3): along x and y, and the top's height

    def spans(self, chosen: Array) -> Array:
        """(K, 2): the start and end of some of the clusters."""
        return np.array([self.start[chosen], self.end[chosen]]).T.copy()


@inlined
def _root(parent: Array, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@inlined
def _join(parent: Array, i: int, j: int) -> None:
    a, b = _root(parent, i), _root(parent, j)
    parent[max(a, b)] = min(a, b)


@kernel
def _in_grid_order(columns: Columns, free: Array) -> tuple[Array, Array]:
    """The free columns row by row, and their cells, followed by one beyond all others."""
    order = sort_by_label(np.where(free, columns.cell % columns.width, -1), columns.width)[0]
    order = order[sort_by_label(columns.cell[order] // columns.width, columns.rows)[0]]
    return order, np.append(columns.cell[order], np.int64(1) << 40)


@kernel
def _touching(order: Array, cell: Array, width: int) -> Array:
    """(P, 2): each pair of columns that share a side or a corner."""
    pairs, count, first = np.empty((4 * len(order) + 1, 2), np.int64), 0, 0
    for k, c in enumerate(order):
        if cell[k + 1] == cell[k] + 1:
            pairs[count, 0], pairs[count, 1], count = c, order[k + 1], count + 1
        while cell[first] < cell[k] + width - 1:
            first += 1
        j = first
        while cell[j] <= cell[k] + width + 1:
            pairs[count, 0], pairs[count, 1], count, j = c, order[j], count + 1, j + 1
    return pairs[:count]


@kernel
def _skyline(top: Array, touching: Array) -> Array:
    """The highest top around each column: noise spreads an upright face over columns of uneven height."""
    skyline = top.copy()
    for k in range(len(touching)):
        a, b = touching[k, 0], touching[k, 1]
        skyline[a], skyline[b] = max(skyline[a], top[b]), max(skyline[b], top[a])
    return skyline


@kernel
def _longer_runs(parent: Array, runs: Array, step: int) -> Array:
    """Join each of the runs to the next if that starts within `step` cells, and make them one, in place."""
    count = 1
    for k in range(1, len(runs)):
        if runs[k, 0] - runs[count - 1, 1] <= step:
            _join(parent, runs[count - 1, 2], runs[k, 2])
        else:
            runs[count, 0], runs[count, 2], count = runs[k, 0], runs[k, 2], count + 1
        runs[count - 1, 1] = runs[k, 1]
    return runs[:count]


@kernel
def _join_neighbours(parent: Array, order: Array, cell: Array, width: int, cells: float) -> None:
    """Join columns up to `cells` apart, given as `_in_grid_order` gives them.

    Joined columns of a row count as one run, so long as no gap in it can hold the reach into another row.
    """
    runs, step = np.empty((len(cell), 3), np.int64), 0  # the first cell, the last, and one of the columns
    for k in range(len(cell)):
        runs[k, 0], runs[k, 1], runs[k, 2] = cell[k], cell[k], order[k] if k < len(order) else -1
    for row in range(int(cells), -1, -1):
        half, first = int(np.sqrt(cells * cells - row * row)), 0
        if step < min(2 * half + 1, int(cells)):
            step = min(2 * half + 1, int(cells))
            runs = _longer_runs(parent, runs, step)
        for k in range(len(runs) - 1 if row else 0):
            while runs[first, 1] < runs[k, 0] + row * width - half:
                first += 1
            other = first
            while runs[other, 0] <= runs[k, 1] + row * width + half:
                if parent[runs[other, 2]] != parent[runs[k, 2]]:
                    _join(parent, runs[k, 2], runs[other, 2])
                other += 1


@kernel
def _sight_lines(columns: Columns, free: Array, preset: Preset) -> tuple[Array, Array, Array]:
    """The columns in order of bearing and then of distance, with each one's bearing and distance."""
    bearing, distance = np.empty(len(free), np.int64), np.empty(len(free))
    for c in range(len(free)):
        x, y = columns.xy[c, 0], columns.xy[c, 1]
        bearing[c], distance[c] = int((turns(y, x) + 0.5) * (_BEARINGS - 1)), np.sqrt(x * x + y * y)
    rings = np.where(free, (distance / preset.voxel).astype(np.int64), -1)
    outwards = sort_by_label(rings, int(preset.object_range / preset.voxel) + 2)[0]
    return outwards[sort_by_label(bearing[outwards], _BEARINGS)[0]], bearing, distance


@kernel
def _join_in_depth(parent: Array, lines: tuple[Array, Array, Array], top: Array, gap: float, growth: float) -> None:
    """Join each column to the next one behind it, if that is near and no lower: a bonnet and its roof."""
    order, bearing, distance = lines
    for k in range(1, len(order)):
        near, far = order[k - 1], order[k]
        close = bearing[near] == bearing[far] and distance[far] - distance[near] < gap + growth * distance[near]
        if close and top[far] > 0.6 * top[near]:
            _join(parent, near, far)


@kernel
def _note_roots(parent: Array, free: Array, labels: Array) -> None:
    for c in range(len(free)):
        parent[c] = parent[parent[c]]  # which is its root, since a parent comes before its children
        labels[c] = parent[c] if free[c] else -1


@kernel
def _nested_labels(columns: Columns, free: Array, preset: Preset) -> Array:
    """(STEPS, C): the root column of each column's cluster after each step."""
    parent, labels = np.arange(len(free)), np.empty((STEPS, len(free)), np.int64)
    (order, cell), lines, width = _in_grid_order(columns, free), _sight_lines(columns, free, preset), columns.width
    touching = _touching(order, cell, width)
    skyline = _skyline(columns.top, touching)
    for k in range(len(touching)):
        if abs(skyline[touching[k, 0]] - skyline[touching[k, 1]]) < 0.04 + 2 * preset.voxel:
            _join(parent, touching[k, 0], touching[k, 1])
    _note_roots(parent, free, labels[0])

    _join_neighbours(parent, order, cell, width, 2.0)
    _note_roots(parent, free, labels[1])

    _join_neighbours(parent, order, cell, width, 3.2)
    _join_in_depth(parent, lines, skyline, 5 * preset.voxel, 0.01)
    _note_roots(parent, free, labels[2])

    _join_in_depth(parent, lines, skyline, 1.2, 0.02)
    far = _in_grid_order(columns, free & (lines[2] > 160 * preset.voxel))
    _join_neighbours(parent, far[0], far[1], width, MARGIN + 0.0)
    _note_roots(parent, free, labels[3])
    return labels


@kernel
def find_candidates(columns: Columns, free: Array, preset: Preset) -> Candidates:
    """Cluster the columns marked `free`. A cluster that is nearly all of its parent is left out."""
    labels, total = _nested_labels(columns, free, preset), len(free)
    ranked = np.arange(total)
    for step in range(STEPS):  # stable sorts, finest first, make every cluster of every step contiguous
        ranked = ranked[sort_by_label(labels[step][ranked], total)[0]]
    rank = np.full(total + 1, -1, np.int64)
    rank[ranked] = np.arange(len(ranked))
    order, offsets = sort_by_label(rank[columns.of_point], len(ranked))

    most = STEPS * (len(order) // _MIN_POINTS)
    start, end, parent = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int64)
    extent, owner, count = np.empty((most, 3)), np.full(len(ranked), -1, np.int64), 0
    for step in range(STEPS - 1, -1, -1):
        last = 0
        while last < len(ranked):
            first, x0, y0, x1, y1, top = last, np.inf, np.inf, -np.inf, -np.inf, 0.0
            while last < len(ranked) and labels[step, ranked[last]] == labels[step, ranked[first]]:
                c = ranked[last]
                x, y = columns.xy[c, 0], columns.xy[c, 1]
                x0, y0, x1, y1, top = min(x0, x), min(y0, y), max(x1, x), max(y1, y), max(top, columns.top[c])
                last += 1
            size, above = offsets[last] - offsets[first], owner[first]
            if size < _MIN_POINTS:
                continue
            if above >= 0 and size > 0.8 * (end[above] - start[above]):
                shrinkage = extent[above, 0] - (x1 - x0) + extent[above, 1] - (y1 - y0)
                if shrinkage < 1.5 * preset.voxel and extent[above, 2] - top < 2 * preset.voxel:
                    continue
            start[count], end[count], parent[count] = offsets[first], offsets[last], above
            extent[count, 0], extent[count, 1], extent[count, 2] = x1 - x0, y1 - y0, top
            owner[first:last] = count
            count += 1
    back = np.arange(count - 1, -1, -1)
    return Candidates(
        order, start[back], end[back], np.where(parent[back] < 0, -1, count - 1 - parent[back]), extent[back]
    )


@kernel
def choose(candidates: Candidates, worth: Array) -> Array:
    """The disjoint clusters that hold the most `worth`, which is given per point. Near-ties keep an object whole."""
    count = len(worth)
    of_parts, whole = np.zeros(count), np.empty(count, np.bool_)
    for k in range(count):
        own = worth[k] * (candidates.end[k] - candidates.start[k])
        whole[k] = own >= 0.95 * of_parts[k]
        if candidates.parent[k] >= 0:
            of_parts[candidates.parent[k]] += own if whole[k] else of_parts[k]
    inside = np.zeros(count, np.bool_)  # of a chosen cluster
    for k in range(count - 1, -1, -1):
        above = candidates.parent[k]
        inside[k] = above >= 0 and (whole[above] or inside[above])
    return np.flatnonzero(whole & ~inside)
