"""The arguments of each `pcc` command."""

import argparse
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from pcc_ros.config import DEVICES, PRESETS, Config
from pcc_ros.training.recipe import RECIPES, Budget, SceneRecipe, ShapeRecipe

Parser = argparse.ArgumentParser

_STUDIES = {
    "losses": "The paper's loss curves",
    "generation": "Shapes from noise beside real ones",
    "comparison": "Every method, by category and at 25, 50 and 75%% missing",
    "ablation": "The paper's model without each of its four losses",
    "weights": "The paper's model with each loss weight varied",
    "unpaired": "Unpaired training beside paired",
}
_TIMINGS = {
    "search": "The local loss's search beside a full Euclidean one",
    "counts": "That search with each of its three counts varied",
    "timing": "The time to load each single-object model and to run it",
}
_SHARED: Mapping[str, Mapping[str, Any]] = {
    "json": {"action": "store_true", "help": "Print one JSON object"},
    "weights": {"type": Path, "help": "A file written by `pcc train` (default: the shipped model)"},
    "device": {"choices": DEVICES, "default": "auto", "help": "auto is CUDA when present"},
    "preset": {"choices": list(PRESETS), "help": "The kind of sensor (default: judged from the cloud)"},
    "out": {
        "type": Path,
        "default": Path("runs/eval"),
        "help": "The folder for plots and tables (default %(default)s)",
    },
}


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 100000")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _command(group: Any, name: str, summary: str, run: tuple[str, str], *shared: str) -> Parser:
    """A command that is the function `run[1]` of the module `run[0]`."""
    command: Parser = group.add_parser(name, help=summary, description=summary.replace("%%", "%"))
    command.set_defaults(run=run)
    for option in shared:
        command.add_argument(f"--{option}", **_SHARED[option])
    return command


def _add_tunables(command: Parser, kinds: Sequence[Any], default: str = "", skip: str = "") -> None:
    """An option for each field. Those that are given collect in `changes`."""

    class Change(argparse.Action):
        def __call__(self, parser: Parser, namespace: argparse.Namespace, values: Any, option: Any = None) -> None:
            namespace.changes = namespace.changes | {self.dest: values if self.nargs != 0 else True}

    command.set_defaults(changes={})
    for name, each in {each.name: each for kind in kinds for each in fields(kind) if each.name != skip}.items():
        listed, flag = len(each.default) if isinstance(each.default, tuple) else None, isinstance(each.default, bool)
        command.add_argument(
            f"--{name.replace('_', '-')}",
            action=Change,
            type=float if listed else type(each.default),
            nargs=0 if flag else listed,
            metavar="N",
            help=each.metadata["description"] + ("" if listed or flag else f" (default {default or each.default})"),
        )


def _add_replay_options(command: Parser) -> None:
    command.add_argument("--topic", dest="input", help="Of clouds or depth images (default: the only one)")
    command.add_argument("--params-file", type=Path, help="The node's parameters; the options here win over it")
    command.add_argument("--sensor", help="Which of that file's sensors to replay")
    command.add_argument("--fixed-frame", help="Default odom")
    command.add_argument("--pose-source", choices=("tf", "odometry", "none"), help="Default tf")


def _add_workers(command: Parser) -> None:
    command.add_argument("--workers", type=_count, default=2, help="Processes (default %(default)s)")


def _add_complete(group: Any) -> None:
    command = _command(
        group, "complete", "Complete a cloud file", ("clouds", "complete"), "json", "weights", "device", "preset"
    )
    command.add_argument(
        "input", type=Path, help="A PCD, PLY, KITTI .bin, .npy, XYZ or CSV file, in metres in the sensor's frame"
    )
    command.add_argument(
        "-o", "--output", type=Path, help="A .pcd or .ply; the picture goes beside it (default NAME_completed.pcd)"
    )
    command.add_argument("--object", action="store_true", help="The file is part of one object with z up, not a scene")
    _add_tunables(command, [Config], skip="memory")


def _add_generate(group: Any) -> None:
    command = _command(
        group, "generate", "Sample shapes from noise", ("clouds", "generate"), "json", "weights", "device"
    )
    command.add_argument("-n", "--count", type=_count, default=8, help="Default %(default)s")
    command.add_argument("--seed", type=_seed, default=0)
    command.add_argument(
        "-o", "--out", type=Path, default=Path("runs/generated"), help="The folder (default %(default)s)"
    )


