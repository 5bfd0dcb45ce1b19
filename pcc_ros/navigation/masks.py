"""Predictions as a mask for nav2's `KeepoutFilter`, which takes the greater of the mask and the costmap.

The filter has two catches. It refreshes only a window of the mask's size, so the mask takes the geometry of
the costmap. And it overwrites unknown cells, so the mask stays off them.
"""

from typing import NamedTuple

import numpy as np

from pcc_ros.arrays import Array
from pcc_ros.geometry import inverse
from pcc_ros.navigation.grid import UNKNOWN
from pcc_ros.navigation.raster import Window

MAX_MASK = 90  # nav2 scales 100 to lethal, and this to 229: dear, and below the 253 at which it refuses a cell
MAX_CELLS = 100_000_000


class Reference(NamedTuple):
    """A map or a costmap."""

    frame: str
    window: Window
    values: Array  # int8; -1 is unknown


def empty_mask(reference: Reference) -> Array:
    """The mask that withdraws every prediction."""
    return np.full(reference.window.shape, UNKNOWN, np.int8)


def mask_for(reference: Reference, costs: Array, window: Window, reference_from_world: Array) -> Array:
    """`costs`, from 0 to 1 in a `window` of the world, on the known cells of `reference`; -1 elsewhere."""
    mask, (rows, columns) = empty_mask(reference), (np.flatnonzero(costs.any(axis=axis)) for axis in (1, 0))
    if len(rows) == 0:
        return mask
    corners = window.to_metres(
        np.array([(x, y) for x in (columns[0], columns[-1] + 1) for y in (rows[0], rows[-1] + 1)])
    )
    cells = reference.window.to_cells(corners @ reference_from_world[:2, :2].T + reference_from_world[:2, 3])
    (x0, y0), (x1, y1) = np.clip([np.floor(cells.min(axis=0)), np.ceil(cells.max(axis=0))], 0, mask.shape[::-1]).astype(
        int
    )
    if x1 > x0 and y1 > y0:
        corner = reference.window.to_metres(np.array([x0, y0]))
        part = Window((corner[0], corner[1]), reference.window.resolution, (y1 - y0, x1 - x0))
        values = part.resample((costs * MAX_MASK).astype(np.int8), window, inverse(reference_from_world), 0)
        mask[y0:y1, x0:x1] = np.where((values > 0) & (reference.values[y0:y1, x0:x1] != UNKNOWN), values, UNKNOWN)
    return mask


def was_cleared(before: Reference, now: Reference) -> bool:
    """Whether cells of a costmap have turned unknown. Under the mask that cannot be seen, so it must be lifted."""
    unknown = now.values == UNKNOWN
    if before.frame != now.frame or not unknown.any():
        return False
    return bool((now.window.resample(before.values, before.window, np.eye(4), UNKNOWN)[unknown] != UNKNOWN).any())
