"""`pcc bench`: what a replay comes to."""

import resource
import sys
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from typing import Any

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.evaluation.tallies import Hindsight, Latencies, LiveDrops, Series, Steadiness
from pcc_ros.io.inbox import BAD, NO_TRANSFORM, SUPERSEDED
from pcc_ros.recordings.player import Played, Player, Replay


class _Bench:
    """Tallies what comes out of a player."""

    def __init__(self, player: Player) -> None:
        self._player, self.series = player, Series()
        self._latencies, self._drops = defaultdict[str, Latencies](Latencies), LiveDrops(player.values["max_rate"])
        self._steadiness, self._hindsight = Steadiness(), Hindsight(player.stream.completer.preset)
        self._counts, self._declined = Counter[str](), Counter[str]()

    def add(self, played: Played) -> None:
        """Count a frame, and write it if that was asked for."""
        (output, frame, time_ns, decode_ms), started = played, time.perf_counter()
        clouds, scene = dict(output.clouds()), output.scene
        stages = {"decode": decode_ms, **scene.timings, "pack": 1000 * (time.perf_counter() - started)}
        total, completed = sum(stages.values()), sum(each.declined is None for each in scene.objects)
        for stage, milliseconds in {"total": total, **stages}.items():
            self._latencies[stage].add(milliseconds)
        self._counts.update(frames=1, posed=int(output.posed), floor=int(scene.floor_found), completed=completed)
        self._declined.update(each.declined for each in scene.objects if each.declined)
        self._drops.add(time_ns / 1e9, total / 1000)
        self.series.add((time_ns - self._player.recording.start_ns) / 1e9, total, completed)
        if output.posed:
            self._steadiness.add(scene)
            self._hindsight.add(output.points, scene, frame.arrived)
        if self._player.writer:
            self._player.writer.add_output(output, clouds, frame.message.header.stamp, time_ns)

    def report(self) -> dict[str, Any]:
        """The figures."""
        player, counts, dropped = self._player, self._counts, self._player.stream.inbox.dropped
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return {
            **{"topic": player.topic, "preset": player.values["preset"]},
            **{"device": player.stream.completer.device, "frames": counts["frames"]},
            **{"frames_with_pose": counts["posed"], "frames_with_floor": counts["floor"]},
            "skipped": {BAD: player.bad, NO_TRANSFORM: dropped[NO_TRANSFORM] + dropped[SUPERSEDED]},
            "dropped_if_live": self._drops.count,
            "latency_ms": {stage: each.summary() for stage, each in self._latencies.items()},
            **{"objects_completed": counts["completed"], "objects_declined": dict(self._declined.most_common())},
            **{"stability": self._steadiness.summary(), "predictions": self._hindsight.summary()},
            **{"peak_memory_mb": round(peak), "notes": player.notes()},
        }


def replay(job: Replay) -> tuple[dict[str, Any], Array]:
    """The report, and rows of seconds, latency and objects completed."""
    with ExitStack() as stack:
        player = Player(job, stack)
        bench = _Bench(player)
        for played in player.play():
            bench.add(played)
        report = bench.report()
        if player.writer:
            not_copied = sorted(player.recording.topics.keys() - player.writer.copied)
            report |= {"bag": str(job.write), "topics_not_copied": not_copied}
    return report, np.array(bench.series.rows)
