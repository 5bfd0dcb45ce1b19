"""`pcc eval scans`: footprints on labelled recordings beside the cheap rivals, false bodies, and tracking."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from pcc_ros.arrays import NO_POINTS, Array
from pcc_ros.completer import Completer
from pcc_ros.errors import InputError
from pcc_ros.evaluation import datasets, metrics
from pcc_ros.evaluation.baselines import RIVALS, fill, outline
from pcc_ros.evaluation.metrics import Figures, Truth, fraction, mean_of, stacked
from pcc_ros.evaluation.sequences import sequence_figures
from pcc_ros.recordings.frames import read_folder
from pcc_ros.result import Scene

REACH = {"lidar": 0.2, "depth_camera": 0.1}
_SETTINGS = {  # metres; each rival is entered at whichever gives it the best IoU on the set
    "hull": (0.0,),
    "inflation": (0.02, 0.05, 0.1, 0.3),
    "shadow": (0.05, 0.15, 0.3, 1.0, 1.5),
    "box": (0.0, 0.4, 0.8, 1.6),
}
_GROUPS = {10: "car", 252: "car", 50: "wall", 51: "wall", 70: "vegetation", 71: "vegetation", 72: "vegetation"}


def _solid(shape: shapely.Geometry, truth: Truth, reach: float) -> Array:
    """A rival's outline as the sides and lid of a prism, as high as the scan."""
    top, pitch = truth.seen[:, 2].max(), reach / 2
    edge, lid = shapely.get_coordinates(shapely.segmentize(shape, pitch)), fill(shape, pitch)
    sides = [np.c_[edge, np.full(len(edge), z)] for z in np.arange(truth.heights[0] + pitch, top, pitch)]
    return stacked([np.c_[lid, np.full(len(lid), top)], *sides])


def our_figures(scene: Scene, truth: Truth, reach: float) -> Figures:
    """One labelled object's figures, with the confidence of its main completion if it has one."""
    completed = [each for each in metrics.objects_on(scene, truth, reach) if each.declined is None]
    figures = metrics.footprint_figures(truth, stacked(each.predicted for each in completed), reach)
    figures |= {"kept": metrics.kept(scene, truth, reach), "completed": float(bool(completed))}
    if completed:
        figures["confidence"] = max(completed, key=lambda each: len(each.measured)).confidence
    return figures


def _footprints(frames: Iterable[datasets.Labelled], completer: Completer, reach: float) -> dict[str, Any]:
    rows: dict[tuple[str, float], list[Figures]] = defaultdict(list)
    for points, pose, truths in frames:
        scene, viewpoint = completer.complete(points, pose), np.zeros(2) if pose is None else pose[:2, 3]
        for truth in truths:
            rows["scan", 0].append(metrics.footprint_figures(truth, NO_POINTS, reach))
            rows["ours", 0].append(our_figures(scene, truth, reach))
            if truth.surface is not None:  # then it is the only object, and any prediction elsewhere is a stray
                inside = shapely.contains_xy(truth.footprint.buffer(0.15), scene.predicted[:, :2])
                rows["ours", 0][-1]["stray"] = fraction(~inside | (scene.predicted[:, 2] < -0.05))
            measured = stacked(each.measured for each in metrics.objects_on(scene, truth, reach))[:, :2]
            for name, rival in RIVALS.items():
                for setting in _SETTINGS[name]:
                    added = _solid(rival(measured, viewpoint, setting), truth, reach) if len(measured) else NO_POINTS
                    rows[name, setting].append(metrics.footprint_figures(truth, added, reach) | {"setting": setting})
    means = sorted(((name, mean_of(each)) for (name, _), each in rows.items()), key=lambda entry: entry[1]["iou"])
    pairs = [(row["confidence"], row["iou"]) for row in rows["ours", 0] if "confidence" in row]
    methods = {name: dict(means)[name] for name in ("scan", *RIVALS, "ours") if means}
    return {"objects": len(rows["ours", 0]), "methods": methods, "calibration": metrics.calibration(pairs)}


def _ghosts(folder: Path, completer: Completer) -> Figures:
    rows = []
    for points, classes in datasets.semantic_scans(folder):
        scene, returns = completer.complete(points), KDTree(points)
        row = {f"{group}_m2": 0.0 for group in (*_GROUPS.values(), "other")}
        for each in scene.objects:
            if len(each.predicted):
                group = _GROUPS.get(int(np.bincount(classes[returns.query(each.measured)[1]]).argmax()), "other")
                row[f"{group}_m2"] += (
                    outline(stacked([each.measured, each.predicted])).area - outline(each.measured).area
                )
        rows.append(row | {"seen_through": fraction(metrics.FreeSpace(points, 0.3).holds(scene.predicted))})
    return mean_of(rows)


def evaluate_scans(data: Path, weights: Path | None) -> dict[str, Any]:
    """Every figure for which `data` has the folder."""
    lidar, camera = (Completer(preset, weights=weights) for preset in REACH)
    jobs = (
        ("cars", "kitti_object", lambda folder: _footprints(datasets.kitti_cars(folder), lidar, REACH["lidar"])),
        (
            "furniture",
            "furniture",
            lambda folder: _footprints(datasets.furniture(folder), camera, REACH["depth_camera"]),
        ),
        ("rooms", "sun_rgbd", lambda folder: _footprints(datasets.sun_rooms(folder), camera, REACH["depth_camera"])),
        ("ghosts", "semantic_kitti", lambda folder: _ghosts(folder, lidar)),
        (
            "street_sequence",
            "semantic_kitti",
            lambda folder: sequence_figures(read_folder(folder), lidar, 0.3),
        ),
        ("room_sequence", "room_rgbd", lambda folder: sequence_figures(read_folder(folder), camera, 0.15)),
    )
    report = {}
    for name, folder, job in jobs:
        if (data / folder).is_dir():
            try:
                report[name] = job(data / folder)
            except (OSError, LookupError, ValueError, StopIteration) as error:
                raise InputError(
                    f"{data / folder} cannot be scored ({type(error).__name__}: {error}); see docs/results.md"
                ) from error
    if not report:
        raise InputError(
            f"{data} has none of the folders {sorted({job[1] for job in jobs})}; give the folder above them"
        )
    return report
