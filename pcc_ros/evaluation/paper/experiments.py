"""The paper's experiments that train models. Each gives tables and figures, by name."""

from collections.abc import Mapping

import numpy as np

from pcc_ros.evaluation.findings import Findings, bars, curves
from pcc_ros.evaluation.paper import metrics
from pcc_ros.evaluation.paper.protocol import CATEGORIES, FIGURES, MISSING
from pcc_ros.evaluation.paper.study import SAMPLES, SHIPPED, UNLEARNED, Method, Result, Study, first_cases
from pcc_ros.pictures import gallery
from pcc_ros.training.recipe import LOSSES, RECIPES

_FACTORS = (0.1, 1, 10)
_QUOTED = {  # the paper's Table 2. It does not define its metrics, so these compare only with one another
    "PSR": (0.289, 0.495, 0.057),
    "TopNet": (0.452, 0.545, 0.009),
    "GRNet": (0.833, 0.946, 0.001),
    "DPG-Net": (0.404, 0.474, 0.073),
    "MSN": (0.267, 0.329, 0.086),
    "PCN": (0.156, 0.305, 0.036),
    "the paper": (0.085, 0.199, 0.208),
}


def _run(study: Study, methods: Mapping[str, Method], missing: tuple[int, ...] = (50,)) -> dict[str, Result]:
    distinct = list(dict.fromkeys(methods.values()))
    results = dict(zip(distinct, study.results(distinct, missing), strict=True))
    return {label: results[method] for label, method in methods.items()}


def _series(result: Result, name: str) -> tuple[list[float], list[float]]:
    rows = [row for row in result.history if name in row]
    return [row["step"] for row in rows], [row[name] for row in rows]


def _with_loss(result: Result) -> dict[str, float]:
    """Test figures, and the generator's loss over the last twentieth of training."""
    return result.figures() | {"generator_loss": round(float(np.mean(_series(result, "generator")[1][-2:])), 4)}


def losses(study: Study) -> Findings:
    """Figure 8: the losses during training."""
    results = _run(study, {name: study.trained(name) for name in ("paper", "object")})
    names = ("generator", "discriminator", *LOSSES, "validation_geometric")
    table = {
        label: {name: round(each.history[-1].get(name, np.nan), 4) for name in names} for label, each in results.items()
    }
    panels = {("step", name): {label: _series(each, name) for label, each in results.items()} for name in names}
    return Findings({"losses": table}, {"losses": curves(panels, 4, log="y")})


def generation(study: Study) -> Findings:
    """Figure 13: shapes from noise beside real ones.

    `mmd` is the mean Chamfer distance from a test shape to its nearest sample, and `coverage` the share of test
    shapes that are some sample's nearest. Training shapes show what a perfect generator would reach.
    """
    methods = {"paper": study.trained("paper"), "object": study.trained("object"), SHIPPED: Method(SHIPPED)}
    samples = {label: each.samples for label, each in _run(study, methods).items()}
    real = [each[k % len(each), :3].T for k in range(SAMPLES // len(CATEGORIES)) for each in study.surfaces]
    samples, table = {"training shapes": np.array(real, float)} | samples, {}
    rng, truths = np.random.default_rng(0), [case.truth[:1024] for case in study.cases if case.missing == 50]
    for label, clouds in samples.items():
        thinned = [rng.permutation(cloud)[:1024] for cloud in clouds]
        distances = np.array([[metrics.chamfer(cloud, truth) for truth in truths] for cloud in thinned])
        coverage = len(set(distances.argmin(axis=1))) / len(truths)
        table[label] = {"mmd": round(float(distances.min(axis=0).mean()), 4), "coverage": round(coverage, 3)}
    return Findings({"generation": table}, {"generation": gallery({k: list(v[:9, :4096]) for k, v in samples.items()})})


def comparison(study: Study) -> Findings:
    """Tables 1 and 2 and Figures 14 to 17: every method, by category and by the share that is missing."""
    methods = {name: Method(name) for name in UNLEARNED}
    methods |= {name: study.trained(name) for name in ("paper", "pcn", "topnet", "object")} | {SHIPPED: Method(SHIPPED)}
    results = _run(study, methods, MISSING)
    tables = {
        f"{category or 'all'}_{missing}": {label: each.figures(missing, category) for label, each in results.items()}
        for category in (None, *CATEGORIES)
        for missing in MISSING
    }
    tables["quoted_not_comparable"] = {name: dict(zip(FIGURES, row, strict=False)) for name, row in _QUOTED.items()}
    panels = {
        (f"% missing, {category}", name): {
            label: (MISSING, [each.figures(missing, category)[name] for missing in MISSING])
            for label, each in results.items()
            if label not in ("random", "input")
        }
        for name in FIGURES[:3]
        for category in CATEGORIES
    }
    columns = {label: each.examples for label, each in results.items() if label != "random"}
    pictured = {
        name: [*(examples[row] for examples in columns.values()), study.cases[k].truth]
        for row, (name, k) in enumerate(zip(CATEGORIES, first_cases(study.cases), strict=True))
    }
    return Findings(tables, {"comparison": curves(panels), "completions": gallery(pictured, [*columns, "truth"])})


def ablation(study: Study) -> Findings:
    """Figure 11: the paper's model without each loss, and ours without the adversarial one."""
    methods = {"paper": study.trained("paper")} | {
        f"paper, no {name}": study.trained("paper", **{name: 0.0}) for name in LOSSES
    }
    methods |= {"object": study.trained("object"), "object, no adversarial": study.trained("object", adversarial=0.0)}
    results = _run(study, methods)
    table = {label: _with_loss(each) for label, each in results.items()}
    panels = {
        ("step", name): {k: _series(v, name) for k, v in results.items()}
        for name in ("generator", "validation_geometric")
    }
    return Findings({"ablation": table}, {"ablation": bars(table, FIGURES), "ablation_curves": curves(panels, log="y")})


def weights(study: Study) -> Findings:
    """Figure 12: the paper's model with each loss weight at a tenth and at ten times its value."""
    values = {name: [round(getattr(RECIPES["paper"], name) * factor, 6) for factor in _FACTORS] for name in LOSSES}
    methods = {
        f"{name} {value:g}": study.trained("paper", **{name: value}) for name in LOSSES for value in values[name]
    }
    table = {label: _with_loss(each) for label, each in _run(study, methods).items()}
    panels = {
        ("weight, over the paper's", figure): {
            name: (_FACTORS, [table[f"{name} {v:g}"][figure] for v in values[name]]) for name in LOSSES
        }
        for figure in ("generator_loss", "cd", "unevenness")
    }
    return Findings({"weights": table}, {"weights": curves(panels, log="x")})


def unpaired(study: Study) -> Findings:
    """The paper's main claim: training on scans and shapes that are never matched, beside training on pairs."""
    methods = {"input": Method("input")} | {
        f"{name}, {'unpaired' if apart else 'paired'}": study.trained(name, unpaired=apart)
        for name in ("paper", "object")
        for apart in (False, True)
    }
    table = {label: each.figures() for label, each in _run(study, methods).items()}
    return Findings({"unpaired": table}, {"unpaired": bars(table, FIGURES[:3])})
