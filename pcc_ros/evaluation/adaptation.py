"""`pcc eval adaptation`: a depot whose vehicles are unlike any that the model was trained on."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from numpy.random import Generator

from pcc_ros.completer import Completer
from pcc_ros.evaluation import metrics
from pcc_ros.evaluation.findings import Findings, bars
from pcc_ros.evaluation.sensors import frame_figures
from pcc_ros.gan.device import choose_device
from pcc_ros.recordings.frames import Shot, write_folder
from pcc_ros.sim.catalogue import procedural
from pcc_ros.sim.layouts import Layout, outdoors
from pcc_ros.sim.shapes import VEHICLES, Shape, make_shape
from pcc_ros.sim.world import Body, scan, spinning_lidar
from pcc_ros.training.library import unseen_shapes
from pcc_ros.training.runs import Sources, recipe_for, run_training

_FLEET = (1.35, 3.0, 1.85)  # width, length and height of a narrow electric van, in metres
_SENSOR, _HEIGHT, _STOPS = spinning_lidar(32, (-22, 10), 0.3), 1.4, np.arange(-12.0, 13.0, 1.0)


def _fleet(rng: Generator, count: int) -> list[Shape]:
    return [
        make_shape("van", procedural("van", rng).mesh.triangles, _FLEET * rng.uniform(0.96, 1.04, 3))
        for _ in range(count)
    ]


def _streets(library: Mapping[str, list[Shape]], count: int, rng: Generator) -> Iterator[list[Body]]:
    for _ in range(count):
        layout = Layout(library, rng)
        layout.reserve(0, 0, (_STOPS[-1] + 1, 0.6))
        outdoors(layout, (-30, 30))
        yield layout.bodies


def _record(folder: Path, bodies: list[Body], rng: Generator) -> Path:
    """A drive along a street, as a folder of frames with poses and no labels."""
    poses = (_SENSOR.pose((x, 0, _HEIGHT)) for x in _STOPS)
    write_folder(folder, (Shot(scan(bodies, _SENSOR, pose, rng).points, pose, 0.3 * k) for k, pose in enumerate(poses)))
    return folder


def _score(weights: Path | None, streets: list[list[Body]]) -> metrics.Figures:
    completer, pose = Completer("lidar", weights=weights), _SENSOR.pose((0, 0, _HEIGHT))
    frames = (frame_figures(bodies, _SENSOR, pose, completer, seed) for seed, bodies in enumerate(streets))
    rows = [row for frame in frames for kind, row in frame if kind == "object"]
    return {"objects": len(rows)} | metrics.mean_of(rows)


def evaluate_adaptation(data: Path | None, weights: Path | None, scenes: int, changes: Mapping[str, Any]) -> Findings:
    """Adapt as `pcc train` does, and score single frames of other streets: the depot's, and ordinary ones."""
    rng = np.random.default_rng((changes["seed"], 3))
    ordinary = unseen_shapes(data, rng)
    known, others = ({**ordinary, **dict.fromkeys(VEHICLES, _fleet(rng, 5))} for _ in range(2))
    sites = {"depot": list(_streets(others, scenes, rng)), "ordinary": list(_streets(ordinary, scenes, rng))}
    with tempfile.TemporaryDirectory() as scratch:
        folder, models = Path(scratch), {"shipped": weights}
        drives = [
            _record(folder / f"drive{k}", each, rng) for k, each in enumerate(_streets(known, -(-scenes // 2), rng))
        ]
        (folder / "meshes").mkdir()
        for number, shape in enumerate(known["van"]):
            trimesh.Trimesh(**trimesh.triangles.to_kwargs(shape.mesh.triangles)).export(
                folder / "meshes" / f"{number}.stl"
            )
        for name, sources in {"scans": Sources(data, scans=drives), "meshes": Sources(data, folder / "meshes")}.items():
            out = folder / f"on {name}"
            run_training("scene", sources, recipe_for("scene", sources, changes), out, choose_device("auto"), weights)
            models[f"adapted to {name}"] = out / "weights.safetensors"
        table = {f"{site}, {name}": _score(path, sites[site]) for site in sites for name, path in models.items()}
    return Findings({"adaptation": table}, {"adaptation": bars(table, ("iou", "covered", "made_worse"))})
