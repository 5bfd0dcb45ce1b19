import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh

from pcc_ros import Completer, InputError
from pcc_ros.cli import main
from pcc_ros.evaluation.metrics import within
from pcc_ros.gan.weights import SHIPPED, load_weights
from pcc_ros.geometry import transform
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.training.dataset import Meshes, prepare
from pcc_ros.training.episodes import Episode
from pcc_ros.training.library import training_shapes
from pcc_ros.training.loop import FORMAT as CHECKPOINT
from pcc_ros.training.loop import Trainer
from pcc_ros.training.outlines import DIRECTIONS
from pcc_ros.training.recipe import SceneRecipe
from pcc_ros.training.samples import episode_samples
from pcc_ros.training.scene_task import SceneTask
from scenes import FLOOR, LIDAR, body, needs_cuda

TINY = SceneRecipe(views=200, shapes=2, steps=60, batch=32)


def trainer_of(dataset, recipe, start=None):
    return Trainer(SceneTask(dataset, recipe, torch.device("cpu")), start)


@pytest.fixture(scope="module")
def meshes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meshes")
    for split, count in (("train", 3), ("test", 1)):
        (folder / "dresser" / split).mkdir(parents=True)
        for k in range(count):
            trimesh.creation.box((400, 900 + k, 1000)).export(folder / "dresser" / split / f"{k}.off")
    return folder


@pytest.fixture(scope="module")
def run(meshes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    prepare(Meshes(meshes), folder / "views", TINY, workers=1)
    return folder


def test_meshes_get_real_sizes_and_validation_shares_none_with_training(meshes):
    training, validation = training_shapes(meshes, None, 0, 2)
    assert (len(training["dresser"]), len(validation["dresser"])) == (2, 1)
    assert all(0.7 <= shape.size[2] <= 1.35 and shape.size[0] > shape.size[1] for shape in training["dresser"])
    assert not any(set(training[name]) & set(validation[name]) for name in validation)


def test_a_samples_truth_lies_on_what_was_measured():
    car = body("car", 9, 2, 0.7)
    episode = Episode("lidar", [car, FLOOR], LIDAR, LIDAR.pose((0, 0, 1.7)))
    samples = episode_samples(episode, {car.shape: 7}, np.random.default_rng(0))
    assert (samples["kind"][-1], samples["shape"][-1]) == (0, 7)
    truth = transform(samples["view_from_shape"][-1], car.shape.surface[:, :3])
    slack = (truth[:, :2] @ DIRECTIONS.T).max(axis=0) - samples["seen"][-1]
    assert -0.02 < slack.min() < 0.02
    assert slack.max() > 0.1
    assert within(np.zeros((1, 3)), truth, 0.3).all()


def test_training_lowers_the_loss_and_every_loss_moves_the_generator(run):
    dataset = prepare(Meshes(), run / "views", TINY, 1)
    trainer = trainer_of(dataset, TINY)
    losses = [trainer.advance()["geometric"] for _ in range(TINY.steps)]
    assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:3])

    def after_a_step(recipe):
        trainer = trainer_of(dataset, recipe)
        trainer.advance()
        return trainer.task.model.generator.patches.bias

    for name in ("adversarial", "normal", "geometric", "local"):
        assert not torch.equal(after_a_step(replace(TINY, **{name: 0.0})), after_a_step(TINY))


def test_a_resumed_run_goes_on_exactly_and_only_with_its_recipe(run, tmp_path):
    dataset = prepare(Meshes(), run / "views", TINY, 1)
    whole, resumed = trainer_of(dataset, TINY), trainer_of(dataset, TINY)
    whole.advance()
    whole.save(tmp_path / "checkpoint")
    resumed.resume(tmp_path / "checkpoint")
    assert [whole.advance() for _ in range(3)] == [resumed.advance() for _ in range(3)]
    with pytest.raises(InputError, match="'steps': 60"):
        trainer_of(dataset, replace(TINY, steps=9)).resume(tmp_path / "checkpoint")


def test_pcc_train_writes_weights_that_load(run, tmp_path, capsys):
    shutil.copytree(run / "views", tmp_path / "views")
    assert (
        main(["train", "--out", str(tmp_path), "--views=200", "--shapes=2", "--steps=3", "--batch=16", "--json"]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    assert report["step"] == 3
    assert Completer("lidar", weights=report["weights"]).complete(np.empty((0, 3))).objects == ()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--data"),
        (["--data", "."], "no ModelNet"),
        (["--steps=0"], "steps is 0"),
        (["--epochs=2"], "--epochs does not apply to the scene model"),
    ],
)
def test_pcc_train_says_what_it_lacks(tmp_path, capsys, arguments, words):
    assert main(["train", "--out", str(tmp_path), "--shapes=2", *arguments]) == 1
    assert words in capsys.readouterr().err


def test_fine_tuning_starts_from_the_weights_given(run):
    trainer = trainer_of(prepare(Meshes(), run / "views", TINY, 1), TINY, SHIPPED)
    assert all(
        torch.equal(value, trainer.task.model.state_dict()[name])
        for name, value in load_weights(SHIPPED).state_dict().items()
    )


def test_training_the_screener_alone_changes_nothing_else(run):
    trainer = trainer_of(prepare(Meshes(), run / "views", TINY, 1), replace(TINY, screener_only=True), SHIPPED)
    trainer.advance()
    before, after = load_weights(SHIPPED).state_dict(), trainer.task.model.state_dict()
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"screener"}


def test_a_checkpoint_of_version_1_resumes(run, tmp_path):
    dataset, path = prepare(Meshes(), run / "views", TINY, 1), tmp_path / "checkpoint"
    first, second = trainer_of(dataset, TINY), trainer_of(dataset, TINY)
    first.advance()
    first.save(path)
    arrays, notes = load_arrays(path, CHECKPOINT)
    kept = len([*first.task.model.encoder.parameters(), *first.task.model.generator.parameters()])
    newer = ("model/screener", *(f"model optimiser/{index}/" for index in range(kept, kept + 6)))
    del notes["recipe"]["screener_only"], notes["architecture"], notes["data"]
    save_arrays(path, {k: v for k, v in arrays.items() if not k.startswith(newer)}, (CHECKPOINT[0], 1), notes)
    second.resume(path)
    assert second.advance()["geometric"] == first.advance()["geometric"]


@needs_cuda
def test_the_scene_model_trains_on_cuda(run):
    trainer = Trainer(SceneTask(prepare(Meshes(), run / "views", TINY, 1), TINY, torch.device("cuda")))
    losses = [trainer.advance()["geometric"].item() for _ in range(TINY.steps)]
    assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:3])
    assert 0 < trainer.task.validate()["iou"] < 1
