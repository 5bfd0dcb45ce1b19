"""Loading every kernel and running the network once, so that the first real frame is as quick as the rest."""

import numpy as np

from pcc_ros.completer import Completer
from pcc_ros.config import Config
from pcc_ros.geometry import rigid
from pcc_ros.io.records import at_most, measured_records
from pcc_ros.scene.level import body_from_sensor


def warm_up(completer: Completer) -> None:
    """Complete a small made-up scene on every path, and then forget it."""
    u, v = np.mgrid[0:1:60j, 0:1:60j].reshape(2, -1)
    floor, wall = np.c_[10 + 60 * u, 60 * v - 30, 0 * u], np.c_[70 + 0 * u, 60 * v - 30, 25 * u]
    face = np.c_[30 + 0 * u, 10 * v, 8 * u]
    rotation = body_from_sensor(completer.preset)
    points = (np.concatenate([floor, wall, face]) - (0, 0, 12)) * completer.preset.voxel @ rotation
    config, completer.config = completer.config, Config(min_confidence=0.0)
    padded = np.pad(points.astype(np.float32), ((0, 0), (0, 1)))[:, :3]  # as most drivers send them
    at_most(measured_records(completer.complete(padded), np.eye(4)), 1)
    for stamp in (0.0, 0.1):
        completer.complete(points, rigid(rotation), stamp)
    completer.config = config
    completer.reset()
