import json

import numpy as np
import pytest
import trimesh

from meshes import stool
from pcc_ros import InputError, complete_shape
from pcc_ros.cli import main
from pcc_ros.evaluation.metrics import within
from pcc_ros.gan.weights import FORMAT, SHIPPED, SHIPPED_OBJECT
from pcc_ros.geometry import transform
from pcc_ros.io.store import load_arrays
from pcc_ros.training.dataset import Meshes, prepare
from pcc_ros.training.outlines import DIRECTIONS
from pcc_ros.training.recipe import SceneRecipe
from pcc_ros.training.self_labels import Labeller
from scenes import LIDAR, body, look


def drive_past(lidar, bodies_at, tracked=True):
    labeller = Labeller(0)
    for step, x in enumerate(np.arange(0, 24, 1.5)):
        points, pose, _ = look(bodies_at(step), LIDAR, (x, 0, 1.7))
        stamp = 0.3 * step if tracked else None
        labeller.add(lidar, points, lidar.complete(points, pose if tracked else None, stamp), stamp, viewed=step < 2)
    return labeller.result()


def test_an_early_view_is_labelled_with_what_later_views_measured(lidar):
    car = body("car", 14, 3, np.pi / 2)
    surfaces, samples = drive_past(lidar, lambda step: [car])
    assert np.ptp(surfaces[:, :, :2], axis=1).max(axis=1) == pytest.approx(
        np.full(len(surfaces), car.size[1]), abs=0.25
    )
    for shape, matrix, seen in zip(samples["shape"], samples["view_from_shape"], samples["seen"], strict=True):
        slack = (transform(matrix, surfaces[shape, :, :3])[:, :2] @ DIRECTIONS.T).max(axis=0) - seen
        assert -0.12 < slack.min() < slack.max()
    assert len(samples["kind"]) > 2  # the frames themselves, and copies with parts cut away


def test_frames_without_poses_label_themselves_and_empty_ones_are_refused(lidar):
    car = body("car", 9, 3, 1)
    surfaces, _ = drive_past(lidar, lambda step: [car], tracked=False)
    assert np.ptp(surfaces[0, :, :2], axis=0).max() == pytest.approx(car.size[1], abs=0.6)
    with pytest.raises(InputError, match="no object that the model completes"):
        drive_past(lidar, lambda step: [])


def test_own_meshes_are_placed_in_the_scenes_at_their_size(tmp_path):
    trimesh.creation.box((10, 20, 15)).export(tmp_path / "a.obj")
    (tmp_path / "sizes.csv").write_text("file,height\na,0.9")
    dataset = prepare(Meshes(own=tmp_path, adapting=True), tmp_path / "views", SceneRecipe(views=200, shapes=2), 1)
    (own,) = np.flatnonzero(np.abs(np.ptp(dataset.surfaces[:, :, :3], axis=1) - (0.6, 1.2, 0.9)).max(axis=1) < 0.02)
    assert (dataset.training["shape"] == own).sum() > 5


def test_pcc_train_adapts_the_shipped_model_to_a_recording(data, tmp_path, capsys):
    small = ["--views=100", "--shapes=2", "--steps=2", "--batch=16", "--workers=1", "--json"]
    assert main(["train", "--scans", str(data / "semantic_kitti"), f"--out={tmp_path}", *small]) == 0
    arrays, notes = load_arrays(tmp_path / json.loads(capsys.readouterr().out)["weights"], FORMAT)
    shipped = load_arrays(SHIPPED, FORMAT)
    assert notes["started_from"] == shipped[1]
    assert 0 < np.abs(arrays["encoder.heads.weight"] - shipped[0]["encoder.heads.weight"]).max() < 1e-3


def test_pcc_train_adapts_the_object_model_to_scans_and_meshes(tmp_path, capsys):
    mesh = stool(np.random.default_rng(0)).apply_scale(0.001)
    for folder in ("meshes", "scans"):
        (tmp_path / folder).mkdir()
    mesh.export(tmp_path / "meshes" / "a.ply")
    np.save(tmp_path / "scans" / "a.npy", scan := trimesh.sample.sample_surface(mesh, 500, seed=0)[0] + 3)
    own = [f"--meshes={tmp_path / 'meshes'}", f"--scans={tmp_path / 'scans'}"]
    assert main(["train", "--model=object", *own, f"--out={tmp_path}", "--epochs=2", "--batch=8"]) == 0
    assert (
        load_arrays(tmp_path / "weights.safetensors", FORMAT)[1]["started_from"]
        == load_arrays(SHIPPED_OBJECT, FORMAT)[1]
    )
    assert within(scan, complete_shape(scan, tmp_path / "weights.safetensors"), 0.05).all()
    assert main(["train", "--model=object", own[1]]) == 1
    assert "needs complete shapes" in capsys.readouterr().err
