"""Training samples from recordings that have no labels.

The model labels them itself, with hindsight. Once the robot has passed an object, all that it measured of it,
with the prediction that outlasted those views, is the shape to aim for from the earlier, poorer views. Copies of
each frame with parts cut away add more poor views, and are the only ones where there are no poses.
"""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from pcc_ros.arrays import Array
from pcc_ros.completer import Completer, returns_of
from pcc_ros.errors import InputError
from pcc_ros.gan.views import edge_direction
from pcc_ros.geometry import about, checked_points, inverse, rigid, transform
from pcc_ros.recordings.player import Player, Replay
from pcc_ros.result import Scene
from pcc_ros.sampling import rows, spread_out
from pcc_ros.scene.level import find_level
from pcc_ros.scene.segment import segment
from pcc_ros.selection import candidate_views
from pcc_ros.sim.shapes import SURFACE_POINTS
from pcc_ros.stopwatch import Stopwatch
from pcc_ros.training.samples import Samples, reach_of, sample_row, stacked_rows

_HINDSIGHT = 6.0  # seconds that a view waits for its label
_TRUSTED = 0.75  # the confidence that a label needs
_FRAMES = 500  # of a recording that give views, at most
_COPIES = 2


class _Label(NamedTuple):
    stamp: float
    measured: Array
    predicted: Array


class _View(NamedTuple):
    features: Array
    view_from_world: Array
    points: Array


class Labeller:
    """Takes the frames that a completer has just completed, in order."""

    def __init__(self, seed: int) -> None:
        self._rng, self._surfaces, self._rows = np.random.default_rng(seed), list[Array](), list[Samples]()
        self._labels: dict[int, _Label] = {}
        self._waiting: deque[tuple[float, float, list[_View]]] = deque()

    def add(self, completer: Completer, points: Array, scene: Scene, stamp: float | None, viewed: bool = True) -> None:
        """One frame, with its stamp if it was tracked. Only a `viewed` one gives samples; all improve the labels."""
        if stamp is None or (self._waiting and stamp < self._waiting[-1][0]):
            self.flush()
        now, bodies = stamp or 0.0, completer.tracker.bodies()
        self._labels = {k: label for k, label in self._labels.items() if abs(now - label.stamp) < 2 * _HINDSIGHT}
        for each in scene.objects:
            if each.confidence >= _TRUSTED and len(each.predicted) and len(each.measured):
                if stamp is None:
                    measured, predicted = (transform(scene.pose, cloud) for cloud in (each.measured, each.predicted))
                else:
                    body = bodies[each.id]
                    measured, predicted = body.evidence, body.predicted
                self._labels[each.id] = _Label(now, measured, predicted)
        if viewed and scene.floor_found:
            self._waiting.append((now, completer.preset.voxel, list(self._views(completer, points, scene.pose))))
        while self._waiting and now - self._waiting[0][0] > _HINDSIGHT:
            self._label(*self._waiting.popleft()[1:])

    def flush(self) -> None:
        """End a sequence."""
        while self._waiting:
            self._label(*self._waiting.popleft()[1:])
        self._labels = {}

    def result(self) -> tuple[Array, Samples]:
        """The (S, 1024, 6) labels, without normals, and the samples that point to them."""
        self.flush()
        if not self._rows:
            raise InputError(
                f"the scans show no object that the model completes with a confidence of {_TRUSTED}; "
                "record while driving around the objects, with poses, or give --meshes of them"
            )
        return np.array(self._surfaces, np.float32), stacked_rows(self._rows)

    def _views(self, completer: Completer, points: Array, pose: Array) -> Iterator[_View]:
        preset, config, rng, origin = completer.preset, completer.config, self._rng, pose[:3, 3]
        xyz = returns_of(checked_points(points), preset, config)
        level = find_level(xyz, pose, preset)
        bearing = np.arctan2(*(pose[1::-1, :3] @ xyz))
        for copy in range(1 + _COPIES if level.floor is not None else 0):
            stripes = (bearing / rng.uniform(0.15, 0.9) + rng.random()) % 1 > 0.35
            kept = xyz.compress(stripes & (rng.random(len(stripes)) < rng.uniform(0.3, 1)), axis=1) if copy else xyz
            segments = segment(kept, level, preset, Stopwatch())
            _, shown, views = candidate_views(segments, preset)
            for k, features, level_from_view in zip(shown.tolist(), *views, strict=True):
                view_from_world = np.linalg.inv(rigid(np.eye(3), origin) @ level_from_view)
                yield _View(features, view_from_world, segments.points[segments.members(k)] + origin)

    def _label(self, voxel: float, views: list[_View]) -> None:
        """Keep the views that lie on one label's measured points."""
        if not self._labels:
            return
        labels, stored = list(self._labels.values()), dict[int, tuple[int, Array]]()
        owners = np.repeat(np.arange(len(labels)), [len(label.measured) for label in labels])
        tree = KDTree(np.concatenate([label.measured for label in labels]))
        for features, view_from_world, points in views:
            found = np.asarray(tree.query(points[:: 1 + len(points) // 64], distance_upper_bound=1.5 * voxel)[1])
            votes = np.bincount(owners[found[found < len(owners)]], minlength=1)
            if votes.max() >= 0.9 * len(found):
                if (k := int(votes.argmax())) not in stored:
                    stored[k] = len(self._surfaces), self._store(labels[k], voxel)
                reach, (number, world_from_shape) = reach_of(view_from_world, points), stored[k]
                self._rows.append(
                    sample_row(features, "object", number, view_from_world @ world_from_shape, reach, reach)
                )

    def _store(self, label: _Label, voxel: float) -> Array:
        """Keep a label's surface, turned along its own edges. Returns `world_from_shape`."""
        points = np.concatenate([label.measured, label.predicted])
        centre = points.mean(axis=0)
        xyz = rows(points - centre)
        chosen = spread_out(xyz, SURFACE_POINTS)
        world_from_shape = rigid(about(2, edge_direction(xyz[0], xyz[1], 0.5 * voxel)), centre)
        surface = transform(inverse(world_from_shape), xyz.T[np.resize(chosen, SURFACE_POINTS)] + centre)
        self._surfaces.append(np.c_[surface, np.zeros_like(surface)])
        return world_from_shape


def label_recordings(
    paths: Sequence[Path], parameters: Mapping[str, Any], weights: Path | None, seed: int
) -> tuple[Array, Samples]:
    """`Labeller.result` for anything that `pcc bench` opens. `parameters` are the completion node's."""
    labeller = Labeller(seed)
    for path in paths:
        with ExitStack() as stack:
            player = Player(Replay(path, {**parameters, "weights": str(weights or ""), "device": "cpu"}), stack)
            stride = 1 + player.recording.topics[player.topic].size // _FRAMES
            for number, (output, frame, _, _) in enumerate(player.play()):
                stamp = (frame.stamp or frame.arrived) if output.posed else None
                labeller.add(player.stream.completer, output.points, output.scene, stamp, number % stride == 0)
        labeller.flush()
    return labeller.result()
