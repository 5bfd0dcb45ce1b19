"""The installed launch file under launch_testing, with real tf2 and upstream's own cloud helpers."""

import time
import unittest
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("launch_testing", reason="needs a full ROS 2 install, with this package built by colcon")

import launch_testing.actions
import launch_testing.asserts
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from launch import LaunchDescription
from nav_msgs.msg import OccupancyGrid
from nav_msgs.msg import Path as PathMessage
from rcl_interfaces.srv import GetParameters
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2, PointField
from sensor_msgs_py import point_cloud2
from tf2_msgs.msg import TFMessage
from tf2_ros import Buffer, StaticTransformBroadcaster, TransformBroadcaster

from pcc_ros.geometry import about, inverse, rigid, transform
from pcc_ros.io.cloud2 import read_points
from pcc_ros.io.poses import xyz, xyzw
from pcc_ros.io.transforms import TransformBuffer, pose_matrix
from pcc_ros.nodes.harness import driver_cloud, harness, header, isolate
from pcc_ros.sim.world import block, spinning_lidar
from scenes import CAMERA, body, inside, look
from talk import cell, goal_at, our_launch_file, points_of, stamped, status

SENSORS = Path(__file__).parents[2] / "config/sensors.yaml"
REALSENSE = [
    PointField(name=name, offset=at, datatype=7, count=1) for name, at in (("x", 0), ("y", 4), ("z", 8), ("rgb", 16))
]


@pytest.mark.launch_test
@launch_testing.parametrize("rig", ["realsense", "several"])
def generate_test_description(rig):
    isolate()
    arguments = {} if rig == "realsense" else {"params_file": str(SENSORS), "namespace": "r1", "planner": "true"}
    return LaunchDescription([our_launch_file(arguments), launch_testing.actions.ReadyToTest()])


