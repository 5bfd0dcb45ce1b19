"""A transform buffer with tf2's rules that never blocks and needs no ROS."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.geometry import inverse, rigid

CACHE_SECONDS = 10.0
MAX_FRAMES = 4096
_MAX_SAMPLES = 20_000  # a frame


class TransformError(LookupError):
    """There is no transform between two frames at some time."""


class NotYetError(TransformError):
    """The frames are connected, but the transforms have not reached that time."""

    def __init__(self, frame: str, lag: float) -> None:
        super().__init__(f"the newest transform of {frame!r} is {lag:.3f} s older than the data")
        self.lag = lag


class _Sample(NamedTuple):
    stamp: float
    parent: str
    translation: tuple[float, ...]
    quaternion: tuple[float, ...]


def frame_name(frame_id: str) -> str:
    """Without the leading slash of ROS 1."""
    return frame_id.lstrip("/")


def pose_matrix(translation: Sequence[float] | Array, quaternion: Sequence[float] | Array) -> Array:
    """The 4x4 transform of a translation and an (x, y, z, w) quaternion."""
    x, y, z, w = np.divide(quaternion, np.linalg.norm(quaternion)).tolist()
    rotation = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    return rigid(rotation, translation)


def _between(before: _Sample, after: _Sample, stamp: float) -> Array:
    share = (stamp - before.stamp) / (after.stamp - before.stamp)
    a, b = (np.divide(each.quaternion, np.linalg.norm(each.quaternion)) for each in (before, after))
    b = b if a @ b >= 0 else -b
    angle = np.arccos(min(a @ b, 1.0)) / np.pi  # slerp, in a form that holds at an angle of 0
    quaternion = (1 - share) * np.sinc((1 - share) * angle) * a + share * np.sinc(share * angle) * b
    return pose_matrix(np.multiply(before.translation, 1 - share) + np.multiply(after.translation, share), quaternion)


class TransformBuffer:
    """The last ten seconds of a transform tree. Not safe for several threads at once."""

    def __init__(self) -> None:
        self._static: dict[str, _Sample] = {}
        self._moving: dict[str, list[_Sample]] = {}

    def add(
        self, parent: str, child: str, stamp: float | None, translation: Sequence[float], quaternion: Sequence[float]
    ) -> None:
        """Store the pose of `child` in `parent`, for all time if `stamp` is None."""
        parent, child = frame_name(parent), frame_name(child)
        if not parent or not child or parent == child:
            raise InputError(f"a transform goes from {parent!r} to {child!r}; give two different frame ids")
        if not (all(abs(value) < 1e8 for value in translation) and abs(sum(q * q for q in quaternion) - 1) < 0.02):
            raise InputError(
                f"the transform from {parent!r} to {child!r} has the translation {tuple(translation)} and the "
                f"quaternion {tuple(quaternion)}; publish finite values and a quaternion of length 1"
            )
        if (
            child not in self._static
            and child not in self._moving
            and len(self._static) + len(self._moving) >= MAX_FRAMES
        ):
            raise InputError(f"{child!r} is past the limit of {MAX_FRAMES} frames; publish fewer frames")
        sample = _Sample(stamp or 0.0, parent, tuple(translation), tuple(quaternion))
        if stamp is None:
            self._static[child] = sample
            self._moving.pop(child, None)
            return
        self._static.pop(child, None)
        samples = self._moving.setdefault(child, [])
        if samples and stamp < samples[-1].stamp - 1.0:  # time jumped back, as when a bag loops
            samples.clear()
        at = bisect_left(samples, (stamp,))
        if at == len(samples) or samples[at].stamp != stamp:
            insort(samples, sample, lo=at)
        del samples[: max(bisect_left(samples, (samples[-1].stamp - CACHE_SECONDS,)), len(samples) - _MAX_SAMPLES)]

    def lookup(self, target: str, source: str, stamp: float | None) -> Array:
        """`target_from_source` at `stamp`, or from the newest transforms if that is None."""
        shared_from = [np.eye(4), np.eye(4)]
        for side, chain in enumerate(self._links(target, source)):
            for frame in chain:
                shared_from[side] = self._in_parent(frame, stamp) @ shared_from[side]
        return np.asarray(inverse(shared_from[0]) @ shared_from[1])

    def newest(self, target: str, source: str) -> float:
        """The latest time at which two frames are joined; minus infinity if all between them is static."""
        moving = (
            self._moving[frame] for chain in self._links(target, source) for frame in chain if frame in self._moving
        )
        return min((samples[-1].stamp for samples in moving), default=-np.inf)

    def _links(self, target: str, source: str) -> list[list[str]]:
        """The frames from each of the two up to, and without, the first that they share."""
        chains = self.ancestors(target), self.ancestors(source)
        shared = next((frame for frame in chains[1] if frame in chains[0]), None)
        if shared is None:
            raise TransformError(f"no chain of transforms joins {source!r} to {target!r}")
        return [chain[: chain.index(shared)] for chain in chains]

    def ancestors(self, frame: str) -> list[str]:
        """A frame, its parent, and so on up to the root."""
        chain = [frame_name(frame)]
        while link := self._static.get(chain[-1]) or self._moving.get(chain[-1], [None])[-1]:
            if link.parent in chain:
                raise TransformError(f"the transforms form a loop through {link.parent!r}")
            chain.append(link.parent)
        return chain

    def _in_parent(self, frame: str, stamp: float | None) -> Array:
        if frame in self._static:
            return pose_matrix(*self._static[frame][2:])
        samples = self._moving[frame]
        if stamp is None:
            return pose_matrix(*samples[-1][2:])
        at = bisect_left(samples, (stamp,))
        if at == len(samples):
            raise NotYetError(frame, stamp - samples[-1].stamp)
        if samples[at].stamp == stamp:
            return pose_matrix(*samples[at][2:])
        if at == 0:
            raise TransformError(
                f"the oldest transform of {frame!r} is {samples[0].stamp - stamp:.3f} s newer than the data"
            )
        return _between(samples[at - 1], samples[at], stamp)
