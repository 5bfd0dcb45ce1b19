import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from pcc_ros import InputError, complete_shape, read_cloud
from pcc_ros.cli import main
from pcc_ros.evaluation.paper.metrics import chamfer
from pcc_ros.gan.objects.running import draw_shapes
from pcc_ros.shapes import fuse_shape, generate_shapes, shape_model
from pcc_ros.sim.catalogue import procedural
from pcc_ros.sim.solids import sample_surface
from pcc_ros.training.surfaces import in_unit_sphere
from scenes import needs_cuda


def halved(name):
    """A shape that no model was trained on, facing as ModelNet's do, and its front half."""
    rng = np.random.default_rng(1)
    truth = sample_surface(in_unit_sphere(procedural(name, rng).mesh.triangles.astype(float)), 4096, rng)[0]
    truth *= (-1, -1, 1)
    return truth[2048:][truth[2048:, 1] < 0], truth[:2048]


@pytest.mark.parametrize("name", ["chair", "bed", "car"])
def test_half_an_object_is_completed_reproducibly(name):
    partial, truth = halved(name)
    whole = complete_shape(partial)
    assert (whole.shape, whole.dtype) == ((2048, 3), np.float32)
    assert chamfer(whole, truth) < 0.7 * chamfer(partial, truth)
    assert chamfer(whole, truth) < chamfer(fuse_shape(draw_shapes(shape_model(), [partial])[0], partial), truth)
    assert np.array_equal(whole, complete_shape(np.vstack([partial, [np.nan] * 3])))


def test_a_scan_in_any_unit_and_place_is_completed_there():
    partial, _ = halved("car")
    metres, millimetres = complete_shape(2 * partial + (9, 0, 1)), complete_shape(2000 * partial)
    assert chamfer(metres - (9, 0, 1), millimetres / 1000) < 0.02
    assert KDTree(metres).query(2 * partial + (9, 0, 1))[0].max() < 0.15


@settings(max_examples=10)
@given(st.integers(16, 30_000), st.integers(0, 1000))
def test_fusion_stands_for_the_whole_scan_and_drops_strays_even_beside_a_clump(count, seed):
    rng = np.random.default_rng(seed)
    partial, sheet = np.c_[rng.random((count, 2)), np.zeros(count)], np.c_[rng.random((1500, 2)), np.ones(1500)]
    fused = fuse_shape(np.vstack([np.repeat(partial[:1], 2500, axis=0), sheet, (0.5, 0.5, 0.5)]), partial)
    assert np.isin(fused[:, 2], (0, 1)).all()
    assert KDTree(fused).query(np.vstack([partial, sheet]))[0].max() < 0.12


@pytest.mark.parametrize(
    ("points", "words"),
    [(np.empty((0, 3)), "0 distinct"), (np.ones((99, 3)), "1 distinct"), (np.ones((99, 4)), "shape")],
)
def test_what_is_no_object_is_refused(points, words):
    with pytest.raises(InputError, match=words):
        complete_shape(points)


def test_noise_gives_varied_shapes_that_fill_the_unit_sphere():
    shapes = generate_shapes(12, seed=3)
    assert np.array_equal(shapes, generate_shapes(12, seed=3))
    assert np.linalg.norm(shapes, axis=2).max(axis=1) == pytest.approx(np.ones(12), abs=0.35)
    assert np.median([chamfer(shapes[0], other) for other in shapes[1:]]) > 0.08
    with pytest.raises(InputError, match="count is 10001"):
        generate_shapes(10_001)


def test_the_cli_completes_an_object_and_generates_shapes(tmp_path, capsys):
    partial, _ = halved("chair")
    np.save(tmp_path / "a.npy", partial)
    assert main(["complete", "--object", str(tmp_path / "a.npy"), "-o", str(tmp_path / "b.ply")]) == 0
    assert np.array_equal(read_cloud(tmp_path / "b.ply"), complete_shape(partial))
    assert main(["complete", "--object", str(tmp_path / "a.npy"), "--max-range=3"]) == 1
    assert "--max-range is for scenes" in capsys.readouterr().err
    assert main(["generate", "-n", "3", "--seed", "5", "-o", str(tmp_path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["shapes"] == 3
    assert np.array_equal(read_cloud(tmp_path / "seed5_002.ply"), generate_shapes(3, 5)[2])
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("b.png", "seed5.png"))


@needs_cuda
def test_cuda_completes_an_object_as_the_cpu_does():
    partial, _ = halved("chair")
    assert chamfer(complete_shape(partial, device="cuda"), complete_shape(partial, device="cpu")) < 0.02
