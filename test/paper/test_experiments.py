import csv
import json
import runpy
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pcc_ros.cli import main
from pcc_ros.evaluation.paper import baselines, metrics, timings
from pcc_ros.evaluation.paper.protocol import draw_cases
from pcc_ros.evaluation.paper.study import Study
from pcc_ros.gan.neighbours import axis_neighbours
from pcc_ros.training.recipe import FULL_BUDGET, LOSSES, RECIPES


def test_the_metrics_agree_with_the_independent_check(data):
    measure, rng = runpy.run_path(data.parent / "checks" / "shapes.py")["measure"], np.random.default_rng(0)
    a, b = 0.2 * rng.random((2, 400, 3))
    ours = {"cd": metrics.chamfer(a, b), "emd": metrics.emd(a, b), "fscore": metrics.fscore(a, b)}
    assert ours == pytest.approx(measure(a, b))


@given(st.floats(0, 0.4))
def test_the_metrics_of_a_shifted_lattice(shift):
    lattice = np.mgrid[:3, :3, :3].reshape(3, -1).T.astype(float)
    moved = lattice[::-1] + np.array([shift, 0, 0])
    assert (metrics.chamfer(moved, lattice), metrics.emd(moved, lattice)) == pytest.approx((2 * shift, shift))
    assert metrics.fscore(moved, lattice) == (shift < 0.02)
    assert metrics.unevenness(moved) == pytest.approx(0, abs=1e-9)


@given(st.integers(0, 1000))
def test_the_earth_movers_distance_is_that_of_the_best_matching(seed):
    a, b = np.random.default_rng(seed).random((2, 30, 3))
    assert metrics.emd(a, b) == pytest.approx(cdist(a, b)[linear_sum_assignment(cdist(a, b))].mean())


def test_cases_lack_their_share_and_fill_the_unit_sphere(modelnet):
    cases = draw_cases(modelnet, 1, 0)
    assert [(case.missing, len(case.partial)) for case in cases] == [(25, 1536), (50, 1024), (75, 512)] * 3
    assert all(0.9 < np.linalg.norm(case.truth, axis=1).max() <= 1 for case in cases)


def test_the_baselines_on_a_ball():
    ball = np.random.default_rng(0).normal(size=(4096, 3))
    ball *= 0.6 / np.linalg.norm(ball, axis=1, keepdims=True)
    half, surfaces = ball[ball[:, 0] > 0], np.array([np.c_[k * ball, ball].T for k in (0.5, 1, 1.5)])
    assert metrics.chamfer(baselines.mirrored(half), ball) < 0.03
    assert np.array_equal(baselines.nearest_shape(half, surfaces), ball)
    assert np.median(np.linalg.norm(baselines.random_points(half), axis=1)) == pytest.approx(0.5 ** (1 / 3), abs=0.02)
    pytest.importorskip("open3d", reason="Poisson reconstruction needs Open3D")
    assert np.median(np.linalg.norm(baselines.poisson(ball[ball[:, 0] > -0.4]), axis=1)) == pytest.approx(0.6, abs=0.02)


def test_the_full_euclidean_search_is_the_axis_search_that_keeps_everything():
    points = torch.rand(2, 3, 60, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    assert torch.equal(timings.euclidean_neighbours(points), axis_neighbours(points, (60, 60, 60)))


def test_the_full_budget_is_the_papers_recipe_and_is_the_same_for_every_model(tmp_path):
    study = Study(tmp_path, tmp_path, FULL_BUDGET, torch.device("cpu"), 1)
    assert study.trained("paper").recipe == RECIPES["paper"]
    recipes = [study.trained(name).recipe for name in ("object", "paper", "pcn", "topnet")]
    assert {(recipe.epochs, recipe.batch, recipe.points) for recipe in recipes} == {(200, 24, 2048)}
    assert study.trained("paper", local=0.0).recipe == replace(RECIPES["paper"], local=0.0)


ROWS = {
    "comparison": ["random", "input", "mirrored", "nearest", "poisson", "paper", "pcn", "topnet", "object", "shipped"],
    "losses": ["paper", "object"],
    "generation": ["training shapes", "paper", "object", "shipped"],
    "unpaired": ["input", "paper, paired", "paper, unpaired", "object, paired", "object, unpaired"],
    "ablation": ["paper", *(f"paper, no {name}" for name in LOSSES), "object", "object, no adversarial"],
}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("eval")


@pytest.mark.parametrize("name", ROWS)
def test_an_experiment_writes_its_table_and_its_plot(modelnet, out, capsys, name):
    if name == "comparison":
        pytest.importorskip("open3d", reason="Poisson reconstruction needs Open3D")
    budget = ["--epochs=1", "--points=256", "--meshes=1", "--matched=64", "--workers=1"]
    assert main(["eval", name, f"--data={modelnet}", f"--out={out}", *budget, "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    table = report["all_50" if name == "comparison" else name]
    assert list(table) == ROWS[name]
    assert report["budget"] == {"epochs": 1, "points": 256, "meshes": 1, "matched": 64, "seed": 0}
    assert [row["row"] for row in csv.DictReader((out / f"{name}.csv").open())].count(ROWS[name][-1]) >= 1
    assert (out / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    if name == "comparison":
        assert table["shipped"]["cd"] < table["input"]["cd"] < table["random"]["cd"]
