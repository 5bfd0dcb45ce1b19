"""The layout of `sensor_msgs/PointCloud2`, read from any object with that message's fields."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from pcc_ros.arrays import Array, frozen
from pcc_ros.config import MAX_POINTS
from pcc_ros.errors import InputError

DATATYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8"}  # PointField's constants


class Field(Protocol):
    """`sensor_msgs/PointField`."""

    name: str
    offset: int
    datatype: int


class Cloud(Protocol):
    """`sensor_msgs/PointCloud2`."""

    height: int
    width: int
    fields: Sequence[Field]
    is_bigendian: bool
    point_step: int
    row_step: int
    data: bytes


def _row_step(cloud: Cloud) -> int:
    """The true bytes a row. Drivers send 0 or a wrong figure, so it is believed only if the data's size agrees."""
    size, packed = len(cloud.data), cloud.width * cloud.point_step
    if size == cloud.height * packed or (cloud.row_step > packed and size == cloud.height * cloud.row_step):
        return size // cloud.height
    raise InputError(
        f"the cloud has {size} bytes, but {cloud.height} rows of {cloud.width} points of {cloud.point_step} bytes "
        f"(row_step {cloud.row_step}) need {cloud.height * packed}; fix the publisher's width, height or point_step"
    )


def read_fields(cloud: Cloud, names: Sequence[str]) -> Array:
    """A (height, width) view of the named fields, whatever their order, alignment, type and letter case."""
    if cloud.width * cloud.height > MAX_POINTS:
        raise InputError(f"the cloud has {cloud.width * cloud.height:,} points; thin it to at most {MAX_POINTS:,}")
    if cloud.width * cloud.height == 0 and len(cloud.data) == 0:
        return np.zeros((0, 0), [(name, "f4") for name in names])
    by_name, formats, taken = {field.name.lower(): field for field in cloud.fields}, [], set[int]()
    for name in names:
        if name not in by_name:
            raise InputError(f"the cloud has no field {name!r}, only {list(by_name)}; publish {', '.join(names)}")
        field = by_name[name]
        if field.datatype not in DATATYPES:
            raise InputError(f"field {name!r} has the unknown datatype {field.datatype}; publish FLOAT32 (7)")
        formats.append(np.dtype((">" if cloud.is_bigendian else "<") + DATATYPES[field.datatype]))
        span = range(field.offset, field.offset + formats[-1].itemsize)
        if span.stop > cloud.point_step or taken.intersection(span):
            raise InputError(
                f"field {name!r} at offset {field.offset} overlaps another or ends past point_step "
                f"{cloud.point_step}; fix the publisher's fields"
            )
        taken.update(span)
    if cloud.width * cloud.height == 0:
        raise InputError(f"the cloud has {len(cloud.data)} bytes but is {cloud.width} x {cloud.height}; set its size")
    strides, offsets = (_row_step(cloud), cloud.point_step), [by_name[name].offset for name in names]
    layout = np.dtype({"names": names, "formats": formats, "offsets": offsets})
    return np.ndarray((cloud.height, cloud.width), layout, cloud.data, strides=strides)


def read_points(cloud: Cloud) -> Array:
    """(N, 3) float32, missing returns included: `is_dense` is not to be trusted. It may be a view of the data."""
    records = read_fields(cloud, ["x", "y", "z"])
    if any(records.dtype[axis].kind != "f" for axis in "xyz"):
        raise InputError(f"x, y and z are {records.dtype['x']}, which has no known unit; publish FLOAT32 metres")
    layout: Mapping[str, Any] = records.dtype.fields or {}
    at, gapless = layout["x"][1], records.strides[0] == cloud.width * cloud.point_step
    in_a_row = all(layout[axis] == (np.float32, at + 4 * k) for k, axis in enumerate("xyz"))
    if records.size and gapless and in_a_row and at % 4 == cloud.point_step % 4 == 0:  # the usual, which needs no copy
        return frozen(np.ndarray((records.size, 3), np.float32, cloud.data, at, (cloud.point_step, 4)))
    points = np.empty((*records.shape, 3), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for column, axis in enumerate("xyz"):
            points[:, :, column] = records[axis]
    return points.reshape(-1, 3)


def describe_fields(layout: "np.dtype[Any]") -> list[dict[str, Any]]:
    """The `PointField`s of little-endian records, as keyword arguments."""
    datatypes = {code: datatype for datatype, code in DATATYPES.items()}
    entries: Mapping[str, Any] = layout.fields or {}
    return [
        {"name": name, "offset": at, "datatype": datatypes[kind.str[1:]], "count": 1}
        for name, (kind, at) in entries.items()
    ]


def xyz_records(points: Array) -> Array:
    """(N, 3) points as the records that a driver would send."""
    return np.ascontiguousarray(points, "<f4").view([(axis, "<f4") for axis in "xyz"])[:, 0]
