"""The demo's frame through the real nodes, over DDS."""

import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import PointCloud2

from pcc_ros.arrays import Array
from pcc_ros.io.cloud2 import read_fields
from pcc_ros.io.records import RECORD
from pcc_ros.nodes.harness import driver_cloud, harness, header


def through_nodes(points: Array, height: float, goal: Array, costs: list[float]) -> tuple[Array, Array, list[Array]]:
    """The measured and the predicted records, and the path of one planner for each `prediction_cost`."""
    poses = {"pose_source": "odometry", "mount": [0.0, 0.0, height, 0.0, 0.0, 0.0]}
    names = [f"planner_{k}" for k in range(len(costs))]
    with harness() as ros:
        ros.start("completion", poses | {"preset": "lidar"})
        for name, cost in zip(names, costs, strict=True):
            ros.start("planner", poses | {"prediction_cost": cost, "size": 30.0}, f"__node:={name}")
        clouds, odometry = (
            ros.node.create_publisher(PointCloud2, "points", 2),
            ros.node.create_publisher(Odometry, "odom", 10),
        )
        goals = [ros.node.create_publisher(PoseStamped, f"{name}/goal", 1) for name in names]
        outputs = [ros.listen(PointCloud2, f"completion/{topic}") for topic in ("measured", "predicted")]
        plans = [ros.listen(Path, f"{name}/plan") for name in names]

        def sense() -> None:
            now = time.time()
            odometry.publish(Odometry(header=header("odom", now), child_frame_id="base_link"))
            clouds.publish(driver_cloud(points, "lidar", now))
            target = PoseStamped(header=header("odom", now))
            target.pose.position.x, target.pose.position.y = goal.tolist()
            for publisher in goals:
                publisher.publish(target)

        ros.until(
            lambda: all(outputs) and all(sum(bool(p.poses) for p in each) >= 10 and each[-1].poses for each in plans),
            sense,
        )
    measured, predicted = (read_fields(each[-1], RECORD.names or ()).ravel() for each in outputs)
    return (
        measured,
        predicted,
        [np.array([(p.pose.position.x, p.pose.position.y) for p in each[-1].poses]) for each in plans],
    )
