"""Subscribes a node to its source of poses."""

from collections.abc import Callable
from functools import partial
from typing import Any

from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pcc_ros.errors import InputError
from pcc_ros.io.poses import PoseFeed
from pcc_ros.nodes.runner import WorkingNode

_LOSSY = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def follow_poses(node: WorkingNode, feed: PoseFeed) -> None:
    """Keep `feed` up to date. From here on, use it only under the node's `changed`."""

    def subscribe(message_type: Any, topic: str, add: Callable[[Any], None], qos: QoSProfile) -> None:
        def on_message(message: Any) -> None:
            with node.changed:
                try:
                    add(message)
                except InputError as error:
                    node.get_logger().error(f"ignored a transform: {error}", throttle_duration_sec=5.0)
                node.changed.notify()

        node.create_subscription(message_type, topic, on_message, qos)

    if feed.source == "odometry":
        subscribe(Odometry, "odom", feed.add_odometry, _LOSSY)
    elif feed.source == "tf":
        try:
            from tf2_msgs.msg import TFMessage
        except ModuleNotFoundError:
            node.get_logger().warning("tf2_msgs is not installed, so /tf is not read; install it, or set pose_source")
            return
        subscribe(TFMessage, "/tf", partial(feed.add_tf, static=False), _LOSSY)
        subscribe(TFMessage, "/tf_static", partial(feed.add_tf, static=True), _STATIC)
