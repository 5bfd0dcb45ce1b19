"""The one training loop, with checkpoints that resume exactly."""

import json
import math
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from pcc_ros.errors import InputError
from pcc_ros.gan.device import mixed_precision
from pcc_ros.gan.losses import discriminator_loss
from pcc_ros.gan.weights import FORMAT as WEIGHTS
from pcc_ros.gan.weights import architecture, load_state, load_weights, save_weights
from pcc_ros.io.store import load_arrays, load_stored, save_arrays
from pcc_ros.training.task import Task

FORMAT = ("pcc_ros checkpoint", 2)
_RECORDS = 40  # rows of history in a run
_CHECKPOINT_PERIOD = 120.0  # seconds
_WARM_STEPS = 3  # CUDA records a step only after a few have run


def _optimisers(task: Task, rate: Any, recorded: bool) -> dict[str, torch.optim.Optimizer]:
    """By the name of their network, and a second word if it has two. The model's follow the tensor `rate`."""
    fused = task.device.type == "cuda" or torch.__version__ >= "2.4"
    plain: dict[str, Any] = {"betas": (0.5, 0.999), "weight_decay": 0, "fused": fused, "capturable": recorded}
    own, matrices = plain if task.plain else plain | {"betas": (0.9, 0.98), "weight_decay": 0.1}, task.matrices()
    others = [each for each in task.model.parameters() if not any(each is matrix for matrix in matrices)]
    optimisers: dict[str, torch.optim.Optimizer] = {"model": torch.optim.AdamW(others, rate, **own)}
    if task.critic is not None:
        optimisers["critic"] = torch.optim.AdamW(task.critic.parameters(), 1e-4, **plain)
    if matrices:
        if not hasattr(torch.optim, "Muon"):
            raise InputError(f"this model trains with Muon, which torch {torch.__version__} lacks; install torch 2.9")
        optimisers["model matrices"] = torch.optim.Muon(matrices, rate, 0.05, adjust_lr_fn="match_rms_adamw")
    return optimisers


class Trainer:
    """A task's optimisers, and how far they have come."""

    def __init__(self, task: Task, start: Path | None = None) -> None:
        self.task, self.step, self.history = task, 0, list[dict[str, float]]()
        self.networks: dict[str, nn.Module] = {"model": task.model} | ({"critic": task.critic} if task.critic else {})
        if start:
            given = load_weights(start)
            if architecture(given) != architecture(task.model):
                raise InputError(f"{start} holds {architecture(given)}; give weights for {architecture(task.model)}")
            task.model.load_state_dict(given.state_dict())
        self._recorded = task.replayable and task.device.type == "cuda"
        self._rate = torch.zeros((), device=task.device)
        self.optimisers = _optimisers(task, self._rate, self._recorded)
        self._graph: torch.cuda.CUDAGraph | None = None
        self._terms, self._warm = dict[str, Tensor](), 0

    def advance(self) -> dict[str, Tensor]:
        """One step of the generator with its encoder, and one of the discriminator. The next overwrites the losses."""
        task, recipe = self.task, self.task.recipe
        torch.manual_seed(recipe.seed * 1_000_003 + self.step)  # so that a resumed run draws the same batches
        share = min((self.step + 1) / (0.02 * task.steps), 1 - self.step / task.steps)
        self._rate.fill_(recipe.learning_rate * (1 if task.plain else share))
        self.step, self._warm = self.step + 1, self._warm + 1
        if not self._recorded or self._warm <= _WARM_STEPS:
            return self._learn()
        if self._graph is None:  # a step is a thousand small kernels, and launching them would take most of its time
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._terms = self._learn()
        self._graph.replay()
        return self._terms

    def _learn(self) -> dict[str, Tensor]:
        task = self.task
        task.model.train()
        if (outcome := task.attempt()) is None:
            return {}
        terms = outcome.terms | {"generator": task.total(outcome.terms)}
        self._descend("model", terms["generator"])
        if "adversarial" in terms and task.critic:
            with mixed_precision(task.device):
                terms["discriminator"] = discriminator_loss(task.critic(outcome.real), task.critic(outcome.fake))
            self._descend("critic", terms["discriminator"])
        return {name: term.detach() for name, term in terms.items()}

    def _descend(self, name: str, loss: Tensor) -> None:
        parameters = list(self.networks[name].parameters())
        self.networks[name].zero_grad()
        torch.autograd.backward(loss, inputs=parameters)
        if not self.task.plain:
            torch.nn.utils.clip_grad_norm_(parameters, 1.0, foreach=True)
        for owner, optimiser in self.optimisers.items():
            if owner.startswith(name):
                optimiser.step()

    def notes(self) -> dict[str, Any]:
        """What tells this run from another."""
        return {**architecture(self.task.model), "recipe": asdict(self.task.recipe), "data": self.task.data_id}

    def check_same_run(self, path: Path, notes: dict[str, Any]) -> None:
        """Refuse to go on from, or write over, what another run left at `path`."""
        ours = self.notes()
        theirs = {key: notes[key] for key in ("architecture", "data") if key in notes} | notes.get("recipe", {})
        if changed := {key: old for key, old in theirs.items() if (ours | ours["recipe"]).get(key) != old}:
            raise InputError(f"{path} was trained with {changed}; pass those to resume it, or choose another --out")

    def save(self, path: Path) -> None:
        """Write a checkpoint."""
        tensors: dict[str, Tensor] = {}
        for name, network in self.networks.items():
            tensors |= network.state_dict(prefix=f"{name}/")
        for name, optimiser in self.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"{name} optimiser/{index}/{key}": value for key, value in state.items()}
        notes = self.notes() | {"step": self.step, "history": self.history}
        save_arrays(path, {name: tensor.cpu().numpy() for name, tensor in tensors.items()}, FORMAT, notes)

    def resume(self, path: Path) -> None:
        """Go on from a checkpoint of the same run."""
        arrays, notes, version = load_stored(path, FORMAT)
        self.check_same_run(path, notes)
        tree: dict[str, Any] = defaultdict(lambda: defaultdict(dict))
        for name, array in arrays.items():
            owner, *index, key = name.split("/")
            (tree[owner][int(index[0])] if index else tree[owner])[key] = torch.from_numpy(array)
        for name, network in self.networks.items():
            load_state(network, tree[name], version, path)
        for name, optimiser in self.optimisers.items():
            rate = optimiser.param_groups[0]["lr"]
            optimiser.load_state_dict(optimiser.state_dict() | {"state": dict(tree[f"{name} optimiser"])})
            optimiser.param_groups[0]["lr"] = rate  # loading copied it
        self.step, self.history = notes["step"], notes["history"]


