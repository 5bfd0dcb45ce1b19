"""Training the refiner on what the shipped generator draws."""

from types import MappingProxyType

import torch
from torch import Tensor, nn

from pcc_ros.gan.device import mixed_precision
from pcc_ros.gan.losses import likelihood_loss
from pcc_ros.gan.objects.base import INPUT_POINTS
from pcc_ros.gan.objects.refiner import Mixture, Refiner
from pcc_ros.shapes import shape_model
from pcc_ros.training.recipe import ShapeRecipe
from pcc_ros.training.shape_batches import ShapeBatches, ShapeData
from pcc_ros.training.task import Outcome, Task
from pcc_ros.training.variation import some_of

_TRUE_POINTS = 1024  # of each shape, in a step


class RefinerTask(Task):
    """Maximum likelihood of the true surface, so that the refiner's doubt is honest."""

    own_weights = MappingProxyType({"likelihood": 1.0})

    def __init__(self, data: ShapeData, recipe: ShapeRecipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.model = self._model = Refiner().to(device)
        self._generator, self._batches = shape_model(device=device.type), ShapeBatches(data, recipe, device)
        self.steps, self.data_id = self._batches.steps, self._batches.data_id

    def matrices(self) -> list[nn.Parameter]:
        """See `Task`."""
        return [each for name, each in self._model.named_parameters() if each.ndim == 2 and "heads" not in name]

    def _fit(self, partial: Tensor, target: Tensor) -> dict[str, Tensor]:
        drawings = some_of(self._generator(partial).points, 2 * INPUT_POINTS)
        with mixed_precision(self.device, self._model.training):
            mixture: Mixture = self._model(partial, drawings)
        return {"likelihood": likelihood_loss(*mixture, target[:, :3, :_TRUE_POINTS]).mean()}

    def attempt(self) -> Outcome:
        """See `Task`."""
        return Outcome(self._fit(*self._batches.draw()))

    def validate(self) -> dict[str, float]:
        """See `Task`."""
        return self._batches.validate(self._fit)
