"""`pcc eval sensors`: the same simulated scenes through many sensors, with shapes that were never trained on."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from tqdm import tqdm

from pcc_ros.completer import Completer
from pcc_ros.evaluation import metrics
from pcc_ros.evaluation.baselines import outline
from pcc_ros.evaluation.scans import REACH, our_figures
from pcc_ros.evaluation.sequences import sequence_figures
from pcc_ros.geometry import transform
from pcc_ros.recordings.frames import Shot
from pcc_ros.sim.shapes import STUFF, VEHICLES
from pcc_ros.sim.world import Body, Sensor, depth_camera, scan, solid_state_lidar, spinning_lidar
from pcc_ros.training.episodes import Episode, draw_episode
from pcc_ros.training.library import unseen_shapes

SENSORS = {  # with the mount's height and pitch
    "16 beams": (spinning_lidar(16, (-15, 15), span=120), 0.8, 0.0),
    "32 beams": (spinning_lidar(32, (-30.7, 10.7), span=120), 1.8, 0.0),
    "64 beams": (spinning_lidar(64, (-24.8, 2), span=120), 1.73, 0.0),
    "128 beams": (spinning_lidar(128, (-22.5, 22.5), 0.35, span=120), 1.8, 0.0),
    "solid state": (solid_state_lidar(24_000, (70, 77)), 1.0, 0.0),
    "camera at 0.1 m": (depth_camera(424, 240), 0.1, -0.1),
    "camera at 0.5 m": (depth_camera(424, 240), 0.5, 0.1),
    "camera at 1.7 m": (depth_camera(424, 240), 1.7, 0.55),
}
_MIN_RETURNS = {"lidar": 50, "depth_camera": 500}


def frame_figures(
    bodies: list[Body], sensor: Sensor, pose: Any, completer: Completer, seed: int
) -> Iterator[tuple[str, Any]]:
    """The figures of each well-seen object, and the confidence and true IoU of each completion."""
    preset = "depth_camera" if sensor.optical else "lidar"
    points, hit = scan(bodies, sensor, pose, np.random.default_rng(seed))
    scene, world, reach = completer.complete(points, pose), transform(pose, points), REACH[preset]
    for index in np.flatnonzero(np.bincount(hit) >= _MIN_RETURNS[preset]):
        body = bodies[index]
        if (body.shape.name not in STUFF and body.position[2] == 0) if sensor.optical else body.shape.name in VEHICLES:
            surface = body.surface()
            truth = metrics.Truth(outline(surface), (body.position[2], surface[:, 2].max()), world[hit == index])
            figures = our_figures(scene, truth, reach)
            figures.pop("confidence", None)
            yield "object", {"scan_iou": metrics.overlap(outline(truth.seen), truth.footprint)} | figures
    returns = KDTree(world)
    for each in scene.objects:
        if each.declined is None:
            body = bodies[np.bincount(hit[returns.query(each.measured)[1]]).argmax()]
            ours = outline(metrics.stacked([each.measured, each.predicted]))
            yield (
                "pair",
                (each.confidence, 0.0 if body.shape.name in STUFF else metrics.overlap(ours, outline(body.surface()))),
            )


def _approach(episode: Episode, rng: np.random.Generator) -> Iterator[Shot]:
    """Two seconds at 10 Hz with true poses, at 0.2 m/s on a curve through the episode's viewpoint."""
    (sensor, height, pitch), (x, y, yaw) = SENSORS["camera at 0.5 m"], _standpoint(episode)
    for step in range(20):
        back, turn = 0.02 * (10 - step), yaw - 0.02 * (10 - step)
        pose = sensor.pose((x - back * np.cos(turn), y - back * np.sin(turn), height), turn, pitch)
        yield Shot(scan(episode.bodies, sensor, pose, rng).points, pose, 0.1 * step)


def _standpoint(episode: Episode) -> tuple[float, float, float]:
    forward = episode.pose[:3, 2 if episode.sensor.optical else 0]
    return episode.pose[0, 3], episode.pose[1, 3], np.arctan2(forward[1], forward[0])


def evaluate_sensors(data: Path | None, weights: Path | None, scenes: int, seed: int) -> dict[str, Any]:
    """Vehicles in `scenes` streets for each LiDAR, and furniture in as many rooms for each camera."""
    rng, completers = np.random.default_rng((seed, 1)), {name: Completer(name, weights=weights) for name in REACH}
    library, rows, pairs = unseen_shapes(data, rng), defaultdict[str, list[Any]](list), list[Any]()
    sequences = []
    for number in tqdm(range(2 * scenes), desc="scenes", disable=None):
        indoors = number >= scenes
        episode = draw_episode(library, rng, street_share=float(not indoors))
        x, y, yaw = _standpoint(episode)
        if indoors and number % 4 == 0:
            tracked = sequence_figures(_approach(episode, rng), completers["depth_camera"], 0.15)
            sequences.append({name: value for name, value in tracked.items() if value is not None})
        for name, (sensor, height, pitch) in SENSORS.items():
            if sensor.optical == indoors:
                pose = sensor.pose((x, y, height), yaw, pitch)
                for kind, row in frame_figures(
                    episode.bodies, sensor, pose, completers["depth_camera" if indoors else "lidar"], number
                ):
                    (rows[name] if kind == "object" else pairs).append(row)
    sensors = {name: {"objects": len(each)} | metrics.mean_of(each) for name, each in rows.items()}
    return {"sensors": sensors, "room_sequences": metrics.mean_of(sequences), "calibration": metrics.calibration(pairs)}
