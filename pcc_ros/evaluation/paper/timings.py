"""The paper's experiments on time, which train nothing."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pcc_ros.evaluation.findings import Findings, Table, bars, curves
from pcc_ros.gan.neighbours import SEARCH_COUNTS, axis_neighbours, pick
from pcc_ros.gan.objects.running import draw_from_noise, draw_shapes
from pcc_ros.gan.weights import SHAPE_MODELS, SHIPPED_OBJECT, load_weights, save_weights
from pcc_ros.shapes import POINTS, complete_shape, shape_model

_BATCH = 24
_SWEEP = {"x": (25, 50, 100, 200, 400), "y": (3, 5, 10, 20, 40), "z": (1, 2, 3, 5, 10)}


def milliseconds(job: Callable[[], object], device: torch.device, repeats: int = 5) -> float:
    """The median time of a job, after one run to warm up."""
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        job()
        if device.type == "cuda":
            torch.cuda.synchronize()
        times.append(1000 * (time.perf_counter() - start))
    return round(float(np.median(times[1:])), 2)


def euclidean_neighbours(points: Tensor) -> Tensor:
    """(B, N): each of the (B, 3, N) points' true nearest neighbour, from all distances."""
    distances = torch.cdist(points.mT, points.mT)
    distances.diagonal(dim1=1, dim2=2).fill_(torch.inf)
    return distances.argmin(dim=2)


def _generated(count: int, device: torch.device) -> Tensor:
    """A batch of the shipped generator's shapes, with `count` points each."""
    shapes = np.random.default_rng(0).permutation(draw_from_noise(shape_model(None, device.type), _BATCH, 0), axis=1)
    return torch.from_numpy(shapes[:, :count]).mT.contiguous().to(device)


def _search_figures(points: Tensor, true: Tensor, counts: tuple[int, int, int]) -> dict[str, float]:
    found = axis_neighbours(points, counts)
    ours, best = ((pick(points, each) - points).norm(dim=1) for each in (found, true))
    return {
        "axis_ms": milliseconds(partial(axis_neighbours, points, counts), points.device),
        "true_neighbour": round((found == true).float().mean().item(), 3),
        "distance_ratio": round((ours.mean() / best.mean()).item(), 2),
    }


def search(device: torch.device) -> Findings:
    """Figure 9: the local loss's search beside a full Euclidean one, for a batch of 24, and how often it is right."""
    sizes, table = (256, 512, 1024, 2048, 4096), {}
    for points in (_generated(count, device) for count in sizes):
        full = milliseconds(partial(euclidean_neighbours, points), device, 3)
        figures = _search_figures(points, euclidean_neighbours(points), SEARCH_COUNTS)
        table[f"{points.shape[2]} points"] = {"euclidean_ms": full} | figures
    lines = {
        name: (sizes, [row[name] for row in table.values()]) for name in ("euclidean_ms", "axis_ms", "true_neighbour")
    }
    panels = {("points", "share"): {"true_neighbour": lines.pop("true_neighbour")}, ("points", "milliseconds"): lines}
    return Findings({"search": table}, {"search": curves(panels, log="xy")})


def counts(device: torch.device) -> Findings:
    """Figure 10: each of the search's three counts varied, with the others at 100, 10 and 1."""
    points, panels = _generated(POINTS, device), {}
    true = euclidean_neighbours(points)
    table: Table = {}
    for axis, values in _SWEEP.items():
        for value in values:
            x, y, z = (value if name == axis else usual for name, usual in zip("xyz", SEARCH_COUNTS, strict=True))
            table[f"{axis} {value}"] = {"counts": f"{x} {y} {z}", **_search_figures(points, true, (x, y, z))}
    for figure in ("axis_ms", "true_neighbour"):
        panels["count", figure] = {a: (v, [table[f"{a} {n}"][figure] for n in v]) for a, v in _SWEEP.items()}
    return Findings({"counts": table}, {"counts": curves(panels, log="x")})


def timing(device: torch.device) -> Findings:
    """The time to load each single-object model and to complete one shape. It does not depend on training."""
    scan, table = draw_from_noise(shape_model(None, device.type), 1, 0)[0, ::4], {}
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder) / name for name in ("paper", "pcn", "topnet")}
        for name, path in paths.items():
            save_weights(path, SHAPE_MODELS[name](POINTS, True), {})
        for name, path in (paths | {"shipped": SHIPPED_OBJECT}).items():
            model = shape_model(path, device.type)
            table[name] = {
                "million_parameters": round(sum(each.numel() for each in model.parameters()) / 1e6, 1),
                "load_ms": milliseconds(lambda: load_weights(path).to(device), device, 2),  # noqa: B023
                "network_ms": milliseconds(partial(draw_shapes, model, [scan]), device, 15),
                "with_fusion_ms": milliseconds(partial(complete_shape, scan, path, device.type), device, 15),
            }
    return Findings({"timing": table}, {"timing": bars(table, list(table["paper"]))})
