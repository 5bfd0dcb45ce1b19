"""`pcc bench`."""

from argparse import Namespace
from typing import Any

from pcc_ros.errors import InputError
from pcc_ros.evaluation.replay import replay
from pcc_ros.io.settings import read_settings
from pcc_ros.pictures import draw_replay
from pcc_ros.recordings.player import Replay


def node_parameters(options: Namespace) -> dict[str, Any]:
    """The completion node's, from `--params-file` and the options that win over it."""
    settings = read_settings(options.params_file)
    sensors = settings.sensors()
    if options.sensor not in sensors and (options.sensor or len(sensors) > 1):
        raise InputError(f"the parameters describe the sensors {sensors}; choose one with --sensor")
    names = ("input", "preset", "device", "weights", "fixed_frame", "pose_source")
    given = {name: str(value) for name in names if (value := getattr(options, name, None))}
    return settings.of(options.sensor or sensors[0]) | given


def bench(options: Namespace) -> dict[str, Any]:
    """Replay a recording, and report."""
    job = Replay(
        options.bag, node_parameters(options), options.start, options.end, options.static_transform, options.write
    )
    options.out.mkdir(parents=True, exist_ok=True)
    report, series = replay(job)
    draw_replay(options.out / "bench.png", report, series)
    return report | {"plot": str(options.out / "bench.png")}
