"""Each kernel against a plain statement of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from pcc_ros import InputError
from pcc_ros.arrays import sort_by_label
from pcc_ros.config import PRESETS
from pcc_ros.geometry import checked_points, checked_pose, inverse, rigid, transform, turns
from pcc_ros.sampling import rows
from pcc_ros.scene.clouds import Clouds
from pcc_ros.scene.clusters import Candidates, _in_grid_order, _join_neighbours, _nested_labels, choose, find_candidates
from pcc_ros.scene.columns import find_columns
from pcc_ros.scene.evidence import merge_evidence
from pcc_ros.scene.matching import covered, match
from pcc_ros.scene.thin import thin, usable_returns
from pcc_ros.scene.visibility import depth_beyond, range_image, seen_through
from pcc_ros.scene.walls import behind_walls

seeds = st.integers(0, 2**32 - 1)
LIDAR = PRESETS["lidar"]


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.sampled_from([-1, 1]))
def test_turns_is_atan2(y, x, sign):
    error = (turns(y, sign * x) * 360 - np.degrees(np.arctan2(y, sign * x)) + 180) % 360 - 180
    assert abs(error) < 0.1


@given(seeds)
def test_transform_is_a_matrix_product_that_inverse_undoes(seed):
    rng = np.random.default_rng(seed)
    pose, points = (
        rigid(Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.normal(size=3)),
        rng.normal(size=(9, 3)),
    )
    assert transform(pose, points) == pytest.approx(points @ pose[:3, :3].T + pose[:3, 3])
    assert transform(inverse(pose), transform(pose, points)) == pytest.approx(points)


@given(st.lists(st.integers(-1, 5), max_size=40))
def test_sort_by_label_groups_indices_in_order(labels):
    labels = np.array(labels, np.int64)
    order, starts = sort_by_label(labels, 6)
    for k in range(6):
        assert order[starts[k] : starts[k + 1]].tolist() == np.flatnonzero(labels == k).tolist()


@given(seeds)
def test_usable_returns_are_finite_in_range_and_off_the_robot(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 3, (200, 3))
    points[rng.integers(200, size=30), rng.integers(3, size=30)] = rng.choice([np.nan, np.inf, -1e38, 1e300], 30)
    points[:5] = rng.choice([0, 1e-42], (5, 3))
    points = checked_points(points)
    ranges = np.linalg.norm(points.astype(float), axis=1)
    wanted = (ranges > 0.01) & (ranges <= 6) & ~(np.abs(points) < 1).all(axis=1)
    assert np.array_equal(usable_returns(points, 6.0, np.array([-1.0, -1, -1, 1, 1, 1])).T, points[wanted])


@given(seeds)
def test_thin_keeps_the_highest_point_of_every_voxel(seed):
    points = np.random.default_rng(seed).normal(0, 0.6, (500, 3)).astype(np.float32)
    voxel = np.unique(np.floor(points / 0.25), axis=0, return_inverse=True)[1].ravel()
    wanted = [np.flatnonzero(voxel == k)[points[voxel == k, 2].argmax()] for k in range(voxel.max() + 1)]
    assert sorted(thin(np.ascontiguousarray(points.T), np.eye(3), 0.25)) == sorted(wanted)


def random_columns(seed):
    points = np.random.default_rng(seed).uniform((5, -3, 0.4), (12, 3, 1.8), (400, 3))
    return find_columns(points, points[:, 2].astype(np.float32), np.zeros(400, bool), LIDAR)


@given(seeds)
def test_touching_columns_are_the_connected_components(seed):
    columns = random_columns(seed)
    cells = np.c_[np.divmod(columns.cell, columns.width)]
    wanted = connected_components(cdist(cells, cells) <= 2)[1]
    labels = _nested_labels(columns, np.ones(len(cells), bool), LIDAR)[1]
    assert np.array_equal(labels[:, None] == labels, wanted[:, None] == wanted)


@given(seeds)
def test_candidates_nest_and_the_chosen_ones_share_no_point(seed):
    columns = random_columns(seed)
    found = find_candidates(columns, np.ones(len(columns.top), bool), LIDAR)
    for k, above in enumerate(found.parent):
        assert above == -1 or (above > k and found.start[above] <= found.start[k] < found.end[k] <= found.end[above])
    chosen = choose(found, np.random.default_rng(seed).random(len(found.start)))
    members = np.concatenate([found.order[found.start[k] : found.end[k]] for k in chosen])
    assert len(members) == len(set(members)) > 0


@pytest.mark.parametrize(("worth", "chosen"), [((0.8, 0.8, 0.1), [0, 1]), ((0.8, 0.8, 0.79), [2]), ((0, 0, 0), [2])])
def test_a_cluster_is_split_only_if_its_parts_are_clearly_better(worth, chosen):
    halves = Candidates(
        np.arange(20), np.array([0, 10, 0]), np.array([10, 20, 20]), np.array([2, 2, -1]), np.zeros((3, 3))
    )
    assert choose(halves, np.array(worth, float)).tolist() == chosen


def test_space_is_seen_through_before_a_return_hidden_behind_it_and_unknown_without_one():
    y, z = np.mgrid[-2:2:0.02, -1:1:0.35].reshape(2, -1)  # beams two degrees apart
    image = range_image(np.array([np.full_like(y, 10), y, z], np.float32), np.eye(3), np.eye(3))
    before, on, behind, aside = depth_beyond(image, np.array([[5, 0, 0.1], [10, 0, 0.2], [12, 0, 0], [0, 5, 0]]), LIDAR)
    assert before > 1 > on > -1 > behind
    assert np.isnan(aside)


def test_a_wall_parts_a_prediction_from_its_object_whichever_side_that_is_on():
    wall, points = np.array([[-1.0, 0, 3, -2, 2]]), np.array([[2.9, 0, 0], [3.1, 0, 0], [3.1, 9, 0]])
    behind = behind_walls(*Clouds.of([points, points]), np.array([[2.5, 0, 0], [4.0, 0, 0]]), wall)
    assert behind.reshape(2, 3).tolist() == [[False, True, False], [True, False, False]]


def test_a_track_goes_to_the_cluster_that_overlaps_it_most():
    clusters, tracks = np.array([[0, 0, 1, 1], [1, 0, 4, 2], [9, 9, 10, 10.0]]), np.array([[0, 0, 4, 2.0]])
    assert match(clusters, np.ones(3, bool), tracks, np.ones(1, bool), 0.1) == [-1, 0, -1]


def random_boxes(rng, count):
    low = rng.uniform(0, 4, (count, 2))
    return np.c_[low, low + rng.uniform(0.5, 3, (count, 2))]


@given(seeds, st.integers(0, 30), st.integers(0, 30))
def test_matching_takes_the_best_of_all_pairs_first(seed, count, track_count):
    rng = np.random.default_rng(seed)
    boxes, others = random_boxes(rng, count), random_boxes(rng, track_count)
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(boxes[:, None, :2], others[:, :2])
    shared, (a, b) = sides.clip(0).prod(axis=2), ((each[:, 2:] - each[:, :2]).prod(axis=1) for each in (boxes, others))
    iou, wanted = shared / (a[:, None] + b - shared), [-1] * count
    iou *= (iou > 0.06) & (shared > 0.25 * np.minimum(a[:, None], b))
    while iou.any():
        i, j = np.unravel_index(iou.argmax(), iou.shape)
        wanted[i], iou[i], iou[:, j] = j, 0, 0
    assert match(boxes, np.ones(count, bool), others, np.ones(track_count, bool), 0.0) == wanted
    assert np.array_equal(covered(boxes, others), (shared > 0.6 * a[:, None]).any(axis=1))


@given(seeds, st.lists(st.integers(0, 9), max_size=6))
def test_clouds_do_together_what_each_would_alone(seed, sizes):
    rng = np.random.default_rng(seed)
    parts, offset = [rng.normal(size=(size, 3)) for size in sizes], rng.normal(size=3)
    clouds = Clouds.of(parts)
    kept = clouds.where(clouds.points[:, 2] > 0).moved(offset)
    for part, left, box in zip(parts, kept.split(), clouds.boxes(), strict=True):
        assert np.array_equal(left, part[part[:, 2] > 0] + offset)
        assert np.array_equal(box, np.r_[part[:, :2].min(0, initial=np.inf), part[:, :2].max(0, initial=-np.inf)])


@given(seeds)
def test_merged_evidence_is_the_highest_point_of_each_voxel_above_the_ground(seed):
    points, earlier = np.random.default_rng(seed).random((2, 200, 3)).astype(np.float32).astype(float)
    merged, ground_z = merge_evidence(points, (points[:, 2] - 0.25).astype(np.float32), earlier, 0.25, 0.25)
    both = np.r_[points, earlier[earlier[:, 2] > 0.5]]
    assert ground_z == pytest.approx(0.25)
    assert np.array_equal(merged, both[thin(rows(both), np.eye(3), 0.25)])


@given(seeds)
def test_nothing_is_seen_through_above_or_below_the_beams(seed):
    rng = np.random.default_rng(seed)
    azimuth, elevation = rng.uniform(-np.pi, np.pi, 50_000), rng.uniform(-np.pi / 2, np.pi / 2, 50_000)
    rays = np.c_[np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
    off_centre = np.abs(elevation - rng.uniform(-1.4, 1.4))
    image = range_image(rows(10 * rays[off_centre < 0.2], 50_000), np.eye(3), np.eye(3))
    assert seen_through(image, 5 * rays[off_centre < 0.2], LIDAR).all()
    assert not seen_through(image, 5 * rays[off_centre > 0.27], LIDAR).any()
    assert np.isnan(depth_beyond(image, 5 * rays[off_centre > 0.27], LIDAR)).all()


@given(seeds, st.sampled_from([2.0, 3.2, 9.0]), st.sampled_from([1, 3, 20]))
def test_columns_within_any_reach_are_joined(seed, reach, rows_apart):
    points = np.random.default_rng(seed).uniform((5, -reach, 0.4), (5 + 2 * reach, reach, 1.8), (60, 3))
    points[:, 1] -= points[:, 1] % (rows_apart * LIDAR.voxel)  # fewer rows have longer runs, with gaps in them
    columns = find_columns(points, points[:, 2].astype(np.float32), np.zeros(60, bool), LIDAR)
    cells, parent = np.c_[np.divmod(columns.cell, columns.width)], np.arange(len(columns.cell))
    _join_neighbours(parent, *_in_grid_order(columns, np.ones(len(cells), bool)), columns.width, reach)
    while (parent != parent[parent]).any():
        parent = parent[parent]
    wanted = connected_components(cdist(cells, cells) <= reach)[1]
    assert np.array_equal(parent[:, None] == parent, wanted[:, None] == wanted)


@given(seeds, st.integers(0, 15), st.sampled_from([np.nan, np.inf, 1e10, -3.0]))
def test_a_pose_is_refused_for_any_one_wild_entry_or_a_mirror(seed, entry, value):
    pose = rigid(Rotation.from_rotvec(np.random.default_rng(seed).normal(size=3)).as_matrix(), (1, 2, 3))
    assert np.array_equal(checked_pose(np.asfortranarray(pose)), pose)
    damaged = pose.copy()
    damaged.flat[entry] = 1e10 if value == -3 and entry in (3, 7, 11) else value
    for bad in (damaged, pose @ np.diag([1, -1, 1, 1])):
        with pytest.raises(InputError, match="not a rigid"):
            checked_pose(bad)
