"""What the last few frames saw, and whether the present one follows on from them."""

from collections import deque
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.config import Preset
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.level import Level
from pcc_ros.scene.segment import Segments
from pcc_ros.scene.visibility import RangeImage, depth_beyond, seen_through

_KEYFRAMES = 4
_KEYFRAME_PERIOD = 0.4  # seconds
_MAX_GAP = 10.0  # seconds between frames; more is a jump of the clock
_DRIFT = 0.15  # metres of error in a pose, for each metre driven
_SIDES = np.array([np.multiply(side, share) for side in ((1, 0, 0), (0, 1, 0)) for share in np.linspace(-1, 1, 8)])
_MAX_SPEED = 45.0  # metres a second
_MAX_TURN_RATE = 2 * np.pi  # radians a second


class Look(NamedTuple):
    """One frame's rays, placed in the world."""

    stamp: float
    pose: Array
    image: RangeImage

    def seen_through(self, world: Clouds, preset: Preset) -> Array:
        """Which of the points lie in space that this frame saw to be empty."""
        return seen_through(self.image, world.moved(-self.pose[:3, 3]).points, preset)

    def judge(self, surfaces: Clouds, seen_from: Array, preset: Preset, samples: int = 64) -> Array:
        """(K, 2), for surfaces measured from (K, 4, 4) poses: the share that this frame contradicts, and confirms.

        The first is out of those that it had a clear view of. Odometry drifts as the robot moves, so a point is
        contradicted only if the space around it was empty too.
        """
        return _judge(self.image, self.pose, *surfaces, seen_from, preset, samples)


@kernel
def _motion(pose: Array, other: Array) -> tuple[float, float]:
    trace = squared = 0.0
    for row in range(3):
        trace += pose[row, 0] * other[row, 0] + pose[row, 1] * other[row, 1] + pose[row, 2] * other[row, 2]
        squared += (pose[row, 3] - other[row, 3]) ** 2
    return np.sqrt(squared), np.arccos(min(max((trace - 1) / 2, -1.0), 1.0))


@kernel
def _judge(
    image: RangeImage, pose: Array, points: Array, starts: Array, seen_from: Array, preset: Preset, samples: int
) -> Array:
    shares, some, around = np.empty((len(seen_from), 2)), np.empty((samples, 3)), np.empty(_SIDES.shape)
    for k in range(len(shares)):
        moved, turned = _motion(pose, seen_from[k])
        drift = min(_DRIFT * (moved + 2 * turned), 3 * preset.voxel)
        chosen = range(starts[k], starts[k + 1], 1 + (starts[k + 1] - starts[k]) // samples)
        for i, j in enumerate(chosen):
            for axis in range(3):
                some[i, axis] = points[j, axis] - pose[axis, 3]
        in_view = confirmed = contradicted = 0
        for i, beyond in enumerate(depth_beyond(image, some[: len(chosen)], preset)):
            in_view, confirmed = in_view + (beyond > -1.5), confirmed + (-1.5 < beyond <= 1.5)
            if beyond > 1.5 and drift > 0.3 * preset.voxel:
                for side, axis in np.ndindex(around.shape):
                    around[side, axis] = some[i, axis] + drift * _SIDES[side, axis]
                contradicted += int(not (depth_beyond(image, around, preset) <= 1).any())
            else:
                contradicted += int(beyond > 1.5)
        shares[k, 0], shares[k, 1] = contradicted / max(in_view, len(chosen) / 3, 1), confirmed / max(len(chosen), 1)
    return shares


class History:
    """The previous frame, a few older ones, and the floor."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._keyframes: deque[Look] = deque(maxlen=_KEYFRAMES)
        self._previous: Look | None = None
        self._floor: tuple[Array, Array] | None = None  # the plane, and where the sensor was when it saw it

    def looks(self) -> list[Look]:
        """The remembered frames."""
        older = [look for look in self._keyframes if look is not self._previous]
        return [*older, self._previous] if self._previous else []

    def add(self, look: Look) -> None:
        """Remember a frame."""
        if not self._keyframes or look.stamp - self._keyframes[-1].stamp >= _KEYFRAME_PERIOD:
            self._keyframes.append(look)
        while look.stamp - self._keyframes[0].stamp > _MAX_GAP:
            self._keyframes.popleft()
        self._previous = look

    def forget_looks(self) -> None:
        """Forget the frames. The floor is kept relative to the sensor, so that a jump does not move it."""
        self._keyframes.clear()
        self._previous = None

    def jumped(self, look: Look, segments: Segments) -> bool:
        """Whether time or the pose has jumped: by more than a robot can move, or so that the scene no longer fits."""
        if self._previous is None:
            return False
        elapsed, (moved, turned) = look.stamp - self._previous.stamp, _motion(self._previous.pose, look.pose)
        if not 0 <= elapsed <= _MAX_GAP:
            return True
        if moved > 0.5 + _MAX_SPEED * elapsed or turned > np.pi / 2 + _MAX_TURN_RATE * elapsed:
            return True
        if moved < 3 * self._preset.voxel and turned < 0.05:  # then it is the scene that changed
            return False
        obstacles = np.flatnonzero(~segments.is_ground)
        some = Clouds.taken(segments.points, [obstacles[:: 1 + len(obstacles) // 256]]).moved(look.pose[:3, 3])
        return bool(self._previous.judge(some, np.array([look.pose]), self._preset, 256)[0, 0] > 0.5)

    def steady(self, level: Level, pose: Array) -> Level:
        """`level`, with the last floor in place of none, or of one that rose like a bed filling the view."""
        floor, position = level.floor, pose[:3, 3]
        if self._floor is not None:
            last, then = self._floor
            rise = 0.0 if floor is None else min(floor[2] - last[2], floor[2] + position[2] - last[2] - then[2])
            if floor is None or (rise > 0.1 + self._preset.voxel and np.linalg.norm(position - then) < 3.0):
                return level._replace(floor=last)
        if floor is not None:
            self._floor = floor, position
        return level
