"""On the real pyrealsense2, with its software device in place of a camera."""

import sys
import time

import numpy as np
import pytest

from pcc_ros import InputError
from pcc_ros.evaluation.replay import replay
from pcc_ros.io import realsense
from pcc_ros.recordings.player import Replay

rs = pytest.importorskip("pyrealsense2", reason="needs pyrealsense2 and libusb-1.0-0", exc_type=ImportError)


class Camera:
    """64 x 48, in quarter millimetres, facing a wall a metre away."""

    def __init__(self):
        self.device, lens, stream = rs.software_device(), rs.intrinsics(), rs.video_stream()
        self.device.register_info(rs.camera_info.serial_number, "42")
        self.sensor, self.frames = self.device.add_sensor("Depth"), 0
        lens.width, lens.height, lens.fx, lens.fy, lens.ppx, lens.ppy = 64, 48, 50, 50, 32, 24
        stream.type, stream.fmt, stream.intrinsics = rs.stream.depth, rs.format.z16, lens
        stream.width, stream.height, stream.fps, stream.bpp = 64, 48, 30, 2
        self.profile = self.sensor.add_video_stream(stream, True)
        self.sensor.add_read_only_option(rs.option.depth_units, 0.00025)

    def send(self):
        frame, self.frames = rs.software_video_frame(), self.frames + 1
        frame.pixels, frame.bpp, frame.stride, frame.depth_units = np.full((48, 64), 4000, np.uint16), 2, 128, 0.00025
        frame.timestamp, frame.frame_number, frame.domain = (
            50.0 * self.frames,
            self.frames,
            rs.timestamp_domain.hardware_clock,
        )
        frame.profile = self.profile.as_video_stream_profile()
        self.sensor.on_video_frame(frame)
        time.sleep(0.05)


def is_the_wall(points):
    return len(points) == 64 * 48 and np.allclose(points[[0, -1]], [(-0.64, -0.48, 1), (0.62, 0.46, 1)], atol=1e-4)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    camera, path = Camera(), tmp_path_factory.mktemp("sdk") / "wall.db3"
    recorder = rs.recorder(str(path), camera.device)
    camera.sensor.open(camera.profile)
    camera.sensor.start(rs.syncer())
    for _ in range(5):
        camera.send()
    camera.sensor.stop()
    camera.sensor.close()
    del recorder
    return path


def test_a_recording_plays_in_metres_whatever_its_units(recording):
    frames = list(realsense.play(recording))
    assert [is_the_wall(points) for points, _ in frames] == [True] * 5
    assert np.diff([stamp for _, stamp in frames]) == pytest.approx(0.05)


def test_bench_takes_old_and_new_sdk_recordings(recording, data):
    for path, frames in ((recording, 5), (data / "bags/single_depth_color_640x480.bag", 2)):
        report = replay(Replay(path, {}))[0]
        assert (report["frames"], report["preset"]) == (frames, "depth_camera")


def test_a_truncated_recording_and_a_missing_library_are_named(recording, tmp_path, monkeypatch):
    (tmp_path / "cut.db3").write_bytes(recording.read_bytes()[:3000])
    with pytest.raises(InputError, match="cannot be played"):
        list(realsense.play(tmp_path / "cut.db3"))
    monkeypatch.setitem(sys.modules, "pyrealsense2", None)
    with pytest.raises(InputError, match="pip install pyrealsense2"):
        list(realsense.play(recording))


def test_a_camera_that_is_absent_then_plugged_in_then_silent_then_back(recording):
    context = rs.context()
    if len(context.query_devices()):
        pytest.skip("needs a machine without a RealSense camera")
    for _ in range(2):
        with pytest.raises(realsense.CameraError, match="no RealSense camera is connected"):
            next(realsense.stream(context, "", []))
        device = context.load_device(str(recording))  # the SDK then lists it as a camera
        for serial, mode, words in (("7", [], r"\['42'\]"), ("", [848, 480, 30], "no depth mode 848x480x30")):
            with pytest.raises(realsense.CameraError, match=words):
                next(realsense.stream(context, serial, mode))
        frames = realsense.stream(context, "42", [64, 48, 30])
        assert is_the_wall(next(frames)[0])
        with pytest.raises(realsense.CameraError, match="may be unplugged"):
            list(frames)
        context.unload_device(str(recording))
        del device


def test_the_node_plays_a_recording_into_the_completion_node(ros, data):
    from sensor_msgs.msg import PointCloud2

    from talk import xyz_of

    path = data / "bags/single_depth_color_640x480.bag"
    nodes = [ros.start("realsense", {"file": str(path), "loop": True}), ros.start("completion", {})]
    measured = ros.listen(PointCloud2, "completion/measured")
    ros.until(lambda: len(measured) > 2)
    assert measured[-1].header.frame_id == "camera_depth_optical_frame"
    assert 0.2 < np.median(xyz_of(measured[-1])[:, 2]) < 8
    assert [node.stop() for node in nodes] == [0, 0]


def test_the_node_keeps_trying_without_a_camera_and_stops_without_its_file(ros):
    if len(rs.context().query_devices()):
        pytest.skip("needs a machine without a RealSense camera")
    node = ros.start("realsense", {})
    ros.until(lambda: "no RealSense camera is connected" in node.output())
    ros.spin(1.5)
    assert (node.popen.poll(), node.stop()) == (None, 0)
    node = ros.start("realsense", {"file": "/nowhere.bag"})
    assert node.popen.wait(60) == 1
    assert "/nowhere.bag is not a file" in node.output()
