"""Mesh files, and a user's folder of them with their sizes."""

import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import trimesh

from pcc_ros.arrays import Array
from pcc_ros.errors import InputError
from pcc_ros.io.files import MAX_BYTES
from pcc_ros.io.tables import METRES

SUFFIXES = (".off", ".ply", ".obj", ".stl")
SIZES_FILE = "sizes.csv"
_MEASURES = ("length", "width", "height")
_PLAUSIBLE = (0.05, 20.0)  # metres, for an object's longest side
_POSITIVE = re.compile(r"(?=[0.,]*[1-9])[0-9]*[.,]?[0-9]+(e[-+]?[0-9]{1,2})?", re.IGNORECASE)
_HEADING = re.compile(r"(file|up|length|width|height)(?:[\s_]*(?:name|axis))?(?:[\s_(\[]+(?:in\s)?([a-z]+))?[)\]]?")


class _Size(NamedTuple):
    metres: Array  # length, width and height; NaN where not given
    y_up: bool


def parse_mesh(content: bytes, name: str) -> Array:
    """The (T, 3, 3) triangles of a mesh file's content. `name` ends in its suffix."""
    try:
        mesh: Any = trimesh.load(
            io.BytesIO(content), Path(name).suffix[1:].lower(), force="mesh", process=False, skip_materials=True
        )
        triangles = np.asarray(mesh.vertices)[mesh.faces]
        if not len(triangles) or not np.isfinite(triangles).all():
            raise ValueError("it has no faces, or a vertex that is not finite")
    except Exception as error:  # trimesh's readers raise whatever a damaged file happens to cause
        raise InputError(f"{name} is not a valid mesh ({error}); export it again, or remove it") from error
    return np.asarray(triangles)


def _table(path: Path) -> tuple[dict[str, tuple[int, str | None]], list[list[str]]]:
    """Each known heading's column and unit, and the rows under the headings."""
    lines = path.read_text("utf-8-sig", "replace").replace("\xa0", " ").splitlines()
    for number, line in enumerate(lines):
        for separator in ",;\t|":
            cells = [_HEADING.fullmatch(cell.strip("\"' ").lower()) for cell in line.split(separator)]
            columns = {cell[1]: (k, cell[2]) for k, cell in enumerate(cells) if cell}
            if "file" in columns and len(columns) > 1:
                rows = csv.reader(lines[number + 1 :], delimiter=separator, skipinitialspace=True)
                filled = [row for row in ([cell.strip() for cell in row] for row in rows) if any(row)]
                if long := [row for row in filled if any(row[len(cells) :])]:
                    raise InputError(f"{path} has more values than headings in {long[0]}; quote any decimal commas")
                return columns, [row + [""] * len(cells) for row in filled]
    raise InputError(f"{path} has no headings in UTF-8; start it with file, and some of {', '.join(_MEASURES)} and up")


def _read_sizes(path: Path) -> dict[str, _Size]:
    (columns, rows), sizes = _table(path), dict[str, _Size]()
    for row in rows:
        name, up = row[columns["file"][0]].lower(), row[columns["up"][0]].lower() if "up" in columns else ""
        metres = np.full(3, np.nan)
        if name in ("", "-"):
            raise InputError(f"{path} has the row {[*filter(None, row)]} without a file; name it, or remove it")
        for k, measure in enumerate(_MEASURES):
            column, unit = columns.get(measure, (-1, None))
            if text := row[column]:
                if unit not in METRES or not _POSITIVE.fullmatch(text):
                    raise InputError(
                        f"{path} gives {name} the {measure} {text!r} {unit or 'm'}; give a number above 0, in metres "
                        "or under a heading such as height (cm)"
                    )
                if unit in ("mm", "cm") and re.fullmatch(r"[1-9]\d?[.,]\d{3}", text):
                    raise InputError(
                        f"{path} gives {name} {text!r} {unit}, where the mark may separate thousands; drop it"
                    )
                metres[k] = float(text.replace(",", ".")) * METRES[unit]
        if up not in ("", "y", "z") or name in sizes:
            raise InputError(f"{path} lists {name} twice, or with the up axis {up!r}; list it once, with y or z")
        sizes[name] = _Size(metres, up == "y")
    return sizes


def _sized(triangles: Array, size: _Size) -> Array:
    """Upright and in metres. The measures that are not given keep their proportion to those that are."""
    triangles = triangles[:, :, [0, 2, 1]] * (1, -1, 1) if size.y_up else triangles
    extent = np.ptp(triangles, axis=(0, 1))
    scale = size.metres[[0, 1, 2] if extent[0] >= extent[1] else [1, 0, 2]] / np.maximum(extent, 1e-30)
    given = ~np.isnan(scale)
    return np.asarray(triangles * np.where(given, scale, scale[given].mean() if given.any() else 1.0))


def own_meshes(folder: Path) -> list[Array]:
    """The (T, 3, 3) triangles of every mesh in a folder, with z up and in metres, as its `sizes.csv` says."""
    files = sorted(path for path in folder.rglob("*") if not path.name.startswith(".")) if folder.is_dir() else []
    paths = [path for path in files if path.suffix.lower() in SUFFIXES]
    if not paths:
        raise InputError(f"{folder} holds no meshes; give a folder of {', '.join(SUFFIXES)} files")
    table = next((path for path in files if path.name.lower() == SIZES_FILE and path.parent == folder), None)
    sizes, meshes = _read_sizes(table) if table else {}, []
    names = {
        path: (path.relative_to(folder).as_posix().lower(), path.name.lower(), path.stem.lower()) for path in paths
    }
    if stray := sizes.keys() - {name for each in names.values() for name in each}:
        raise InputError(f"{table} lists {min(stray)!r}, which is no mesh in {folder}; correct or remove that row")
    for path in paths:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} has {path.stat().st_size:,} bytes; simplify it to at most {MAX_BYTES:,}")
        listed = [sizes[name] for name in set(names[path]) if name in sizes] or [_Size(np.full(3, np.nan), False)]
        if len(listed) > 1:
            raise InputError(f"{table} lists {path.name} twice; keep one row, and give each mesh its own name")
        meshes.append(_sized(parse_mesh(path.read_bytes(), str(path)), listed[0]))
        extent = np.ptp(meshes[-1], axis=(0, 1))
        if not (_PLAUSIBLE[0] <= extent.max() <= _PLAUSIBLE[1] and extent.min() > 0):
            raise InputError(
                f"{path} would measure {extent.round(3).tolist()} m; give a solid, and its true length, width or "
                f"height in {folder / SIZES_FILE}"
            )
    return meshes
