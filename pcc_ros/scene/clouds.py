"""The points of many objects in one array, so that a frame pays for each call once, and not for each object."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array, kernel, take_rows

_NONE = np.empty(0, np.int64)


class Clouds(NamedTuple):
    """Cloud k is `points[starts[k]:starts[k + 1]]`."""

    points: Array  # (N, 3) float64
    starts: Array  # (K + 1,)

    @classmethod
    def of(cls, clouds: Sequence[Array]) -> "Clouds":
        """A copy of (M, 3) arrays."""
        return cls(np.concatenate([np.empty((0, 3)), *clouds]), _starts(clouds))

    @classmethod
    def taken(cls, points: Array, members: Sequence[Array]) -> "Clouds":
        """The rows of `points` at each array of indices."""
        return cls(take_rows(points, np.concatenate([_NONE, *members])), _starts(members))

    def split(self) -> list[Array]:
        """A view of each cloud."""
        return [self.points[first:end] for first, end in pairwise(self.starts.tolist())]

    def moved(self, offset: Array) -> "Clouds":
        """With (3,) `offset` added."""
        return Clouds(_moved(self.points, *offset.tolist()), self.starts)

    def where(self, kept: Array) -> "Clouds":
        """Only the points that the (N,) mask keeps."""
        return Clouds(*_where(*self, kept))

    def middles(self) -> Array:
        """(K, 3): one point of each cloud. None may be empty."""
        return take_rows(self.points, (self.starts[:-1] + self.starts[1:]) // 2)

    def boxes(self) -> Array:
        """(K, 4): the lowest x and y and the highest x and y of each cloud."""
        return _boxes(*self)


def _starts(parts: Sequence[Array]) -> Array:
    return np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)


@kernel
def _moved(points: Array, x: float, y: float, z: float) -> Array:
    moved = np.empty((len(points), 3))  # NumPy is several times slower at broadcasting so short a row
    for i in range(len(points)):
        moved[i, 0], moved[i, 1], moved[i, 2] = points[i, 0] + x, points[i, 1] + y, points[i, 2] + z
    return moved


@kernel
def _where(points: Array, starts: Array, kept: Array) -> tuple[Array, Array]:
    left, new_starts, count = np.empty((len(points), 3)), np.zeros(len(starts), np.int64), 0
    for k in range(1, len(starts)):
        for i in range(starts[k - 1], starts[k]):
            left[count, 0], left[count, 1], left[count, 2] = points[i, 0], points[i, 1], points[i, 2]
            count += kept[i]
        new_starts[k] = count
    return left[:count], new_starts


@kernel
def _boxes(points: Array, starts: Array) -> Array:
    boxes = np.empty((len(starts) - 1, 4))
    for k in range(len(boxes)):
        x0, y0, x1, y1 = np.inf, np.inf, -np.inf, -np.inf
        for i in range(starts[k], starts[k + 1]):
            x0, y0, x1, y1 = min(x0, points[i, 0]), min(y0, points[i, 1]), max(x1, points[i, 0]), max(y1, points[i, 1])
        boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3] = x0, y0, x1, y1
    return boxes
