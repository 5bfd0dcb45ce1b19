"""Cloud files: PCD, PLY, KITTI `.bin`, `.npy` and text in, PCD and PLY out."""

import io
import math
import struct
from collections.abc import Callable
from itertools import islice
from os import PathLike
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from pcc_ros.arrays import Array
from pcc_ros.config import MAX_POINTS
from pcc_ros.errors import InputError, needs_extra
from pcc_ros.geometry import checked_points
from pcc_ros.io.tables import read_table

MAX_BYTES = 2 << 30
WRITABLE = (".pcd", ".ply")
_PLY_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"},
    **{"float": "f4", "double": "f8", "float32": "f4", "float64": "f8"},
    **{f"{kind}{8 * size}": f"{kind[0]}{size}" for kind in ("int", "uint") for size in (1, 2, 4, 8)},
}


def _xyz(records: Array) -> Array:
    names = {name.lower(): name for name in records.dtype.names or ()}
    if not names.keys() >= {"x", "y", "z"}:
        raise ValueError(f"its fields are {', '.join(names)}, without x, y and z")
    return np.asarray(structured_to_unstructured(records[[names[axis] for axis in "xyz"]]))


def _check_count(found: int, promised: int) -> None:
    if found != promised:
        raise ValueError(f"its header promises {promised:,} points and it holds {found:,}")


def _read_pcd(content: bytes) -> Array:
    with needs_extra("reading PCD files"):
        from pypcd4.pypcd4 import MetaData, PointCloud

    # pypcd4 reads only version 0.7 with single spaces. The older headers differ only in what they leave out.
    stream, header = io.BytesIO(content), {"VERSION": ["0.7"]}
    for line in stream:
        key, *values = line.decode("utf-8-sig").split() or ["#"]
        if not key.startswith("#") and key.upper() not in ("VERSION", "VIEWPOINT"):
            header["FIELDS" if key.upper() == "COLUMNS" else key.upper()] = values
        if key.upper() == "DATA":
            break
    if missing := [key for key in ("FIELDS", "POINTS", "DATA") if not header.get(key)]:
        raise ValueError(f"its header has no {missing[0]} line")
    columns, encoding = len(header["FIELDS"]), header["DATA"][0].lower()
    usual = {"SIZE": ["4"] * columns, "TYPE": ["F"] * columns, "COUNT": ["1"] * columns, "WIDTH": header["POINTS"]}
    entries = usual | header | {"DATA": [encoding]}
    metadata = MetaData.parse_header([" ".join([key, *values]) for key, values in entries.items()])
    if metadata.points > MAX_POINTS or sum(metadata.count) > 4096:
        raise ValueError(f"it claims {metadata.points:,} points of {sum(metadata.count):,} values, past the limits")
    if metadata.points == 0:
        return np.empty((0, 3))
    if encoding == "ascii":
        records = np.loadtxt(stream, [(name, "f8") for name in metadata.build_dtype().names or ()], ndmin=1)
    else:
        records = PointCloud.from_fileobj(io.BytesIO(metadata.compose_header().encode() + stream.read())).pc_data  # type: ignore[arg-type]
    _check_count(len(records), metadata.points)
    return _xyz(records)


