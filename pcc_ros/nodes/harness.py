"""Running the nodes as processes of their own, and talking to them: for the demo and the tests."""

import fcntl
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.cloud2 import xyz_records
from pcc_ros.nodes.messages import cloud_message

STARTUP = 240.0  # seconds; the first start compiles kernels
_DOMAINS = range(215, 232)


@cache
def _own_domain() -> int:
    """A domain that no other run on this machine holds. Its lock stays open until this process ends."""
    for domain in _DOMAINS:
        with suppress(OSError), ExitStack() as unless_locked:
            lock = os.open(Path(tempfile.gettempdir(), f"pcc_ros-domain-{domain}"), os.O_CREAT | os.O_NOFOLLOW, 0o444)
            unless_locked.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            unless_locked.pop_all()
            return domain
    raise InputError(f"other demos or tests hold all {len(_DOMAINS)} of our ROS domains; wait for one to end")


def isolate() -> None:
    """Keep this process and its children on loopback, in a domain of their own, so that no robot hears them."""
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "FASTRTPS_DEFAULT_PROFILES_FILE", "CYCLONEDDS_URI"):
        os.environ.pop(name, None)
    os.environ |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_DOMAIN_ID": str(_own_domain())}
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def header(frame_id: str, stamp: float) -> Header:
    """With `stamp` in seconds."""
    whole, nanoseconds = divmod(round(stamp * 1e9), 10**9)
    return Header(frame_id=frame_id, stamp=Time(sec=whole, nanosec=nanoseconds))


def driver_cloud(points: Array, frame_id: str, stamp: float) -> PointCloud2:
    """(N, 3) points as a driver would send them."""
    return cloud_message(header(frame_id, stamp), xyz_records(points))


class Process:
    """A child process, with its output in a file."""

    def __init__(self, command: Sequence[str], log: Path) -> None:
        self._log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)

    def output(self) -> str:
        """All that it has printed."""
        return self._log.read_text(errors="replace")

    def stop(self) -> int:
        """Press Ctrl-C, and return the exit code."""
        self.popen.send_signal(signal.SIGINT)
        try:
            return self.popen.wait(15)
        except subprocess.TimeoutExpired:
            self.popen.kill()
            return self.popen.wait()


class Harness:
    """A node that starts others, publishes to them and keeps what they send."""

    def __init__(self, context: Any, stack: ExitStack) -> None:
        self.node = rclpy.create_node("harness", context=context)
        self.received: dict[str, list[Any]] = defaultdict(list)
        self._executor, self._stack, self._processes = SingleThreadedExecutor(context=context), stack, list[Process]()
        self._executor.add_node(self.node)
        self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.callback(self.node.destroy_node)

    def run(self, *command: str) -> Process:
        """Start any program. It is stopped when the harness closes."""
        self._processes.append(process := Process(command, self._folder / f"{len(self._processes)}.log"))
        self._stack.callback(process.stop)
        return process

    def start(self, module: str, parameters: Mapping[str, Any], *remaps: str, under: Sequence[str] = ()) -> Process:
        """Start `completion`, `planner` or `realsense`, perhaps `under` a command such as prlimit."""
        arguments = [word for name, value in parameters.items() for word in ("-p", f"{name}:={json.dumps(value)}")]
        arguments += [word for remap in remaps for word in ("-r", remap)]
        return self.run(*under, sys.executable, "-m", f"pcc_ros.nodes.{module}", "--ros-args", *arguments)

    def listen(self, message_type: Any, topic: str, qos: QoSProfile | int = 50) -> list[Any]:
        """The list in which the messages of `topic` will collect."""
        self.node.create_subscription(message_type, topic, self.received[topic].append, qos)
        return self.received[topic]

    def spin(self, seconds: float) -> None:
        """Receive for a while."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def until(
        self, done: Callable[[], object], each: Callable[[], object] | None = None, timeout: float = STARTUP
    ) -> None:
        """Call `each` ten times a second until `done`. Fails with the children's output if that takes too long."""
        end = time.monotonic() + timeout
        while not done():
            if time.monotonic() > end or any(process.popen.poll() == 1 for process in self._processes):
                raise TimeoutError(
                    "\n".join(["the nodes did not answer:", *(p.output()[-3000:] for p in self._processes)])
                )
            if each:
                each()
            self.spin(0.1)


@contextmanager
def harness(profile: Path | None = None) -> Iterator[Harness]:
    """A harness, in a domain of its own. A Fast DDS `profile` for it must not add a network transport."""
    isolate()
    if profile:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(profile)
    with ExitStack() as stack:
        context = rclpy.Context()
        rclpy.init(context=context, signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(context.try_shutdown)
        running = Harness(context, stack)
        isolate()  # its children run as they would on a robot
        yield running
