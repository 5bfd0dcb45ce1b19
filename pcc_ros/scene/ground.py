"""The ground under every point, followed outwards from the sensor over slopes, ramps and kerbs.

Cells are polar, and rings widen with the square root of range, as the returns thin out.
"""

from typing import NamedTuple, TypeVar

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.config import Preset
from pcc_ros.geometry import turns

Distance = TypeVar("Distance", float, Array)

SECTORS = 120
MAX_GRADE = 0.2  # of open ground, relative to the floor plane
_BUMP = 1.3  # metres; a raised patch narrower than this is a thing, not ground
_FAR_GRADE = 0.07  # over the stretch where no ground was seen


class Ground(NamedTuple):
    """A height field in the level frame."""

    floor: Array  # (a, b, c) of the plane z = a x + b y + c
    cells: Array  # (rings, SECTORS) heights above that plane

    def heights(self, points: Array, preset: Preset) -> Array:
        """How far above the ground each of the (N, 3) points is."""
        return _above(*_polar(points, self.floor, preset), self.cells)


@kernel
def range_noise(distance: Distance, preset: Preset) -> Distance:
    """The standard deviation of a return at this distance."""
    return distance * (preset.noise_per_m + preset.noise_per_m2 * distance)


@kernel
def _ring_unit(preset: Preset) -> float:
    """Ring k starts at k * k times this."""
    return preset.voxel / 10


@kernel
def _polar(points: Array, floor: Array, preset: Preset) -> tuple[Array, Array, Array]:
    """Each point's fractional ring and sector, and its height above the floor plane."""
    ring, sector = np.empty(len(points), np.float32), np.empty(len(points), np.float32)
    height, (a, b, c) = np.empty(len(points), np.float32), floor
    per_unit = np.float32(1 / _ring_unit(preset))
    for i in range(len(points)):
        ring[i], sector[i] = points[i, 0], points[i, 1]
        height[i] = points[i, 2] - a * points[i, 0] - b * points[i, 1] - c
    for i in range(len(points)):  # apart from the strided reads, so that it vectorises
        x, y = ring[i], sector[i]
        ring[i] = np.sqrt(np.sqrt(x * x + y * y) * per_unit)
        sector[i] = (turns(y, x) + np.float32(0.5)) * np.float32(SECTORS - 1e-3)
    return ring, sector, height


@kernel
def _cell_spans(ring: Array, sector: Array, height: Array, overhead: float) -> tuple[Array, Array]:
    """Each cell's lowest point, and its highest within `overhead` of that: branches and table tops don't count."""
    low = np.full((int(ring.max()) + 3, SECTORS), np.inf, np.float32)
    high = -low
    for i in range(len(ring)):
        r, s = np.uint32(ring[i]), np.uint32(sector[i])
        low[r, s] = min(low[r, s], height[i])
    for i in range(len(ring)):
        r, s = np.uint32(ring[i]), np.uint32(sector[i])
        if height[i] < low[r, s] + overhead:
            high[r, s] = max(high[r, s], height[i])
    return low, high


@kernel
def _follow(low: Array, high: Array, preset: Preset) -> tuple[Array, Array]:
    """Walk outwards ring by ring. Gives each cell's ground height, and whether bare ground was seen in it."""
    ground, bare = np.zeros(low.shape, np.float32), np.zeros(low.shape, np.bool_)
    unseen = np.zeros(SECTORS)  # metres since each sector last touched ground
    for r in range(1, len(low) - 1):
        width, distance = (2 * r + 1) * _ring_unit(preset), (r + 0.5) ** 2 * _ring_unit(preset)
        step, arc = preset.ground_step + 0.5 * range_noise(distance, preset), 2 * np.pi * distance / SECTORS
        for s in range(SECTORS):
            ground[r, s] = expected = ground[r - 1, s]
            rise, gap = low[r, s] - expected, min(unseen[s], preset.ground_gap)
            unseen[s] += width
            if rise == np.inf:
                continue
            allowed = step + MAX_GRADE * min(width, 1.0) + _FAR_GRADE * gap
            flat = high[r, s] - low[r, s] < 2 * step + MAX_GRADE * min(width, 1.0)
            # Beside something upright, a raised cell is more likely its bumper or its base than a slope.
            beside = max(high[r + 1, s], high[r, s - 1], high[r, (s + 1) % SECTORS]) - low[r, s]
            is_open = flat and beside < 3 * step + 2 * MAX_GRADE * min(width, 1.0)
            if -(1.2 if flat else 0.7) * allowed < rise < (allowed if is_open else step) or (
                flat and abs(low[r, s]) < step
            ):
                ground[r, s] = low[r, s] if flat else min(low[r, s], expected)
                bare[r, s], unseen[s] = flat, 0.0
        for turn in range(2 * SECTORS):  # round both ways, taking fresher ground from the sector beside
            s = turn if turn < SECTORS else 2 * SECTORS - 1 - turn
            other = s - 1 if turn < SECTORS else (s + 1) % SECTORS
            if unseen[other] + arc < unseen[s]:
                echo = low[r, s] < ground[r, other] - 6 * step  # a reflection, which seems to lie under the road
                ground[r, s] = ground[r, other] if echo else min(ground[r, other], low[r, s] + step)
                unseen[s] = unseen[other] + arc
    ground[-1] = ground[-2]
    return ground, bare


