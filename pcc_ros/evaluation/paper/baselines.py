"""The baselines that learn nothing. Each takes an (N, 3) scan in the unit sphere, and draws a whole shape."""

import numpy as np
from scipy.spatial import KDTree

from pcc_ros.arrays import Array
from pcc_ros.errors import needs_extra
from pcc_ros.sampling import mean_gap
from pcc_ros.shapes import POINTS
from pcc_ros.sim.solids import sample_surface


def random_points(partial: Array) -> Array:
    """Uniform in the unit ball."""
    rng = np.random.default_rng(len(partial))
    directions = rng.normal(size=(POINTS, 3))
    radii = rng.random((POINTS, 1)) ** (1 / 3)
    return np.asarray(directions * radii / np.linalg.norm(directions, axis=1, keepdims=True))


def mirrored(partial: Array) -> Array:
    """The scan with its image across x = 0, where aligned chairs, beds and cars have their plane of symmetry."""
    return np.concatenate([partial, partial * (-1, 1, 1)])


def nearest_shape(partial: Array, surfaces: Array) -> Array:
    """That one of the (S, 6, P) training surfaces which the scan lies closest to."""
    gaps = [mean_gap(partial, each[:3, :POINTS].T) for each in surfaces]
    return np.asarray(surfaces[np.argmin(gaps), :3, : 2 * POINTS].T, float)


def poisson(partial: Array) -> Array:
    """Open3D's screened Poisson surface, with normals that face away from the centre, cut to the unit sphere."""
    with needs_extra("Poisson reconstruction", "research"):
        import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(partial))
    neighbourhoods = partial[KDTree(partial).query(partial, 16)[1]]
    normals = np.linalg.svd(neighbourhoods - neighbourhoods.mean(axis=1, keepdims=True), full_matrices=False)[2][:, 2]
    cloud.normals = open3d.utility.Vector3dVector(
        normals * np.sign((normals * partial).sum(axis=1, keepdims=True) + 1e-9)
    )
    with open3d.utility.VerbosityContextManager(open3d.utility.VerbosityLevel.Error):
        mesh, _ = open3d.geometry.TriangleMesh.create_from_point_cloud_poisson(cloud, depth=6, scale=1.6, n_threads=1)
    triangles = np.asarray(mesh.vertices)[np.asarray(mesh.triangles)]
    triangles = triangles[np.linalg.norm(triangles, axis=2).max(axis=1) <= 1]
    return sample_surface(triangles, 2 * POINTS, np.random.default_rng(0))[0] if len(triangles) else partial
