"""Feeds a transform buffer from TF messages, or from odometry and fixed mounts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from pcc_ros.errors import InputError
from pcc_ros.io.transforms import TransformBuffer, frame_name

Mount = tuple[Sequence[float], Sequence[float]]  # a translation and a quaternion
_MAX_MOUNTS = 64


def seconds(stamp: Any) -> float:
    """Of a `builtin_interfaces/Time`."""
    return float(stamp.sec + 1e-9 * stamp.nanosec)


def xyz(vector: Any) -> tuple[float, float, float]:
    """Of a point or a vector."""
    return vector.x, vector.y, vector.z


def xyzw(quaternion: Any) -> tuple[float, float, float, float]:
    """Of a quaternion."""
    return quaternion.x, quaternion.y, quaternion.z, quaternion.w


def checked_mount(values: Sequence[float]) -> Mount:
    """Six or seven numbers as a translation and a quaternion."""
    if len(values) == 6 and np.isfinite(values).all():
        return values[:3], Rotation.from_euler("xyz", values[3:]).as_quat().tolist()
    if len(values) == 7 and abs(np.linalg.norm(values[3:]) - 1) < 0.01:
        return values[:3], values[3:]
    raise InputError(
        f"the pose {list(values)} is not x, y, z and then roll, pitch, yaw or a unit quaternion x, y, z, w"
    )


class PoseFeed:
    """`source` is `tf`, `odometry` or `none`; with `none` the robot stands at the origin of `fixed_frame`."""

    def __init__(self, source: str, fixed_frame: str) -> None:
        self.buffer, self.source, self.fixed_frame = TransformBuffer(), source, frame_name(fixed_frame)
        self.base_frame = self.fixed_frame if source == "none" else ""  # without tf: what carries the mounts
        self._mounts: dict[str, Mount] = {}
        if not self.fixed_frame:
            raise InputError("fixed_frame is empty; give a frame such as odom")

    def mount(self, frame_id: str, mount: Mount) -> None:
        """Without tf, fix the frame of a sensor to the robot."""
        if (
            self.source != "tf"
            and frame_name(frame_id)
            and frame_id not in self._mounts
            and len(self._mounts) < _MAX_MOUNTS
        ):
            self._mounts[frame_id] = mount
            self._attach()

    def add_odometry(self, message: Any) -> None:
        """Take a `nav_msgs/Odometry`."""
        pose, header, base = message.pose.pose, message.header, frame_name(message.child_frame_id) or "base_link"
        self.buffer.add(header.frame_id, base, seconds(header.stamp), xyz(pose.position), xyzw(pose.orientation))
        if base != self.base_frame:
            self.base_frame = base
            self._attach()

    def add_tf(self, message: Any, static: bool) -> None:
        """Take a `tf2_msgs/TFMessage`. A bad transform is an error, once the good ones are in."""
        errors = []
        for each in message.transforms:
            stamp, moved = None if static else seconds(each.header.stamp), each.transform
            try:
                self.buffer.add(
                    each.header.frame_id, each.child_frame_id, stamp, xyz(moved.translation), xyzw(moved.rotation)
                )
            except InputError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def rides_on_robot(self, frame_id: str, base_frame: str) -> bool:
        """Whether a frame is the robot's base, or hangs from it."""
        return frame_name(self.base_frame or base_frame) in self.buffer.ancestors(frame_id)

    def _attach(self) -> None:
        for frame_id, mount in self._mounts.items():
            if self.base_frame and frame_name(frame_id) not in (self.base_frame, self.fixed_frame):
                self.buffer.add(self.base_frame, frame_id, None, *mount)
