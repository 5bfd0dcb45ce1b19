"""The cheapest way across a raster of costs per cell travelled. Infinity is impassable; the least cost is 1."""

import heapq

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel


@inlined
def _octile(dx: float, dy: float) -> float:
    return float(max(abs(dx), abs(dy)) + (np.sqrt(2) - 1) * min(abs(dx), abs(dy)))


@kernel
def cheapest_cells(costs: Array, start: tuple[int, int], goal: tuple[int, int]) -> Array:
    """A* over eight neighbours: the (K, 2) centres, as x and y, of the cells on the way; none if there is no way.

    For a goal outside the raster, the way ends on a border that faces it, and open ground is assumed from there.
    """
    (rows, columns), (goal_x, goal_y) = costs.shape, goal
    flat, first = costs.ravel(), start[1] * columns + start[0]
    spent, previous = np.full(len(flat), np.inf, np.float32), np.full(len(flat), -1, np.int32)
    closed, spent[first], last = np.zeros(len(flat), np.bool_), 0.0, -1
    queue = [np.int64(first)]  # the estimate in the high bits and the cell in the low ones
    while queue:
        cell = int(heapq.heappop(queue) & 0xFFFFFF)
        if closed[cell]:
            continue
        closed[cell] = True
        y, x = divmod(cell, columns)
        leaves = (x == 0 > goal_x) or (y == 0 > goal_y) or (x == columns - 1 < goal_x) or (y == rows - 1 < goal_y)
        if leaves or (x == goal_x and y == goal_y):
            last = cell
            break
        for ny in range(max(y - 1, 0), min(y + 2, rows)):
            for nx in range(max(x - 1, 0), min(x + 2, columns)):
                other = ny * columns + nx
                if closed[other]:
                    continue
                total = spent[cell] + flat[other] * np.float32(np.sqrt(2) if nx != x and ny != y else 1.0)
                if total < spent[other]:
                    spent[other], previous[other] = total, cell
                    estimate = total + 1.001 * _octile(nx - goal_x, ny - goal_y)  # the excess breaks ties forwards
                    heapq.heappush(queue, np.int64(estimate * 64) << 24 | other)
    way, count = np.empty((closed.sum(), 2)), 0
    while last >= 0:
        way[count, 0], way[count, 1] = last % columns + 0.5, last // columns + 0.5
        last, count = previous[last], count + 1
    return way[:count][::-1].copy()


@kernel
def _line_cost(costs: Array, x0: float, y0: float, x1: float, y1: float) -> float:
    length = np.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
    steps, total = int(2 * length) + 1, 0.0
    for step in range(steps):
        share = (step + 0.5) / steps
        total += costs[int(y0 + (y1 - y0) * share), int(x0 + (x1 - x0) * share)]
    return float(total * length / steps)


@kernel
def straighten(costs: Array, way: Array) -> Array:
    """The corners that are left once every stretch of `way` is straight that is no dearer so."""
    spent = np.zeros(len(way))
    for i in range(1, len(way)):
        spent[i] = spent[i - 1] + min(_line_cost(costs, way[i - 1, 0], way[i - 1, 1], way[i, 0], way[i, 1]), 1e4)
    corners, count = np.zeros(len(way), np.int64), 1
    while corners[count - 1] < len(way) - 1:
        here, there = corners[count - 1], len(way) - 1
        while there > here + 1:
            if (
                _line_cost(costs, way[here, 0], way[here, 1], way[there, 0], way[there, 1])
                <= spent[there] - spent[here] + 0.1
            ):
                break
            there -= 1 + (there - here) // 16
        corners[count] = there
        count += 1
    return way[corners[:count]]


@kernel
def round_corners(costs: Array, path: Array, passes: int) -> None:
    """Ease each point of an evenly spaced path towards its neighbours, where that leads nowhere much dearer."""
    limits = np.array([costs[int(path[i, 1]), int(path[i, 0])] + 0.5 for i in range(len(path))])
    for _ in range(passes):
        for i in range(1, len(path) - 1):
            x = 0.5 * path[i, 0] + 0.25 * (path[i - 1, 0] + path[i + 1, 0])
            y = 0.5 * path[i, 1] + 0.25 * (path[i - 1, 1] + path[i + 1, 1])
            if costs[int(y), int(x)] <= limits[i]:
                path[i, 0], path[i, 1] = x, y
