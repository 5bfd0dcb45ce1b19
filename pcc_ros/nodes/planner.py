"""`planner_node`: a grid from one or several completion nodes, a path through it, and masks for nav2."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from std_msgs.msg import Header, String

from pcc_ros import options
from pcc_ros.arrays import NO_POINTS, Array
from pcc_ros.config import PlannerConfig, tunables_from
from pcc_ros.errors import InputError
from pcc_ros.geometry import inverse
from pcc_ros.io.poses import PoseFeed, checked_mount, xyz, xyzw
from pcc_ros.io.transforms import TransformError, pose_matrix
from pcc_ros.navigation.grid import Grid, Layers
from pcc_ros.navigation.masks import Reference
from pcc_ros.navigation.planner import NO_POSE, NO_ROUTE, STALE_INPUT, PlanningError, plan, prediction_costs, warm_up
from pcc_ros.nodes.messages import Reporter, grid_message, path_message, read_grid
from pcc_ros.nodes.nav2 import Nav2Masks
from pcc_ros.nodes.parameters import Parameters
from pcc_ros.nodes.poses import follow_poses
from pcc_ros.nodes.runner import WorkingNode, run
from pcc_ros.nodes.sources import Source
from pcc_ros.nodes.subscriptions import LATCHED

_MIN_PERIOD = 0.1  # seconds between grids and plans; scans go into the grid as they come
_JUMP = 2.0  # metres between two updates, plus 45 m/s, beyond which the odometry has been reset
_MAP_OCCUPIED = 65


class PlannerNode(WorkingNode):
    """Replans whenever the grid or the goal changes."""

    def __init__(self) -> None:
        super().__init__("planner")
        self._options = values = Parameters(self, options.PLANNER, self._reconfigure)
        values.declare(
            [replace(options.MOUNT, name=f"{name}.mount", default=values["mount"]) for name in values["sensors"]]
        )
        values.seal()
        self._grid, self._poses = (
            Grid(tunables_from(PlannerConfig, values.values)),
            PoseFeed(values["pose_source"], values["fixed_frame"]),
        )
        follow_poses(self, self._poses)
        self._masks = Nav2Masks(self, self._poses) if values["nav2"] else None
        self._sources = [
            Source(self, name, self._poses, checked_mount(values[f"{name}.mount"])) for name in values["sensors"]
        ]
        self._goal: PoseStamped | None = None
        self._map: Reference | None = None
        self._dirty, self._summary, self._reported_at, self._was = True, "", 0.0, (-np.inf, np.zeros(3))
        self._grids, self._plans = (
            self.create_publisher(*each, LATCHED) for each in ((OccupancyGrid, "~/grid"), (Path, "~/plan"))
        )
        self._statuses, self._reporter = self.create_publisher(String, "~/status", LATCHED), Reporter(self)
        self.create_subscription(PoseStamped, "~/goal", self._on_goal, 1)
        self.create_subscription(OccupancyGrid, "map", self._on_map, LATCHED)

    def _reconfigure(self, values: dict[str, Any]) -> None:
        self._grid.config, self._dirty = tunables_from(PlannerConfig, values), True

    def _on_goal(self, goal: PoseStamped) -> None:
        with self.changed:
            self._goal, self._dirty = goal, True
            self.changed.notify()

    def _on_map(self, message: OccupancyGrid) -> None:
        try:
            self._map, self._dirty = read_grid(message), True
        except InputError as error:
            self.get_logger().error(f"ignored a map: {error}")
            return
        if self._masks:
            self._masks.use_map(self._map)

    def work(self) -> None:
        """Feed the grid and plan until told to stop, and leave no prediction and no path behind."""
        try:
            warm_up()
            published_at = 0.0
            while not self.stopping:
                with self.changed:
                    ready = [source.take(self._options["timeout"]) for source in self._sources]
                    if not any(ready):
                        self.changed.wait(_MIN_PERIOD / 2)
                started = time.monotonic()
                if any(ready):
                    self._follow_robot()
                for source, clouds in zip(self._sources, ready, strict=True):
                    source.feed(self._grid, clouds)
                self._dirty |= any(ready)
                if started - published_at >= (_MIN_PERIOD if self._dirty else 3 * _MIN_PERIOD):
                    self._dirty, published_at = False, started
                    self._publish(started)
        finally:
            self._plans.publish(Path(header=self._header()))
            if self._masks:
                self._masks.withdraw()
                self._masks.flush()

    def _header(self) -> Header:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=self._poses.fixed_frame)

    def _world_from(self, frame: str) -> Array:
        with self.changed:
            try:
                return self._poses.buffer.lookup(self._poses.fixed_frame, frame, None)
            except TransformError as error:
                raise PlanningError(NO_POSE, f"{error}; check fixed_frame, base_frame and pose_source") from error

    def _robot(self) -> Array:
        return self._world_from(self._poses.base_frame or self._options["base_frame"])[:3, 3]

    def _follow_robot(self) -> None:
        try:
            now, position = time.monotonic(), self._robot()
        except PlanningError:
            return
        if np.linalg.norm(position - self._was[1]) > _JUMP + 45 * min(now - self._was[0], 0.2):
            self._grid = Grid(self._grid.config)
        self._grid.centre_on(position)
        self._was = now, position

    def _layers(self) -> Layers:
        """The grid without stale predictions, and with the map's walls if it can be placed."""
        for source in self._sources:
            if not source.is_fresh("measured", self._options["timeout"]):
                self._grid.forget(source.name)
            elif not source.is_fresh("predicted", self._options["timeout"]):
                self._grid.set_predictions(source.name, NO_POINTS, np.empty(0))
        layers, known = self._grid.layers(), self._map
        if known is None:
            return layers
        try:
            map_from_world = inverse(self._world_from(known.frame))
        except PlanningError as error:
            self.get_logger().warning(f"the map is not used: {error}", throttle_duration_sec=10.0)
            return layers
        walls = layers.window.resample(known.values, known.window, map_from_world, 0) >= _MAP_OCCUPIED
        return layers._replace(occupied=layers.occupied | walls)

    def _plan(self, layers: Layers, stale: list[Source], header: Header) -> Path:
        start, goal = self._robot(), self._goal
        if len(stale) == len(self._sources):
            raise PlanningError(STALE_INPUT, stale[0].trouble())
        if goal is None:
            return Path(header=header)
        turn = xyzw(goal.pose.orientation)
        if not np.isfinite([*xyz(goal.pose.position), *turn]).all():
            raise PlanningError(NO_ROUTE, f"the goal {xyz(goal.pose.position)}, {turn} is not finite; send another")
        target = pose_matrix(xyz(goal.pose.position), turn if np.linalg.norm(turn) > 1e-6 else (0, 0, 0, 1))
        target = self._world_from(goal.header.frame_id or self._poses.fixed_frame) @ target
        self._pin(goal, target)
        path = plan(layers, start, target[:3, 3], self._grid.config)
        return path_message(header, path, float(start[2]), float(np.arctan2(target[1, 0], target[0, 0])))

    def _pin(self, goal: PoseStamped, target: Array) -> None:
        """A goal given relative to the robot means the place where that was, or the robot would chase it for ever."""
        with self.changed:
            if self._poses.rides_on_robot(goal.header.frame_id, self._options["base_frame"]) and self._goal is goal:
                yaw = float(np.arctan2(target[1, 0], target[0, 0]))
                self._goal = path_message(self._header(), target[None, :2, 3], 0.0, yaw).poses[0]

    def _publish(self, started: float) -> None:
        header, layers = self._header(), self._layers()
        stale = [source for source in self._sources if not source.is_fresh("measured", self._options["timeout"])]
        try:
            path = self._plan(layers, stale, header)
            level, summary = DiagnosticStatus.OK, "planned" if path.poses else "waiting for a goal"
            if stale:
                level, summary = DiagnosticStatus.WARN, f"{summary}, without a sensor: {stale[0].trouble()}"
        except PlanningError as error:
            path, level, summary = Path(header=header), DiagnosticStatus.WARN, str(error)
        latency_ms = 1000 * (time.monotonic() - started)
        if path.poses or summary != self._summary:
            self._plans.publish(path)
        self._grids.publish(grid_message(header, layers.window, layers.occupancy()))
        if self._masks:
            self._masks.publish(prediction_costs(layers, self._grid.config), layers.window)
        if summary != self._summary or started - self._reported_at >= 1.0:
            self._summary, self._reported_at = summary, started
            self._statuses.publish(String(data=summary))
            self._reporter.report(level, summary, {"latency_ms": f"{latency_ms:.1f}", "stale_sensors": len(stale)})


def main() -> None:
    """The executable."""
    run(PlannerNode)


if __name__ == "__main__":
    main()
