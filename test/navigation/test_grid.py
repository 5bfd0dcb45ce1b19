import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from pcc_ros.arrays import NO_POINTS
from pcc_ros.config import PlannerConfig
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.navigation.grid import Grid
from pcc_ros.navigation.masks import Reference, mask_for, was_cleared
from pcc_ros.navigation.raster import Window, spread
from pcc_ros.sim.world import block
from scenes import CAMERA, LIDAR, body, look

LOW_BOX, WALL = block("crate", (2, 0, 0), (0.2, 0.2, 0.1)), block("wall", (5, 0, 0), (0.2, 12, 2.5))


@pytest.fixture
def grid():
    grid = Grid(PlannerConfig())
    grid.centre_on(np.zeros(2))
    return grid


def sense(grid, completer, bodies, position=(0, 0, 0.4), yaw=0.0, pitch=0.15, sensor=CAMERA, name="a"):
    points, pose, _ = look(bodies, sensor, position, yaw, pitch)
    scene = completer.complete(points, pose)
    grid.add_scan(name, pose[:3, 3], scene.ground, scene.obstacles)


def around(grid, x, y, reach=0.15):
    layers = grid.layers()
    (x0, y0), (x1, y1) = layers.window.to_cells(np.array([(x - reach, y - reach), (x + reach, y + reach)])).astype(int)
    return set(layers.occupancy()[y0 : y1 + 1, x0 : x1 + 1].ravel().tolist())


def test_seen_floor_is_free_walls_are_occupied_and_hidden_floor_is_unknown(grid, camera):
    sense(grid, camera, [block("crate", (2, 0, 0), (0.2, 1, 0.35)), WALL])
    assert around(grid, 1.2, 0) == {0}
    assert 100 in around(grid, 1.9, 0) & around(grid, 4.9, 2)
    assert around(grid, 2.6, 0) == around(grid, -1, 0) == {-1}  # rays pass over the first of these


def test_a_low_box_stays_when_rays_pass_over_it_in_the_blind_zone_or_never_return(grid, camera):
    sense(grid, camera, [LOW_BOX, WALL])
    marked = grid.layers().occupied[:, :260].copy()
    assert 100 in around(grid, 2, 0)
    for x in np.arange(1.3, 1.8, 0.1):
        sense(grid, camera, [LOW_BOX, WALL], (x, 0, 0.4), pitch=-0.1)
    grid.add_scan("a", np.array([0, 0, 0.4]), NO_POINTS, NO_POINTS)
    assert grid.layers().occupied[:, :260][marked].all()


@pytest.mark.parametrize("thing", [LOW_BOX, body("person", 2, 0), body("chair", 2, 0)])
def test_what_has_gone_is_cleared_by_rays_at_its_height(grid, camera, thing):
    sense(grid, camera, [thing, WALL])
    assert 100 in around(grid, 2, 0, 0.5)
    sense(grid, camera, [WALL])
    assert around(grid, 2, 0, 0.5) == {0}


def test_a_lidar_clears_a_car_that_has_driven_off(grid, lidar):
    far_wall = block("wall", (14, 0, 0), (0.2, 30, 3))
    sense(grid, lidar, [body("car", 7, 0), far_wall], (0, 0, 1.7), pitch=0.0, sensor=LIDAR)
    before = grid.layers().occupied.sum()
    for x in (0, 0.1, 0.2):
        sense(grid, lidar, [far_wall], (x, 0, 1.7), pitch=0.0, sensor=LIDAR)
    assert (before > 50, grid.layers().occupied.sum()) == (True, 0)


@pytest.mark.parametrize(("height", "blocks"), [(0.5, False), (1.0, True)])
def test_a_beam_overhead_counts_only_for_a_robot_that_would_hit_it(camera, height, blocks):
    grid = Grid(PlannerConfig(robot_height=height))
    grid.centre_on(np.zeros(2))
    sense(grid, camera, [block("crate", (2, 0, 0.7), (0.2, 2, 0.1))])
    assert (100 in around(grid, 2, 0)) == blocks


def test_predictions_are_graded_never_hide_an_obstacle_and_yield_to_any_sensors_rays(grid, camera):
    sense(grid, camera, [block("crate", (2, 0, 0), (0.1, 1, 0.8))])
    grid.set_predictions("a", np.array([(1.97, 0, 0.3), (2.5, 0, 0.3), (3.5, 0, 0.3)]), np.array([1.0, 1.0, 0.5]))
    assert (100 in around(grid, 1.97, 0, 0.03), around(grid, 2.5, 0, 0), around(grid, 3.5, 0, 0)) == (True, {90}, {55})
    sense(grid, camera, [block("wall", (2.5, 2, 0), (0.6, 0.1, 2))], (2.5, -2, 0.4), np.pi / 2, name="b")
    assert around(grid, 2.5, 0, 0) == {0}
    grid.forget("a")
    assert not grid.layers().predicted.any()
    assert 100 in around(grid, 1.95, 0)


def test_the_window_rolls_without_moving_what_is_in_it(grid, camera):
    sense(grid, camera, [LOW_BOX])
    grid.centre_on(np.array([3.33, -4.21]))
    assert (100 in around(grid, 2, 0), around(grid, 1.2, 0), around(grid, -1, 0)) == (True, {0}, {-1})
    grid.centre_on(np.array([900.0, 0]))
    assert (grid.layers().occupancy() == -1).all()


@given(st.integers(0, 10_000), st.floats(0, 4), st.floats(0.5, 4))
def test_spread_is_a_ramp_on_the_distance_transform(seed, full, fade):
    marked = np.random.default_rng(seed).random((20, 30)) < 0.02
    marked[5:10, 5:10] = True
    wanted = np.clip((full + fade - distance_transform_edt(~marked)) / fade, 0, 1)
    assert spread(marked.astype(np.float32), full, fade) == pytest.approx(wanted, abs=1e-5)


@given(st.floats(-np.pi, np.pi), st.floats(-3, 3))
def test_a_mask_lies_where_the_prediction_is_in_the_map_and_stays_off_unknown_cells(yaw, shift):
    window, costs = Window((-2.0, -1.0), 0.05, (80, 80)), np.zeros((80, 80), np.float32)
    costs[30:50, 50:70] = 1  # a metre square around (1, 1)
    reference = Reference("map", Window((-10.0, -8.0), 0.1, (160, 200)), np.zeros((160, 200), np.int8))
    map_from_world = rigid(about(2, yaw), (shift, 1, 0))
    mask = mask_for(reference, costs, window, map_from_world)
    centres = reference.window.to_metres(np.argwhere(mask > 0)[:, ::-1] + 0.5)
    assert centres.mean(axis=0) == pytest.approx(transform(map_from_world, np.array([[1.0, 1, 0]]))[0, :2], abs=0.06)
    assert (80 <= len(centres) <= 121, set(np.unique(mask))) == (True, {-1, 90})
    assert (mask_for(reference._replace(values=reference.values - 1), costs, window, map_from_world) == -1).all()


def test_a_cleared_costmap_is_told_from_a_rolling_one():
    before = Reference("odom", Window((0.0, 0.0), 1.0, (1, 4)), np.array([[-1, 0, 0, 0]], np.int8))
    assert not was_cleared(
        before, Reference("odom", Window((1.0, 0.0), 1.0, (1, 4)), np.array([[0, 0, 0, -1]], np.int8))
    )
    assert was_cleared(before, before._replace(values=np.array([[-1, -1, 0, 0]], np.int8)))
