import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

from pcc_ros.config import PlannerConfig
from pcc_ros.evaluation.courses import draw_course
from pcc_ros.evaluation.driving import drive
from pcc_ros.evaluation.navigation import _entered
from pcc_ros.navigation.grid import Grid, Layers
from pcc_ros.navigation.planner import PlanningError, plan
from pcc_ros.navigation.raster import Window
from pcc_ros.navigation.search import cheapest_cells
from pcc_ros.sim.catalogue import catalogue
from pcc_ros.sim.world import block

CONFIG, WINDOW = PlannerConfig(size=6.0), Window((0.0, 0.0), 0.05, (120, 120))
START, GOAL = np.array([1.0, 3.0]), np.array([5.0, 3.0])


def layers(occupied=(), predicted=()):
    walls, guesses = np.zeros(WINDOW.shape, bool), np.zeros(WINDOW.shape, np.float32)
    for raster, boxes in ((walls, occupied), (guesses, predicted)):
        for x0, x1, y0, y1 in np.rint(np.reshape(boxes, (-1, 4)) / 0.05).astype(int):
            raster[y0:y1, x0:x1] = 1
    return Layers(WINDOW, ~walls, walls, guesses)


def clearance(path, raster):
    return cdist(path, WINDOW.to_metres(np.argwhere(raster)[:, ::-1] + 0.5)).min(axis=1)


def length(path):
    return np.linalg.norm(np.diff(path, axis=0), axis=1).sum()


@given(st.integers(0, 10_000))
def test_the_search_costs_what_dijkstras_does(seed):
    rng = np.random.default_rng(seed)
    costs = np.where(rng.random((12, 15)) < 0.35, np.inf, rng.uniform(1, 5, (12, 15))).astype(np.float32)
    cells = np.argwhere(np.ones_like(costs))
    steps = cdist(cells, cells)
    weights = np.where(
        (steps > 0) & (steps < 1.5) & np.isfinite(costs.ravel()), steps * np.nan_to_num(costs.ravel(), posinf=0), 0
    )
    wanted, way = dijkstra(coo_matrix(weights), indices=0)[-1], cheapest_cells(costs, (0, 0), (14, 11)).astype(int)
    found = costs[way[1:, 1], way[1:, 0]] @ np.linalg.norm(np.diff(way, axis=0), axis=1) if len(way) else np.inf
    assert found == pytest.approx(wanted, rel=0.003)


def test_open_ground_gives_a_straight_line_also_to_a_goal_beyond_the_grid():
    for goal in (np.array([5.0, 4.7]), np.array([60.0, 3.0])):
        path = plan(layers(), START, goal, CONFIG)
        assert path[[0, -1]] == pytest.approx(np.array([START, goal]))
        assert length(path) == pytest.approx(np.linalg.norm(goal - START), rel=0.002)


@given(st.integers(0, 10_000))
def test_a_path_keeps_the_robots_radius_and_is_smooth(seed):
    corners = np.random.default_rng(seed).uniform((1.6, 1), (3.9, 4.5), (4, 2))
    world = layers([(x, x + 0.4, y, y + 0.4) for x, y in corners])
    path = plan(world, START, GOAL, CONFIG)
    assert clearance(path, world.occupied).min() >= CONFIG.robot_radius
    headings = np.unwrap(np.arctan2(*np.diff(path, axis=0).T[::-1]))
    assert np.abs(np.diff(headings)).max() < np.radians(30)


def test_a_prediction_is_avoided_by_more_the_surer_it_is():
    world = layers(predicted=[(2.5, 3.5, 2, 4)])
    assert clearance(plan(world, START, GOAL, CONFIG), world.predicted).min() >= CONFIG.robot_radius
    assert length(plan(world._replace(predicted=0.02 * world.predicted), START, GOAL, CONFIG)) < 4.1


def test_a_prediction_gets_a_wider_berth_where_the_floor_was_not_seen():
    seen = layers(predicted=[(2.5, 3.5, 2, 4)])
    unseen = seen._replace(free=np.zeros_like(seen.free))
    near, wide = (clearance(plan(world, START, GOAL, CONFIG), seen.predicted).min() for world in (seen, unseen))
    assert near < 0.55 < 0.7 < wide


def test_a_prediction_cannot_close_the_only_door_or_trap_the_robot():
    path = plan(layers([(3, 3.1, 0, 4), (3, 3.1, 4.8, 6)], [(0, 6, 0, 6)]), START, GOAL, CONFIG)
    assert 4.2 < path[np.abs(path[:, 0] - 3.05).argmin(), 1] < 4.6


def test_a_robot_too_close_to_a_wall_gets_away_but_not_through_it():
    world = layers([(1.1, 1.15, 2, 4)])
    path = plan(world, START, GOAL, CONFIG)
    assert clearance(path, world.occupied).min() > 0.1
    assert np.abs(path[:, 1] - 3).max() > 1.2


@pytest.mark.parametrize(
    ("occupied", "goal", "reason"),
    [
        ([(5.1, 5.2, 2, 4)], GOAL, "goal in an obstacle"),
        ([(3, 3.1, 0, 4), (3, 3.1, 4.4, 6)], GOAL, "no route"),
        ([], np.array([np.nan, 0]), "no route"),
        ([], np.array([1e30, 0]), "no route"),
    ],
)
def test_a_failure_has_its_reason(occupied, goal, reason):
    with pytest.raises(PlanningError, match=f"^{reason}: "):
        plan(layers(occupied), START, goal, CONFIG)


@pytest.mark.parametrize("number", [0, 3])
def test_the_closed_loop_is_reproducible_and_the_oracle_has_no_conflict(number):
    course = draw_course(catalogue(np.random.default_rng(0), 2), (5, 5), number)
    oracle, ours = drive(course, "oracle", 0.0, None), drive(course, "ours", 0.0, None)
    assert (oracle.reached, oracle.conflicts, oracle.wrongly_blocked_m2) == (True, 0, 0)
    assert oracle.distance >= np.linalg.norm(course.goal - course.start) - 1e-6
    assert ours.reached
    assert ours == drive(course, "ours", 0.0, None)
    assert course.touched(course.truth.window.to_metres(np.argwhere(course.truth.occupied)[:1, ::-1] + 0.5))


@pytest.mark.parametrize(("underside", "blocks"), [(0.58, True), (0.63, True), (0.7, False)])
def test_a_course_and_the_planner_agree_on_what_the_robot_passes_under(monkeypatch, underside, blocks):
    def furnish(_, layout):
        layout.bodies += [block("ground", (0, 0, -1), (30, 30, 1)), block("crate", (0, 0, underside), (1, 1, 0.03))]
        return 3.0, 3.0

    monkeypatch.setattr("pcc_ros.evaluation.courses._furnish", furnish)
    course = draw_course({}, (0, 0), 0)
    grid = Grid(course.robot.config)
    grid.centre_on(np.zeros(2))
    grid.add_scan("", np.array([-2, 0, 0.4]), np.zeros((1, 3)), np.array([[0, 0, underside]]))
    assert course.truth.occupied.any() == grid.layers().occupied.any() == blocks


def test_a_rival_enters_at_its_fewest_conflicts_without_much_longer_paths():
    sweep = [{"path_ratio": ratio, "conflict_rate": rate} for ratio, rate in ((1.0, 0.3), (1.009, 0.2), (1.02, 0.1))]
    assert (_entered(sweep, {"path_ratio": 1.0}), _entered(sweep, {"path_ratio": 0.9})) == (1, 0)
