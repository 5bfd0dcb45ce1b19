"""The `pcc` command: its arguments, and how its reports are printed. The work is in `commands.py`."""

import argparse
import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from pcc_ros.config import DEVICES, PRESETS, Config
from pcc_ros.errors import InputError, needs_extra
from pcc_ros.training.recipe import Recipe


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 to 100000")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _add_tunables(parser: argparse.ArgumentParser, kind: Any, skip: Sequence[str] = ()) -> None:
    for each in fields(kind):
        listed = len(each.default) if isinstance(each.default, tuple) else None
        if each.name in skip:
            parser.set_defaults(**{each.name: each.default})
            continue
        parser.add_argument(
            f"--{each.name.replace('_', '-')}",
            type=float if listed else type(each.default),
            nargs=listed,
            default=each.default,
            metavar="N",
            help=each.metadata["description"] + ("" if listed else " (default %(default)s)"),
        )


def _parser() -> argparse.ArgumentParser:
    reporting, weighted, placed = (argparse.ArgumentParser(add_help=False) for _ in range(3))
    reporting.add_argument("--json", action="store_true", help="Print one JSON object")
    weighted.add_argument("--weights", type=Path, help="A file written by `pcc train` (default: the shipped model)")
    placed.add_argument("--device", choices=DEVICES, default="auto", help="auto is CUDA when present")
    parser = argparse.ArgumentParser("pcc", description="Point cloud completion for robots.")
    commands = parser.add_subparsers(dest="command", required=True)

    complete = commands.add_parser("complete", parents=[reporting, weighted, placed], help="Complete a cloud file")
    complete.add_argument(
        "input", type=Path, help="A PCD, PLY, KITTI .bin, .npy, XYZ or CSV file, in metres in the sensor's frame"
    )
    complete.add_argument("--preset", choices=list(PRESETS), help="The kind of sensor (default: judged from the cloud)")
    complete.add_argument(
        "-o", "--output", type=Path, help="A .pcd or .ply; the picture goes beside it (default NAME_completed.pcd)"
    )
    _add_tunables(complete, Config, skip=["memory"])

    bench = commands.add_parser(
        "bench", parents=[reporting, weighted], help="Replay a recording, without ROS, and report"
    )
    bench.add_argument(
        "bag", type=Path, help="A ROS 2 or ROS 1 bag, an MCAP file, a RealSense recording or a folder of frames"
    )
    bench.add_argument("--topic", dest="input", help="Of clouds or depth images (default: the only one)")
    bench.add_argument(
        "--preset", choices=list(PRESETS), help="The kind of sensor (default: judged from the first frame)"
    )
    bench.add_argument("--device", choices=DEVICES, help="Default auto")
    bench.add_argument("--params-file", type=Path, help="The node's parameters; the options here win over it")
    bench.add_argument("--sensor", help="Which of that file's sensors to replay")
    bench.add_argument("--fixed-frame", help="Default odom")
    bench.add_argument("--pose-source", choices=("tf", "odometry", "none"), help="Default tf")
    bench.add_argument("--start", type=float, default=0.0, help="Seconds from the start of the recording")
    bench.add_argument("--end", type=float, default=float("inf"), help="Seconds from the start of the recording")
    bench.add_argument(
        "--static-transform",
        nargs=8,
        action="append",
        default=[],
        metavar=("PARENT", "CHILD", "X", "Y", "Z", "ROLL", "PITCH", "YAW"),
        help="One that the recording lacks, in metres and radians",
    )
    bench.add_argument("--write", type=Path, metavar="FOLDER", help="A new ROS 2 bag, with our topics added")
    bench.add_argument("--out", type=Path, default=Path("runs/eval"), help="The folder for plots (default %(default)s)")

    train = commands.add_parser("train", parents=[reporting, placed], help="Train the GAN, or resume training it")
    train.add_argument("--data", type=Path, help="ModelNet's folder; not needed once the views are cast")
    train.add_argument("--out", type=Path, default=Path("runs/scene"), help="The run's folder (default %(default)s)")
    train.add_argument("--workers", type=_count, default=2, help="Processes that cast views (default %(default)s)")
    train.add_argument("--start", type=Path, metavar="WEIGHTS", help="Fine-tune these, in place of starting afresh")
    _add_tunables(train, Recipe)

    evaluating = argparse.ArgumentParser(add_help=False, parents=[reporting, weighted])
    evaluating.add_argument(
        "--out", type=Path, default=Path("runs/eval"), help="The folder for plots (default %(default)s)"
    )
    simulated = argparse.ArgumentParser(add_help=False, parents=[evaluating])
    simulated.add_argument(
        "--data", type=Path, help="ModelNet's folder, for its test meshes (default: procedural shapes)"
    )
    simulated.add_argument("--seed", type=_seed, default=0)
    names = commands.add_parser("eval", help="Run an experiment").add_subparsers(dest="name", required=True)
    scans = names.add_parser("scans", parents=[evaluating], help="Footprints, false bodies and tracking on recordings")
    scans.add_argument(
        "--data", type=Path, required=True, help="The folder that holds kitti_object/, furniture/ and so on"
    )
    sensors = names.add_parser("sensors", parents=[simulated], help="Simulated scenes through eight sensors")
    sensors.add_argument("--scenes", type=_count, default=60, help="For each sensor (default %(default)s)")
    navigation = names.add_parser(
        "navigation", parents=[simulated], help="A simulated robot that senses, plans and drives"
    )
    navigation.add_argument("--episodes", type=_count, default=100, help="Default %(default)s")
    navigation.add_argument(
        "--sweep-episodes", type=_count, default=32, help="For tuning the rivals (default %(default)s)"
    )
    navigation.add_argument("--workers", type=_count, default=2, help="Processes (default %(default)s)")

    demo = commands.add_parser("demo", help="Run the nodes on a built-in scene")
    demo.add_argument("-o", "--output", type=Path, default=Path("demo.png"), help="The picture (default %(default)s)")
    return parser


def _table(rows: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [["", *columns], *([name, *(str(row.get(column, "")) for column in columns)] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()


def _lines(report: Mapping[str, Any]) -> Iterator[str]:
    for name, value in report.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {str(number): row for number, row in enumerate(value, start=1)}
        if not isinstance(value, dict):
            yield f"{name}: {value}"
            continue
        is_table = value and all(
            isinstance(row, dict) and not any(isinstance(v, dict) for v in row.values()) for row in value.values()
        )
        yield f"{name}:"
        yield from (f"  {line}" for line in (_table(value) if is_table else _lines(value)))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit code."""
    options = _parser().parse_args(arguments)
    try:
        with needs_extra(f"pcc {options.command}"):
            from pcc_ros import commands

            report = getattr(commands, options.command if options.command != "eval" else f"eval_{options.name}")(
                options
            )
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if report is not None:
        print(json.dumps(report) if options.json else "\n".join(_lines(report)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
