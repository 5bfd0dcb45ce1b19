"""A short simulated drive, stored in each way that users' recordings come."""

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from pcc_ros.io.cloud2 import xyz_records
from pcc_ros.recordings import messages
from pcc_ros.sim.world import spinning_lidar
from scenes import body, look

CAR, FRAMES, SECOND = body("car", 10, 2, 1.0), 6, 10**9
TYPES = messages.standard_types()
UPRIGHT = (0.0, 0.0, 0.0, 1.0)


def drive(lag=0.1, mount=True, topic="/lidar/points"):
    """(topic, time, message), with each pose recorded `lag` after its cloud."""
    found = [
        ("/tf_static", 100 * SECOND + 1, messages.transform("base_link", "lidar", 0, ((0, 0, 1.7), UPRIGHT)))
    ] * mount
    for k in range(-1, FRAMES):
        stamp, x = 100 * SECOND + k * SECOND // 10, 0.3 * k
        found.append(
            ("/tf", stamp + int(lag * SECOND), messages.transform("odom", "base_link", stamp, ((x, 0, 0), UPRIGHT)))
        )
        if k >= 0:
            points = look([CAR], spinning_lidar(32, (-20, 2), 0.3, 60), (x, 0, 1.7), seed=k)[0]
            found.append((topic, stamp + 2, messages.cloud(messages.header("lidar", stamp), xyz_records(points))))
    return sorted(found, key=lambda each: each[1])


def write_ros2(path, found, storage="MCAP", compression=None):
    writer, connections = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage]), {}
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        for topic, time_ns, message in found:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            writer.write(connections[topic], time_ns, TYPES.serialize_cdr(message, message.__msgtype__))
    return path


def _as_ros1(found):
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    for topic, time_ns, message in found:
        kind = message.__msgtype__
        yield topic, time_ns, kind, bytes(TYPES.cdr_to_ros1(TYPES.serialize_cdr(message, kind), kind)), types


def write_ros1(path, found):
    writer, connections = rosbag1.Writer(path), {}
    writer.set_compression(writer.CompressionFormat.LZ4)
    with writer:
        for topic, time_ns, kind, raw, types in _as_ros1(found):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types)
            writer.write(connections[topic], time_ns, raw)
    return path


def write_ros1_mcap(path, found):
    with path.open("wb") as file:
        writer, channels = McapWriter(file), {}
        writer.start("ros1")
        for topic, time_ns, kind, raw, types in _as_ros1(found):
            if topic not in channels:
                schema = writer.register_schema(
                    kind.replace("/msg/", "/"), "ros1msg", types.generate_msgdef(kind)[0].encode()
                )
                channels[topic] = writer.register_channel(topic, "ros1", schema)
            writer.add_message(channels[topic], time_ns, raw, time_ns)
        writer.finish()
    return path


def pose_row(pose):
    return ",".join(map(str, np.r_[pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()]))
