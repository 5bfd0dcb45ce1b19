"""A recording through the node's own decoder, transforms and pipeline."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from pcc_ros.errors import InputError
from pcc_ros.io.cloud2 import read_points
from pcc_ros.io.depth import image_points
from pcc_ros.io.drivers import guess_preset
from pcc_ros.io.inbox import PATIENCE, Frame
from pcc_ros.io.poses import checked_mount, seconds
from pcc_ros.options import completion_values
from pcc_ros.recordings import messages
from pcc_ros.recordings.base import CLOUD, ODOMETRY, TF, Record, Recording
from pcc_ros.recordings.opening import camera_info_for, choose_input, first_message, open_recording
from pcc_ros.recordings.writing import BagWriter
from pcc_ros.stream import Output, Stream
from pcc_ros.warmup import warm_up


@dataclass(frozen=True)
class Replay:
    """What to replay, and how."""

    path: Path
    parameters: Mapping[str, Any]  # of the completion node; `input` and `preset` are found if they are left out
    start: float = 0.0  # seconds from the start of the recording
    end: float = np.inf
    static_transforms: Sequence[Sequence[str]] = ()  # parent, child, x, y, z, roll, pitch, yaw
    write: Path | None = None


class Played(NamedTuple):
    """One completed frame."""

    output: Output
    frame: Frame[Any]
    time_ns: int  # when it was ready
    decode_ms: float  # all but the pipeline: decoding, and moving the cloud into `sensor_frame`


def _static_transform(words: Sequence[str]) -> Any:
    try:
        return messages.transform(words[0], words[1], 0, checked_mount([float(word) for word in words[2:]]))
    except ValueError as error:
        raise InputError(f"--static-transform {' '.join(words)}: {error}; give two frames and six numbers") from error


def _judged_preset(recording: Recording, topic: str) -> str:
    """By the first cloud that has returns."""
    for record in recording.records([topic]) if recording.topics[topic].type == CLOUD else ():
        with suppress(InputError):
            cloud = recording.decode(record)
            if (np.abs(points := read_points(cloud)) > 0).any():
                return "depth_camera" if "optical" in cloud.header.frame_id else guess_preset(points)
    return "depth_camera"


def _pose_topics(recording: Recording, source: str) -> set[str]:
    wanted = {"tf": TF, "odometry": ODOMETRY}.get(source)
    found = {name for name, topic in recording.topics.items() if topic.type == wanted}
    usual = found & {"/tf", "tf", "/tf_static", "tf_static", "/odom", "odom"} or found
    if len({name.removesuffix("_static") for name in usual}) > 1:
        raise InputError(
            f"the recording has poses on {sorted(usual)}; keep those of one robot, or give --pose-source none"
        )
    return usual


class Player:
    """Open as long as `stack`. A bad message is counted and skipped, as on a robot."""

    def __init__(self, job: Replay, stack: ExitStack) -> None:
        if not 0 <= job.start < job.end:
            raise InputError(f"the time range is {job.start} to {job.end} s; give a --start from 0, and a later --end")
        self._job, self.values, self.bad, self._fault = job, completion_values(job.parameters), 0, ""
        self._extras = [_static_transform(words) for words in job.static_transforms]
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)  # as in the node
        self.recording = recording = open_recording(job.path, stack)
        self.topic = topic = choose_input(recording, job.parameters.get("input"))
        self._poses = _pose_topics(recording, self.values["pose_source"])
        self.values["preset"] = job.parameters.get("preset") or _judged_preset(recording, topic)
        self.writer = BagWriter(job.write, job.path, recording, stack) if job.write else None
        self.stream = Stream[Any](self.values)
        self._info_topic = None if recording.topics[topic].type == CLOUD else camera_info_for(recording, topic)
        self._info = first_message(recording, self._info_topic) if self._info_topic else None
        warm_up(self.stream.completer)

    def notes(self) -> list[str]:
        """What went wrong, if anything."""
        trouble = self.stream.inbox.trouble
        return [
            *filter(None, [self._fault, trouble and f"no transform: {trouble}", self.stream.completer.device_fault])
        ]

    def play(self) -> Iterator[Played]:
        """Complete every frame in turn. It is an error if there is none."""
        played = None
        for time_ns in self._feed_all():
            while ready := self.stream.inbox.take_oldest(time_ns / 1e9):
                message, started = ready[0].message, time.perf_counter()
                try:
                    points = image_points(message, self._info) if self._info_topic else read_points(message)
                    output = self.stream.complete(points, *ready)
                    decode_ms = 1000 * (time.perf_counter() - started) - sum(output.scene.timings.values())
                    played = Played(output, ready[0], time_ns, decode_ms)
                except InputError as error:
                    self.bad, self._fault = self.bad + 1, str(error)
                    continue
                yield played
        if played is None:
            job = self._job
            cause = "; ".join(self.notes()) or f"none lies from {job.start:g} to {job.end:g} s, so widen that range"
            raise InputError(f"no frame of {self.topic} could be completed: {cause}")

    def _feed_all(self) -> Iterator[int]:
        """Feed the stream, and give the time after each message."""
        job, recording, writer = self._job, self.recording, self.writer
        statics = {name for name in self._poses if name.endswith("_static")}
        for record in recording.records(statics):  # a live node gets these first, whenever they were sent
            self._feed(record)
        for message in self._extras:
            self.stream.poses.add_tf(message, static=True)
            if writer:
                writer.add("/tf_static", recording.start_ns, message)

        fed, time_ns = {self.topic, *self._poses - statics, *filter(None, [self._info_topic])}, recording.start_ns
        with tqdm(total=recording.topics[self.topic].size, unit="frame", desc=self.topic) as progress:
            for record in recording.records(fed | (writer.copied if writer else set())):
                time_ns, at = record.time_ns, (record.time_ns - recording.start_ns) / 1e9
                if at > job.end + PATIENCE:
                    break
                inside = job.start <= at <= job.end
                if writer and (inside or record.topic.endswith("tf_static")):
                    with suppress(InputError):  # a damaged message is left out
                        writer.copy(record)
                if record.topic in fed and (inside or record.topic != self.topic):
                    self._feed(record)
                    yield time_ns
                progress.update(record.topic == self.topic)
        yield time_ns + round(2e9 * PATIENCE)

    def _feed(self, record: Record) -> None:
        try:
            message, kind = self.recording.decode(record), self.recording.topics[record.topic].type
            if record.topic == self.topic:
                header = message.header
                self.stream.put(Frame(message, header.frame_id, seconds(header.stamp), record.time_ns / 1e9))
            elif kind == TF:
                self.stream.poses.add_tf(message, static=record.topic.endswith("_static"))
            elif kind == ODOMETRY:
                self.stream.poses.add_odometry(message)
            else:
                self._info = message
        except InputError as error:
            self.bad, self._fault = self.bad + (record.topic == self.topic), str(error)
