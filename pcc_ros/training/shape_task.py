"""Training on the paper's task, paired or unpaired.

A batch has up to four kinds of row, in this order:

- *wholes*: a complete shape in, and the same out, through the latent code alone;
- *pairs*: a cropped shape in, and the complete one out;
- *scans*: a partial cloud in, cropped further, and out a shape that must cover all of that cloud;
- *noise* in, and out a shape that only the discriminator and the local loss judge.

Unpaired training has no pairs.
"""

import math
import zlib
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.gan import losses
from pcc_ros.gan.device import mixed_precision
from pcc_ros.gan.neighbours import nearest, pick
from pcc_ros.gan.objects.base import INPUT_POINTS, Drawing
from pcc_ros.gan.objects.paper import PaperDiscriminator
from pcc_ros.gan.weights import SHAPE_MODELS
from pcc_ros.training.recipe import ShapeRecipe
from pcc_ros.training.task import Outcome, Task
from pcc_ros.training.variation import crop, loosened, random_order, some_of, varied

SPACING = (0.04, 0.1)  # the local loss's bounds, for 2048 points in the unit sphere
_MISSING = (0.2, 0.8)
_SCAN_POINTS = 2048  # of a shape, before it is cropped
_QUERIES = 512  # points of each cloud that are matched in a step, against all of the other
_EVEN = 0.4  # the weight of the sliced loss, within the geometric one
_HELD_OUT = 20  # one shape in this many


class ShapeData(NamedTuple):
    """Points in random order, in the unit sphere."""

    surfaces: Array  # (S, 6, P) points and normals of complete shapes
    classes: Array  # (S,) numbers
    scans: Array  # (U, 3, P) partial clouds, whose complete shapes are not known


