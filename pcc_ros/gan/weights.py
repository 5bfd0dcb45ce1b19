"""Trained weights on disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from pcc_ros.errors import InputError
from pcc_ros.gan.networks import Model
from pcc_ros.gan.objects.base import ShapeModel
from pcc_ros.gan.objects.baselines import PCN, TopNet
from pcc_ros.gan.objects.ours import ObjectModel
from pcc_ros.gan.objects.paper import PaperModel
from pcc_ros.gan.objects.refiner import Refiner
from pcc_ros.io.store import load_stored, save_arrays

Trained = Model | ShapeModel | Refiner

FORMAT = ("pcc_ros weights", 2)
SHIPPED, SHIPPED_OBJECT, SHIPPED_REFINER = (
    Path(__file__).with_name(f"{name}.safetensors") for name in ("scene", "object", "refiner")
)
SHAPE_MODELS: dict[str, type[ShapeModel]] = {
    "object": ObjectModel,
    "paper": PaperModel,
    "pcn": PCN,
    "topnet": TopNet,
}
_NAMES = {Model: "scene", Refiner: "refiner"} | {kind: name for name, kind in SHAPE_MODELS.items()}


def architecture(model: Trained) -> dict[str, Any]:
    """What it takes to build the model again."""
    sizes = {"points": model.points, "normals": model.normals} if isinstance(model, ShapeModel) else {}
    return {"architecture": _NAMES[type(model)], **sizes}


def save_weights(path: Path, model: Trained, notes: Mapping[str, Any]) -> None:
    """Store `model` in half precision, with `notes` on how it was trained."""
    arrays = {name: tensor.half().cpu().numpy() for name, tensor in model.state_dict().items()}
    save_arrays(path, arrays, FORMAT, {**architecture(model), **notes})


def _build(path: Path, notes: Mapping[str, Any]) -> Trained:
    name, points = notes.get("architecture", "scene"), notes.get("points", 0)
    if name in ("scene", "refiner"):
        return Model() if name == "scene" else Refiner()
    if name not in list(SHAPE_MODELS) or points not in range(256, 16385, 256):
        raise InputError(f"{path} holds the unknown model {name!r} of {points} points; upgrade pcc_ros")
    return SHAPE_MODELS[name](points, bool(notes.get("normals")))


def load_state(model: torch.nn.Module, tensors: Mapping[str, torch.Tensor], version: int, path: Path) -> None:
    """Put into a new `model` what the weights or checkpoint at `path` hold of it, in that `version` of the format."""
    if version == 1 and isinstance(model, Model):  # it had no screener, and an untrained one changes no result
        tensors = {**model.screener.state_dict(prefix="screener."), **tensors}
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the network ({error}); use a file written by `pcc train`") from error


def load_weights(path: Path) -> Trained:
    """The model stored at `path`, on the CPU and ready for inference."""
    arrays, notes, version = load_stored(path, FORMAT)
    with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers as they were
        model = _build(path, notes)
    tensors = {name: torch.from_numpy(array).float() for name, array in arrays.items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds weights that are not finite; train again with a lower learning rate")
    load_state(model, tensors, version, path)
    return model.eval().requires_grad_(False)
