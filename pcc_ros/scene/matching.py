"""Pairing this frame's clusters with the tracks of earlier ones, by their boxes from above."""

import numpy as np
from scipy.spatial import KDTree

from pcc_ros.arrays import Array

_NEAREST = 10  # tracks tried for each cluster


def _overlaps(boxes: Array, others: Array, margin: float) -> tuple[Array, Array]:
    """The pairs of boxes that mostly overlap once grown by `margin`, and the IoU of each pair."""
    count = min(_NEAREST, len(others))
    near = KDTree(others[:, :2] + others[:, 2:]).query(boxes[:, :2] + boxes[:, 2:], count)[1]
    pairs = np.c_[np.repeat(np.arange(len(boxes)), count), np.ravel(near)]
    a, b = boxes[pairs[:, 0]], others[pairs[:, 1]]
    shared = (np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2]) + 2 * margin).clip(0).prod(axis=1)
    area, other = ((each[:, 2:] - each[:, :2] + 2 * margin).prod(axis=1) for each in (a, b))
    scores = shared / (area + other - shared)
    close = (shared > 0.25 * np.minimum(area, other)) & (scores > 0.06)
    return pairs[close], scores[close]


def match(boxes: Array, completed: Array, others: Array, others_completed: Array, margin: float) -> dict[int, int]:
    """The track of each cluster that has one, best overlap first. Two completed objects pair before any others."""
    if len(boxes) == 0 or len(others) == 0:
        return {}
    pairs, scores = _overlaps(boxes, others, margin)
    scores *= np.where(completed[pairs[:, 0]] & others_completed[pairs[:, 1]], 4, 1)
    track_of: dict[int, int] = {}
    taken = set()
    for cluster, track in pairs[np.argsort(-scores, kind="stable")].tolist():
        if cluster not in track_of and track not in taken:
            track_of[cluster] = track
            taken.add(track)
    return track_of
