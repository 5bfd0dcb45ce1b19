"""The trained encoder and generator, behind NumPy arrays."""

import logging
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from pcc_ros.arrays import Array
from pcc_ros.gan.device import choose_device
from pcc_ros.gan.views import Views
from pcc_ros.gan.weights import load_weights

Result = TypeVar("Result")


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
        return Code(*(values[row] for values in self.codes))


class Network:
    """Runs batches on one device. If that is a GPU and it fails, `fault` says so and the CPU takes over."""

    def __init__(self, weights: Path, device: str) -> None:
        self.device, self.fault = choose_device(device), ""
        self._model = self._spare = load_weights(weights)
        if self.device.type != "cpu":
            self._guarded(self._move)

    def _move(self) -> None:
        self._model = deepcopy(self._spare).to(self.device)

    def _guarded(self, job: Callable[[], Result]) -> Result:
        try:
            return job()
        except RuntimeError as error:  # which is also how torch says that memory ran out
            if self.device.type == "cpu":
                raise
            self.fault = f"the GPU failed, and work goes on on the CPU: {str(error).splitlines()[0]}"
            logging.getLogger(__name__).warning(self.fault)
            self.device, self._model = torch.device("cpu"), self._spare
            return job()

    def assess(self, views: Views) -> Assessment:
        """Encode every view."""
        return self._guarded(lambda: self._assess(views))

    def generate(self, codes: list[Code]) -> Array:
        """(K, POINTS, 3): the whole surface of each object, in the level frame."""
        return self._guarded(lambda: self._generate(codes)) if codes else np.empty((0, 0, 3))

    @torch.inference_mode()
    def _assess(self, views: Views) -> Assessment:
        encoding = self._model.encoder(torch.from_numpy(views.features).to(self.device))
        outputs = (encoding.confidence(), encoding.risk(), encoding.kind.argmax(dim=1), encoding.latent, encoding.box)
        confidence, risk, kind, latent, box = (output.cpu().numpy() for output in outputs)
        return Assessment(confidence, risk, kind, Code(latent, box, views.level_from_view))

    @torch.inference_mode()
    def _generate(self, codes: list[Code]) -> Array:
        latent, box, matrix = (
            torch.from_numpy(np.array(rows, np.float32)).to(self.device) for rows in zip(*codes, strict=True)
        )
        points, _ = self._model.generator(latent, box)
        return np.array(
            torch.baddbmm(matrix[:, :3, 3:], matrix[:, :3, :3], points).mT.cpu().numpy(), np.float64, order="C"
        )
