"""Seeded courses for the closed-loop benchmark: a scene, a robot, a start and a goal."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.ndimage import binary_fill_holes, distance_transform_edt

from pcc_ros.arrays import Array
from pcc_ros.config import PlannerConfig
from pcc_ros.geometry import transform
from pcc_ros.navigation.grid import Grid, Layers
from pcc_ros.navigation.planner import PlanningError, plan
from pcc_ros.navigation.raster import Window
from pcc_ros.sim.layouts import TRAFFIC, Layout, Library, outdoors, room
from pcc_ros.sim.solids import face_normals
from pcc_ros.sim.world import Body, Sensor, block, depth_camera, spinning_lidar


@dataclass(frozen=True)
class Robot:
    """A round robot with one sensor at its centre."""

    preset: str
    sensor: Sensor
    mount_height: float
    pitch: float
    config: PlannerConfig
    stride: float  # metres driven between plans
    journey: tuple[float, float]  # how far apart start and goal are


INDOOR = Robot("depth_camera", depth_camera(212, 120), 0.4, 0.12, PlannerConfig(0.2, 0.6, 0.05, 11.0), 0.3, (3.0, 7.0))
OUTDOOR = Robot(
    "lidar", spinning_lidar(32, (-20, 11), 0.5), 0.9, 0.0, PlannerConfig(0.4, 1.2, 0.1, 36.0), 0.9, (10.0, 22.0)
)
_ISLANDS = {"sofa": 3, "bed": 2, "desk": 2, "table": 1, "dresser": 1, "cabinet": 1}  # what stands out in the room
PLACES = ("room", "street", "room", "car park")


@dataclass(frozen=True)
class Course:
    """The grid stays centred on the origin, and holds the whole course."""

    place: str
    robot: Robot
    bodies: list[Body]
    truth: Layers  # every true obstacle, solid, and nothing unknown
    clearance: Array  # metres from each cell to the nearest of them
    nearest: Array  # which of `bodies` that is
    start: Array
    goal: Array

    def touched(self, path: Array) -> set[int]:
        """The bodies that the robot, on a (K, 2) path, would reach more than a cell into."""
        window, config = self.truth.window, self.robot.config
        x, y = np.clip(window.to_cells(path).astype(int), 0, config.cells - 1).T
        return set(self.nearest[y, x][self.clearance[y, x] < config.robot_radius - config.resolution].tolist())


def _owners(bodies: list[Body], window: Window, height: float, rng: Generator) -> Array:
    """For each cell, the body that has a part below `height` in it or closes it in; else -1."""
    owners = np.full(window.shape, -1)
    for index, body in enumerate(bodies):
        if body.shape.name == "ground" or body.position[2] > height:
            continue
        corners = transform(body.world_from_shape, body.shape.mesh.triangles.reshape(-1, 3)).reshape(-1, 3, 3)
        corners = corners[corners[:, :, 2].min(axis=1) < height]
        area = np.linalg.norm(face_normals(corners), axis=1) / 2
        corners = np.repeat(corners, rng.poisson(np.minimum(3 * area / window.resolution**2, 1e5)), axis=0)
        points = (corners * rng.dirichlet((1, 1, 1), len(corners))[:, :, None]).sum(axis=1)
        own = window.paint(points[points[:, 2] < height]) > 0
        if own.any():
            rows, columns = (np.flatnonzero(own.any(axis=axis)) for axis in (1, 0))
            around = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
            owners[around][binary_fill_holes(own[around])] = index
    return owners


def _furnish(place: str, layout: Layout) -> tuple[float, float]:
    """Build the scene, and return the half sides of the area for starts and goals."""
    rng = layout.rng
    if place == "room":
        half = (rng.uniform(2.8, 4.5), rng.uniform(2.5, 4.0))
        room(layout, half, int(half[0] * half[1]))
        layout.scatter(_ISLANDS, int(half[0] * half[1]), (1 - half[0], half[0] - 1), (1 - half[1], half[1] - 1))
        return half
    if place == "street":
        outdoors(layout, (-17, 17), kerbs=False)
        return 14.0, 9.0
    layout.bodies.append(block("ground", (0, 0, -1), (240, 240, 1)))
    for y in (-13.5, -2.7, 2.7, 13.5):
        layout.row(TRAFFIC, (-16, 16), y, 0.0, rng.uniform(1.0, 3.0))
    return 14.0, 10.0


def draw_course(library: Library, seed: tuple[int, ...], number: int) -> Course:
    """Start and goal are uniform over the free floor. They need only be apart, and joined by some true route."""
    place, rng = PLACES[number % len(PLACES)], np.random.default_rng((*seed, number))
    robot = INDOOR if place == "room" else OUTDOOR
    grid = Grid(robot.config)
    grid.centre_on(np.zeros(2))
    while True:
        layout, window = Layout(library, rng), grid.window
        half = _furnish(place, layout)
        owners = _owners(layout.bodies, window, robot.config.headroom, rng)
        occupied = owners >= 0
        truth = Layers(window, ~occupied, occupied, np.zeros(window.shape, np.float32))
        clearance, nearest = distance_transform_edt(~occupied, window.resolution, return_indices=True)
        for ends in rng.uniform(-1, 1, (200, 2, 2)) * half:
            x, y = window.to_cells(ends).astype(int).T
            apart = robot.journey[0] < np.linalg.norm(ends[1] - ends[0]) < robot.journey[1]
            if apart and clearance[y, x].min() > robot.config.robot_radius + 0.25 and _joined(truth, ends, robot):
                return Course(place, robot, layout.bodies, truth, clearance, owners[tuple(nearest)], ends[0], ends[1])


def _joined(truth: Layers, ends: Array, robot: Robot) -> bool:
    try:
        plan(truth, ends[0], ends[1], robot.config)
    except PlanningError:
        return False
    return True
