"""`completion_node`: `PointCloud2` in, completed objects out."""

import time
import traceback
from collections import deque
from typing import Any

import numpy as np
import torch
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from pcc_ros.config import Config, tunables_from
from pcc_ros.errors import InputError
from pcc_ros.gan.device import idle_gpu
from pcc_ros.io.cloud2 import read_points
from pcc_ros.io.inbox import BAD, NO_TRANSFORM, SUPERSEDED, Frame, Placement
from pcc_ros.io.poses import seconds
from pcc_ros.nodes.messages import Reporter, cloud_message, marker_message
from pcc_ros.nodes.parameters import Parameters
from pcc_ros.nodes.poses import follow_poses
from pcc_ros.nodes.runner import WorkingNode, run, steady_clock
from pcc_ros.nodes.subscriptions import MatchedSubscription
from pcc_ros.options import COMPLETION
from pcc_ros.stream import CLOUDS, Stream
from pcc_ros.warmup import warm_up

_RECENT = 3.0  # seconds over which diagnostics look back
_HANDOVER = 5e-4  # seconds; else the executor keeps the GIL for its own bookkeeping while the frame waits


class CompletionNode(WorkingNode):
    """Completes the newest frame whose transform has arrived."""

    def __init__(self) -> None:
        super().__init__("completion")
        self._options = options = Parameters(self, COMPLETION, self._reconfigure)
        options.seal()
        torch.set_num_threads(1)  # a robot's cores are shared, and idle workers spin
        self._stream = stream = Stream[PointCloud2](options.values)
        self._completer, self._inbox = stream.completer, stream.inbox
        if options["device"] == "auto" and (advice := idle_gpu()):
            self.get_logger().warning(advice)
        self.get_logger().info("warming up; the first start after an install compiles kernels for about a minute")
        warm_up(self._completer)

        follow_poses(self, stream.poses)
        self._clouds = {name: self.create_publisher(PointCloud2, f"~/{name}", 5) for name in CLOUDS}
        self._markers, self._reporter = self.create_publisher(MarkerArray, "~/markers", 1), Reporter(self)
        self._done: deque[tuple[float, float, float]] = deque(
            maxlen=1000
        )  # time out, latency, and that less the pipeline
        self._frames, self._floor_found, self._arrived, self._fault = 0, True, -np.inf, (-np.inf, "")
        self._input = MatchedSubscription(self, PointCloud2, options["input"], self._on_cloud, depth=2)
        self.create_timer(1.0, self._report, clock=steady_clock())
        self.get_logger().info(f"ready: {options['preset']} on {self._completer.device}, reading {self._input.name}")

    def _reconfigure(self, values: dict[str, Any]) -> None:
        self._completer.config = tunables_from(Config, values)

    def _on_cloud(self, message: PointCloud2) -> None:
        self._arrived, header = time.monotonic(), message.header
        with self.changed:
            try:
                self._stream.put(
                    Frame(message, header.frame_id, seconds(header.stamp), self._arrived, len(message.data))
                )
            except InputError as error:
                self._skip(str(error))
            self.changed.notify()
        time.sleep(_HANDOVER)

    def _skip(self, reason: str) -> None:
        self._inbox.dropped[BAD] += 1
        self._fault = time.monotonic(), f"skipped a frame: {reason}"
        self.get_logger().error(self._fault[1], throttle_duration_sec=1.0)

    def work(self) -> None:
        """Take frames as they become ready, no faster than `max_rate`."""
        due = 0.0
        while not self.stopping:
            with self.changed:
                now = time.monotonic()
                ready = self._inbox.take(now) if now >= due else None
                if ready is None:
                    self.changed.wait(min(due - now, 0.2) if now < due else 0.2)
                    continue
            rate = self._options["max_rate"]
            due = now + 1 / rate if rate else now
            try:
                self._process(*ready)
            except Exception as error:  # one frame must not end the node
                with self.changed:
                    self._skip(str(error) if isinstance(error, InputError) else traceback.format_exc())

    def _process(self, frame: Frame[PointCloud2], placement: Placement) -> None:
        output = self._stream.complete(read_points(frame.message), frame, placement)
        header = Header(stamp=frame.message.header.stamp, frame_id=output.frame_id)
        for name, records in output.clouds():
            self._clouds[name].publish(cloud_message(header, records))
        with self.changed:
            latency = 1000 * (time.monotonic() - frame.arrived)
            self._done.append((time.monotonic(), latency, latency - sum(output.scene.timings.values())))
            self._frames, self._floor_found = self._frames + 1, output.scene.floor_found
        if self._markers.get_subscription_count():
            self._markers.publish(marker_message(header, output.labels()))

    def _status(self, now: float, rate: float) -> tuple[bytes, str]:
        inbox = self._inbox
        if now - self._fault[0] < _RECENT:
            return DiagnosticStatus.ERROR, self._fault[1]
        if self._input.trouble:
            hint = "; start the driver (a RealSense needs pointcloud.enable:=true), or set input"
            return DiagnosticStatus.WARN, self._input.trouble + hint * (";" not in self._input.trouble)
        hint = "" if self._input.reliable else "; best effort loses large clouds, so give the driver config/fastdds.xml"
        if now - self._arrived > _RECENT:
            return DiagnosticStatus.WARN, f"{self._input.name} has a publisher, but no cloud arrives{hint}"
        if inbox.trouble and (inbox.posed or rate == 0):
            return DiagnosticStatus.ERROR, f"dropping frames that have no transform: {inbox.trouble}"
        if not self._floor_found:
            hint = "tilt the sensor down, check preset and fixed_frame, and set sensor_frame if clouds were moved"
            return DiagnosticStatus.WARN, f"no floor in view, so all points are obstacles and none is completed; {hint}"
        if self._completer.device_fault:
            return DiagnosticStatus.WARN, self._completer.device_fault
        if now - self._input.lost_at < _RECENT and not self._input.reliable:
            return DiagnosticStatus.WARN, f"{self._input.lost} messages were lost on {self._input.name}{hint}"
        if inbox.trouble:
            return (
                DiagnosticStatus.WARN,
                f"no transform ({inbox.trouble}); finding the floor in the cloud, without tracking",
            )
        return DiagnosticStatus.OK, "completing" + ("" if inbox.posed else ", with the floor found in the cloud")

    def _report(self) -> None:
        with self.changed:
            now, dropped = time.monotonic(), self._inbox.dropped
            recent = np.array([each for each in self._done if now - each[0] < _RECENT]).reshape(-1, 3)
            rate = (len(recent) - 1) / np.ptp(recent[:, 0]) if len(recent) > 1 else len(recent) / _RECENT
            (median, _), (worst, overhead) = (
                np.percentile(recent[:, 1:], (50, 95), 0) if len(recent) else np.zeros((2, 2))
            )
            values = {
                "rate_hz": f"{rate:.1f}",
                "latency_ms": f"{median:.1f}",
                "latency_p95_ms": f"{worst:.1f}",
                "overhead_p95_ms": f"{overhead:.1f}",
                "frames": self._frames,
                "dropped": dropped.total(),
                **{f"dropped_{reason}": dropped[reason] for reason in (SUPERSEDED, NO_TRANSFORM, BAD)},
                "lost_in_transport": self._input.lost,
                "device": self._completer.device,
                "pose": self._stream.poses.source if self._inbox.posed else "floor",
            }
            status = self._status(now, rate)
        self._reporter.report(*status, values)


def main() -> None:
    """The executable."""
    run(CompletionNode)


if __name__ == "__main__":
    main()
