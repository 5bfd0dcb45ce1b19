"""What the training loop needs of a kind of model and its data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from pcc_ros.gan.weights import Trained
from pcc_ros.training.recipe import LOSSES, Recipe


class Outcome(NamedTuple):
    """The losses of one batch, and what the discriminator is to tell apart in its own step."""

    terms: dict[str, Tensor]
    real: Tensor | None = None
    fake: Tensor | None = None


class Task(ABC):
    """New networks on a device, and the data to train them on."""

    model: Trained
    critic: nn.Module | None = None  # of a task with an adversarial loss
    steps: int
    data_id: str  # changes with the data
    own_weights: Mapping[str, float] = {}  # of losses beyond the paper's four
    plain = False  # the paper's Adam: no warm-up, decay or clipping
    replayable = False  # whether a step has fixed sizes and never reads a value back, so that CUDA can record it

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.device = recipe, device

    def matrices(self) -> list[nn.Parameter]:
        """The weights of hidden layers that Muon is to train, in place of Adam."""
        return []

    @abstractmethod
    def attempt(self) -> Outcome | None:
        """Draw a batch with torch's random numbers, and run it. None if it has nothing to learn from."""

    @abstractmethod
    def validate(self) -> dict[str, float]:
        """Figures on shapes that training never sees."""

    def total(self, terms: Mapping[str, Tensor]) -> Tensor:
        """The weighted sum that encoder and generator descend."""
        weights = {name: getattr(self.recipe, name) for name in LOSSES} | dict(self.own_weights)
        return torch.stack([weights[name] * term for name, term in terms.items()]).sum()
