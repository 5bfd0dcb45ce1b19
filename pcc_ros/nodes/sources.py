"""The planner's view of one completion node."""

import time
from functools import partial

import numpy as np
from sensor_msgs.msg import PointCloud2

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.geometry import transform
from pcc_ros.io.cloud2 import read_fields, read_points
from pcc_ros.io.inbox import Frame, Inbox, Placement
from pcc_ros.io.poses import Mount, PoseFeed, seconds
from pcc_ros.io.records import GROUND, OBSTACLE
from pcc_ros.navigation.grid import Grid
from pcc_ros.nodes.runner import WorkingNode
from pcc_ros.nodes.subscriptions import MatchedSubscription

Ready = dict[str, tuple[Frame[PointCloud2], Placement]]
_MAX_RANGE = 1000.0


def _decode(message: PointCloud2, pose: Array, field: str) -> tuple[Array, Array]:
    points, values = read_points(message), read_fields(message, [field])[field].ravel()
    usable = (np.abs(points) < _MAX_RANGE).all(axis=1) & np.isfinite(values)
    return transform(pose, points.compress(usable, axis=0)), values[usable]


class Source:
    """Its scans and predictions, each waiting for its transform."""

    def __init__(self, node: WorkingNode, name: str, poses: PoseFeed, mount: Mount) -> None:
        self.name, self._node, self._poses, self._mount = name, node, poses, mount
        self._inboxes = {
            topic: Inbox[PointCloud2](poses.buffer, poses.fixed_frame) for topic in ("measured", "predicted")
        }
        self._fresh_at, self._stamps = dict.fromkeys(self._inboxes, -np.inf), dict.fromkeys(self._inboxes, 0.0)
        self._inputs = {}
        for topic, inbox in self._inboxes.items():
            inbox.posed = True  # a grid has no use for a cloud without a pose
            self._inputs[topic] = MatchedSubscription(
                node, PointCloud2, f"{name}/{topic}", partial(self._put, inbox), 2
            )

    def _put(self, inbox: Inbox[PointCloud2], message: PointCloud2) -> None:
        with self._node.changed:
            self._poses.mount(message.header.frame_id, self._mount)
            try:
                inbox.put(Frame(message, message.header.frame_id, seconds(message.header.stamp), time.monotonic()))
            except InputError as error:
                self._node.get_logger().error(f"skipped a cloud of {self.name}: {error}", throttle_duration_sec=1.0)
            self._node.changed.notify()

    def take(self, timeout: float) -> Ready:
        """The newest clouds that have a pose and are neither old nor repeats. Call it under the node's `changed`."""
        ready = {}
        for topic, inbox in self._inboxes.items():
            if taken := inbox.take(time.monotonic()):
                frame = taken[0]
                age = self._poses.buffer.newest(self._poses.fixed_frame, frame.frame_id) - frame.stamp
                if not frame.stamp or (frame.stamp != self._stamps[topic] and age < timeout):
                    ready[topic], self._stamps[topic] = taken, frame.stamp
        return ready

    def feed(self, grid: Grid, ready: Ready) -> None:
        """Put clouds into the grid. A bad one is reported and skipped."""
        for topic, (frame, (pose, _)) in ready.items():
            assert pose is not None
            try:
                points, values = _decode(frame.message, pose, "kind" if topic == "measured" else "confidence")
            except InputError as error:
                self._node.get_logger().error(f"skipped {self.name}/{topic}: {error}", throttle_duration_sec=1.0)
                continue
            if topic == "measured":
                grid.add_scan(
                    self.name, pose[:3, 3], *(points.compress(values == k, axis=0) for k in (GROUND, OBSTACLE))
                )
            else:
                grid.set_predictions(self.name, points, values.clip(0, 1))
            self._fresh_at[topic] = frame.arrived

    def is_fresh(self, topic: str, timeout: float) -> bool:
        """Whether `measured` or `predicted` came in the last `timeout` seconds."""
        return time.monotonic() - self._fresh_at[topic] < timeout

    def trouble(self) -> str:
        """Why it is stale."""
        return self._inputs["measured"].trouble or self._inboxes["measured"].trouble or f"no new scan from {self.name}"
