"""A frame's objects while they are being worked on, in the level frame."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

from pcc_ros.arrays import NO_POINTS, Array, sort_by_label
from pcc_ros.scene.clouds import Clouds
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


def measured_points(points: Array, clusters: Iterable[Cluster]) -> Clouds:
    """Each cluster's share of the frame's (N, 3) points."""
    return Clouds.taken(points, [cluster.members for cluster in clusters])
