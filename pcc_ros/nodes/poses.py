"""Feeds a transform buffer from `/tf`, or from odometry and a fixed mount."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from scipy.spatial.transform import Rotation

from pcc_ros.errors import InputError
from pcc_ros.io.transforms import TransformBuffer, frame_name
from pcc_ros.nodes.messages import seconds, xyz, xyzw
from pcc_ros.nodes.parameters import Parameters
from pcc_ros.nodes.runner import WorkingNode

Mount = tuple[Sequence[float], Sequence[float]]


def checked_mount(values: Sequence[float]) -> Mount:
    """A `mount` parameter as a translation and a quaternion."""
    if len(values) == 6:
        return values[:3], Rotation.from_euler("xyz", values[3:]).as_quat().tolist()
    if len(values) == 7 and abs(np.linalg.norm(values[3:]) - 1) < 0.01:
        return values[:3], values[3:]
    raise InputError(f"mount is {list(values)}; give x, y, z and then roll, pitch, yaw or a unit quaternion x, y, z, w")


class Poses:
    """Use `buffer` only under the node's `changed`."""

    def __init__(self, node: WorkingNode, parameters: Parameters) -> None:
        self.buffer, self.source = TransformBuffer(), parameters["pose_source"]
        self.fixed_frame: str = frame_name(parameters["fixed_frame"])
        self.base_frame = self.fixed_frame if self.source == "none" else ""  # without tf: what carries the mounts
        self._node, self._mounts = node, dict[str, Mount]()
        if not self.fixed_frame:
            raise InputError("fixed_frame is empty; give a frame such as odom, or set pose_source to none")
        lossy = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)  # matches any publisher
        if self.source == "odometry":
            node.create_subscription(Odometry, "odom", self._on_odometry, lossy)
        elif self.source == "tf":
            try:
                from tf2_msgs.msg import TFMessage
            except ModuleNotFoundError:
                node.get_logger().warning(
                    "tf2_msgs is not installed, so /tf is not read; install it, or set pose_source"
                )
                return
            latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            node.create_subscription(TFMessage, "/tf", lambda message: self._on_tf(message, static=False), lossy)
            node.create_subscription(
                TFMessage, "/tf_static", lambda message: self._on_tf(message, static=True), latched
            )

    def mount(self, frame_id: str, mount: Mount) -> None:
        """Without tf, fix the frame of a sensor to the robot."""
        if self.source != "tf" and frame_name(frame_id) and frame_id not in self._mounts and len(self._mounts) < 64:
            self._mounts[frame_id] = mount
            self._attach()

    def rides_on_robot(self, frame_id: str, base_frame: str) -> bool:
        """Whether a frame is the robot's base, or hangs from it."""
        with self._node.changed:
            return frame_name(self.base_frame or base_frame) in self.buffer.ancestors(frame_id)

    def _attach(self) -> None:
        for frame_id, mount in self._mounts.items():
            if self.base_frame and frame_name(frame_id) not in (self.base_frame, self.fixed_frame):
                self._add(self.base_frame, frame_id, None, *mount)

    def _on_odometry(self, message: Odometry) -> None:
        pose, base = message.pose.pose, frame_name(message.child_frame_id) or "base_link"
        with self._node.changed:
            self._add(
                message.header.frame_id, base, seconds(message.header.stamp), xyz(pose.position), xyzw(pose.orientation)
            )
            if base != self.base_frame:
                self.base_frame = base
                self._attach()
            self._node.changed.notify()

    def _on_tf(self, message: Any, static: bool) -> None:
        with self._node.changed:
            for each in message.transforms:
                stamp, moved = None if static else seconds(each.header.stamp), each.transform
                self._add(
                    each.header.frame_id, each.child_frame_id, stamp, xyz(moved.translation), xyzw(moved.rotation)
                )
            self._node.changed.notify()

    def _add(self, parent: str, child: str, stamp: float | None, shift: Sequence[float], turn: Sequence[float]) -> None:
        try:
            self.buffer.add(parent, child, stamp, shift, turn)
        except InputError as error:
            self._node.get_logger().error(f"ignored a transform: {error}", throttle_duration_sec=5.0)
