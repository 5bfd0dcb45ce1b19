"""`pcc eval navigation`: does completion help a robot that drives, more than the cheap guesses do?"""

import multiprocessing
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from pcc_ros.arrays import Array
from pcc_ros.evaluation.courses import PLACES, draw_course
from pcc_ros.evaluation.driving import Run, drive
from pcc_ros.sim.layouts import Library
from pcc_ros.training.library import unseen_shapes

Entry = tuple[str, int]  # a method, and the index of its setting

SETTINGS = {  # indoors and outdoors: a radius, a cost, a depth and a least side
    "inflation": ((0.1, 0.2), (0.2, 0.4), (0.35, 0.8), (0.6, 1.5)),
    "unknown": ((0.1, 0.1), (0.3, 0.3), (1.0, 1.0), (3.0, 3.0)),
    "shadow": ((0.25, 0.7), (0.5, 1.5), (1.0, 3.0), (2.0, 5.0)),
    "box": ((0.0, 0.0), (0.45, 1.0), (0.8, 1.8), (1.4, 3.0)),
}
_FIXED = (("none", 0), ("ours", 0), ("oracle", 0))
_RESAMPLES = 2000


@cache
def _library(data: Path | None, seed: int) -> Library:
    return unseen_shapes(data, np.random.default_rng((seed, 2)))


def _episode(job: tuple[Path | None, Path | None, tuple[int, int], int, Sequence[Entry]]) -> list[Run]:
    data, weights, seed, number, entries = job
    torch.set_num_threads(1)
    course = draw_course(_library(data, seed[0]), seed, number)
    settings = (SETTINGS[name][k][course.place != "room"] if name in SETTINGS else 0.0 for name, k in entries)
    return [drive(course, name, setting, weights) for (name, _), setting in zip(entries, settings, strict=True)]


def _figures(runs: Array, oracle: Array) -> dict[str, Array]:
    """Of (..., episodes, len(Run)) arrays. Distances count only where both reached the goal."""
    ours, best = Run(*np.moveaxis(runs, -1, 0)), Run(*np.moveaxis(oracle, -1, 0))
    both, plans = np.multiply(ours.reached, best.reached), np.maximum(np.sum(ours.plans, -1), 1)
    return {
        "conflict_rate": np.sum(ours.conflicts, -1) / plans,
        "unseen_conflict_rate": np.sum(ours.unseen_conflicts, -1) / plans,
        "wrongly_blocked_m2": np.mean(ours.wrongly_blocked_m2, -1),
        "path_ratio": np.sum(both * ours.distance, -1) / np.maximum(np.sum(both * best.distance, -1), 1e-9),
        "failures": np.sum(np.logical_not(ours.reached), -1),
    }


def _summary(runs: Array, oracle: Array, intervals: bool) -> dict[str, Any]:
    summary: dict[str, Any] = {name: round(float(value), 4) for name, value in _figures(runs, oracle).items()}
    summary |= {"failures": int(summary["failures"]), "collisions": int(runs[:, Run._fields.index("collided")].sum())}
    if intervals:  # 95%, by resampling whole episodes
        draws = np.random.default_rng(0).integers(len(runs), size=(_RESAMPLES, len(runs)))
        for name, values in _figures(runs[draws], oracle[draws]).items():
            summary[f"{name}_ci"] = np.quantile(values, (0.025, 0.975)).round(4).tolist()
    return summary


def _entered(sweep: list[dict[str, Any]], ours: dict[str, Any]) -> int:
    """The setting with the fewest conflicts among those with paths at most 1% longer than ours; else the shortest."""
    allowed = [k for k, row in enumerate(sweep) if row["path_ratio"] <= 1.01 * ours["path_ratio"]]
    rank: Callable[[int], float] = lambda k: sweep[k]["conflict_rate" if allowed else "path_ratio"]  # noqa: E731
    return min(allowed or range(len(sweep)), key=rank)


def evaluate_navigation(
    data: Path | None, weights: Path | None, episodes: int, sweep_episodes: int, seed: int, workers: int
) -> dict[str, Any]:
    """Tune the rivals on one set of courses, and then run every method on another."""
    with multiprocessing.get_context("spawn").Pool(workers) as pool:

        def run(stream: int, count: int, entries: Sequence[Entry], label: str) -> dict[Entry, Array]:
            jobs = [(data, weights, (seed, stream), number, entries) for number in range(count)]
            runs = np.array(list(tqdm(pool.imap(_episode, jobs), label, count, unit="episode")), float)
            return dict(zip(entries, runs.transpose(1, 0, 2), strict=True))

        swept = run(
            1,
            sweep_episodes,
            [*_FIXED, *((name, k) for name, some in SETTINGS.items() for k in range(len(some)))],
            "sweep",
        )
        sweep: dict[str, list[dict[str, Any]]] = {}
        for (name, _), runs in swept.items():
            sweep.setdefault(name, []).append(_summary(runs, swept["oracle", 0], intervals=False))
        chosen = [(name, _entered(sweep[name], sweep["ours"][0])) for name in SETTINGS]
        results = run(0, episodes, [_FIXED[0], *chosen, *_FIXED[1:], ("perfect", 0)], "benchmark")

    oracle, perfect, places = results["oracle", 0], results.pop(("perfect", 0)), np.resize(PLACES, episodes)
    return {
        "episodes": episodes,
        "methods": {
            name: _summary(runs, oracle, intervals=True)
            | ({"setting": list(SETTINGS[name][k])} if name in SETTINGS else {})
            for (name, k), runs in results.items()
        },
        "perfect_completion": _summary(perfect, oracle, intervals=True),
        "conflict_rate_by_place": {
            name: {
                str(p): _summary(runs[places == p], oracle[places == p], False)["conflict_rate"]
                for p in np.unique(places)
            }
            for (name, _), runs in results.items()
        },
        "sweep": sweep,
    }
