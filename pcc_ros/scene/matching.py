"""Pairing this frame's clusters with the tracks of earlier ones, by their boxes from above."""

import numpy as np

from pcc_ros.arrays import Array, kernel


@kernel
def _overlaps(boxes: Array, others: Array, margin: float) -> tuple[Array, Array]:
    """The pairs of boxes that mostly overlap once grown by `margin`, and the IoU of each pair."""
    pairs, scores = np.empty((8 * len(boxes), 2), np.int64), np.empty(8 * len(boxes))
    count = 0
    for i in range(len(boxes)):
        x0, y0, x1, y1 = boxes[i]
        first, area = count, (x1 - x0 + 2 * margin) * (y1 - y0 + 2 * margin)
        for j in range(len(others)):
            width = min(x1, others[j, 2]) - max(x0, others[j, 0]) + 2 * margin
            if width <= 0:
                continue
            shared = width * (min(y1, others[j, 3]) - max(y0, others[j, 1]) + 2 * margin)
            other = (others[j, 2] - others[j, 0] + 2 * margin) * (others[j, 3] - others[j, 1] + 2 * margin)
            score = shared / (area + other - shared)
            if shared > 0.25 * min(area, other) and score > 0.06:
                at = count if count < first + 8 else first + int(scores[first:count].argmin())
                if at == count or score > scores[at]:
                    pairs[at, 0], pairs[at, 1], scores[at] = i, j, score
                    count = max(count, at + 1)
    return pairs[:count], scores[:count]


def match(boxes: Array, completed: Array, others: Array, others_completed: Array, margin: float) -> dict[int, int]:
    """The track of each cluster that has one, best overlap first. Two completed objects pair before any others."""
    pairs, scores = _overlaps(boxes, others, margin)
    scores *= np.where(completed[pairs[:, 0]] & others_completed[pairs[:, 1]], 4, 1)
    track_of: dict[int, int] = {}
    taken = set()
    for cluster, track in pairs[np.argsort(-scores, kind="stable")].tolist():
        if cluster not in track_of and track not in taken:
            track_of[cluster] = track
            taken.add(track)
    return track_of
