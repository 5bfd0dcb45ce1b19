import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from pcc_ros import InputError
from pcc_ros.geometry import rigid
from pcc_ros.io.inbox import PATIENCE, Frame, Inbox
from pcc_ros.io.transforms import NotYetError, TransformBuffer, TransformError

STILL = (0, 0, 0, 1)


@given(st.integers(0, 10_000), st.floats(0, 1))
def test_a_lookup_interpolates_and_chains_through_the_shared_ancestor(seed, stamp):
    rng, buffer = np.random.default_rng(seed), TransformBuffer()
    turns, shifts = Rotation.from_quat(rng.normal(size=(4, 4))), rng.normal(size=(4, 3))
    for k, (parent, child, at) in enumerate(
        [("odom", "base", 1.0), ("odom", "base", 0.0), ("/base", "cam", None), ("odom", "dock", None)]
    ):
        buffer.add(parent, child, at, shifts[k], turns[k].as_quat())
    base = rigid(Slerp([0, 1], turns[[1, 0]])(stamp).as_matrix(), stamp * shifts[0] + (1 - stamp) * shifts[1])
    cam, dock = (rigid(turns[k].as_matrix(), shifts[k]) for k in (2, 3))
    assert buffer.lookup("dock", "/cam", stamp) == pytest.approx(np.linalg.inv(dock) @ base @ cam, abs=1e-6)


def test_a_lookup_never_extrapolates_or_falls_back():
    buffer = TransformBuffer()
    for stamp in range(100, 131):
        buffer.add("odom", "base", float(stamp), (stamp, 0, 0), STILL)
    assert buffer.lookup("odom", "base", None)[0, 3] == buffer.newest("odom", "base") == 130
    with pytest.raises(NotYetError):
        buffer.lookup("odom", "base", 130.01)
    for frame, stamp in (("base", 119.0), ("elsewhere", 125.0)):
        with pytest.raises(TransformError):
            buffer.lookup("odom", frame, stamp)
    buffer.add("odom", "base", 3.0, (7, 0, 0), STILL)  # a bag loops
    assert buffer.lookup("odom", "base", None)[0, 3] == 7


def test_bad_transforms_are_refused_and_a_loop_is_reported():
    buffer = TransformBuffer()
    for shift, turn in (((np.nan, 0, 0), STILL), ((0, 0, 0), (0, 0, 0, 0))):
        with pytest.raises(InputError, match="finite values"):
            buffer.add("a", "b", None, shift, turn)
    buffer.add("a", "b", None, (0, 0, 0), STILL)
    buffer.add("b", "a", None, (0, 0, 0), STILL)
    with pytest.raises(TransformError, match="loop"):
        buffer.lookup("a", "c", None)


@pytest.fixture
def buffer():
    return TransformBuffer()


def put(inbox, stamp, frame_id="cam"):
    inbox.put(Frame(None, frame_id, stamp, arrived=stamp))


def test_with_transforms_100_ms_late_every_frame_comes_out_with_its_own_pose(buffer):
    inbox, taken = Inbox(buffer, "odom"), []
    for k in range(30, 90):
        put(inbox, k / 30)
        buffer.add("odom", "cam", (k - 3) / 30, ((k - 3) / 30, 0, 0), STILL)
        if ready := inbox.take(k / 30):
            taken.append((ready[0].stamp, ready[1].world_from_sensor[0, 3]))
    assert taken == [(k / 30, k / 30) for k in range(30, 87)]
    assert inbox.dropped.total() == 0


@pytest.mark.parametrize(
    ("megabytes", "frames_late", "least_out"), [(6.5, 6, 294), (6.5, 24, 60), (15, 6, 70), (200, 6, 40), (6.5, 300, 0)]
)
def test_large_clouds_wait_in_bounded_memory_and_still_meet_late_transforms(buffer, megabytes, frames_late, least_out):
    inbox, out = Inbox(buffer, "odom"), 0
    inbox.posed = True
    for k in range(400, 700):
        inbox.put(Frame(None, "cam", k / 30, k / 30, int(megabytes * 1e6)))
        assert len(inbox) <= max(48 / megabytes, 2)
        buffer.add("odom", "cam", (k - frames_late) / 30, (0, 0, 0), STILL)
        out += inbox.take(k / 30) is not None
    assert out >= least_out
    assert out + len(inbox) + inbox.dropped.total() == 300
    assert bool(inbox.trouble) == (least_out == 0)


def test_the_newest_frame_wins_and_drops_are_counted(buffer):
    inbox = Inbox(buffer, None)
    for stamp in range(1, 101):
        put(inbox, stamp)
    assert (inbox.take(100)[0].stamp, inbox.take(100), inbox.dropped["superseded"]) == (100, None, 99)


def test_frames_go_without_a_pose_only_until_one_has_had_one(buffer):
    inbox = Inbox(buffer, "odom")
    put(inbox, 1.0)
    assert inbox.take(1.0)[1].world_from_sensor is None
    assert "no chain" in inbox.trouble
    buffer.add("odom", "cam", 2.0, (0, 0, 1), STILL)
    put(inbox, 2.0)
    assert inbox.take(2.0)[1].world_from_sensor[2, 3] == 1
    put(inbox, 3.0)
    assert (inbox.take(3.0), inbox.take(3.0 + PATIENCE), inbox.dropped["no_transform"], len(inbox)) == (
        None,
        None,
        1,
        0,
    )


def test_a_sensor_on_its_own_clock_works_without_a_pose_and_a_zero_stamp_takes_the_newest(buffer):
    inbox = Inbox(buffer, "odom")
    buffer.add("odom", "cam", 1.7e9, (0, 0, 1), STILL)
    put(inbox, 512.0)
    assert inbox.take(512.0)[1].world_from_sensor is None
    put(inbox, 0.0)
    assert inbox.take(0.0)[1].world_from_sensor[2, 3] == 1


def test_a_cloud_moved_into_the_fixed_frame_needs_its_sensor_named(buffer):
    buffer.add("odom", "cam", None, (5, 0, 0), STILL)
    with pytest.raises(InputError, match="set sensor_frame"):
        put(Inbox(buffer, "odom"), 1.0, "/odom")
    inbox = Inbox(buffer, "odom", "cam")
    put(inbox, 1.0, "odom")
    assert [matrix[0, 3] for matrix in inbox.take(1.0)[1]] == [5, -5]
