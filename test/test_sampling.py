import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from pcc_ros.sampling import farthest_points, fuse, knn_inliers, nearest_squared, rows

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_nearest_squared_is_the_least_distance(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 50, 3))
    assert nearest_squared(rows(a), rows(b)) == pytest.approx(cdist(a, b).min(axis=1) ** 2, abs=1e-5)


@given(seeds)
def test_each_sampled_point_is_the_farthest_from_those_before(seed):
    points = np.random.default_rng(seed).normal(size=(200, 3))
    chosen = farthest_points(rows(points), np.full(200, 1e9, np.float32), 30, 0.0)
    for k in range(1, 30):
        gaps = cdist(points, points[chosen[:k]]).min(axis=1)
        assert gaps[chosen[k]] > 0.998 * gaps.max()


@given(seeds)
def test_outliers_are_those_with_a_far_tenth_neighbour(seed):
    points = np.random.default_rng(seed).standard_t(3, (300, 3))
    tenth = KDTree(points).query(points, 11)[0][:, -1]
    limit = 2.3 * tenth[::5].mean()
    clear = np.abs(tenth / limit - 1) > 0.01
    assert np.array_equal(knn_inliers(rows(points), 300)[clear], (tenth <= limit)[clear])


def test_a_sparse_side_is_kept_in_whatever_order_its_points_come():
    rng = np.random.default_rng(0)
    across = np.r_[rng.uniform(0, 0.3, 500), rng.uniform(0.3, 1.5, 400)]
    sheet = np.c_[across, rng.random(900), np.zeros(900)]
    assert min(knn_inliers(rows(rng.permutation(sheet)), 900).mean() for _ in range(200)) > 0.98


def test_fusion_adds_only_evenly_spaced_inliers_away_from_the_scan():
    sheet = np.c_[np.random.default_rng(0).random((900, 2)), np.zeros(900)]
    measured, generated = sheet[sheet[:, 0] < 0.3], np.vstack([sheet, [(0.5, 0.5, 3)]])
    added = fuse(generated, measured, 0.05)
    assert (added[:, 2] == 0).all()
    assert min(pdist(added).min(), cdist(added, measured).min()) > 0.049
    assert cdist(sheet, np.vstack([added, measured])).min(axis=1).max() < 0.051
    assert fuse(generated[:0], measured, 0.05).shape == (0, 3)
