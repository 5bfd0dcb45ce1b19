"""A rolling occupancy grid, fed by any number of sensors.

Obstacles are kept as 3D points, so that a ray clears only what it passed through, at its own height.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import distance_transform_edt

from pcc_ros.arrays import NO_POINTS, Array, kernel
from pcc_ros.config import PlannerConfig
from pcc_ros.navigation.raster import Window, spread
from pcc_ros.navigation.rays import Rays, index_rays, mark_free, passed_through
from pcc_ros.scene.thin import thin

UNKNOWN, OCCUPIED = -1, 100
_LOW = 0.3  # metres; a ray lower than this shows the cell under it to be free
_GROUND_CELLS = 20  # across the window, for the height of the ground
_PREDICTED_RADIUS = 0.08  # metres; closes the gaps between predicted points


class Layers(NamedTuple):
    """The grid at one moment."""

    window: Window
    free: Array  # bool
    occupied: Array  # bool
    predicted: Array  # float32 confidence, or 0

    def occupancy(self) -> Array:
        """int8, as published: -1 unknown, 0 free, 100 occupied, and 20 to 90 predicted, by confidence."""
        values = np.where(self.predicted > 0, graded(self.predicted), self.free.view(np.int8) - np.int8(1))
        return np.where(self.occupied, np.int8(OCCUPIED), values)


def graded(confidence: Array) -> Array:
    """Confidence as an int8 cost that nav2 never takes for an obstacle."""
    return np.asarray((20 + 70 * confidence).astype(np.int8))


@kernel
def _mean_heights(points: Array, corner: tuple[float, float], pitch: float) -> Array:
    total, count = np.zeros((_GROUND_CELLS, _GROUND_CELLS)), np.zeros((_GROUND_CELLS, _GROUND_CELLS))
    for i in range(len(points)):
        x, y = (points[i, 0] - corner[0]) / pitch, (points[i, 1] - corner[1]) / pitch
        if 0 <= x < _GROUND_CELLS and 0 <= y < _GROUND_CELLS:
            total[int(y), int(x)] += points[i, 2]
            count[int(y), int(x)] += 1
    return total / count


@kernel
def _in_the_way(points: Array, corner: tuple[float, float], pitch: float, ceiling: Array) -> Array:
    """Which points lie in the window, and under `ceiling` at their place."""
    inside = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        x, y = (points[i, 0] - corner[0]) / pitch, (points[i, 1] - corner[1]) / pitch
        if 0 <= x < _GROUND_CELLS and 0 <= y < _GROUND_CELLS:
            inside[i] = points[i, 2] < ceiling[int(y), int(x)]
    return inside


class Grid:
    """All points are finite (N, 3) float64, in a z-up world."""

    def __init__(self, config: PlannerConfig) -> None:
        self.config, cells = config, config.cells
        self.window = Window((0.0, 0.0), config.resolution, (cells, cells))
        self._free, self._obstacles = np.zeros((cells, cells), bool), NO_POINTS.copy()
        self._ceiling = np.full((_GROUND_CELLS, _GROUND_CELLS), np.inf)  # with no ground known, all is in the way
        self._pitch = cells * config.resolution / _GROUND_CELLS
        self._rays: dict[str, Rays] = {}
        self._predictions: dict[str, tuple[Array, Array]] = {}

    def centre_on(self, xy: Array) -> None:
        """Roll the window by whole cells. What leaves it is forgotten."""
        cells, resolution = self.config.cells, self.config.resolution
        first = np.floor(xy[:2] / resolution) - cells // 2
        dx, dy = np.clip(np.rint(first - np.divide(self.window.corner, resolution)), -cells, cells).astype(int)
        self.window = self.window._replace(corner=(float(first[0] * resolution), float(first[1] * resolution)))
        if dx or dy:
            kept = self._free[max(dy, 0) : cells + min(dy, 0), max(dx, 0) : cells + min(dx, 0)]
            self._free = np.pad(kept, ((max(-dy, 0), max(dy, 0)), (max(-dx, 0), max(dx, 0))))

    def add_scan(self, sensor: str, origin: Array, ground: Array, obstacles: Array) -> None:
        """Clear what the rays from `origin` passed through, and then mark what they hit."""
        window, config = self.window, self.config
        self._rays[sensor] = rays = index_rays(
            np.array(origin, float), np.concatenate([ground, obstacles]), len(ground)
        )
        for name, (points, confidence) in self._predictions.items():
            self._predictions[name] = self._not_seen_through(points, confidence, [rays])

        corner = np.array([*window.corner, 0.0])
        start, ends = (origin - corner) / window.resolution, (ground - corner) / window.resolution
        mark_free(self._free, start, ends, min(_LOW, config.robot_height) / window.resolution)
        ground_z = _mean_heights(np.array(ground), window.corner, self._pitch)
        if not np.isnan(ground_z).all():
            nearest = distance_transform_edt(np.isnan(ground_z), return_distances=False, return_indices=True)
            self._ceiling = ground_z[tuple(nearest)] + config.headroom

        # An old point is not held to today's ground: that is only a guess, far from where the sensor looks.
        old = self._obstacles.compress(self._within(self._obstacles, np.full_like(self._ceiling, np.inf)), axis=0)
        cleared = passed_through(rays, old, 0.05, 0.015)
        self._free |= window.paint(old.compress(cleared, axis=0)) > 0
        new = obstacles.compress(self._within(np.array(obstacles), self._ceiling), axis=0)
        both = np.concatenate([old.compress(~cleared, axis=0), new])
        corner[2] = np.floor(origin[2] / window.resolution) * window.resolution
        offsets = np.ascontiguousarray((both - corner).T, np.float32)
        self._obstacles = both.take(thin(offsets, np.eye(3), window.resolution), axis=0)

    def set_predictions(self, sensor: str, points: Array, confidence: Array) -> None:
        """Replace one sensor's predictions. The latest rays of every sensor overrule them."""
        self._predictions[sensor] = self._not_seen_through(np.array(points), confidence, list(self._rays.values()))

    def forget(self, sensor: str) -> None:
        """Withdraw the predictions and rays of a sensor that has stopped. What it measured stays."""
        self._predictions.pop(sensor, None)
        self._rays.pop(sensor, None)

    def layers(self) -> Layers:
        """The present state, as rasters."""
        window, predicted = self.window, np.zeros(self.window.shape, np.float32)
        for points, confidence in self._predictions.values():
            np.maximum(predicted, window.paint(points, confidence * self._within(points, self._ceiling)), out=predicted)
        predicted = spread(predicted, _PREDICTED_RADIUS / window.resolution, 0.01)
        return Layers(window, self._free.copy(), window.paint(self._obstacles) > 0, predicted)

    def _within(self, points: Array, ceiling: Array) -> Array:
        return _in_the_way(points, self.window.corner, self._pitch, ceiling)

    @staticmethod
    def _not_seen_through(points: Array, confidence: Array, scans: list[Rays]) -> tuple[Array, Array]:
        for rays in scans:
            kept = ~passed_through(rays, points, 0.08, 0.08)
            points, confidence = points.compress(kept, axis=0), confidence[kept]
        return points, confidence
