"""Convex outlines from above, each given by how far it reaches in 16 directions."""

import numpy as np
import torch
from torch import Tensor

from pcc_ros.arrays import Array, kernel
from pcc_ros.gan.neighbours import pick
from pcc_ros.sampling import arg_extreme

DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(16) * np.pi / 8], np.float32)


@kernel
def outline_iou(a: Array, b: Array) -> Array:
    """The IoU of pairs of convex outlines, each given by its reach in the 16 `DIRECTIONS`, by scanning rows."""
    iou = np.empty(len(a), np.float32)
    for k in range(len(a)):
        low, high, shared, total = -max(a[k, 12], b[k, 12]), max(a[k, 4], b[k, 4]), 0.0, 1e-9
        for row in range(32):
            y = low + (high - low) * (row + 0.5) / 32
            (a0, a1), (b0, b1) = _chord(a[k], y), _chord(b[k], y)
            shared += max(min(a1, b1) - max(a0, b0), 0.0)
            total += max(a1 - a0, 0.0) + max(b1 - b0, 0.0)
        iou[k] = shared / (total - shared)
    return iou


@kernel
def _chord(reach: Array, y: float) -> tuple[float, float]:
    if not -reach[12] <= y <= reach[4]:
        return 1e9, -1e9
    left, right = -1e9, 1e9
    for d in range(16):
        if abs(DIRECTIONS[d, 0]) > 0.1:
            x = (reach[d] - DIRECTIONS[d, 1] * y) / DIRECTIONS[d, 0]
            left, right = (left, min(right, x)) if DIRECTIONS[d, 0] > 0 else (max(left, x), right)
    return left, right


@kernel
def _extremes(points: Array) -> Array:
    """(B, 16): which of the (B, 3, N) points reaches farthest in each direction."""
    found, lag = np.empty((len(points), 16), np.int64), np.empty(points.shape[2], np.float32)
    for b in range(len(points)):
        xs, ys = points[b, 0], points[b, 1]
        for d in range(16):
            best = np.float32(-1e30)
            for i in range(len(xs)):
                lag[i] = DIRECTIONS[d, 0] * xs[i] + DIRECTIONS[d, 1] * ys[i]
                best = max(best, lag[i])
            for i in range(len(xs)):
                lag[i] = abs(best - lag[i])
            found[b, d] = arg_extreme(lag.view(np.int32), False)
    return found


def outline(points: Tensor) -> Tensor:
    """(B, 16): how far the points reach in each of `DIRECTIONS`."""
    extremes = torch.from_numpy(_extremes(points.detach().cpu().contiguous().numpy())).to(points.device)
    return (pick(points, extremes)[:, :2] * points.new_tensor(DIRECTIONS.T)).sum(dim=1)
