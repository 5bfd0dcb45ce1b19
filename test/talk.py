"""Reading and writing the nodes' messages."""

import numpy as np
from geometry_msgs.msg import PoseStamped, TransformStamped
from scipy.spatial.transform import Rotation

from pcc_ros.io.records import RECORD
from pcc_ros.nodes.harness import header
from pcc_ros.nodes.messages import cloud_message


def fields_of(cloud):
    return np.frombuffer(cloud.data, RECORD)


def xyz_of(cloud):
    return np.c_[tuple(fields_of(cloud)[axis] for axis in "xyz")].astype(float)


def status(reports, name="completion"):
    """A node's latest diagnostic message and values."""
    own = [each for report in reports for each in report.status if each.name.endswith(name)]
    return (own[-1].message, {pair.key: pair.value for pair in own[-1].values}) if own else ("", {})


def records_cloud(points, kinds, stamp, frame_id="sensor"):
    """A cloud as the completion node sends them."""
    records = np.zeros(len(points), RECORD)
    (records["x"], records["y"], records["z"]), records["kind"], records["confidence"] = points.T, kinds, 1.0
    return cloud_message(header(frame_id, stamp), records)


def goal_at(x, y, frame_id="odom"):
    goal = PoseStamped(header=header(frame_id, 0))
    goal.pose.position.x, goal.pose.position.y = float(x), float(y)
    return goal


def points_of(path):
    return np.array([(each.pose.position.x, each.pose.position.y) for each in path.poses])


def cell(grid, x, y):
    origin, info = grid.info.origin.position, grid.info
    return grid.data[int((y - origin.y) / info.resolution) * info.width + int((x - origin.x) / info.resolution)]


class Scripted:
    """Stands where a completion node would: a sensor 0.5 m up that sees a face 2 m ahead, and predicts a body."""

    FLOOR = np.c_[np.mgrid[0.3:1.9:0.05, -1:1:0.05].reshape(2, -1).T, np.full(1280, -0.5)]
    FACE = np.mgrid[2.02:2.03, -0.505:0.5:0.03, -0.45:0.3:0.05].reshape(3, -1).T
    BODY = np.mgrid[2.2:3.2:0.05, -0.5:0.5:0.05, -0.2:0:1].reshape(3, -1).T

    def __init__(self, ros, name="completion"):
        from sensor_msgs.msg import PointCloud2

        self.predicted = self.BODY
        self._publishers = [
            ros.node.create_publisher(PointCloud2, f"{name}/{topic}", 5) for topic in ("predicted", "measured")
        ]

    def publish(self, stamp):
        kinds = np.repeat([0, 1], [len(self.FLOOR), len(self.FACE)])
        self._publishers[0].publish(records_cloud(self.predicted, 2, stamp))
        self._publishers[1].publish(records_cloud(np.vstack([self.FLOOR, self.FACE]), kinds, stamp))


def stamped(parent, child, pose, stamp):
    message = TransformStamped(header=header(parent, stamp), child_frame_id=child)
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return message


def our_launch_file(arguments):
    from ament_index_python.packages import get_package_share_directory
    from launch.actions import IncludeLaunchDescription
    from launch.launch_description_sources import PythonLaunchDescriptionSource

    path = f"{get_package_share_directory('pcc_ros')}/launch/completion.launch.py"
    return IncludeLaunchDescription(PythonLaunchDescriptionSource(path), launch_arguments=arguments.items())
