import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pcc_ros.gan import losses


def cloud(seed, count):
    return torch.rand(2, 3, count, generator=torch.Generator().manual_seed(seed))


@given(st.integers(0, 1000))
def test_nearest_finds_the_nearest(seed):
    queries, points = cloud(seed, 40), cloud(seed + 1, 90)
    found = (losses.pick(points, losses.nearest(queries, points)) - queries).norm(dim=1)
    assert torch.allclose(found, torch.cdist(queries.mT, points.mT).amin(dim=2), rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize("count", [8, 300])
def test_the_axis_search_narrows_along_x_then_y_then_z(count):
    points, agree = cloud(0, count), 0
    found, xyz = losses.axis_neighbours(points)[0], points[0].numpy()
    for i in range(count):
        candidates = np.delete(np.arange(count), i)
        for axis, keep in enumerate((100, 10, 1)):
            candidates = candidates[np.argsort(np.abs(xyz[axis, candidates] - xyz[axis, i]))[:keep]]
        agree += found[i] == candidates[0]
    assert agree >= 0.99 * count  # it orders distances only to within 0.2%


def test_the_local_loss_spreads_crowded_points_and_leaves_well_spaced_ones():
    points, low, high = (0.01 * cloud(0, 64)).requires_grad_(), torch.full((2,), 0.04), torch.full((2,), 0.1)
    loss = losses.local_distance_loss(points, low, high)
    assert (loss > 0).all()
    loss.sum().backward()
    assert (points - 0.01 * points.grad).std() > points.std()
    line = (0.04 * torch.arange(20.0)).expand(2, 3, 20)
    assert (losses.local_distance_loss(line, low, high) == 0).all()


def test_the_normal_loss_ignores_sign():
    up, side = torch.tensor([[[0.0], [0], [1]]]), torch.tensor([[[1.0], [0], [0]]])
    assert [losses.normal_loss(up, other).item() for other in (up, -up, side)] == [0, 0, 1]


def test_the_alignment_loss_is_zero_on_the_truth_and_knows_no_unit():
    a, b, one = cloud(0, 30), cloud(1, 30), torch.ones(2)
    assert losses.alignment_loss(a, a, one).tolist() == pytest.approx([0, 0], abs=1e-4)
    assert torch.allclose(losses.alignment_loss(a, b, one), losses.alignment_loss(5 * a, 5 * b, 5 * one))


def test_the_adversarial_losses_are_the_papers_logarithms():
    real, fake = torch.logit(torch.tensor([0.9])), torch.logit(torch.tensor([0.2]))
    assert losses.discriminator_loss(real, fake).item() == pytest.approx(-np.log(0.9) - np.log(0.8))
    assert losses.adversarial_loss(fake).item() == pytest.approx(-np.log(0.2))
