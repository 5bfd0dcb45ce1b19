"""A new ROS 2 bag: a recording's topics, and ours."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rosbags.convert.converter import LATCH
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.recordings import messages
from pcc_ros.recordings.base import CLOUD, TF, Record, Recording, Topic
from pcc_ros.stream import CLOUDS, Output

_MARKER, _MARKERS = "visualization_msgs/msg/Marker", "visualization_msgs/msg/MarkerArray"
_OURS = {**{f"/completion/{name}": Topic(CLOUD, 0) for name in CLOUDS}, "/completion/markers": Topic(_MARKERS, 0)}
_SAME_IN_ROS1 = ("sensor_msgs/", "geometry_msgs/", "nav_msgs/", "tf2_msgs/")


class BagWriter:
    """`copied` are the topics that it takes over. It leaves out earlier results, and types that it cannot describe."""

    def __init__(self, path: Path, source: Path, recording: Recording, stack: ExitStack) -> None:
        if path.exists() or source.resolve() in path.resolve().parents:
            raise InputError(f"{path} exists already or lies inside the input; give --write a new folder")
        self._recording, self._types, self._connections = recording, messages.standard_types(), dict[str, Any]()
        self.copied = {name for name, topic in recording.topics.items() if name not in _OURS and self._can_copy(topic)}
        self._writer = stack.enter_context(Writer(path, version=8, storage_plugin=StoragePlugin.MCAP))
        self._topics = {"/tf_static": Topic(TF, 0)} | {name: recording.topics[name] for name in self.copied} | _OURS

    def _can_copy(self, topic: Topic) -> bool:
        standard = topic.type in self._types.types
        return (
            standard and topic.type.startswith(_SAME_IN_ROS1)
            if self._recording.is_ros1
            else standard or bool(topic.definition)
        )

    def _write(self, name: str, time_ns: int, data: Any) -> None:
        if name not in self._connections:
            topic = self._topics[name]
            qos = topic.qos or (LATCH if name.endswith("tf_static") else ())
            described: dict[str, Any] = {"typestore": self._types}
            if topic.definition:
                described = {"msgdef": topic.definition, "rihs01": topic.digest or self._digest(topic)}
            self._connections[name] = self._writer.add_connection(
                name, topic.type, offered_qos_profiles=qos, **described
            )
        self._writer.write(self._connections[name], time_ns, data)

    @staticmethod
    def _digest(topic: Topic) -> str:
        own, idl = get_typestore(Stores.EMPTY), topic.definition.split("=" * 80 + "\nIDL: ")[1:]
        for types in [get_types_from_idl(part.partition("\n")[2]) for part in idl] or [
            get_types_from_msg(topic.definition, topic.type)
        ]:
            own.register(types)
        return own.hash_rihs01(topic.type)

    def copy(self, record: Record) -> None:
        """Add a message of the recording, if its topic is among `copied`."""
        if record.topic in self.copied:
            self._write(record.topic, record.time_ns, self._recording.cdr(record))

    def add(self, topic: str, time_ns: int, message: Any) -> None:
        """Add a message of ours."""
        self._write(topic, time_ns, self._types.serialize_cdr(message, self._topics[topic].type))

    def add_output(self, output: Output, clouds: Mapping[str, Array], stamp: Any, time_ns: int) -> None:
        """Add what the node would publish for a frame. `stamp` is a `builtin_interfaces/Time`."""
        header = messages.header(output.frame_id, stamp.sec * 10**9 + stamp.nanosec)
        for name, records in clouds.items():
            self.add(f"/completion/{name}", time_ns, messages.cloud(header, records))
        kinds: Any = self._types.types[_MARKER]
        markers = [messages.build(_MARKER, header=header, action=kinds.DELETEALL)]
        for label in output.labels():
            pose = {"position": dict(zip("xyz", label.position, strict=True)), "orientation": {"w": 1.0}}
            looks = {"color": dict(zip("rgba", label.colour, strict=True)), "scale": {"z": label.height}, "pose": pose}
            markers.append(
                messages.build(
                    _MARKER,
                    header=header,
                    ns=label.namespace,
                    id=label.id,
                    type=kinds.TEXT_VIEW_FACING,
                    text=label.text,
                    **looks,
                )
            )
        self.add("/completion/markers", time_ns, messages.build(_MARKERS, markers=markers))
