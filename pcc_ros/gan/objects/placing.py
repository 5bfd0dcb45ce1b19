"""From the odds of surface to a fixed number of points that stand for it.

Samples of the refiner's mixture stand in for the true surface. Points are chosen one at a time, each where it
brings the most of those samples within reach, is itself likely to lie on the surface, and crowds its region least.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel, sort_by_label
from pcc_ros.sampling import rows, spread_out

_SAMPLES, _CANDIDATES, _CENSUS = 150_000, 16_000, 1000
_KEPT_SPACING = 0.03  # of the points kept from a scan that is too large to keep whole
_NARROWED = 0.4  # candidates lie nearer the middle of each Gaussian than the surface may
_CLOSE, _BLUR, _REACH = np.float32(0.02), np.float32(0.012), np.float32(0.055)  # lengths in the unit sphere
_CELL, _CELLS = 0.04, 160  # of the grid in x and y that the samples are sorted into
_REGION = np.float32(0.4)
# What a point is worth, in units of the share of surface that it would stand for if all were evenly spread:
_PER_LENGTH = 8.0  # bringing that share nearer
_ON_SURFACE, _NEAR_SURFACE, _MEASURED = 0.5, 0.05, 0.15
_CROWDING = 1.0  # less this much once its region has its share of points
_SLACK, _SURE = 0.02, 1e6  # by which a candidate may trail the best, and a worth that none reaches by itself


class Gaussians(NamedTuple):
    """A mixture for one shape."""

    means: Array  # (K, 3)
    spreads: Array  # (K, 3, 3): from standard normal values to offsets
    weights: Array  # (K,)

    def sample(self, count: int, spread: float = 1.0) -> Array:
        """(count, 3) points, in each Gaussian as evenly as can be."""
        ends = np.rint(np.cumsum(self.weights, dtype=float) * (count / self.weights.sum(dtype=float))).astype(int)
        counts = np.diff(ends, prepend=0)
        offsets = np.einsum("nij,nj->ni", self.spreads.repeat(counts, axis=0), _even_normals()[:count])
        return np.asarray(self.means.repeat(counts, axis=0) + spread * offsets)


class _Surface(NamedTuple):
    xyz: Array  # (3, S) samples, cell by cell
    starts: Array
    share: float  # of one sample, in the units of worth


@cache
def _even_normals() -> Array:
    """Any run of these rows is well spread. With random ones the choice would chase their noise."""
    from scipy.stats import norm, qmc  # slow to import, and a node never needs it

    return np.asarray(norm.ppf(qmc.Halton(3, scramble=False).random(1 + _SAMPLES)[1:]), np.float32)


@inlined
def _cell(value: float) -> int:
    return min(max(int(value / _CELL + _CELLS / 2), 1), _CELLS - 2)


@kernel
def _cells(xyz: Array) -> Array:
    cells = np.empty(xyz.shape[1], np.int64)
    for i in range(len(cells)):
        cells[i] = _cell(xyz[0, i]) * _CELLS + _cell(xyz[1, i])
    return cells


@inlined
def _miss(distance: np.float32) -> np.float32:
    """From 0 well within `_CLOSE` to 1 well beyond it."""
    return min(max((distance - _CLOSE) / _BLUR + np.float32(0.5), np.float32(0)), np.float32(1))


@kernel
def _gain(surface: _Surface, point: Array, per_length: float, costs: Array, take: bool) -> float:
    """How much `point` would lower the `costs` of the samples around it. With `take` it does."""
    total, x, y, z, slope = np.float32(0), point[0], point[1], point[2], np.float32(per_length)
    for row in range(_cell(x) - 1, _cell(x) + 2):
        span = slice(surface.starts[row * _CELLS + _cell(y) - 1], surface.starts[row * _CELLS + _cell(y) + 2])
        xs, ys, zs, now = surface.xyz[0][span], surface.xyz[1][span], surface.xyz[2][span], costs[span]
        for i in range(len(now)):
            distance = np.sqrt((xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2)
            saved = max(now[i] - _miss(distance) - slope * distance, np.float32(0))
            total += saved
            if take:
                now[i] -= saved
    return float(total) * surface.share


@kernel
def _spread_over(candidates: Array, point: Array, totals: Array) -> None:
    """Count `point` towards the region of each of the (3, C) candidates, less with distance."""
    x, y, z, xs, ys, zs = point[0], point[1], point[2], candidates[0], candidates[1], candidates[2]
    for i in range(len(totals)):
        squared = (xs[i] - x) ** 2 + (ys[i] - y) ** 2 + (zs[i] - z) ** 2
        totals[i] += max(np.float32(1) - squared / (_REGION * _REGION), np.float32(0)) ** 2


@kernel
def _choose(surface: _Surface, points: Array, candidates: Array, own: Array, due: Array, count: int) -> Array:
    """`count` of the (C, 3) `points`, best first. Each has its `own` worth, and its region is `due` so many points.

    A candidate's gain only ever falls, so it is worked out again only when its last value would pass the bar.
    """
    costs, taken = np.full(surface.xyz.shape[1], 1 + _PER_LENGTH * _REACH, np.float32), np.zeros(len(own), np.float32)
    gains, chosen, found, bar = np.full(len(own), np.inf), np.empty(count, np.int64), 0, _SURE
    while True:
        best = -np.inf
        for k in range(len(own)):
            rest = own[k] - _CROWDING * taken[k] / due[k]
            if gains[k] + rest >= bar:
                gains[k] = _gain(surface, points[k], _PER_LENGTH, costs, False)
            if gains[k] + rest < bar:
                best = max(best, gains[k] + rest)
                continue
            chosen[found], gains[k], found = k, -np.inf, found + 1
            if found == count:
                return chosen
            _gain(surface, points[k], _PER_LENGTH, costs, True)
            _spread_over(candidates, points[k], taken)
        bar = best - _SLACK


@kernel
def _hits(surface: _Surface, points: Array) -> Array:
    """How many evenly spread points to expect close to each of the (C, 3) points."""
    hits, costs = np.empty(len(points)), np.ones(surface.xyz.shape[1], np.float32)
    for k in range(len(points)):
        hits[k] = _gain(surface, points[k], 0.0, costs, False)
    return hits


def place(mixture: Gaussians, measured: Array, count: int) -> Array:
    """(count, 3) float32 points for a mixture in the unit sphere, and the (N, 3) points `measured` of that shape.

    Whatever the mixture says, those are all kept if they fill no more than half, and else an even sample of them is.
    """
    samples = rows(mixture.sample(_SAMPLES), _SAMPLES)
    order, starts = sort_by_label(_cells(samples), _CELLS**2)
    surface = _Surface(samples.take(order, axis=1), starts, count / _SAMPLES)
    points = np.concatenate([measured, mixture.sample(_CANDIDATES, _NARROWED)], dtype=np.float32)
    candidates, census, due = rows(points, len(points)), rows(samples.T, _CENSUS), np.zeros(len(points), np.float32)
    for point in census.T.copy():
        _spread_over(candidates, point, due)
    hits = _hits(surface, points)
    own = _ON_SURFACE * -np.expm1(-hits) + _NEAR_SURFACE * np.log(hits + 0.02)
    own[: len(measured)] += _MEASURED
    spacing = _KEPT_SPACING if len(measured) > count // 2 else 0.0
    own[spread_out(rows(measured), count * 3 // 4, spacing)] = 2 * _SURE
    return points[_choose(surface, points, candidates, own, due * (count / census.shape[1]) + 0.3, count)]
