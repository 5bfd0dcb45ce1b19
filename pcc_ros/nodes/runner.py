"""Starting, running and stopping a node that works on a thread of its own."""

import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pcc_ros.errors import InputError


def steady_clock() -> Clock:
    """For timers that must also fire when simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


class WorkingNode(Node):  # type: ignore[misc]
    """Callbacks only store what arrives, under `changed`. `work` does the rest, so that they stay prompt."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.changed = threading.Condition()
        self.stopping = False

    def work(self) -> None:
        """Run until `stopping` is set. Publishers still work when this is told to stop."""
        raise NotImplementedError


def run(make_node: Callable[[], WorkingNode]) -> None:
    """A node's `main`. Exits with 0 on Ctrl-C or SIGTERM, and with 1 and a message if it cannot start."""
    interrupted, started = threading.Event(), threading.Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        if not started.is_set():  # compiling takes a minute, and there is nothing yet to tidy up
            os._exit(0)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
    except InputError as error:
        rclpy.shutdown()
        sys.exit(f"error: {error}")
    started.set()
    gc.freeze()  # a full collection would go through all of torch and numba, and take several frames' time

    def work() -> None:
        try:
            node.work()
        except InputError as error:
            node.get_logger().fatal(str(error))
        except Exception:  # a node whose worker has died must not look alive
            node.get_logger().fatal(traceback.format_exc())

    worker, executor = threading.Thread(target=work, name="worker", daemon=True), SingleThreadedExecutor()
    executor.add_node(node)
    worker.start()
    while worker.is_alive() and not interrupted.is_set():
        executor.spin_once(timeout_sec=0.2)
    with node.changed:
        node.stopping = True
        node.changed.notify_all()
    worker.join()
    executor.shutdown()
    node.destroy_node()
    rclpy.shutdown()
    sys.exit(0 if interrupted.is_set() else 1)
