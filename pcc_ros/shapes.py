"""The paper's task: one object at a time, completed or drawn from noise."""

from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.gan.device import choose_device
from pcc_ros.gan.objects.base import ShapeModel
from pcc_ros.gan.objects.ours import ObjectModel
from pcc_ros.gan.objects.placing import place
from pcc_ros.gan.objects.refiner import Refiner
from pcc_ros.gan.objects.running import draw_from_noise, draw_shapes, network_input, refined_shape
from pcc_ros.gan.weights import SHIPPED_OBJECT, SHIPPED_REFINER, load_weights
from pcc_ros.geometry import checked_points
from pcc_ros.sampling import farthest_points, rows

POINTS = 2048
FITTED_RADIUS = 0.6
_MIN_POINTS, _MAX_SHAPES = 16, 10_000
_NEIGHBOURS, _OUTLIER = 16, 3.0
_WEIGHTS, _MEASURED_WEIGHT = (0.2, 1.7), 3.0
_REACH = (0.25, 1.1)  # of the farthest point, for a scan that counts as framed by the unit sphere

Weights = str | PathLike[str] | None


def frame_of(points: Array) -> tuple[Array, float]:
    """The centre and unit of length in which a scan goes to the network.

    A scan that already fills part of the unit sphere stays as it is. Any other is centred on its own box.
    """
    if len(points) < _MIN_POINTS or not np.ptp(points, axis=0).any():
        raise InputError(f"the scan has {len(np.unique(points, axis=0))} distinct points; give at least {_MIN_POINTS}")
    points = points.astype(float)
    if _REACH[0] <= np.linalg.norm(points, axis=1).max() <= _REACH[1]:
        return np.zeros(3), 1.0
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    return centre, float(np.linalg.norm(points - centre, axis=1).max()) / FITTED_RADIUS


def fuse_shape(generated: Array, partial: Array) -> Array:
    """The paper's last steps: (POINTS, 3) of the scan and the generated points together, without outliers.

    Farthest point sampling favours whatever strays, so it is weighted: most for measured points, and least for
    generated ones with few neighbours, where the generator was unsure.
    """
    seen, new = network_input(partial, min(len(partial), 2 * POINTS)), rows(generated, 4 * POINTS)
    both = np.concatenate([new, seen], axis=1)
    spacing = np.asarray(KDTree(both.T).query(new.T, _NEIGHBOURS)[0]).mean(axis=1) + 1e-6
    weights = np.clip((np.median(spacing) / spacing) ** 2, *_WEIGHTS) * (spacing < _OUTLIER * np.quantile(spacing, 0.9))
    weights = np.r_[weights, np.full(seen.shape[1], _MEASURED_WEIGHT)].astype(np.float32)
    chosen = farthest_points(both, 1e3 * weights, POINTS, 0.0, weights)
    return np.ascontiguousarray(both.T[np.resize(chosen, POINTS)])


@lru_cache(maxsize=4)
def _loaded(path: Path, version: tuple[int, int] | None, device: torch.device) -> ShapeModel | Refiner:
    model = load_weights(path)
    if not isinstance(model, ShapeModel | Refiner):
        raise InputError(f"{path} holds a scene model; give weights from `pcc train --model object` or `paper`")
    return model.to(device)


def _load(weights: Weights, device: str) -> ShapeModel | Refiner:
    """A file is read again only if it changes."""
    path = Path(weights).expanduser().resolve() if weights else SHIPPED_OBJECT
    version = (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None
    return _loaded(path, version, choose_device(device))


def shape_model(weights: Weights = None, device: str = "auto") -> ShapeModel:
    """The single-object model in `weights`. If that holds a refiner or is not given, the shipped one."""
    model = _load(weights, device)
    return model if isinstance(model, ShapeModel) else shape_model(None, device)


def _refiner(weights: Weights, device: str) -> Refiner:
    model = _load(weights, device)
    return model if isinstance(model, Refiner) else _refiner(SHIPPED_REFINER, device)


def complete_shape(partial: ArrayLike, weights: Weights = None, device: str = "auto") -> Array:
    """The (2048, 3) float32 whole of an upright object, from (N, 3) points of a part of it.

    It does best when the whole object is centred in the unit sphere and fills it. Points that reach beyond that
    sphere may be in any unit and place, and the result is in the same.
    """
    points = checked_points(partial)
    points = points[np.isfinite(points).all(axis=1)]
    centre, scale = frame_of(points)
    framed = (points - centre) / scale
    if isinstance(model := shape_model(weights, device), ObjectModel):
        measured = network_input(framed, min(len(framed), 2 * POINTS)).T
        whole = place(refined_shape(model, _refiner(weights, device), framed), measured, POINTS)
    else:
        whole = fuse_shape(draw_shapes(model, [framed])[0], framed)
    return np.asarray(whole * scale + centre, np.float32)


def generate_shapes(count: int, seed: int = 0, weights: Weights = None, device: str = "auto") -> Array:
    """(count, N, 3) new shapes in the unit sphere."""
    if not 1 <= count <= _MAX_SHAPES:
        raise InputError(f"count is {count}; give 1 to {_MAX_SHAPES}, and another seed for more")
    model = shape_model(weights, device)
    if not model.noise_size:
        raise InputError(f"{weights} holds a supervised model, which takes no noise; give an object or paper model")
    return draw_from_noise(model, count, seed)
