"""Rigid transforms and angles. A transform named `a_from_b` takes points in frame b to frame a."""

import numpy as np
from numpy.typing import ArrayLike

from pcc_ros.arrays import Array, frozen, inlined, kernel
from pcc_ros.config import MAX_POINTS
from pcc_ros.errors import InputError


def rigid(rotation: ArrayLike, translation: ArrayLike = (0.0, 0.0, 0.0)) -> Array:
    """The 4x4 transform that applies a 3x3 matrix and then a translation."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def inverse(pose: Array) -> Array:
    """The inverse of a rigid 4x4 transform."""
    return rigid(pose[:3, :3].T, -pose[:3, :3].T @ pose[:3, 3])


def about(axis: int, angle: float) -> Array:
    """The 3x3 rotation by `angle` radians about x (0), y (1) or z (2)."""
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrix = np.eye(3)
    matrix[i, i] = matrix[j, j] = np.cos(angle)
    matrix[j, i], matrix[i, j] = np.sin(angle), -np.sin(angle)
    return matrix


@kernel
def _is_rigid(matrix: Array) -> bool:
    sound, determinant = True, 0.0
    for i in range(4):
        sound &= abs(matrix[3, i] - (i == 3)) < 1e-6 and abs(matrix[i, 3]) < 1e9
    for i in range(3):
        j, k = (i + 1) % 3, (i + 2) % 3
        determinant += matrix[0, i] * (matrix[1, j] * matrix[2, k] - matrix[1, k] * matrix[2, j])
        for other in (i, j):
            product = (
                matrix[0, i] * matrix[0, other] + matrix[1, i] * matrix[1, other] + matrix[2, i] * matrix[2, other]
            )
            sound &= abs(product - (other == i)) < 1e-2
    return sound and determinant > 0


def checked_pose(pose: ArrayLike) -> Array:
    """A read-only float64 copy of `pose`, which must be a rigid 4x4 transform."""
    matrix = np.array(pose, np.float64, order="C")
    if matrix.shape != (4, 4):
        raise InputError(f"pose has shape {matrix.shape}; give a 4x4 transform from the sensor to a z-up world")
    if not _is_rigid(matrix):
        raise InputError(
            f"pose {matrix.round(3).tolist()} is not a rigid transform; give a rotation without scale or "
            "mirroring, a finite translation in the last column, and a last row of 0 0 0 1"
        )
    return frozen(matrix)


def checked_points(points: ArrayLike) -> Array:
    """`points` as a read-only (N, 3) float32 array. What float32 cannot hold becomes infinite."""
    try:
        array = np.asarray(points)
    except (ValueError, TypeError) as error:
        raise InputError(f"points are not an array ({error}); give an (N, 3) array of numbers") from error
    if array.shape == (0,):
        array = array.reshape(0, 3)
    if array.ndim != 2 or array.shape[1] != 3 or array.dtype.kind not in "fiu":
        raise InputError(
            f"points have shape {array.shape} and type {array.dtype}; give an (N, 3) array of numbers, "
            "such as cloud[:, :3] or cloud.reshape(-1, 3)"
        )
    if len(array) > MAX_POINTS:
        raise InputError(f"the cloud has {len(array):,} points; thin or crop it to at most {MAX_POINTS:,}")
    if array.dtype != np.float32 or array.strides[1] != 4 or not array.flags.aligned:  # but rows may be padded
        with np.errstate(over="ignore", invalid="ignore"):
            array = np.array(array, np.float32, order="C")
    return frozen(array.view())


def transform(matrix: Array, points: Array) -> Array:
    """(N, 3) points through a 4x4 or 3x4 transform, as float64."""
    moved = np.empty((len(points), 3))
    # One dtype, layout and mutability, so that the kernel is compiled once.
    _transform(
        np.array(matrix[:3], np.float64, order="C"), frozen(np.ascontiguousarray(points, np.float64).view()), moved
    )
    return moved


@kernel
def _transform(matrix: Array, points: Array, moved: Array) -> None:
    # A matrix product would wake BLAS threads, which then spin between frames.
    a, b, c, u, d, e, f, v, g, h, j, w = matrix.ravel()
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        moved[i, 0], moved[i, 1], moved[i, 2] = (
            a * x + b * y + c * z + u,
            d * x + e * y + f * z + v,
            g * x + h * y + j * z + w,
        )


@inlined
def turns(y: float | np.float32, x: float | np.float32) -> np.float32:
    """atan2(y, x) in turns, -0.5 to 0.5, to within 0.1 degrees. Unlike atan2 it vectorises."""
    across, along = abs(np.float32(y)), abs(np.float32(x))
    ratio = min(across, along) / max(across, along, np.float32(1e-20))
    angle = ratio * (np.float32(0.125) + (np.float32(1) - ratio) * (np.float32(0.03895) + np.float32(0.01055) * ratio))
    angle = np.float32(0.25) - angle if across > along else angle
    angle = np.float32(0.5) - angle if x < 0 else angle
    return np.float32(-angle if y < 0 else angle)
