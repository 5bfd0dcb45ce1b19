"""Simple solids as (T, 3, 3) triangles."""

from collections.abc import Sequence

import numpy as np

from pcc_ros.arrays import Array


def sheet(grid: Array) -> Array:
    """The surface through a (rows, columns, 3) grid of vertices."""
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    return np.concatenate([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in ((a, b, c), (a, c, d))])


def loft(rings: Sequence[Array]) -> Array:
    """The closed solid through convex (K, 3) rings."""
    grid = np.array([np.broadcast_to(rings[0].mean(axis=0), rings[0].shape), *rings])
    grid = np.concatenate([grid, np.broadcast_to(rings[-1].mean(axis=0), (1, *rings[0].shape))])
    triangles = sheet(np.concatenate([grid, grid[:, :1]], axis=1))
    return np.asarray(triangles[(triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1)])


def ring(x: tuple[float, float], y: tuple[float, float], z: float, squareness: float = 2.0) -> Array:
    """A level superellipse that spans `x` and `y`: an ellipse at a squareness of 2, and near a rectangle at 10."""
    angle = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    u, v = (np.sign(wave) * np.abs(wave.round(9)) ** (2 / squareness) for wave in (np.cos(angle), np.sin(angle)))
    return np.asarray(np.c_[np.interp(u, (-1, 1), x), np.interp(v, (-1, 1), y), np.full(len(angle), z)])


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> Array:
    """The box that spans `x`, `y` and `z`."""
    return loft([np.array([(x[0], y[0], h), (x[1], y[0], h), (x[1], y[1], h), (x[0], y[1], h)]) for h in z])


def rod(start: Sequence[float], end: Sequence[float], radius: float) -> Array:
    """A cylinder between two points."""
    axis = np.subtract(end, start)
    u = np.cross(axis, (0.31, 0.57, 0.76))
    u, v = (radius * side / np.linalg.norm(side) for side in (u, np.cross(axis, u)))
    angle = np.linspace(0, 2 * np.pi, 10, endpoint=False)[:, None]
    return loft([centre + np.cos(angle) * u + np.sin(angle) * v for centre in (start, end)])


def blob(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float], squareness: float = 2.0) -> Array:
    """An ellipsoid in the given box, or with more squareness a cushion."""
    rings = []
    for height in (-1.0, -0.8, -0.35, 0.35, 0.8, 1.0):
        half = (1.03 - abs(height) ** squareness) ** (1 / squareness)
        (x0, x1), (y0, y1) = (np.interp((-half, half), (-1, 1), span) for span in (x, y))
        rings.append(ring((x0, x1), (y0, y1), float(np.interp(height, (-1, 1), z)), squareness))
    return loft(rings)


def face_normals(triangles: Array) -> Array:
    """(T, 3), each twice as long as its triangle's area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def sample_surface(triangles: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """(count, 3) points, uniform over the triangles, and their unit normals."""
    normals = face_normals(triangles)
    area = np.linalg.norm(normals, axis=1)
    faces = rng.choice(len(area), count, p=area / area.sum())
    points = (triangles[faces] * rng.dirichlet((1, 1, 1), count)[:, :, None]).sum(axis=1)
    return points, normals[faces] / area[faces, None]
