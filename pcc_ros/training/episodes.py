"""Random scenes, each with a random sensor looking at it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pcc_ros.arrays import Array
from pcc_ros.sim.layouts import Layout, Library, outdoors, room
from pcc_ros.sim.shapes import STUFF
from pcc_ros.sim.world import Body, Sensor, depth_camera, solid_state_lidar, spinning_lidar

_LIDARS = (  # beams, lowest and highest elevation, step in azimuth
    *[(64, (-24.8, 2.0), 0.18)] * 4,
    (16, (-15.0, 15.0), 0.2),
    (32, (-30.7, 10.7), 0.2),
    (32, (-16.0, 15.0), 0.2),
    (64, (-16.6, 16.6), 0.35),
    (128, (-22.5, 22.5), 0.35),
)


@dataclass(frozen=True)
class Episode:
    """A scene and a sensor in it."""

    preset: str
    bodies: list[Body]
    sensor: Sensor
    pose: Array


def _lidar(rng: Generator) -> Sensor:
    """Only a sector is cast, which also cuts objects at its edges."""
    if rng.random() < 0.12:
        return solid_state_lidar(24_000, (rng.uniform(70, 120), rng.uniform(25, 77)))
    beams, elevation, step = _LIDARS[rng.integers(len(_LIDARS))]
    return spinning_lidar(beams, elevation, step, 110, rng.uniform(0.005, 0.03))


def _street(library: Library, rng: Generator) -> Episode:
    layout, sensor = Layout(library, rng), _lidar(rng)
    layout.reserve(0, 0, (1.5, 0.8))
    yaw = rng.normal(0, 0.5)
    outdoors(layout, (-5, rng.uniform(30, 65)), hilly=rng.random() < 0.4)
    height = rng.uniform(1.5, 2.1) if rng.random() < 0.65 else rng.uniform(0.3, 1.5)
    return Episode("lidar", layout.bodies, sensor, sensor.pose((0, 0, height), yaw, rng.normal(0, 0.02)))


def _indoors(library: Library, rng: Generator) -> Episode:
    layout, half = Layout(library, rng), (rng.uniform(1.8, 5), rng.uniform(1.8, 5))
    room(layout, half, int(half[0] * half[1] * rng.uniform(0.5, 2.2)) + 2)
    targets = [body for body in layout.bodies if body.shape.name not in STUFF] or layout.bodies
    for _ in range(30):  # a free spot from which to look at a piece of furniture
        target, yaw = targets[rng.integers(len(targets))], rng.uniform(0, 2 * np.pi)
        distance = rng.uniform(0.6, 3.2) + target.size[:2].max() / 2
        x, y = target.position[0] - distance * np.cos(yaw), target.position[1] - distance * np.sin(yaw)
        if abs(x) < half[0] and abs(y) < half[1] and layout.reserve(x, y, (0.25, 0.25)):
            break
    height = rng.uniform(0.1, 0.7) if rng.random() < 0.55 else rng.uniform(0.7, 1.8)
    if rng.random() < 0.07:
        sensor = _lidar(rng)
        return Episode("lidar", layout.bodies, sensor, sensor.pose((x, y, min(height, 1.0)), yaw))
    width, noise = int(rng.choice([212, 256, 320])), rng.uniform(0.0004, 0.003)
    sensor = depth_camera(width, int(width * rng.choice([0.57, 0.75])), rng.uniform(56, 92), noise, rng.uniform(5, 10))
    pitch = np.arctan2(height - 0.35, distance) + rng.normal(0.03, 0.11)
    smear, layers = rng.random() * (rng.random() < 0.3), 0.003 * (rng.random() < 0.25)
    sensor = replace(sensor, noise=(rng.uniform(0, 0.003), noise), smear=smear, disparity_step=layers)
    return Episode("depth_camera", layout.bodies, sensor, sensor.pose((x, y, height), yaw + rng.normal(0, 0.2), pitch))


def draw_episode(library: Library, rng: Generator, street_share: float = 0.12) -> Episode:
    """A street for a LiDAR or, more often because each holds fewer objects, a room."""
    return _street(library, rng) if rng.random() < street_share else _indoors(library, rng)
