"""Starts a completion node for each sensor and, when asked, the planner and RViz."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from pcc_ros.config import FOR_PLANNING
from pcc_ros.io.settings import read_settings

REALSENSE_POINTS = "/camera/camera/depth/color/points"
OVERRIDES = {  # arguments that, when given, win over params_file
    "input": f"The PointCloud2 topic; by default {REALSENSE_POINTS}",
    "preset": "depth_camera (the default) or lidar",
    "device": "auto (the default), cpu or cuda",
    "weights": "A weights file written by `pcc train`; by default the shipped model",
    "fixed_frame": "A frame with z up that does not jump; by default odom",
    "pose_source": "tf (the default), odometry or none",
}
TEXTS = {
    "namespace": ("", "The namespace of every node"),
    "params_file": ("", "A ROS parameter file; the planner's `sensors` lists the completion nodes to start"),
    "rviz_frame": ("", "RViz's fixed frame; by default fixed_frame, or camera_link for a lone RealSense"),
    "tf": ("tf", "The transform topic: in the namespace as with nav2, or /tf for the global one"),
}
SWITCHES = {
    "use_sim_time": "Follow /clock",
    "planner": "Start the planner node",
    "nav2": "Start the planner node, and have it publish masks for nav2",
    "realsense": "Start our own RealSense node, in place of realsense-ros",
    "rviz": "Open RViz",
}


def _literal(value: Any) -> Any:
    """launch_ros would parse text as YAML once more, and so turn a frame called `1` into a number."""
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def _nodes(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    on = {name for name in SWITCHES if given[name].lower() == "true"}
    overrides: dict[str, Any] = {name: given[name] for name in OVERRIDES if given[name]}
    clock = {"use_sim_time": True} if "use_sim_time" in on else {}
    settings = read_settings(Path(given["params_file"]).expanduser() if given["params_file"] else None)
    remappings = [("/tf", given["tf"]), ("/tf_static", f"{given['tf']}_static")]

    def node(
        executable: str,
        name: str,
        parameters: dict[str, Any],
        package: str = "pcc_ros",
        topics: Sequence[tuple[str, str]] = (),
        **more: Any,
    ) -> Node:
        return Node(
            package=package,
            executable=executable,
            name=name,
            namespace=given["namespace"],
            parameters=[{key: _literal(value) for key, value in (parameters | clock).items()}],
            remappings=[*remappings, *topics],
            output="screen",
            **more,
        )

    sensors = settings.sensors()
    if len(sensors) > 1 and overrides.keys() & {"input", "preset"}:
        raise ValueError(f"params_file lists the sensors {sensors}; set input and preset for each of them there")
    defaults = {"input": REALSENSE_POINTS, **(FOR_PLANNING if on & {"planner", "nav2"} else {})}
    completions = {name: defaults | settings.of(name) | overrides for name in sensors}
    nodes = [node("completion_node", name, parameters) for name, parameters in completions.items()]
    if "realsense" in on:
        topic = [("points", completions[sensors[0]]["input"])]
        nodes.append(node("realsense_node", "realsense", settings.of("realsense"), topics=topic))
    if on & {"planner", "nav2"}:
        shared = {key: value for key, value in completions[sensors[0]].items() if key in ("fixed_frame", "pose_source")}
        mounts = {f"{name}.mount": each["mount"] for name, each in completions.items() if "mount" in each}
        parameters = shared | mounts | settings.of("planner") | overrides | {"sensors": sensors}
        # nav2 keeps the last mask for ever, and only a new planner can withdraw that of a killed one.
        nodes.append(
            node(
                "planner_node",
                "planner",
                parameters | dict.fromkeys(on & {"nav2"}, True),
                respawn="nav2" in on,
                respawn_delay=1.0,
            )
        )
    if "rviz" in on:
        view = Path(get_package_share_directory("pcc_ros"), "config", "completion.rviz")
        first = completions[sensors[0]]
        on_a_desk = first["input"] == REALSENSE_POINTS and "fixed_frame" not in first and not on & {"planner", "nav2"}
        frame = given["rviz_frame"] or (
            "camera_depth_optical_frame"
            if on_a_desk and "realsense" in on
            else "camera_link"
            if on_a_desk
            else first.get("fixed_frame", "odom")
        )
        shown = [(f"completion/{topic}", f"{sensors[0]}/{topic}") for topic in ("measured", "predicted", "markers")]
        nodes.append(node("rviz2", "rviz", {}, "rviz2", shown, arguments=["-d", str(view), "-f", frame]))
    return nodes


def generate_launch_description() -> LaunchDescription:
    """The arguments, and the nodes that follow from them."""
    return LaunchDescription(
        [
            *(DeclareLaunchArgument(name, default_value="", description=text) for name, text in OVERRIDES.items()),
            *(
                DeclareLaunchArgument(name, default_value=value, description=text)
                for name, (value, text) in TEXTS.items()
            ),
            *(
                DeclareLaunchArgument(
                    name, default_value="false", description=text, choices=["true", "false", "True", "False"]
                )
                for name, text in SWITCHES.items()
            ),
            OpaqueFunction(function=_nodes),
        ]
    )
