"""Telling sensors apart by what their drivers send."""

import numpy as np

from pcc_ros.arrays import Array

_REMEDIES = {
    "CustomMsg": "set the Livox driver's xfer_format to 0",
    "Image": "use the camera's points topic (on a RealSense, set pointcloud.enable to true) or depth_image_proc",
    "VelodyneScan": "run velodyne_pointcloud's velodyne_transform_node, and use its velodyne_points",
    "PacketMsg": "run the packets through ouster_ros with PCL in its proc_mask, and use its points topic",
    "UdpFrame": "run the packets through Hesai's driver with source_type 3, and use its lidar_points",
    "LaserScan": "a planar scan shows no shapes, so use a 3D sensor",
}


def remedy_for(message_type: str) -> str | None:
    """For a type such as `velodyne_msgs/msg/VelodyneScan`."""
    return _REMEDIES.get(message_type.rpartition("/")[2])


def guess_preset(points: Array) -> str:
    """All that a camera sees lies ahead of it, along z. A LiDAR sees the ground below it, or all around."""
    returns = points[np.isfinite(points).all(axis=1) & points.any(axis=1)]
    return "depth_camera" if len(returns) and (returns[:, 2] > 0).mean() > 0.999 else "lidar"
