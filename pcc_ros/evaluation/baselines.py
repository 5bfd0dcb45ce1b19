"""The cheap rivals of a learned completion. Each takes (N, 2) measured points seen from above, and gives an outline."""

from collections.abc import Callable

import numpy as np
import shapely
from shapely import Geometry

from pcc_ros.arrays import Array
from pcc_ros.gan.views import edge_direction
from pcc_ros.geometry import about

Rival = Callable[[Array, Array, float], Geometry]  # measured, viewpoint, a setting in metres


def outline(points: Array) -> Geometry:
    """The convex hull from above."""
    return shapely.convex_hull(shapely.linestrings(np.concatenate([points, points[:1]])[:, :2]))


def hull(measured: Array, viewpoint: Array, setting: float) -> Geometry:
    """The convex hull, filled."""
    return outline(measured)


def inflation(measured: Array, viewpoint: Array, radius: float) -> Geometry:
    """The hull, grown on every side."""
    return shapely.buffer(outline(measured), radius)


def extruded(measured: Array, viewpoint: Array, depth: Array | float) -> Array:
    """The points pushed away from the sensor."""
    away = measured - viewpoint
    return np.asarray(measured + depth * away / np.maximum(np.linalg.norm(away, axis=-1, keepdims=True), 1e-9))


def shadow(measured: Array, viewpoint: Array, depth: float) -> Geometry:
    """The points with a stretch of their shadow."""
    return outline(np.concatenate([measured, extruded(measured, viewpoint, depth)]))


def box(measured: Array, viewpoint: Array, least: float) -> Geometry:
    """An L-shape fit, grown away from the sensor until each side is `least` long."""
    centre = measured.mean(axis=0)
    xs, ys = np.ascontiguousarray((measured - centre)[:: 1 + len(measured) // 400].T, np.float32)
    axes = about(2, edge_direction(xs, ys, 0.02 * float(np.ptp(measured, axis=0).max()) + 0.005))[:2, :2]
    along = (measured - centre) @ axes
    low, high = along.min(axis=0), along.max(axis=0)
    missing, ahead = np.maximum(least - (high - low), 0), (centre - viewpoint) @ axes > 0
    (x0, y0), (x1, y1) = low - missing * ~ahead, high + missing * ahead
    return outline(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)]) @ axes.T + centre)


RIVALS: dict[str, Rival] = {"hull": hull, "inflation": inflation, "shadow": shadow, "box": box}


def fill(shape: Geometry, pitch: float) -> Array:
    """(M, 2) points all over a shape and along its edge."""
    x0, y0, x1, y1 = shape.bounds
    lattice = np.mgrid[x0:x1:pitch, y0:y1:pitch].reshape(2, -1).T
    edge = shapely.get_coordinates(shapely.segmentize(shape, pitch))
    return np.concatenate([lattice[shapely.contains_xy(shape, lattice)], edge])