def _add_bench(group: Any) -> None:
    summary = "Replay a recording, without ROS, and report"
    command = _command(group, "bench", summary, ("bench", "bench"), "json", "weights", "preset", "out")
    command.add_argument(
        "bag", type=Path, help="A ROS 2 or ROS 1 bag, an MCAP file, a RealSense recording or a folder of frames"
    )
    command.add_argument("--device", choices=DEVICES, help="Default auto")
    _add_replay_options(command)
    command.add_argument("--start", type=float, default=0.0, help="Seconds from the start of the recording")
    command.add_argument("--end", type=float, default=float("inf"), help="Seconds from the start of the recording")
    command.add_argument(
        "--static-transform",
        nargs=8,
        action="append",
        default=[],
        metavar=("PARENT", "CHILD", "X", "Y", "Z", "ROLL", "PITCH", "YAW"),
        help="One that the recording lacks, in metres and radians",
    )
    command.add_argument("--write", type=Path, metavar="FOLDER", help="A new ROS 2 bag, with our topics added")


def _add_train(group: Any) -> None:
    command = _command(
        group, "train", "Train or adapt a model, or resume that", ("training", "train"), "json", "device", "preset"
    )
    command.add_argument("--model", choices=list(RECIPES), default="scene", help="Default scene, which the node runs")
    command.add_argument("--data", type=Path, help="ModelNet's folder or zip file")
    command.add_argument(
        "--meshes", type=Path, metavar="FOLDER", help="Your own OFF, PLY, OBJ or STL files, with a sizes.csv"
    )
    command.add_argument(
        "--scans",
        type=Path,
        nargs="+",
        default=[],
        help="Your own unlabelled recordings; for a single-object model, folders with one scanned object in each file",
    )
    command.add_argument(
        "--start", type=Path, metavar="WEIGHTS", help="Go on from these (with your own data: the shipped model)"
    )
    command.add_argument("--out", type=Path, help="The run's folder (default runs/MODEL)")
    _add_workers(command)
    _add_replay_options(command)
    _add_tunables(command, [SceneRecipe, ShapeRecipe], "by model")


def _add_evaluations(group: Any) -> None:
    def evaluation(name: str, summary: str, *shared: str, function: str = "") -> Parser:
        return _command(group, name, summary, ("evaluations", function or name), "json", "out", *shared)

    def simulated(name: str, summary: str) -> Parser:
        command = evaluation(name, summary, "weights")
        command.add_argument("--data", type=Path, help="ModelNet, for its meshes (default: procedural shapes)")
        command.add_argument("--seed", type=_seed, default=0)
        return command

    command = evaluation("scans", "Footprints, false bodies and tracking on recordings", "weights")
    command.add_argument(
        "--data", type=Path, required=True, help="The folder that holds kitti_object/, furniture/ and so on"
    )
    command = simulated("sensors", "Simulated scenes through eight sensors")
    command.add_argument("--scenes", type=_count, default=60, help="For each sensor (default %(default)s)")
    command = simulated("navigation", "A simulated robot that senses, plans and drives")
    command.add_argument("--episodes", type=_count, default=100, help="Default %(default)s")
    command.add_argument(
        "--sweep-episodes", type=_count, default=32, help="For tuning the rivals (default %(default)s)"
    )
    _add_workers(command)
    command = simulated("adaptation", "The shipped model beside itself adapted to a simulated site")
    command.add_argument(
        "--scenes", type=_count, default=40, help="To score on; half as many are driven (default %(default)s)"
    )
    _add_tunables(command, [SceneRecipe], "as for adapting", skip="seed")

    for name, summary in _STUDIES.items():
        command = evaluation(name, summary, "weights", "device", function="study")
        command.add_argument("--data", type=Path, required=True, help="ModelNet's folder or zip file")
        command.add_argument("--full", action="store_true", help="The paper's budget: 200 epochs and 2048 points")
        _add_workers(command)
        _add_tunables(command, [Budget])
    for name, summary in _TIMINGS.items():
        evaluation(name, summary, "device", function="timed")


def parser() -> Parser:
    """Of the whole `pcc` command."""
    main = Parser("pcc", description="Point cloud completion for robots.")
    group = main.add_subparsers(dest="command", required=True)
    for add in (_add_complete, _add_bench, _add_train, _add_generate):
        add(group)
    _add_evaluations(group.add_parser("eval", help="Run an experiment").add_subparsers(dest="name", required=True))
    demo = _command(group, "demo", "Run the nodes on a built-in scene", ("clouds", "demo"))
    demo.add_argument("-o", "--output", type=Path, default=Path("demo.png"), help="The picture (default %(default)s)")
    return main
