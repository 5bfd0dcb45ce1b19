import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from pcc_ros import Completer, InputError, complete_shape
from pcc_ros.cli import main
from pcc_ros.evaluation.paper.metrics import chamfer
from pcc_ros.gan.objects.paper import PaperDiscriminator, PaperModel
from pcc_ros.gan.weights import SHAPE_MODELS, SHIPPED
from pcc_ros.io.modelnet import read_meshes
from pcc_ros.training.loop import Trainer
from pcc_ros.training.recipe import FULL_BUDGET, RECIPES
from pcc_ros.training.runs import shape_data
from pcc_ros.training.shape_task import ShapeTask
from pcc_ros.training.surfaces import surfaces_of
from pcc_ros.training.variation import crop
from scenes import DEVICES, LIDAR, body, inside, look


@pytest.fixture(scope="module")
def shapes(modelnet):
    return shape_data([surfaces_of(read_meshes(modelnet, name, "train")) for name in ("chair", "bed", "car")])


def task_of(name, shapes, device="cpu", **changes):
    recipe = replace(RECIPES[name], **({"batch": 8, "points": 256, "epochs": 4} | changes))
    return ShapeTask(name, shapes, recipe, torch.device(device))


def layers(network):
    kinds = (nn.Linear, nn.Conv1d, nn.ReLU)
    return [
        tuple(m.weight.shape[1::-1]) if hasattr(m, "weight") else "relu"
        for m in network.modules()
        if isinstance(m, kinds)
    ]


def test_the_paper_model_has_the_papers_layers_and_settings():
    with torch.device("meta"):
        model, plain, recipe = PaperModel(4096, normals=True), PaperModel(4096, normals=False), RECIPES["paper"]
    assert layers(model.generator)[::2] == [
        (64, 256),
        (256, 512),
        (512, 1024),
        (1024, 2048),
        (2048, 4096),
        (4096, 4096 * 6),
    ]
    assert layers(model.generator)[1::2] == ["relu"] * 5
    assert layers(plain.generator)[-1] == (4096, 4096 * 3)
    assert round(sum(each.numel() for each in model.generator.parameters()) / 1e6) == 112  # as in the released code
    assert layers(model.encoder) == [(3, 32), "relu", (32, 64), (64, 64)]
    assert layers(PaperDiscriminator())[:6:2] == [(3, 64), (64, 128), (128, 256)]
    assert (recipe.adversarial, recipe.normal, recipe.geometric, recipe.local) == (0.6, 0.05, 0.25, 0.1)
    assert (recipe.learning_rate, recipe.batch, recipe.epochs, FULL_BUDGET.epochs) == (1e-4, 24, 200, 200)


def test_cropping_takes_away_the_share_that_is_nearest_to_one_viewpoint():
    torch.manual_seed(0)
    sphere = nn.functional.normalize(torch.randn(1, 3, 2048), dim=1).expand(2, -1, -1)
    for kept, share in zip(crop(sphere, torch.tensor([0.5, 0.75]), 1024), (0.5, 0.25), strict=True):
        assert len(kept.unique(dim=1).T) == 2048 * share
        assert (nn.functional.normalize(kept.mean(dim=1), dim=0) @ kept).min() == pytest.approx(1 - 2 * share, abs=0.1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", SHAPE_MODELS)
def test_every_model_learns_in_the_one_loop(shapes, name, device):
    trainer = Trainer(task_of(name, shapes, device))
    losses = [trainer.advance()["geometric"].item() for _ in range(trainer.task.steps)]
    assert np.mean(losses[-3:]) < 0.9 * losses[0]


@pytest.mark.parametrize("device", DEVICES)
def test_a_resumed_run_goes_on_as_the_whole_one(shapes, tmp_path, device):
    whole, resumed = (Trainer(task_of("object", shapes, device)) for _ in range(2))
    for _ in range(5):
        whole.advance()
    whole.save(tmp_path / "checkpoint")
    resumed.resume(tmp_path / "checkpoint")
    wanted, found = ([each.advance()["generator"].item() for _ in range(6)] for each in (whole, resumed))
    assert found == pytest.approx(wanted, rel=0 if device == "cpu" else 0.02, abs=0)


def test_unpaired_training_never_sees_the_whole_of_what_it_completes(shapes):
    marked = shapes.surfaces.copy()
    marked[1::2, 3:] = np.nan  # only complete shapes bring their normals into a batch
    task = task_of("object", shapes._replace(surfaces=np.delete(marked, np.s_[19:], axis=0)), unpaired=True, loose=0.0)
    for _ in range(10):
        partial, target = task._batches.draw()
        assert target.isfinite().all()
        assert (target[:4, 3:].abs().sum(dim=1) > 0).all()
        assert (target[4:, 3:] == 0).all()
        for k in range(4):  # a complete shape goes in whole, and a scan's input is part of that scan
            assert chamfer(partial[k].T.numpy(), target[k, :3].T.numpy()) < 0.08
            assert torch.cdist(partial[4 + k].T.double(), target[4 + k, :3].T.double()).amin(dim=1).max() < 1e-6
    assert all(len(scan.unique(dim=1).T) <= 0.76 * 2048 for scan in task._batches._scans)


def test_the_cli_and_the_pipeline_load_a_paper_model(modelnet, tmp_path, capsys):
    arguments = [
        "train",
        "--model=paper",
        f"--data={modelnet}",
        f"--out={tmp_path}",
        "--epochs=2",
        "--points=256",
        "--json",
    ]
    assert main(arguments) == 0
    weights = json.loads(capsys.readouterr().out)["weights"]
    assert main(["generate", "-n2", f"--weights={weights}", f"--out={tmp_path}"]) == 0
    assert complete_shape(np.random.default_rng(0).uniform(-0.5, 0.5, (99, 3)), weights).shape == (2048, 3)

    car = body("car", 9, 1, 1)
    points, pose, _ = look([car], LIDAR, (0, 0, 1.7))
    ours, papers = (Completer("lidar", "cpu", each).complete(points, pose) for each in (None, weights))
    assert np.array_equal(papers.obstacles, ours.obstacles)
    assert 0 < len(papers.predicted) != len(ours.predicted)
    assert inside(papers.predicted, car, 0.4).all()

    written = (tmp_path / "weights.safetensors").read_bytes()
    assert main([*arguments, "--epochs=3"]) == 1
    assert "'epochs': 2" in capsys.readouterr().err
    assert main(arguments) == 0
    assert (tmp_path / "weights.safetensors").read_bytes() == written


def test_weights_of_the_wrong_model_are_refused(shapes):
    with pytest.raises(InputError, match="holds a scene model"):
        complete_shape(np.random.default_rng(0).random((99, 3)), SHIPPED)
    with pytest.raises(InputError, match=r"'scene'.*give weights for.*'pcn'"):
        Trainer(task_of("pcn", shapes), SHIPPED)
