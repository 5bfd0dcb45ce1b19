"""Arrays to ROS messages and back."""

import array
import math
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.cloud2 import describe_fields
from pcc_ros.io.transforms import frame_name
from pcc_ros.navigation.masks import MAX_CELLS, Reference
from pcc_ros.navigation.raster import Window


def packed(values: Array, typecode: str) -> Any:
    """Bytes in the one container that rclpy does not check element by element."""
    data = array.array(typecode)
    data.frombytes(values.reshape(-1).view("u1").data)
    return data


@cache
def _fields(layout: "np.dtype[Any]") -> list[PointField]:
    return [PointField(**field) for field in describe_fields(layout)]


def cloud_message(header: Header, records: Array) -> PointCloud2:
    """Contiguous little-endian records as an unorganised cloud."""
    message = PointCloud2(header=header, height=1, width=len(records), point_step=records.itemsize, is_dense=True)
    message.fields = list(_fields(records.dtype))
    message.row_step, message.data = records.nbytes, packed(records, "B")
    return message


def marker_message(header: Header, labels: Iterable[Any]) -> MarkerArray:
    """`Output.labels` as text in RViz, in place of the last ones."""
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for label in labels:
        marker = Marker(header=header, ns=label.namespace, id=label.id, type=Marker.TEXT_VIEW_FACING, text=label.text)
        position, colour = marker.pose.position, marker.color
        (position.x, position.y, position.z), (colour.r, colour.g, colour.b, colour.a) = label.position, label.colour
        marker.scale.z, marker.lifetime.sec = label.height, 2
        markers.append(marker)
    return MarkerArray(markers=markers)


def grid_message(header: Header, window: Window, values: Array) -> OccupancyGrid:
    """An int8 raster in its window."""
    message = OccupancyGrid(header=header)
    message.info.resolution, (message.info.height, message.info.width) = window.resolution, window.shape
    message.info.origin.position.x, message.info.origin.position.y = window.corner
    message.data = packed(values, "b")
    return message


def read_grid(message: OccupancyGrid) -> Reference:
    """A map or a costmap. As in nav2, a turn of its origin is ignored."""
    info, cells = message.info, message.info.width * message.info.height
    corner = info.origin.position.x, info.origin.position.y
    if not (
        0 < cells == len(message.data) <= MAX_CELLS and 1e-3 < info.resolution < 1e3 and np.abs(corner).max() < 1e8
    ):
        raise InputError(
            f"it has {len(message.data)} values for {info.width} x {info.height} cells of {info.resolution} m at "
            f"{corner}; publish one value a cell, and at most {MAX_CELLS:,}"
        )
    values = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    return Reference(
        frame_name(message.header.frame_id), Window(corner, info.resolution, (info.height, info.width)), values
    )


def path_message(header: Header, path: Array, z: float, final_yaw: float) -> Path:
    """A (K, 2) path whose poses face along it, and the last one as the goal does."""
    steps, message = np.diff(path, axis=0), Path(header=header)
    for (x, y), yaw in zip(path.tolist(), [*np.arctan2(steps[:, 1], steps[:, 0]).tolist(), final_yaw], strict=True):
        stamped = PoseStamped(header=header)
        position, turn = stamped.pose.position, stamped.pose.orientation
        position.x, position.y, position.z, turn.z, turn.w = x, y, z, math.sin(yaw / 2), math.cos(yaw / 2)
        message.poses.append(stamped)
    return message


class Reporter:
    """Publishes a node's status on `/diagnostics`, and logs each new trouble."""

    def __init__(self, node: Node) -> None:
        self._node, self._logged = node, ""
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def report(self, level: bytes, summary: str, values: Mapping[str, object]) -> None:
        """`level` is one of `DiagnosticStatus`'s."""
        gist = "".join(character for character in summary if not character.isdigit())
        if gist != self._logged:
            self._logged = gist
            if level == DiagnosticStatus.OK:
                self._node.get_logger().info(summary)
            else:
                self._node.get_logger().warning(summary)
        status = DiagnosticStatus(level=level, name=self._node.get_fully_qualified_name().lstrip("/"), message=summary)
        status.hardware_id = str(values.get("device", "cpu"))
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        self._publisher.publish(
            DiagnosticArray(header=Header(stamp=self._node.get_clock().now().to_msg()), status=[status])
        )
