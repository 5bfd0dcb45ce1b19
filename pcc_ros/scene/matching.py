"""Pairing this frame's clusters with the tracks of earlier ones, by their boxes from above."""

import numpy as np
from scipy.spatial import KDTree

from pcc_ros.arrays import Array, kernel

_NEAREST = 10  # tracks tried for each cluster


@kernel
def _ranked_pairs(
    boxes: Array, completed: Array, others: Array, others_completed: Array, near: Array, margin: float
) -> Array:
    """Of each box and the others `near` it, the pairs that mostly overlap once grown by `margin`, best first."""
    pairs, scores, count = np.empty((near.size, 2), np.int64), np.empty(near.size), 0
    for i in range(len(boxes)):
        for j in near[i]:
            shared = area = other = 1.0
            for k in range(2):
                shared *= max(min(boxes[i, k + 2], others[j, k + 2]) - max(boxes[i, k], others[j, k]) + 2 * margin, 0)
                area *= boxes[i, k + 2] - boxes[i, k] + 2 * margin
                other *= others[j, k + 2] - others[j, k] + 2 * margin
            iou = shared / (area + other - shared)
            if shared > 0.25 * min(area, other) and iou > 0.06:
                pairs[count, 0], pairs[count, 1] = i, j
                scores[count] = iou * (4 if completed[i] and others_completed[j] else 1)
                count += 1
    return np.asarray(pairs[np.argsort(-scores[:count], kind="mergesort")])


def match(boxes: Array, completed: Array, others: Array, others_completed: Array, margin: float) -> dict[int, int]:
    """The track of each cluster that has one, best overlap first. Two completed objects pair before any others."""
    if len(boxes) == 0 or len(others) == 0:
        return {}
    tree = KDTree(others[:, :2] + others[:, 2:], balanced_tree=False)
    near = np.reshape(tree.query(boxes[:, :2] + boxes[:, 2:], min(_NEAREST, len(others)))[1], (len(boxes), -1))
    track_of: dict[int, int] = {}
    taken = set()
    for cluster, track in _ranked_pairs(boxes, completed, others, others_completed, near, margin).tolist():
        if cluster not in track_of and track not in taken:
            track_of[cluster] = track
            taken.add(track)
    return track_of
