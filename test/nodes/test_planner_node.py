"""The real planner node in another process, over DDS."""

import time
from pathlib import Path as FilePath

import numpy as np
import pytest

from pcc_ros.io.settings import read_settings
from pcc_ros.navigation.raster import Window
from pcc_ros.sim.world import block, spinning_lidar
from scenes import CAMERA, body, inside, look

pytest.importorskip("rclpy", reason="ROS 2 is not here")

from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from pcc_ros.nodes.harness import driver_cloud, header
from pcc_ros.nodes.messages import grid_message
from pcc_ros.nodes.subscriptions import LATCHED
from talk import Scripted, cell, goal_at, points_of

ODOMETRY = {"pose_source": "odometry", "mount": [0.0, 0.0, 0.5, 0.0, 0.0, 0.0]}


class Robot:
    def __init__(self, ros, **parameters):
        self.ros, self.node = ros, ros.start("planner", ODOMETRY | parameters)
        self.sensor, self.x = Scripted(ros), 0.0
        self.odometry, self.goals = (
            ros.node.create_publisher(Odometry, "odom", 10),
            ros.node.create_publisher(PoseStamped, "planner/goal", 1),
        )
        self.plans, self.grids = ros.listen(Path, "planner/plan"), ros.listen(OccupancyGrid, "planner/grid")
        self.statuses = ros.listen(String, "planner/status", LATCHED)

    def sense(self, age=0.0):
        now, pose = time.time(), Odometry(child_frame_id="base_link")
        pose.header, pose.pose.pose.position.x = header("odom", now), self.x
        self.odometry.publish(pose)
        self.sensor.publish(now - age)

    def until_says(self, words, each=None):
        self.ros.until(lambda: self.statuses and self.statuses[-1].data.startswith(words), each or self.sense)
        self.ros.spin(0.15)


def test_it_plans_round_predictions_replans_and_says_why_it_cannot(ros):
    robot = Robot(ros)
    robot.until_says("no pose", lambda: None)
    robot.until_says("waiting for a goal")
    ros.until(robot.goals.get_subscription_count)
    robot.goals.publish(goal_at(4, 0))
    ros.until(lambda: robot.plans[-1].poses and cell(robot.grids[-1], 2.7, 0) == 90, robot.sense)
    assert [cell(robot.grids[-1], x, 0) for x in (1, 2.02, 5)] == [0, 100, -1]
    path = points_of(robot.plans[-1])
    assert path[[0, -1]] == pytest.approx(np.array([(0, 0), (4, 0)]))
    assert np.abs(path[np.abs(path[:, 0] - 3) < 0.1, 1]).min() > 0.75

    robot.sensor.predicted = Scripted.BODY[:0]
    ros.until(lambda: np.abs((p := points_of(robot.plans[-1]))[np.abs(p[:, 0] - 3) < 0.1, 1]).min() < 0.7, robot.sense)
    for goal, reason in (
        (goal_at(2, 0), "goal in an obstacle"),
        (goal_at(1, 1, "moon"), "no pose"),
        (goal_at(np.nan, 0), "no route"),
    ):
        robot.goals.publish(goal)
        robot.until_says(reason)
        assert not robot.plans[-1].poses

    robot.goals.publish(goal_at(1, 1, "base_link"))
    robot.until_says("planned")
    robot.x = -0.5
    ros.until(lambda: points_of(robot.plans[-1])[0, 0] < -0.4, robot.sense)
    assert points_of(robot.plans[-1])[-1] == pytest.approx((1, 1))

    for stale in (lambda: None, lambda: robot.sense(age=2.5)):
        robot.until_says("planned")
        robot.until_says("stale input", stale)
        assert not robot.plans[-1].poses
    assert robot.node.stop() == 0


def test_masks_take_the_maps_shape_and_are_withdrawn_when_stale_and_at_exit(ros):
    robot, masks = Robot(ros, nav2=True), ros.listen(OccupancyGrid, "planner/global_mask", LATCHED)
    known = np.zeros((200, 300), np.int8)
    known[:100], known[150, 120] = -1, 100
    maps = ros.node.create_publisher(OccupancyGrid, "map", LATCHED)
    maps.publish(grid_message(header("odom", 0), Window((-5.0, -5.0), 0.05, known.shape), known))

    ros.until(lambda: masks and max(masks[-1].data) == 90, robot.sense)
    assert (masks[-1].info.height, masks[-1].info.width) == known.shape
    assert [cell(masks[-1], 2.7, y) for y in (0.2, 0.7, -0.2, 2)] == [90, 90, -1, -1]
    assert cell(robot.grids[-1], 1.02, 2.52) == 100
    ros.until(lambda: max(masks[-1].data) == -1)
    ros.until(lambda: max(masks[-1].data) == 90, robot.sense)
    assert robot.node.stop() == 0
    ros.spin(0.3)
    assert (max(masks[-1].data), len(masks[-1].data)) == (-1, known.size)


def test_a_lidar_and_two_cameras_of_the_shipped_file_fill_one_grid_in_a_namespace(ros):
    settings = read_settings(FilePath(__file__).parents[2] / "config/sensors.yaml")
    car, low_boxes = body("car", 1, 6, 0.8), [block("crate", (x, 0, 0), (0.2, 0.2, 0.1)) for x in (1.2, -1.2)]
    rigs = {
        "lidar": (spinning_lidar(32, (-16, 15), 0.4), 1.0, 0.0, 0.0),
        "front": (CAMERA, 0.4, 0.0, 0.3),
        "rear": (CAMERA, 0.4, np.pi, 0.3),
    }
    feeds, mounts = [], {}
    for name in settings.sensors():
        sensor, height, yaw, pitch = rigs[name]
        points, pose, _ = look([car, *low_boxes], sensor, (0, 0, height), yaw, pitch)
        mounts[f"{name}.mount"] = [0.0, 0.0, height, *Rotation.from_matrix(pose[:3, :3]).as_quat().round(6).tolist()]
        ros.start(
            "completion",
            settings.of(name) | {"pose_source": "odometry", "mount": mounts[f"{name}.mount"]},
            f"__node:={name}",
            "__ns:=/r1",
        )
        feeds.append((ros.node.create_publisher(PointCloud2, f"/r1/{settings.of(name)['input']}", 1), points, name))
    ros.start("planner", settings.of("planner") | {"pose_source": "odometry"} | mounts, "__ns:=/r1")
    odometry, grids = ros.node.create_publisher(Odometry, "/r1/odom", 10), ros.listen(OccupancyGrid, "/r1/planner/grid")

    def sense():
        now = time.time()
        odometry.publish(Odometry(header=header("odom", now), child_frame_id="base_link"))
        for publisher, points, name in feeds:
            publisher.publish(driver_cloud(points, name, now))

    def cells(low, high):
        values, origin = np.reshape(grids[-1].data, (400, 400)), grids[-1].info.origin.position
        return np.argwhere((values >= low) & (values <= high))[:, [1, 0, 0]] * 0.05 + (origin.x, origin.y, 0)

    ros.until(
        lambda: grids and len(cells(20, 90)) > 300 and all(inside(cells(100, 100), b, 0.05).any() for b in low_boxes),
        sense,
    )
    assert inside(cells(20, 90), car, 0.5).mean() > 0.9
