"""Publishes predictions to nav2's local and global costmaps, and withdraws them."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from nav_msgs.msg import OccupancyGrid
from rclpy.duration import Duration
from std_msgs.msg import Header

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.poses import PoseFeed
from pcc_ros.io.transforms import TransformError
from pcc_ros.navigation.grid import UNKNOWN
from pcc_ros.navigation.masks import Reference, empty_mask, mask_for, was_cleared
from pcc_ros.navigation.raster import Window
from pcc_ros.nodes.messages import grid_message, read_grid
from pcc_ros.nodes.runner import WorkingNode
from pcc_ros.nodes.subscriptions import LATCHED

_CELLS_PER_SECOND = 8e6  # bounds the traffic: a map of 2,000 x 2,000 gets two masks a second


@dataclass
class _Channel:
    publisher: Any
    reference: Reference
    subscription: Any = None
    lifted: int = 0  # costmaps still to come before the mask may return
    sent: Reference | None = None
    due: float = 0.0


class Nav2Masks:
    """`~/local_mask` follows the local costmap. `~/global_mask` follows the map, or with none the global costmap."""

    def __init__(self, node: WorkingNode, poses: PoseFeed) -> None:
        self._node, self._poses, self._mapped = node, poses, False
        nowhere = Reference(poses.fixed_frame, Window((0.0, 0.0), 1.0, (1, 1)), np.full((1, 1), UNKNOWN, np.int8))
        self._channels = {
            name: _Channel(node.create_publisher(OccupancyGrid, f"~/{name}_mask", LATCHED), nowhere)
            for name in ("local", "global")
        }
        self.withdraw()  # whatever a killed predecessor left
        for name, channel in self._channels.items():
            callback = partial(self._on_costmap, channel)
            channel.subscription = node.create_subscription(OccupancyGrid, f"{name}_costmap/costmap", callback, LATCHED)
        try:
            from nav2_msgs.msg import CostmapFilterInfo
        except ModuleNotFoundError:
            node.get_logger().error("nav2 is true, but nav2_msgs is not installed, so nav2 cannot find the masks")
            return
        for name, channel in self._channels.items():
            info = CostmapFilterInfo(type=0, filter_mask_topic=channel.publisher.topic_name, base=0.0, multiplier=1.0)
            node.create_publisher(CostmapFilterInfo, f"~/{name}_mask_info", LATCHED).publish(info)

    def use_map(self, reference: Reference) -> None:
        """What a map knows, the global costmap knows too, so that its large messages need not be read."""
        channel = self._channels["global"]
        if not self._mapped:
            self._node.destroy_subscription(channel.subscription)
        self._mapped, channel.reference, channel.lifted = True, reference, 0

    def _on_costmap(self, channel: _Channel, message: OccupancyGrid) -> None:
        try:
            reference = read_grid(message)
        except InputError as error:
            self._node.get_logger().error(f"ignored a costmap: {error}", throttle_duration_sec=5.0)
            return
        channel.lifted = 2 if was_cleared(channel.reference, reference) else max(channel.lifted - 1, 0)
        channel.reference = reference

    def publish(self, costs: Array, window: Window) -> None:
        """Send `costs`, from 0 to 1 in a window of the fixed frame, where they differ from what was last sent."""
        for channel in self._channels.values():
            if time.monotonic() < channel.due:
                continue
            reference = channel.reference
            try:
                with self._node.changed:
                    reference_from_world = self._poses.buffer.lookup(reference.frame, self._poses.fixed_frame, None)
            except TransformError as error:
                self._node.get_logger().warning(f"no predictions for nav2: {error}", throttle_duration_sec=10.0)
                self._send(channel, reference, empty_mask(reference))
                continue
            mask = empty_mask(reference) if channel.lifted else mask_for(reference, costs, window, reference_from_world)
            self._send(channel, reference, mask)

    def withdraw(self) -> None:
        """Send empty masks. A mask never expires by itself."""
        for channel in self._channels.values():
            reference = channel.reference
            self._send(channel, reference, empty_mask(reference))

    def flush(self) -> None:
        """Wait, briefly, until the costmaps have the last masks."""
        for channel in self._channels.values():
            channel.publisher.wait_for_all_acked(Duration(seconds=1))

    def _send(self, channel: _Channel, reference: Reference, mask: Array) -> None:
        sent = channel.sent
        alike = sent is not None and sent.frame == reference.frame and np.array_equal(sent.values, mask)
        if sent is not None and alike and (sent.window == reference.window or mask.max() == UNKNOWN):
            return
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=reference.frame)
        channel.publisher.publish(grid_message(header, reference.window, mask))
        channel.sent, channel.due = reference._replace(values=mask), time.monotonic() + mask.size / _CELLS_PER_SECOND
