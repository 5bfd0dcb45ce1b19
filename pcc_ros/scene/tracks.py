"""Objects across frames: their ids, the evidence gathered on them, and their standing predictions.

Tracks live in the world, which differs from the level frame only by the sensor's position.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from pcc_ros.arrays import NO_POINTS, Array
from pcc_ros.config import Preset
from pcc_ros.sampling import apart
from pcc_ros.scene.evidence import merge_evidence
from pcc_ros.scene.history import History, Look
from pcc_ros.scene.matching import match
from pcc_ros.scene.objects import Cluster, bounding_box, bounding_boxes
from pcc_ros.scene.segment import Segments
from pcc_ros.scene.visibility import depth_beyond

MAX_UNSEEN = 512  # tracks kept while out of view
_MAX_ID = 2**31 - 1  # ids wrap round to fit a marker's
_MAX_EVIDENCE = 6000  # points a track
_MOVED = 0.3  # an object has moved once this share of it lies where another frame saw nothing
_SURE, _MAX_SUPPORT = 0.75, 10
_SETTLING = 0.5  # seconds after its last move before an object counts as standing
_DECLINED_MEMORY = 0.5  # seconds for which the id of a declined cluster waits


@dataclass(slots=True, eq=False)
class Body:
    """A completed object's memory, in the world."""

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
    witnesses: list[Look] = field(default_factory=list)  # earlier frames that agree with where it is now


@dataclass(slots=True, eq=False)
class Track:
    """An id, where it was last seen, and its body if it has been completed."""

    id: int
    box: Array
    seen_at: float
    body: Body | None = None


