"""The live node at 30 Hz, through a driver restart, a gap in poses and clock jumps.

    python benchmarks/soak.py MINUTES WIDTH HEIGHT

A depth camera circles a furnished room. The node's data is capped at 2 GB. Needs Linux and ROS 2.
"""

import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import PointCloud2

from pcc_ros.nodes.harness import driver_cloud, harness, header
from pcc_ros.sim.catalogue import catalogue
from pcc_ros.sim.layouts import Layout, room
from pcc_ros.sim.world import depth_camera, scan

STEPS = 90


def one_turn(camera):
    rng, frames = np.random.default_rng(1), []
    layout = Layout(catalogue(rng, 3), rng)
    layout.reserve(0, 0, (1, 1))
    room(layout, (4, 3.5), 30)
    for yaw in np.arange(STEPS) * 2 * np.pi / STEPS:
        odometry, x, y = Odometry(child_frame_id="base_link"), 0.3 * np.cos(yaw), 0.3 * np.sin(yaw)
        place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
        place.x, place.y, turn.z, turn.w = x, y, np.sin(yaw / 2), np.cos(yaw / 2)
        points = scan(layout.bodies, camera, camera.pose((x, y, 0.5), yaw, 0.15), rng).points
        frames.append((odometry, driver_cloud(points, "camera", 0)))
    return frames


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 2**20


def main(minutes, camera):
    frames, mount = (
        one_turn(camera),
        [0.0, 0.0, 0.5, *Rotation.from_matrix(camera.pose((0, 0, 0.5), 0, 0.15)[:3, :3]).as_quat().tolist()],
    )
    with harness() as ros:
        arguments = ["--ros-args", "-p", "pose_source:=odometry", "-p", f"mount:={mount}"]
        node = ros.run("prlimit", f"--data={2 << 30}", sys.executable, "-m", "pcc_ros.nodes.completion", *arguments)
        clouds, poses = (
            ros.node.create_publisher(PointCloud2, "points", 2),
            ros.node.create_publisher(Odometry, "odom", 10),
        )
        reports = ros.listen(DiagnosticArray, "/diagnostics")
        ros.until(lambda: reports and clouds.get_subscription_count())
        started, printed, offset = time.monotonic(), 0, 0.0
        for k in count():
            ros.spin(max(started + k / 30 - time.monotonic(), 1e-4))
            share, (odometry, cloud) = (time.monotonic() - started) / (60 * minutes), frames[k % STEPS]
            if int(share * 20) > printed:
                printed, status = printed + 1, reports[-1].status[0]
                values = {pair.key: pair.value for pair in status.values}
                shown = (
                    "frames",
                    "rate_hz",
                    "latency_ms",
                    "latency_p95_ms",
                    "dropped_superseded",
                    "dropped_no_transform",
                )
                print(
                    f"{share * minutes:5.1f} min {resident_mb(node.popen.pid):4.0f} MB",
                    *(f"{n} {values[n]}" for n in shown),
                    status.message,
                    flush=True,
                )
                if printed == 5:
                    ros.node.destroy_publisher(clouds)
                    clouds = ros.node.create_publisher(PointCloud2, "points", 2)
                offset += {12: -3600.0, 15: 86400.0}.get(printed, 0.0)
            if share >= 1:
                break
            now = time.time() + offset
            odometry.header, cloud.header = header("odom", now), header("camera", now)
            if not 0 < (share - 0.41) * 60 * minutes < 3:
                poses.publish(odometry)
            clouds.publish(cloud)
        print(f"sent {k} frames; exit code on Ctrl-C: {node.stop()}; tracebacks: {node.output().count('Traceback')}")


if __name__ == "__main__":
    main(float(sys.argv[1]), depth_camera(*map(int, sys.argv[2:]))) if len(sys.argv) == 4 else sys.exit(__doc__)
