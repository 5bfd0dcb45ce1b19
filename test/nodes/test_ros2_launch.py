"""The commands that users type."""

import shutil

import pytest

from bags import FRAMES, drive, write_ros2
from pcc_ros.evaluation.replay import replay
from pcc_ros.recordings.player import Replay

pytest.importorskip("rclpy", reason="ROS 2 is not here")
pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="needs a full ROS 2 install, with this package built by colcon"
)

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2

from talk import status


def test_replay_plays_a_whole_bag_through_the_live_nodes(ros, tmp_path):
    pytest.importorskip("rosbag2_py", reason="needs rosbag2")
    replay(Replay(write_ros2(tmp_path / "raw", drive()), {}, write=tmp_path / "bag"))
    predicted, reports = (
        ros.listen(PointCloud2, "/live/completion/predicted"),
        ros.listen(DiagnosticArray, "/diagnostics"),
    )
    arguments = (
        f"bag:={tmp_path}/bag",
        "preset:=lidar",
        "input:=/lidar/points",
        "rate:=0.25",
        "namespace:=live",
        "tf:=/tf",
    )
    launch = ros.run("ros2", "launch", "pcc_ros", "replay.launch.py", *arguments)
    ros.until(lambda: len(predicted) == FRAMES and status(reports)[1].get("pose") == "tf")
    assert min(cloud.width for cloud in predicted) > 100
    assert 100 <= reports[-1].header.stamp.sec <= 101
    assert launch.stop() == 0


def test_our_realsense_node_feeds_the_default_launch(ros, data, tmp_path):
    pytest.importorskip("pyrealsense2", reason="pyrealsense2 is not installed")
    recording = data / "bags/single_depth_color_640x480.bag"
    (tmp_path / "p.yaml").write_text(f"realsense: {{ros__parameters: {{file: '{recording}', loop: true}}}}")
    measured = ros.listen(PointCloud2, "/completion/measured")
    launch = ros.run(
        "ros2", "launch", "pcc_ros", "completion.launch.py", "realsense:=true", f"params_file:={tmp_path}/p.yaml"
    )
    ros.until(lambda: measured)
    assert measured[0].width > 1000
    assert launch.stop() == 0
