"""A shape that can be placed in a scene, and the points of its outside."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.sampling import spread_out
from pcc_ros.sim.raycast import Mesh, build_mesh, cast
from pcc_ros.sim.solids import face_normals, sample_surface

SURFACE_POINTS = 1024
VEHICLES = ("car", "van")
OWN = "own"  # a user's own meshes
WALLS = ("wall", "fence", "house")
VEGETATION = ("bush", "hedge", "tree", "bank")
STUFF = ("ground", *WALLS, *VEGETATION)  # has no body to complete


@dataclass(frozen=True, eq=False)
class Shape:
    """An upright mesh in metres, standing on z = 0 and centred on x = y = 0. Its back is towards -y."""

    name: str
    mesh: Mesh
    size: Array

    @cached_property
    def surface(self) -> Array:
        """(1024, 6) evenly spread points with normals, on the faces that can be seen from above or beside.

        Casting rays leaves out the inner faces that many meshes have.
        """
        rng, count = np.random.default_rng(0), 8 * SURFACE_POINTS
        azimuth, sine = rng.uniform(0, 2 * np.pi, count), rng.uniform(-0.15, 1, count)
        away = np.c_[np.cos(azimuth) * np.sqrt(1 - sine**2), np.sin(azimuth) * np.sqrt(1 - sine**2), sine]
        corners = self.mesh.triangles.astype(float)
        origins = sample_surface(corners, count, rng)[0] + away * np.linalg.norm(self.size)
        reach = np.full(count, np.inf)
        hits = cast(self.mesh._replace(solid=False), origins, -away, 0.0, reach)
        met = hits >= 0
        facing = face_normals(corners[hits[met]])
        facing /= np.maximum(np.linalg.norm(facing, axis=1, keepdims=True), 1e-12)
        facing *= np.sign((facing * away[met]).sum(axis=1, keepdims=True))
        points = origins[met] - away[met] * reach[met, None]
        chosen = spread_out(points.T.astype(np.float32, order="C"), SURFACE_POINTS)
        return np.asarray(np.c_[points, facing][np.resize(chosen, SURFACE_POINTS)].astype(np.float32))


def make_shape(name: str, triangles: Array, size: Array | None = None) -> Shape:
    """Stand (T, 3, 3) triangles on the floor, stretched to `size` if that is given. Vehicles get windows."""
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    size = high - low if size is None else size
    triangles = (triangles - ((low[0] + high[0]) / 2, (low[1] + high[1]) / 2, low[2])) * (size / (high - low))
    glass = None
    if name in VEHICLES:
        normals = face_normals(triangles)
        height = triangles[:, :, 2].mean(axis=1) / size[2]
        glass = (height > 0.64) & (height < 0.93) & (np.abs(normals[:, 2]) < 0.92 * np.linalg.norm(normals, axis=1))
        glass &= (name == "car") | (triangles[:, :, 1].mean(axis=1) > 0.15 * size[1])
    return Shape(name, build_mesh(triangles, glass), size)


def car_size(rng: np.random.Generator) -> Array:
    """Width without mirrors, length and height of a car, from a city car to a large estate."""
    length = np.clip(rng.normal(4.1, 0.5), 2.6, 5.3)
    return np.array([1.68 + 0.13 * (length - 4.1) + rng.normal(0, 0.06), length, 1.38 + rng.gamma(2, 0.07)])
