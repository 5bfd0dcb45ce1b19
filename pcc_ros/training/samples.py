"""Training samples: the clusters that the real segmentation cuts out of simulated frames, with their truth."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.random import Generator

from pcc_ros.arrays import Array
from pcc_ros.config import PRESETS, Preset
from pcc_ros.gan.views import describe
from pcc_ros.geometry import inverse, rigid, transform
from pcc_ros.scene.evidence import merge_evidence
from pcc_ros.scene.level import find_level
from pcc_ros.scene.screen import KINDS, MERGED, VEGETATION, WALL, screen
from pcc_ros.scene.segment import segment
from pcc_ros.sim import shapes
from pcc_ros.sim.layouts import Library
from pcc_ros.sim.world import Body, Scan, scan
from pcc_ros.stopwatch import Stopwatch
from pcc_ros.training.episodes import Episode, draw_episode
from pcc_ros.training.outlines import DIRECTIONS

Samples = dict[str, Array]


def _kind(points: Array, hit: Array, bodies: list[Body], preset: Preset) -> tuple[str, Body]:
    """What a cluster of world points mostly is. It is merged if much of it lies outside its main body."""
    body = bodies[np.bincount(hit).argmax()]
    if body.shape.name in shapes.STUFF:
        return VEGETATION if body.shape.name in shapes.VEGETATION else WALL, body
    local = transform(body.shape_from_world, points)[:, :2] * body.stretch[:2]
    outside = (np.abs(local) > body.size[:2] / 2 + 2 * preset.voxel).any(axis=1)
    return MERGED if outside.mean() > 0.1 else "object", body


def reach_of(view_from_level: Array, points: Array) -> Array:
    """How far (N, 3) points reach in each of `DIRECTIONS`, in the view frame."""
    return np.asarray((transform(view_from_level, points)[:, :2].astype(np.float32) @ DIRECTIONS.T).max(axis=0))


def sample_row(features: Array, kind: str, shape: int, view_from_shape: Array, seen: Array, scanned: Array) -> Samples:
    """One sample.

    `features` and `kind` are the encoder's input and label. For an object, `shape` and `view_from_shape` give its
    true surface. `seen` is how far the cluster reaches in each of `DIRECTIONS`, and `scanned` how far all the
    object's returns do.
    """
    return {
        **{"features": features.astype(np.float16), "kind": np.array(KINDS.index(kind)), "shape": np.array(shape)},
        **{"view_from_shape": view_from_shape[:3].astype(np.float32), "seen": seen, "scanned": scanned},
    }


def stacked_rows(rows: Sequence[Samples]) -> Samples:
    """Single samples as arrays with a row each."""
    return {name: np.array([row[name] for row in rows]) for name in rows[0]} if rows else {}


def joined(batches: Sequence[Samples]) -> Samples:
    """Batches of samples, end to end."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _second_look(episode: Episode, rng: Generator) -> tuple[Array, Scan]:
    """World points and scan of the same scene from where the robot was a little earlier."""
    pose = episode.pose.copy()
    pose[:2, 3] += rng.normal(0, 30 * PRESETS[episode.preset].voxel, 2)
    earlier = scan(episode.bodies, episode.sensor, pose, rng)
    return transform(pose, earlier.points), earlier


def episode_samples(episode: Episode, numbers: Mapping[shapes.Shape, int], rng: Generator) -> Samples:
    """A `sample_row` for each candidate cluster in a frame."""
    preset, pose, rows = PRESETS[episode.preset], episode.pose, []
    frame = scan(episode.bodies, episode.sensor, pose, rng)
    xyz = np.ascontiguousarray(frame.points.T)
    level = find_level(xyz, pose, preset)
    if level.floor is None or abs(level.floor[2] + pose[2, 3]) > 4 * preset.voxel:
        return {}
    segments, origin = segment(xyz, level, preset, Stopwatch()), pose[:3, 3]
    earlier = _second_look(episode, rng) if rng.random() < 0.12 else None
    on_body = frame.body[segments.source]
    voxels_on = np.bincount(on_body)
    for candidate in np.flatnonzero(screen(segments.candidates, True, preset) == 0).tolist():
        members = segments.members(candidate)
        points, height, hit = segments.points[members], segments.height[members], frame.body[segments.source[members]]
        kind, body = _kind(points + origin, hit, episode.bodies, preset)
        main = np.bincount(hit).argmax()
        share = (hit == main).sum() / voxels_on[main]
        if kind == "object" and share < 0.3 and rng.random() < 0.6:  # each object has many such fragments
            continue
        if kind == "object" and earlier is not None:
            before = earlier[0][earlier[1].body == main] - origin
            before = before + rng.normal(0, 0.2 * preset.voxel, 3)
            points, ground_z = merge_evidence(points, height, before, preset.clearance, preset.voxel)
            height = (points[:, 2] - ground_z).astype(np.float32)
        spans = np.array([[0, len(points)]])
        features, (level_from_view,) = describe(points, height, np.arange(len(points)), spans, segments.image, preset)
        view_from_level = np.linalg.inv(level_from_view)
        known = kind == "object" and body.shape in numbers
        if known or kind != "object":
            view_from_shape = view_from_level @ inverse(rigid(np.eye(3), origin)) @ body.world_from_shape
            whole = np.concatenate([points, segments.points[on_body == main]]) if known else points
            seen, scanned = reach_of(view_from_level, points), reach_of(view_from_level, whole)
            rows.append(
                sample_row(features[0], kind, numbers[body.shape] if known else -1, view_from_shape, seen, scanned)
            )
    return stacked_rows(rows)


def draw_samples(library: Library, numbers: Mapping[shapes.Shape, int], count: int, rng: Generator) -> Samples:
    """`count` samples from as many random episodes as it takes."""
    batches, total = [], 0
    while total < count:
        if batch := episode_samples(draw_episode(library, rng), numbers, rng):
            batches.append(batch)
            total += len(batch["kind"])
    return {name: values[:count] for name, values in joined(batches).items()}
