"""What one batch costs: the paper's losses on the shape, and those that teach the encoder to judge itself."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from pcc_ros.arrays import Array, kernel
from pcc_ros.gan import losses
from pcc_ros.gan.fusion import arg_extreme
from pcc_ros.gan.networks import PATCHES, POINTS, Discriminator, Encoding, Model
from pcc_ros.training.recipe import Recipe
from pcc_ros.training.samples import DIRECTIONS

_JUDGED = 24  # shapes of a batch that meet the discriminator and the local loss, which cost the most
_JUDGED_POINTS = 128


class Outcome(NamedTuple):
    """The result of one batch. `real` and `fake` are for the discriminator's own step."""

    terms: dict[str, Tensor]
    encoding: Encoding
    iou: Tensor  # (B,) footprint IoU reached; 0 for what is no object
    real: Tensor
    fake: Tensor


@kernel
def outline_iou(a: Array, b: Array) -> Array:
    """The IoU of pairs of convex outlines, each given by its reach in the 16 `DIRECTIONS`, by scanning rows."""
    iou = np.empty(len(a), np.float32)
    for k in range(len(a)):
        low, high, shared, total = -max(a[k, 12], b[k, 12]), max(a[k, 4], b[k, 4]), 0.0, 1e-9
        for row in range(32):
            y = low + (high - low) * (row + 0.5) / 32
            (a0, a1), (b0, b1) = _chord(a[k], y), _chord(b[k], y)
            shared += max(min(a1, b1) - max(a0, b0), 0.0)
            total += max(a1 - a0, 0.0) + max(b1 - b0, 0.0)
        iou[k] = shared / (total - shared)
    return iou


@kernel
def _chord(reach: Array, y: float) -> tuple[float, float]:
    if not -reach[12] <= y <= reach[4]:
        return 1e9, -1e9
    left, right = -1e9, 1e9
    for d in range(16):
        if abs(DIRECTIONS[d, 0]) > 0.1:
            x = (reach[d] - DIRECTIONS[d, 1] * y) / DIRECTIONS[d, 0]
            left, right = (left, min(right, x)) if DIRECTIONS[d, 0] > 0 else (max(left, x), right)
    return left, right


@kernel
def _extremes(points: Array) -> Array:
    """(B, 16): which of the (B, 3, N) points reaches farthest in each direction."""
    found, lag = np.empty((len(points), 16), np.int64), np.empty(points.shape[2], np.float32)
    for b in range(len(points)):
        xs, ys = points[b, 0], points[b, 1]
        for d in range(16):
            best = np.float32(-1e30)
            for i in range(len(xs)):
                lag[i] = DIRECTIONS[d, 0] * xs[i] + DIRECTIONS[d, 1] * ys[i]
                best = max(best, lag[i])
            for i in range(len(xs)):
                lag[i] = abs(best - lag[i])
            found[b, d] = arg_extreme(lag.view(np.int32), False)
    return found


def _outline(points: Tensor) -> Tensor:
    """(B, 16): how far the points reach in each of `DIRECTIONS`."""
    extremes = torch.from_numpy(_extremes(points.detach().cpu().contiguous().numpy())).to(points.device)
    return (losses.pick(points, extremes)[:, :2] * points.new_tensor(DIRECTIONS.T)).sum(dim=1)


