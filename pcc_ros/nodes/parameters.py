"""Parameters with descriptions and limits. A bad or unknown one is refused by name."""

from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pcc_ros.errors import InputError
from pcc_ros.options import Option, refuse_unknown


class Parameters:
    """A node's declared options. `on_change` gets all the new values, and refuses them by raising `InputError`."""

    def __init__(self, node: Node, options: Sequence[Option], on_change: Callable[[dict[str, Any]], None]) -> None:
        self.values: dict[str, Any] = {}
        self._node, self._on_change, self._options = node, on_change, dict[str, Option]()
        self._given = node._parameter_overrides  # rclpy has no public view of these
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
            if option.range and isinstance(option.default, float):
                descriptor.floating_point_range = [
                    FloatingPointRange(from_value=option.range[0], to_value=option.range[1])
                ]
            given = self._given.get(option.name)
            self.values[option.name] = value = option.checked(option.default if given is None else given.value)
            self._node.declare_parameter(
                option.name, list(value) if isinstance(value, tuple) else value, descriptor, ignore_override=True
            )
            self._options[option.name] = option

    def seal(self) -> None:
        """Refuse what was given but never declared, and start accepting changes."""
        refuse_unknown(self._node.get_name(), self._given, list(self._options))
        self._node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changed = {p.name: self._options[p.name].checked(p.value) for p in parameters if p.name in self._options}
            self._on_change(self.values | changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.values = self.values | changed
        return SetParametersResult(successful=True)
