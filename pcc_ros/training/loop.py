"""The training loop, with checkpoints that resume exactly."""

import json
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from pcc_ros.errors import InputError
from pcc_ros.gan.losses import discriminator_loss
from pcc_ros.gan.networks import Discriminator, Model
from pcc_ros.gan.views import MEASURES
from pcc_ros.gan.weights import FORMAT as WEIGHTS
from pcc_ros.gan.weights import load_weights, save_weights
from pcc_ros.io.store import load_arrays, save_arrays
from pcc_ros.training.dataset import Dataset
from pcc_ros.training.objective import evaluate, total_loss
from pcc_ros.training.recipe import Recipe

FORMAT = ("pcc_ros checkpoint", 1)
CHECKPOINT_EVERY = 1000


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is emulated, bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported())
    info = Path("/proc/cpuinfo")
    return info.exists() and "avx512_bf16" in info.read_text()


class Trainer:
    """The three networks, their optimisers, and how far they have come."""

    def __init__(self, dataset: Dataset, recipe: Recipe, device: torch.device, start: Path | None = None) -> None:
        torch.manual_seed(recipe.seed)
        self.recipe, self.device, self.step, self.fast = recipe, device, 0, _has_bfloat16(device)
        self.history: list[dict[str, float]] = []
        self.surfaces = torch.from_numpy(dataset.surfaces).mT.contiguous().to(device)
        self.training, self.validation = (
            {name: torch.from_numpy(array).to(device) for name, array in samples.items()}
            for samples in (dataset.training, dataset.validation)
        )
        self.model, self.critic = Model().to(device), Discriminator().to(device)
        features, encoder = self.training["features"][:10_000].float(), self.model.encoder
        encoder.mean, encoder.scale = features.mean(dim=0), 1 / (features.std(dim=0) + 0.02)
        encoder.scale[:MEASURES] *= 3  # sixteen among hundreds, and the most telling
        if start:
            self.model.load_state_dict(load_weights(start).state_dict())
        self.optimisers = {
            "model": torch.optim.AdamW(self.model.parameters(), betas=(0.9, 0.98), weight_decay=0.1, fused=True),
            "critic": torch.optim.AdamW(self.critic.parameters(), 1e-4, betas=(0.5, 0.999), fused=True),
        }

    def advance(self) -> dict[str, float]:
        """One step of the generator with its encoder, and one of the discriminator."""
        recipe = self.recipe
        torch.manual_seed(recipe.seed * 1_000_003 + self.step)  # so that a resumed run draws the same batches
        rows = torch.randint(len(self.training["kind"]), (recipe.batch,)).to(self.device)
        batch = {name: values.index_select(0, rows) for name, values in self.training.items()}
        self.step += 1
        if not (batch["kind"] == 0).any():
            return {}
        warmed, left = self.step / (0.02 * recipe.steps), 1 - (self.step - 1) / recipe.steps
        self.optimisers["model"].param_groups[0]["lr"] = recipe.learning_rate * min(warmed, left)

        outcome = evaluate(self.model.train(), self.critic, batch, self.surfaces, self.fast)
        self._descend("model", self.model, total_loss(outcome.terms, recipe))
        judged = discriminator_loss(self.critic(outcome.real), self.critic(outcome.fake)).mean()
        self._descend("critic", self.critic, judged)
        return {name: term.item() for name, term in (outcome.terms | {"discriminator": judged}).items()}

    def _descend(self, name: str, network: torch.nn.Module, loss: Tensor) -> None:
        if not loss.isfinite():
            raise InputError(f"training diverged at step {self.step}; lower learning_rate {self.recipe.learning_rate}")
        self.optimisers[name].zero_grad()
        torch.autograd.backward(loss, inputs=list(network.parameters()))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        self.optimisers[name].step()

    @torch.no_grad()
    def validate(self) -> dict[str, float]:
        """Figures on shapes that training never sees."""
        torch.manual_seed(0)
        figures = defaultdict(list)
        for rows in torch.split(torch.arange(len(self.validation["kind"])), 1000):
            batch = {name: values[rows] for name, values in self.validation.items()}
            outcome = evaluate(self.model.eval(), self.critic, batch, self.surfaces, fast=False)
            confidence = outcome.encoding.confidence()
            extra = {"iou": outcome.iou[batch["kind"] == 0], "confidence_error": (confidence - outcome.iou).abs()}
            for name, values in (outcome.terms | extra).items():
                figures[f"validation_{name}"].append(values.mean().item())
        return {name: float(np.mean(values)) for name, values in figures.items()}

    def save(self, path: Path) -> None:
        """Write a checkpoint."""
        tensors = {
            f"{name}/{key}": value
            for name in self.optimisers
            for key, value in getattr(self, name).state_dict().items()
        }
        for name, optimiser in self.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{name} optimiser/{index}/{key}": value for key, value in state.items()}
        notes = {"recipe": asdict(self.recipe), "step": self.step, "history": self.history}
        save_arrays(path, {name: tensor.cpu().numpy() for name, tensor in tensors.items()}, FORMAT, notes)

    def resume(self, path: Path) -> None:
        """Go on from a checkpoint of the same recipe."""
        arrays, notes = load_arrays(path, FORMAT)
        if changed := {key: old for key, old in notes["recipe"].items() if getattr(self.recipe, key) != old}:
            raise InputError(f"{path} was trained with {changed}; pass those to resume it, or choose another --out")
        tree: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
        for name, array in arrays.items():
            owner, *index, key = name.split("/")
            (tree[owner][int(index[0])] if index else tree[owner])[key] = torch.from_numpy(array)
        for name, optimiser in self.optimisers.items():
            getattr(self, name).load_state_dict(dict(tree[name]))
            optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(tree[f"{name} optimiser"])})
        self.step, self.history = notes["step"], notes["history"]


def train(dataset: Dataset, recipe: Recipe, folder: Path, device: torch.device, start: Path | None) -> dict[str, float]:
    """Train from scratch or from the weights `start`, or resume the run in `folder`.

    Leaves `weights.safetensors` there, and returns the last figures.
    """
    lineage = {"started_from": load_arrays(start, WEIGHTS)[1]} if start else {}
    trainer, checkpoint = Trainer(dataset, recipe, device, start), folder / "checkpoint.safetensors"
    if checkpoint.exists():
        trainer.resume(checkpoint)
    recent, started = defaultdict(list), time.process_time()
    with tqdm(total=recipe.steps, initial=trainer.step, desc="training", unit="step", mininterval=2) as progress:
        while trainer.step < recipe.steps:
            for name, value in trainer.advance().items():
                recent[name].append(value)
            progress.update()
            if trainer.step % CHECKPOINT_EVERY == 0 or trainer.step == recipe.steps:
                figures = {name: float(np.mean(values)) for name, values in recent.items()} | trainer.validate()
                trainer.history.append({"step": trainer.step, "cpu_seconds": time.process_time() - started, **figures})
                recent, started = defaultdict(list), time.process_time()
                notes = {"recipe": asdict(recipe), "figures": trainer.history[-1], **lineage}
                save_weights(folder / "weights.safetensors", trainer.model, notes)
                (folder / "history.json").write_text(json.dumps({"version": 1, "history": trainer.history}, indent=1))
                trainer.save(checkpoint)
                progress.set_postfix(iou=f"{figures['validation_iou']:.3f}")
    return trainer.history[-1]
