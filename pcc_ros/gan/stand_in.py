"""A single-object model, such as the paper's, in the place of the scene model's generator."""

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.gan.networks import POINTS
from pcc_ros.gan.objects.base import ShapeModel
from pcc_ros.gan.objects.running import draw_shapes
from pcc_ros.geometry import about, rigid, transform
from pcc_ros.sampling import mean_gap


def draw_in_box(model: ShapeModel, measured: Array, box: Array, level_from_view: Array) -> Array:
    """(POINTS, 3): the whole surface of an object whose (N, 3) level-frame points and predicted box are given.

    The model knows only the unit sphere, and shapes that face one way. So the box sets the sphere, and of its four
    quarter turns the one is kept whose result lies closest to the scan.
    """
    low, high = np.array([*box[:2], 0.0]), box[2:5].astype(float)
    radius = max(float(np.linalg.norm(high - low)) / 2, 1e-3)
    level_from_sphere = level_from_view @ rigid(about(2, box[5])) @ rigid(radius * np.eye(3), (low + high) / 2)
    scan, turns = transform(np.linalg.inv(level_from_sphere), measured), [about(2, k * np.pi / 2) for k in range(4)]
    drawn = [
        shape @ turn for shape, turn in zip(draw_shapes(model, [scan @ turn.T for turn in turns]), turns, strict=True)
    ]
    best = min(drawn, key=lambda shape: mean_gap(scan, shape))
    half = np.abs(high - low) / 2 / radius
    return transform(level_from_sphere, best[np.arange(POINTS) * len(best) // POINTS].clip(-half, half))
