"""Which clusters are objects, and which of those to complete."""

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.config import Preset
from pcc_ros.gan.inference import Code, Network
from pcc_ros.gan.views import Views, describe
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.clusters import choose
from pcc_ros.scene.objects import Cluster, measured_points, wall_clusters
from pcc_ros.scene.screen import REASONS, WALL, screen
from pcc_ros.scene.segment import Segments


def candidate_views(segments: Segments, preset: Preset) -> tuple[Array, Array, Views]:
    """What `screen` says of each candidate, the indices of those that it lets through, and their views."""
    candidates = segments.candidates
    reasons = screen(candidates, segments.floor_found, preset)
    (shown,) = (reasons == 0).nonzero()
    spans = candidates.spans(shown)
    return reasons, shown, describe(segments.points, segments.height, candidates.order, spans, segments.image, preset)


def select(
    segments: Segments, network: Network, min_confidence: float, preset: Preset
) -> tuple[list[Cluster], dict[Cluster, Code]]:
    """Disjoint clusters, each declined or accepted, and the codes of the accepted ones."""
    candidates, (reasons, shown, views) = segments.candidates, candidate_views(segments, preset)
    assessment = network.assess(views, min_confidence)

    confidence = np.zeros(len(reasons))
    confidence[shown] = assessment.confidence
    accepted = _accepted(
        confidence[shown], assessment.risk, assessment.codes.box, views.features, float(min_confidence)
    )
    reasons[shown] = (1 + assessment.kind) * ~accepted
    chosen = choose(candidates, confidence * (reasons == 0))

    decided = zip(candidates.spans(chosen).tolist(), reasons[chosen].tolist(), confidence[chosen].tolist(), strict=True)
    clusters = [Cluster(candidates.order[start:end], REASONS[why], sure) for (start, end), why, sure in decided]
    rows = np.where(reasons[chosen] == 0, shown.searchsorted(chosen), -1)
    absorbed = _absorb_parts(clusters, rows, assessment.codes, segments.points, preset)
    left = {each: row for each, row in zip(clusters, rows.tolist(), strict=True) if each not in absorbed}
    codes = {each: assessment.code(row) for each, row in left.items() if row >= 0}
    return [*left, *wall_clusters(segments, WALL)], codes


@kernel
def _accepted(confidence: Array, risk: Array, boxes: Array, features: Array, min_confidence: float) -> Array:
    """Confident enough, and worth the risk. A scan that shows most of the footprint already has little to gain.

    The risk allowed follows from the one setting: at its default 7%, or 16% where much is hidden.
    """
    accepted = np.empty(len(confidence), np.bool_)
    for k, box in enumerate(boxes):
        much_hidden = 4 * features[k, 0] * features[k, 1] < 0.6 * (box[2] - box[0]) * (box[3] - box[1])
        accepted[k] = confidence[k] >= min_confidence and risk[k] <= (1 - min_confidence) ** (
            1.7 if much_hidden else 2.5
        )
    return accepted


def reconsider(
    evidence: dict[Cluster, Array], segments: Segments, network: Network, preset: Preset
) -> dict[Cluster, Code]:
    """Encode objects again from the points of all their views. Returns the codes that are no worse for it."""
    if not evidence:
        return {}
    points, starts = Clouds.of(list(evidence.values()))
    spans, height = np.stack([starts[:-1], starts[1:]], axis=1), segments.ground.heights(points, preset)
    assessment = network.assess(describe(points, height, np.arange(len(points)), spans, segments.image, preset))
    codes = {}
    for row, (cluster, confidence) in enumerate(zip(evidence, assessment.confidence.tolist(), strict=True)):
        if confidence > cluster.confidence - 0.05:
            cluster.confidence, codes[cluster] = max(confidence, cluster.confidence), assessment.code(row)
    return codes


def _absorb_parts(clusters: list[Cluster], rows: Array, codes: Code, points: Array, preset: Preset) -> set[Cluster]:
    """Give an object the clusters inside its predicted box: a far leg, a seat behind glass, a half behind a pole.

    `rows` has each cluster's row of `codes`, or -1 if it is declined. Returns the clusters that were given away.
    """
    clouds, absorbed = measured_points(points, clusters), set[Cluster]()
    inside = _inside(*clouds, clouds.boxes(), rows, codes.box, codes.level_from_view, preset.voxel)
    pairs = [(clusters[owner], clusters[part]) for owner, part in inside]
    for owner, part in sorted(pairs, key=lambda pair: -pair[0].confidence * len(pair[0].members) ** 0.25):
        if absorbed.isdisjoint((owner, part)) and len(part.members) <= 2 * len(owner.members):
            owner.members = np.concatenate([owner.members, part.members])
            absorbed.add(part)
    return absorbed


@kernel
def _inside(
    points: Array, starts: Array, extents: Array, rows: Array, boxes: Array, matrices: Array, margin: float
) -> list[tuple[int, int]]:
    """Pairs among some level-frame `Clouds`: an object, and another cloud that lies mostly in its predicted box."""
    pairs = []
    for owner in np.flatnonzero(rows >= 0):
        box, matrix = boxes[rows[owner]], matrices[rows[owner]]
        radius = matrix[2, 2] * np.hypot(max(-box[0], box[2]), max(-box[1], box[3]))
        for k in range(len(extents)):
            x, y = (
                (extents[k, 0] + extents[k, 2]) / 2 - matrix[0, 3],
                (extents[k, 1] + extents[k, 3]) / 2 - matrix[1, 3],
            )
            near = x * x + y * y < radius**2 and k != owner
            if near and _share_inside(points[starts[k] : starts[k + 1]], box, matrix, margin) > 0.75:
                pairs.append((int(owner), k))
    return pairs


@kernel
def _share_inside(points: Array, box: Array, matrix: Array, margin: float) -> float:
    size, inside = matrix[2, 2], 0
    cos, sin, slack = np.cos(box[5]), np.sin(box[5]), margin / size
    for i in range(len(points)):
        x, y, z = points[i, 0] - matrix[0, 3], points[i, 1] - matrix[1, 3], (points[i, 2] - matrix[2, 3]) / size
        u, v = (matrix[0, 0] * x + matrix[1, 0] * y) / size**2, (matrix[0, 1] * x + matrix[1, 1] * y) / size**2
        u, v = cos * u + sin * v, cos * v - sin * u
        inside += int(
            box[0] - slack < u < box[2] + slack and box[1] - slack < v < box[3] + slack and z < box[4] + 2 * slack
        )
    return inside / len(points)
