"""Reasons to decline a cluster, and the ones that plain geometry can give."""

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.config import Preset
from pcc_ros.scene.clusters import Candidates

WALL, VEGETATION, MERGED = "wall", "vegetation", "merged"
SPARSE, TOO_LARGE, UNFAMILIAR, NO_FLOOR = "sparse", "too large", "unfamiliar", "no floor"
KINDS = ("object", WALL, VEGETATION, MERGED)  # what the encoder tells apart
REASONS = (None, UNFAMILIAR, *KINDS[1:], SPARSE, TOO_LARGE, NO_FLOOR)  # by number; that of a kind is one more than it
_SPARSE, _TOO_LARGE, _NO_FLOOR = (REASONS.index(reason) for reason in (SPARSE, TOO_LARGE, NO_FLOOR))


@kernel
def screen(candidates: Candidates, floor_found: bool, preset: Preset) -> Array:
    """The number of each candidate's reason not to be shown to the network, or 0."""
    reasons = np.full(len(candidates.start), _NO_FLOOR)
    for k in range(len(reasons) if floor_found else 0):
        length, width, top = candidates.extent[k]
        large = np.hypot(length, width) > 1.15 * preset.max_length or top > preset.max_height
        sparse = candidates.end[k] - candidates.start[k] < preset.min_points
        reasons[k] = _TOO_LARGE if large else _SPARSE if sparse else 0
    return reasons
