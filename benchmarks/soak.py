"""The live node at 30 Hz, through a driver restart, a gap in poses and clock jumps.

    python benchmarks/soak.py MINUTES WIDTH HEIGHT

A depth camera circles a furnished room. Needs Linux and ROS 2.
"""

import sys
import time
from itertools import count

from rigs import LiveNode, circling
from sensor_msgs.msg import PointCloud2

from pcc_ros.nodes.harness import harness
from pcc_ros.sim.world import depth_camera

SHOWN = ("frames", "rate_hz", "latency_ms", "latency_p95_ms", "dropped_superseded", "dropped_no_transform", "message")


def main(minutes, camera):
    with harness() as ros:
        node = LiveNode(ros, circling(camera))
        node.wait_until_ready()
        started, printed, offset = time.monotonic(), 0, 0.0
        for k in count():
            ros.spin(max(started + k / 30 - time.monotonic(), 1e-4))
            share = (time.monotonic() - started) / (60 * minutes)
            if int(share * 20) > printed:
                printed, values = printed + 1, node.diagnostics()
                print(
                    f"{share * minutes:5.1f} min {node.status('VmRSS') / 1024:4.0f} MB",
                    *(f"{n} {values[n]}" for n in SHOWN),
                    flush=True,
                )
                if printed == 5:
                    ros.node.destroy_publisher(node.clouds)
                    node.clouds = ros.node.create_publisher(PointCloud2, "points", 2)
                offset += {12: -3600.0, 15: 86400.0}.get(printed, 0.0)
            if share >= 1:
                break
            node.send(k, time.time() + offset, posed=not 0 < (share - 0.41) * 60 * minutes < 3)
        code, tracebacks = node.process.stop(), node.process.output().count("Traceback")
        print(f"sent {k} frames; exit code on Ctrl-C: {code}; tracebacks: {tracebacks}")


if __name__ == "__main__":
    main(float(sys.argv[1]), depth_camera(*map(int, sys.argv[2:]))) if len(sys.argv) == 4 else sys.exit(__doc__)
