from itertools import pairwise

import numpy as np
import pytest

from pcc_ros.evaluation.baselines import outline
from pcc_ros.evaluation.metrics import FreeSpace, overlap, within
from pcc_ros.geometry import inverse, rigid, transform
from pcc_ros.scene.tracks import MAX_UNSEEN
from pcc_ros.sim.world import block
from scenes import CAMERA, LIDAR, body, inside, iou, look, main_object

CAR = body("car", 10, 3, np.pi / 2)


def frame(completer, bodies, stamp, x=0.0, y=0.0, yaw=0.0):
    points, pose, _ = look(bodies, LIDAR, (x, y, 1.7), yaw, seed=int(stamp * 10))
    return completer.complete(points, pose, stamp)


def test_a_standing_car_keeps_its_id_and_its_outline_as_the_robot_passes(lidar):
    seen = [main_object(frame(lidar, [CAR], 0.1 * k, x=0.4 * k), CAR) for k in range(15)]
    assert len({each.id for each in seen}) == 1
    outlines = [outline(np.vstack([each.measured, each.predicted])) for each in seen]
    assert min(overlap(a, b) for a, b in pairwise(outlines)) > 0.85
    assert iou(seen[-1], CAR) > 0.88


def test_an_earlier_view_of_the_side_fixes_the_length_of_what_is_now_seen_end_on(camera):
    crate = body("cabinet", 0, 0, stretch=(1.0, 4.0, 1.0), seed=2)
    for step, angle in enumerate(np.linspace(0, np.pi / 2, 10)):
        points, pose, _ = look([crate], CAMERA, (-3 * np.cos(angle), -3 * np.sin(angle), 0.3), angle)
        tracked = camera.complete(points, pose, 0.3 * step)
    alone = camera.complete(points, pose)
    assert iou(main_object(tracked, crate), crate) > max(0.8, iou(main_object(alone, crate), crate) + 0.1)


def test_a_prediction_stays_out_of_view_for_a_bounded_time(lidar):
    first = main_object(frame(lidar, [CAR], 0.0), CAR)
    for stamp in np.arange(0.5, lidar.config.memory, 0.5):
        (remembered,) = [each for each in frame(lidar, [CAR], stamp, yaw=np.pi).objects if len(each.predicted)]
        assert (remembered.id, len(remembered.measured)) == (first.id, 0)
        assert within(first.predicted, remembered.predicted, 1e-6).mean() > 0.95
    assert len(frame(lidar, [CAR], lidar.config.memory + 0.1, yaw=np.pi).predicted) == 0


def test_a_prediction_goes_when_its_object_has_gone(lidar):
    assert len(frame(lidar, [CAR], 0.0).predicted) > 100
    assert len(frame(lidar, [], 0.1).predicted) == 0


def test_a_remembered_prediction_shrinks_where_a_later_frame_sees_through_it(lidar):
    short = body("car", 10, 0, np.pi / 2, stretch=(1.0, 0.7, 1.0))
    before = frame(lidar, [short], 0.0).predicted
    points, pose, _ = look([short], LIDAR, (9, -7, 1.7), np.pi / 2)
    free = FreeSpace(points, 0.3)
    assert free.holds(transform(inverse(pose), before)).any()
    assert not free.holds(transform(inverse(pose), lidar.complete(points, pose, 1.0).predicted)).any()


@pytest.mark.parametrize("velocity", [(8, 0), (-8, 0), (-1, 0), (1, 0)])
def test_a_moving_car_keeps_its_id_and_leaves_no_trail(lidar, velocity):
    ids = set()
    for k in range(14):
        car = body("car", 15 + 0.1 * (k - 7) * velocity[0], 4, np.pi / 2)
        scene = frame(lidar, [car], 0.1 * k)
        ids.add(main_object(scene, car).id)
        assert inside(scene.predicted, car, 0.8).mean() > 0.99
    assert len(ids) == 1


@pytest.mark.parametrize(("stamp", "shift"), [(4.0, 0), (60.0, 0), (5.1, 30)])
def test_memory_resets_when_time_or_odometry_jumps(lidar, stamp, shift):
    frame(lidar, [CAR], 5.0)
    points, pose, _ = look([], LIDAR, (0, 0, 1.7), np.pi / 2 + 0.3)
    assert len(lidar.complete(points, rigid(np.eye(3), (shift, 0, 0)) @ pose, stamp).predicted) == 0


def test_reset_forgets_and_calls_without_a_stamp_remember_nothing(lidar):
    frame(lidar, [CAR], 0.0)
    points, pose, _ = look([], LIDAR, (0, 0, 1.7), np.pi)
    assert len(lidar.complete(points, pose).predicted) == 0
    assert len(lidar.complete(points, pose, 0.5).predicted) > 0
    lidar.reset()
    assert len(lidar.complete(points, pose, 1.0).predicted) == 0


def test_memory_is_bounded_on_a_long_drive_and_with_a_clock_that_stands_still(lidar):
    points, pose, _ = look([CAR], LIDAR, (0, 0, 1.7))
    for k in range(120):
        lidar.complete(points, rigid(np.eye(3), (0.4 * k, 0, 0)) @ pose, min(0.1 * k, 6.0))
    tracker = lidar.tracker
    assert len(tracker._unseen) <= MAX_UNSEEN
    assert len(tracker.history.looks()) <= 5
    assert all(len(track.body.evidence) <= 6000 for track in tracker._seen.values() if track.body)


def test_ids_wrap_round_before_they_overflow_a_message(lidar):
    lidar.tracker._next_id = 2**31 - 1
    assert max(each.id for each in frame(lidar, [CAR, body("car", 10, -5)], 0.0).objects) == 2**31 - 1
    assert lidar.tracker._next_id < 10


def test_a_standing_chair_is_not_taken_to_move_when_odometry_drifts(camera):
    chair = body("chair", 2.5, 0, 2.0)
    for step in range(5):
        points, pose, _ = look(
            [chair, block("wall", (5, 0, 0), (0.2, 9, 2.5))], CAMERA, (0.3 * step, 0, 0.5), pitch=0.1
        )
        camera.complete(points, rigid(np.eye(3), (0, 0.02 * step, 0)) @ pose, 0.5 * step)
    away, pose, _ = look([], CAMERA, (1.2, 0, 0.5), np.pi / 2, 0.1)
    assert inside(camera.complete(away, pose, 2.5).predicted, chair, 0.2).sum() > 30
