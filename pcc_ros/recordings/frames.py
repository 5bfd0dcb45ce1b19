"""Sequences that are not bags: KITTI folders, depth images, cloud files and RealSense recordings."""

import csv
import json
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pcc_ros.arrays import Array
from pcc_ros.config import PRESETS
from pcc_ros.errors import InputError
from pcc_ros.geometry import checked_points, checked_pose, inverse, rigid
from pcc_ros.io.cloud2 import xyz_records
from pcc_ros.io.depth import read_png, unproject
from pcc_ros.io.drivers import guess_preset
from pcc_ros.io.files import READERS, read_cloud
from pcc_ros.io.transforms import pose_matrix
from pcc_ros.recordings import messages
from pcc_ros.recordings.bags import naturally
from pcc_ros.recordings.base import CLOUD, TF, Record, Recording, Topic
from pcc_ros.scene.level import find_level
from pcc_ros.scene.thin import usable_returns

PERIOD = 0.1  # seconds between frames, without a times.txt
_START = 1.0  # a stamp of 0 would mean that there is none


class Shot(NamedTuple):
    """A frame of a sequence."""

    points: Array
    pose: Array | None
    stamp: float


def _kitti_poses(folder: Path) -> list[Array]:
    def matrices(values: Any) -> list[Array]:
        return [np.vstack([rows, (0, 0, 0, 1)]) for rows in np.array(values, float).reshape(-1, 3, 4)]

    lines = [line.split() for line in (folder / "calib.txt").read_text("utf-8-sig").splitlines()]
    (camera_from_lidar,) = matrices([words[1:] for words in lines if words[:1] == ["Tr:"]])
    poses = matrices((folder / "poses.txt").read_text("utf-8-sig").split())
    return [np.linalg.inv(camera_from_lidar) @ pose @ camera_from_lidar for pose in poses]


def _listed_poses(folder: Path, files: list[Path]) -> list[Array]:
    rows = [row for row in csv.reader((folder / "poses.csv").read_text("utf-8-sig").splitlines()) if any(row)]
    named = [dict(zip((name.strip().lower() for name in rows[0]), row, strict=True)) for row in rows[1:]]
    by_file = {Path(row["file"].strip()).name: row for row in named}
    values = ([float(by_file[file.name][key]) for key in ("tx", "ty", "tz", "qx", "qy", "qz", "qw")] for file in files)
    return [pose_matrix(each[:3], each[3:]) for each in values]


def _levelled(poses: list[Array], frames: Iterator[Array]) -> list[Array]:
    """Poses in any world, moved into one that is z-up by the first frame that shows the floor."""
    for pose, points in zip(poses, frames, strict=False):
        preset = PRESETS[guess_preset(points)]
        rotation, floor = find_level(
            usable_returns(checked_points(points), preset.max_range, np.zeros(6)), None, preset
        )
        if floor is not None:
            level_from_world = rigid(rotation, (0, 0, -floor[2])) @ inverse(pose)
            return [checked_pose(level_from_world @ each) for each in poses]
    raise ValueError("no frame shows the floor, so the poses cannot be levelled")


def frame_files(folder: Path) -> list[Path]:
    """The files of a sequence, in order. Of several kinds of file, it takes the most numerous."""
    inner = next((folder / name for name in ("velodyne", "depth") if (folder / name).is_dir()), folder)
    files = [path for path in inner.iterdir() if path.name not in ("poses.txt", "poses.csv", "calib.txt", "times.txt")]
    kinds = [[path for path in files if path.suffix.lower() == suffix] for suffix in (*READERS, ".png")]
    commonest = max(kinds, key=len)
    return sorted(commonest, key=naturally)


def read_folder(folder: Path) -> Iterator[Shot]:
    """The frames of a folder, with poses if it has `poses.txt` (KITTI's) or `poses.csv`."""
    files = frame_files(folder)
    try:
        read: Callable[[Path], Array] = read_cloud
        if files[0].suffix.lower() == ".png":
            camera = json.loads((folder / "intrinsics.json").read_text("utf-8-sig"))
            intrinsics = [float(camera[key]) for key in ("fx", "fy", "cx", "cy")]
            read = lambda path: unproject(read_png(path.read_bytes()) / np.float32(1000), *intrinsics)  # noqa: E731
        times = folder / "times.txt"
        stamps = (
            np.array(times.read_text("utf-8-sig").split(), float) if times.exists() else PERIOD * np.arange(len(files))
        )
        poses: list[Any] = [None] * len(files)
        if (folder / "poses.txt").exists() or (folder / "poses.csv").exists():
            listed = _kitti_poses(folder) if (folder / "poses.txt").exists() else _listed_poses(folder, files)
            poses = _levelled(listed, map(read, files))
        if min(len(poses), len(stamps)) < len(files) or not (np.diff(stamps) > 0).all() or not np.ptp(stamps) < 1e9:
            raise ValueError(f"{len(files)} frames have {len(poses)} poses and {len(stamps)} times, which must rise")
    except (OSError, LookupError, ValueError, TypeError) as error:
        raise InputError(
            f"{folder} cannot be read as a sequence ({type(error).__name__}: {error}); docs/bags.md shows the layouts"
        ) from error
    for path, pose, stamp in zip(files, poses, stamps - stamps[0], strict=False):
        yield Shot(read(path), pose, float(stamp))


def write_folder(folder: Path, shots: Iterable[Shot]) -> None:
    """Posed frames, as `read_folder` reads them."""
    folder.mkdir(parents=True, exist_ok=True)
    rows, stamps = ["file,tx,ty,tz,qx,qy,qz,qw"], []
    for number, (points, pose, stamp) in enumerate(shots):
        assert pose is not None
        np.save(folder / f"{number}.npy", points)
        rows.append(
            ",".join(map(str, [f"{number}.npy", *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3].copy()).as_quat()]))
        )
        stamps.append(stamp)
    (folder / "poses.csv").write_text("\n".join(rows))
    np.savetxt(folder / "times.txt", stamps)


class Sequence(Recording):
    """Frames as the clouds on `/points`, and their poses as `/tf` from `odom` to `sensor`."""

    def __init__(self, shots: Callable[[], Iterator[Shot]], size: int) -> None:
        self._shots, self.start_ns = shots, round(_START * 1e9)
        self.topics = {"/points": Topic(CLOUD, size), "/tf": Topic(TF, size)}

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Records that hold their messages ready made."""
        first = None
        for points, pose, stamp in self._shots() if self.topics.keys() & set(topics) else ():
            first = stamp if first is None else first
            time_ns = round((stamp - first + _START) * 1e9)
            if pose is not None and "/tf" in topics:
                moved = pose[:3, 3].tolist(), Rotation.from_matrix(pose[:3, :3].copy()).as_quat().tolist()
                yield Record("/tf", time_ns, messages.transform("odom", "sensor", time_ns, moved))
            if "/points" in topics:
                yield Record(
                    "/points", time_ns, messages.cloud(messages.header("sensor", time_ns), xyz_records(points))
                )

    def decode(self, record: Record) -> Any:
        """The message."""
        return record.data

    def cdr(self, record: Record) -> Any:
        """The message as ROS 2 serialises it."""
        return messages.standard_types().serialize_cdr(record.data, self.topics[record.topic].type)
