"""The real node in another process, over DDS."""

import sys
import time
from collections import deque
from pathlib import Path

import numpy as np
import pytest
import torch

from pcc_ros import Completer, read_cloud
from pcc_ros.evaluation.metrics import within
from pcc_ros.gan.objects.paper import PaperModel
from pcc_ros.gan.weights import save_weights
from pcc_ros.geometry import transform
from scenes import LIDAR, body, inside, look

pytest.importorskip("rclpy", reason="ROS 2 is not here")

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image, PointCloud2
from visualization_msgs.msg import MarkerArray

from pcc_ros.io.poses import seconds
from pcc_ros.nodes.harness import driver_cloud, header
from talk import fields_of, status, xyz_of

CAR = body("car", 10, 2, 1.0)
STREET, POSE, _ = look([CAR, body("bush", 8, -4)], LIDAR, (0, 0, 1.7))
SMALL = STREET[::3]


@pytest.mark.parametrize(
    ("preset", "path"),
    [("lidar", "semantic_kitti/velodyne/000000.bin"), ("depth_camera", "kinect/capture0005.pcd")],
)
def test_real_frames_come_back_completed(ros, data, completers, preset, path):
    points, node = read_cloud(data / path), ros.start("completion", {"preset": preset})
    publisher = ros.node.create_publisher(PointCloud2, "points", 1)
    outputs = [ros.listen(PointCloud2, f"completion/{topic}") for topic in ("completed", "predicted", "measured")]
    markers, reports = ros.listen(MarkerArray, "completion/markers"), ros.listen(DiagnosticArray, "/diagnostics")
    message = driver_cloud(points, "/sensor", 1234.5)
    ros.until(
        lambda: all(outputs) and markers and "finding the floor" in status(reports)[0],
        lambda: publisher.publish(message),
    )

    completed, predicted, measured = (each[-1] for each in outputs)
    assert all(cloud.header == header("sensor", 1234.5) for cloud in (completed, predicted, measured))
    assert [(f.name, f.datatype) for f in completed.fields] == [
        *((n, 7) for n in ("x", "y", "z", "confidence")),
        ("id", 6),
        ("kind", 2),
    ]
    scene = completers[preset].complete(points)
    assert len(scene.predicted) > 50
    assert within(xyz_of(predicted), scene.predicted, 1e-3).mean() > 0.98
    assert predicted.width == pytest.approx(len(scene.predicted), rel=0.02)
    assert np.array_equal(xyz_of(completed)[fields_of(completed)["kind"] == 2], xyz_of(predicted))
    assert within(xyz_of(completed)[fields_of(completed)["kind"] == 1], points, 1e-3).all()
    assert set(fields_of(completed)["id"]) == {each.id for each in scene.objects}
    assert np.bincount(fields_of(measured)["kind"]).tolist() == [len(scene.ground), len(scene.obstacles)]
    assert max(len(completed.data), len(predicted.data)) < 450_000
    labels = {marker.id: marker.text for marker in markers[-1].markers[1:]}
    assert all(
        (each.declined or f"{each.confidence:.2f}") in labels[each.id] for each in scene.objects if each.id in labels
    )
    values = status(reports)[1]
    assert (values["pose"], values["device"]) == ("floor", "cuda" if torch.cuda.is_available() else "cpu")
    assert min(float(values["rate_hz"]), float(values["latency_ms"])) > 0
    assert node.stop() == 0
    assert "Traceback" not in node.output()


