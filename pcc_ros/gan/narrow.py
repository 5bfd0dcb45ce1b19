"""The scene model with 16-bit weights, for inference. A frame's small batches are bound by reading the weights."""

from copy import deepcopy
from functools import reduce
from typing import cast

import torch
from torch import Tensor, nn

from pcc_ros.gan.batches import Function
from pcc_ros.gan.networks import Model


class _Half(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers.half()

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = self.layers(values.half()).float()
        return result


def _linear(layer: nn.Linear) -> Function:
    """On FBGEMM if that is there: half-precision weights, as they are stored, with float32 sums."""
    if not _has_fbgemm():
        return layer.forward
    weights = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)
    apply_to = torch.ops.quantized.linear_dynamic_fp16.default
    return lambda values: cast(Tensor, apply_to(values, weights))


def _bare(module: nn.Module) -> Function:
    """The module as a plain function, and its parts as plain attributes, without torch's hooks and look-ups.

    Those cost as much as the arithmetic does, on a frame's few rows.
    """
    if isinstance(module, nn.Linear):
        return _linear(module)
    if isinstance(module, nn.LayerNorm):
        arguments = module.normalized_shape, module.weight, module.bias, module.eps
        return lambda values: torch.layer_norm(values, *arguments)
    if isinstance(module, nn.ReLU):
        return torch.relu
    if isinstance(module, nn.Sequential | nn.Dropout):
        steps = [_bare(child) for child in module.children()]
        return lambda values: reduce(lambda given, step: step(given), steps, values)
    vars(module).update({name: _bare(child) for name, child in module.named_children()})
    vars(module).update(module.named_buffers(recurse=False))
    return module.forward


def narrowed(model: Model, device: torch.device) -> Model:
    """A copy on `device`. On a GPU the wide layers also sum in half precision; what gives lengths never does."""
    model = deepcopy(model).to(device)
    if device.type == "cuda":
        for owner, name in ((model.encoder, "body"), (model.generator, "body"), (model.generator, "patches")):
            setattr(owner, name, _Half(getattr(owner, name)))
    elif device.type == "cpu":
        for part in model.children():
            _bare(part)
    return model


def _has_fbgemm() -> bool:
    """Not on Arm, nor on the oldest x86 processors."""
    backends = torch.backends
    served = backends.quantized.engine in ("x86", "fbgemm") and backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return served and hasattr(torch.ops.quantized, "linear_prepack_fp16")
