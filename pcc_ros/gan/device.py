"""Where the networks run."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from typing import Any

import torch

from pcc_ros.config import DEVICES
from pcc_ros.errors import InputError

_NVIDIA_SIGNS = (Path("/dev/nvidiactl"), Path("/etc/nv_tegra_release"))


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA when torch can use it, and else the CPU."""
    if name not in DEVICES:
        raise InputError(f"device is {name!r}; choose one of {', '.join(DEVICES)}")
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError(
            f"device is 'cuda', but torch {torch.__version__} finds no CUDA device; "
            "install a CUDA build of torch and the NVIDIA driver, or choose auto or cpu"
        )
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def idle_gpu(signs: Iterable[Path] = _NVIDIA_SIGNS) -> str:
    """Advice, if this machine has an NVIDIA GPU that torch cannot use; else nothing."""
    if torch.cuda.is_available() or not any(sign.exists() for sign in signs):
        return ""
    cause = (
        f"is built for CUDA {torch.version.cuda}, which the driver does not serve"
        if torch.version.cuda
        else "is a CPU build"
    )
    remedy = "install a matching torch (on a Jetson, NVIDIA's own)"
    return f"there is an NVIDIA GPU, but torch {torch.__version__} {cause}; {remedy}"


def device_name(device: torch.device) -> str:
    """For reports."""
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"cpu, {torch.get_num_threads()} threads"


@cache
def _has_bfloat16(device: torch.device) -> bool:
    """Where it is emulated, bfloat16 is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    info = Path("/proc/cpuinfo")
    return device.type == "cpu" and info.exists() and "avx512_bf16" in info.read_text()


def mixed_precision(device: torch.device, wanted: bool = True) -> AbstractContextManager[Any]:
    """For training: lets wide layers run in bfloat16, where that is quicker."""
    return torch.autocast(device.type, torch.bfloat16, wanted and _has_bfloat16(device), cache_enabled=False)
