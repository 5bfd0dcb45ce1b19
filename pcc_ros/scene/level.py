"""Which way is up, and where the floor is.

The *level frame* has its origin at the sensor and z up. With a pose its axes are the world's.
"""

import math
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, kernel, take_rows
from pcc_ros.config import Preset
from pcc_ros.geometry import about
from pcc_ros.scene.thin import gather, thin

Vector = tuple[float, float, float]

BODY_FROM_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
_SAMPLES = 1024
_DRAWS = np.random.default_rng(0).random((256, 24))  # fixed, so that results are reproducible
_PICKS = np.arange(8 * _SAMPLES) * (np.sqrt(5) - 1) / 2 % 1  # every start of this covers a scan evenly
_ASKEW = about(0, 0.6) @ about(1, 0.4)
_MAX_SLOPE = np.sin(np.radians(17))


class Level(NamedTuple):
    """The level frame, and the floor in it."""

    level_from_sensor: Array  # 3x3
    floor: Array | None  # (a, b, c) of the plane z = a x + b y + c; None if no floor is in view


def body_from_sensor(preset: Preset) -> Array:
    """The rotation into x forward, y left, z up, for a sensor that is mounted upright."""
    return BODY_FROM_OPTICAL if preset.optical else np.eye(3)


def find_level(xyz: Array, pose: Array | None, preset: Preset) -> Level:
    """Find the floor among (3, N) returns. Without a pose the floor also says which way is up."""
    if pose is not None:
        rotation, tilts = pose[:3, :3].copy(), (-_MAX_SLOPE, _MAX_SLOPE, _MAX_SLOPE)
    else:  # limits on the normal's x (from, to) and |y|: past 70 degrees down, the floor looks like a wall ahead
        rotation, tilts = body_from_sensor(preset), (-0.94, 0.5, 0.55) if preset.optical else (-0.7, 0.7, 0.7)
    plane = _floor_plane(_sample(xyz, rotation, preset), tilts, preset)
    normal, height = plane[:3], plane[3]
    if height == 0:
        return Level(rotation, None)
    if pose is not None:
        return Level(rotation, -plane[[0, 1, 3]] / normal[2])
    x, y, z = normal.tolist()
    ahead = (z / math.hypot(x, z), 0.0, -x / math.hypot(x, z))
    return Level(np.array([ahead, _cross((x, y, z), ahead), normal]) @ rotation, np.array([0.0, 0.0, -height]))


