"""The scene model with 16-bit weights, for inference. A frame's small batches are bound by reading the weights."""

from copy import deepcopy

import torch
from torch import Tensor, nn

from pcc_ros.gan.networks import Model


class _Packed(nn.Module):
    """A linear layer on FBGEMM: half-precision weights, as they are stored, with float32 sums."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weights = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)
        self._apply_to = torch.ops.quantized.linear_dynamic_fp16.default

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = self._apply_to(values, self._weights)
        return result


class _Half(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers.half()

    def forward(self, values: Tensor) -> Tensor:
        result: Tensor = self.layers(values.half()).float()
        return result


def _pack(module: nn.Module) -> None:
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, _Packed(child))
        _pack(child)


def narrowed(model: Model, device: torch.device) -> Model:
    """A copy on `device`. On a GPU the wide layers also sum in half precision; what gives lengths never does."""
    model = deepcopy(model).to(device)
    if device.type == "cuda":
        for owner, name in ((model.encoder, "body"), (model.generator, "body"), (model.generator, "patches")):
            setattr(owner, name, _Half(getattr(owner, name)))
    elif device.type == "cpu" and _has_fbgemm():
        _pack(model)
    return model


def _has_fbgemm() -> bool:
    """Not on Arm, nor on the oldest x86 processors."""
    backends = torch.backends
    served = backends.quantized.engine in ("x86", "fbgemm") and backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return served and hasattr(torch.ops.quantized, "linear_prepack_fp16")
