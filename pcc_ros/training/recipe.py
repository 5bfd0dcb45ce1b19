"""Everything that decides what a training run produces. It is stored with the weights."""

from dataclasses import dataclass

from pcc_ros.config import check_ranges, tunable


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the shipped model's first stage."""

    views: int = tunable(700_000, 100, 1e7, "Clusters to ray-cast for training")
    shapes: int = tunable(200, 2, 5000, "Procedural shapes of each kind")
    steps: int = tunable(40_000, 1, 1e8, "Optimiser steps")
    batch: int = tunable(256, 8, 16384, "Clusters a step")
    learning_rate: float = tunable(1.5e-3, 0, 1, "At its peak")
    adversarial: float = tunable(0.001, 0, 100, "Weight of the adversarial loss")
    normal: float = tunable(0.02, 0, 100, "Weight of the normal consistency loss")
    geometric: float = tunable(1.0, 0, 100, "Weight of the geometric alignment loss")
    local: float = tunable(0.1, 0, 100, "Weight of the local distance loss")
    seed: int = tunable(0, 0, 1e9, "Of the shapes, the scenes and the initial weights")

    def __post_init__(self) -> None:
        check_ranges(self)
