"""Meshes and scans as points in the unit sphere, for the single-object models."""

import multiprocessing
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.gan.objects.running import network_input
from pcc_ros.io.files import READERS, read_cloud
from pcc_ros.io.modelnet import read_meshes
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.shapes import frame_of
from pcc_ros.sim.solids import sample_surface

FORMAT = ("pcc_ros surfaces", 1)
POINTS = 8192


def in_unit_sphere(triangles: Array) -> Array:
    """(T, 3, 3) triangles centred on their bounding box, with the farthest vertex at 1."""
    centred = triangles - (triangles.min(axis=(0, 1)) + triangles.max(axis=(0, 1))) / 2
    return np.asarray(centred / np.linalg.norm(centred, axis=2).max())


def surfaces_of(meshes: Iterable[Array]) -> Array:
    """(S, 6, POINTS) half-precision points and normals, uniform over each mesh's faces."""
    rng = np.random.default_rng(0)
    sampled = [np.hstack(sample_surface(in_unit_sphere(mesh), POINTS, rng)).T.astype(np.float16) for mesh in meshes]
    return np.array(sampled, np.float16).reshape(-1, 6, POINTS)


def data_id(data: Path, edited: bool = False) -> str:
    """Changes when the files of a data set do. Those that may have been `edited` count by content, others by size."""
    files = [each for each in (sorted(data.rglob("*")) if data.is_dir() else [data]) if each.is_file()]
    listing = [(each.name, zlib.crc32(each.read_bytes()) if edited else each.stat().st_size) for each in files]
    return f"{zlib.crc32(repr(listing).encode()):08x}"


def _sample_class(job: tuple[Path, str, Path]) -> None:
    data, name, path = job
    save_arrays(path, {"surfaces": surfaces_of(read_meshes(data, name, "train"))}, FORMAT)


def modelnet_surfaces(data: Path, classes: Sequence[str], cache: Path, workers: int) -> list[Array]:
    """The surfaces of each class's training meshes. They are sampled once, and kept in `cache`."""
    stamp = data_id(data)
    jobs = [(data, name, cache / f"{name}-{stamp}.safetensors") for name in classes]
    if missing := [job for job in jobs if not job[2].exists()]:
        with multiprocessing.Pool(min(workers, len(missing))) as pool:
            pool.map(_sample_class, missing, chunksize=1)
    surfaces = [load_arrays(path, FORMAT)[0]["surfaces"] for _, _, path in jobs]
    if not any(map(len, surfaces)):
        raise InputError(f"{data} has no training meshes of {', '.join(classes)}; give ModelNet's folder")
    return surfaces


def object_scans(folders: Sequence[Path]) -> Array:
    """(U, 3, 2048): every cloud file in the folders, each a scan of one upright object, framed as for completion."""
    scans = []
    for folder in folders:
        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in READERS)
        if not paths:
            raise InputError(f"{folder} holds no cloud files; give a folder with one scanned object in each file")
        for path in paths:
            try:
                points = read_cloud(path)
                centre, scale = frame_of(points)
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
            scans.append(network_input((points - centre) / scale, 2048))
    return np.array(scans, np.float16).reshape(-1, 3, 2048)
