"""Small data sets of meshes."""

import numpy as np
import trimesh


def stool(rng):
    """A slab on a post, as a mesh."""
    width, depth, height = rng.uniform(400, 900, 3)
    top = trimesh.creation.box((width, depth, 60), trimesh.transformations.translation_matrix((0, 0, height / 2)))
    return trimesh.creation.box((80, 80, height)) + top


def write_modelnet(folder, train=8, test=2):
    rng = np.random.default_rng(0)
    for name in ("chair", "bed", "car"):
        for split, count in (("train", train), ("test", test)):
            (folder / name / split).mkdir(parents=True)
            for number in range(count):
                stool(rng).export(folder / name / split / f"{name}_{number:04}.off")
    return folder
