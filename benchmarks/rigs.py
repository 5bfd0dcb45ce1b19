"""What the benchmarks share: simulated drives, and a live node to send them to."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pcc_ros.recordings.frames import Shot
from pcc_ros.sim.catalogue import catalogue, procedural
from pcc_ros.sim.layouts import Layout, outdoors, room
from pcc_ros.sim.world import Body, Sensor, block, scan

FLOOR = block("ground", (0, 0, -1), (300, 300, 1))


class Drive(NamedTuple):
    """A sensor on a robot that moves through a scene."""

    sensor: Sensor
    bodies: list
    stops: list  # x, y and yaw
    height: float
    pitch: float = 0.0

    @property
    def preset(self):
        """The one for its sensor."""
        return "depth_camera" if self.sensor.optical else "lidar"

    def shots(self):
        """At 30 Hz for a camera, and 10 Hz for a LiDAR."""
        rng, period = np.random.default_rng(0), 1 / 30 if self.sensor.optical else 0.1
        poses = (self.sensor.pose((x, y, self.height), yaw, self.pitch) for x, y, yaw in self.stops)
        return [
            Shot(scan(self.bodies, self.sensor, pose, rng).points, pose, 1 + k * period) for k, pose in enumerate(poses)
        ]


def circling(camera, steps=90, seed=1):
    """Round a furnished room, 4 degrees a frame."""
    rng = np.random.default_rng(seed)
    layout = Layout(catalogue(rng, 3), rng)
    layout.reserve(0, 0, (1, 1))
    room(layout, (4, 3.5), 30)
    stops = [(0.3 * np.cos(yaw), 0.3 * np.sin(yaw), yaw) for yaw in np.radians(4) * np.arange(steps)]
    return Drive(camera, layout.bodies, stops, 0.5, 0.15)


def along_a_street(lidar, steps, seed=1):
    """At 5 m/s."""
    rng = np.random.default_rng(seed)
    layout = Layout(catalogue(rng, 3), rng)
    layout.reserve(0, 0, (60, 1))
    outdoors(layout, (-50, 60))
    return Drive(lidar, layout.bodies, [(0.5 * k, 0, 0) for k in range(steps)], 1.8)


def spiral(name, count, radii, spread):
    """Objects placed so that few hide one another, on a floor."""
    rng = np.random.default_rng(0)
    shapes = [procedural(name, rng) for _ in range(10)]
    places = zip(
        np.sqrt(np.linspace(*np.square(radii), count)), (np.arange(count) * 0.618 % 1 - 0.5) * spread, strict=True
    )
    return [
        FLOOR,
        *(
            Body(shapes[k % 10], (r * np.cos(a), r * np.sin(a), 0), rng.uniform(0, 6))
            for k, (r, a) in enumerate(places)
        ),
    ]


class LiveNode:
    """A completion node in a process of its own, with its data capped at 2 GB, and a driver and odometry for it."""

    def __init__(self, ros, drive):
        from diagnostic_msgs.msg import DiagnosticArray
        from nav_msgs.msg import Odometry
        from sensor_msgs.msg import PointCloud2

        from pcc_ros.nodes.harness import header
        from pcc_ros.nodes.messages import cloud_message

        self._ros, self._header, self._messages = ros, header, []
        for (x, y, yaw), shot in zip(drive.stops, drive.shots(), strict=True):
            odometry, records = (
                Odometry(child_frame_id="base_link"),
                np.zeros(len(shot.points), [(n, "<f4") for n in "xyzi"]),
            )
            place, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
            place.x, place.y, turn.z, turn.w = float(x), float(y), np.sin(yaw / 2), np.cos(yaw / 2)
            records["x"], records["y"], records["z"] = shot.points.T
            self._messages.append((odometry, cloud_message(header("sensor", 0), records)))
        rotation = Rotation.from_matrix(drive.sensor.pose((0, 0, 0), 0, drive.pitch)[:3, :3])
        mount = [0.0, 0.0, drive.height, *rotation.as_quat().tolist()]
        parameters = {"pose_source": "odometry", "device": "cpu", "preset": drive.preset, "mount": mount}
        self.clouds, self._poses = (
            ros.node.create_publisher(PointCloud2, "points", 2),
            ros.node.create_publisher(Odometry, "odom", 10),
        )
        self._reports = ros.listen(DiagnosticArray, "/diagnostics")
        self.process = ros.start("completion", parameters, under=("prlimit", f"--data={2 << 30}"))

    def send(self, number, stamp, posed=True):
        """One frame of the drive, which repeats."""
        odometry, cloud = self._messages[number % len(self._messages)]
        odometry.header, cloud.header = self._header("odom", stamp), self._header("sensor", stamp)
        if posed:
            self._poses.publish(odometry)
        self.clouds.publish(cloud)

    def wait_until_ready(self):
        """Until it has subscribed."""
        self._ros.until(lambda: self._reports and self.clouds.get_subscription_count())

    def diagnostics(self):
        """The latest values, with the summary as `message`."""
        status = self._reports[-1].status[0]
        return {pair.key: pair.value for pair in status.values} | {"message": status.message}

    def status(self, name):
        """A number from the kernel's account of the process, such as VmRSS in kB."""
        lines = Path(f"/proc/{self.process.popen.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))

    def cpu_seconds(self):
        """Used so far, by all its threads."""
        return sum(map(int, Path(f"/proc/{self.process.popen.pid}/stat").read_text().split()[13:15])) / 100
