import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from pcc_ros.config import PRESETS
from pcc_ros.gan.views import BASIS, MEASURES, describe, edge_direction
from pcc_ros.geometry import about, transform
from pcc_ros.scene.visibility import range_image

ALONG = np.linspace(0, 1, 60)
CORNER = np.c_[np.r_[4 * ALONG, 0 * ALONG], np.r_[0 * ALONG, 2 * ALONG], np.tile([-1.2, -0.4, -0.8], 40)] + (8, 3, 0)


def view(points):
    image = range_image(np.ascontiguousarray(points.T, np.float32), np.eye(3), np.eye(3))
    height, spans = (points[:, 2] + 1.7).astype(np.float32), np.array([[0, len(points)]])
    features, matrices = describe(points, height, np.arange(len(points)), spans, image, PRESETS["lidar"])
    return features[0], matrices[0]


@given(st.floats(0, np.pi / 2))
def test_the_edge_direction_of_a_corner_is_found(angle):
    xs, ys, _ = np.ascontiguousarray((CORNER @ about(2, angle).T).T, np.float32)
    assert abs((np.degrees(edge_direction(xs, ys, 0.05) - angle) + 45) % 90 - 45) < 1


@given(st.floats(-np.pi, np.pi), st.sampled_from([-1, 1]))
def test_a_view_is_the_same_at_any_bearing_and_in_a_mirror(bearing, mirror):
    moved = (CORNER * (1, mirror, 1)) @ about(2, bearing).T
    here, there = (transform(np.linalg.inv(view(points)[1]), points) for points in (CORNER, moved))
    assert there == pytest.approx(here, abs=0.02)


@pytest.mark.parametrize("count", [117, 118, 119, 120])
def test_basis_features_are_distances_from_a_grid_over_the_box(count):
    features, level_from_view = view(CORNER[:count])
    points, (half_x, half_y, top) = transform(np.linalg.inv(level_from_view), CORNER[:count]), features[:3]
    assert points.max(axis=0) == pytest.approx((half_x, half_y, top), abs=1e-5)
    axes = (
        np.linspace(-half_x, half_x, BASIS),
        np.linspace(-half_y, half_y, BASIS),
        top * (np.arange(BASIS) + 0.7) / (BASIS - 0.3),
    )
    distance = cdist(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3), points).min(axis=1)
    assert features[MEASURES : MEASURES + BASIS**3] == pytest.approx(distance / (distance + 0.1), abs=1e-4)


@given(st.integers(0, 2**32 - 1), st.integers(1, 70))
def test_no_coarse_angle_has_points_closer_to_its_edges_than_the_one_found(seed, count):
    rng = np.random.default_rng(seed)
    points = np.float32(rng.normal(size=(count, 2)) * (2, 0.7) + rng.uniform(-100, 100, 2))

    def closeness(angle):
        turned = points @ about(2, angle)[:2, :2]
        return (1 / (np.minimum(turned - turned.min(axis=0), turned.max(axis=0) - turned).min(axis=1) + 0.1)).sum()

    found = closeness(edge_direction(*np.ascontiguousarray(points.T), 0.1))
    assert found >= 0.999 * max(map(closeness, np.radians(np.arange(0, 90, 5))))
