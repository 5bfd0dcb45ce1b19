"""Pairing this frame's clusters with the tracks of earlier ones, by their boxes from above."""

import numpy as np

from pcc_ros.arrays import Array, inlined, kernel


@inlined
def _fit(box: Array, other: Array) -> float:
    """The IoU of two boxes, or 0 if too little of them overlaps for them to be one thing."""
    shared = area = other_area = 1.0
    for k in range(2):
        shared *= max(min(box[k + 2], other[k + 2]) - max(box[k], other[k]), 0)
        area, other_area = area * (box[k + 2] - box[k]), other_area * (other[k + 2] - other[k])
    iou = shared / (area + other_area - shared)
    return iou if shared > 0.25 * min(area, other_area) and iou > 0.06 else 0.0


@kernel
def _overlaps(boxes: Array, is_track: Array, found: Array) -> int:
    """Count the pairs of a cluster and a track that fit, and put their places and IoU in `found` while it has room.

    The boxes are in order of their lowest x.
    """
    count = 0
    for a in range(len(boxes)):
        for b in range(a + 1, len(boxes)):
            if boxes[b, 0] > boxes[a, 2]:
                break
            close = (boxes[b, 1] < boxes[a, 3]) & (boxes[a, 1] < boxes[b, 3]) & (is_track[a] != is_track[b])
            iou = _fit(boxes[a], boxes[b]) if close else 0.0
            if iou > 0:
                if count < len(found):
                    found[count, 0], found[count, 1], found[count, 2] = a, b, iou
                count += 1
    return count


def match(boxes: Array, completed: Array, others: Array, others_completed: Array, margin: float) -> list[int]:
    """Each cluster's track or -1, best overlap first. Two completed objects pair before any others."""
    grown = np.concatenate([boxes, others]) + np.array([-margin, -margin, margin, margin])
    order, found = grown[:, 0].argsort(), np.empty((2 * len(grown), 3))
    while (count := _overlaps(grown.take(order, axis=0), order >= len(boxes), found)) > len(found):
        found = np.empty((count, 3))
    pairs = np.sort(order[found[:count, :2].astype(int)], axis=1) - (0, len(boxes))
    scores = found[:count, 2] * np.where(completed[pairs[:, 0]] & others_completed[pairs[:, 1]], 4, 1)
    track_of, taken = [-1] * len(boxes), set()
    for cluster, track in pairs[np.argsort(-scores, kind="stable")].tolist():
        if track_of[cluster] < 0 and track not in taken:
            track_of[cluster] = track
            taken.add(track)
    return track_of


@kernel
def covered(boxes: Array, others: Array) -> Array:
    """Which boxes lie mostly within one of the others."""
    found = np.zeros(len(boxes), np.bool_)
    for i, (x0, y0, x1, y1) in enumerate(boxes):
        for u0, v0, u1, v1 in others:
            shared = max(min(x1, u1) - max(x0, u0), 0) * max(min(y1, v1) - max(y0, v0), 0)
            found[i] |= shared > 0.6 * (x1 - x0) * (y1 - y0)
    return found
