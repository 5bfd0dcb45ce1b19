"""The shipped wiring on nav2's own costmaps. Each is compared, cell by cell, with itself without predictions."""

import os
import signal
import time
import unittest
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("launch_testing", reason="needs a full ROS 2 install, with this package built by colcon")
pytest.importorskip("nav2_msgs", reason="needs nav2")

import launch_testing.actions
import yaml
from launch import LaunchDescription
from launch_ros.actions import Node
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.msg import Costmap, CostmapFilterInfo
from nav2_msgs.srv import ClearEntireCostmap
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import PointCloud2
from tf2_ros import TransformBroadcaster

from pcc_ros.geometry import about, rigid, transform
from pcc_ros.navigation.raster import Window
from pcc_ros.nodes.harness import driver_cloud, harness, header, isolate
from pcc_ros.nodes.messages import grid_message
from pcc_ros.nodes.subscriptions import LATCHED
from talk import Scripted, our_launch_file, stamped

WIRING = yaml.safe_load((Path(__file__).parents[2] / "config/nav2.yaml").read_text())
NAMES = ("local_costmap", "global_costmap")
UNKNOWN, LETHAL, INSCRIBED = 255, 254, 253
BODY, MARGIN, FACE, KEEPOUT, UNMAPPED = (2.9, 0.2), (2.9, 0.65), (2.02, 0.0), (3.05, 0.4), (2.9, -0.4)  # in odom
MAP_CELLS = {"amcl and slam": 240, "large map": 2000, "no map": 0}


def costmap(name, cells):
    """nav2's usual layers and rates, a keepout filter of the user's, and our wiring."""
    ours = WIRING[name][name]["ros__parameters"]
    local = name == "local_costmap"
    fixed, rate = bool(cells) and not local, 5.0 if local else 1.0
    source = {
        "topic": "/raw",
        "data_type": "PointCloud2",
        "clearing": True,
        "min_obstacle_height": 0.05,
        "max_obstacle_height": 2.0,
    }
    parameters = {
        **{"update_frequency": rate, "publish_frequency": 50.0, "resolution": 0.05, "robot_radius": 0.22},
        **{"global_frame": "map" if fixed else "odom", "rolling_window": not fixed, "width": 8, "height": 8},
        "track_unknown_space": not local,
        "plugins": ["static"] * fixed + ["obstacles", "inflation"],
        "static": {"plugin": "nav2_costmap_2d::StaticLayer", "map_topic": "/map"},
        "obstacles": {"plugin": "nav2_costmap_2d::ObstacleLayer", "observation_sources": "raw", "raw": source},
        "inflation": {"plugin": "nav2_costmap_2d::InflationLayer", "inflation_radius": 0.4},
        "zones": {"plugin": "nav2_costmap_2d::KeepoutFilter", "filter_info_topic": "/zones_info"},
    }
    parameters |= ours | {"filters": ["zones", *ours["filters"]]}
    quiet = ["--ros-args", "--log-level", "error"]
    return Node(
        package="nav2_costmap_2d",
        executable="nav2_costmap_2d",
        name=name,
        namespace=name,
        parameters=[parameters],
        arguments=quiet,
    )


@pytest.mark.launch_test
@launch_testing.parametrize("world", MAP_CELLS)
def generate_test_description(world):
    isolate()
    costmaps = [costmap(name, MAP_CELLS[world]) for name in NAMES]
    return LaunchDescription([our_launch_file({"nav2": "true"}), *costmaps, launch_testing.actions.ReadyToTest()])


