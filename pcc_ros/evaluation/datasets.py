"""Labelled scans, in the folder layouts that `docs/results.md` describes."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from pcc_ros.arrays import Array
from pcc_ros.evaluation.metrics import Truth
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.io.depth import unproject
from pcc_ros.io.files import read_cloud
from pcc_ros.scene.level import BODY_FROM_OPTICAL

_MIN_RETURNS = 30


class Labelled(NamedTuple):
    """A frame. Truths are in the world if there is a pose, and else in the sensor's z-up frame."""

    points: Array
    pose: Array | None
    truths: list[Truth]


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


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
        points = unproject(depth / np.float32(1000), *data["intrinsics"])
        seen = transform(pose, points[data["mask"][k][depth > 0]])
        footprint = shapely.from_wkt(str(data["footprint"][k]))
        yield Labelled(points, pose, [Truth(footprint, (0.0, surface[:, 2].max()), seen, surface.astype(float))])


def semantic_scans(folder: Path) -> Iterator[tuple[Array, Array]]:
    """SemanticKITTI's labelled scans, with each point's class."""
    for path in sorted((folder / "labels").glob("*.label")):
        yield read_cloud(folder / "velodyne" / f"{path.stem}.bin"), np.fromfile(path, "<u2")[::2]
