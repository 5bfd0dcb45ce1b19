"""`realsense_node`: clouds from a RealSense camera or an SDK recording, for people without realsense-ros."""

import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io import realsense
from pcc_ros.io.cloud2 import xyz_records
from pcc_ros.nodes.messages import Reporter, cloud_message
from pcc_ros.nodes.parameters import Parameters
from pcc_ros.nodes.runner import WorkingNode, run
from pcc_ros.options import REALSENSE

_RETRY = 1.0  # seconds


class RealSenseNode(WorkingNode):
    """Publishes `points`, stamped with the time of arrival, and reconnects by itself."""

    def __init__(self) -> None:
        super().__init__("realsense")
        self._options = Parameters(self, REALSENSE, lambda _: None)
        self._options.seal()
        self._sdk, self._mode = realsense.load_sdk(), realsense.checked_mode(self._options["mode"])
        self._publisher, self._reporter = self.create_publisher(PointCloud2, "points", 2), Reporter(self)
        self._frames, self._reported_at = 0, 0.0

    def work(self) -> None:
        """Publish until told to stop."""
        if self._options["file"]:
            self._play(Path(self._options["file"]).expanduser())
        else:
            self._stream(self._sdk.context())

    def _stream(self, context: object) -> None:
        while not self.stopping:
            try:
                for points, _ in realsense.stream(context, self._options["serial"], self._mode):
                    self._publish(points)
                    if self.stopping:
                        return
            except realsense.CameraError as error:
                self._reporter.report(DiagnosticStatus.ERROR, f"{error}. Trying again", {"frames": self._frames})
                self._reported_at = 0.0
                self._sleep(_RETRY)

    def _play(self, path: Path) -> None:
        next(realsense.play(path), None)  # a bad file is an error at once
        while not self.stopping and not self._publisher.get_subscription_count():  # or the start would be lost
            self._reporter.report(DiagnosticStatus.OK, f"waiting for a subscriber to {self._publisher.topic_name}", {})
            self._sleep(0.2)
        while not self.stopping and (self._options["loop"] or not self._frames):
            offset = None
            for points, stamp in realsense.play(path):
                offset = time.monotonic() - stamp if offset is None else offset
                self._sleep(min(stamp + offset - time.monotonic(), 5.0))
                self._publish(points)
                if self.stopping:
                    return
            if offset is None:
                raise InputError(f"{path} holds no depth frame; record it again with the depth stream on")
        while not self.stopping:
            self._reporter.report(DiagnosticStatus.OK, "the recording has ended", {"frames": self._frames})
            self._sleep(1.0)

    def _sleep(self, seconds: float) -> None:
        with self.changed:
            self.changed.wait_for(lambda: self.stopping, max(seconds, 0.0))

    def _publish(self, points: Array) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._options["frame_id"])
        self._publisher.publish(cloud_message(header, xyz_records(points)))
        self._frames += 1
        if time.monotonic() - self._reported_at >= 1.0:
            self._reported_at = time.monotonic()
            self._reporter.report(DiagnosticStatus.OK, "streaming", {"frames": self._frames})


def main() -> None:
    """The executable."""
    run(RealSenseNode)


if __name__ == "__main__":
    main()
