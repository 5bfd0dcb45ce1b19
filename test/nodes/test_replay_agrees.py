from contextlib import ExitStack

import numpy as np
import pytest

from bags import FRAMES, SECOND, TYPES, drive, write_ros2
from pcc_ros.evaluation.replay import replay
from pcc_ros.recordings import messages
from pcc_ros.recordings.opening import open_recording
from pcc_ros.recordings.player import Replay
from pcc_ros.stream import CLOUDS

pytest.importorskip("rclpy", reason="ROS 2 is not here")

from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray


def as_odometry(message):
    (moved,) = message.transforms
    pose = {"pose": {"position": {"x": moved.transform.translation.x}, "orientation": {"w": 1.0}}}
    return messages.build("nav_msgs/msg/Odometry", header=moved.header, child_frame_id="base_link", pose=pose)


def test_a_replay_writes_what_the_live_node_publishes_byte_for_byte(ros, tmp_path):
    parameters = {"preset": "lidar", "device": "cpu", "input": "/lidar/points", "pose_source": "odometry"}
    parameters["mount"] = [0.0, 0.0, 1.7, 0.0, 0.0, 0.0]
    found = [
        ("/odom", at, as_odometry(m)) if topic == "/tf" else (topic, at, m) for topic, at, m in drive(0.0, mount=False)
    ]
    replay(Replay(write_ros2(tmp_path / "bag", found), parameters, write=tmp_path / "new"))

    ros.start("completion", parameters)
    kinds = {"/odom": Odometry, "/lidar/points": PointCloud2}
    publishers = {topic: ros.node.create_publisher(kind, topic, 10) for topic, kind in kinds.items()}
    outputs = {
        **dict.fromkeys((f"/completion/{name}" for name in CLOUDS), PointCloud2),
        "/completion/markers": MarkerArray,
    }
    live = {topic: ros.listen(kind, topic) for topic, kind in outputs.items()}
    ros.until(
        lambda: (
            all(each.get_subscription_count() for each in publishers.values())
            and all(map(ros.node.count_publishers, live))
        )
    )
    ros.spin(1.0)
    for topic, time_ns, message in found:
        publishers[topic].publish(bytes(TYPES.serialize_cdr(message, message.__msgtype__)))
        ros.spin(0.1)
        frames = round((time_ns - 100 * SECOND) / 1e8) + 1 if topic != "/odom" else 0
        ros.until(lambda frames=frames: all(len(each) >= frames for each in live.values()), timeout=30)

    with ExitStack() as stack:
        bag = open_recording(tmp_path / "new", stack)
        for topic, kind in outputs.items():
            replayed = [deserialize_message(bytes(record.data), kind) for record in bag.records([topic])]
            assert len(replayed) == len(live[topic]) == FRAMES
            for ours, theirs in zip(replayed, live[topic], strict=True):
                if kind is PointCloud2:
                    assert ours == theirs
                    assert np.frombuffer(ours.data, np.uint8).any()
                else:
                    assert [(m.text, m.pose) for m in ours.markers[1:]] == [
                        (m.text, m.pose) for m in theirs.markers[1:]
                    ]
