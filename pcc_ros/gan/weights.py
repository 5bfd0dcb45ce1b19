"""Trained weights on disk."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from pcc_ros.errors import InputError
from pcc_ros.gan.networks import Model
from pcc_ros.io.store import load_arrays, save_arrays

FORMAT = ("pcc_ros weights", 1)
SHIPPED = Path(__file__).with_name("scene.safetensors")


def save_weights(path: Path, model: Model, notes: Mapping[str, Any]) -> None:
    """Store `model` in half precision, with `notes` on how it was trained."""
    arrays = {name: tensor.cpu().half().numpy() for name, tensor in model.state_dict().items()}
    save_arrays(path, arrays, FORMAT, {"architecture": "scene", **notes})


def load_weights(path: Path) -> Model:
    """The model stored at `path`, on the CPU and ready for inference."""
    arrays, _ = load_arrays(path, FORMAT)
    with torch.random.fork_rng(devices=[]):  # leave the caller's random numbers as they were
        model = Model()
    tensors = {name: torch.from_numpy(array).float() for name, array in arrays.items()}
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise InputError(f"{path} holds weights that are not finite; train again with a lower learning rate")
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise InputError(f"{path} does not fit the network ({error}); use weights written by `pcc train`") from error
    return model.eval().requires_grad_(False)
