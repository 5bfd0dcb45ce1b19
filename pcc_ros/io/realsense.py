"""Clouds from a RealSense camera or a recording of its SDK, through pyrealsense2."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError

_TIMEOUT_MS = 2000


class CameraError(Exception):
    """The camera is not there, or has stopped. It is worth trying again."""


def load_sdk() -> Any:
    """The module pyrealsense2."""
    try:
        import pyrealsense2
    except ImportError as error:
        raise InputError(
            f"pyrealsense2 cannot be loaded ({error}); run pip install pyrealsense2, and apt install libusb-1.0-0"
        ) from error
    return pyrealsense2


def _clouds(pipeline: Any) -> Iterator[tuple[Array, float]]:
    """Until no frame comes. The SDK does the projection, since it knows each camera's units and distortion."""
    projector = load_sdk().pointcloud()
    while (waited := pipeline.try_wait_for_frames(_TIMEOUT_MS))[0]:
        depth = waited[1].get_depth_frame()
        points = np.asarray(projector.calculate(depth).get_vertices(2))
        yield points.compress(points[:, 2] > 0, axis=0), depth.get_timestamp() / 1000


def play(path: Path) -> Iterator[tuple[Array, float]]:
    """Each depth frame of a recording: its (N, 3) returns in the optical frame, and its time in seconds."""
    sdk = load_sdk()
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a recording of the RealSense SDK or Viewer")
    pipeline, config = sdk.pipeline(), sdk.config()
    try:
        config.enable_device_from_file(str(path), False)
        config.enable_stream(sdk.stream.depth)
        pipeline.start(config).get_device().as_playback().set_real_time(False)
        try:
            yield from _clouds(pipeline)
        finally:
            pipeline.stop()
    except RuntimeError as error:
        raise InputError(
            f"{path} cannot be played ({error}); give a whole SDK recording with a depth stream"
        ) from error


def checked_mode(mode: str) -> list[int]:
    """Width, height and frames a second; nothing for the camera's own choice."""
    if mode and not re.fullmatch(r"\d{2,4}\s*[x,]\s*\d{2,4}\s*[x,]\s*\d{1,3}", mode.strip().lower()):
        raise InputError(f"mode is {mode!r}; give width, height and rate, such as 848x480x30")
    return [int(number) for number in re.findall(r"\d+", mode)]


def stream(context: Any, serial: str, mode: list[int]) -> Iterator[tuple[Array, float]]:
    """As `play`, from a camera. It ends only with a `CameraError`."""
    sdk = load_sdk()
    try:
        serials = [device.get_info(sdk.camera_info.serial_number) for device in context.query_devices()]
        if not serials:
            raise CameraError("no RealSense camera is connected; plug one into a USB 3 port, and check the udev rules")
        if serial and serial not in serials:
            raise CameraError(f"no camera has the serial {serial!r}; those connected have {serials}")
        pipeline, config = sdk.pipeline(context), sdk.config()
        config.enable_device(serial or serials[0])
        config.enable_stream(sdk.stream.depth, *([*mode[:2], sdk.format.z16, mode[2]] if mode else []))
        if not config.can_resolve(sdk.pipeline_wrapper(pipeline)):
            raise CameraError(f'the camera has no depth mode {"x".join(map(str, mode))}; use USB 3, or set mode to ""')
        pipeline.start(config)
        try:
            yield from _clouds(pipeline)
        finally:
            pipeline.stop()
    except RuntimeError as error:
        raise CameraError(f"the camera failed ({error}); it may be unplugged, or in use by another program") from error
    raise CameraError("the camera has stopped sending; it may be unplugged")
