"""What `Completer.complete` returns. All of it is immutable."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pcc_ros.arrays import NO_POINTS, Array


@dataclass(frozen=True, eq=False)
class SceneObject:
    """One object, completed or declined."""

    id: int  # from 1; stays the same from frame to frame while tracking
    confidence: float  # the expected IoU of its completed footprint with the true one, 0 to 1
    measured: Array  # (M, 3); empty for an object remembered while out of view
    predicted: Array  # (M, 3); empty if declined
    declined: str | None  # the reason it was not completed


@dataclass(frozen=True, eq=False)
class Scene:
    """One frame, in the world if a pose was given and else in the sensor's frame. Lengths are in metres."""

    pose: Array  # 4x4 from the sensor to a z-up world: the pose given, or else the levelling found from the floor
    floor_found: bool  # without a floor every point is an obstacle and nothing is completed
    ground: Array  # (M, 3) measured ground, thinned
    obstacles: Array  # (M, 3) every other measured point, thinned
    objects: tuple[SceneObject, ...]
    timings: Mapping[str, float]  # milliseconds by stage

    @property
    def predicted(self) -> Array:
        """(M, 3): the predicted points of all objects."""
        return np.concatenate([NO_POINTS, *(each.predicted for each in self.objects)])
