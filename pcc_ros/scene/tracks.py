"""Objects across frames: their ids, and which of them have a body.

Tracks live in the world, which differs from the level frame only by the sensor's position.
"""

from dataclasses import dataclass

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import Preset
from pcc_ros.sampling import apart
from pcc_ros.scene.bodies import Body, look_for, observe, redraw
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.history import History, Look
from pcc_ros.scene.matching import covered, match
from pcc_ros.scene.objects import Cluster, measured_points
from pcc_ros.scene.segment import Segments

MAX_UNSEEN = 512  # tracks kept while out of view
_MAX_ID = 2**31 - 1  # ids wrap round to fit a marker's
_DECLINED_MEMORY = 0.5  # seconds for which the id of a declined cluster waits


@dataclass(slots=True, eq=False)
class Track:
    """An id, where it was last seen, and its body if it has been completed."""

    id: int
    box: list[float]
    seen_at: float
    body: Body | None = None


def _boxes(tracks: list[Track]) -> Array:
    return np.array([track.box for track in tracks], float).reshape(-1, 4)


class Tracker:
    """Once a frame, call `associate`, `wants` for each cluster that it returns, `take` for those, and `settle`."""

    def __init__(self, preset: Preset) -> None:
        self.history = History(preset)
        self._preset, self._next_id = preset, 1
        self._seen: dict[Cluster, Track] = {}
        self._unseen: list[Track] = []
        self._bodies: dict[Cluster, Body] = {}

    def bodies(self) -> dict[int, Body]:
        """Of the objects in the last frame, by id."""
        return {cluster.id: body for cluster, body in self._bodies.items()}

    def associate(self, clusters: list[Cluster], segments: Segments, look: Look, memory: float) -> dict[Cluster, Array]:
        """Give each cluster its id. Returns those whose prediction is stale, with all their level-frame evidence."""
        tracks = [t for t in (*self._seen.values(), *self._unseen) if look.stamp - t.seen_at <= max(memory, 1.0)]
        if self.history.jumped(look, segments):
            tracks = []
            self.history.forget_looks()
        look_for([track.body for track in tracks if track.body], look, self._preset)
        self._unseen = [
            t
            for t in self._pair(clusters, tracks, segments, look)
            if (t.body.outlasts(look.stamp, memory) if t.body else look.stamp - t.seen_at < _DECLINED_MEMORY)
        ]
        accepted = {cluster: track.body for cluster, track in self._seen.items() if cluster.declined is None}
        bodies = dict(zip(accepted, observe(accepted, segments, look, self.history.looks(), self._preset), strict=True))
        for cluster, track in self._seen.items():
            if cluster.declined is None:
                track.body = bodies[cluster]
            elif track.body and not track.body.outlasts(look.stamp, memory):  # a poor view says no more than that
                track.body = None
        self._bodies, origin = {c: track.body for c, track in self._seen.items() if track.body}, look.pose[:3, 3]
        stale = {cluster: body for cluster, body in bodies.items() if body.is_stale(cluster.confidence)}
        evidence = Clouds.of([body.evidence for body in stale.values()])
        return dict(zip(stale, evidence.moved(-origin).split(), strict=True))

    def _pair(self, clusters: list[Cluster], tracks: list[Track], segments: Segments, look: Look) -> list[Track]:
        """Give each cluster one of `tracks`, or a new one. Returns those that are left."""
        boxes = measured_points(segments.points, clusters).boxes() + look.pose[[0, 1, 0, 1], 3]
        track_of = match(
            boxes,
            np.array([each.declined is None for each in clusters], bool),
            _boxes(tracks),
            np.array([track.body is not None for track in tracks], bool),
            0.1 + self._preset.voxel,
        )
        self._seen = {}
        for cluster, box, k in zip(clusters, boxes.tolist(), track_of, strict=True):
            track = self._seen[cluster] = tracks[k] if k >= 0 else Track(self._next_id, box, 0.0)
            self._next_id = self._next_id if k >= 0 else self._next_id % _MAX_ID + 1
            cluster.id, track.box, track.seen_at = track.id, box, look.stamp
        matched = set(track_of)
        return [track for k, track in enumerate(tracks) if k not in matched]

    def wants(self, cluster: Cluster, evidence_fits: bool, segments: Segments, look: Look) -> bool:
        """Whether to draw a stale object anew: not if its standing prediction is sound and no less confident."""
        body = self._bodies[cluster]
        if not evidence_fits:  # it took in a neighbour, or the pose drifted
            body.evidence = segments.points[cluster.members] + look.pose[:3, 3]
        body.drawn_from = len(body.evidence)
        return body.contradicted or body.confidence < cluster.confidence

    def take(self, clusters: list[Cluster], look: Look) -> None:
        """Make the clusters' new predictions the standing ones."""
        if clusters:
            bodies, predicted = [self._bodies[c] for c in clusters], Clouds.of([c.predicted for c in clusters])
            redraw(bodies, predicted.moved(look.pose[:3, 3]), self.history.looks(), self._preset)
            for body, cluster in zip(bodies, clusters, strict=True):
                body.confidence = cluster.confidence

    def settle(self, segments: Segments, look: Look) -> list[Cluster]:
        """Hold every standing prediction against this frame. Returns the clusters, and the objects out of view."""
        self._hold(self._seen, segments, look)
        unseen = sorted(self._unseen, key=lambda track: (track.body is None, -track.seen_at))
        # A remembered body that lies where an object is completed now is that object, split anew.
        doubles = covered(_boxes([t for t in unseen if t.body]), _boxes([self._seen[c] for c in self._bodies])).tolist()
        self._unseen = [track for k, track in enumerate(unseen) if not (track.body and doubles[k])][:MAX_UNSEEN]
        ghosts = {Cluster(np.empty(0, np.int64), None, id=track.id): track for track in self._unseen if track.body}
        self._hold(ghosts, segments, look)
        self.history.add(look)
        return [*self._seen, *(ghost for ghost in ghosts if len(ghost.predicted))]

    def _hold(self, tracks: dict[Cluster, Track], segments: Segments, look: Look) -> None:
        """Shrink the tracks' predictions to what this frame allows, and put them on the clusters."""
        held, origin = [(c, track, track.body) for c, track in tracks.items() if track.body], look.pose[:3, 3]
        if not held:
            return
        evidence, world = Clouds.of([b.evidence for _, _, b in held]), Clouds.of([b.predicted for _, _, b in held])
        level = world.moved(-origin)
        allowed = segments.allows(level, evidence.middles() - origin, self._preset)
        world, level = world.where(allowed), level.where(allowed)
        seen, added = evidence.boxes(), world.boxes()
        boxes = np.hstack([np.minimum(seen, added)[:, :2], np.maximum(seen, added)[:, 2:]]).tolist()
        clouds = (world.split(), level.split(), measured_points(segments.points, (c for c, _, _ in held)).split())
        for (cluster, track, body), box, standing, shown, measured in zip(held, boxes, *clouds, strict=True):
            track.box, body.predicted = box, standing
            cluster.predicted = apart(shown, measured, self._preset.voxel)
            cluster.confidence, cluster.declined = body.confidence, None
