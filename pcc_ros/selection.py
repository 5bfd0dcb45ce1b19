"""Which clusters are objects, and which of those to complete."""

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.config import Preset
from pcc_ros.gan.inference import Assessment, Code, Network
from pcc_ros.gan.views import Views, describe
from pcc_ros.scene.clusters import choose
from pcc_ros.scene.objects import Cluster, bounding_boxes, wall_clusters
from pcc_ros.scene.screen import KINDS, NO_FLOOR, UNFAMILIAR, WALL, screen
from pcc_ros.scene.segment import Segments

_REASONS = np.array([UNFAMILIAR, *KINDS[1:]], object)


def select(
    segments: Segments, network: Network, min_confidence: float, preset: Preset
) -> tuple[list[Cluster], dict[Cluster, Code]]:
    """Disjoint clusters, each declined or accepted, and the codes of the accepted ones."""
    candidates = segments.candidates
    reasons = screen(candidates, preset) if segments.floor_found else np.full(len(candidates.start), NO_FLOOR, object)
    shown = np.flatnonzero(reasons == "")
    spans = candidates.spans(shown)
    views = describe(segments.points, segments.height, candidates.order, spans, segments.image, preset)
    assessment = network.assess(views, min_confidence)

    confidence = np.zeros(len(reasons))
    confidence[shown] = assessment.confidence
    accepted = _accepted(assessment, views, min_confidence)
    reasons[shown] = np.where(accepted, "", _REASONS[assessment.kind])
    chosen = choose(candidates, np.where(reasons == "", confidence, 0.0))

    decided = zip(candidates.spans(chosen).tolist(), reasons[chosen].tolist(), confidence[chosen].tolist(), strict=True)
    clusters = [Cluster(candidates.order[start:end], reason or None, sure) for (start, end), reason, sure in decided]
    rows = np.searchsorted(shown, chosen).tolist()
    codes = {each: assessment.code(row) for each, row in zip(clusters, rows, strict=True) if each.declined is None}
    clusters = _absorb_parts(clusters, codes, segments.points, preset)
    return clusters + wall_clusters(segments, WALL), {each: codes[each] for each in clusters if each in codes}


def _accepted(assessment: Assessment, views: Views, min_confidence: float) -> Array:
    """Confident enough, and worth the risk. A scan that shows most of the footprint already has little to gain.

    The risk allowed follows from the one setting: at its default 7%, or 16% where much is hidden.
    """
    box, (half_length, half_width) = assessment.codes.box, views.features[:, :2].T
    much_hidden = 4 * half_length * half_width < 0.6 * (box[:, 2] - box[:, 0]) * (box[:, 3] - box[:, 1])
    allowed = (1 - min_confidence) ** np.where(much_hidden, 1.7, 2.5)
    return np.asarray((assessment.confidence >= min_confidence) & (assessment.risk <= allowed))


def reconsider(
    evidence: dict[Cluster, Array], segments: Segments, network: Network, preset: Preset
) -> dict[Cluster, Code]:
    """Encode objects again from the points of all their views. Returns the codes that are no worse for it."""
    if not evidence:
        return {}
    sizes = [len(points) for points in evidence.values()]
    ends = np.cumsum(sizes)
    points = np.concatenate(list(evidence.values()))
    spans, height = np.stack([ends - sizes, ends], axis=1), segments.ground.heights(points, preset)
    assessment = network.assess(describe(points, height, np.arange(len(points)), spans, segments.image, preset))
    codes = {}
    for row, (cluster, confidence) in enumerate(zip(evidence, assessment.confidence.tolist(), strict=True)):
        if confidence > cluster.confidence - 0.05:
            cluster.confidence, codes[cluster] = max(confidence, cluster.confidence), assessment.code(row)
    return codes


def _absorb_parts(clusters: list[Cluster], codes: dict[Cluster, Code], points: Array, preset: Preset) -> list[Cluster]:
    """Give an object the clusters inside its predicted box: a far leg, a seat behind glass, a half behind a pole."""
    if not codes:
        return clusters
    boxes, absorbed = bounding_boxes(points, clusters), set()
    for owner in sorted(codes, key=lambda each: -each.confidence * len(each.members) ** 0.25):
        if owner in absorbed:
            continue
        _, box, level_from_view = codes[owner]
        for k in _within_reach(boxes, box, level_from_view).tolist():
            part = clusters[k]
            if part is owner or part in absorbed or len(part.members) > 2 * len(owner.members):
                continue
            if _share_inside(points, part.members, box, level_from_view, preset.voxel) > 0.75:
                owner.members = np.concatenate([owner.members, part.members])
                absorbed.add(part)
    return [each for each in clusters if each not in absorbed]


@kernel
def _within_reach(boxes: Array, box: Array, matrix: Array) -> Array:
    """Which of the level-frame `boxes` have their centre in the circle around an object's predicted box."""
    radius = matrix[2, 2] * np.hypot(max(-box[0], box[2]), max(-box[1], box[3]))
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2 - matrix[0, 3], (boxes[:, 1] + boxes[:, 3]) / 2 - matrix[1, 3]
    return np.flatnonzero(x * x + y * y < radius**2)


@kernel
def _share_inside(points: Array, members: Array, box: Array, matrix: Array, margin: float) -> float:
    size, inside = matrix[2, 2], 0
    cos, sin, slack = np.cos(box[5]), np.sin(box[5]), margin / size
    for i in members:
        x, y, z = points[i, 0] - matrix[0, 3], points[i, 1] - matrix[1, 3], (points[i, 2] - matrix[2, 3]) / size
        u, v = (matrix[0, 0] * x + matrix[1, 0] * y) / size**2, (matrix[0, 1] * x + matrix[1, 1] * y) / size**2
        u, v = cos * u + sin * v, cos * v - sin * u
        inside += int(
            box[0] - slack < u < box[2] + slack and box[1] - slack < v < box[3] + slack and z < box[4] + 2 * slack
        )
    return inside / len(members)
