import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from pcc_ros.evaluation.baselines import box as fitted_box
from pcc_ros.evaluation.baselines import outline, shadow
from pcc_ros.evaluation.metrics import overlap
from pcc_ros.sim.catalogue import catalogue
from pcc_ros.sim.layouts import FURNITURE, Layout
from pcc_ros.sim.raycast import build_mesh, cast
from pcc_ros.sim.shapes import make_shape
from pcc_ros.sim.solids import box
from pcc_ros.sim.world import block
from pcc_ros.training.outlines import DIRECTIONS, outline_iou
from scenes import CAMERA, LIDAR, body, look


@given(st.integers(0, 10_000), st.integers(1, 70))
def test_casting_finds_the_first_of_all_triangles(seed, count):
    rng = np.random.default_rng(seed)
    mesh, rays, origin = build_mesh(rng.normal(size=(count, 3, 3))), rng.normal(size=(40, 3)), rng.normal(size=3)
    a, b, c = mesh.triangles.astype(float).transpose(1, 0, 2)
    systems = np.stack(np.broadcast_arrays(-rays[:, None], b - a, c - a), axis=-1)
    t, u, v = np.moveaxis(
        np.linalg.solve(systems, np.broadcast_to(origin - a, systems.shape[:-1])[..., None])[..., 0], -1, 0
    )
    reach = np.full(40, np.inf)
    cast(mesh, origin[None], rays, 0.0, reach)
    assert reach == pytest.approx(
        np.where((t > 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf).min(axis=1), rel=1e-3
    )


def test_a_camera_reports_depth_along_z_with_noise():
    points, _, _ = look([block("wall", (3.1, 0, 0), (0.2, 50, 50))], CAMERA, (0, 0, 20), floor=False)
    assert points[:, 2].mean() == pytest.approx(3, abs=0.001)
    assert 0.018 < points[:, 2].std() < 0.03


def test_glass_lets_rays_through_and_dark_paint_loses_them():
    plain, glazed, dark = (
        len(look([body("car", 8, 0, **more)], LIDAR, (0, 0, 1.7))[2][0])
        for more in ({}, {"clear_glass": 1.0}, {"dropout": 0.5})
    )
    assert glazed < 0.95 * plain
    assert dark == pytest.approx(plain / 2, rel=0.1)


def test_the_surface_leaves_out_inner_faces():
    surface = make_shape(
        "crate", np.concatenate([box((-1, 1), (-1, 1), (0, 2)), box((-0.5, 0.5), (-0.5, 0.5), (0.5, 1))])
    ).surface
    offsets = surface[:, :3] - (0, 0, 1)
    assert np.abs(offsets).max(axis=1) == pytest.approx(1, abs=1e-4)
    assert (offsets * surface[:, 3:]).sum(axis=1) == pytest.approx(1, abs=1e-4)


def test_placed_bodies_do_not_overlap():
    rng = np.random.default_rng(0)
    layout = Layout(catalogue(rng, 1), rng)
    layout.scatter(FURNITURE | {"bush": 0}, 60, (-3, 3), (-3, 3))
    outlines = [outline(each.surface()) for each in layout.bodies]
    assert 10 < len(outlines) < 60
    assert shapely.union_all(outlines).area == pytest.approx(sum(each.area for each in outlines))


@given(st.integers(0, 10_000))
def test_the_iou_that_confidence_learns_is_that_of_the_outlines(seed):
    a, b = np.random.default_rng(seed).uniform(-1, 1, (2, 40, 2)) * [[(1, 0.6)], [(0.7, 1)]]
    reaches = ((points @ DIRECTIONS.T).max(axis=0, keepdims=True).astype(np.float32) for points in (a, b))
    assert outline_iou(*reaches)[0] == pytest.approx(
        overlap(outline(a), outline(b)), abs=0.08
    )  # 16 sides stand outside a hull


def test_the_rivals_grow_a_face_away_from_the_sensor():
    face = np.c_[np.full(20, 100.0), np.linspace(-1, 1, 20)]
    for rival in (fitted_box, shadow):
        assert overlap(rival(face, np.zeros(2), 1.5), shapely.box(100, -1, 101.5, 1)) > 0.96
