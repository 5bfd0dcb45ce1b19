"""Cells on a plane. Arrays are indexed [y, x], as in `nav_msgs/OccupancyGrid`."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform

from pcc_ros.arrays import Array, kernel


class Window(NamedTuple):
    """Where a grid lies in its frame."""

    corner: tuple[float, float]  # of cell [0, 0], in metres
    resolution: float
    shape: tuple[int, int]

    def to_cells(self, xy: Array) -> Array:
        """Metres to fractional (x, y) cells."""
        return np.asarray((xy - self.corner) / self.resolution)

    def to_metres(self, cells: Array) -> Array:
        """Fractional (x, y) cells to metres."""
        return np.asarray(cells * self.resolution + self.corner)

    def paint(self, points: Array, values: Array | float = 1.0) -> Array:
        """A float32 raster with the greatest value of the (N, 3) points in each cell."""
        raster = np.zeros(self.shape, np.float32)
        _paint(raster, points, np.full(len(points), values, np.float32), self.corner, self.resolution)
        return raster

    def resample(self, raster: Array, source: "Window", source_from_here: Array, outside: int) -> Array:
        """`raster`, which lies in `source`, as seen in this window. The 4x4 transform joins their frames."""
        turn = source_from_here[:2, :2]
        first = source.to_cells(turn @ self.to_metres(np.full(2, 0.5)) + source_from_here[:2, 3]) - 0.5
        matrix = turn[::-1, ::-1] * self.resolution / source.resolution
        return affine_transform(raster, matrix, first[::-1], self.shape, order=0, mode="grid-constant", cval=outside)


@kernel
def _paint(raster: Array, points: Array, values: Array, corner: tuple[float, float], resolution: float) -> None:
    for i in range(len(points)):
        x, y = (points[i, 0] - corner[0]) / resolution, (points[i, 1] - corner[1]) / resolution
        if 0 <= y < raster.shape[0] and 0 <= x < raster.shape[1]:
            raster[int(y), int(x)] = max(raster[int(y), int(x)], values[i])


def spread(raster: Array, full: float, fade: float) -> Array:
    """Grow a float32 raster: each value holds for `full` cells around, and falls to 0 over `fade` more."""
    reach = int(full + fade)
    distance = np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1])
    return _spread(raster, np.clip((full + fade - distance) / max(fade, 1e-6), 0, 1).astype(np.float32))


@kernel
def _spread(raster: Array, stamp: Array) -> Array:
    (rows, columns), width = raster.shape, len(stamp)
    reach, stride = width // 2, columns + width
    grown = np.zeros((rows + width) * stride, np.float32)
    for y in range(rows):
        for x in range(columns):
            value = raster[y, x]
            if value == 0:
                continue
            inner = 0 < y < rows - 1 and 0 < x < columns - 1
            if inner and min(raster[y - 1, x], raster[y + 1, x], raster[y, x - 1], raster[y, x + 1]) >= value:
                grown[(y + reach) * stride + x + reach] = max(grown[(y + reach) * stride + x + reach], value)
                continue
            for j in range(width):
                first = np.uint64((y + j) * stride + x)
                for i in range(np.uint64(width)):
                    grown[first + i] = max(grown[first + i], value * stamp[j, i])
    return grown.reshape(-1, stride)[reach : reach + rows, reach : reach + columns].copy()
