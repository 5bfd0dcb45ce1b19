"""Shapes placed in a z-up world, and what a sensor measures of them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.scene.level import BODY_FROM_OPTICAL
from pcc_ros.sim.raycast import build_mesh, cast
from pcc_ros.sim.shapes import Shape
from pcc_ros.sim.solids import box

_CUBE = build_mesh(box((-0.5, 0.5), (-0.5, 0.5), (0, 1)))._replace(solid=True)
BLOCKS = {name: Shape(name, _CUBE, np.ones(3)) for name in ("ground", "wall", "crate")}


@dataclass(frozen=True)
class Body:
    """A shape, stretched, turned and moved."""

    shape: Shape
    position: tuple[float, float, float]
    yaw: float = 0.0
    stretch: tuple[float, float, float] = (1.0, 1.0, 1.0)
    clear_glass: float = 0.0  # the share of rays that pass through its windows
    dropout: float = 0.0  # the share of rays that never come back from its paint

    @cached_property
    def world_from_shape(self) -> Array:
        """4x4; not rigid."""
        return rigid(about(2, self.yaw) * self.stretch, self.position)

    @cached_property
    def size(self) -> Array:
        """In metres, along the shape's own axes."""
        return np.asarray(self.shape.size * np.abs(self.stretch))

    @cached_property
    def shape_from_world(self) -> Array:
        """4x4; not rigid."""
        return np.linalg.inv(self.world_from_shape)

    def surface(self) -> Array:
        """(1024, 3) points of the true outside, in the world."""
        return transform(self.world_from_shape, self.shape.surface[:, :3])


def block(name: str, position: tuple[float, float, float], size: tuple[float, float, float], yaw: float = 0.0) -> Body:
    """A box of ground, wall or crate; `position` is the middle of its base."""
    return Body(BLOCKS[name], position, yaw, size)


@dataclass(frozen=True)
class Sensor:
    """A bundle of rays, with their noise."""

    rays: Array  # (N, 3) unit vectors: x forward, z up
    optical: bool  # whether it reports in the optical frame
    max_range: float
    noise: tuple[float, float] = (0.0, 0.0)  # standard deviation: metres, plus this times range squared
    smear: float = 0.0  # the share of rays whose range blends with the next ray's, which leaves veils at edges
    disparity_step: float = 0.0  # inverse range comes in steps of this, which slices far surfaces into layers

    def pose(self, position: tuple[float, float, float], yaw: float = 0.0, pitch: float = 0.0) -> Array:
        """`world_from_sensor` when mounted at `position`; a positive pitch looks down."""
        rotation = about(2, yaw) @ about(1, pitch)
        return rigid(rotation @ BODY_FROM_OPTICAL if self.optical else rotation, position)


def _unit_rays(azimuth: Array, elevation: Array) -> Array:
    level = np.cos(elevation)
    return np.stack(np.broadcast_arrays(np.cos(azimuth) * level, np.sin(azimuth) * level, np.sin(elevation)), axis=-1)


def spinning_lidar(
    beams: int, elevation: tuple[float, float], step: float = 0.2, span: float = 360.0, noise: float = 0.015
) -> Sensor:
    """Angles are in degrees: the lowest and highest beam, the step in azimuth, and the field of view."""
    azimuth, rings = np.radians(np.arange(-span / 2, span / 2, step)), np.radians(np.linspace(*elevation, beams))
    return Sensor(_unit_rays(azimuth[None], rings[:, None]).reshape(-1, 3), False, 100.0, (noise, 0.0))


def solid_state_lidar(count: int, fov: tuple[float, float], noise: float = 0.02) -> Sensor:
    """A rosette that never repeats, as two spinning prisms draw; `fov` is in degrees across and up."""
    time = np.arange(count) * 0.0151
    across, up = (
        np.radians(size / 4) * (wave(time) + wave(-0.6421 * time))
        for size, wave in zip(fov, (np.cos, np.sin), strict=True)
    )
    return Sensor(_unit_rays(across, up), False, 100.0, (noise, 0.0))


def depth_camera(width: int, height: int, fov: float = 87.0, noise: float = 0.002, max_range: float = 8.0) -> Sensor:
    """A pinhole camera with a horizontal field of view in degrees, and noise that grows with range squared."""
    row, column = np.mgrid[:height, :width].reshape(2, -1)
    rays = np.c_[np.full(len(row), width / 2 / np.tan(np.radians(fov / 2))), width / 2 - column, height / 2 - row]
    return Sensor(rays / np.linalg.norm(rays, axis=1, keepdims=True), True, max_range, (0.0, noise))


class Scan(NamedTuple):
    """The returns of one frame."""

    points: Array  # (N, 3) float32 in the sensor's frame
    body: Array  # (N,) index of the body that each one hit


@kernel
def _rays_towards(rays: Array, centre: Array, radius: float) -> Array:
    """The indices of the (3, N) unit rays from the origin that meet a sphere."""
    xs, ys, zs, (x, y, z) = rays[0], rays[1], rays[2], centre
    outside = x * x + y * y + z * z - radius * radius
    least, chosen, count = np.sqrt(outside) if outside > 0 else -np.inf, np.empty(len(xs), np.int64), 0
    for i in range(len(xs)):
        if xs[i] * x + ys[i] * y + zs[i] * z > least:
            chosen[count] = i
            count += 1
    return chosen[:count]


def scan(bodies: list[Body], sensor: Sensor, pose: Array, rng: np.random.Generator) -> Scan:
    """One noisy frame from `pose`, the sensor's `world_from_sensor`."""
    rays = transform(rigid(BODY_FROM_OPTICAL.T), sensor.rays) if sensor.optical else sensor.rays
    world_rays, origin = transform(rigid(pose[:3, :3]), rays), pose[:3, 3]
    rows, reach, met = world_rays.T.copy(), np.full(len(rays), sensor.max_range), np.full(len(rays), -1)
    for index, body in enumerate(bodies):
        centre = np.add(body.position, (0, 0, body.size[2] / 2)) - origin
        chosen = _rays_towards(rows, centre, float(np.linalg.norm(body.size)) / 2)
        if len(chosen):
            inward, shortened = body.shape_from_world, reach[chosen]
            directions = transform(rigid(inward[:3, :3]), world_rays.take(chosen, axis=0))
            hits = cast(body.shape.mesh, transform(inward, origin[None]), directions, body.clear_glass, shortened)
            reach[chosen], met[chosen[hits >= 0]] = shortened, index
    returned = np.flatnonzero(rng.random(len(rays)) >= np.array([body.dropout for body in bodies] + [1.0])[met])
    reach = reach[returned]
    blended = np.flatnonzero((rng.random(len(reach)) < sensor.smear)[:-1] & (np.abs(np.diff(reach)) < 1.0))
    reach[blended] += rng.random(len(blended)) * (reach[blended + 1] - reach[blended])
    reach += rng.standard_normal(len(reach)) * (sensor.noise[0] + sensor.noise[1] * reach**2)
    if sensor.disparity_step:
        reach = 1 / (np.rint(1 / (reach * sensor.disparity_step)) * sensor.disparity_step)
    return Scan((rays.take(returned, axis=0) * reach[:, None]).astype(np.float32), met[returned])
