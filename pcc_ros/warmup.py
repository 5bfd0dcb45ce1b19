"""Loading every kernel and running the network once, so that the first real frame is as quick as the rest."""

from types import SimpleNamespace

import numpy as np

from pcc_ros.completer import Completer
from pcc_ros.config import Config
from pcc_ros.geometry import rigid
from pcc_ros.io.cloud2 import describe_fields, read_points, xyz_records
from pcc_ros.io.records import measured_records
from pcc_ros.scene.level import body_from_sensor


def warm_up(completer: Completer) -> None:
    """Complete a small made-up scene on every path, and then forget it."""
    u, v = np.mgrid[0:1:60j, 0:1:60j].reshape(2, -1)
    floor, wall = np.c_[10 + 60 * u, 60 * v - 30, 0 * u], np.c_[70 + 0 * u, 60 * v - 30, 25 * u]
    faces = [np.c_[at + 0 * u, width * v, 8 * u] for at, width in ((30, 10), (34, 1))]
    rotation = body_from_sensor(completer.preset)
    points = (np.concatenate([floor, wall, *faces]) - (0, 0, 12)) * completer.preset.voxel @ rotation
    config, completer.config = completer.config, Config(min_confidence=0.0)
    cloud = SimpleNamespace(height=1, width=len(points), is_bigendian=False, point_step=12, row_step=0)
    records = xyz_records(points)
    cloud.fields, cloud.data = [SimpleNamespace(**field) for field in describe_fields(records.dtype)], records.tobytes()
    measured_records(completer.complete(read_points(cloud)), np.eye(4))
    for stamp in (0.0, 0.1):
        completer.complete(points, rigid(rotation), stamp)
    completer.config = config
    completer.reset()
