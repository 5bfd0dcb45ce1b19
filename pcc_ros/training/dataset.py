"""Samples on disk, in shards, so that an interrupted run goes on where it stopped."""

import multiprocessing
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from tqdm import tqdm

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.sim.shapes import Shape
from pcc_ros.training.library import Shapes, training_shapes
from pcc_ros.training.recipe import SceneRecipe
from pcc_ros.training.samples import Samples, draw_samples, joined
from pcc_ros.training.surfaces import data_id

FORMAT = ("pcc_ros views", 1)
SHARD = 10_000


@dataclass(frozen=True)
class Dataset:
    """Samples whose `shape` is a row of `surfaces`. Validation uses shapes that training never sees."""

    surfaces: Array  # (shapes, 1024, 6)
    training: Samples
    validation: Samples
    own: int = 0  # the last rows of `training` that come from a user's scans

    @property
    def id(self) -> str:
        """Changes when the samples do."""
        return f"{zlib.crc32(self.training['seen'].tobytes()):08x}"

    def with_own(self, surfaces: Array, samples: Samples) -> "Dataset":
        """With more training samples, whose `shape` counts from the first of these `surfaces`."""
        training = joined([self.training, samples | {"shape": samples["shape"] + len(self.surfaces)}])
        return Dataset(np.concatenate([self.surfaces, surfaces]), training, self.validation, len(samples["kind"]))


@dataclass(frozen=True)
class Meshes:
    """Where shapes come from, beside the procedural ones."""

    modelnet: Path | None = None
    own: Path | None = None
    adapting: bool = False  # then the procedural shapes will do, without ModelNet

    @property
    def tag(self) -> str:
        """Part of the shards' names, so that those of other meshes are not taken for these."""
        return "-procedural" * (self.adapting and not self.modelnet) + (
            f"-{data_id(self.own, edited=True)}" if self.own else ""
        )


@cache
def _shapes(meshes: Meshes, tag: str, seed: int, procedural: int) -> tuple[dict[str, Shapes], dict[Shape, int]]:
    libraries = dict(
        zip(("training", "validation"), training_shapes(meshes.modelnet, meshes.own, seed, procedural), strict=True)
    )
    every = (shape for library in libraries.values() for some in library.values() for shape in some)
    return libraries, {shape: number for number, shape in enumerate(every)}


def _cast(job: tuple[Meshes, str, SceneRecipe, Path, str, int, int]) -> int:
    meshes, tag, recipe, path, split, index, count = job
    libraries, numbers = _shapes(meshes, tag, recipe.seed, recipe.shapes)
    rng = np.random.default_rng((recipe.seed, split == "training", index))
    save_arrays(path, draw_samples(libraries[split], numbers, count, rng), FORMAT)
    return count


def prepare(meshes: Meshes, folder: Path, recipe: SceneRecipe, workers: int) -> Dataset:
    """Load the samples in `folder`, first casting those that are missing."""
    counts = {("validation", 0): min(SHARD, recipe.views // 10 + 200 if meshes.adapting else recipe.views)}
    counts |= {("training", k): min(SHARD, recipe.views - k * SHARD) for k in range(-(-recipe.views // SHARD))}
    tag = meshes.tag  # once, since it reads every mesh
    stem = f"seed{recipe.seed}-shapes{recipe.shapes}{tag}"
    paths = {(split, k): folder / f"{stem}-{split}{k:03}-{count}.safetensors" for (split, k), count in counts.items()}
    surfaces, missing = folder / f"{stem}-surfaces.safetensors", [key for key in paths if not paths[key].exists()]
    if missing or not surfaces.exists():
        if not (meshes.modelnet or meshes.adapting):
            raise InputError(f"{folder} lacks some of the prepared views; pass --data with ModelNet's folder")
        numbers = _shapes(meshes, tag, recipe.seed, recipe.shapes)[1]
        if not surfaces.exists():
            sampled = [shape.surface for shape in tqdm(numbers, desc="surfaces", unit="shape", disable=None)]
            save_arrays(surfaces, {"surfaces": np.array(sampled, np.float16)}, FORMAT)
        jobs = [(meshes, tag, recipe, paths[key], *key, counts[key]) for key in missing]
        total = sum(counts[key] for key in missing)
        with multiprocessing.Pool(workers) as pool, tqdm(total=total, desc="casting", unit="view") as progress:
            for count in pool.imap_unordered(_cast, jobs):
                progress.update(count)

    def load(wanted: str) -> Samples:
        return joined([load_arrays(path, FORMAT)[0] for (split, _), path in paths.items() if split == wanted])

    return Dataset(
        load_arrays(surfaces, FORMAT)[0]["surfaces"].astype(np.float32), load("training"), load("validation")
    )
