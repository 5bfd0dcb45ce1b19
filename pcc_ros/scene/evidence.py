"""Adding up what several views measured of one object."""

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import Preset
from pcc_ros.sampling import rows
from pcc_ros.scene.thin import thin

_UPRIGHT = np.eye(3)


def merge_evidence(points: Array, height: Array, earlier: Array, preset: Preset) -> tuple[Array, Array]:
    """A cluster's (N, 3) level-frame points and heights with earlier points added, one to a voxel."""
    ground_z = (points[:, 2] - height).mean()
    both = np.concatenate([points, earlier[earlier[:, 2] > ground_z + preset.clearance]])
    both = both.take(thin(rows(both, len(both)), _UPRIGHT, preset.voxel), axis=0)
    return both, (both[:, 2] - ground_z).astype(np.float32)
