"""Reports as text."""

from collections.abc import Iterator, Mapping
from typing import Any


def _table(rows: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [["", *columns], *([name, *(str(row.get(column, "")) for column in columns)] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for line in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()


def lines(report: Mapping[str, Any]) -> Iterator[str]:
    """Names and values, with rows of figures set as tables."""
    for name, value in report.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = {str(number): row for number, row in enumerate(value, start=1)}
        if not isinstance(value, dict):
            yield f"{name}: {value}"
            continue
        is_table = value and all(
            isinstance(row, dict) and not any(isinstance(v, dict) for v in row.values()) for row in value.values()
        )
        yield f"{name}:"
        yield from (f"  {line}" for line in (_table(value) if is_table else lines(value)))
