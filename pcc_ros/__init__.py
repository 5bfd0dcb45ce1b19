"""Point cloud completion for robots: predict the hidden side of what a depth camera or LiDAR sees."""

from importlib import import_module
from typing import TYPE_CHECKING

from pcc_ros.config import Config
from pcc_ros.errors import InputError

if TYPE_CHECKING:
    from pcc_ros.completer import Completer
    from pcc_ros.io.files import read_cloud
    from pcc_ros.result import Scene, SceneObject
    from pcc_ros.shapes import complete_shape

__all__ = ["Completer", "Config", "InputError", "Scene", "SceneObject", "complete_shape", "read_cloud"]

# Imported on first use: torch and numba take seconds to load, and `pcc --help` needs neither.
_HOMES = {
    "Completer": "completer",
    "read_cloud": "io.files",
    "Scene": "result",
    "SceneObject": "result",
    "complete_shape": "shapes",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