@kernel
def _without_bumps(ground: Array, preset: Preset) -> Array:
    """A morphological opening along each ring: it keeps slopes and steps, and drops the tops of low boxes."""
    opened, eroded, padded = ground.copy(), np.empty(2 * SECTORS, np.float32), np.empty(3 * SECTORS, np.float32)
    for r in range(1, len(ground)):
        arc = 2 * np.pi * r * r * _ring_unit(preset) / SECTORS
        reach = min(max(int(_BUMP / 2 / arc), 1), 12)
        for s in range(SECTORS + 4 * reach):
            padded[s] = ground[r, (s - 2 * reach) % SECTORS]
        eroded[:], opened[r] = np.inf, -np.inf
        for shift in range(2 * reach + 1):
            for s in range(SECTORS + 2 * reach):
                eroded[s] = min(eroded[s], padded[s + shift])
        for shift in range(2 * reach + 1):
            for s in range(SECTORS):
                opened[r, s] = max(opened[r, s], eroded[s + shift])
    return opened


@kernel
def _tolerances(high: Array, ground: Array, bare: Array, preset: Preset) -> Array:
    """For each ring, how far above the ground a return must be to count: measured from the bare cells."""
    tolerance, roughness = np.empty(len(ground), np.float32), 0.4 * preset.ground_step
    for r in range(len(ground)):
        total, count = 8 * roughness, 8  # a ring with few bare cells leans on the one before
        noise = range_noise(r * r * _ring_unit(preset), preset)
        most = min(2 * roughness + 0.2 * preset.ground_step, 3 * preset.ground_step + 2 * noise)  # beyond it, a thing
        for s in range(SECTORS):
            if bare[r, s]:
                total, count = total + min(high[r, s] - ground[r, s], most), count + 1
        roughness = total / count
        tolerance[r] = preset.ground_step + 1.3 * roughness
    return tolerance


@kernel
def _above(ring: Array, sector: Array, height: Array, cells: Array) -> Array:
    """Heights above the floor plane turned, in place, into heights above the interpolated ground."""
    flat, half, last = cells.ravel(), np.float32(0.5), np.float32(len(cells) - 2)
    for i in range(len(ring)):
        outward, around = min(max(ring[i] - half, np.float32(0)), last), sector[i] + half
        r, s = np.int32(outward), np.int32(around)
        u, v, row = outward - np.float32(r), around - np.float32(s), r * SECTORS
        before, after = np.uint32(row + (s if s > 0 else SECTORS) - 1), np.uint32(row + (s if s < SECTORS else 0))
        inner = flat[before] + v * (flat[after] - flat[before])
        outer = flat[before + SECTORS] + v * (flat[after + SECTORS] - flat[before + SECTORS])
        height[i] -= inner + u * (outer - inner)
    return height


def find_ground(points: Array, floor: Array | None, preset: Preset) -> tuple[Ground, Array, Array]:
    """The ground; the height above it of each of the (N, 3) level-frame points; and which of them are ground."""
    if floor is None or len(points) == 0:  # every point is then an obstacle, and high enough to be in an object
        below = points[:, 2].min(initial=0.0) - 2 * preset.clearance
        ground = Ground(np.array([0.0, 0.0, below]), np.zeros((2, SECTORS), np.float32))
        return ground, ground.heights(points, preset), np.zeros(len(points), bool)
    ring, sector, height = _polar(points, floor, preset)
    low, high = _cell_spans(ring, sector, height, 8 * preset.voxel)
    cells, bare = _follow(low, high, preset)
    cells = _without_bumps(cells, preset)
    height = _above(ring, sector, height, cells)
    return Ground(floor, cells), height, height < _tolerances(high, cells, bare, preset).take(ring.astype(np.intp))
