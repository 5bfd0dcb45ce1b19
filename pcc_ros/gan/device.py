"""Where the networks run."""

import torch

from pcc_ros.config import DEVICES
from pcc_ros.errors import InputError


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