def _true_box(truth: Tensor, linear: Tensor, turn: Tensor) -> Tensor:
    """The box to aim for: the truth's extent along the predicted axes, and its own axes modulo a right angle."""
    cos, sin = turn.cos()[:, None], turn.sin()[:, None]
    x, y = cos * truth[:, 0] + sin * truth[:, 1], cos * truth[:, 1] - sin * truth[:, 0]
    angle = (torch.atan2(linear[:, 1, 0], linear[:, 0, 0]) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    return torch.stack([x.amin(1), y.amin(1), x.amax(1), y.amax(1), truth[:, 2].amax(1), angle], dim=1)


def _for_judging(points: Tensor, normals: Tensor, centre: Tensor, size: Tensor) -> Tensor:
    chosen = torch.randperm(points.shape[2], device=points.device)[:_JUDGED_POINTS]
    unit = (points[:_JUDGED, :, chosen] - centre[:_JUDGED]) * (4 / size[:_JUDGED, None, None])
    return torch.cat([unit, normals[:_JUDGED, :, chosen].square()], dim=1).mT


def evaluate(model: Model, critic: Discriminator, batch: dict[str, Tensor], surfaces: Tensor, fast: bool) -> Outcome:
    """Run a batch. `surfaces` is (shapes, 6, 1024); `fast` lets the wide layers run in bfloat16."""
    objects = (batch["kind"] == 0).nonzero()[:, 0]
    with torch.autocast(surfaces.device.type, torch.bfloat16, enabled=fast):
        encoding = model.encoder(batch["features"].float())
        box = encoding.box[objects]
        points, normals = model.generator(encoding.latent.index_select(0, objects), box)

    affine, surface = batch["view_from_shape"][objects], surfaces.index_select(0, batch["shape"][objects])
    truth = torch.baddbmm(affine[:, :, 3:], affine[:, :, :3], surface[:, :3])
    true_box, true_outline = _true_box(truth, affine, box[:, 5].detach()), _outline(truth)
    sides = true_box[:, 2:4] - true_box[:, :2]
    size, breadth = torch.hypot(sides.norm(dim=1), true_box[:, 4]), sides.prod(dim=1).sqrt() + 0.05

    def true_normals(indices: Tensor) -> Tensor:
        turned = affine[: len(indices), :, :3] @ losses.pick(surface[: len(indices), 3:], indices)
        return turned * (turned.square().sum(dim=1, keepdim=True) + 1e-12).rsqrt()

    # A different quarter of each cloud is matched at every step, against all of the other.
    ours, theirs = (int(start) * PATCHES for start in torch.randint(POINTS // PATCHES, (2,)))
    some, some_true = points[:, :, ours : ours + PATCHES], truth[:, :, theirs : theirs + PATCHES]
    to_truth = losses.nearest(some, truth)
    precision = losses.alignment_loss(some, losses.pick(truth, to_truth), size)
    recall = losses.alignment_loss(some_true, losses.pick(points, losses.nearest(some_true, points)), size)
    outline = _outline(points)

    centre = truth[:_JUDGED].mean(dim=2, keepdim=True)
    first = torch.arange(PATCHES, device=truth.device).expand(len(centre), -1)
    real = _for_judging(truth[:, :, :PATCHES], true_normals(first), centre, size)
    fake = _for_judging(some, normals, centre, size)

    def iou_of(*reaches: Tensor) -> Tensor:
        reach = torch.stack(reaches).detach().amax(dim=0).cpu().numpy()
        return torch.from_numpy(outline_iou(reach, true_outline.cpu().numpy())).to(truth.device)

    iou, scanned = torch.zeros_like(encoding.quality), batch["scanned"][objects]
    iou[objects] = iou_of(outline, batch["seen"][objects])
    harmed = (iou_of(outline, scanned) < iou_of(scanned) - 0.1).float()
    box_error = (box - true_box).abs()
    terms = {
        "adversarial": losses.adversarial_loss(critic(fake)),
        "normal": losses.normal_loss(normals, true_normals(to_truth)),
        "geometric": precision + recall,
        "local": losses.local_distance_loss(some[:_JUDGED], 0.03 * size[:_JUDGED], 0.4 * size[:_JUDGED]),
        "outline": (outline - true_outline).abs().mean(dim=1) / breadth,
        "box": box_error[:, :5].mean(dim=1) / breadth + 0.15 * box_error[:, 5],
        "kind": cross_entropy(encoding.kind, batch["kind"], reduction="none"),
        "quality": binary_cross_entropy_with_logits(encoding.quality[objects], iou[objects], reduction="none"),
        "harm": binary_cross_entropy_with_logits(encoding.harm[objects], harmed, reduction="none"),
    }
    return Outcome({name: term.mean() for name, term in terms.items()}, encoding, iou, real, fake.detach())


def total_loss(terms: dict[str, Tensor], recipe: Recipe) -> Tensor:
    """The weighted sum that encoder and generator descend."""
    weights = {name: getattr(recipe, name) for name in ("adversarial", "normal", "geometric", "local")}
    weights |= {"outline": 0.5, "box": 0.5, "kind": 0.15, "quality": 0.3, "harm": 0.1}
    return torch.stack([weights[name] * term for name, term in terms.items()]).sum()
