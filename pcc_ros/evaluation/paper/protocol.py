"""The benchmark: test meshes in the unit sphere, less the share of their points nearest to a random viewpoint."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.evaluation.paper import metrics
from pcc_ros.io.modelnet import read_meshes
from pcc_ros.shapes import POINTS, fuse_shape
from pcc_ros.sim.solids import sample_surface
from pcc_ros.training.surfaces import in_unit_sphere

CATEGORIES = ("chair", "bed", "car")
FIGURES = ("cd", "emd", "fscore", "unevenness")
MISSING = (25, 50, 75)  # percent


class Case(NamedTuple):
    """One completion to score."""

    category: str
    missing: int
    partial: Array
    truth: Array  # other samples of the same mesh


def _category_cases(data: Path, category: str, count: int, rng: np.random.Generator) -> Iterator[Case]:
    meshes = list(read_meshes(data, category, "test"))
    if not meshes:
        raise InputError(f"{data} has no test meshes of {category}; give ModelNet40, or its {', '.join(CATEGORIES)}")
    for k in rng.permutation(len(meshes))[:count]:
        triangles = in_unit_sphere(meshes[k])
        truth = sample_surface(triangles, POINTS, rng)[0]
        for missing in MISSING:
            points, viewpoint = sample_surface(triangles, POINTS, rng)[0], rng.normal(size=3)
            distance = np.linalg.norm(points - viewpoint / np.linalg.norm(viewpoint), axis=1)
            yield Case(category, missing, points[distance > np.quantile(distance, missing / 100)], truth)


def draw_cases(data: Path, count: int, seed: int) -> list[Case]:
    """`count` meshes of each category, at each share of `MISSING`."""
    streams = ((name, np.random.default_rng((seed, k))) for k, name in enumerate(CATEGORIES))
    return [case for name, rng in streams for case in _category_cases(data, name, count, rng)]


def score(case: Case, generated: Array, fused: bool, matched: int) -> tuple[dict[str, float], Array]:
    """The figures of what a method drew, and the completion that they are of. Unevenness is of the drawing itself."""
    points = fuse_shape(generated, case.partial) if fused else generated
    figures = {"cd": metrics.chamfer(points, case.truth), "fscore": metrics.fscore(points, case.truth)}
    some = (np.random.default_rng(0).permutation(each)[:matched] for each in (points, case.truth))
    figures |= {"emd": metrics.emd(*some)}
    return figures | {"unevenness": metrics.unevenness(generated)}, points


def means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    """Of each figure."""
    return {name: round(float(np.mean([row[name] for row in rows])), 4) for name in FIGURES}
