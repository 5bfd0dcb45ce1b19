"""Everything that decides what a training run produces. It is stored with the weights."""

from dataclasses import dataclass, replace

from pcc_ros.config import check_ranges, tunable
from pcc_ros.errors import InputError


@dataclass(frozen=True)
class Recipe:
    """What every model's training has."""

    batch: int = tunable(256, 8, 16384, "Samples a step")
    learning_rate: float = tunable(1.5e-3, 0, 1, "At its peak")
    adversarial: float = tunable(0.001, 0, 100, "Weight of the adversarial loss")
    normal: float = tunable(0.02, 0, 100, "Weight of the normal consistency loss")
    geometric: float = tunable(1.0, 0, 100, "Weight of the geometric alignment loss")
    local: float = tunable(0.1, 0, 100, "Weight of the local distance loss")
    seed: int = tunable(0, 0, 1e9, "Of the data and the initial weights")

    def __post_init__(self) -> None:
        check_ranges(self)


@dataclass(frozen=True)
class SceneRecipe(Recipe):
    """The defaults are those of the shipped scene model's first stage."""

    views: int = tunable(700_000, 100, 1e7, "Scene model: clusters to ray-cast")
    shapes: int = tunable(200, 2, 5000, "Scene model: procedural shapes of each kind")
    steps: int = tunable(40_000, 1, 1e8, "Scene model: optimiser steps")
    screener_only: bool = tunable(False, 0, 1, "Scene model: train only the screener, for the encoder of --start")


@dataclass(frozen=True)
class ShapeRecipe(Recipe):
    """For a model of one object in the unit sphere."""

    epochs: int = tunable(200, 1, 1e6, "Other models: passes over the shapes")
    points: int = tunable(2048, 256, 16384, "Other models: points drawn, a multiple of 256")
    noise: float = tunable(0.0, 0, 1, "Other models: shapes drawn from noise, as a share of the batch")
    judged: float = tunable(
        1.0, 0.05, 1, "Other models: the share of rows, and of points, for the adversarial and local losses"
    )
    loose: float = tunable(0.0, 0, 1, "Other models: the share of samples that are turned, and half of them off centre")
    unpaired: bool = tunable(False, 0, 1, "Other models: half of the meshes give only a scan, and half only a shape")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.points % 256:
            raise InputError(f"points is {self.points}; give a multiple of 256")


LOSSES = ("adversarial", "normal", "geometric", "local")
_SUPERVISED = ShapeRecipe(batch=24, learning_rate=1e-3, adversarial=0.0, normal=0.0, local=0.0)
RECIPES: dict[str, Recipe] = {
    "scene": SceneRecipe(),
    "object": ShapeRecipe(
        32, 1.5e-3, 0.001, 0.01, 1.0, 0.1, epochs=240, points=4096, noise=0.06, judged=0.15, loose=0.1
    ),
    "refiner": ShapeRecipe(8, 3e-3, 0.0, 0.0, 0.0, 0.0, epochs=36, loose=0.1),
    "paper": ShapeRecipe(24, 1e-4, 0.6, 0.05, 0.25, 0.1, noise=1.0),
    "pcn": _SUPERVISED,
    "topnet": _SUPERVISED,
}
ADAPTING: dict[str, Recipe] = {  # the shipped models, going on with a user's own scans or meshes
    "scene": SceneRecipe(learning_rate=1e-4, views=20_000, shapes=40, steps=1500),
    "object": replace(RECIPES["object"], batch=16, learning_rate=1e-4, epochs=20),  # type: ignore[call-arg]
}


@dataclass(frozen=True)
class Budget:
    """What the paper's experiments spend on each model. The defaults suit two CPU cores."""

    epochs: int = tunable(3, 1, 1e6, "Of each model's training")
    points: int = tunable(512, 256, 16384, "That each model draws, a multiple of 256")
    meshes: int = tunable(10, 1, 1000, "Test meshes of each category")
    matched: int = tunable(512, 16, 2048, "Points in the earth mover's distance; fewer are quicker, and read higher")
    seed: int = tunable(0, 0, 1e9, "Of training, and of the test cases")

    def __post_init__(self) -> None:
        check_ranges(self)


FULL_BUDGET = Budget(epochs=200, points=2048, meshes=30, matched=2048)
