"""The parameters of both nodes."""

from pcc_ros.config import DEVICES, PRESETS, Config, PlannerConfig
from pcc_ros.nodes.parameters import Option, options_of

MOUNT = Option(
    "mount",
    (0.0,) * 6,
    "Without tf: the pose of the cloud's frame on the robot, as x, y, z in metres and then roll, pitch, yaw in "
    "radians or a quaternion x, y, z, w",
    (-100.0, 100.0),
)
_POSES = (
    Option("fixed_frame", "odom", "A frame with z up that does not jump"),
    Option("pose_source", "tf", "Where poses come from", choices=("tf", "odometry", "none")),
    MOUNT,
)
COMPLETION = (
    Option("input", "points", "The PointCloud2 topic to read"),
    Option("preset", "depth_camera", "The kind of sensor", choices=tuple(PRESETS)),
    Option("device", "auto", "Where the network runs; auto is CUDA when present", choices=DEVICES),
    Option("weights", "", "A weights file written by `pcc train`; empty for the shipped model"),
    Option("sensor_frame", "", "The sensor's own frame, if its clouds were moved into another"),
    Option("max_rate", 0.0, "Frames a second to process at most; 0 for no limit", (0.0, 1000.0), live=True),
    *_POSES,
    *options_of(Config),
)
PLANNER = (
    Option("sensors", ("completion",), "The names of the completion nodes to read"),
    Option("base_frame", "base_link", "With tf: the frame at the robot's centre"),
    Option("timeout", 1.5, "Seconds after which a sensor's last scan is stale", (0.1, 8.0), live=True),
    Option("nav2", False, "Publish masks for nav2's costmaps"),
    *_POSES,
    *options_of(PlannerConfig),
)
NAMES = frozenset(option.name for option in (*COMPLETION, *PLANNER))  # a file's `/**` section reaches both nodes
