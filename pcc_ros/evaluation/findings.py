"""What an experiment gives: tables, and plots of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

Table = dict[str, dict[str, Any]]
Panels = Mapping[tuple[str, str], Mapping[str, tuple[Sequence[Any], Sequence[float]]]]  # axis titles: label: x and y


class Findings(NamedTuple):
    """Both by name."""

    tables: dict[str, Table]
    figures: dict[str, Figure]


def _grid(count: int, columns: int) -> tuple[Figure, list[Any]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((4.2 * columns, 3.3 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, k + 1) for k in range(count)]


def curves(panels: Panels, columns: int = 3, log: str = "") -> Figure:
    """Lines. `log` names the logarithmic axes."""
    figure, grid = _grid(len(panels), columns)
    for axes, ((across, up), lines) in zip(grid, panels.items(), strict=True):
        for label, (xs, ys) in lines.items():
            axes.plot(xs, ys, marker="o" if len(xs) < 12 else "", markersize=4, label=label)
        axes.set(xlabel=across, ylabel=up, **{f"{axis}scale": "log" for axis in log})
        if any(lines):
            axes.legend(fontsize=8)
    return figure


def bars(table: Mapping[str, Mapping[str, Any]], columns: Sequence[str]) -> Figure:
    """One panel for each of a table's `columns`."""
    figure, grid = _grid(len(columns), 4)
    for axes, column in zip(grid, columns, strict=True):
        values = [row.get(column, np.nan) for row in table.values()]
        axes.bar_label(axes.barh(list(table), values), fmt="%.3g", padding=2, fontsize=8)
        axes.set(xlabel=column, xmargin=0.2)
        axes.invert_yaxis()
        axes.tick_params(labelleft=axes is grid[0])
    return figure
