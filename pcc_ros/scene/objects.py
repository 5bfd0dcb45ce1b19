"""A frame's objects while they are being worked on, in the level frame."""

from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from pcc_ros.arrays import NO_POINTS, Array, kernel, sort_by_label
from pcc_ros.scene.segment import Segments


@dataclass(slots=True, eq=False)
class Cluster:
    """Measured points, and what has been decided about them so far."""

    members: Array  # indices into the frame's points
    declined: str | None
    confidence: float = 0.0
    id: int = 0
    predicted: Array = field(default_factory=lambda: NO_POINTS)


def wall_clusters(segments: Segments, reason: str) -> list[Cluster]:
    """One declined cluster for each wall."""
    order, starts = sort_by_label(segments.wall_of, len(segments.walls))
    return [Cluster(order[a:b], reason) for a, b in pairwise(starts.tolist()) if b > a]


def all_members(clusters: list[Cluster]) -> tuple[Array, list[int]]:
    """The members of one cluster after another, and where each one's end."""
    members = [cluster.members for cluster in clusters]
    return np.concatenate([np.empty(0, np.int64), *members]), list(accumulate(map(len, members)))


def bounding_boxes(points: Array, clusters: list[Cluster]) -> Array:
    """(K, 4): the lowest x and y and the highest x and y of each cluster's measured points."""
    members, ends = all_members(clusters)
    return _boxes(points, members, np.array(ends, np.int64))


def bounding_box(points: Array) -> Array:
    """The same, of all the (N, 3) points."""
    return np.asarray(_boxes(points, np.arange(len(points)), np.array([len(points)]))[0])


@kernel
def _boxes(points: Array, members: Array, ends: Array) -> Array:
    boxes, first = np.empty((len(ends), 4)), 0
    for k, end in enumerate(ends):
        x0, y0, x1, y1 = np.inf, np.inf, -np.inf, -np.inf
        for i in members[first:end]:
            x0, y0, x1, y1 = min(x0, points[i, 0]), min(y0, points[i, 1]), max(x1, points[i, 0]), max(y1, points[i, 1])
        boxes[k, 0], boxes[k, 1], boxes[k, 2], boxes[k, 3] = x0, y0, x1, y1
        first = end
    return boxes