def test_it_waits_for_late_poses_and_then_drops_frames_without_one(ros):
    ros.start("completion", {"preset": "lidar", "pose_source": "odometry", "mount": [0.0, 0.0, 1.7, 0.0, 0.0, 0.0]})
    clouds, odometry = (
        ros.node.create_publisher(PointCloud2, "points", 5),
        ros.node.create_publisher(Odometry, "odom", 10),
    )
    predicted, reports = ros.listen(PointCloud2, "completion/predicted"), ros.listen(DiagnosticArray, "/diagnostics")
    late = deque([time.time()], maxlen=2)

    def drive(with_pose=True):  # each pose is sent 100 ms after its cloud
        late.append(time.time())
        clouds.publish(driver_cloud(SMALL, "lidar", late[1]))
        if with_pose:
            odometry.publish(Odometry(header=header("odom", late[0]), child_frame_id="base_link"))

    ros.until(lambda: status(reports)[1].get("pose") == "odometry", drive)
    predicted.clear()
    ros.until(lambda: len(predicted) >= 15, drive)
    assert len({fields_of(cloud)["id"][0] for cloud in predicted}) == 1
    assert inside(transform(POSE, xyz_of(predicted[-1])), CAR, 0.4).mean() > 0.95
    assert status(reports)[1]["dropped_no_transform"] == "0"

    last_pose = late[0]
    ros.until(lambda: int(status(reports)[1]["dropped_no_transform"]) >= 3, lambda: drive(with_pose=False))
    assert "no transform" in status(reports)[0]
    assert seconds(predicted[-1].header.stamp) <= last_pose + 1e-6


def test_it_says_why_nothing_comes_out_and_lives_through_bad_frames_and_a_new_driver(ros):
    ros.start("completion", {"preset": "lidar", "pose_source": "none"})
    predicted, reports = ros.listen(PointCloud2, "completion/predicted"), ros.listen(DiagnosticArray, "/diagnostics")
    ros.until(lambda: "nothing publishes /points" in status(reports)[0])
    wrong = ros.node.create_publisher(Image, "points", 1)
    ros.until(lambda: "sensor_msgs/msg/Image, not PointCloud2" in status(reports)[0])
    ros.node.destroy_publisher(wrong)

    reliable, broken = ros.node.create_publisher(PointCloud2, "points", 1), driver_cloud(SMALL, "lidar", 1.0)
    broken.width += 1
    ros.until(lambda: "skipped a frame: the cloud has" in status(reports)[0], lambda: reliable.publish(broken))
    assert int(status(reports)[1]["dropped_bad"]) > 0
    assert not predicted
    assert [info.qos_profile.reliability.name for info in ros.node.get_subscriptions_info_by_topic("points")] == [
        "RELIABLE"
    ]
    ros.until(lambda: predicted, lambda: reliable.publish(driver_cloud(SMALL[:0], "lidar", 2.0)))
    assert predicted[0].width == 0
    ros.node.destroy_publisher(reliable)

    lossy = ros.node.create_publisher(PointCloud2, "points", qos_profile_sensor_data)
    ros.until(lambda: predicted[-1].width > 100, lambda: lossy.publish(driver_cloud(SMALL, "lidar", 3.0)))

    client = ros.node.create_client(SetParameters, "completion/set_parameters")
    ros.until(client.service_is_ready)
    changes = [
        Parameter(name, value=value).to_parameter_msg()
        for name, value in (("max_range", -1), ("preset", "x"), ("max_range", 5))
    ]
    answer = client.call_async(SetParameters.Request(parameters=changes))
    ros.until(answer.done)
    assert [result.successful for result in answer.result().results] == [False, False, True]
    assert "max_range is -1; give a number from 0 to 1000" in answer.result().results[0].reason
    ros.until(lambda: predicted[-1].width == 0, lambda: lossy.publish(driver_cloud(SMALL, "lidar", 4.0)))


NO_CUDA = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        pytest.param({"device": "cuda"}, "no CUDA device", marks=NO_CUDA),
        ({"weights": "/nowhere.safetensors"}, "/nowhere.safetensors does not exist"),
        ({"memory": 99.0}, "memory is 99.0; give a number from 0 to 60"),
        ({"max_rang": 5.0}, "did you mean max_range"),
    ],
)
def test_a_bad_setting_is_an_error_at_start(ros, parameters, words):
    node = ros.start("completion", parameters)
    assert node.popen.wait(120) == 1
    assert words in node.output()
    assert "Traceback" not in node.output()


