"""A path for a round robot. Measured obstacles block it; predictions only cost."""

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import PlannerConfig
from pcc_ros.navigation.grid import Grid, Layers
from pcc_ros.navigation.raster import spread
from pcc_ros.navigation.search import cheapest_cells, round_corners, straighten

NO_POSE, STALE_INPUT, GOAL_BLOCKED, NO_ROUTE = "no pose", "stale input", "goal in an obstacle", "no route"
MAX_GOAL_DISTANCE = 10_000.0  # metres
BERTH = 0.25  # metres beyond the robot's radius, over which the cost of an obstacle or a prediction fades
_NEAR_OBSTACLE_COST = 1.5
_DOUBT_REACH, _DOUBT_COST = 0.7, 0.1  # metres beyond the robot's radius, and a share of the prediction's cost
_ESCAPE_COST = 50.0


class PlanningError(Exception):
    """Why there is no path. The message starts with one of the four reasons."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(f"{reason}: {detail}")
        self.reason = reason


def prediction_costs(layers: Layers, config: PlannerConfig) -> Array:
    """The confidence that the robot, centred in each cell, would touch or graze something hidden."""
    return spread(layers.predicted, config.robot_radius / config.resolution, BERTH / config.resolution)


def _costs(layers: Layers, start: tuple[int, int], config: PlannerConfig) -> Array:
    radius, berth = config.robot_radius / config.resolution + 1, BERTH / config.resolution  # a cell more, for rounding
    room = (radius + berth) * (1 - spread(layers.occupied.astype(np.float32), 0, radius + berth))
    closeness, costs = (radius + berth - room) / berth, np.ones_like(room)
    if config.prediction_cost:
        # Only touching a prediction is dear. Passing close by one must cost no more than passing a real obstacle, or
        # the robot would shun real gaps for long ways round through unseen space.
        closeness = np.maximum(closeness, prediction_costs(layers, config))
        costs += config.prediction_cost * spread(layers.predicted, max(radius - 2, 0), 1.0)
        # The far side is a guess, and the object may go on. Floor that was seen to be free needs no such margin.
        doubt = spread(layers.predicted, radius, _DOUBT_REACH / config.resolution)
        costs += _DOUBT_COST * config.prediction_cost * doubt * ~layers.free
    costs += _NEAR_OBSTACLE_COST * closeness**2
    if config.unknown_cost:
        costs += np.float32(config.unknown_cost) * ~layers.free
    costs[room < radius] = np.inf

    # A robot that stands too close to an obstacle may move away from it, but no closer.
    (x, y), reach = start, int(radius) + 2
    around = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
    costs[around][(room[around] < radius) & (room[around] >= max(room[y, x], 0.5))] = _ESCAPE_COST
    costs[y, x] = min(costs[y, x], _ESCAPE_COST)
    return np.asarray(costs, np.float32)


def _evenly(corners: Array, spacing: float) -> Array:
    along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(corners, axis=0), axis=1))]
    stations = np.linspace(0, along[-1], int(along[-1] / spacing) + 2)
    return np.asarray(np.c_[np.interp(stations, along, corners[:, 0]), np.interp(stations, along, corners[:, 1])])


def plan(layers: Layers, start: Array, goal: Array, config: PlannerConfig) -> Array:
    """A smooth (K, 2) path in metres from `start` to `goal`, two cells a step. Beyond the grid it runs straight."""
    window = layers.window
    if not np.linalg.norm(goal[:2] - start[:2]) <= MAX_GOAL_DISTANCE:
        raise PlanningError(
            NO_ROUTE, f"the goal {goal[:2].tolist()} is not within {MAX_GOAL_DISTANCE:g} m; give a nearer one"
        )
    here, there = window.to_cells(start[:2]), window.to_cells(goal[:2])
    (x, y), (goal_x, goal_y) = (np.floor(cells).astype(int).tolist() for cells in (here, there))
    if not (0 <= y < window.shape[0] and 0 <= x < window.shape[1]):
        raise PlanningError(NO_POSE, f"the robot at {start[:2].round(2).tolist()} is outside the grid")
    costs = _costs(layers, (x, y), config)
    inside = 0 <= goal_y < window.shape[0] and 0 <= goal_x < window.shape[1]
    if inside and np.isinf(costs[goal_y, goal_x]):
        raise PlanningError(
            GOAL_BLOCKED,
            f"{goal[:2].round(2).tolist()} is within robot_radius {config.robot_radius:g} m of one; move the goal",
        )
    way = cheapest_cells(costs, (x, y), (goal_x, goal_y))
    if len(way) == 0:
        raise PlanningError(NO_ROUTE, f"measured obstacles leave no gap for robot_radius {config.robot_radius:g} m")
    path = _evenly(straighten(costs, np.vstack([here, way[1:-1], there if inside else way[-1]])), 2.0)
    round_corners(costs, path, 12)
    if not inside:
        beyond = np.array([path[-1], there])
        path = np.vstack([path, _evenly(beyond, max(2.0, float(np.ptp(beyond, axis=0).max()) / 200))[1:]])
    return window.to_metres(path)


def warm_up() -> None:
    """Load every kernel of the grid and the planner."""
    grid, points = Grid(PlannerConfig(size=2.0)), np.array([[0.5, 0.5, 0.0], [1.5, 0.2, 0.2]])
    grid.add_scan("", np.array([0.1, 0.1, 0.5]), points[:1], points[1:])
    grid.set_predictions("", points, np.ones(2))
    plan(grid.layers(), np.array([0.1, 0.1]), np.array([1.0, 1.8]), grid.config)
