"""Training the scene model: the paper's losses on the shape, and those that teach the encoder to judge itself."""

from collections import defaultdict
from types import MappingProxyType

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from pcc_ros.gan import losses
from pcc_ros.gan.device import mixed_precision
from pcc_ros.gan.neighbours import nearest, pick
from pcc_ros.gan.networks import PATCHES, POINTS, SCREENED_FROM, Discriminator, Encoding, Model, patch_normals
from pcc_ros.gan.objects.base import unit
from pcc_ros.gan.views import MEASURES
from pcc_ros.training.dataset import Dataset
from pcc_ros.training.outlines import outline, outline_iou
from pcc_ros.training.recipe import SceneRecipe
from pcc_ros.training.task import Outcome, Task

_JUDGED = 24  # shapes of a batch that meet the discriminator and the local loss, which cost the most
_JUDGED_POINTS = 128
_SPACING = (0.03, 0.4)  # the local loss's bounds, in an object's size
_CAUTION = 120
_OWN_SHARE = 0.3  # of a batch, from a user's scans. The simulated rest keeps what the model knew


def _true_box(truth: Tensor, linear: Tensor, turn: Tensor) -> Tensor:
    """The box to aim for: the truth's extent along the predicted axes, and its own axes modulo a right angle."""
    cos, sin = turn.cos()[:, None], turn.sin()[:, None]
    x, y = cos * truth[:, 0] + sin * truth[:, 1], cos * truth[:, 1] - sin * truth[:, 0]
    angle = (torch.atan2(linear[:, 1, 0], linear[:, 0, 0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    return torch.stack([x.amin(1), y.amin(1), x.amax(1), y.amax(1), truth[:, 2].amax(1), angle], dim=1)


def _for_judging(points: Tensor, normals: Tensor, centre: Tensor, size: Tensor) -> Tensor:
    chosen = torch.randperm(points.shape[2], device=points.device)[:_JUDGED_POINTS]
    scaled = (points[:_JUDGED, :, chosen] - centre[:_JUDGED]) * (4 / size[:_JUDGED, None, None])
    return torch.cat([scaled, normals[:_JUDGED, :, chosen].square()], dim=1).mT


def _screening_loss(model: Model, features: Tensor, encoding: Encoding) -> Tensor:
    """The screener learns from the encoder. For its bound, falling short costs `_CAUTION` times what excess does."""
    confidence, opinion = encoding.confidence().detach(), model.screener.forward(model.encoder.standardised(features))
    excess = opinion[:, 0] - confidence.clamp(min=SCREENED_FROM - 0.05)
    bound = torch.maximum(excess, -_CAUTION * excess)
    kind = cross_entropy(opinion[:, 2:], encoding.kind.detach().softmax(dim=1), reduction="none")
    return (bound + 0.3 * (opinion[:, 1] - confidence).abs() + 0.2 * kind).mean()


def _evaluate(
    model: Model, critic: torch.nn.Module, batch: dict[str, Tensor], surfaces: Tensor
) -> tuple[Outcome, Encoding, Tensor]:
    """Run a batch, whose `surfaces` are (shapes, 6, 1024). Also gives the footprint IoU of each row, 0 if no object."""
    objects = (batch["kind"] == 0).nonzero()[:, 0]
    with mixed_precision(surfaces.device, model.training):
        encoding = model.encoder(batch["features"].float())
        box = encoding.box[objects]
        points = model.generator(encoding.latent.index_select(0, objects), box)
    normals = patch_normals(points)

    affine, surface = batch["view_from_shape"][objects], surfaces.index_select(0, batch["shape"][objects])
    truth = torch.baddbmm(affine[:, :, 3:], affine[:, :, :3], surface[:, :3])
    true_box, true_outline = _true_box(truth, affine, box[:, 5].detach()), outline(truth)
    sides = true_box[:, 2:4] - true_box[:, :2]
    size, breadth = torch.hypot(sides.norm(dim=1), true_box[:, 4]), sides.prod(dim=1).sqrt() + 0.05

    def true_normals(indices: Tensor) -> Tensor:
        return unit(affine[: len(indices), :, :3] @ pick(surface[: len(indices), 3:], indices))

    # A different quarter of each cloud is matched at every step, against all of the other.
    ours, theirs = (int(start) * PATCHES for start in torch.randint(POINTS // PATCHES, (2,)))
    some, some_true = points[:, :, ours : ours + PATCHES], truth[:, :, theirs : theirs + PATCHES]
    to_truth = nearest(some, truth)
    precision = losses.alignment_loss(some, pick(truth, to_truth), size)
    recall = losses.alignment_loss(some_true, pick(points, nearest(some_true, points)), size)
    reached = outline(points)

    centre = truth[:_JUDGED].mean(dim=2, keepdim=True)
    first = torch.arange(PATCHES, device=truth.device).expand(len(centre), -1)
    real = _for_judging(truth[:, :, :PATCHES], true_normals(first), centre, size)
    fake = _for_judging(some, normals, centre, size)

    def iou_of(*reaches: Tensor) -> Tensor:
        reach = torch.stack(reaches).detach().amax(dim=0).cpu().numpy()
        return torch.from_numpy(outline_iou(reach, true_outline.cpu().numpy())).to(truth.device)

    iou, scanned = torch.zeros_like(encoding.quality), batch["scanned"][objects]
    iou[objects] = iou_of(reached, batch["seen"][objects])
    harmed = (iou_of(reached, scanned) < iou_of(scanned) - 0.1).float()
    box_error = (box - true_box).abs()
    terms = {
        "adversarial": losses.adversarial_loss(critic(fake)),
        "normal": losses.normal_loss(normals, true_normals(to_truth)),
        "geometric": precision + recall,
        "local": losses.local_distance_loss(some[:_JUDGED] / size[:_JUDGED, None, None], *_SPACING) / _SPACING[1] ** 2,
        "outline": (reached - true_outline).abs().mean(dim=1) / breadth,
        "box": box_error[:, :5].mean(dim=1) / breadth + 0.15 * box_error[:, 5],
        "kind": cross_entropy(encoding.kind, batch["kind"], reduction="none"),
        "quality": binary_cross_entropy_with_logits(encoding.quality[objects], iou[objects], reduction="none"),
        "screening": _screening_loss(model, batch["features"].float(), encoding),
        "harm": binary_cross_entropy_with_logits(encoding.harm[objects], harmed, reduction="none"),
    }
    return Outcome({name: term.mean() for name, term in terms.items()}, real, fake.detach()), encoding, iou


class SceneTask(Task):
    """The model that the node runs, on views of clusters."""

    recipe: SceneRecipe
    critic: Discriminator
    own_weights = MappingProxyType(
        {"outline": 0.5, "box": 0.5, "kind": 0.15, "quality": 0.3, "harm": 0.1, "screening": 0.05}
    )

    def __init__(self, dataset: Dataset, recipe: SceneRecipe, device: torch.device) -> None:
        super().__init__(recipe, device)
        self.steps, self.data_id, self._own = recipe.steps, dataset.id, dataset.own
        self._surfaces = torch.from_numpy(dataset.surfaces).mT.contiguous().to(device)
        self._training, self._validation = (
            {name: torch.from_numpy(array).to(device) for name, array in samples.items()}
            for samples in (dataset.training, dataset.validation)
        )
        self.model = self._model = Model().to(device)
        self.critic = Discriminator().to(device)
        features, encoder = self._training["features"][:10_000].float(), self._model.encoder
        encoder.mean, encoder.scale = features.mean(dim=0), 1 / (features.std(dim=0) + 0.02)
        encoder.scale[:MEASURES] *= 3  # sixteen among hundreds, and the most telling

    def attempt(self) -> Outcome | None:
        """See `Task`."""
        simulated = len(self._training["kind"]) - self._own
        rows = torch.randint(simulated, (self.recipe.batch,))
        if self._own:  # last, so that the discriminator takes only simulated shapes for real
            count = int(_OWN_SHARE * len(rows))
            rows[-count:] = simulated + torch.randint(self._own, (count,))
        batch = {name: values.index_select(0, rows.to(self.device)) for name, values in self._training.items()}
        if self.recipe.screener_only:
            with torch.no_grad(), mixed_precision(self.device):
                encoding = self._model.eval().encoder(features := batch["features"].float())
            return Outcome({"screening": _screening_loss(self._model, features, encoding)})
        return _evaluate(self._model, self.critic, batch, self._surfaces)[0] if (batch["kind"] == 0).any() else None

    def validate(self) -> dict[str, float]:
        """See `Task`."""
        figures = defaultdict(list)
        for rows in torch.split(torch.arange(len(self._validation["kind"])), 1000):
            batch = {name: values[rows] for name, values in self._validation.items()}
            if (batch["kind"] == 0).any():
                outcome, encoding, iou = _evaluate(self._model, self.critic, batch, self._surfaces)
                extra = {"iou": iou[batch["kind"] == 0], "confidence_error": (encoding.confidence() - iou).abs()}
                for name, values in (outcome.terms | extra).items():
                    figures[name].append(values.mean().item())
        return {name: float(np.mean(values)) for name, values in figures.items()}