def test_ctrl_c_ends_a_first_start_that_is_still_compiling(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    node = ros.start("completion", {})
    ros.until(lambda: "warming up" in node.output())
    assert node.stop() == 0
    assert "ready" not in node.output()


def test_a_cloud_moved_onto_the_robot_gets_its_viewpoint_back_and_the_robots_body_is_ignored(ros):
    mounted = {"pose_source": "odometry", "mount": [0.0, 0.0, 1.7, 0.0, 0.0, 0.0], "sensor_frame": "lidar"}
    ros.start(
        "completion", mounted | {"preset": "lidar", "self_box": [0.0, -1.0, -1.0, 1.0, 1.0, 0.0], "max_rate": 4.0}
    )
    clouds, odometry = (
        ros.node.create_publisher(PointCloud2, "points", 5),
        ros.node.create_publisher(Odometry, "odom", 10),
    )
    outputs = [ros.listen(PointCloud2, f"completion/{topic}") for topic in ("predicted", "measured")]
    reports, moved = ros.listen(DiagnosticArray, "/diagnostics"), transform(POSE, np.vstack([SMALL, [(0.5, 0, -0.5)]]))

    def drive():  # the driver gives no stamps
        odometry.publish(Odometry(header=header("odom", time.time()), child_frame_id="base_link"))
        clouds.publish(driver_cloud(moved, "base_link", 0.0))

    ros.until(lambda: all(outputs) and int(status(reports)[1].get("dropped_superseded", 0)) > 3, drive)
    assert outputs[0][-1].header.frame_id == "lidar"
    assert inside(transform(POSE, xyz_of(outputs[0][-1])), CAR, 0.4).mean() > 0.95
    assert np.linalg.norm(xyz_of(outputs[1][-1]), axis=1).min() > 1


def test_with_the_shipped_profile_large_best_effort_clouds_arrive(ros, tmp_path):
    on_loopback = "<type>UDPv4</type><interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>"
    shipped = (Path(__file__).parents[2] / "config/fastdds.xml").read_text()
    (tmp_path / "profile.xml").write_text(shipped.replace("<type>UDPv4</type>", on_loopback))
    ros.start("completion", {"pose_source": "none"})
    reports = ros.listen(DiagnosticArray, "/diagnostics")
    ros.until(lambda: reports)
    driver = """
import time, numpy as np, rclpy
from rclpy.qos import qos_profile_sensor_data
from pcc_ros.nodes.harness import PointCloud2, driver_cloud
rclpy.init()
publisher = rclpy.create_node("driver").create_publisher(PointCloud2, "points", qos_profile_sensor_data)
while not publisher.get_subscription_count():
    time.sleep(0.1)
for k in range(20):
    time.sleep(0.5 if k == 0 else 0.1)
    publisher.publish(driver_cloud(np.zeros((700_000, 3)), "camera", k))
time.sleep(1)
"""
    process = ros.run("env", f"FASTRTPS_DEFAULT_PROFILES_FILE={tmp_path}/profile.xml", sys.executable, "-c", driver)
    ros.until(lambda: process.popen.poll() is not None)
    ros.until(lambda: int(status(reports)[1]["frames"]) + int(status(reports)[1]["dropped"]) >= 18, timeout=5)
    assert "no floor in view" in "".join(each.message for report in reports for each in report.status)


def test_the_node_runs_the_papers_model(ros, tmp_path):
    torch.manual_seed(0)
    save_weights(tmp_path / "paper", PaperModel(256, normals=True), {})
    ros.start("completion", {"preset": "lidar", "device": "cpu", "weights": str(tmp_path / "paper")})
    publisher, outputs = (
        ros.node.create_publisher(PointCloud2, "points", 1),
        ros.listen(PointCloud2, "completion/predicted"),
    )
    ros.until(lambda: outputs, lambda: publisher.publish(driver_cloud(STREET, "sensor", 0)))
    wanted = Completer("lidar", "cpu", tmp_path / "paper").complete(STREET).predicted
    assert len(wanted) > 0
    assert xyz_of(outputs[-1]) == pytest.approx(wanted, abs=1e-3)
