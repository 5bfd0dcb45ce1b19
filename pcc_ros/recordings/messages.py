"""ROS 2 messages made without ROS."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from pcc_ros.arrays import Array
from pcc_ros.io.cloud2 import describe_fields
from pcc_ros.io.poses import Mount
from pcc_ros.recordings.base import CLOUD, TF


@cache
def standard_types() -> Typestore:
    """Jazzy's, whose layouts of the types used here are also Humble's."""
    return get_typestore(Stores.ROS2_JAZZY)


def build(message_type: str, /, **values: Any) -> Any:
    """A message with the given fields, and zeros elsewhere. A dict stands for a nested message."""
    store = standard_types()
    for name, (node, detail) in store.fielddefs[message_type][1]:
        kind: Any = detail
        if node == Nodetype.NAME:
            given = values.get(name, {})
            values[name] = build(kind, **given) if isinstance(given, dict) else given
        elif node == Nodetype.BASE:
            values.setdefault(name, "" if kind[0] == "string" else 0)
        elif name not in values:
            (inner, element), length = kind
            numeric = inner == Nodetype.BASE and element[0] != "string"
            values[name] = np.zeros(length if node == Nodetype.ARRAY else 0, element[0]) if numeric else []
    return store.types[message_type](**values)


def header(frame_id: str, time_ns: int) -> Any:
    """A `std_msgs/Header`."""
    return build("std_msgs/msg/Header", frame_id=frame_id, stamp={"sec": time_ns // 10**9, "nanosec": time_ns % 10**9})


def cloud(header: Any, records: Array) -> Any:
    """Contiguous little-endian records as an unorganised cloud."""
    fields = [build("sensor_msgs/msg/PointField", **field) for field in describe_fields(records.dtype)]
    sizes = {"height": 1, "width": len(records), "point_step": records.itemsize, "row_step": records.nbytes}
    return build(CLOUD, header=header, fields=fields, data=records.view(np.uint8), is_dense=True, **sizes)


def transform(parent: str, child: str, time_ns: int, pose: Mount) -> Any:
    """A `tf2_msgs/TFMessage` of one transform."""
    moved = {"translation": dict(zip("xyz", pose[0], strict=True)), "rotation": dict(zip("xyzw", pose[1], strict=True))}
    one = build(
        "geometry_msgs/msg/TransformStamped", header=header(parent, time_ns), child_frame_id=child, transform=moved
    )
    return build(TF, transforms=[one])
