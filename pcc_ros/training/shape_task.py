"""Training a model on the paper's task, with its four losses.

After the rows of a batch come some from noise, whose shapes only the discriminator and the local loss judge.
"""

import math

import torch
from torch import Tensor

from pcc_ros.gan import losses
from pcc_ros.gan.device import mixed_precision
from pcc_ros.gan.neighbours import nearest, pick
from pcc_ros.gan.objects.base import Drawing
from pcc_ros.gan.objects.paper import PaperDiscriminator
from pcc_ros.gan.weights import SHAPE_MODELS
from pcc_ros.training.recipe import ShapeRecipe
from pcc_ros.training.shape_batches import SCAN_POINTS, ShapeBatches, ShapeData
from pcc_ros.training.task import Outcome, Task
from pcc_ros.training.variation import random_order, some_of

SPACING = (0.04, 0.1)  # the local loss's bounds, for 2048 points in the unit sphere
_QUERIES = 512  # points of each cloud that are matched in a step, against all of the other
_EVEN = 0.4  # the weight of the sliced loss, within the geometric one


class ShapeTask(Task):
    """One of `SHAPE_MODELS`, against the paper's discriminator."""

    recipe: ShapeRecipe
    critic: PaperDiscriminator
    replayable = True

    def __init__(self, name: str, data: ShapeData, recipe: ShapeRecipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.model = self._model = SHAPE_MODELS[name](recipe.points, recipe.normal > 0).to(device)
        self.critic = PaperDiscriminator().to(device)
        self._noise = round(recipe.noise * recipe.batch) if self._model.noise_size else 0
        self._batches = ShapeBatches(data, recipe, device, from_noise=self._noise > 0)
        self.steps, self.data_id, self.plain = self._batches.steps, self._batches.data_id, name == "paper"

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
            rough = chamfer(sketch[:rows], some_of(sketch[:known], queries // 2), target[:known, :3, :SCAN_POINTS])[0]
            terms["geometric"] = terms["geometric"] + 0.5 / len(drawing.sketches) * rough
        return terms

    def attempt(self) -> Outcome:
        """See `Task`."""
        recipe, (partial, target) = self.recipe, self._batches.draw()
        known, count = self._batches.known, min(recipe.points, round(recipe.judged * SCAN_POINTS))
        noise = torch.randn(self._noise, self._model.noise_size, device=self.device) if self._noise else None
        with mixed_precision(self.device):
            drawing = self._model(partial, noise, self._batches.wholes)
        terms = self._fit(drawing, target, known)
        stride = round(1 / recipe.judged)
        real, fake = some_of(target[:known:stride, :3], count), some_of(drawing.points[::stride], count)
        if recipe.adversarial:
            with mixed_precision(self.device):
                terms["adversarial"] = losses.adversarial_loss(self.critic(fake)).mean()
        if recipe.local:
            low, high = (bound * math.sqrt(SCAN_POINTS / count) for bound in SPACING)
            terms["local"] = losses.local_distance_loss(fake, low, high).mean()
        return Outcome(terms, real, fake.detach())

    def validate(self) -> dict[str, float]:
        """See `Task`."""
        return self._batches.validate(lambda partial, target: self._fit(self._model(partial), target, len(target)))
