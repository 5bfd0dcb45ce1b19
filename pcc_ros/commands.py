"""What each `pcc` command does. Each imports what it needs, since torch and matplotlib are slow to load."""

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from pcc_ros.config import Config, tunables_from
from pcc_ros.errors import InputError

Report = dict[str, Any]


def complete(options: Namespace) -> Report:
    """A cloud file in; the completed cloud and a picture out."""
    from pcc_ros.io import records
    from pcc_ros.io.drivers import guess_preset
    from pcc_ros.io.files import WRITABLE, read_cloud, write_cloud

    output = options.output or Path(f"{options.input.stem}_completed.pcd")
    points, config = read_cloud(options.input), tunables_from(Config, vars(options))
    if output.suffix.lower() not in WRITABLE:
        raise InputError(f"the output {output} has the suffix {output.suffix!r}; give {' or '.join(WRITABLE)}")
    if output.exists() and output.samefile(options.input):
        raise InputError(f"the output {output} is the input; give another --output")
    if not points.any():
        raise InputError(f"{options.input} has no returns, only missing or zero points; give a cloud with some")
    preset = options.preset or guess_preset(points)

    from pcc_ros.completer import Completer
    from pcc_ros.geometry import transform
    from pcc_ros.pictures import draw_scene

    completer = Completer(preset, options.device, options.weights, config)
    scene, picture = completer.complete(points), output.with_suffix(".png")
    output.parent.mkdir(parents=True, exist_ok=True)
    write_cloud(
        output, records.join(records.measured_records(scene, np.eye(4)), records.predicted_records(scene, np.eye(4)))
    )
    clouds = {"ground": scene.ground, "measured": scene.obstacles, "predicted": scene.predicted}
    draw_scene(picture, {name: transform(scene.pose, cloud) for name, cloud in clouds.items()}, scene.pose[:3, 3])
    completed = [
        {
            "id": each.id,
            "confidence": round(each.confidence, 2),
            "measured": len(each.measured),
            "predicted": len(each.predicted),
        }
        for each in scene.objects
        if each.declined is None
    ]
    return {
        **{"points": len(points), "preset": preset, "device": completer.device, "floor_found": scene.floor_found},
        **{"completed": completed, "declined": dict(Counter(each.declined for each in scene.objects if each.declined))},
        **{"cloud": str(output), "picture": str(picture)},
    }


def bench(options: Namespace) -> Report:
    """Replay a recording, and report."""
    from pcc_ros.evaluation.replay import Replay, replay
    from pcc_ros.io.settings import read_settings
    from pcc_ros.pictures import draw_replay

    settings = read_settings(options.params_file)
    sensors = settings.sensors()
    if options.sensor not in sensors and (options.sensor or len(sensors) > 1):
        raise InputError(f"the parameters describe the sensors {sensors}; choose one with --sensor")
    names = ("input", "preset", "device", "weights", "fixed_frame", "pose_source")
    given = settings.of(options.sensor or sensors[0]) | {
        name: str(v) for name in names if (v := getattr(options, name))
    }
    plot = _plot_path(options.out, "bench")
    report, series = replay(
        Replay(options.bag, given, options.start, options.end, options.static_transform, options.write)
    )
    draw_replay(plot, report, series)
    return report | {"plot": str(plot)}


def train(options: Namespace) -> Report:
    """Cast the views that are missing, and train on them."""
    from pcc_ros.gan.device import choose_device
    from pcc_ros.training import dataset, loop
    from pcc_ros.training.recipe import Recipe

    recipe, device = tunables_from(Recipe, vars(options)), choose_device(options.device)
    samples = dataset.prepare(options.data, options.out / "views", recipe, options.workers)
    figures = loop.train(samples, recipe, options.out, device, options.start)
    return {"weights": str(options.out / "weights.safetensors")} | {
        name: round(value, 4) for name, value in figures.items()
    }


def _plot_path(folder: Path, name: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{name}.png"


def eval_scans(options: Namespace) -> Report:
    """See `evaluation/scans.py`."""
    from pcc_ros.evaluation.scans import evaluate_scans
    from pcc_ros.pictures import draw_calibration

    plot, report = _plot_path(options.out, options.name), evaluate_scans(options.data, options.weights)
    draw_calibration(plot, {name: each["calibration"] for name, each in report.items() if "calibration" in each})
    return report | {"plot": str(plot)}


def eval_sensors(options: Namespace) -> Report:
    """See `evaluation/sensors.py`."""
    from pcc_ros.evaluation.sensors import evaluate_sensors
    from pcc_ros.pictures import draw_calibration

    plot, report = (
        _plot_path(options.out, options.name),
        evaluate_sensors(options.data, options.weights, options.scenes, options.seed),
    )
    draw_calibration(plot, {"simulated scenes": report["calibration"]})
    return report | {"plot": str(plot)}


def eval_navigation(options: Namespace) -> Report:
    """See `evaluation/navigation.py`."""
    from pcc_ros.evaluation.navigation import evaluate_navigation
    from pcc_ros.pictures import draw_sweep

    plot = _plot_path(options.out, options.name)
    report = evaluate_navigation(
        options.data, options.weights, options.episodes, options.sweep_episodes, options.seed, options.workers
    )
    draw_sweep(plot, report["sweep"])
    return report | {"plot": str(plot)}


def demo(options: Namespace) -> None:
    """See `demo.py`."""
    from pcc_ros.demo import run_demo

    run_demo(options.output)
