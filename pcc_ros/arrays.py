"""Array types, and the decorators that compile kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from pcc_ros.kernel_cache import cache_folder

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Reordering lets loops vectorise. NaN and infinity keep their meaning, so kernels can test for them.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# A callee that stood apart would be optimised twice over in the cache, and round otherwise than when just compiled.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": _FAST_MATH, "forceinline": True}


def _compiled(function: Function, **options: Any) -> Function:
    folder, users_own = cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder or "")  # numba reads it now, and other packages keep their own
    try:
        return cast(Function, numba.njit(cache=folder is not None, **_OPTIONS, **options)(function))
    finally:
        numba.config.CACHE_DIR = users_own


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels release the GIL and do not check bounds."""
    return _compiled(function)


def inlined(function: Function) -> Function:
    """A kernel for inner loops. It can neither make nor return an array, and so needs no atomic reference counts."""
    return _compiled(function, _nrt=False)


def frozen(array: Array) -> Array:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


NO_POINTS = frozen(np.empty((0, 3)))


@inlined
def less(a: np.float32, b: np.float32) -> np.float32:
    """`min`, without its search for NaN."""
    return a if a < b else b


@kernel
def sort_by_label(labels: Array, count: int) -> tuple[Array, Array]:
    """A counting sort: `order[starts[k]:starts[k + 1]]` are the indices with label k. Negative labels are left out."""
    starts = np.zeros(count + 1, np.int64)
    for label in labels:
        if label >= 0:
            starts[label + 1] += 1
    starts = np.cumsum(starts)
    order, filled = np.empty(starts[-1], np.int64), starts[:-1].copy()
    for i, label in enumerate(labels):
        if label >= 0:
            order[filled[label]] = i
            filled[label] += 1
    return order, starts


@kernel
def take_rows(points: Array, indices: Array) -> Array:
    """`points[indices]` of (N, 3) float64 points, which numba's own indexing does slowly."""
    taken = np.empty((len(indices), 3))
    for k, i in enumerate(indices):
        taken[k, 0], taken[k, 1], taken[k, 2] = points[i, 0], points[i, 1], points[i, 2]
    return taken


@kernel
def hash_table(most: int) -> Array:
    """An empty table for up to `most` keys. A slot holds a key's number, from 1, or else 0."""
    return np.zeros(4 << int(np.log2(max(most, 1))), np.uint32)


@inlined
def slot_of(table: Array, keys: Array, key: int) -> np.uint64:
    """The slot that holds `key`, or the free one where it belongs. `keys` lists the keys by their numbers."""
    slot = ((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)) * np.uint64(len(table))) >> np.uint64(32)
    while table[slot] and keys[table[slot]] != key:
        slot = np.uint64(slot + np.uint64(1)) & np.uint64(len(table) - 1)
    return slot
