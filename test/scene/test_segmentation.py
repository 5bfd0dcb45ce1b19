import numpy as np
import pytest

from pcc_ros.evaluation.metrics import within
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.sim.shapes import make_shape
from pcc_ros.sim.solids import loft
from pcc_ros.sim.world import Body, block, solid_state_lidar, spinning_lidar
from scenes import CAMERA, LIDAR, body, inside, iou, look, main_object

LIDARS = {
    "16": spinning_lidar(16, (-15, 15), span=90),
    "32": spinning_lidar(32, (-30.7, 10.7), span=90),
    "128": spinning_lidar(128, (-22.5, 22.5), 0.35, span=90),
    "solid state": solid_state_lidar(24_000, (70, 77)),
}


@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (0.5, 0.2), (-0.2, -0.3), (1.15, 0)])
def test_without_a_pose_a_tilted_camera_finds_the_floor(camera, pitch, roll):
    points, pose, _ = look(
        [body("sofa", 2.5, 0), block("wall", (4, 0, 0), (0.2, 9, 2.5))], CAMERA, (0, 0, 0.6), pitch=pitch
    )
    scene = camera.complete(points @ about(2, roll))
    assert scene.pose[2] == pytest.approx((pose @ rigid(about(2, roll)))[2], abs=0.02)


def test_a_table_top_larger_than_the_visible_floor_is_not_the_floor(camera):
    points, _, (top,) = look([block("crate", (1.1, 0.2, 0.7), (1.6, 1.9, 0.04))], CAMERA, (0, 0, 1.4), pitch=0.7)
    assert len(top) > 0.65 * len(points)
    assert camera.complete(points).pose[2, 3] == pytest.approx(1.4, abs=0.03)


def test_with_no_floor_in_view_all_is_obstacle_and_nothing_is_completed(camera):
    points, _, _ = look([block("wall", (1, 0, 0), (0.2, 9, 2.5))], CAMERA, (0, 0, 1.2))
    scene = camera.complete(points)
    assert (scene.floor_found, len(scene.ground), len(scene.predicted)) == (False, 0, 0)
    assert within(points, scene.obstacles, 0.07).all()


def test_a_bed_that_comes_to_fill_the_view_does_not_become_the_floor(camera):
    bed = block("crate", (3, 0, 0), (4, 6, 0.5))
    for step, x in enumerate(np.arange(-1, 0.9, 0.3)):
        points, pose, _ = look([bed], CAMERA, (x, 0, 1.2), pitch=0.9)
        scene = camera.complete(points, pose, 0.3 * step)
    assert len(scene.obstacles) > 500
    assert (scene.ground[:, 2] < 0.1).all()


@pytest.mark.parametrize("grade", [0.12, -0.08])
def test_a_ramp_is_ground_and_a_box_on_it_is_not(lidar, grade):
    rings = [
        np.array([(x, -30, -9), (x, 30, -9), (x, 30, z), (x, -30, z)]) for x, z in ((-5, 0), (8, 0), (30, 22 * grade))
    ]
    ramp, crate = (
        Body(make_shape("ground", loft(rings)), (12.5, 0, -9)),
        block("crate", (14, 0, 6 * grade), (0.6, 0.6, 0.6)),
    )
    points, pose, (road, on_crate) = look([ramp, crate], LIDAR, (0, 0, 1.7), floor=False)
    scene = lidar.complete(points, pose)
    assert within(road[road[:, 0] > 9], scene.ground, 0.3).mean() > 0.98
    assert inside(scene.obstacles[np.linalg.norm(scene.obstacles, axis=1) < 25], crate, 0.3).mean() > 0.9
    assert within(on_crate, scene.obstacles, 0.3).all()


def test_reflections_under_the_road_do_not_turn_it_into_obstacles(lidar):
    points, pose, _ = look([], LIDAR, (0, 0, 1.7))
    echoes = points[::700] * np.random.default_rng(0).uniform(1.5, 4, (len(points[::700]), 1))
    assert len(lidar.complete(np.vstack([points, echoes]), pose).obstacles) < 10


@pytest.mark.parametrize(("size", "x"), [((0.3, 0.3, 0.1), 5), ((0.8, 0.8, 0.12), 8), ((0.04, 0.04, 0.8), 6)])
def test_a_lidar_keeps_low_and_thin_obstacles(lidar, size, x):
    thing = block("crate", (x, 0.3, 0), size)
    points, pose, _ = look([thing], LIDAR, (0, 0, 1.0))
    assert inside(lidar.complete(points, pose).obstacles, thing, 0.08).any()


