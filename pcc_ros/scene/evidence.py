"""Adding up what several views measured of one object."""

import numpy as np

from pcc_ros.arrays import Array, kernel
from pcc_ros.scene.thin import thin


@kernel
def merge_evidence(points: Array, height: Array, earlier: Array, clearance: float, voxel: float) -> tuple[Array, float]:
    """A cluster's (N, 3) level-frame points with the earlier ones that clear the ground, one to a voxel.

    Also gives the z of the ground under it, from the `height` of each of its own points.
    """
    both, count, ground_z = np.empty((3, len(points) + len(earlier)), np.float32), len(points), 0.0
    for i in range(len(points)):
        both[0, i], both[1, i], both[2, i] = points[i, 0], points[i, 1], points[i, 2]
        ground_z += (points[i, 2] - height[i]) / len(points)
    for i in range(len(earlier)):
        source, j = (earlier, i) if earlier[i, 2] > ground_z + clearance else (points, 0)  # a repeat is thinned away
        both[0, count + i], both[1, count + i], both[2, count + i] = source[j, 0], source[j, 1], source[j, 2]
    kept = thin(both, np.eye(3), voxel)
    merged = np.empty((len(kept), 3))
    for k, i in enumerate(kept):
        source, j = (points, i) if i < count else (earlier, i - count)
        merged[k, 0], merged[k, 1], merged[k, 2] = source[j, 0], source[j, 1], source[j, 2]
    return merged, ground_z