def _run_stretch(trainer: Trainer, steps: int, progress: "tqdm[Any]") -> dict[str, float]:
    """Train on, and return the mean losses with the validation's figures."""
    totals, count, started = dict[str, Tensor](), 0, time.perf_counter()
    for _ in range(steps):
        terms = trainer.advance()
        totals |= {name: totals.get(name, 0) + term for name, term in terms.items()}
        count += bool(terms)
        progress.update()
    figures = {name: total.item() / count for name, total in totals.items()}
    if not all(map(math.isfinite, figures.values())):
        rate = trainer.task.recipe.learning_rate
        raise InputError(f"training diverged by step {trainer.step}; lower learning_rate {rate}")
    seconds = time.perf_counter() - started
    torch.manual_seed(0)
    trainer.task.model.eval()
    with torch.no_grad():
        validation = {f"validation_{name}": value for name, value in trainer.task.validate().items()}
    return {"step": trainer.step, "seconds": seconds, **figures, **validation}


def train(task: Task, folder: Path, start: Path | None = None) -> dict[str, float]:
    """Train from scratch or from the weights `start`, or resume the run in `folder`.

    Leaves `weights.safetensors` and `history.json` there, and returns the last figures.
    """
    trainer = Trainer(task, start)
    checkpoint, weights = folder / "checkpoint.safetensors", folder / "weights.safetensors"
    if checkpoint.exists():
        trainer.resume(checkpoint)
    elif weights.exists():
        notes = load_arrays(weights, WEIGHTS)[1]
        trainer.check_same_run(weights, notes)
        if notes.get("figures", {}).get("step") == task.steps:
            return dict(notes["figures"])
    lineage = {"started_from": load_arrays(start, WEIGHTS)[1]} if start else {}
    stretch, saved_at = max(task.steps // _RECORDS, min(task.steps, 25)), time.monotonic()
    with tqdm(total=task.steps, initial=trainer.step, desc="training", unit="step", mininterval=2) as progress:
        while trainer.step < task.steps:
            trainer.history.append(_run_stretch(trainer, min(stretch, task.steps - trainer.step), progress))
            finished = trainer.step == task.steps
            if finished or time.monotonic() - saved_at > _CHECKPOINT_PERIOD:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "history.json").write_text(json.dumps({"version": 1, "history": trainer.history}, indent=1))
                save_weights(weights, task.model, trainer.notes() | {"figures": trainer.history[-1], **lineage})
                checkpoint.unlink(missing_ok=True) if finished else trainer.save(checkpoint)
                saved_at = time.monotonic()
    return trainer.history[-1]
