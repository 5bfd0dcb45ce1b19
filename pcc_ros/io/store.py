"""Arrays on disk: safetensors with a format name, a version and a checksum. Loading runs no code."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError

Format = tuple[str, int]  # name and version


def _checksum(arrays: Mapping[str, Array]) -> str:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"


def save_arrays(path: Path, arrays: Mapping[str, Array], kind: Format, notes: Mapping[str, Any] | None = None) -> None:
    """Write `arrays` and JSON `notes`. The file appears whole or not at all."""
    metadata = {
        "format": kind[0],
        "version": str(kind[1]),
        "crc32": _checksum(arrays),
        "notes": json.dumps(notes or {}),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(save({name: np.array(array, order="C") for name, array in arrays.items()}, metadata))
    partial.replace(path)


def load_arrays(path: Path, kind: Format) -> tuple[dict[str, Array], dict[str, Any]]:
    """The arrays and notes of a file of the format `kind`, at that version or an earlier one."""
    return load_stored(path, kind)[:2]


def load_stored(path: Path, kind: Format) -> tuple[dict[str, Array], dict[str, Any], int]:
    """The same, and the file's version."""
    if not path.is_file():
        raise InputError(f"{path} does not exist; give the path of a {kind[0]} file")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != kind[0]:
                raise InputError(f"{path} holds {metadata.get('format', 'unknown data')}; give a {kind[0]} file")
            if metadata.get("version") not in [str(version) for version in range(1, kind[1] + 1)]:
                raise InputError(
                    f"{path} has format version {metadata.get('version')}, and this release reads up to {kind[1]}; "
                    "upgrade pcc_ros"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        notes = json.loads(metadata["notes"])
    except (SafetensorError, json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged or is not safetensors ({error}); restore it from its source") from error
    if metadata.get("crc32") != _checksum(arrays):
        raise InputError(f"{path} is damaged: its checksum does not match; restore it from its source")
    return arrays, notes, int(metadata["version"])