class Running(unittest.TestCase):
    def test_clouds_go_through(self, rig):
        with harness() as ros:
            (self.stock_realsense if rig == "realsense" else self.three_sensors_in_a_namespace)(ros)

    def stock_realsense(self, ros):
        sofa, frame = body("sofa", 7.6, 1.2, 2.2), "camera_depth_optical_frame"
        points, pose, _ = look([sofa], CAMERA, (5, 1, 0.4))
        base = rigid(np.eye(3), (5, 1, 0))
        message = point_cloud2.create_cloud(header(frame, 0), REALSENSE, np.c_[points, points[:, 0]].tolist())
        assert message.point_step == 20
        assert np.array_equal(read_points(message), point_cloud2.read_points_numpy(message, ["x", "y", "z"]))

        publisher = ros.node.create_publisher(PointCloud2, "/camera/camera/depth/color/points", 1)
        completed, reports = (
            ros.listen(PointCloud2, "/completion/completed"),
            ros.listen(DiagnosticArray, "/diagnostics"),
        )
        fixed, moving, stamps = StaticTransformBroadcaster(ros.node), TransformBroadcaster(ros.node), [time.time()]
        fixed.sendTransform(stamped("base_link", frame, inverse(base) @ pose, 0))

        def sense(with_odometry):  # the transform follows its cloud by 100 ms
            stamps.append(time.time())
            message.header = header(frame, stamps[-1])
            publisher.publish(message)
            if with_odometry:
                moving.sendTransform(stamped("odom", "base_link", base, stamps[-2]))

        ros.until(lambda: completed and "finding the floor" in status(reports)[0], lambda: sense(False))
        ros.until(lambda: status(reports)[1]["pose"] == "tf", lambda: sense(True))
        completed.clear()
        ros.until(lambda: len(completed) >= 10, lambda: sense(True))
        records = point_cloud2.read_points(completed[-1])
        added = np.c_[records["x"], records["y"], records["z"]][records["kind"] == 2]
        assert records.dtype.names == ("x", "y", "z", "confidence", "id", "kind")
        assert len(added) > 100
        assert inside(transform(pose, added), sofa, 0.15).mean() > 0.95
        assert (completed[-1].header.frame_id, status(reports)[1]["dropped_no_transform"]) == (frame, "0")

    def three_sensors_in_a_namespace(self, ros):
        bodies = [body("car", 1, 6, 0.8), *(block("crate", (x, 0, 0), (0.2, 0.2, 0.1)) for x in (1.3, -1.3))]
        rigs = {
            "velodyne_points": look(bodies, spinning_lidar(32, (-16, 15), 0.4), (0, 0, 1)),
            "front_camera/depth/color/points": look(bodies, CAMERA, (0, 0, 0.4), 0.0, 0.3),
            "rear_camera/depth/color/points": look(bodies, CAMERA, (0, 0, 0.4), np.pi, 0.3),
        }
        publishers = [ros.node.create_publisher(PointCloud2, f"/r1/{topic}", 1) for topic in rigs]
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        mounts = [stamped("base_link", f"sensor{k}", pose, 0) for k, (_, pose, _) in enumerate(rigs.values())]
        mounts.append(stamped("map", "odom", rigid(about(2, np.pi / 2), (10, 0, 0)), 0))
        ros.node.create_publisher(TFMessage, "/r1/tf_static", latched).publish(TFMessage(transforms=mounts))
        tf, goals = (
            ros.node.create_publisher(TFMessage, "/r1/tf", 10),
            ros.node.create_publisher(PoseStamped, "/r1/planner/goal", 1),
        )
        grids, plans = ros.listen(OccupancyGrid, "/r1/planner/grid"), ros.listen(PathMessage, "/r1/planner/plan")

        def sense():
            now = time.time()
            tf.publish(TFMessage(transforms=[stamped("odom", "base_link", np.eye(4), now)]))
            goals.publish(goal_at(10, 3, "map"))
            for k, (points, _, _) in enumerate(rigs.values()):
                publishers[k].publish(driver_cloud(points, f"sensor{k}", now))

        def sees_all():
            boxes = all(100 in [cell(grids[-1], x, y) for y in (-0.05, 0, 0.05)] for x in (1.21, -1.21))
            return boxes and sum(20 <= value <= 90 for value in grids[-1].data) > 300

        ros.until(lambda: grids and sees_all(), sense)
        plans.clear()
        ros.until(lambda: len(plans) > 2 and plans[-1].poses, sense)
        path = points_of(plans[-1])
        assert path[-1] == pytest.approx((3, 0), abs=1e-6)
        assert np.abs(path[:, 1]).max() > 0.4

        client = ros.node.create_client(GetParameters, "/r1/lidar/get_parameters")
        ros.until(client.service_is_ready)
        answer = client.call_async(GetParameters.Request(names=["min_confidence"]))
        ros.until(answer.done)
        assert answer.result().values[0].double_value == 0.3

    def test_our_transform_buffer_agrees_with_tf2_on_random_trees(self):
        rng = np.random.default_rng(0)
        for _ in range(20):
            ours, theirs = TransformBuffer(), Buffer()
            for child in range(1, 8):
                parent, static = f"f{rng.integers(child)}", rng.random() < 0.4
                for stamp in [0.0] if static else [100.0, *np.sort(rng.uniform(100, 103, 4).round(3)), 103.0]:
                    pose = rigid(Rotation.from_quat(rng.normal(size=4)).as_matrix(), rng.normal(size=3))
                    message = stamped(parent, f"f{child}", pose, stamp)
                    (theirs.set_transform_static if static else theirs.set_transform)(message, "test")
                    moved = message.transform
                    ours.add(
                        parent, f"f{child}", None if static else stamp, xyz(moved.translation), xyzw(moved.rotation)
                    )
            for _ in range(20):
                (target, source), stamp = (f"f{k}" for k in rng.integers(8, size=2)), round(rng.uniform(100, 103), 3)
                found = theirs.lookup_transform(target, source, Time(nanoseconds=round(stamp * 1e9))).transform
                wanted = pose_matrix(xyz(found.translation), xyzw(found.rotation))
                assert ours.lookup(target, source, stamp) == pytest.approx(wanted, abs=1e-6)


@launch_testing.post_shutdown_test()
class AfterCtrlC(unittest.TestCase):
    def test_every_node_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
