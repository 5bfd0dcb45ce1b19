"""A frame's path, from a raw cloud to completed objects. Free of ROS."""

from os import PathLike
from pathlib import Path
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from pcc_ros.arrays import Array, frozen, take_rows
from pcc_ros.config import Config, Preset, checked_stamp, preset_named
from pcc_ros.errors import InputError
from pcc_ros.gan.inference import Code, Network
from pcc_ros.gan.weights import SHIPPED
from pcc_ros.geometry import checked_points, checked_pose, rigid, transform
from pcc_ros.result import Scene, SceneObject
from pcc_ros.sampling import fuse
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.history import Look
from pcc_ros.scene.level import Level, find_level
from pcc_ros.scene.objects import Cluster, measured_points
from pcc_ros.scene.segment import Segments, segment
from pcc_ros.scene.thin import usable_returns
from pcc_ros.scene.tracks import Tracker
from pcc_ros.selection import reconsider, select
from pcc_ros.stopwatch import Stopwatch


class Completer:
    """Completes the objects in the frames of one sensor. Use it from one thread at a time.

    `preset` is `lidar` or `depth_camera`; `device` is `auto`, `cpu` or `cuda`; `weights` is a file written by
    `pcc train`, and the shipped model by default.
    """

    def __init__(
        self,
        preset: str,
        device: str = "auto",
        weights: str | PathLike[str] | None = None,
        config: Config | None = None,
    ) -> None:
        self.preset, self.config = preset_named(preset), config or Config()
        self._network = Network(Path(weights).expanduser() if weights else SHIPPED, device)
        self.reset()

    @property
    def device(self) -> str:
        """Where the network runs: `cpu` or `cuda`."""
        return self._network.device.type

    @property
    def device_fault(self) -> str:
        """Why the GPU was given up for the CPU, or nothing."""
        return self._network.fault

    def reset(self) -> None:
        """Forget all tracks."""
        self.tracker = Tracker(self.preset)

    def complete(self, points: ArrayLike, pose: ArrayLike | None = None, stamp: float | None = None) -> Scene:
        """Complete one frame of (N, 3) points in the sensor's own frame, in metres.

        `pose` is the 4x4 transform from the sensor to a z-up world, and results are then in that world. Without
        it they are in the sensor's frame. With a `pose` and a `stamp` in seconds, successive calls track objects.
        """
        watch, preset, config = Stopwatch(), self.preset, self.config
        pose = None if pose is None else checked_pose(pose)
        stamp = None if stamp is None else checked_stamp(stamp)
        xyz = returns_of(checked_points(points), preset, config)
        level = find_level(xyz, pose, preset)
        if pose is not None and stamp is not None:
            level = self.tracker.history.steady(level, pose)
        watch.lap("level")

        segments = segment(xyz, level, preset, watch)
        clusters, codes = select(segments, self._network, config.min_confidence, preset)
        watch.lap("encode")

        if pose is not None and stamp is not None:
            clusters = self._track(clusters, codes, segments, Look(stamp, pose, segments.image), watch)
        else:
            self._predict(codes, segments, watch)
            for number, cluster in enumerate(clusters, start=1):
                cluster.id = number
        return _assemble(clusters, segments, level, pose, watch)

    def _predict(self, codes: dict[Cluster, Code], segments: Segments, watch: Stopwatch, whole: bool = False) -> None:
        """Generate all objects in one batch, and keep the points that add to the scan without contradicting it.

        A track keeps the `whole` surface, since the side that is measured now may be hidden later.
        """
        scans = measured_points(segments.points, codes)
        seen = scans.split()
        surfaces = self._network.generate(list(codes.values()), seen)
        watch.lap("generate")
        if codes:
            drawn = Clouds(surfaces.reshape(-1, 3), np.arange(len(codes) + 1) * surfaces.shape[1])
            allowed = drawn.where(segments.allows(drawn, scans.middles(), self.preset))
            for cluster, measured, surface in zip(codes, seen, allowed.split(), strict=True):
                cluster.predicted = fuse(surface, measured[:0] if whole else measured, self.preset.voxel)
        watch.lap("fuse")

    def _track(
        self, clusters: list[Cluster], codes: dict[Cluster, Code], segments: Segments, look: Look, watch: Stopwatch
    ) -> list[Cluster]:
        """As `_predict`, but only for objects with something new to show, and from all their views."""
        evidence = self.tracker.associate(clusters, segments, look, self.config.memory)
        watch.lap("track")
        improved = reconsider(evidence, segments, self._network, self.preset)
        watch.lap("encode")
        wanted = [each for each in evidence if self.tracker.wants(each, each in improved, segments, look)]
        self._predict({each: improved.get(each, codes[each]) for each in wanted}, segments, watch, whole=True)
        self.tracker.take(wanted, look)
        clusters = self.tracker.settle(segments, look)
        watch.lap("track")
        return clusters


def returns_of(points: Array, preset: Preset, config: Config) -> Array:
    """The usable returns. A cloud that lies far beyond any sensor's reach is refused, not taken for an empty one."""
    xyz = usable_returns(points, config.max_range or preset.max_range, np.array(config.self_box, float))
    if xyz.shape[1] < len(points) / 4:
        reach = np.abs(points[:: 1 + len(points) // 2000]).max(axis=1)
        reach = reach[(reach > 0) & (reach < np.inf)]
        if len(reach) >= 100 and (usual := np.sort(reach)[len(reach) // 2]) > max(
            6 * preset.max_range, config.max_range
        ):
            raise InputError(
                f"most points lie over {usual:.0f} from the sensor; "
                "give metres, not millimetres, in the sensor's own frame"
            )
    return xyz


def _assemble(clusters: list[Cluster], segments: Segments, level: Level, pose: Array | None, watch: Stopwatch) -> Scene:
    """Move everything from the level frame to the caller's."""
    rotation, floor = level
    outward = rigid(rotation.T) if pose is None else rigid(np.eye(3), pose[:3, 3])
    if pose is None:
        pose = frozen(rigid(rotation, (0, 0, 0 if floor is None else -floor[2])))
    points, (drawn, starts) = transform(outward, segments.points), Clouds.of([c.predicted for c in clusters])
    measured, predicted = measured_points(points, clusters), Clouds(frozen(transform(outward, drawn)), starts)
    frozen(measured.points)
    objects = tuple(
        SceneObject(each.id, each.confidence, seen, added, each.declined)
        for each, seen, added in zip(clusters, measured.split(), predicted.split(), strict=True)
    )
    ground, obstacles = (
        frozen(take_rows(points, kind.nonzero()[0])) for kind in (segments.is_ground, ~segments.is_ground)
    )
    watch.lap("assemble")
    return Scene(pose, segments.floor_found, ground, obstacles, objects, MappingProxyType(watch.milliseconds))
