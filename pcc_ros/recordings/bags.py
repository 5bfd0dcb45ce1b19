"""ROS 2 and ROS 1 bags, and MCAP files of either encoding."""

import heapq
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import zstandard
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from pcc_ros.errors import InputError
from pcc_ros.recordings.base import TF, Record, Recording, Topic
from pcc_ros.recordings.messages import standard_types

SUFFIXES = (".db3", ".mcap", ".bag", ".zstd")
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_MESSAGE_BYTES = 2 << 30


def naturally(path: Path) -> list[Any]:
    """A key that sorts part_2 before part_10."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", path.name)]


@contextmanager
def _reading(what: object) -> Iterator[None]:
    """Damage shows as errors of a dozen kinds, from the bag libraries, SQLite and the decompressors."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{what} is damaged or cut short ({type(error).__name__}: {error}); "
            "mend it with `mcap recover`, `ros2 bag reindex` or `rosbag reindex`"
        ) from error


def _ros2_name(message_type: str) -> str:
    package, *_, name = message_type.split("/")
    return TF if name == "tfMessage" else f"{package}/msg/{name}"


class _Rosbag(Recording):
    """A bag folder with its metadata, or one or several bare files."""

    def __init__(self, paths: list[Path], stack: ExitStack) -> None:
        self._path, self._reader = paths[0], stack.enter_context(AnyReader(paths, default_typestore=standard_types()))
        self.topics, self.start_ns, self.is_ros1 = {}, self._reader.start_time, not self._reader.is2
        self._recorded_types = {}
        for each in self._reader.connections:
            size = each.msgcount + (self.topics[each.topic].size if each.topic in self.topics else 0)
            qos = tuple(getattr(each.ext, "offered_qos_profiles", ()))
            described = ("", "") if self.is_ros1 else (each.msgdef.data, each.digest)
            self.topics[each.topic] = Topic(_ros2_name(each.msgtype), size, *described, qos)
            self._recorded_types[each.topic] = each.msgtype

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        if connections := [each for each in self._reader.connections if each.topic in topics]:
            with _reading(self._path):
                yield from (
                    Record(each.topic, time_ns, data) for each, time_ns, data in self._reader.messages(connections)
                )

    def decode(self, record: Record) -> Any:
        with _reading(f"a message on {record.topic}"):
            if self.is_ros1:
                return self._reader.deserialize(record.data, self._recorded_types[record.topic])
            return standard_types().deserialize_cdr(self.cdr(record), self.topics[record.topic].type)

    def cdr(self, record: Record) -> Any:
        with _reading(f"a message on {record.topic}"):
            if self.is_ros1:
                return standard_types().ros1_to_cdr(record.data, self.topics[record.topic].type)
            if record.data[:4] == _ZSTD_MAGIC:  # only the metadata, which is missing, would have said so
                return zstandard.decompress(record.data, _MAX_MESSAGE_BYTES)
            return record.data


class _Ros1Mcap(Recording):
    """As Foxglove's tools convert ROS 1 bags."""

    is_ros1 = True

    def __init__(self, paths: list[Path], stack: ExitStack) -> None:
        self._path, self._types, self.topics, starts = paths[0], get_typestore(Stores.EMPTY), {}, []
        self._readers = [make_reader(stack.enter_context(path.open("rb")), validate_crcs=True) for path in paths]
        for summary in (reader.get_summary() for reader in self._readers):
            if summary is None or summary.statistics is None:
                raise ValueError("it has no index")
            starts.append(summary.statistics.message_start_time)
            for number, channel in summary.channels.items():
                schema, earlier = summary.schemas[channel.schema_id], self.topics.get(channel.topic, Topic("", 0))
                self._types.register(get_types_from_msg(schema.data.decode(), _ros2_name(schema.name)))
                size = earlier.size + summary.statistics.channel_message_counts.get(number, 0)
                self.topics[channel.topic] = Topic(_ros2_name(schema.name), size)
        self.start_ns = min(starts)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        with _reading(self._path):
            found = heapq.merge(
                *(reader.iter_messages(list(topics)) for reader in self._readers), key=lambda each: each[2].log_time
            )
            yield from (
                Record(channel.topic, message.log_time, message.data) for _, channel, message in found if topics
            )

    def decode(self, record: Record) -> Any:
        with _reading(f"a message on {record.topic}"):
            return self._types.deserialize_ros1(record.data, self.topics[record.topic].type)

    def cdr(self, record: Record) -> Any:
        with _reading(f"a message on {record.topic}"):
            return standard_types().ros1_to_cdr(record.data, self.topics[record.topic].type)


def _unpacked(path: Path, stack: ExitStack) -> Path:
    if path.suffix != ".zstd":
        return path
    plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
    with zstandard.open(path, "rb") as packed, plain.open("wb") as file:
        shutil.copyfileobj(packed, file)
    return plain


def _profile(path: Path) -> str:
    with path.open("rb") as file:
        return str(getattr(next(StreamReader(file).records), "profile", ""))


def bag_files(path: Path) -> list[Path]:
    """The parts of the bag at `path`, in order; none if it is no bag."""
    files = sorted(path.iterdir(), key=naturally) if path.is_dir() else [path]
    return [file for file in files if file.suffix in SUFFIXES]


def open_bag(path: Path, stack: ExitStack) -> Recording:
    """A folder, with or without its metadata, or a bare file. It stays open as long as `stack`."""
    with _reading(path):
        if (path / "metadata.yaml").is_file():
            return _Rosbag([path], stack)
        paths = [_unpacked(file, stack) for file in bag_files(path)]
        if len({file.suffix for file in paths}) > 1:
            raise InputError(f"{path} holds bags of several kinds; give one of {[file.name for file in paths]}")
        return (_Ros1Mcap if paths[0].suffix == ".mcap" and _profile(paths[0]) == "ros1" else _Rosbag)(paths, stack)
