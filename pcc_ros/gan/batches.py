"""A network as a function from rows of numbers to rows of numbers, with as little overhead as each device allows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcc_ros.arrays import Array

Function = Callable[[Tensor], Tensor]

_CUDA_SIZES = (16, 64, 256)  # rows; a recorded graph has one size


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    source: Tensor  # both pinned, on the host
    result: Tensor


@torch.inference_mode()
def _record(function: Function, size: int, width: int, device: torch.device) -> _Recording:
    """One graph of the copy in, every kernel, and the copy out."""
    source, stream = torch.zeros(size, width).pin_memory(), torch.cuda.Stream(device)
    with torch.cuda.stream(stream):  # a first run lets the libraries set themselves up, which a graph cannot hold
        result = function(source.to(device)).contiguous().cpu().pin_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        result.copy_(function(source.to(device, non_blocking=True)).contiguous(), non_blocking=True)
    return _Recording(graph, source, result)


class Batched:
    """Runs `function` on any number of float32 rows of one `width`."""

    def __init__(self, function: Function, width: int, device: torch.device) -> None:
        self._function, self._device = function, device
        self._recordings = [_record(function, size, width, device) for size in _CUDA_SIZES if device.type == "cuda"]

    def __call__(self, rows: Array) -> Array:
        """A new array, with a row for each of `rows`."""
        if not self._recordings:
            # Without the second, torch asks each packed weight for an override, and a slow C++ exception says no.
            with torch.inference_mode(), torch._C.DisableTorchFunctionSubclass():
                return self._function(torch.as_tensor(rows, device=self._device)).numpy(force=True)
        most = _CUDA_SIZES[-1]
        return np.concatenate([self._replay(rows[first : first + most]) for first in range(0, max(len(rows), 1), most)])

    @torch.inference_mode()
    def _replay(self, rows: Array) -> Array:
        graph, source, result = next(each for each in self._recordings if len(each.source) >= len(rows))
        source.numpy()[: len(rows)] = rows
        graph.replay()
        torch.cuda.current_stream(self._device).synchronize()
        return result.numpy()[: len(rows)].copy()
