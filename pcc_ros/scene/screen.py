"""Reasons to decline a cluster, and the ones that plain geometry can give."""

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import Preset
from pcc_ros.scene.clusters import Candidates

WALL, VEGETATION, MERGED = "wall", "vegetation", "merged"
SPARSE, TOO_LARGE, UNFAMILIAR, NO_FLOOR = "sparse", "too large", "unfamiliar", "no floor"
KINDS = ("object", WALL, VEGETATION, MERGED)  # what the encoder tells apart
_BY_FLAGS = np.array(["", SPARSE, TOO_LARGE, TOO_LARGE], object)


def screen(candidates: Candidates, preset: Preset) -> Array:
    """Each candidate's reason not to be shown to the network, or an empty string."""
    length, width, top = candidates.extent.T
    large = (np.hypot(length, width) > 1.15 * preset.max_length) | (top > preset.max_height)
    sparse = candidates.end - candidates.start < preset.min_points
    return np.asarray(_BY_FLAGS.take(2 * large + sparse))
