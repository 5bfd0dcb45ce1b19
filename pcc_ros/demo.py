"""`pcc demo`: a small robot with a LiDAR has to get past a parked van, whose length it cannot see."""

from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import shapely

from pcc_ros.arrays import Array
from pcc_ros.config import PlannerConfig
from pcc_ros.evaluation.baselines import outline
from pcc_ros.evaluation.metrics import overlap
from pcc_ros.geometry import inverse, rigid
from pcc_ros.io import records
from pcc_ros.pictures import draw_scene
from pcc_ros.sim.catalogue import procedural
from pcc_ros.sim.shapes import STUFF
from pcc_ros.sim.world import Body, block, scan, spinning_lidar

HEIGHT, GOAL = 0.8, np.array([10.8, -0.3])
_PLACES = (("car", 5.0, 4.4, -1.3), ("van", 6.6, 0.0, -1.57), ("bin", 1.8, -2.6, 0.0), ("bush", 13.0, 4.6, 0.0))
_COSTS = {"path without completion": 0.0, "path with completion": PlannerConfig().prediction_cost}


def demo_scene() -> tuple[list[Body], Array]:
    """The bodies, and one scan of them in the LiDAR's frame."""
    rng, sensor = np.random.default_rng(3), spinning_lidar(64, (-22, 12))
    bodies = [Body(procedural(name, rng), (x, y, 0), yaw, clear_glass=0.5) for name, x, y, yaw in _PLACES]
    bodies += [block("ground", (0, 0, -1), (60, 60, 1)), block("wall", (17, 0, 0), (0.3, 14, 2.5))]
    return bodies, scan(bodies, sensor, sensor.pose((0, 0, HEIGHT)), rng).points


def in_process(points: Array, height: float, goal: Array, costs: list[float]) -> tuple[Array, Array, list[Array]]:
    """What `through_nodes` gives, without ROS."""
    from pcc_ros.completer import Completer
    from pcc_ros.navigation.grid import Grid
    from pcc_ros.navigation.planner import plan

    pose, grid = rigid(np.eye(3), (0, 0, height)), Grid(PlannerConfig(size=30.0))
    scene = Completer("lidar").complete(points, pose)
    measured, predicted = (
        records.measured_records(scene, inverse(pose)),
        records.predicted_records(scene, inverse(pose)),
    )
    grid.centre_on(np.zeros(2))
    grid.add_scan("", pose[:3, 3], scene.ground, scene.obstacles)
    grid.set_predictions("", scene.predicted, predicted["confidence"])
    return (
        measured,
        predicted,
        [plan(grid.layers(), np.zeros(2), goal, replace(grid.config, prediction_cost=c)) for c in costs],
    )


def run_demo(picture: Path) -> None:
    """Print what was completed and planned, and draw it."""
    bodies, points = demo_scene()
    if find_spec("rclpy"):
        from pcc_ros.nodes.demo import through_nodes as run

        print("Running the completion and planner nodes, each as its own process. A first start compiles for a minute.")
    else:
        run = in_process
        print("No ROS 2 here (rclpy cannot be imported), so the same scene runs in this process, without the nodes.")
    measured, predicted, paths = run(points, HEIGHT, GOAL, list(_COSTS.values()))
    seen, added = (np.c_[each["x"], each["y"], each["z"] + HEIGHT] for each in (measured, predicted))
    obstacles, things = (
        seen[measured["kind"] == records.OBSTACLE],
        [body for body in bodies if body.shape.name not in STUFF],
    )
    footprints = [outline(body.surface()) for body in things]

    for number in np.unique(predicted["id"]):
        own = predicted["id"] == number
        k = int(np.argmin(shapely.distance(footprints, outline(added[own]).centroid)))
        before = obstacles[shapely.contains_xy(footprints[k].buffer(0.1), obstacles[:, :2])]
        scores = (overlap(outline(cloud), footprints[k]) for cloud in (before, np.concatenate([before, added[own]])))
        print(
            f"  completed the {things[k].shape.name}: {own.sum()} points added,",
            f"confidence {predicted['confidence'][own][0]:.2f},",
            "footprint IoU {:.2f} -> {:.2f}".format(*scores),
        )
    for name, path in zip(_COSTS, paths, strict=True):
        line = shapely.LineString(path)
        hits = shapely.distance(footprints, line).min() < PlannerConfig().robot_radius
        print(f"  {name}: {line.length:.1f} m, {'runs into a hidden side' if hits else 'clear of every object'}")
    clouds = {"ground": seen[measured["kind"] == records.GROUND], "measured": obstacles, "predicted": added}
    clouds["true shape"] = np.concatenate([body.surface() for body in things])
    draw_scene(picture, clouds, np.array([0, 0, HEIGHT]), dict(zip(_COSTS, paths, strict=True)))
    print(f"Wrote {picture}")
