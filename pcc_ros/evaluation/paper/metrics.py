"""How close an (N, 3) cloud is to the truth, both in the unit sphere."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pcc_ros.arrays import Array
from pcc_ros.errors import needs_extra

THRESHOLD = 0.02  # of the F-score: 1% of the sphere's diameter


def _nearest_distances(points: Array, truth: Array) -> tuple[Array, Array]:
    return np.asarray(KDTree(truth).query(points)[0]), np.asarray(KDTree(points).query(truth)[0])


def chamfer(points: Array, truth: Array) -> float:
    """The mean distance to the nearest point of the other cloud, summed over both directions, and not squared."""
    return float(sum(each.mean() for each in _nearest_distances(points, truth)))


def fscore(points: Array, truth: Array) -> float:
    """The harmonic mean of the shares of each cloud that lie within `THRESHOLD` of the other."""
    precision, recall = ((each < THRESHOLD).mean() for each in _nearest_distances(points, truth))
    return float(2 * precision * recall / max(precision + recall, 1e-12))


def emd(points: Array, truth: Array) -> float:
    """The earth mover's distance: the mean distance moved in the cheapest way of turning one cloud into the other.

    POT's network simplex solves it exactly. For clouds of one size it is the best one-to-one matching.
    """
    with needs_extra("the earth mover's distance", "research"):
        import ot

    return float(ot.emd2([], [], cdist(points, truth), numItermax=10**8))


def unevenness(points: Array) -> float:
    """How much the distance to the next point varies: its standard deviation over its mean.

    A lattice has 0, and independent samples of a surface about 0.52.
    """
    gaps = np.asarray(KDTree(points).query(points, 2)[0])[:, 1]
    return float(gaps.std() / max(gaps.mean(), 1e-12))
