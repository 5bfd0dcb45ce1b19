"""The methods that the experiments compare. Each is trained and scored once, and its results are kept on disk."""

import multiprocessing
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from json import loads
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from pcc_ros.arrays import Array
from pcc_ros.evaluation.paper import baselines
from pcc_ros.evaluation.paper.protocol import CATEGORIES, MISSING, Case, draw_cases, means, score
from pcc_ros.gan.objects.base import ShapeModel
from pcc_ros.gan.objects.running import draw_from_noise, draw_shapes
from pcc_ros.gan.weights import SHIPPED_OBJECT, SHIPPED_REFINER
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.shapes import complete_shape, shape_model
from pcc_ros.training.loop import train
from pcc_ros.training.recipe import RECIPES, Budget, ShapeRecipe
from pcc_ros.training.runs import shape_data
from pcc_ros.training.shape_task import ShapeTask
from pcc_ros.training.surfaces import data_id, modelnet_surfaces

FORMAT = ("pcc_ros results", 1)
SAMPLES = 48  # shapes drawn from noise
UNLEARNED = ("random", "input", "mirrored", "nearest", "poisson")
SHIPPED = "shipped"


class Method(NamedTuple):
    """One of `UNLEARNED`, `SHIPPED`, or a model's name with its recipe."""

    name: str
    recipe: ShapeRecipe | None = None


class Result(NamedTuple):
    """All that the experiments read of one method."""

    rows: list[dict[str, Any]]  # a case each: its category, its share missing and its figures
    history: list[dict[str, float]]
    examples: Array  # (3, 2048, 3): the first completion of each category, at 50% missing
    samples: Array  # (SAMPLES, N, 3) from noise; none if it cannot draw any

    def figures(self, missing: int = 50, category: str | None = None) -> dict[str, float]:
        """The means over those cases."""
        return means([row for row in self.rows if row["missing"] == missing and category in (None, row["category"])])


@dataclass(frozen=True)
class Study:
    """The data and the budget that a set of experiments shares."""

    data: Path
    out: Path
    budget: Budget
    device: torch.device
    workers: int
    weights: Path | None = None  # in place of the shipped model

    @cached_property
    def surfaces(self) -> list[Array]:
        """Of each category's training meshes."""
        return modelnet_surfaces(self.data, CATEGORIES, self.out / "views", self.workers)

    @cached_property
    def cases(self) -> list[Case]:
        """Of the test meshes."""
        return draw_cases(self.data, self.budget.meshes, self.budget.seed)

    def trained(self, name: str, **changes: Any) -> Method:
        """A model at the budget that all share: the paper's batch, on shapes that are not turned."""
        shared: dict[str, Any] = {name: getattr(self.budget, name) for name in ("epochs", "points", "seed")}
        shared |= {"batch": 24, "loose": 0.0}
        recipe = replace(RECIPES[name], **(shared | changes))
        assert isinstance(recipe, ShapeRecipe)
        return Method(name, recipe)

    def results(self, methods: Sequence[Method], missing: Sequence[int] = (50,)) -> list[Result]:
        """Of each method, at least at these shares. Other processes score one while the next is trained."""
        with self._pool() as pool:
            pending = [self._start(method, missing, pool) for method in methods]
            return [finish() for finish in pending]

    @contextmanager
    def _pool(self) -> Iterator[ProcessPoolExecutor]:
        pool = ProcessPoolExecutor(self.workers, multiprocessing.get_context("spawn"))
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)

    @cached_property
    def _data_id(self) -> str:
        return data_id(self.data)

    def _folder(self, method: Method) -> Path:
        files = (self.weights or SHIPPED_OBJECT, SHIPPED_REFINER) if method.name == SHIPPED else ()
        weights = "".join(data_id(path, edited=True) for path in files)
        return self.out / "models" / f"{method.name}-{zlib.crc32(f'{method}{self._data_id}{weights}'.encode()):08x}"

    def _model(self, method: Method) -> ShapeModel:
        if method.recipe is None:
            return shape_model(self.weights, self.device.type)
        train(ShapeTask(method.name, shape_data(self.surfaces), method.recipe, self.device), self._folder(method))
        return shape_model(self._folder(method) / "weights.safetensors", self.device.type)

    def _start(self, method: Method, missing: Sequence[int], pool: ProcessPoolExecutor) -> Callable[[], Result]:
        folder, budget = self._folder(method), self.budget
        path, widest = (
            folder / f"results-{budget.seed}-{budget.meshes}-{budget.matched}-{'-'.join(map(str, shares))}.safetensors"
            for shares in (missing, MISSING)
        )
        for kept in (widest, path):
            if kept.exists():
                return lambda: _read(kept)
        cases, samples = [case for case in self.cases if case.missing in missing], np.empty((0, 0, 3))
        if method.name in UNLEARNED:
            drawn = [self._unlearned(method.name, case.partial) for case in cases]
        else:
            model, scans = self._model(method), [case.partial for case in cases]
            if method.name == SHIPPED:  # as users get it, with its refiner
                drawn = [complete_shape(scan, self.weights, self.device.type) for scan in scans]
            else:
                drawn = list(draw_shapes(model, scans))
            samples = draw_from_noise(model, SAMPLES, budget.seed) if model.noise_size else samples
        fused = method.name not in ("random", "input", SHIPPED)
        jobs = [
            pool.submit(score, case, points, fused, budget.matched) for case, points in zip(cases, drawn, strict=True)
        ]
        return lambda: _write(path, cases, jobs, samples)

    def _unlearned(self, name: str, partial: Array) -> Array:
        if name == "nearest":
            return baselines.nearest_shape(partial, self._all_surfaces)
        draw = {"random": baselines.random_points, "mirrored": baselines.mirrored, "poisson": baselines.poisson}
        return draw[name](partial) if name in draw else partial

    @cached_property
    def _all_surfaces(self) -> Array:
        return np.concatenate(self.surfaces)


def first_cases(cases: Sequence[Case]) -> list[int]:
    """The index of each category's first case at 50% missing."""
    return [next(k for k, case in enumerate(cases) if case[:2] == (name, 50)) for name in CATEGORIES]


def _write(
    path: Path, cases: Sequence[Case], jobs: Sequence[Future[tuple[dict[str, float], Array]]], samples: Array
) -> Result:
    rows = [
        {"category": c.category, "missing": c.missing, **job.result()[0]} for c, job in zip(cases, jobs, strict=True)
    ]
    arrays = {"examples": np.array([jobs[k].result()[1] for k in first_cases(cases)]), "samples": samples}
    history = path.with_name("history.json")
    notes = {"rows": rows, "history": loads(history.read_text())["history"] if history.exists() else []}
    save_arrays(path, {name: values.astype(np.float16) for name, values in arrays.items()}, FORMAT, notes)
    return _read(path)


def _read(path: Path) -> Result:
    arrays, notes = load_arrays(path, FORMAT)
    return Result(notes["rows"], notes["history"], arrays["examples"].astype(float), arrays["samples"].astype(float))
