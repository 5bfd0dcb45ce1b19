"""`pcc train`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from pcc_ros.gan.device import choose_device
from pcc_ros.training.runs import Sources, recipe_for, run_training


def train(options: Namespace) -> dict[str, Any]:
    """Prepare the data that is missing, and train on it."""
    parameters = {}
    if options.scans and options.model == "scene":
        from pcc_ros.cli.bench import node_parameters

        parameters = node_parameters(options)
    sources, out = (
        Sources(options.data, options.meshes, options.scans, parameters),
        options.out or Path("runs") / options.model,
    )
    recipe, device = recipe_for(options.model, sources, options.changes), choose_device(options.device)
    figures = run_training(options.model, sources, recipe, out, device, options.start, options.workers)
    return {"weights": str(out / "weights.safetensors")} | {name: round(value, 4) for name, value in figures.items()}
