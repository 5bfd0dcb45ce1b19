"""From a sensor's messages to what is published: the part that the live node and a replay share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.completer import Completer
from pcc_ros.config import Config, tunables_from
from pcc_ros.geometry import inverse, transform
from pcc_ros.io import records
from pcc_ros.io.inbox import Frame, Inbox, Message, Placement
from pcc_ros.io.poses import PoseFeed, checked_mount
from pcc_ros.io.transforms import frame_name
from pcc_ros.result import Scene

CLOUDS = ("predicted", "completed", "measured")
MAX_CLOUD_POINTS = 440_000 // records.RECORD.itemsize  # best-effort subscribers lose larger messages
MAX_LABELS = 100


class Label(NamedTuple):
    """The text over an object: its id, and its confidence or why it was declined."""

    id: int
    namespace: str
    text: str
    position: list[float]
    colour: tuple[float, float, float, float]
    height: float


@dataclass(frozen=True)
class Output:
    """A completed frame, and the way back to its sensor's frame."""

    frame_id: str
    points: Array  # the input, in that frame
    scene: Scene
    sensor_from_scene: Array
    posed: bool
    voxel: float

    def clouds(self) -> Iterator[tuple[str, Array]]:
        """The records of each of `CLOUDS`, the most urgent first."""
        scene, outward = self.scene, self.sensor_from_scene
        predicted = records.at_most(records.predicted_records(scene, outward), MAX_CLOUD_POINTS * 2 // 3)
        yield "predicted", predicted
        objects = records.at_most(records.object_records(scene, outward), MAX_CLOUD_POINTS - len(predicted))
        yield "completed", records.join(objects, predicted)
        yield "measured", records.measured_records(scene, outward)

    def labels(self) -> Iterator[Label]:
        """For the completed objects, and then the largest others."""
        for each in sorted(self.scene.objects, key=lambda o: (o.declined is not None, -len(o.measured)))[:MAX_LABELS]:
            centre = np.concatenate([each.measured, each.predicted]).mean(axis=0, keepdims=True)
            yield Label(
                each.id,
                "declined" if each.declined else "completed",
                f"#{each.id} {each.declined or format(each.confidence, '.2f')}",
                transform(self.sensor_from_scene, centre)[0].tolist(),
                (0.75, 0.75, 0.75, 0.9) if each.declined else (1.0, 0.55, 0.1, 1.0),
                2.5 * self.voxel,
            )


class Stream(Generic[Message]):
    """One sensor's poses, waiting frames and completer, set up from a completion node's parameters."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.poses = poses = PoseFeed(values["pose_source"], values["fixed_frame"])
        self._mount, self._sensor_frame = checked_mount(values["mount"]), values["sensor_frame"]
        self.inbox = Inbox[Message](
            poses.buffer, None if poses.source == "none" else poses.fixed_frame, self._sensor_frame
        )
        self.completer = Completer(values["preset"], values["device"], values["weights"], tunables_from(Config, values))

    def put(self, frame: Frame[Message]) -> None:
        """Add a frame to the inbox."""
        if self.poses.source == "odometry":
            self.poses.mount(self._sensor_frame or frame.frame_id, self._mount)
        self.inbox.put(frame)

    def complete(self, points: Array, frame: Frame[Message], placement: Placement) -> Output:
        """Complete the decoded points of a frame taken from the inbox."""
        pose = placement.world_from_sensor
        if placement.sensor_from_cloud is not None:
            points = transform(placement.sensor_from_cloud, points[points.any(axis=1)])  # zeros are missing returns
        scene = self.completer.complete(points, pose, frame.stamp or frame.arrived)
        outward, frame_id = (
            np.eye(4) if pose is None else inverse(pose),
            frame_name(self._sensor_frame or frame.frame_id),
        )
        return Output(frame_id, points, scene, outward, pose is not None, self.completer.preset.voxel)
