"""How a completion compares with the truth. `docs/results.md` defines each figure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely import Geometry

from pcc_ros.arrays import NO_POINTS, Array
from pcc_ros.evaluation.baselines import outline
from pcc_ros.result import Scene, SceneObject

Figures = dict[str, float]


@dataclass(frozen=True)
class Truth:
    """One labelled object, in a z-up frame."""

    footprint: Geometry
    heights: tuple[float, float]
    seen: Array  # (N, 3): the returns that hit it
    surface: Array | None = None  # (M, 3): its whole outside, where that is known


def within(points: Array, others: Array, reach: float) -> Array:
    """Which points have one of `others` within `reach`."""
    return np.asarray(KDTree(others).query(points, distance_upper_bound=reach)[0] <= reach)


def fraction(flags: Array) -> float:
    """The share that is true; 0 of nothing."""
    return int(np.count_nonzero(flags)) / max(len(flags), 1)


def overlap(a: Geometry, b: Geometry) -> float:
    """Intersection over union."""
    shared = shapely.intersection(a, b).area
    return float(shared / max(a.area + b.area - shared, 1e-12))


def mean_of(rows: Sequence[Mapping[str, float]]) -> Figures:
    """Each figure's mean, over the rows that have it."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: round(float(np.mean([row[name] for row in rows if name in row])), 3) for name in names}


def stacked(clouds: Iterable[Array]) -> Array:
    """(N, 3) clouds as one."""
    return np.concatenate([NO_POINTS, *clouds])


def objects_on(scene: Scene, truth: Truth, reach: float) -> list[SceneObject]:
    """The scene's objects that are mostly made of the labelled one's returns."""
    low, high = truth.seen.min(axis=0) - reach, truth.seen.max(axis=0) + reach
    close = (o for o in scene.objects if ((low < o.measured) & (o.measured < high)).all(axis=1).any())
    return [o for o in close if fraction(within(o.measured, truth.seen, reach)) >= 0.5]


def footprint_figures(truth: Truth, added: Array, reach: float) -> Figures:
    """For the scan together with the (M, 3) `added` points that lie within the object's height."""
    level = (truth.heights[0] - reach < added[:, 2]) & (added[:, 2] < truth.heights[1] + reach)
    points = np.concatenate([truth.seen, added[level]])[:, :2]
    x0, y0, x1, y1 = truth.footprint.bounds
    cells = np.mgrid[x0 : x1 : reach / 4, y0 : y1 : reach / 4].reshape(2, -1).T
    iou = overlap(outline(points), truth.footprint)
    figures = {
        "iou": iou,
        "covered": fraction(within(cells[shapely.contains_xy(truth.footprint, cells)], points, reach)),
        "made_worse": float(iou < overlap(outline(truth.seen), truth.footprint) - 0.1),
    }
    if truth.surface is not None:
        hidden, new = (cloud[~within(cloud, truth.seen, 0.05)] for cloud in (truth.surface, added))
        precision, recall = fraction(within(new, truth.surface, 0.05)), fraction(within(hidden, added, 0.05))
        figures["hidden_fscore"] = 2 * precision * recall / max(precision + recall, 1e-12)
    return figures


def kept(scene: Scene, truth: Truth, reach: float) -> float:
    """The share of an object's returns, clear of the ground, that `scene.obstacles` still stands for."""
    clear = truth.seen[truth.seen[:, 2] > truth.heights[0] + 1.5 * reach]
    return fraction(within(clear, scene.obstacles, 1.5 * reach)) if len(clear) else 1.0


class FreeSpace:
    """What one raw scan saw through, judged from its rays alone and independently of the pipeline."""

    def __init__(self, returns: Array, margin: float) -> None:
        returns = returns[returns.any(axis=1)]
        self._ranges, self._margin = np.linalg.norm(returns, axis=1), margin
        self._rays = KDTree(returns / self._ranges[:, None])

    def holds(self, points: Array) -> Array:
        """Which sensor-frame points have six rays within 0.6 degrees, all ending over `margin` behind them."""
        ranges = np.linalg.norm(points, axis=1, keepdims=True)
        angles, rays = self._rays.query(points / ranges, k=6)
        return np.asarray(((angles < np.radians(0.6)) & (self._ranges[rays] > ranges + self._margin)).all(axis=1))


def calibration(pairs: Sequence[tuple[float, float]]) -> list[Figures]:
    """Mean confidence and mean IoU reached, in bins of a tenth of confidence."""
    confidence, iou = np.array(pairs).reshape(-1, 2).T
    bins = np.minimum(confidence * 10, 9).astype(int)
    return [
        {
            "confidence": round(confidence[bins == k].mean(), 3),
            "iou": round(iou[bins == k].mean(), 3),
            "count": int((bins == k).sum()),
        }
        for k in np.unique(bins)
    ]