class ShapeTask(Task):
    """One of `SHAPE_MODELS`, against the paper's discriminator."""

    recipe: ShapeRecipe
    replayable = True

    def __init__(self, name: str, data: ShapeData, recipe: ShapeRecipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.model = self._model = SHAPE_MODELS[name](recipe.points, recipe.normal > 0).to(device)
        self.critic = PaperDiscriminator().to(device)
        self.data_id = f"{zlib.crc32(data.surfaces[:, :, :8].tobytes() + data.scans[:, :, :8].tobytes()):08x}"
        surfaces, scans = (torch.from_numpy(each).to(device) for each in (data.surfaces, data.scans))
        rows = np.arange(len(surfaces))
        held_out = rows % _HELD_OUT == _HELD_OUT - 1
        self._validation, rows = surfaces[torch.from_numpy(held_out)], rows[~held_out]
        self.steps = recipe.epochs * math.ceil((len(rows) + len(scans)) / recipe.batch)
        if recipe.unpaired and not len(scans):
            if len(rows) < 2:
                raise InputError(f"unpaired training has {len(rows)} mesh to split in two; give more, or --scans")
            halved = surfaces[torch.from_numpy(rows[1::2]), :3, :_SCAN_POINTS].float()
            rows, scans = rows[::2], crop(halved, halved.new_empty(len(halved)).uniform_(0.25, 0.75), _SCAN_POINTS)
        # Rare classes come up more often, though not as often as common ones.
        sizes = np.bincount(data.classes[rows])
        repeats = np.rint(4 * np.sqrt(sizes.max() / sizes[data.classes[rows]])).astype(int)
        self._surfaces, self._scans, self._rows = surfaces, scans, torch.from_numpy(rows.repeat(repeats)).to(device)
        self._scanned = recipe.batch // 2 if len(scans) else 0
        self._noise = round(recipe.noise * recipe.batch) if self._model.noise_size else 0
        self._wholes = recipe.batch - self._scanned if recipe.unpaired else recipe.batch // 8 * (self._noise > 0)

    def _draw(self, values: Tensor, count: int) -> Tensor:
        return values.index_select(0, torch.randint(len(values), (count,), device=self.device))

    def _batch(self) -> tuple[Tensor, Tensor]:
        """The (B, 3, INPUT_POINTS) inputs and the (B, 6, T) targets."""
        recipe, size = self.recipe, min(max(self.recipe.points, _SCAN_POINTS), 4096)
        known = recipe.batch - self._scanned
        surfaces = varied(
            some_of(self._surfaces.index_select(0, self._draw(self._rows, known)), _SCAN_POINTS + size).float()
        )
        source, target = surfaces[:, :3, :_SCAN_POINTS], surfaces[:, :, _SCAN_POINTS:]  # they share no point
        missing = source.new_empty(recipe.batch).uniform_(*_MISSING)
        missing[: self._wholes] *= 0
        if self._scanned:
            scans = self._draw(self._scans, self._scanned).float()
            scans = some_of(scans.repeat(1, 1, math.ceil(size / scans.shape[2])), size)
            source = torch.cat([source, some_of(scans, _SCAN_POINTS)])
            target = torch.cat([target, torch.cat([scans, torch.zeros_like(scans)], dim=1)])
            missing[known:] = 0.8 * (missing[known:] - _MISSING[0])
        partial, first = crop(source, missing, INPUT_POINTS), self._wholes
        if not recipe.loose:
            return partial, target
        loose = loosened(partial[first:], target[first:], recipe.loose)
        return torch.cat([partial[:first], loose[0]]), torch.cat([target[:first], loose[1]])

    def _fit(self, drawing: Drawing, target: Tensor, known: int) -> dict[str, Tensor]:
        """The losses against the targets. Only the first `known` are complete, so only they can call a point stray."""
        rows, queries, terms = len(target), min(self.recipe.points // 2, _QUERIES), {}
        wanted = target[:, :3, :queries]

        def chamfer(points: Tensor, some: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
            matched = pick(truth, nearest(some, truth[:, :3]))
            recall = losses.alignment_loss(wanted, pick(points, nearest(wanted, points)))
            return recall.mean() + losses.alignment_loss(some, matched[:, :3]).mean(), matched

        chosen = random_order(drawing.points.shape[2], self.device)[:queries].expand(known, -1)
        some = pick(drawing.points[:known], chosen)
        terms["geometric"], matched = chamfer(drawing.points[:rows], some, target[:known])
        terms["geometric"] = terms["geometric"] + _EVEN * losses.sliced_loss(some, wanted[:known]).mean()
        if drawing.normals is not None:
            terms["normal"] = losses.normal_loss(pick(drawing.normals[:known], chosen), matched[:, 3:]).mean()
        for sketch in drawing.sketches if self._model.training else ():
            rough = chamfer(sketch[:rows], some_of(sketch[:known], queries // 2), target[:known, :3, :_SCAN_POINTS])[0]
            terms["geometric"] = terms["geometric"] + 0.5 / len(drawing.sketches) * rough
        return terms

    def attempt(self) -> Outcome:
        """See `Task`."""
        recipe, (partial, target) = self.recipe, self._batch()
        known, count = recipe.batch - self._scanned, min(recipe.points, round(recipe.judged * _SCAN_POINTS))
        noise = torch.randn(self._noise, self._model.noise_size, device=self.device) if self._noise else None
        with mixed_precision(self.device):
            drawing = self._model(partial, noise, self._wholes)
        terms = self._fit(drawing, target, known)
        stride = round(1 / recipe.judged)
        real, fake = some_of(target[:known:stride, :3], count), some_of(drawing.points[::stride], count)
        if recipe.adversarial:
            with mixed_precision(self.device):
                terms["adversarial"] = losses.adversarial_loss(self.critic(fake)).mean()
        if recipe.local:
            low, high = (bound * math.sqrt(_SCAN_POINTS / count) for bound in SPACING)
            terms["local"] = losses.local_distance_loss(fake, low, high).mean()
        return Outcome(terms, real, fake.detach())

    def validate(self) -> dict[str, float]:
        """The losses of completing held-out shapes with half missing. Nothing, if there are too few to hold out."""
        totals: dict[str, float] = {}
        for surfaces in self._validation.float().split(32) if len(self._validation) else ():
            partial = crop(surfaces[:, :3, :_SCAN_POINTS], surfaces.new_full((len(surfaces),), 0.5), INPUT_POINTS)
            for name, term in self._fit(self._model(partial), surfaces[:, :, -4096:], len(surfaces)).items():
                totals[name] = totals.get(name, 0.0) + term.item() * len(surfaces) / len(self._validation)
        return totals
