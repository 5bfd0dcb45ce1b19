"""Tracking on a posed sequence: do predictions hold up from other places, and do they stand still?"""

from pathlib import Path

import numpy as np

from pcc_ros.completer import Completer
from pcc_ros.evaluation.metrics import FreeSpace, fraction
from pcc_ros.evaluation.tallies import Steadiness
from pcc_ros.geometry import inverse, transform
from pcc_ros.recordings.frames import read_folder


def sequence_figures(folder: Path, completer: Completer, margin: float) -> dict[str, float | None]:
    """Track through a folder of frames, and hold each frame's prediction against the ten before and after it."""
    completer.reset()
    scenes, spaces, steadiness = [], [], Steadiness()
    for shot in read_folder(folder):
        scenes.append(completer.complete(*shot))
        spaces.append(FreeSpace(shot.points, margin))
        steadiness.add(scenes[-1])
    by_any, by_each = [], []
    for k, scene in enumerate(scenes):
        others = [j for j in range(max(k - 10, 0), min(k + 11, len(scenes))) if j != k]
        through = np.array([spaces[j].holds(transform(inverse(scenes[j].pose), scene.predicted)) for j in others])
        by_any.append(through.any(axis=0))
        by_each.append(through.ravel())
    return {
        "frames": len(scenes),
        "seen_through_by_any": round(fraction(np.concatenate(by_any)), 3),
        "seen_through_by_each": round(fraction(np.concatenate(by_each)), 3),
        **steadiness.summary(),
    }