class Robot:
    """All that nav2 and the planner node are fed. The raw sensor goes on when the completion node stops."""

    def __init__(self, ros, cells):
        self.ros, self.cells, self.completion, self.completing = ros, cells, Scripted(ros), True
        self.map_from_odom, self.raw_points = rigid(about(2, 0.7), (1.0, -0.5, 0)), Scripted.FACE
        self.completion.predicted = Scripted.BODY[:0]
        self._tf, self._raw = TransformBroadcaster(ros.node), ros.node.create_publisher(PointCloud2, "/raw", 1)
        self._maps = ros.node.create_publisher(OccupancyGrid, "/map", LATCHED)
        self.costmaps = {name: ros.listen(Costmap, f"/{name}/costmap_raw", LATCHED) for name in NAMES}
        zone = grid_message(header("odom", 0), Window((3.0, 0.3), 0.1, (2, 2)), np.full((2, 2), 100, np.int8))
        ros.node.create_publisher(OccupancyGrid, "/zones", LATCHED).publish(zone)
        info = CostmapFilterInfo(filter_mask_topic="/zones", multiplier=1.0)
        ros.node.create_publisher(CostmapFilterInfo, "/zones_info", LATCHED).publish(info)
        self.publish_map(cells)
        for name in NAMES:
            for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
                assert self.call(ChangeState, f"/{name}/{name}/change_state", transition=Transition(id=step)).success

    def call(self, service, name, **request):
        client = self.ros.node.create_client(service, name)
        self.ros.until(client.service_is_ready, self.sense)
        answer = client.call_async(service.Request(**request))
        self.ros.until(answer.done, self.sense, 60)
        return answer.result()

    def publish_map(self, cells):
        if cells:
            window, values = Window((-0.025 * cells,) * 2, 0.05, (cells, cells)), np.zeros((cells, cells), np.int8)
            x, y = window.to_cells(transform(self.map_from_odom, np.array([(*UNMAPPED, 0)]))[0, :2]).astype(int)
            values[y - 3 : y + 4, x - 3 : x + 4] = -1
            self._maps.publish(grid_message(header("map", 0), window, values))

    def sense(self):
        now, mount = time.time(), rigid(np.eye(3), (0, 0, 0.5))
        links = (("map", "odom", self.map_from_odom), ("odom", "base_link", np.eye(4)), ("base_link", "sensor", mount))
        self._tf.sendTransform([stamped(*link, now) for link in links])
        self._raw.publish(driver_cloud(self.raw_points, "sensor", now))
        if self.completing:
            self.completion.publish(now)
        for messages in self.costmaps.values():
            messages[:-1] = [None] * (len(messages) - 1)  # counted, but not kept

    def costs(self, name):
        message = self.costmaps[name][-1]
        return np.frombuffer(message.data, np.uint8).reshape(message.metadata.size_y, message.metadata.size_x)

    def cost_at(self, name, place):
        message = self.costmaps[name][-1]
        origin = message.metadata.origin.position
        x, y, _ = transform(
            self.map_from_odom if message.header.frame_id == "map" else np.eye(4), np.array([(*place, 0)])
        )[0]
        return self.costs(name)[int((y - origin.y) / 0.05), int((x - origin.x) / 0.05)]

    def wait(self, updates):
        counts = {name: len(self.costmaps[name]) + updates for name in NAMES}
        self.ros.until(lambda: all(len(self.costmaps[name]) >= counts[name] for name in NAMES), self.sense, 60)
        return {name: self.costs(name) for name in NAMES}

    def predict(self):
        self.completing, self.completion.predicted = True, Scripted.BODY
        shown = NAMES if self.cells else NAMES[:1]  # with no map, the hidden side is unknown to the global costmap
        self.ros.until(lambda: all(200 < self.cost_at(name, BODY) < INSCRIBED for name in shown), self.sense)
        return shown

    def until_as(self, plain, timeout):
        """The updates of each costmap that it took to be as without predictions."""
        before, took = {name: len(self.costmaps[name]) for name in NAMES}, {}

        def done():
            for name in NAMES:
                if name not in took and np.array_equal(self.costs(name), plain[name]):
                    took[name] = len(self.costmaps[name]) - before[name]
            return len(took) == len(NAMES)

        self.ros.until(done, self.sense, timeout)
        return took


