"""The shapes to train on: ModelNet's training meshes at realistic sizes, and procedural ones."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.meshes import own_meshes
from pcc_ros.io.modelnet import read_meshes
from pcc_ros.sim.catalogue import catalogue
from pcc_ros.sim.shapes import OWN, Shape, car_size, make_shape

Shapes = dict[str, list[Shape]]

# ModelNet is not metric. A mesh is scaled to a likely size along one measure, and the others are then held
# within bounds. Measures are the shorter side, the longer side and the height, in metres.
SIZES = {  # class: which measure, its range, lower bounds, upper bounds
    "bathtub": (1, (1.4, 1.85), (0.65, 0, 0.4), (1.5, 2, 0.9)),
    "bed": (1, (1.9, 2.3), (0.8, 0, 0.35), (2.1, 3, 1.8)),
    "chair": (2, (0.72, 1.08), (0.38, 0.4, 0), (0.95, 1.3, 2)),
    "desk": (2, (0.7, 0.85), (0.45, 0.8, 0), (1.6, 2.2, 2)),
    "dresser": (2, (0.7, 1.35), (0.35, 0.45, 0), (0.62, 1.9, 2)),
    "night_stand": (2, (0.42, 0.72), (0.3, 0.35, 0), (0.55, 0.8, 2)),
    "sofa": (2, (0.68, 0.98), (0.7, 0.8, 0), (2.3, 3.2, 2)),
    "table": (2, (0.42, 0.85), (0.4, 0.45, 0), (1.3, 2.5, 2)),
}
CLASSES = (*SIZES, "car")


def _quarter_turned(triangles: Array) -> Array:
    return np.asarray(triangles[:, :, [1, 0, 2]] * (1, -1, 1))


def _sized(name: str, triangles: Array, rng: np.random.Generator) -> Shape | None:
    extent = np.ptp(triangles, axis=(0, 1))
    if name == "car":
        if extent[0] > extent[1]:  # Princeton's own cars face any way
            triangles, extent = _quarter_turned(triangles), extent[[1, 0, 2]]
        if not (0.33 < extent[0] / extent[1] < 0.6 and 0.2 < extent[2] / extent[1] < 0.48):
            return None
        # Mirrors and aerials set the mesh's box, while a car's stated size is that of its body.
        body = np.ptp(np.quantile(make_shape(name, triangles).surface[:, :3], (0.01, 0.99), axis=0), axis=0)
        return make_shape(name, triangles, car_size(rng) * (extent[0] / body[0], 1, 1))
    if name != "bed" and name != "chair" and extent[1] > extent[0]:  # the long side is the back
        triangles, extent = _quarter_turned(triangles), extent[[1, 0, 2]]
    vertices = triangles.reshape(-1, 3)
    backrest = vertices[vertices[:, 2] >= vertices[:, 2].max() - 0.15 * extent[2], 1].mean()
    if backrest > vertices[:, 1].min() + extent[1] / 2:
        triangles = triangles * (-1, -1, 1)
    measure, likely, low, high = SIZES[name]
    axes = [1, 0, 2] if extent[0] > extent[1] else [0, 1, 2]
    size = np.clip(extent[axes] * rng.uniform(*likely) / extent[axes][measure], low, high)
    if name == "chair" and rng.random() < 0.7:  # ModelNet is rich in wide lounge chairs, and homes in dining chairs
        size[:2] = np.maximum(size[:2] * min(rng.uniform(0.45, 0.62) / size[1], 1), 0.38)
    return make_shape(name, triangles, size[axes])


def modelnet(folder: Path, split: str, rng: np.random.Generator) -> Shapes:
    """Every usable mesh of ModelNet's `train` or `test` split, by class."""
    shapes: Shapes = defaultdict(list)
    for name in tqdm(CLASSES, desc="meshes", unit="class", disable=None):
        for triangles in read_meshes(folder, name, split):
            if np.ptp(triangles, axis=(0, 1)).min() > 0 and (shape := _sized(name, triangles, rng)):
                shapes[name].append(shape)
    if not shapes:
        raise InputError(
            f"{folder} holds no ModelNet {split} meshes; give the folder with <class>.tar.xz or "
            f"<class>/{split}/*.off for some of: {', '.join(CLASSES)}"
        )
    return dict(shapes)


def training_shapes(data: Path | None, meshes: Path | None, seed: int, procedural: int) -> tuple[Shapes, Shapes]:
    """Shapes for training, and a tenth held out for validation. ModelNet's test meshes are in neither.

    A user's own `meshes` are all trained on.
    """
    rng = np.random.default_rng(seed)
    own = {OWN: [make_shape(OWN, triangles) for triangles in own_meshes(meshes)]} if meshes else {}
    shapes = catalogue(rng, procedural)
    for name, some in (modelnet(data, "train", rng) if data else {}).items():
        shapes[name] = shapes.get(name, []) + some
    training = {name: [s for i, s in enumerate(some) if i % 10 != 1] for name, some in shapes.items()}
    return training | own, {name: some[1::10] for name, some in shapes.items() if len(some) > 1}


def unseen_shapes(folder: Path | None, rng: np.random.Generator) -> Shapes:
    """Shapes to score on: new procedural ones, with ModelNet's test meshes in their place where there are some."""
    return catalogue(rng, 20) | (modelnet(folder, "test", rng) if folder else {})
