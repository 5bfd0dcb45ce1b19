"""`pcc eval`. The work is in `evaluation/`."""

import csv
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from pcc_ros import pictures
from pcc_ros.evaluation.findings import Findings
from pcc_ros.gan.device import choose_device, device_name
from pcc_ros.training.recipe import FULL_BUDGET, Budget

Report = dict[str, Any]


def _plot_path(options: Namespace) -> Path:
    options.out.mkdir(parents=True, exist_ok=True)
    return Path(options.out, f"{options.name}.png")


def _written(plot: Path, findings: Findings) -> Report:
    """Save the figures, and the tables as one CSV file, beside `plot`."""
    rows = [
        {"table": name, "row": label, **row} for name, table in findings.tables.items() for label, row in table.items()
    ]
    with plot.with_suffix(".csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows(rows)
    for name, figure in findings.figures.items():
        figure.savefig(plot.with_stem(name), dpi=100)
    return {**findings.tables, "table": str(plot.with_suffix(".csv")), "plot": str(plot)}


def scans(options: Namespace) -> Report:
    """Labelled recordings."""
    from pcc_ros.evaluation.scans import evaluate_scans

    plot, report = _plot_path(options), evaluate_scans(options.data, options.weights)
    pictures.draw_calibration(
        plot, {name: each["calibration"] for name, each in report.items() if "calibration" in each}
    )
    return report | {"plot": str(plot)}


def sensors(options: Namespace) -> Report:
    """Simulated sensors."""
    from pcc_ros.evaluation.sensors import evaluate_sensors

    plot, report = _plot_path(options), evaluate_sensors(options.data, options.weights, options.scenes, options.seed)
    pictures.draw_calibration(plot, {"simulated scenes": report["calibration"]})
    return report | {"plot": str(plot)}


def navigation(options: Namespace) -> Report:
    """The closed loop."""
    from pcc_ros.evaluation.navigation import evaluate_navigation

    plot = _plot_path(options)
    report = evaluate_navigation(
        options.data, options.weights, options.episodes, options.sweep_episodes, options.seed, options.workers
    )
    pictures.draw_sweep(plot, report["sweep"])
    return report | {"plot": str(plot)}


def adaptation(options: Namespace) -> Report:
    """The scene model at a new site."""
    from pcc_ros.evaluation.adaptation import evaluate_adaptation

    plot, changes = _plot_path(options), options.changes | {"seed": options.seed}
    return _written(plot, evaluate_adaptation(options.data, options.weights, options.scenes, changes))


def study(options: Namespace) -> Report:
    """One of the paper's experiments that train models."""
    from pcc_ros.evaluation.paper import experiments
    from pcc_ros.evaluation.paper.study import Study

    budget, plot = replace(FULL_BUDGET if options.full else Budget(), **options.changes), _plot_path(options)
    shared = Study(options.data, options.out, budget, choose_device(options.device), options.workers, options.weights)
    return {"budget": asdict(budget)} | _written(plot, getattr(experiments, options.name)(shared))


def timed(options: Namespace) -> Report:
    """One of the paper's experiments on time."""
    from pcc_ros.evaluation.paper import timings

    device, plot = choose_device(options.device), _plot_path(options)
    return {"device": device_name(device)} | _written(plot, getattr(timings, options.name)(device))
