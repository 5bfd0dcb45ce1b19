"""What is remembered of a completed object, and how each frame changes that. All of it is in the world."""

from dataclasses import dataclass, field

import numpy as np

from pcc_ros.arrays import NO_POINTS, Array
from pcc_ros.config import Preset
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.evidence import merge_evidence
from pcc_ros.scene.history import Look
from pcc_ros.scene.objects import Cluster, measured_points
from pcc_ros.scene.segment import Segments
from pcc_ros.scene.visibility import depth_beyond

_MAX_EVIDENCE = 6000  # points a body
_MOVED = 0.3  # an object has moved once this share of it lies where another frame saw nothing
_SURE, _MAX_SUPPORT = 0.75, 10
_SETTLING = 0.5  # seconds after its last move before an object counts as standing


@dataclass(slots=True, eq=False)
class Body:
    """A completed object's memory."""

    evidence: Array  # measured points of all views since it last moved
    since: float  # when that began
    accepted_at: float  # when a frame last took it for an object
    seen_from: Array  # that frame's pose
    moving: bool = False
    support: int = 0  # plain views that may still decline it before it is given up
    predicted: Array = field(default_factory=lambda: NO_POINTS)
    confidence: float = 0.0
    drawn_from: int = 0  # points of evidence when `predicted` was generated
    drawn: int = 0  # points generated then
    witnesses: tuple[bool, ...] = ()  # whether each remembered frame agrees with where it is now
    gone: bool = False  # whether the present frame sees through its evidence
    in_plain_view: bool = False  # whether it confirms most of that

    @property
    def contradicted(self) -> bool:
        """Whether too little of the prediction has outlasted later views."""
        return len(self.predicted) <= 0.7 * self.drawn

    def is_stale(self, confidence: float) -> bool:
        """A prediction stands until there is a reason to change it, so that outlines do not flicker."""
        return self.contradicted or len(self.evidence) > 1.3 * self.drawn_from or confidence > self.confidence + 0.04

    def outlasts(self, stamp: float, memory: float) -> bool:
        """Whether it stands through a frame that does not complete it. One that has it in plain view wears it down."""
        self.support -= self.in_plain_view
        return not (self.moving or self.gone) and stamp - self.accepted_at <= memory and self.support > 0


def look_for(bodies: list[Body], look: Look, preset: Preset) -> None:
    """Note on each body what this frame shows where its evidence lies."""
    if bodies:
        evidence, poses = Clouds.of([body.evidence for body in bodies]), np.array([body.seen_from for body in bodies])
        for body, (contradicted, confirmed) in zip(bodies, look.judge(evidence, poses, preset).tolist(), strict=True):
            body.gone, body.in_plain_view = contradicted >= _MOVED, confirmed > 0.5


def observe(
    known: dict[Cluster, Body | None], segments: Segments, look: Look, earlier: list[Look], preset: Preset
) -> list[Body]:
    """The body of each accepted cluster: the one it had, with this view added, or a new one if that has moved."""
    if not known:
        return []
    level, origin = measured_points(segments.points, known), look.pose[:3, 3]
    world, poses = level.moved(origin), np.tile(look.pose, (len(known), 1, 1))
    verdicts = [(each.judge(world, poses, preset)[:, 0] < _MOVED).tolist() for each in earlier]
    bodies, standing = [], []
    for (cluster, old), points, measured, *agree in zip(
        known.items(), level.split(), world.split(), *verdicts, strict=True
    ):
        support = min((old.support if old else 0) + (3 if cluster.confidence > _SURE else 1), _MAX_SUPPORT)
        objections = [each.stamp for each, agrees in zip(earlier, agree, strict=True) if not agrees]
        if old is None or old.gone or max(objections, default=-np.inf) >= old.since:
            body = Body(measured.copy(), look.stamp, look.stamp, look.pose, bool(old or objections), support)
            body.witnesses = () if old else tuple(agree)
        else:
            body = old
            body.moving &= look.stamp - body.since < _SETTLING
            body.accepted_at, body.seen_from, body.support = look.stamp, look.pose, support
            body.witnesses = () if body.moving else tuple(agree)
            if body.moving:
                body.evidence, body.predicted = measured.copy(), NO_POINTS
            else:
                standing.append((body, points, segments.height.take(cluster.members)))
        bodies.append(body)
    _gather_evidence(standing, look, preset)
    return bodies


def _gather_evidence(standing: list[tuple[Body, Array, Array]], look: Look, preset: Preset) -> None:
    """Give each body its level-frame points and their heights, less the earlier points that are now seen through."""
    origin = look.pose[:3, 3]
    earlier = Clouds.of([body.evidence for body, _, _ in standing]).moved(-origin)
    earlier = earlier.where(~(depth_beyond(look.image, earlier.points, preset) > 1))
    merged = [
        merge_evidence(points, height, kept, preset.clearance, preset.voxel)[0]
        for (_, points, height), kept in zip(standing, earlier.split(), strict=True)
    ]
    for (body, _, _), points in zip(standing, Clouds.of(merged).moved(origin).split(), strict=True):
        body.evidence = points[:: 1 + len(points) // _MAX_EVIDENCE].copy()  # a view would keep the whole frame's


def redraw(bodies: list[Body], predicted: Clouds, earlier: list[Look], preset: Preset) -> None:
    """Give each body its new prediction, less what its witnesses among the `earlier` frames saw through."""
    for k, look in enumerate(earlier):
        if any(believed := [bool(body.witnesses) and body.witnesses[k] for body in bodies]):
            through = look.seen_through(predicted, preset)
            predicted = predicted.where(~(through & np.repeat(believed, np.diff(predicted.starts))))
    for body, points in zip(bodies, predicted.split(), strict=True):
        body.predicted, body.drawn = points, len(points)
