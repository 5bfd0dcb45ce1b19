"""Points in text, as scanners and spreadsheets save it."""

import re
from collections.abc import Iterator

import numpy as np

from pcc_ros.arrays import Array

_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
_COMMA_DECIMALS = re.compile(r"[-+]?\d+(,\d+)?(e[-+]?\d+)?(\s+[-+]?\d+(,\d+)?(e[-+]?\d+)?){2,}", re.IGNORECASE)
_COLUMN = re.compile(r"\W*(?:.*[._:\s])?([xyz])[\s_(\[/]*(?:in\s)?(mm|cm|m|km|ft|in|[a-z]+(?=[)\]]))?[)\]]*")
METRES = {None: 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048, "in": 0.0254}
_HEAD = 200  # lines in which the data must start


def _separator(line: str) -> str | None:
    """None stands for any run of white space."""
    for mark in ";|\t":
        if line.count(mark) >= 2:
            return mark
    return "," if line.count(",") >= 2 and not _COMMA_DECIMALS.fullmatch(line.strip()) else None


def _cells(line: str, separator: str | None) -> list[str]:
    if separator == "," and '"' in line:  # a quoted cell may hold a decimal comma
        return [cell.strip('" ') for cell in re.split(r',(?=(?:[^"]*"[^"]*")*[^"]*$)', line)]
    return [cell.strip("\"' \t\xa0") for cell in line.split(separator)]


def _is_data(line: str) -> bool:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in _cells(line, _separator(line))) >= 3


def _named_columns(line: str) -> tuple[list[int], list[float]] | None:
    """Where x, y and z are, and their units in metres, if this line is a header."""
    line = re.sub(r"\s+(?=[(\[])", "", line.lower().strip("#/ "))
    found: dict[str, tuple[int, int, str | None]] = {}
    for index, cell in enumerate(_cells(line, _separator(line))):
        if name := _COLUMN.fullmatch(cell):  # a plain x wins over normal_x
            found[name[1]] = min(found.get(name[1], (999, 0, None)), (name.start(1), index, name[2]))
    if len(found) < 3:
        return None
    if unknown := [unit for _, _, unit in found.values() if unit not in METRES and not str(unit).startswith("met")]:
        raise ValueError(f"its header gives the unit {unknown[0]!r}, which is not one of m, cm, mm, km, ft and in")
    return [found[axis][1] for axis in "xyz"], [METRES.get(found[axis][2], 1.0) for axis in "xyz"]


def _unit_row(line: str, columns: list[int]) -> list[float] | None:
    """The units in metres, if this line under the header gives them."""
    names = [cell.strip("()[]") for cell in _cells(line.lower(), _separator(line))]
    if len(names) > max(columns) and all(names[k] in METRES for k in columns):
        return [METRES[names[k]] for k in columns]
    return None


def _values(lines: list[tuple[int, str]], columns: list[int]) -> Iterator[float]:
    separator, marks = _separator(lines[0][1]), set[str]()
    width = len(_cells(lines[0][1], separator))
    for number, line in lines:
        cells = _cells(line, separator)
        try:
            # Without a separator to hold its place, a missing value would shift the others.
            if len(cells) != width and (separator is None or any(cells[width:])):
                raise ValueError
            wanted = [cells[k] for k in columns]
            yield from (float(cell.replace(",", ".").replace("\u2212", "-") or "nan") for cell in wanted)
        except (ValueError, IndexError):
            raise ValueError(f"line {number}, {line[:60]!r}, is not a point like the lines before it") from None
        marks.update(mark for mark in ",." if any(mark in cell for cell in wanted))
        if len(marks) == 2:
            raise ValueError(f"by line {number} it has used both , and . in numbers, so one may separate thousands")


def read_table(content: bytes) -> Array:
    """(N, 3) metres, from the columns headed x, y and z, or else the first three."""
    text = content.decode("utf-8-sig", "replace")
    if "\0" in text:
        raise ValueError("it is UTF-16 or binary, and not UTF-8 text")
    lines = [(number, line) for number, line in enumerate(text.splitlines(), start=1) if line.strip(' \t,;|"\x1a')]
    head, header, first = lines[:_HEAD], None, None
    for k, (_, line) in enumerate(head):
        if named := _named_columns(line):
            header, first = named, k + 1
            break
    if first is None:
        first = next((k for k, (_, line) in enumerate(head) if _is_data(line) and line.lstrip()[0] not in "#/"), None)
    if first is None:
        raise ValueError("no line near its top holds three numbers")
    rows = [(number, line) for number, line in lines[first:] if not line.lstrip().startswith(("#", "//"))]
    columns, units = header or ([0, 1, 2], [1.0] * 3)
    if header and rows and (below := _unit_row(rows[0][1], columns)):
        rows, units = rows[1:], below
    if not rows:
        return np.empty((0, 3))
    points = np.fromiter(_values(rows, columns), float).reshape(-1, 3)
    cells, above = _cells(rows[0][1], _separator(rows[0][1])), head[first - 1][1] if first else ""
    titles = _cells(above.strip("#/ "), _separator(above))
    if header is not None and any(cells[len(titles) :]):
        raise ValueError(f"line {rows[0][0]}, {rows[0][1][:60]!r}, has more values than its header has names")
    if header is None and len(cells) > 3 and len(points) > 2 and (np.diff(points[:, 0]) == 1).all():
        raise ValueError("its first column counts the rows, and may not be x; add a header that names x, y and z")
    if header is None and _separator(above) and len(list(filter(None, titles))) == len(cells):
        raise ValueError(f"its header {above[:60]!r} does not name x, y and z")
    return np.asarray(points * units)
