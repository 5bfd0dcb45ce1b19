"""Samples on disk, in shards, so that an interrupted run goes on where it stopped."""

import multiprocessing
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
from pcc_ros.training.recipe import Recipe
from pcc_ros.training.samples import Samples, draw_samples

FORMAT = ("pcc_ros views", 1)
SHARD = 10_000


@dataclass(frozen=True)
class Dataset:
    """Samples whose `shape` is a row of `surfaces`. Validation uses shapes that training never sees."""

    surfaces: Array  # (shapes, 1024, 6)
    training: Samples
    validation: Samples


@cache
def _shapes(data: Path, seed: int, procedural: int) -> tuple[dict[str, Shapes], dict[Shape, int]]:
    libraries = dict(zip(("training", "validation"), training_shapes(data, seed, procedural), strict=True))
    every = (shape for library in libraries.values() for some in library.values() for shape in some)
    return libraries, {shape: number for number, shape in enumerate(every)}


def _cast(job: tuple[Path, Recipe, Path, str, int, int]) -> int:
    data, recipe, path, split, index, count = job
    libraries, numbers = _shapes(data, recipe.seed, recipe.shapes)
    rng = np.random.default_rng((recipe.seed, split == "training", index))
    save_arrays(path, draw_samples(libraries[split], numbers, count, rng), FORMAT)
    return count


def prepare(data: Path | None, folder: Path, recipe: Recipe, workers: int) -> Dataset:
    """Load the samples in `folder`, first casting those that are missing from the meshes in `data`."""
    counts = {("validation", 0): min(SHARD, recipe.views)}
    counts |= {("training", k): min(SHARD, recipe.views - k * SHARD) for k in range(-(-recipe.views // SHARD))}
    stem = f"seed{recipe.seed}-shapes{recipe.shapes}"
    paths = {(split, k): folder / f"{stem}-{split}{k:03}-{count}.safetensors" for (split, k), count in counts.items()}
    surfaces, missing = folder / f"{stem}-surfaces.safetensors", [key for key in paths if not paths[key].exists()]
    if missing or not surfaces.exists():
        if data is None:
            raise InputError(f"{folder} lacks some of the prepared views; pass --data with ModelNet's folder")
        numbers = _shapes(data, recipe.seed, recipe.shapes)[1]
        if not surfaces.exists():
            sampled = [shape.surface for shape in tqdm(numbers, desc="surfaces", unit="shape", disable=None)]
            save_arrays(surfaces, {"surfaces": np.array(sampled, np.float16)}, FORMAT)
        jobs = [(data, recipe, paths[key], *key, counts[key]) for key in missing]
        total = sum(counts[key] for key in missing)
        with multiprocessing.Pool(workers) as pool, tqdm(total=total, desc="casting", unit="view") as progress:
            for count in pool.imap_unordered(_cast, jobs):
                progress.update(count)

    def load(wanted: str) -> Samples:
        shards = [load_arrays(path, FORMAT)[0] for (split, _), path in paths.items() if split == wanted]
        return {name: np.concatenate([shard[name] for shard in shards]) for name in shards[0]}

    return Dataset(
        load_arrays(surfaces, FORMAT)[0]["surfaces"].astype(np.float32), load("training"), load("validation")
    )
