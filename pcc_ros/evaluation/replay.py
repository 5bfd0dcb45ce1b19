"""`pcc bench`: a recording through the node's own decoder, transforms and pipeline."""

import resource
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.evaluation.tallies import Hindsight, Latencies, LiveDrops, Series, Steadiness
from pcc_ros.io.cloud2 import read_points
from pcc_ros.io.depth import image_points
from pcc_ros.io.drivers import guess_preset
from pcc_ros.io.inbox import BAD, NO_TRANSFORM, PATIENCE, SUPERSEDED, Frame
from pcc_ros.io.poses import checked_mount, seconds
from pcc_ros.options import completion_values
from pcc_ros.recordings import messages
from pcc_ros.recordings.base import CLOUD, ODOMETRY, TF, Record, Recording
from pcc_ros.recordings.opening import camera_info_for, choose_input, first_message, open_recording
from pcc_ros.recordings.writing import BagWriter
from pcc_ros.stream import Stream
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


class _Player:
    """Feeds records to a stream, and tallies what comes out."""

    def __init__(self, recording: Recording, topic: str, values: dict[str, Any], writer: BagWriter | None) -> None:
        self.stream, self._recording, self._topic, self._writer = Stream[Any](values), recording, topic, writer
        self.info_topic = None if recording.topics[topic].type == CLOUD else camera_info_for(recording, topic)
        self._info = first_message(recording, self.info_topic) if self.info_topic else None
        self.latencies, self.drops = defaultdict[str, Latencies](Latencies), LiveDrops(values["max_rate"])
        self.steadiness, self.hindsight, self.series = Steadiness(), Hindsight(self.stream.completer.preset), Series()
        self.counts, self.declined, self.fault = Counter[str](), Counter[str](), ""
        warm_up(self.stream.completer)

    def feed(self, record: Record) -> None:
        """Take one message. A bad one is counted and skipped, as on a robot."""
        try:
            message, kind = self._recording.decode(record), self._recording.topics[record.topic].type
            if record.topic == self._topic:
                self.stream.put(
                    Frame(message, message.header.frame_id, seconds(message.header.stamp), record.time_ns / 1e9)
                )
            elif kind == TF:
                self.stream.poses.add_tf(message, static=record.topic.endswith("_static"))
            elif kind == ODOMETRY:
                self.stream.poses.add_odometry(message)
            else:
                self._info = message
        except InputError as error:
            self.counts[BAD] += record.topic == self._topic
            self.fault = str(error)

    def work(self, time_ns: int) -> None:
        """Complete every frame that is ready by `time_ns`."""
        while ready := self.stream.inbox.take_oldest(time_ns / 1e9):
            frame, started = ready[0], time.perf_counter()
            try:
                points = image_points(frame.message, self._info) if self.info_topic else read_points(frame.message)
                decoded = time.perf_counter()
                output = self.stream.complete(points, *ready)
            except InputError as error:
                self.counts[BAD], self.fault = self.counts[BAD] + 1, str(error)
                continue
            done, _ = time.perf_counter(), list(output.clouds())
            total, scene = time.perf_counter() - started, output.scene
            stages = {"decode": 1000 * (decoded - started), **scene.timings, "pack": 1000 * (started + total - done)}
            for stage, milliseconds in {"total": 1000 * total, **stages}.items():
                self.latencies[stage].add(milliseconds)
            completed = sum(each.declined is None for each in scene.objects)
            self.counts.update(frames=1, posed=int(output.posed), floor=int(scene.floor_found), completed=completed)
            self.declined.update(each.declined for each in scene.objects if each.declined)
            self.drops.add(time_ns / 1e9, total)
            self.series.add((time_ns - self._recording.start_ns) / 1e9, 1000 * total, completed)
            if output.posed:
                self.steadiness.add(scene)
                self.hindsight.add(output.points, scene, frame.arrived)
            if self._writer:
                self._writer.add_output(output, frame.message.header.stamp, time_ns)

    def report(self) -> dict[str, Any]:
        """The figures."""
        counts, inbox = self.counts, self.stream.inbox
        notes = [self.fault, inbox.trouble and f"no transform: {inbox.trouble}", self.stream.completer.device_fault]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return {
            **{"device": self.stream.completer.device, "frames": counts["frames"]},
            **{"frames_with_pose": counts["posed"], "frames_with_floor": counts["floor"]},
            "skipped": {BAD: counts[BAD], NO_TRANSFORM: inbox.dropped[NO_TRANSFORM] + inbox.dropped[SUPERSEDED]},
            "dropped_if_live": self.drops.count,
            "latency_ms": {stage: each.summary() for stage, each in self.latencies.items()},
            **{"objects_completed": counts["completed"], "objects_declined": dict(self.declined.most_common())},
            **{"stability": self.steadiness.summary(), "predictions": self.hindsight.summary()},
            **{"peak_memory_mb": round(peak), "notes": [note for note in notes if note]},
        }


def replay(job: Replay) -> tuple[dict[str, Any], Array]:
    """The report, and rows of seconds, latency and objects completed."""
    if not 0 <= job.start < job.end:
        raise InputError(f"the time range is {job.start} to {job.end} s; give a --start from 0, and a later --end")
    values, extras = completion_values(job.parameters), [_static_transform(words) for words in job.static_transforms]
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)  # as in the node
        recording = open_recording(job.path, stack)
        topic, poses = (
            choose_input(recording, job.parameters.get("input")),
            _pose_topics(recording, values["pose_source"]),
        )
        values["preset"] = job.parameters.get("preset") or _judged_preset(recording, topic)
        writer = BagWriter(job.write, job.path, recording, stack) if job.write else None
        player, statics = (
            _Player(recording, topic, values, writer),
            {name for name in poses if name.endswith("_static")},
        )

        # A live node gets the static transforms first, whenever they were sent.
        for record in recording.records(statics):
            player.feed(record)
        for message in extras:
            player.stream.poses.add_tf(message, static=True)
            if writer:
                writer.add("/tf_static", recording.start_ns, message)

        fed, time_ns = {topic, *poses - statics, *filter(None, [player.info_topic])}, recording.start_ns
        progress = stack.enter_context(tqdm(total=recording.topics[topic].size, unit="frame", desc=topic))
        for record in recording.records(fed | (writer.copied if writer else set())):
            time_ns, at = record.time_ns, (record.time_ns - recording.start_ns) / 1e9
            if at > job.end + PATIENCE:
                break
            inside = job.start <= at <= job.end
            if writer and (inside or record.topic.endswith("tf_static")):
                with suppress(InputError):  # a damaged message is left out
                    writer.copy(record)
            if record.topic in fed and (inside or record.topic != topic):
                player.feed(record)
                player.work(time_ns)
            progress.update(record.topic == topic)
        player.work(time_ns + round(2e9 * PATIENCE))

        report = {"topic": topic, "preset": values["preset"]} | player.report()
        if not report["frames"]:
            cause = "; ".join(report["notes"]) or f"none lies from {job.start:g} to {job.end:g} s, so widen that range"
            raise InputError(f"no frame of {topic} could be completed: {cause}")
        if writer:
            report |= {"bag": str(job.write), "topics_not_copied": sorted(recording.topics.keys() - writer.copied)}
    return report, np.array(player.series.rows)
