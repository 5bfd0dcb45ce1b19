import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pcc_ros.gan import losses
from pcc_ros.gan.neighbours import axis_neighbours, nearest, offsets_nearby, pick
from scenes import DEVICES


def cloud(seed, count):
    return torch.rand(2, 3, count, generator=torch.Generator().manual_seed(seed))


@given(st.integers(0, 1000))
def test_nearest_finds_the_nearest(seed):
    queries, points = cloud(seed, 40), cloud(seed + 1, 90)
    found = (pick(points, nearest(queries, points)) - queries).norm(dim=1)
    assert torch.allclose(found, torch.cdist(queries.mT, points.mT).amin(dim=2), rtol=2e-3, atol=1e-5)


@given(st.integers(0, 1000))
def test_nearby_points_are_the_nearest_of_each_share(seed):
    queries, points = cloud(seed, 5), cloud(seed + 1, 64)
    wanted = torch.cdist(queries.mT, points.mT).view(2, 5, 4, 16).amin(dim=3)
    assert torch.allclose(offsets_nearby(queries, points, 4).norm(dim=3), wanted, rtol=2e-3, atol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("counts", [(100, 10, 1), (25, 5, 3), (400, 400, 400)])
@pytest.mark.parametrize("count", [2, 8, 101, 102, 300])
def test_the_axis_search_narrows_along_x_then_y_then_z(count, counts, device):
    points = cloud(count, count).double()
    found, xyz = axis_neighbours(points.to(device), counts)[1].tolist(), points[1].numpy()
    for i in range(count):
        candidates = np.delete(np.arange(count), i)
        for axis, keep in enumerate(counts):
            candidates = candidates[np.argsort(np.abs(xyz[axis, candidates] - xyz[axis, i]))[:keep]]
        assert found[i] == candidates[np.linalg.norm(xyz[:, candidates].T - xyz[:, i], axis=1).argmin()]


def test_the_local_loss_spreads_crowded_points_and_leaves_well_spaced_ones():
    points = (0.01 * cloud(0, 64)).requires_grad_()
    loss = losses.local_distance_loss(points, 0.04, 0.1)
    assert (loss > 0).all()
    loss.sum().backward()
    assert (points - points.grad).std() > points.std()
    line = torch.arange(20.0).expand(2, 3, 20) / 3**0.5
    by_spacing = [losses.local_distance_loss(spacing * line, 0.04, 0.1)[0].item() for spacing in (0.01, 0.07, 0.3)]
    assert by_spacing == pytest.approx([0.03**2, 0, 0.2**2], rel=1e-3)


def test_the_sliced_loss_sees_the_crowding_that_the_chamfer_distance_misses():
    even, crowded = (torch.tensor(xs).expand(1, 3, 4) for xs in ([0.0, 0, 1, 1], [0.0, 0, 0, 1]))
    assert losses.alignment_loss(crowded, pick(even, nearest(crowded, even))).item() == pytest.approx(0, abs=1e-4)
    assert losses.sliced_loss(even.flip(2), even).item() == 0 < losses.sliced_loss(crowded, even).item()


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
