"""Tracking on a posed sequence: do predictions hold up from other places, and do they stand still?"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from pcc_ros.completer import Completer
from pcc_ros.evaluation.baselines import outline
from pcc_ros.evaluation.datasets import Posed
from pcc_ros.evaluation.metrics import Figures, FreeSpace, fraction, overlap
from pcc_ros.geometry import inverse, transform


def sequence_figures(frames: Iterable[Posed], completer: Completer, margin: float) -> Figures:
    """Track through `frames`, in a world levelled by the floor of the first."""
    sequence = list(frames)
    level_from_world = completer.complete(sequence[0].points).pose @ inverse(sequence[0].pose)
    completer.reset()
    scenes = [completer.complete(frame.points, level_from_world @ frame.pose, frame.stamp) for frame in sequence]
    spaces = [FreeSpace(frame.points, margin) for frame in sequence]

    by_any, by_each = [], []
    for k, scene in enumerate(scenes):
        others = [j for j in range(max(k - 10, 0), min(k + 11, len(scenes))) if j != k]
        through = np.array([spaces[j].holds(transform(inverse(scenes[j].pose), scene.predicted)) for j in others])
        by_any.append(through.any(axis=0))
        by_each.append(through.ravel())

    outlines = defaultdict(list)
    for k, scene in enumerate(scenes):
        for each in scene.objects:
            if len(each.predicted):
                outlines[each.id].append((k, outline(np.concatenate([each.measured, each.predicted]))))
    steady = [overlap(a, b) for track in outlines.values() for (j, a), (k, b) in pairwise(track) if k == j + 1]
    completed = sum(k + 1 < len(scenes) for track in outlines.values() for k, _ in track)
    return {
        "frames": len(scenes),
        "seen_through_by_any": round(fraction(np.concatenate(by_any)), 3),
        "seen_through_by_each": round(fraction(np.concatenate(by_each)), 3),
        "frame_to_frame_iou": round(float(np.mean(steady)), 3) if steady else 0.0,
        "id_carried_on": round(len(steady) / max(completed, 1), 3),
    }