@kernel
def _sample(xyz: Array, rotation: Array, preset: Preset) -> Array:
    """A (3, M) sample of nearby points. Raw returns favour the ground at the robot's feet over a ramp farther on.

    For a camera, half are spread evenly over surfaces instead, since one object up close can fill its image.
    """
    some = np.empty((3, min(len(_PICKS) if preset.optical else _SAMPLES, xyz.shape[1])), np.float32)
    for k in range(some.shape[1]):
        i = int(_PICKS[k] * xyz.shape[1])
        some[0, k], some[1, k], some[2, k] = xyz[0, i], xyz[1, i], xyz[2, i]
    chosen = np.arange(min(_SAMPLES // 2 if preset.optical else _SAMPLES, some.shape[1]))
    if preset.optical:  # in a tilted lattice, whose layers cannot pass for a floor
        even = thin(some, _ASKEW.copy(), 2 * preset.voxel)
        chosen = np.concatenate((chosen, even[:: 1 + len(even) // (_SAMPLES // 2)]))
    points = gather(some, chosen, rotation)
    near = take_rows(points, np.flatnonzero(points[:, 0] ** 2 + points[:, 1] ** 2 < (150 * preset.voxel) ** 2))
    return near.T.copy().astype(np.float32)


@kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _propose(xyz: Array, draws: Array, radius: float) -> Array:
    """The plane (normal, offset) through a random point and the two widest-spread of some neighbours."""
    first = xyz[:, int(draws[0] * xyz.shape[1])]
    plane, ux, uy, uz, widest = np.zeros(4), 0.0, 0.0, 0.0, 0.0
    for draw in draws[1:]:
        i = int(draw * xyz.shape[1])
        x, y, z = xyz[0, i] - first[0], xyz[1, i] - first[1], xyz[2, i] - first[2]
        if x * x + y * y + z * z > radius**2:
            continue
        nx, ny, nz = uy * z - uz * y, uz * x - ux * z, ux * y - uy * x
        area = np.sqrt(nx * nx + ny * ny + nz * nz)
        if area > widest:
            widest, sign = area, 1.0 if nz > 0 else -1.0
            plane[0], plane[1], plane[2] = sign * nx / area, sign * ny / area, sign * nz / area
        if ux == uy == uz == 0:
            ux, uy, uz = x, y, z
    plane[3] = -(plane[0] * first[0] + plane[1] * first[1] + plane[2] * first[2])
    return plane


@kernel
def _support(xyz: Array, plane: Array, tolerance: float) -> tuple[int, int]:
    """The points on the plane less twice those just above it, and how many lie well beneath it.

    A level slice through a wall holds as many points as the slice above it, and so has no support.
    """
    on = beneath = np.int32(0)
    xs, ys, zs = xyz[0], xyz[1], xyz[2]
    a, b = np.float32(plane[0] / tolerance), np.float32(plane[1] / tolerance)
    c, d = np.float32(plane[2] / tolerance), np.float32(plane[3] / tolerance)
    for i in range(len(xs)):
        height, one = a * xs[i] + b * ys[i] + c * zs[i] + d, np.float32(1)
        on = np.int32(on + np.int32(abs(height) < one) - 2 * np.int32(abs(height - np.float32(2)) < one))
        beneath = np.int32(beneath + (height < np.float32(-3)))
    return int(on), int(beneath)


@kernel
def _refit(xyz: Array, plane: Array, tolerance: float) -> Array:
    """One least-squares step towards the plane of the inliers."""
    normal, length = (plane[0], plane[1], plane[2]), np.hypot(plane[0], plane[2])
    u = (-plane[2] / length, 0.0, plane[0] / length)
    v = _cross(normal, u)
    n = su = sv = sh = suu = suv = svv = suh = svh = 0.0
    for i in range(xyz.shape[1]):
        x, y, z = xyz[0, i], xyz[1, i], xyz[2, i]
        h = normal[0] * x + normal[1] * y + normal[2] * z + plane[3]
        if abs(h) < tolerance:
            p, q = u[0] * x + u[1] * y + u[2] * z, v[0] * x + v[1] * y + v[2] * z
            n, su, sv, sh = n + 1, su + p, sv + q, sh + h
            suu, suv, svv, suh, svh = suu + p * p, suv + p * q, svv + q * q, suh + p * h, svh + q * h
    if n < 3:
        return plane
    damping = n * tolerance**2  # a line of points leaves the tilt across it as it was
    suu, suv, svv = suu - su * su / n + damping, suv - su * sv / n, svv - sv * sv / n + damping
    suh, svh = suh - su * sh / n, svh - sv * sh / n
    a, b = (suh * svv - svh * suv) / (suu * svv - suv * suv), (svh * suu - suh * suv) / (suu * svv - suv * suv)
    x, y, z = normal[0] - a * u[0] - b * v[0], normal[1] - a * u[1] - b * v[1], normal[2] - a * u[2] - b * v[2]
    length = np.sqrt(x * x + y * y + z * z)
    return np.array((x / length, y / length, z / length, (plane[3] - (sh - a * su - b * sv) / n) / length))


@kernel
def _floor_plane(xyz: Array, tilts: tuple[float, float, float], preset: Preset) -> Array:
    """The well-supported plane with the least beneath it, as (normal, the sensor's height); zeros if none."""
    best, best_score, count = np.zeros(4), -np.inf, xyz.shape[1]
    tolerance, enough = 1.6 * preset.ground_step, max(12, count // (50 if preset.optical else 10))
    # A level plane is likelier the floor than a steep one, which may be a wall.
    # Indoors, whatever lies beneath a plane shows it to be a table top. Outdoors it is a downhill road.
    penalty = 12 if preset.optical else 1
    for k in range(len(_DRAWS) if count >= enough else 0):
        if k % 4 == 0:  # a small patch of floor is easier to hit with one point than with three
            a, b, c = (best[0], best[1], best[2]) if best[3] > 0 and k % 8 else (0.0, 0.0, 1.0)
            i = int(_DRAWS[k, 0] * count)
            plane = np.array((a, b, c, -(a * xyz[0, i] + b * xyz[1, i] + c * xyz[2, i])))
        else:
            plane = _propose(xyz, _DRAWS[k], preset.voxel * (20 if k % 2 else 60))
        for step in range(4):
            if not (tilts[0] <= plane[0] <= tilts[1] and abs(plane[1]) <= tilts[2] and plane[2] > 0.04 < plane[3]):
                break
            on, beneath = _support(xyz, plane, tolerance)
            score = on * plane[2] ** 2 - penalty * max(0, beneath - count // 100)
            if on >= enough and on > beneath and score > best_score:
                best, best_score = plane, score
            if step == 3 or on < enough // 2 or on < 0.5 * best_score or (step > 0 and score < best_score):
                break
            plane = _refit(xyz, plane, tolerance)
    return _refit(xyz, best, tolerance) if best[3] > 0 else best
