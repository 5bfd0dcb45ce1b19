"""How a frame's time grows with points and with objects: python benchmarks/scaling.py"""

import time
from contextlib import suppress

import numpy as np
from rigs import spiral

from pcc_ros import Completer, InputError
from pcc_ros.config import MAX_POINTS
from pcc_ros.sim.world import depth_camera, scan, spinning_lidar

RNG = np.random.default_rng(0)


def measure(label, preset, bodies, sensor, height, pitch=0.0):
    pose, completer, times = sensor.pose((0, 0, height), 0, pitch), Completer(preset), []
    points = scan(bodies, sensor, pose, RNG).points
    for _ in range(8):
        start = time.perf_counter()
        scene = completer.complete(points, pose)
        times.append(1000 * (time.perf_counter() - start))
    completed = sum(each.declined is None for each in scene.objects)
    print(f"{label:30} {len(points):10,} points {completed:4} completed {np.median(times[1:]):7.1f} ms")


def main():
    cars, chairs = spiral("car", 20, (8, 30), 2 * np.pi), spiral("chair", 5, (1.5, 3.5), 1.2)
    measure("lidar", "lidar", cars, spinning_lidar(64, (-25, 2)), 4.0)
    measure("lidar, 10 x points", "lidar", cars, spinning_lidar(256, (-25, 2), 0.08), 4.0)
    measure("lidar, 10 x objects", "lidar", spiral("car", 200, (8, 50), 2 * np.pi), spinning_lidar(64, (-25, 2)), 4.0)
    measure("camera", "depth_camera", chairs, depth_camera(848, 480), 1.5, 0.4)
    measure("camera, 10 x points", "depth_camera", chairs, depth_camera(2682, 1518), 1.5, 0.4)
    measure(
        "camera, 10 x objects", "depth_camera", spiral("chair", 50, (1.5, 6.5), 1.4), depth_camera(848, 480), 1.5, 0.4
    )

    completer = Completer("lidar")
    for count in (100_000, 1_000_000, 10_000_000, MAX_POINTS + 1):  # dust: the worst case for every stage
        points, outcome = RNG.uniform((-60, -60, -1.7), (60, 60, 1), (count, 3)).astype(np.float32), "refused"
        points[: count // 2, 2], start = -1.7, time.perf_counter()
        with suppress(InputError):
            outcome = f"{len(completer.complete(points).objects)} objects"
        print(
            f"{'dust over a floor':30} {count:10,} points {outcome:>14} {1000 * (time.perf_counter() - start):7.1f} ms"
        )


if __name__ == "__main__":
    main()
