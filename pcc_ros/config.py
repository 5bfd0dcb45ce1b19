"""The few tunables, and the per-sensor presets. ROS parameters and CLI options derive from `Config`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from pcc_ros.errors import InputError

DEVICES = ("auto", "cpu", "cuda")
# What completion gives a planner, which weighs each prediction by its confidence and must not forget it on turning.
FOR_PLANNING: Mapping[str, Any] = {"min_confidence": 0.3, "memory": 30.0}
MAX_POINTS = 20_000_000  # a frame; a 4K depth image has 8.3 million


Tunables = TypeVar("Tunables")


def tunable(default: Any, low: float, high: float, description: str, live: bool = True) -> Any:
    """A dataclass field with its limits and meaning, and whether it may change while a node runs."""
    return field(default=default, metadata={"range": (low, high), "description": description, "live": live})


def check_ranges(tunables: Any) -> None:
    """Refuse a dataclass of tunables with a value out of range."""
    for each in fields(tunables):
        value, (low, high) = getattr(tunables, each.name), each.metadata["range"]
        numbers = value if isinstance(value, tuple) else (value,)
        if not all(isinstance(number, Real) and low <= float(number) <= high for number in numbers):
            raise InputError(f"{each.name} is {value!r}; give a number from {low:g} to {high:g}")


def tunables_from(kind: type[Tunables], values: Mapping[str, Any]) -> Tunables:
    """A dataclass of tunables, from those of `values` that it has."""
    return kind(**{each.name: values[each.name] for each in fields(kind)})  # type: ignore[arg-type]


@dataclass(frozen=True)
class Config:
    """What users have a reason to change about completion."""

    max_range: float = tunable(
        0.0, 0.0, 1000.0, "Ignore returns farther than this, in metres; 0 takes the preset's range"
    )
    min_confidence: float = tunable(0.66, 0.0, 1.0, "Decline objects whose confidence is below this")
    memory: float = tunable(5.0, 0.0, 60.0, "Keep the prediction of an object out of view this long, in seconds")
    self_box: tuple[float, ...] = tunable(
        (0.0,) * 6,
        -100.0,
        100.0,
        "Ignore returns from the robot's body: x, y, z of the lowest corner and then of the highest, in metres "
        "in the sensor's frame",
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "self_box", tuple(self.self_box))
        check_ranges(self)
        box = self.self_box
        if len(box) != 6 or any(low > high for low, high in zip(box[:3], box[3:], strict=True)):
            raise InputError(f"self_box is {list(box)}; give six numbers: min x, y, z and then max x, y, z")


@dataclass(frozen=True)
class PlannerConfig:
    """The robot, its grid, and what its planner avoids."""

    robot_radius: float = tunable(0.25, 0.0, 3.0, "Of the circle around the robot, in metres")
    robot_height: float = tunable(1.0, 0.05, 10.0, "In metres; it passes under what is a cell higher", live=False)
    resolution: float = tunable(0.05, 0.02, 1.0, "The side of a cell, in metres", live=False)
    size: float = tunable(20.0, 1.0, 200.0, "The side of the grid, in metres", live=False)
    prediction_cost: float = tunable(
        10.0, 0.0, 1000.0, "Metres of detour worth taking to avoid a metre of sure prediction"
    )
    unknown_cost: float = tunable(0.0, 0.0, 1000.0, "Metres of detour worth taking to avoid a metre of unseen floor")

    def __post_init__(self) -> None:
        check_ranges(self)
        if not 4 <= self.cells <= 2000:
            raise InputError(f"size {self.size} at resolution {self.resolution} is {self.cells} cells; give 4 to 2000")

    @property
    def cells(self) -> int:
        """Along each side."""
        return round(self.size / self.resolution)

    @property
    def headroom(self) -> float:
        """Anything lower than this above the ground is in the way."""
        return self.robot_height + self.resolution


class Preset(NamedTuple):
    """The scales of one kind of sensor, in metres. The shipped weights were trained with these values."""

    optical: bool  # z forward and y down, else x forward and z up
    max_range: float
    object_range: float  # farther returns are obstacles, but are not grouped into objects
    voxel: float
    noise_per_m: float  # the range noise's standard deviation is noise_per_m * r + noise_per_m2 * r * r
    noise_per_m2: float
    ground_step: float  # anything this much above the ground's own roughness is an obstacle
    ground_gap: float  # how far unseen ground may go on climbing
    clearance: float  # lower obstacles, such as kerbs and cables, do not join objects together
    max_length: float  # of an object
    max_height: float
    wall_length: float  # anything straight that is this long and this high is a wall
    wall_height: float
    min_points: int  # voxels; fewer are too sparse to complete


PRESETS = {
    "lidar": Preset(
        optical=False,
        max_range=120.0,
        object_range=70.0,
        voxel=0.15,
        noise_per_m=0.0015,
        noise_per_m2=0.0,
        ground_step=0.05,
        ground_gap=8.0,
        clearance=0.18,
        max_length=7.0,
        max_height=3.2,
        wall_length=6.5,
        wall_height=1.9,
        min_points=10,
    ),
    "depth_camera": Preset(
        optical=True,
        max_range=12.0,
        object_range=7.0,
        voxel=0.035,
        noise_per_m=0.0,
        noise_per_m2=0.002,
        ground_step=0.015,
        ground_gap=0.4,
        clearance=0.04,
        max_length=3.8,
        max_height=2.15,
        wall_length=2.4,
        wall_height=1.15,
        min_points=25,
    ),
}


def preset_named(name: str) -> Preset:
    """The preset called `name`."""
    if name not in PRESETS:
        raise InputError(f"preset is {name!r}; choose {' or '.join(PRESETS)}")
    return PRESETS[name]


def checked_stamp(stamp: float) -> float:
    """`stamp` as a finite number of seconds."""
    if not math.isfinite(stamp):
        raise InputError(f"stamp is {stamp}; give the frame's time in seconds, or None to turn tracking off")
    return float(stamp)
