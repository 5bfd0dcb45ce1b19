"""Small simulated scenes whose truth is known."""

import numpy as np
import pytest
import torch

from pcc_ros.evaluation.baselines import outline
from pcc_ros.evaluation.metrics import overlap
from pcc_ros.geometry import transform
from pcc_ros.sim.catalogue import procedural
from pcc_ros.sim.world import Body, block, depth_camera, scan, spinning_lidar

FLOOR = block("ground", (0, 0, -1), (200, 200, 1))
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
LIDAR = spinning_lidar(64, (-24.8, 2), span=140)
CAMERA = depth_camera(320, 180)


def body(name, x, y, yaw=0.0, seed=12345, **more):
    return Body(procedural(name, np.random.default_rng(seed)), (x, y, 0), yaw, **more)


def look(bodies, sensor, position, yaw=0.0, pitch=0.0, seed=0, floor=True):
    """The points, the pose, and each body's returns in the world."""
    pose = sensor.pose(position, yaw, pitch)
    points, hit = scan([*bodies, *[FLOOR] * floor], sensor, pose, np.random.default_rng(seed))
    return points, pose, [transform(pose, points[hit == k]) for k in range(len(bodies))]


def inside(points, thing, margin=0.0):
    local = transform(thing.shape_from_world, points)[:, :2] * thing.stretch[:2]
    return (np.abs(local) <= thing.size[:2] / 2 + margin).all(axis=1)


def main_object(scene, thing, margin=0.1):
    return max(
        scene.objects, key=lambda each: inside(each.measured, thing, margin).sum() ** 2 / (len(each.measured) + 1)
    )


def iou(each, thing):
    return overlap(outline(np.vstack([each.measured, each.predicted])), outline(thing.surface()))
