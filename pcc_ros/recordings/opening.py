"""One way in for every recording, and the choice of its topics."""

from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import Any

from pcc_ros.errors import InputError
from pcc_ros.io import realsense
from pcc_ros.io.depth import ENCODINGS
from pcc_ros.io.drivers import remedy_for
from pcc_ros.recordings.bags import SUFFIXES, bag_files, open_bag
from pcc_ros.recordings.base import CAMERA_INFO, CLOUD, IMAGES, Recording
from pcc_ros.recordings.frames import Sequence, Shot, frame_files, read_folder

_SDK_DEPTH = "/Depth_0/image/data"


def open_recording(path: Path, stack: ExitStack) -> Recording:
    """The recording at `path`, open as long as `stack`."""
    path = path.parent if path.name == "metadata.yaml" else path
    if not path.exists():
        raise InputError(f"{path} does not exist; give a bag, or a folder of frames")
    if bag_files(path):
        bag = open_bag(path, stack)
        sizes = [
            topic.size
            for name, topic in bag.topics.items()
            if name.startswith("/device_") and name.endswith(_SDK_DEPTH)
        ]
        if sizes and path.is_dir():
            raise InputError(f"{path} holds a RealSense recording; give that file itself")
        return (
            Sequence(lambda: (Shot(points, None, stamp) for points, stamp in realsense.play(path)), sizes[0])
            if sizes
            else bag
        )
    if path.is_dir() and (files := frame_files(path)):
        return Sequence(lambda: read_folder(path), len(files))
    raise InputError(f"{path} is no recording; give a bag ({', '.join(SUFFIXES)}), its folder, or a folder of frames")


def first_message(recording: Recording, topic: str) -> Any:
    """Or None."""
    record = next(recording.records([topic]), None)
    return record and recording.decode(record)


def _holds_depth(recording: Recording, topic: str) -> bool:
    image = first_message(recording, topic)
    return "compressedDepth" in getattr(image, "format", "") or getattr(image, "encoding", "") in ENCODINGS


def choose_input(recording: Recording, wanted: str | None) -> str:
    """The topic asked for; else the only one of clouds or, with none of those, the only one of depth images."""
    topics = {name: topic for name, topic in recording.topics.items() if topic.size}
    if wanted:
        named = [name for name in topics if name.lstrip("/") == wanted.lstrip("/")]
        named = named or [name for name in topics if name.endswith(f"/{wanted}")]  # in a namespace
        if len(named) == 1 and topics[named[0]].type in (CLOUD, *IMAGES):
            return named[0]
    ours = {name.removesuffix("predicted") for name in topics if name.endswith("/predicted")}
    clouds = [name for name, topic in topics.items() if topic.type == CLOUD and name[: name.rfind("/") + 1] not in ours]
    choices = clouds or [
        name for name, topic in topics.items() if topic.type in IMAGES and _holds_depth(recording, name)
    ]
    if len(choices) == 1 and not wanted:
        return choices[0]
    if choices:
        cause = (
            f"{wanted} is not one of its topics of clouds or depth" if wanted else "the recording has several sensors"
        )
        raise InputError(f"{cause}; choose with --topic from {', '.join(sorted(choices))}")
    for name, topic in topics.items():
        if topic.type not in IMAGES and (remedy := remedy_for(topic.type)):
            raise InputError(f"the recording has no clouds, and {name} carries {topic.type}; {remedy}, and record that")
    raise InputError(f"the recording has no clouds or depth images, only {sorted(topics)}; record the sensor's points")


def camera_info_for(recording: Recording, topic: str) -> str:
    """The `CameraInfo` topic that lies nearest to an image topic."""
    infos = [name for name, each in recording.topics.items() if each.type == CAMERA_INFO and each.size]
    if not infos:
        raise InputError(
            f"the recording has the depth images {topic} but no CameraInfo; record camera_info beside them"
        )

    def kinship(name: str) -> tuple[int, int]:
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(name.split("/"), topic.split("/"), strict=False))
        return len(list(shared)), -len(name)

    return max(infos, key=kinship)