def _read_ply(content: bytes) -> Array:
    """Only the vertices are parsed. trimesh refuses a file for its faces, and plyfile's licence is the GPL."""
    stream, encoding, elements = io.BytesIO(content), "", list[tuple[str, int, list[list[str]]]]()
    for line in stream:
        key, *values = line.decode("utf-8-sig", "replace").lower().split() or [""]
        if key == "end_header":
            break
        if key == "format":
            encoding = values[0]
        elif key == "element":
            elements.append((values[0], int(values[1]), []))
        elif key == "property":
            elements[-1][2].append(values)
    else:
        raise ValueError("it has no end_header line")
    name, count, properties = next((each for each in elements if each[1]), ("vertex", 0, []))
    if count == 0:
        return np.empty((0, 3))
    if name != "vertex" or not 0 < count <= MAX_POINTS or any(each[0] not in _PLY_TYPES for each in properties):
        raise ValueError(f"it starts with {count:,} of {name}, not with up to {MAX_POINTS:,} vertices of plain numbers")
    if encoding == "ascii":
        rows = list(islice((line for line in stream if line.strip()), count))
        _check_count(len(rows), count)
        return _xyz(np.loadtxt(rows, [(field, "f8") for _, field in properties], ndmin=1))
    order = {"binary_little_endian": "<", "binary_big_endian": ">"}[encoding]
    layout = np.dtype([(field, order + _PLY_TYPES[kind]) for kind, field in properties])
    _check_count(min((len(content) - stream.tell()) // layout.itemsize, count), count)
    return _xyz(np.frombuffer(content, layout, count, stream.tell()))


def _read_kitti(content: bytes) -> Array:
    if len(content) % 16:
        raise ValueError(f"its {len(content):,} bytes are no whole number of points of four float32")
    rows = np.frombuffer(content, "<f4").reshape(-1, 4)
    # With another number of columns, coordinates take turns in the fourth, and some of those are negative.
    # With eight, every other row holds no coordinates, and so nothing negative.
    if (rows[:, 3] < 0).any() or (len(rows) > 60 and (rows[::2] < 0).mean() > 0.1 and not (rows[1::2] < 0).any()):
        raise ValueError("its values do not come in fours, so it is not KITTI's x, y, z and reflectance")
    return rows[:, :3]


def _read_npy(content: bytes) -> Array:
    stream = io.BytesIO(content)
    read_header = {1: np.lib.format.read_array_header_1_0}.get(
        np.lib.format.read_magic(stream)[0], np.lib.format.read_array_header_2_0
    )
    shape, _, kind = read_header(stream)
    if math.prod(shape) * kind.itemsize > len(content):
        raise ValueError(f"its header promises an array of shape {shape}, and the file is too short for that")
    array = np.load(io.BytesIO(content), allow_pickle=False)
    if array.dtype.names:
        return _xyz(array.ravel())
    if array.ndim not in (2, 3) or not 3 <= array.shape[-1] <= 32:
        raise ValueError(f"its shape is {array.shape}, not one row of x, y, z and perhaps more for each point")
    return np.asarray(array.reshape(-1, array.shape[-1])[:, :3])


READERS: dict[str, Callable[[bytes], Array]] = {
    **{".pcd": _read_pcd, ".ply": _read_ply, ".bin": _read_kitti, ".npy": _read_npy},
    **dict.fromkeys((".xyz", ".csv", ".tsv", ".txt", ".asc", ".pts"), read_table),
}


def read_cloud(path: str | PathLike[str]) -> Array:
    """The finite points of a cloud file, as (N, 3) float32. A PCD's viewpoint is not applied."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file; give the path of a cloud ({', '.join(READERS)})")
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path} has the unknown suffix {path.suffix!r}; give one of {', '.join(READERS)}")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} has {path.stat().st_size:,} bytes; thin or crop it to at most {MAX_BYTES:,}")
    try:
        points = checked_points(READERS[path.suffix.lower()](path.read_bytes()))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RuntimeError, EOFError, struct.error, TokenError) as error:
        raise InputError(f"{path} cannot be read: {error}. Mend it, or export it again") from error
    return points.compress(np.isfinite(points).all(axis=1), axis=0)


def write_cloud(path: Path, records: Array) -> None:
    """Write records that have x, y and z as binary PCD or PLY, by the suffix of `path`."""
    with needs_extra("writing cloud files"):
        import trimesh
        from pypcd4.pypcd4 import PointCloud

    names = records.dtype.names or ()
    if path.suffix.lower() == ".pcd":
        PointCloud.from_points([records[name] for name in names], names, [records.dtype[name] for name in names]).save(
            path
        )
    else:
        extra = {name: records[name] for name in names[3:]}
        trimesh.Trimesh(_xyz(records), vertex_attributes=extra, process=False).export(path, "ply")
