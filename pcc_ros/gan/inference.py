"""The trained encoder and generator, behind NumPy arrays."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pcc_ros.arrays import Array
from pcc_ros.gan.device import choose_device
from pcc_ros.gan.views import Views
from pcc_ros.gan.weights import load_weights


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
    """Runs batches on one device."""

    def __init__(self, weights: Path, device: str) -> None:
        self.device = choose_device(device)
        self._model = load_weights(weights).to(self.device)

    @torch.inference_mode()
    def assess(self, views: Views) -> Assessment:
        """Encode every view."""
        encoding = self._model.encoder(torch.from_numpy(views.features).to(self.device))
        outputs = (encoding.confidence(), encoding.risk(), encoding.kind.argmax(dim=1), encoding.latent, encoding.box)
        confidence, risk, kind, latent, box = (output.cpu().numpy() for output in outputs)
        return Assessment(confidence, risk, kind, Code(latent, box, views.level_from_view))

    @torch.inference_mode()
    def generate(self, codes: list[Code]) -> Array:
        """(K, POINTS, 3): the whole surface of each object, in the level frame."""
        if not codes:
            return np.empty((0, 0, 3))
        latent, box, matrix = (
            torch.from_numpy(np.array(rows, np.float32)).to(self.device) for rows in zip(*codes, strict=True)
        )
        points, _ = self._model.generator(latent, box)
        return np.array(
            torch.baddbmm(matrix[:, :3, 3:], matrix[:, :3, :3], points).mT.cpu().numpy(), np.float64, order="C"
        )
