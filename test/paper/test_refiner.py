import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from torch.distributions import MultivariateNormal

from pcc_ros import complete_shape
from pcc_ros.cli import main
from pcc_ros.evaluation.paper.metrics import fscore
from pcc_ros.gan.losses import likelihood_loss
from pcc_ros.gan.objects.cues import moments
from pcc_ros.gan.objects.placing import Gaussians, place
from pcc_ros.training.loop import Trainer
from pcc_ros.training.recipe import RECIPES
from pcc_ros.training.refiner_task import RefinerTask
from pcc_ros.training.runs import shape_data
from pcc_ros.training.surfaces import modelnet_surfaces
from scenes import needs_cuda

seeds = st.integers(0, 2**32 - 1)


@given(seeds)
def test_moments_are_those_of_the_weighted_offsets(seed):
    rng = np.random.default_rng(seed)
    sites, points = rng.random((2, 3, 40), np.float32)
    window = (rng.uniform(0.1, 0.5, 3) * rng.choice([-1, 1], 3)).astype(np.float32)
    for site, found in zip(sites.T[:3], moments(sites, points, window[None])[:3, 0], strict=True):
        offsets = (points.T * np.sign(window) - site) / np.abs(window)
        weights = (1 + (offsets**2).sum(axis=1)) ** -4
        spread = np.cov(offsets.T, aweights=weights, bias=True)[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        assert found == pytest.approx([weights.sum(), *np.average(offsets, 0, weights), *spread], abs=1e-3)


@given(seeds)
def test_the_likelihood_and_its_gradient_are_those_of_torchs_distributions(seed):
    torch.manual_seed(seed)
    means, lower, weights = inputs = [
        torch.rand(size, dtype=torch.float64, requires_grad=True) for size in ((2, 5, 3), (2, 5, 3, 3), (2, 5))
    ]
    whitening, truth = 5 * (lower.tril() + torch.eye(3)), torch.rand(2, 3, 30, dtype=torch.float64)
    each = MultivariateNormal(means, precision_matrix=whitening.mT @ whitening).log_prob(
        truth.permute(2, 0, 1)[:, :, None]
    )
    wanted = -((each.exp() * weights.softmax(dim=1)).sum(dim=2) + 0.003).log().mean(dim=0)
    found = likelihood_loss(means, whitening, weights.log_softmax(dim=1), truth)
    assert torch.allclose(found, wanted)
    gradients = (torch.autograd.grad(loss.sum(), inputs, retain_graph=True) for loss in (found, wanted))
    assert all(torch.allclose(a, b, atol=1e-7) for a, b in zip(*gradients, strict=True))


def sheets(*shares):
    """Squares at heights 0, 1 and so on, which hold these shares of a surface."""
    square = np.mgrid[-0.98:1:0.04, -0.98:1:0.04].reshape(2, -1).T
    means = np.concatenate([np.c_[square, np.full(len(square), k)] for k in range(len(shares))])
    return Gaussians(means, np.tile(np.diag([0.02, 0.02, 0.004]), (len(means), 1, 1)), np.repeat(shares, len(square)))


def test_samples_follow_their_mixture():
    spread = np.array([[0.1, 0, 0], [0.05, 0.2, 0], [0, 0, 0.01]])
    points = Gaussians(np.array([[0, 0, 0], [0, 0, 1]]), np.array([spread] * 2), np.array([3, 1])).sample(8000)
    assert (points[:, 2] < 0.5).sum() == 6000
    assert np.cov(points[:6000].T) == pytest.approx(spread @ spread.T, abs=3e-4)


def test_placed_points_cover_a_surface_better_than_its_own_samples_and_keep_its_proportions():
    truth, other = np.random.default_rng(0).uniform(-1, 1, (2, 2048, 3)) * (1, 1, 0)
    assert fscore(place(sheets(1.0), other[:16], 2048), truth) > 1.08 * fscore(other, truth)
    assert (place(sheets(0.7, 0.3), other[:16], 2048)[:, 2] > 0.5).mean() == pytest.approx(0.3, abs=0.1)


@settings(max_examples=6)
@given(st.integers(16, 4096), seeds)
def test_a_scan_is_kept_even_where_the_mixture_expects_nothing(count, seed):
    scan = (np.random.default_rng(seed).random((count, 3)) * (1, 1, 0) + (0, 0, 0.5)).astype(np.float32)
    placed = place(sheets(1.0), scan, 2048)
    assert len(np.unique(placed, axis=0)) == 2048
    assert KDTree(placed).query(scan)[0].max() <= (0.0301 if count > 1024 else 0)


def trainer_of(modelnet, folder, device="cpu"):
    data = shape_data(modelnet_surfaces(modelnet, ["chair"], folder, 1))
    return Trainer(RefinerTask(data, RECIPES["refiner"], torch.device(device)))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_refiner_learns_and_resumes_exactly(modelnet, tmp_path, device):
    whole, resumed = trainer_of(modelnet, tmp_path, device), trainer_of(modelnet, tmp_path, device)
    first, _ = whole.advance(), whole.advance()
    whole.save(tmp_path / "checkpoint")
    resumed.resume(tmp_path / "checkpoint")
    losses, again = ([each.advance()["likelihood"].item() for _ in range(2)] for each in (whole, resumed))
    assert again == pytest.approx(losses, abs=0 if device == "cpu" else 1e-2)
    assert losses[-1] < first["likelihood"]


def test_pcc_train_writes_a_refiner_that_completes_in_place_of_the_shipped_one(modelnet, tmp_path, capsys):
    command = ["train", "--model=refiner", f"--data={modelnet}", f"--out={tmp_path}", "--epochs=1", "--json"]
    assert main(command) == 0
    scan = np.random.default_rng(0).random((300, 3), np.float32) * np.float32((0.6, 0.6, 0))
    whole = complete_shape(scan, json.loads(capsys.readouterr().out)["weights"])
    assert KDTree(whole).query(scan)[0].max() == 0
    assert not np.array_equal(whole, complete_shape(scan))
    for option in ("--unpaired", f"--scans={tmp_path}"):
        assert main([*command, option]) == 1
        assert f"{option.split('=')[0]} does not apply to the refiner" in capsys.readouterr().err
