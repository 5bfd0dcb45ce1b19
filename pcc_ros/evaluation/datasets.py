"""Labelled scans and posed sequences, in the folder layouts that `docs/results.md` describes."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image

from pcc_ros.arrays import Array
from pcc_ros.evaluation.metrics import Truth
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.io.files import read_cloud
from pcc_ros.io.transforms import pose_matrix
from pcc_ros.scene.level import BODY_FROM_OPTICAL

_MIN_RETURNS = 30


class Labelled(NamedTuple):
    """A frame. Truths are in the world if there is a pose, and else in the sensor's z-up frame."""

    points: Array
    pose: Array | None
    truths: list[Truth]


class Posed(NamedTuple):
    """A frame of a sequence."""

    points: Array
    pose: Array
    stamp: float


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def _unproject(millimetres: Array, fx: float, fy: float, cx: float, cy: float) -> Array:
    v, u = np.nonzero(millimetres)
    return np.asarray(
        (np.c_[(u - cx) / fx, (v - cy) / fy, np.ones(len(u))] * millimetres[v, u, None] / 1000).astype(np.float32)
    )


def _boxes(folder: Path, kind: str | None) -> dict[str, list[dict[str, str]]]:
    by_frame = defaultdict(list)
    for row in _rows(folder / "boxes.csv"):
        if int(row["points"]) >= _MIN_RETURNS and kind in (None, row["class"]):
            by_frame[row["frame"]].append(row)
    return by_frame


def _box_truth(row: dict[str, str], points: Array, clearance: float) -> Truth:
    centre, size = (np.array([float(row[key]) for key in keys]) for keys in ("xyz", ("length", "width", "height")))
    axes, bottom = about(2, float(row["yaw"])), centre[2] - size[2] / 2
    inside = (np.abs((points - centre) @ axes) <= size / 2).all(axis=1) & (points[:, 2] > bottom + clearance)
    corners = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * size[:2] / 2 @ axes[:2, :2].T + centre[:2]
    return Truth(shapely.Polygon(corners), (bottom, bottom + size[2]), points[inside])


def kitti_cars(folder: Path) -> Iterator[Labelled]:
    """The cars of KITTI's object set."""
    for frame, rows in _boxes(folder, "Car").items():
        points = read_cloud(folder / "velodyne" / f"{frame}.bin")
        yield Labelled(points, None, [_box_truth(row, points, 0.2) for row in rows])


def sun_rooms(folder: Path) -> Iterator[Labelled]:
    """SUN RGB-D frames, whose points are stored level, with y forward."""
    pose = rigid(about(2, np.pi / 2) @ BODY_FROM_OPTICAL)
    for frame, rows in _boxes(folder, None).items():
        points = np.fromfile(folder / f"{frame}.bin", "<f4").reshape(-1, 6)[:, :3]
        yield Labelled(points @ pose[:3, :3], pose, [_box_truth(row, points, 0.05) for row in rows])


def furniture(folder: Path) -> Iterator[Labelled]:
    """Simulated depth frames of one piece of furniture each."""
    with np.load(folder / "rooms.npz") as archive:
        data = dict(archive)
    for k, (depth, pose, surface) in enumerate(zip(data["depth"], data["pose"], data["surface"], strict=True)):
        points = _unproject(depth, *data["intrinsics"])
        seen = transform(pose, points[data["mask"][k][depth > 0]])
        footprint = shapely.from_wkt(str(data["footprint"][k]))
        yield Labelled(points, pose, [Truth(footprint, (0.0, surface[:, 2].max()), seen, surface.astype(float))])


def semantic_scans(folder: Path) -> Iterator[tuple[Array, Array]]:
    """SemanticKITTI's labelled scans, with each point's class."""
    for path in sorted((folder / "labels").glob("*.label")):
        yield read_cloud(folder / "velodyne" / f"{path.stem}.bin"), np.fromfile(path, "<u2")[::2]


def kitti_sequence(folder: Path) -> Iterator[Posed]:
    """A KITTI odometry sequence, in the frame of its first scan."""
    line = next(line for line in (folder / "calib.txt").read_text().splitlines() if line.startswith("Tr"))
    camera_from_lidar = np.vstack([np.array(line.split()[1:], float).reshape(3, 4), (0, 0, 0, 1)])
    poses = np.loadtxt(folder / "poses.txt", ndmin=2).reshape(-1, 3, 4)
    for k, (path, pose) in enumerate(zip(sorted((folder / "velodyne").glob("*.bin")), poses, strict=False)):
        first_from_lidar = np.linalg.inv(camera_from_lidar) @ np.vstack([pose, (0, 0, 0, 1)]) @ camera_from_lidar
        yield Posed(read_cloud(path), first_from_lidar, 0.1 * k)


def depth_sequence(folder: Path) -> Iterator[Posed]:
    """Depth images with poses in any world, taken to be half a second apart."""
    camera = json.loads((folder / "intrinsics.json").read_text())
    for k, (path, row) in enumerate(
        zip(sorted((folder / "depth").glob("*.png")), _rows(folder / "poses.csv"), strict=True)
    ):
        values = [float(value) for value in list(row.values())[-7:]]
        points = _unproject(np.asarray(Image.open(path)), *(camera[key] for key in ("fx", "fy", "cx", "cy")))
        yield Posed(points, pose_matrix(values[:3], values[3:]), 0.5 * k)
