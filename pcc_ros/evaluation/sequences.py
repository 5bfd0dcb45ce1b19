"""Tracking on a posed sequence: do predictions hold up from other places, and do they stand still?"""

from collections.abc import Iterable

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.completer import Completer
from pcc_ros.evaluation.metrics import FreeSpace, fraction, stacked
from pcc_ros.evaluation.tallies import Steadiness
from pcc_ros.geometry import inverse, transform
from pcc_ros.recordings.frames import Shot


def sequence_figures(shots: Iterable[Shot], completer: Completer, margin: float) -> dict[str, float | None]:
    """Track through a sequence, and hold each frame's prediction against the ten before and after it."""
    completer.reset()
    scenes, spaces, steadiness = [], [], Steadiness()
    for shot in shots:
        scenes.append(completer.complete(*shot))
        spaces.append(FreeSpace(shot.points, margin))
        steadiness.add(scenes[-1])

    def seen_through(clouds: list[Array]) -> float:
        flags = []
        for k, cloud in enumerate(clouds):
            others = [j for j in range(max(k - 10, 0), min(k + 11, len(scenes))) if j != k]
            flags.append(np.any([spaces[j].holds(transform(inverse(scenes[j].pose), cloud)) for j in others], axis=0))
        return round(fraction(np.concatenate(flags)), 3)

    # What was really measured of the same objects shows how much is down to noise and to errors in the poses.
    measured = [stacked(each.measured for each in scene.objects if each.declined is None) for scene in scenes]
    return {
        "frames": len(scenes),
        "seen_through": seen_through([scene.predicted for scene in scenes]),
        "measured_seen_through": seen_through(measured),
        **steadiness.summary(),
    }
