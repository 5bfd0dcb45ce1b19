"""The trained encoder and generator, behind NumPy arrays."""

import logging
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from pcc_ros.arrays import Array, kernel
from pcc_ros.errors import InputError
from pcc_ros.gan.batches import Batched
from pcc_ros.gan.device import choose_device
from pcc_ros.gan.narrow import narrowed
from pcc_ros.gan.networks import LATENT, POINTS, SCREENED_FROM, Model
from pcc_ros.gan.objects.base import ShapeModel
from pcc_ros.gan.stand_in import draw_in_box
from pcc_ros.gan.views import FEATURES, Views
from pcc_ros.gan.weights import SHIPPED, load_weights

Result = TypeVar("Result")

_WORTH_SCREENING = 16  # views; for fewer, a second pass costs more than it saves


class Code(NamedTuple):
    """All that the generator needs to draw one object."""

    latent: Array
    box: Array
    level_from_view: Array


class Assessment(NamedTuple):
    """The encoder's opinion of a batch of clusters."""

    confidence: Array  # (K,)
    risk: Array  # (K,)
    kind: Array  # (K,) index into KINDS
    codes: Code  # of arrays with K rows

    def code(self, row: int) -> Code:
        """One cluster's code."""
        return Code(self.codes.latent[row], self.codes.box[row], self.codes.level_from_view[row])


def _screen(model: Model, features: Tensor) -> Tensor:
    return model.screener.forward(model.encoder.standardised(features))


def _encode(model: Model, features: Tensor) -> Tensor:
    """Rows of confidence, risk, kind, latent code and box."""
    encoding = model.encoder.forward(features)
    verdict = torch.stack([encoding.confidence(), encoding.risk(), encoding.kind.argmax(dim=1)], dim=1)
    return torch.cat([verdict, encoding.latent, encoding.box], dim=1)


def _generate(model: Model, codes: Tensor) -> Tensor:
    """From rows of latent code, box and `level_from_view`, (K, 3, POINTS) points."""
    latent, box, matrix = codes.split([LATENT, 6, 16], dim=1)
    matrix = matrix.unflatten(1, (4, 4))
    return torch.baddbmm(matrix[:, :3, 3:], matrix[:, :3, :3], model.generator.forward(latent, box))


@kernel
def _interleaved(shapes: Array) -> Array:
    """(K, 3, N) as (K, N, 3) float64."""
    points = np.empty((len(shapes), shapes.shape[2], 3))
    for k in range(len(shapes)):
        for i in range(shapes.shape[2]):
            points[k, i, 0], points[k, i, 1], points[k, i, 2] = shapes[k, 0, i], shapes[k, 1, i], shapes[k, 2, i]
    return points


class Network:
    """Runs batches on one device. If that is a GPU and it fails, `fault` says so and the CPU takes over.

    With the weights of a single-object model, the shipped encoder still finds the objects and their boxes.
    """

    def __init__(self, weights: Path, device: str) -> None:
        self.device, self.fault, loaded = choose_device(device), "", load_weights(weights)
        if not isinstance(loaded, Model | ShapeModel):
            raise InputError(f"{weights} holds a refiner, which serves only single objects; give a scene model")
        self._loaded = loaded
        scene = self._loaded if isinstance(self._loaded, Model) else load_weights(SHIPPED)
        assert isinstance(scene, Model)
        self._scene = scene
        self._guarded(self._move)

    def _move(self) -> None:
        model = narrowed(self._scene, self.device)
        self._screen = Batched(partial(_screen, model), FEATURES, self.device) if self.device.type == "cpu" else None
        self._encode = Batched(partial(_encode, model), FEATURES, self.device)
        self._generate = Batched(partial(_generate, model), LATENT + 6 + 16, self.device)
        self._stand_in = None if isinstance(self._loaded, Model) else self._loaded
        if self._stand_in is not None and self.device.type != "cpu":
            self._stand_in = deepcopy(self._stand_in).to(self.device)

    def _guarded(self, job: Callable[[], Result]) -> Result:
        try:
            return job()
        except RuntimeError as error:  # which is also how torch says that memory ran out
            if self.device.type == "cpu":
                raise
            self.fault = f"the GPU failed, and work goes on on the CPU: {str(error).splitlines()[0]}"
            logging.getLogger(__name__).warning(self.fault)
            self.device = torch.device("cpu")
            self._move()
            return job()

    def assess(self, views: Views, wanted: float = 0.0) -> Assessment:
        """Encode the views. One that cannot reach the confidence `wanted` may get only an estimate, and no code."""
        rows = self._guarded(lambda: self._encode_hopefuls(views.features, wanted))
        code = Code(rows[:, 3:-6], np.ascontiguousarray(rows[:, -6:]), views.level_from_view)
        return Assessment(rows[:, 0], rows[:, 1].copy(), rows[:, 2].astype(int), code)

    def _encode_hopefuls(self, features: Array, wanted: float) -> Array:
        if self._screen is None or len(features) < _WORTH_SCREENING or wanted < SCREENED_FROM:
            return self._encode(features)
        opinions, rows = self._screen(features), np.zeros((len(features), 3 + LATENT + 6), np.float32)
        rows[:, 0], rows[:, 1], rows[:, 2] = (
            np.minimum(opinions[:, 1], opinions[:, 0]).clip(0),
            1,
            opinions[:, 2:].argmax(axis=1),
        )
        if len(hopeful := np.flatnonzero(opinions[:, 0] >= wanted)):
            rows[hopeful] = self._encode(features.take(hopeful, axis=0))
        return rows

    def generate(self, codes: Sequence[Code], measured: Sequence[Array]) -> Array:
        """(K, POINTS, 3): the whole surface of each object, whose `measured` points are in the level frame too."""
        return self._guarded(lambda: self._draw(codes, measured)) if codes else np.empty((0, POINTS, 3))

    def _draw(self, codes: Sequence[Code], measured: Sequence[Array]) -> Array:
        if (model := self._stand_in) is not None:
            return np.array([draw_in_box(model, seen, *code[1:]) for code, seen in zip(codes, measured, strict=True)])
        rows = np.concatenate([part.ravel() for code in codes for part in code], dtype=np.float32)
        return _interleaved(self._generate(rows.reshape(len(codes), -1)))
