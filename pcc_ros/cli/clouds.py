"""`pcc complete`, `pcc generate` and `pcc demo`."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.config import Config
from pcc_ros.errors import InputError
from pcc_ros.geometry import transform
from pcc_ros.io import records
from pcc_ros.io.cloud2 import xyz_records
from pcc_ros.io.drivers import guess_preset
from pcc_ros.io.files import WRITABLE, read_cloud, write_cloud
from pcc_ros.pictures import draw_scene, gallery

_PICTURED = 32  # generated shapes


def complete(options: Namespace) -> dict[str, Any]:
    """A cloud file in; the completed cloud and a picture out."""
    output = options.output or Path(f"{options.input.stem}_completed.pcd")
    points, config = read_cloud(options.input), Config(**options.changes)
    if output.suffix.lower() not in WRITABLE:
        raise InputError(f"the output {output} has the suffix {output.suffix!r}; give {' or '.join(WRITABLE)}")
    if output.exists() and output.samefile(options.input):
        raise InputError(f"the output {output} is the input; give another --output")
    if not points.any():
        raise InputError(f"{options.input} has no returns, only missing or zero points; give a cloud with some")
    if options.object and (unused := [*options.changes, *["preset"] * bool(options.preset)]):
        raise InputError(f"--{unused[0].replace('_', '-')} is for scenes; leave out it or --object")
    output.parent.mkdir(parents=True, exist_ok=True)
    report = (
        _complete_object(points, output, options)
        if options.object
        else _complete_scene(points, output, config, options)
    )
    return {"points": len(points), **report, "cloud": str(output), "picture": str(output.with_suffix(".png"))}


def _complete_scene(points: Array, output: Path, config: Config, options: Namespace) -> dict[str, Any]:
    from pcc_ros.completer import Completer

    preset = options.preset or guess_preset(points)
    completer = Completer(preset, options.device, options.weights, config)
    scene, same = completer.complete(points), np.eye(4)
    write_cloud(output, records.join(records.measured_records(scene, same), records.predicted_records(scene, same)))
    clouds = {"ground": scene.ground, "measured": scene.obstacles, "predicted": scene.predicted}
    levelled = {name: transform(scene.pose, cloud) for name, cloud in clouds.items()}
    draw_scene(output.with_suffix(".png"), levelled, scene.pose[:3, 3])
    completed = [
        {"id": o.id, "confidence": round(o.confidence, 2), "measured": len(o.measured), "predicted": len(o.predicted)}
        for o in scene.objects
        if o.declined is None
    ]
    declined = dict(Counter(each.declined for each in scene.objects if each.declined))
    placed = {"preset": preset, "device": completer.device, "floor_found": scene.floor_found}
    return placed | {"completed": completed, "declined": declined}


def _complete_object(points: Array, output: Path, options: Namespace) -> dict[str, Any]:
    from pcc_ros.shapes import complete_shape

    whole = complete_shape(points, options.weights, options.device)
    write_cloud(output, xyz_records(whole))
    centre = (whole.min(axis=0) + whole.max(axis=0)) / 2
    shown = [
        (each[:: 1 + len(each) // 8192] - centre) / np.linalg.norm(whole - centre, axis=1).max()
        for each in (points, whole)
    ]
    gallery({"": shown}, ["scan", "completed"]).savefig(output.with_suffix(".png"), dpi=250)
    return {"completed_points": len(whole)}


def generate(options: Namespace) -> dict[str, Any]:
    """Shapes from noise, as PLY files and one picture."""
    from pcc_ros.shapes import generate_shapes

    shapes = generate_shapes(options.count, options.seed, options.weights, options.device)
    paths = [options.out / f"seed{options.seed}_{number:03}.ply" for number in range(len(shapes))]
    options.out.mkdir(parents=True, exist_ok=True)
    for path, shape in zip(paths, shapes, strict=True):
        write_cloud(path, xyz_records(shape))
    picture, some = options.out / f"seed{options.seed}.png", list(shapes[:_PICTURED])
    gallery({f"from {k}": some[k : k + 8] for k in range(0, len(some), 8)}).savefig(picture, dpi=130)
    return {"shapes": len(shapes), "points": shapes.shape[1], "folder": str(options.out), "picture": str(picture)}


def demo(options: Namespace) -> None:
    """See `demo.py`."""
    from pcc_ros.demo import run_demo

    run_demo(options.output)
