"""A single-object model behind NumPy arrays."""

import numpy as np
import torch

from pcc_ros.arrays import Array
from pcc_ros.gan.objects.base import INPUT_POINTS, ShapeModel
from pcc_ros.gan.objects.placing import Gaussians
from pcc_ros.gan.objects.refiner import Refiner
from pcc_ros.sampling import rows


def network_input(points: Array, count: int = INPUT_POINTS) -> Array:
    """(3, count) float32 of the (N, 3) points, repeated if they are fewer, in an order that is random but fixed."""
    rng = np.random.default_rng(0)
    chosen = np.resize(rng.choice(len(points), min(count, len(points)), replace=False), count)
    return rows(points[rng.permutation(chosen)])


@torch.inference_mode()
def draw_shapes(model: ShapeModel, partials: list[Array]) -> Array:
    """(K, N, 3): what the generator makes of each (M, 3) scan in the unit sphere."""
    scans = torch.from_numpy(np.array([network_input(each) for each in partials])).to(next(model.parameters()).device)
    return np.concatenate([model(batch).points.mT.cpu().numpy() for batch in scans.split(16)])


@torch.inference_mode()
def draw_from_noise(model: ShapeModel, count: int, seed: int) -> Array:
    """(count, N, 3) new shapes."""
    noise = torch.from_numpy(np.random.default_rng(seed).standard_normal((count, model.noise_size), np.float32))
    noise = noise.to(next(model.parameters()).device)
    return np.concatenate([model(None, batch).points.mT.cpu().numpy() for batch in noise.split(16)])


@torch.inference_mode()
def refined_shape(model: ShapeModel, refiner: Refiner, partial: Array) -> Gaussians:
    """The odds of surface, from an (N, 3) scan in the unit sphere and from its mirror image, which errs otherwise."""
    device, flips = next(model.parameters()).device, np.array([(1, 1, 1), (-1, 1, 1)], np.float32)
    scans = torch.from_numpy(network_input(partial) * flips[:, :, None]).to(device)
    drawings = [network_input(each, 2 * INPUT_POINTS) for each in model(scans).points.mT.cpu().numpy()]
    means, whitening, log_weights = (each.cpu() for each in refiner(scans, torch.from_numpy(np.array(drawings))))
    spreads = torch.linalg.inv(whitening).numpy() * flips[:, None, :, None]
    return Gaussians(
        (means.numpy() * flips[:, None]).reshape(-1, 3), spreads.reshape(-1, 3, 3), log_weights.exp().numpy().ravel()
    )
