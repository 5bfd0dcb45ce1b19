"""Grid update plus plan on 400 x 400 cells, beside SciPy's search on the same costs: python benchmarks/planner.py"""

import time
from collections import defaultdict

import numpy as np
from scipy.sparse import diags
from scipy.sparse.csgraph import dijkstra

from pcc_ros import Completer
from pcc_ros.config import PlannerConfig
from pcc_ros.navigation.grid import Grid
from pcc_ros.navigation.planner import PlanningError, _costs, plan, warm_up
from pcc_ros.sim.catalogue import catalogue
from pcc_ros.sim.layouts import Layout, outdoors, room
from pcc_ros.sim.world import depth_camera, scan, spinning_lidar

RIGS = {  # the sensor, its height and its pitch
    "lidar": (spinning_lidar(64, (-24.8, 2), 0.18), 1.7, 0.0),
    "depth_camera": (depth_camera(848, 480), 0.4, 0.1),
}


def scipy_search_ms(costs):
    """Dijkstra from the centre. The time to build its graph is left out."""
    flat, width = np.minimum(costs.ravel(), 1e6), costs.shape[1]
    offsets = [sign * step for sign in (1, -1) for step in (1, width - 1, width, width + 1)]
    graph = diags([flat[max(k, 0) : len(flat) + min(k, 0)] for k in offsets], offsets, format="csr", dtype=float)
    start = time.perf_counter()
    dijkstra(graph, indices=len(flat) // 2 + width // 2)
    return 1000 * (time.perf_counter() - start)


def main():
    rng, config = np.random.default_rng(0), PlannerConfig()
    library = catalogue(rng, 5)
    warm_up()
    for preset, (sensor, height, pitch) in RIGS.items():
        completer, times = Completer(preset), defaultdict(list)
        for _ in range(8):
            layout, grid = Layout(library, rng), Grid(config)
            layout.reserve(1, 0, (1.8, 0.6))
            outdoors(layout, (-30, 30)) if preset == "lidar" else room(layout, (5, 4), 30)
            completer.reset()
            for step in range(12):
                pose = sensor.pose((0.15 * step, 0, height), 0.5 * step * sensor.optical, pitch)
                scene = completer.complete(scan(layout.bodies, sensor, pose, rng).points, pose, 0.1 * step)
                predicted, start = scene.predicted, time.perf_counter()
                grid.centre_on(pose[:3, 3])
                grid.add_scan("", pose[:3, 3], scene.ground, scene.obstacles)
                grid.set_predictions("", predicted, np.full(len(predicted), 0.8))
                layers, updated = grid.layers(), time.perf_counter()
                try:
                    plan(layers, pose[:3, 3], rng.uniform(-9.5, 9.5, 2), config)
                except PlanningError as error:
                    times[f"of which {error.reason}"].append(1000 * (time.perf_counter() - start))
                times["update"].append(1000 * (updated - start))
                times["update plus plan"].append(1000 * (time.perf_counter() - start))
            times["SciPy's search alone"].append(scipy_search_ms(_costs(layers, (200, 200), config)))
        for name, values in times.items():
            median, worst = np.percentile(values, (50, 95))
            print(f"{preset:13} {name:30} median {median:5.1f} ms, 95th percentile {worst:5.1f} ms, of {len(values)}")


if __name__ == "__main__":
    main()
