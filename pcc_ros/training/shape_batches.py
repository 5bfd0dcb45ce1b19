"""Batches for the paper's task, paired or unpaired.

A batch has up to three kinds of row, in this order:

- *wholes*: a complete shape in, and the same out, through the latent code alone;
- *pairs*: a cropped shape in, and the complete one out;
- *scans*: a partial cloud in, cropped further, and out a shape that must cover all of that cloud.

Unpaired training has no pairs.
"""

import math
import zlib
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.gan.objects.base import INPUT_POINTS
from pcc_ros.training.recipe import ShapeRecipe
from pcc_ros.training.variation import crop, loosened, some_of, varied

SCAN_POINTS = 2048  # of a shape, before it is cropped
_MISSING = (0.2, 0.8)
_HELD_OUT = 20  # one shape in this many


class ShapeData(NamedTuple):
    """Points in random order, in the unit sphere."""

    surfaces: Array  # (S, 6, P) points and normals of complete shapes
    classes: Array  # (S,) numbers
    scans: Array  # (U, 3, P) partial clouds, whose complete shapes are not known


class ShapeBatches:
    """The data on a device. A model that also learns to draw `from_noise` gets some wholes among its pairs."""

    def __init__(self, data: ShapeData, recipe: ShapeRecipe, device: torch.device, from_noise: bool = False) -> None:
        self._recipe = recipe
        self.data_id = f"{zlib.crc32(data.surfaces[:, :, :8].tobytes() + data.scans[:, :, :8].tobytes()):08x}"
        surfaces, scans = (torch.from_numpy(each).to(device) for each in (data.surfaces, data.scans))
        rows = np.arange(len(surfaces))
        held_out = rows % _HELD_OUT == _HELD_OUT - 1
        self._validation, rows = surfaces[torch.from_numpy(held_out)], rows[~held_out]
        self.steps = recipe.epochs * math.ceil((len(rows) + len(scans)) / recipe.batch)
        if recipe.unpaired and not len(scans):
            if len(rows) < 2:
                raise InputError(f"unpaired training has {len(rows)} mesh to split in two; give more, or --scans")
            halved = surfaces[torch.from_numpy(rows[1::2]), :3, :SCAN_POINTS].float()
            rows, scans = rows[::2], crop(halved, halved.new_empty(len(halved)).uniform_(0.25, 0.75), SCAN_POINTS)
        # Rare classes come up more often, though not as often as common ones.
        sizes = np.bincount(data.classes[rows])
        repeats = np.rint(4 * np.sqrt(sizes.max() / sizes[data.classes[rows]])).astype(int)
        self._surfaces, self._scans, self._rows = surfaces, scans, torch.from_numpy(rows.repeat(repeats)).to(device)
        self.known = recipe.batch - (recipe.batch // 2 if len(scans) else 0)  # rows before the scans
        self.wholes = self.known if recipe.unpaired else recipe.batch // 8 * from_noise

    def draw(self) -> tuple[Tensor, Tensor]:
        """The (B, 3, INPUT_POINTS) inputs and the (B, 6, T) targets."""
        recipe, known, size = self._recipe, self.known, min(max(self._recipe.points, SCAN_POINTS), 4096)
        surfaces = self._surfaces.index_select(0, _some_rows(self._rows, known))
        surfaces = varied(some_of(surfaces, SCAN_POINTS + size).float())
        source, target = surfaces[:, :3, :SCAN_POINTS], surfaces[:, :, SCAN_POINTS:]  # they share no point
        missing = source.new_empty(recipe.batch).uniform_(*_MISSING)
        missing[: self.wholes] *= 0
        if known < recipe.batch:
            scans = _some_rows(self._scans, recipe.batch - known).float()
            scans = some_of(scans.repeat(1, 1, math.ceil(size / scans.shape[2])), size)
            source = torch.cat([source, some_of(scans, SCAN_POINTS)])
            target = torch.cat([target, torch.cat([scans, torch.zeros_like(scans)], dim=1)])
            missing[known:] = 0.8 * (missing[known:] - _MISSING[0])
        partial, first = crop(source, missing, INPUT_POINTS), self.wholes
        if not recipe.loose:
            return partial, target
        loose = loosened(partial[first:], target[first:], recipe.loose)
        return torch.cat([partial[:first], loose[0]]), torch.cat([target[:first], loose[1]])

    def validate(self, judge: Callable[[Tensor, Tensor], dict[str, Tensor]]) -> dict[str, float]:
        """The means of what `judge` makes of held-out shapes with half missing. Nothing, if there are too few."""
        totals: dict[str, float] = defaultdict(float)
        for surfaces in self._validation.float().split(32) if len(self._validation) else ():
            partial = crop(surfaces[:, :3, :SCAN_POINTS], surfaces.new_full((len(surfaces),), 0.5), INPUT_POINTS)
            for name, term in judge(partial, surfaces[:, :, -4096:]).items():
                totals[name] += term.item() * len(surfaces) / len(self._validation)
        return dict(totals)


def _some_rows(values: Tensor, count: int) -> Tensor:
    return values.index_select(0, torch.randint(len(values), (count,), device=values.device))