class Wiring(unittest.TestCase):
    def test_predictions_add_caution_and_leave_no_ghosts(self, world, proc_info):
        with harness() as ros:
            robot = Robot(ros, MAP_CELLS[world])
            self.appear_and_vanish(robot)
            if world == "amcl and slam":
                robot.predict()
                robot.map_from_odom = rigid(about(2, -1.1), (-0.8, 0.9, 0))
                robot.publish_map(300)
                robot.wait(3)
                assert 200 < robot.cost_at("global_costmap", BODY) < INSCRIBED
                assert (robot.costs("global_costmap").shape, self.graded_area(robot) < 3.5) == ((300, 300), True)
                self.appear_and_vanish(robot)
            if world == "no map":
                self.follow_what_the_costmap_knows(robot)
            self.outlive_the_sensor_and_the_node(robot, proc_info)

    @staticmethod
    def graded_area(robot):
        return np.count_nonzero(robot.costs("global_costmap") == 229) * 0.05**2

    def appear_and_vanish(self, robot):
        robot.completion.predicted = Scripted.BODY[:0]
        robot.wait(1)  # the user's zone may reach a costmap late, and must be in the baseline
        robot.ros.until(lambda: all(robot.cost_at(name, KEEPOUT) == LETHAL for name in NAMES), robot.sense, 60)
        plain = robot.wait(4)
        shown = robot.predict()
        for name, now in robot.wait(2).items():
            blocked = plain[name] >= INSCRIBED  # measured obstacles, keepout zones and unknown cells
            assert np.array_equal(now[blocked], plain[name][blocked])
            assert ((plain[name] <= now) & (now < INSCRIBED))[~blocked].all()
            assert robot.cost_at(name, KEEPOUT) == LETHAL
            assert LETHAL in [robot.cost_at(name, (FACE[0], y)) for y in np.arange(-0.2, 0.2, 0.03)]
            assert name not in shown or 200 < robot.cost_at(name, MARGIN) < INSCRIBED
        assert robot.cost_at("global_costmap", UNMAPPED) == UNKNOWN
        robot.completion.predicted = Scripted.BODY[:0]
        took = robot.until_as(plain, 30)
        print("updates until withdrawn predictions had gone:", took)
        assert max(took.values()) <= 2

    def follow_what_the_costmap_knows(self, robot):
        robot.predict()
        robot.raw_points = np.mgrid[3.6:3.7, -1:1:0.01, 0:1].reshape(3, -1).T  # rays across the hidden side
        robot.ros.until(lambda: robot.cost_at("global_costmap", BODY) == 229, robot.sense, 30)
        robot.raw_points = Scripted.FACE
        robot.wait(1)
        services = dict(robot.ros.node.get_service_names_and_types())
        robot.call(
            ClearEntireCostmap, next(name for name in services if name.startswith("/global_costmap/clear_entirely"))
        )
        robot.wait(6)
        assert robot.cost_at("global_costmap", BODY) == UNKNOWN

    def outlive_the_sensor_and_the_node(self, robot, proc_info):
        robot.completion.predicted = Scripted.BODY[:0]
        plain = robot.wait(4)
        for ending in (None, signal.SIGKILL, signal.SIGTERM):
            robot.predict()
            started, robot.completing = time.monotonic(), False
            if ending:
                (planner,) = (each for each in proc_info.processes() if "planner_node" in each.process_details["name"])
                os.kill(planner.process_details["pid"], ending)
            robot.until_as(plain, 10)
            print(
                f"{time.monotonic() - started:.1f} s until predictions had gone, after", ending or "the sensor stopped"
            )
        robot.raw_points = Scripted.FACE - (1, 0, 0)
        robot.ros.until(lambda: robot.cost_at("local_costmap", (1.02, 0)) == LETHAL, robot.sense, 30)
