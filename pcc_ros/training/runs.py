"""`pcc train`: from a model's name and what the user has, to a task for the loop."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.gan.weights import SHIPPED, SHIPPED_OBJECT
from pcc_ros.io.meshes import own_meshes
from pcc_ros.io.modelnet import modelnet_classes
from pcc_ros.training import dataset, loop
from pcc_ros.training.recipe import ADAPTING, RECIPES, Recipe, SceneRecipe, ShapeRecipe
from pcc_ros.training.refiner_task import RefinerTask
from pcc_ros.training.scene_task import SceneTask
from pcc_ros.training.shape_batches import ShapeData
from pcc_ros.training.shape_task import ShapeTask
from pcc_ros.training.surfaces import modelnet_surfaces, object_scans, surfaces_of

_SHIPPED = {"scene": SHIPPED, "object": SHIPPED_OBJECT}
_REFINER_OPTIONS = {"batch", "learning_rate", "seed", "epochs", "loose"}  # it has one loss, which needs whole shapes


@dataclass(frozen=True)
class Sources:
    """What to train on."""

    data: Path | None = None  # ModelNet
    meshes: Path | None = None
    scans: Sequence[Path] = ()
    replay: Mapping[str, Any] | None = None  # the node's parameters, for scans that are recordings

    @property
    def own(self) -> bool:
        """Whether the user brings any data of their own."""
        return bool(self.meshes or self.scans)


def recipe_for(model: str, sources: Sources, changes: Mapping[str, Any]) -> Recipe:
    """A model's own recipe, or that for adapting it, with `changes`."""
    recipe = ADAPTING[model] if sources.own and model in ADAPTING else RECIPES[model]
    options = _REFINER_OPTIONS if model == "refiner" else {"scans", *(each.name for each in fields(recipe))}
    if foreign := {*changes, *["scans"] * bool(sources.scans)} - options:
        raise InputError(
            f"--{min(foreign).replace('_', '-')} does not apply to the {model} model; "
            "leave it out, or choose another --model"
        )
    return replace(recipe, **changes)


def shape_data(classes: Sequence[Array], scans: Array | None = None) -> ShapeData:
    """From the (S, 6, P) surfaces of each class."""
    numbers = np.repeat(np.arange(len(classes)), [len(each) for each in classes])
    return ShapeData(np.concatenate(classes), numbers, object_scans([]) if scans is None else scans)


def _shape_task(
    model: str, sources: Sources, recipe: ShapeRecipe, out: Path, device: torch.device, workers: int
) -> ShapeTask | RefinerTask:
    if not (sources.data or sources.meshes):
        raise InputError(f"the {model} model needs complete shapes; pass --data with ModelNet, or --meshes")
    scans, classes = object_scans(sources.scans), []
    if sources.data:
        classes += modelnet_surfaces(sources.data, modelnet_classes(sources.data), out / "views", workers)
    if sources.meshes:
        classes.append(surfaces_of(own_meshes(sources.meshes)))
    data = shape_data(classes, scans)
    return RefinerTask(data, recipe, device) if model == "refiner" else ShapeTask(model, data, recipe, device)


def _scene_task(
    sources: Sources, recipe: SceneRecipe, start: Path | None, out: Path, device: torch.device, workers: int
) -> SceneTask:
    own = None
    if sources.scans:  # first, since a recording is the likelier to be refused
        from pcc_ros.training.self_labels import label_recordings

        own = label_recordings(sources.scans, sources.replay or {}, start, recipe.seed)
    simulated = dataset.prepare(
        dataset.Meshes(sources.data, sources.meshes, sources.own), out / "views", recipe, workers
    )
    return SceneTask(simulated.with_own(*own) if own else simulated, recipe, device)


def run_training(
    model: str,
    sources: Sources,
    recipe: Recipe,
    out: Path,
    device: torch.device,
    start: Path | None = None,
    workers: int = 2,
) -> dict[str, float]:
    """Train, and return the last figures. With the user's own data, a shipped model is the default `start`."""
    start = start or (_SHIPPED.get(model) if sources.own else None)
    if isinstance(recipe, ShapeRecipe):
        return loop.train(_shape_task(model, sources, recipe, out, device, workers), out, start)
    assert isinstance(recipe, SceneRecipe)
    return loop.train(_scene_task(sources, recipe, start, out, device, workers), out, start)