class Tracker:
    """Call `associate`, then `offer` for each new prediction, then `settle`, once a frame."""

    def __init__(self, preset: Preset) -> None:
        self.history = History(preset)
        self._preset, self._memory, self._next_id = preset, 0.0, 1
        self._seen: dict[Cluster, Track] = {}
        self._unseen: list[Track] = []

    def bodies(self) -> dict[int, Body]:
        """Of the objects in the last frame, by id."""
        return {track.id: track.body for track in self._seen.values() if track.body is not None}

    def associate(self, clusters: list[Cluster], segments: Segments, look: Look, memory: float) -> dict[Cluster, Array]:
        """Give each cluster its id. Returns those that need a new prediction, with all their level-frame evidence."""
        self._memory, tracks = (
            memory,
            [t for t in (*self._seen.values(), *self._unseen) if look.stamp - t.seen_at <= max(memory, 1.0)],
        )
        if self.history.jumped(look, segments):
            tracks = []
            self.history.forget_looks()
        origin = look.pose[:3, 3]
        boxes = bounding_boxes(segments.points, clusters) + origin[[0, 1, 0, 1]]
        track_of = match(
            boxes,
            np.array([each.declined is None for each in clusters], bool),
            np.array([track.box for track in tracks]).reshape(-1, 4),
            np.array([track.body is not None for track in tracks], bool),
            0.1 + self._preset.voxel,
        )
        matched = set(track_of.values())
        self._seen, self._unseen = {}, [track for k, track in enumerate(tracks) if k not in matched]
        wanted = {}
        for k, cluster in enumerate(clusters):
            track = self._seen[cluster] = tracks[track_of[k]] if k in track_of else Track(self._next_id, boxes[k], 0.0)
            self._next_id = self._next_id if k in track_of else self._next_id % _MAX_ID + 1
            cluster.id, track.box, track.seen_at = track.id, boxes[k], look.stamp
            if track.body is not None or cluster.declined is None:
                track.body = body = self._observe(track.body, cluster, segments, look)
                if body is not None and cluster.declined is None and self._is_stale(body, cluster):
                    wanted[cluster] = body.evidence - origin
        return wanted

    def _observe(self, body: Body | None, cluster: Cluster, segments: Segments, look: Look) -> Body | None:
        """Add this view to a body, or start it afresh if it has moved."""
        preset, origin = self._preset, look.pose[:3, 3]
        points = segments.points.take(cluster.members, axis=0)
        measured, looks = points + origin, self.history.looks()
        if cluster.declined is not None:  # a poor view of a known object: it says only whether it is still there
            return body if body is not None and self._stands(body, look) else None
        witnesses = [each for each in looks if each.judge(measured, look.pose, preset)[0] < _MOVED]
        support = min((body.support if body else 0) + (3 if cluster.confidence > _SURE else 1), _MAX_SUPPORT)
        fresh = Body(measured, look.stamp, look.stamp, look.pose, support=support)
        if body is None:
            return replace(fresh, moving=len(witnesses) < len(looks), witnesses=witnesses)
        arrived = sum(each.stamp >= body.since for each in looks) > sum(each.stamp >= body.since for each in witnesses)
        if arrived or look.judge(body.evidence, body.seen_from, preset)[0] > _MOVED:
            return replace(fresh, moving=True)
        body.moving &= look.stamp - body.since < _SETTLING
        body.accepted_at, body.seen_from, body.support = look.stamp, look.pose, support
        body.witnesses = [] if body.moving else witnesses
        if body.moving:
            body.evidence, body.predicted = measured, NO_POINTS
        else:
            earlier = body.evidence - origin
            earlier = earlier[~(depth_beyond(look.image, earlier, preset) > 1)]
            merged, _ = merge_evidence(points, segments.height[cluster.members], earlier, preset)
            body.evidence = merged[:: 1 + len(merged) // _MAX_EVIDENCE] + origin
        return body

    @staticmethod
    def _is_stale(body: Body, cluster: Cluster) -> bool:
        """A prediction stands until there is a reason to change it, so that outlines do not flicker."""
        outgrown = len(body.evidence) > 1.3 * body.drawn_from
        return _is_contradicted(body) or outgrown or cluster.confidence > body.confidence + 0.04

    def _stands(self, body: Body, look: Look) -> bool:
        """Whether a body outlasts a frame that does not complete it. One that has it in plain view wears it down."""
        if body.moving or look.stamp - body.accepted_at > self._memory:
            return False
        contradicted, confirmed = look.judge(body.evidence, body.seen_from, self._preset)
        body.support -= confirmed > 0.5
        return contradicted < _MOVED and body.support > 0

    def offer(self, cluster: Cluster, look: Look, evidence_fits: bool, segments: Segments) -> None:
        """Take the cluster's new prediction, unless the standing one is sound and no less confident."""
        body, origin = self._seen[cluster].body, look.pose[:3, 3]
        assert body is not None
        if not evidence_fits:  # it took in a neighbour, or the pose drifted
            body.evidence = segments.points[cluster.members] + origin
        body.drawn_from = len(body.evidence)
        if not _is_contradicted(body) and body.confidence >= cluster.confidence:
            return
        predicted = cluster.predicted + origin
        for witness in body.witnesses:
            predicted = predicted[~witness.seen_through(predicted, self._preset)]
        body.predicted, body.confidence, body.drawn = predicted, cluster.confidence, len(predicted)

    def settle(self, segments: Segments, look: Look) -> list[Cluster]:
        """Hold every standing prediction against this frame. Returns the clusters, and the objects out of view."""
        standing = [
            track
            for track in self._unseen
            if (self._stands(track.body, look) if track.body else look.stamp - track.seen_at < _DECLINED_MEMORY)
        ]
        clusters = list(self._seen)
        for cluster, track in self._seen.items():
            self._hold(track, cluster, segments, look)
        self._unseen = self._without_doubles(sorted(standing, key=lambda track: (track.body is None, -track.seen_at)))
        for track in self._unseen:
            if track.body is not None:
                ghost = Cluster(np.empty(0, np.int64), None, id=track.id)
                self._hold(track, ghost, segments, look)
                clusters += [ghost] if len(ghost.predicted) else []
        self.history.add(look)
        return clusters

    def _hold(self, track: Track, cluster: Cluster, segments: Segments, look: Look) -> None:
        """Shrink a track's prediction to what this frame allows, and put it on `cluster`."""
        body, origin = track.body, look.pose[:3, 3]
        if body is None:
            return
        predicted = body.predicted - origin
        allowed = segments.allows(predicted, body.evidence[len(body.evidence) // 2] - origin, self._preset)
        body.predicted, body.witnesses = body.predicted[allowed], []
        cluster.predicted = apart(predicted[allowed], segments.points.take(cluster.members, axis=0), self._preset.voxel)
        cluster.confidence, cluster.declined = body.confidence, None
        track.box = bounding_box(np.concatenate([body.evidence, body.predicted]))

    def _without_doubles(self, unseen: list[Track]) -> list[Track]:
        """Drop a remembered body that lies where an object is completed now: it is that object, split anew."""
        boxes = np.array([track.box for track in self._seen.values() if track.body is not None]).reshape(-1, 4)

        def is_double(box: Array) -> bool:
            shared = (np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])).clip(0).prod(axis=1)
            return bool((shared > 0.6 * np.prod(box[2:] - box[:2])).any())

        return [track for track in unseen if track.body is None or not is_double(track.box)][:MAX_UNSEEN]


def _is_contradicted(body: Body) -> bool:
    """Whether too little of the prediction has outlasted later views."""
    return len(body.predicted) <= 0.7 * body.drawn
