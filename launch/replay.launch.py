"""Plays a ROS 2 bag through the live nodes, on its clock. It also takes every argument of completion.launch.py."""

from pathlib import Path

from launch import LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource

from pcc_ros.io.settings import read_settings


def _player(context: LaunchContext) -> list[RegisterEventHandler]:
    given = context.launch_configurations
    bag = Path(given["bag"]).expanduser()
    if not bag.exists():
        raise FileNotFoundError(f"the bag {bag} does not exist; give its folder or file as bag:=")
    command = [
        "ros2",
        "bag",
        "play",
        str(bag),
        "--clock",
        "100",
        "--rate",
        given["rate"],
        "--delay",
        "3",
    ]  # for discovery
    command += [
        "--wait-for-all-acked",
        "5000",
        "--disable-keyboard-controls",
        *["--loop"] * (given["loop"].lower() == "true"),
    ]
    waiting = len(
        read_settings(Path(given["params_file"]).expanduser() if given.get("params_file") else None).sensors()
    )

    def play_once_ready(event: ProcessIO) -> ExecuteProcess | None:
        """Warming up can take a minute, which would otherwise be lost from the bag."""
        nonlocal waiting
        if b"ready: " not in event.text:
            return None
        waiting -= 1
        return ExecuteProcess(cmd=command, output="screen") if waiting == 0 else None

    return [RegisterEventHandler(OnProcessIO(on_stdout=play_once_ready, on_stderr=play_once_ready))]


def generate_launch_description() -> LaunchDescription:
    """The nodes, and the player once they are ready."""
    nodes = PythonLaunchDescriptionSource(str(Path(__file__).with_name("completion.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 bag; `pcc bench --write` makes one of any recording"),
            DeclareLaunchArgument("rate", default_value="1.0", description="The speed of playback"),
            DeclareLaunchArgument("loop", default_value="false", description="Play it again and again"),
            OpaqueFunction(function=_player),
            IncludeLaunchDescription(nodes, launch_arguments={"use_sim_time": "true"}.items()),
        ]
    )
