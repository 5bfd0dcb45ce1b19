"""One run of the closed loop: sense, complete, plan and move, with one way of guessing at hidden space."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.completer import Completer
from pcc_ros.config import FOR_PLANNING, Config
from pcc_ros.evaluation import baselines
from pcc_ros.evaluation.courses import Course
from pcc_ros.navigation.grid import Grid, Layers
from pcc_ros.navigation.planner import PlanningError, plan
from pcc_ros.navigation.raster import spread
from pcc_ros.result import Scene
from pcc_ros.scene.screen import TOO_LARGE, WALL
from pcc_ros.sim.world import scan

_PERIOD = 0.4  # seconds between plans
_MAX_TURN = np.radians(40)  # a step; for more, a robot with a camera turns on the spot and looks first
_MAX_STEPS = 150
_RIVAL_CONFIDENCE = 0.8  # about what our completions carry
_PATIENCE = 9  # steps without a plan, a whole turn, before the robot gives up


class Run(NamedTuple):
    """What one run came to."""

    plans: int
    conflicts: int
    unseen_conflicts: int  # with a body that no ray had met yet, which no completion can know of
    wrongly_blocked_m2: float  # the mean over its steps
    distance: float
    collided: bool
    reached: bool


@cache
def _completer(preset: str, weights: Path | None, config: Config) -> Completer:
    return Completer(preset, "cpu", weights, config)


class _Guess:
    """A rival's idea of hidden space. As with ours, it is remembered, and floor seen to be free overrules it."""

    def __init__(self, method: str, setting: float, shape: tuple[int, int]) -> None:
        self._method, self._setting, self._marked = method, setting, np.zeros(shape, bool)

    def __call__(self, layers: Layers, scene: Scene, height: float) -> Array:
        window, viewpoint = layers.window, scene.pose[:2, 3]
        if self._method == "inflation":
            return spread(layers.occupied.astype(np.float32), self._setting / window.resolution, 0.01) > 0
        if self._method == "shadow":
            hits = window.to_metres(
                np.argwhere(window.paint(scene.obstacles[scene.obstacles[:, 2] < height]))[:, ::-1] + 0.5
            )
            depths = np.arange(0, self._setting, window.resolution)[:, None, None]
            guessed = baselines.extruded(hits, viewpoint, depths).reshape(-1, 2)
        else:
            things = (
                o.measured[:, :2]
                for o in scene.objects
                if o.declined not in (WALL, TOO_LARGE) and len(o.measured) >= 10
            )
            boxes = (baselines.box(measured, viewpoint, self._setting) for measured in things)
            guessed = np.concatenate([np.empty((0, 2)), *(baselines.fill(each, window.resolution) for each in boxes)])
        self._marked |= window.paint(np.c_[guessed, np.zeros(len(guessed))]) > 0
        self._marked &= ~layers.free
        return self._marked


def _ahead(path: Array, distance: float) -> Array:
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))]
    return path[: np.searchsorted(along, distance) + 1]


def drive(course: Course, method: str, setting: float, weights: Path | None) -> Run:
    """Drive from start to goal. `setting` is the rival's one tunable."""
    robot, rng = course.robot, np.random.default_rng(0)
    config = replace(robot.config, unknown_cost=setting) if method == "unknown" else robot.config
    grid, guess = Grid(config), _Guess(method, setting, course.truth.window.shape)
    # The box rival fits the clusters that the network picks. The others need none to be completed.
    settings = {"ours": Config(**FOR_PLANNING), "box": Config()}.get(method, Config(min_confidence=1.0))
    completer = _completer(robot.preset, weights, settings)
    grid.centre_on(np.zeros(2))
    completer.reset()
    position, heading = course.start, float(np.arctan2(*(course.goal - course.start)[::-1]))
    plans = conflicts = unseen = refusals = 0
    distance, blocked, collided, met = 0.0, [], False, set[int]()

    for step in range(_MAX_STEPS):
        layers = course.truth
        if method != "oracle":
            pose = robot.sensor.pose((position[0], position[1], robot.mount_height), heading, robot.pitch)
            points, hit = scan(course.bodies, robot.sensor, pose, rng)
            scene = completer.complete(points, pose, step * _PERIOD)
            met.update(np.flatnonzero(np.bincount(hit)).tolist())
            grid.add_scan("", pose[:3, 3], scene.ground, scene.obstacles)
            if method == "ours":
                confidence = np.repeat([o.confidence for o in scene.objects], [len(o.predicted) for o in scene.objects])
                grid.set_predictions("", scene.predicted, confidence)
            layers = grid.layers()
            if method == "perfect":  # a completion that cannot be bettered: the true body of all that any ray has met
                known = course.truth.occupied & np.isin(course.nearest, list(met))
                layers = layers._replace(predicted=known.astype(np.float32))
            if method in ("inflation", "shadow", "box"):
                layers = layers._replace(
                    predicted=guess(layers, scene, config.headroom) * np.float32(_RIVAL_CONFIDENCE)
                )
        blocked.append(
            np.count_nonzero((layers.predicted > 0) & course.truth.free & ~layers.occupied) * config.resolution**2
        )
        try:
            path = plan(layers, position, course.goal, config)
        except PlanningError:
            heading, refusals = heading + _MAX_TURN, refusals + 1
            if refusals > _PATIENCE:
                break
            continue
        touched = course.touched(path)
        plans, conflicts, unseen, refusals = plans + 1, conflicts + bool(touched), unseen + bool(touched - met), 0

        leg = _ahead(path, robot.stride)
        turn = (np.arctan2(*(leg[-1] - position)[::-1]) - heading + np.pi) % (2 * np.pi) - np.pi
        heading += float(np.clip(turn, -_MAX_TURN, _MAX_TURN))
        if robot.sensor.optical and abs(turn) > _MAX_TURN:
            continue
        position, distance = leg[-1], distance + float(np.linalg.norm(np.diff(leg, axis=0), axis=1).sum())
        collided = bool(course.touched(leg))
        if collided or len(leg) == len(path):
            break
    reached = not collided and bool(np.linalg.norm(position - course.goal) < config.resolution)
    return Run(plans, conflicts, unseen, float(np.mean(blocked)), distance, collided, reached)
