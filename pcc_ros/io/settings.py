"""A ROS parameter file, which may describe several sensors."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml

from pcc_ros.errors import InputError


@dataclass(frozen=True)
class Settings:
    """Parameters by node name, without its namespace. `**` reaches every node."""

    sections: dict[str, dict[str, Any]]

    def of(self, node: str) -> dict[str, Any]:
        """One node's parameters."""
        return self.sections.get("**", {}) | self.sections.get(node, {})

    def sensors(self) -> list[str]:
        """The names of the completion nodes."""
        sensors = self.of("planner").get("sensors", ["completion"])
        if not (isinstance(sensors, list) and sensors and all(isinstance(name, str) for name in sensors)):
            raise InputError(f"sensors is {sensors!r}; give a list of node names, such as [lidar, front_camera]")
        if len(set(sensors)) < len(sensors):
            raise InputError(f"sensors is {sensors}; name each sensor once")
        return sensors


def _sections(tree: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(tree, dict):
        raise ValueError(f"{name or 'the top'} holds {tree!r}, and not a node with ros__parameters")
    for key, value in tree.items():
        if key == "ros__parameters" and name:
            yield name.rpartition("/")[2], dict(_flat(value or {}, ""))
        else:
            yield from _sections(value, str(key))


def _flat(tree: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in dict(tree).items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list) and all(type(entry) in (int, float) for entry in value):
            yield f"{prefix}{key}", [float(entry) for entry in value]  # ROS refuses [0, 0.5]
        else:
            yield f"{prefix}{key}", value


def read_settings(path: Path | None) -> Settings:
    """The file at `path`, or no settings at all."""
    sections: dict[str, dict[str, Any]] = {}
    try:
        for name, parameters in _sections(yaml.safe_load(path.read_bytes()) or {}, "") if path else ():
            sections.setdefault(name, {}).update(parameters)
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"{path} is not a ROS parameter file: {error}. See config/sensors.yaml for one") from error
    settings = Settings(sections)
    if sections and not sections.keys() & {"**", "planner", "realsense", *settings.sensors()}:
        raise InputError(f"{path} sets only the nodes {list(sections)}; name them completion, planner or /**")
    for name in sections.keys() - {"planner", *settings.sensors()}:
        for meant in get_close_matches(name.lower(), ["planner", *settings.sensors()], 1, 0.8):
            if meant not in sections:
                raise InputError(f"{path} sets a node {name!r}, which is not started; did you mean {meant!r}?")
    return settings