@pytest.mark.parametrize("size", [(0.1, 0.1, 0.04), (0.02, 1.0, 0.03), (0.8, 0.8, 0.06)])
def test_a_camera_keeps_low_and_thin_obstacles(camera, size):
    thing = block("crate", (1.4, 0, 0), size)
    points, pose, (seen,) = look([thing], CAMERA, (0, 0, 0.4), pitch=0.3)
    assert within(seen[seen[:, 2] > 0.9 * size[2]], camera.complete(points, pose).obstacles, 0.07).mean() > 0.95


@pytest.mark.parametrize("sensor", LIDARS)
def test_cars_stay_whole_and_come_free_of_a_hedge_and_of_each_other(lidar, sensor):
    cars = [body("car", 9, y, np.pi / 2, seed, clear_glass=1.0) for y, seed in ((-1.6, 1), (1.0, 2))]
    hedge = Body(make_shape("hedge", body("bush", 0, 0).shape.mesh.triangles, np.array([9, 1, 1.6])), (9, 2.9, 0))
    points, pose, seen = look([*cars, hedge], LIDARS[sensor], (0, -4.5, 1.2), yaw=0.5)
    scene = lidar.complete(points, pose)
    for car, returns in zip(cars, seen, strict=False):
        found = main_object(scene, car)
        assert inside(found.measured, car, 0.15).mean() > 0.95
        assert within(returns[returns[:, 2] > 0.3], found.measured, 0.3).mean() > 0.85


@pytest.mark.parametrize(("height", "pitch"), [(0.1, -0.1), (0.5, 0.1), (1.7, 0.5)])
@pytest.mark.parametrize("name", ["sofa", "table"])
def test_furniture_comes_free_of_the_wall_behind_it_and_stays_whole(camera, name, height, pitch):
    thing = body(name, 0, 0, np.pi / 2, seed=3)
    wall = block("wall", (thing.size[1] / 2 + 0.13, 0, 0), (0.2, 9, 2.5))
    points, pose, (seen, _) = look([thing, wall], CAMERA, (-2.4, -0.9, height), 0.35, pitch)
    scene = camera.complete(points, pose)
    found = main_object(scene, thing, -0.02)
    assert inside(found.measured, thing, 0.08).mean() > 0.97
    assert within(seen[seen[:, 2] > 0.1], found.measured, 0.1).mean() > 0.9
    assert iou(found, thing) > 0.75
    assert "wall" in {each.declined for each in scene.objects}
    assert (scene.predicted[:, 0] < wall.position[0] - 0.08).all()


def test_a_chair_comes_free_of_its_table(camera):
    table = body("table", 0, 0, np.pi / 2, seed=4)
    chair = body("chair", 0, 0, -np.pi / 2, seed=5)
    chair = Body(chair.shape, (-(table.size[1] + chair.size[1]) / 2 - 0.02, 0, 0), chair.yaw)
    points, pose, _ = look([table, chair], CAMERA, (-2.2, -1.5, 1.2), 0.7, 0.35)
    scene = camera.complete(points, pose)
    assert main_object(scene, chair, 0) is not main_object(scene, table, 0)
    assert inside(main_object(scene, chair, 0).measured, chair, 0.05).mean() > 0.9


def test_an_upside_down_sensor_with_a_pose_gives_the_same_object(lidar):
    car = body("car", 9, 1, 0.6)
    points, pose, _ = look([car], LIDAR, (0, 0, 1.7))
    flip = rigid(about(0, np.pi))
    upright, flipped = lidar.complete(points, pose), lidar.complete(transform(flip, points), pose @ flip)
    assert iou(main_object(flipped, car), car) == pytest.approx(iou(main_object(upright, car), car), abs=0.02)


def test_the_pavement_behind_a_kerb_is_ground_and_what_stands_on_it_is_not(lidar):
    pavement, crate = block("ground", (28, 0, 0), (40, 90, 0.12)), block("crate", (11, 0, 0.12), (0.4, 0.4, 0.3))
    points, pose, _ = look([pavement, crate], LIDAR, (0, 0, 1.7))
    obstacles = lidar.complete(points, pose).obstacles
    beyond = obstacles[(obstacles[:, 0] > 10.5) & (np.abs(obstacles[:, 1]) < 8)]
    assert inside(beyond, crate, 0.1).mean() > 0.9
