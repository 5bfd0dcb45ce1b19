"""The parameters of the nodes, with their limits. A replay takes the same ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from pcc_ros.config import DEVICES, PRESETS, Config, PlannerConfig
from pcc_ros.errors import InputError


@dataclass(frozen=True)
class Option:
    """One parameter. Its type is that of its default; a whole number may stand for a float."""

    name: str
    default: Any
    description: str
    range: tuple[float, float] | None = None
    choices: Sequence[str] = ()
    live: bool = False  # whether it can change while the node runs

    def limits(self) -> str:
        """What it accepts, in words."""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        kind = "true or false" if isinstance(self._example, bool) else "a number" if self.range else "text"
        kind += f" from {self.range[0]:g} to {self.range[1]:g}" if self.range else ""
        return f"a list, each entry {kind}" if isinstance(self.default, tuple) else kind

    @property
    def _example(self) -> Any:
        return self.default[0] if isinstance(self.default, tuple) else self.default

    def checked(self, value: Any) -> Any:
        """`value` in the type of the default."""
        listed = isinstance(self.default, tuple)
        is_list = hasattr(value, "__len__") and not isinstance(value, str)
        entries = [float(v) if type(v) is int else v for v in (value if is_list else [value])]
        if (
            listed != is_list
            or any(type(entry) is not type(self._example) for entry in entries)
            or (self.choices and value not in self.choices)
            or (self.range and not all(self.range[0] <= entry <= self.range[1] for entry in entries))
        ):
            raise InputError(f"{self.name} is {entries if is_list else value!r}; give {self.limits()}")
        return tuple(entries) if listed else entries[0]


def options_of(tunables: Any) -> list[Option]:
    """The fields of a dataclass of tunables, as options."""
    return [Option(each.name, each.default, **each.metadata) for each in fields(tunables)]


MOUNT = Option(
    "mount",
    (0.0,) * 6,
    "Without tf: the pose of the cloud's frame on the robot, as x, y, z in metres and then roll, pitch, yaw in "
    "radians or a quaternion x, y, z, w",
    (-100.0, 100.0),
)
_POSES = (
    Option("fixed_frame", "odom", "A frame with z up that does not jump"),
    Option("pose_source", "tf", "Where poses come from", choices=("tf", "odometry", "none")),
    MOUNT,
)
COMPLETION = (
    Option("input", "points", "The PointCloud2 topic to read"),
    Option("preset", "depth_camera", "The kind of sensor", choices=tuple(PRESETS)),
    Option("device", "auto", "Where the network runs; auto is CUDA when present", choices=DEVICES),
    Option("weights", "", "A weights file written by `pcc train`; empty for the shipped model"),
    Option("sensor_frame", "", "The sensor's own frame, if its clouds were moved into another"),
    Option("max_rate", 0.0, "Frames a second to process at most; 0 for no limit", (0.0, 1000.0), live=True),
    *_POSES,
    *options_of(Config),
)
PLANNER = (
    Option("sensors", ("completion",), "The names of the completion nodes to read"),
    Option("base_frame", "base_link", "With tf: the frame at the robot's centre"),
    Option("timeout", 1.5, "Seconds after which a sensor's last scan is stale", (0.1, 8.0), live=True),
    Option("nav2", False, "Publish masks for nav2's costmaps"),
    *_POSES,
    *options_of(PlannerConfig),
)
REALSENSE = (
    Option("file", "", "A recording of the RealSense SDK to play; empty for a camera"),
    Option("loop", False, "Play the recording again and again"),
    Option("serial", "", "The serial number of the camera; empty for the first one found"),
    Option("mode", "848x480x30", "The depth stream's width, height and frames a second; empty for the camera's own"),
    Option("frame_id", "camera_depth_optical_frame", "The frame of the clouds"),
)
# A file's `/**` section reaches every node, so each tolerates the parameters of the others.
_TOLERATED = {"use_sim_time", *(option.name for option in (*COMPLETION, *PLANNER, *REALSENSE))}


def refuse_unknown(node: str, given: Iterable[str], known: Sequence[str]) -> None:
    """Refuse the first name that is no parameter, with the one that was likely meant."""
    for name in given:
        if name not in known and name not in _TOLERATED and not name.startswith(("qos_overrides", "start_type_desc")):
            close = get_close_matches(name.lower(), known, 1)
            remedy = f"did you mean {close[0]}?" if close else f"the parameters are {', '.join(known)}"
            raise InputError(f"{node} has no parameter {name!r}; {remedy}")


def completion_values(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every parameter of a completion node, as given or else by default."""
    refuse_unknown("completion", given, [option.name for option in COMPLETION])
    return {option.name: option.checked(given.get(option.name, option.default)) for option in COMPLETION}
