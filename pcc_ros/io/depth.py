"""Depth images as clouds."""

import io
import struct
from typing import Any

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import MAX_POINTS
from pcc_ros.errors import InputError, needs_extra

ENCODINGS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}  # with metres a unit


def unproject(depth: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    """The (N, 3) float32 returns, in the optical frame, of a rectified image of metres along z."""
    if not (np.isfinite([fx, fy, cx, cy]).all() and fx > 0 and fy > 0):
        raise InputError(
            f"the camera's fx, fy, cx, cy are {fx}, {fy}, {cx}, {cy}; calibrate it, and publish its CameraInfo"
        )
    points, (rows, columns) = np.empty((*depth.shape, 3), np.float32), depth.shape
    with np.errstate(over="ignore", invalid="ignore"):
        points[:, :, 0] = depth * ((np.arange(columns) - cx) / fx).astype(np.float32)
        points[:, :, 1] = depth * ((np.arange(rows) - cy) / fy).astype(np.float32)[:, None]
    points[:, :, 2] = depth
    return points.reshape(-1, 3).compress(((depth > 0) & (depth < np.inf)).ravel(), axis=0)


def read_png(content: bytes) -> Array:
    """A 16-bit grey PNG."""
    with needs_extra("reading depth PNGs"):
        from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=["PNG"]) as image:
            if image.mode in ("I;16", "I") and image.width * image.height <= MAX_POINTS:
                return np.asarray(image)
            cause = f"it is {image.width} x {image.height} in mode {image.mode}"
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = str(error)
    raise InputError(f"a depth image cannot be read ({cause}); store depth as 16-bit grey PNG")


def _raw_metres(image: Any) -> Array:
    if image.encoding not in ENCODINGS:
        raise InputError(f"the image's encoding is {image.encoding!r}; give depth as {' or '.join(ENCODINGS)}")
    code, unit = ENCODINGS[image.encoding]
    kind, pixels = np.dtype((">" if image.is_bigendian else "<") + code), image.width * image.height
    if not (
        0 < pixels <= MAX_POINTS
        and image.step >= image.width * kind.itemsize
        and len(image.data) == image.step * image.height
    ):
        raise InputError(
            f"the image has {len(image.data)} bytes for {image.width} x {image.height} pixels with a step of "
            f"{image.step}; fix its publisher"
        )
    return np.asarray(
        np.ndarray((image.height, image.width), kind, image.data, strides=(image.step, kind.itemsize))
        * np.float32(unit)
    )


def _compressed_metres(image: Any) -> Array:
    """image_transport's compressedDepth: twelve bytes, and then a PNG of millimetres or of inverse depth."""
    content = bytes(image.data)
    values = read_png(content[12:]).astype(np.float32)
    if not image.format.startswith("32FC1"):
        return values / 1000
    _, scale, offset = struct.unpack("<iff", content[:12])
    with np.errstate(all="ignore"):
        return np.where(values > 0, scale / (values - offset), 0)


def image_points(image: Any, info: Any) -> Array:
    """A `sensor_msgs/Image` or `CompressedImage` of depth, with its `CameraInfo`."""
    if info is None:
        raise InputError("no CameraInfo has come for the depth image; record the camera_info topic beside it")
    depth = _compressed_metres(image) if hasattr(image, "format") else _raw_metres(image)
    matrix = info.k if hasattr(info, "k") else info.K  # ROS 1 spells it in capitals
    across, down = max(info.binning_x, 1), max(info.binning_y, 1)
    width, height = (info.roi.width or info.width) // across, (info.roi.height or info.height) // down
    if (height, width) != depth.shape:
        raise InputError(
            f"the image is {depth.shape[1]} x {depth.shape[0]}, and its CameraInfo {width} x {height}; use its own"
        )
    centre = (matrix[2] - info.roi.x_offset) / across, (matrix[5] - info.roi.y_offset) / down
    return unproject(depth, matrix[0] / across, matrix[4] / down, *centre)
