"""Parameters with descriptions and limits. A bad or unknown one is refused by name."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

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


class Parameters:
    """A node's declared options. `on_change` gets all the new values, and refuses them by raising `InputError`."""

    def __init__(self, node: Node, options: Sequence[Option], on_change: Callable[[dict[str, Any]], None]) -> None:
        self.values: dict[str, Any] = {}
        self._node, self._on_change, self._options = node, on_change, dict[str, Option]()
        self.declare(options)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def declare(self, options: Sequence[Option]) -> None:
        """Declare more options, whose names may depend on earlier values."""
        for option in options:
            descriptor = ParameterDescriptor(
                description=option.description,
                additional_constraints=option.limits(),
                read_only=not option.live,
                dynamic_typing=True,
            )
            default = list(option.default) if isinstance(option.default, tuple) else option.default
            self.values[option.name] = option.checked(
                self._node.declare_parameter(option.name, default, descriptor).value
            )
            self._options[option.name] = option

    def seal(self, tolerated: Collection[str]) -> None:
        """Refuse what was given but is neither declared nor `tolerated`, and start accepting changes."""
        for name in self._node._parameter_overrides:  # rclpy has no public view of these
            known = self._node.has_parameter(name) or name in tolerated
            if not known and not name.startswith(("qos_overrides", "start_type_description")):
                close = get_close_matches(name, self._options, 1)
                remedy = f"did you mean {close[0]}?" if close else f"the parameters are {', '.join(self._options)}"
                raise InputError(f"{self._node.get_name()} has no parameter {name!r}; {remedy}")
        self._node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changed = {p.name: self._options[p.name].checked(p.value) for p in parameters if p.name in self._options}
            self._on_change(self.values | changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values = self.values | changed
        return SetParametersResult(successful=True)
