"""Pictures of scenes and plots of results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from pcc_ros.arrays import Array
from pcc_ros.geometry import about

COLOURS = {"ground": "#d5d5d5", "true shape": "#9fd6a8", "measured": "#1f5fa8", "predicted": "#f28a1c"}
_PATH_STYLES = ({"color": "#d62728", "linestyle": "--"}, {"color": "#157f3b"})
_OBLIQUE = about(0, -1.15) @ about(2, 0.7)
_MOST = 40_000  # points drawn of each kind


def draw_scene(
    path: Path, clouds: Mapping[str, Array], sensor: Array, paths: Mapping[str, Array] | None = None
) -> None:
    """Z-up clouds, named as in `COLOURS`, from above and in 3D. The far returns are left out of the view."""
    figure = Figure((13, 5.2), layout="constrained")
    above: Any = figure.add_subplot(1, 2, 1, title="From above", xlabel="x (m)", ylabel="y (m)", aspect="equal")
    oblique: Any = figure.add_subplot(1, 2, 2, title="In 3D", projection="3d", computed_zorder=False)
    near = [sensor[None], clouds["predicted"], clouds.get("true shape", sensor[None])]
    if "true shape" not in clouds and len(measured := np.concatenate([clouds["measured"], clouds["ground"]])):
        distance = np.linalg.norm(measured - sensor, axis=1)
        near.append(measured[distance <= np.quantile(distance, 0.7)])
    framed = np.concatenate([*near, *(np.c_[way, np.zeros(len(way))] for way in (paths or {}).values())])
    low, high = framed.min(axis=0), framed.max(axis=0)
    margin = (0.1 + 0.1 * (high - low).max()) * np.array([1, 1, 0.3])
    low, high = low - margin, high + margin
    for name, colour in COLOURS.items():
        if name in clouds:
            points = clouds[name][((clouds[name] > low) & (clouds[name] < high)).all(axis=1)]
            points = points[:: 1 + len(points) // _MOST]
            above.scatter(
                *points[:, :2].T, s=3, c=colour, linewidths=0, label=name, zorder=3 if name == "measured" else 2
            )
            oblique.scatter(*points.T, s=2.5, c=colour, linewidths=0, depthshade=False)
    for (name, way), style in zip((paths or {}).items(), _PATH_STYLES, strict=False):
        above.plot(*way.T, label=name, linewidth=2, zorder=4, **style)
        oblique.plot(*way.T, 0, linewidth=2, **style)
    above.plot(*sensor[:2], "k^", label="sensor", zorder=5)
    above.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    oblique.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    oblique.set_box_aspect(high - low, zoom=1.4)
    oblique.view_init(30, -75)
    oblique.set_axis_off()
    for artist in (*oblique.collections, *oblique.lines):
        artist.set_clip_on(False)
        artist.set_in_layout(False)
    legend = figure.legend(loc="outside lower center", ncols=7, frameon=False)
    for handle in legend.legend_handles:
        if handle is not None and hasattr(handle, "set_sizes"):
            handle.set_sizes([40])
    figure.savefig(path, dpi=110)


def draw_calibration(path: Path, curves: Mapping[str, Sequence[Mapping[str, float]]]) -> None:
    """Confidence against the footprint IoU that was reached, with the number of objects in each bin."""
    figure = Figure((5.2, 4.8), layout="constrained")
    axes = figure.add_subplot(xlabel="confidence", ylabel="footprint IoU reached", xlim=(0.45, 1), ylim=(0.3, 1))
    axes.plot((0, 1), (0, 1), ":", color="grey", label="calibrated")
    for name, bins in curves.items():
        axes.plot([each["confidence"] for each in bins], [each["iou"] for each in bins], "o-", label=name)
        for each in bins:
            axes.annotate(str(each["count"]), (each["confidence"], each["iou"]), (5, -10), textcoords="offset points")
    axes.legend()
    figure.savefig(path, dpi=110)


def draw_sweep(path: Path, sweep: Mapping[str, Sequence[Mapping[str, float]]]) -> None:
    """Conflicts against path length, over each rival's settings."""
    figure = Figure((6.4, 4.8), layout="constrained")
    axes = figure.add_subplot(xlabel="distance driven, over the oracle's", ylabel="plans through a true obstacle")
    for name, rows in sweep.items():
        style = "o-" if len(rows) > 1 else "*"
        axes.plot(
            [row["path_ratio"] for row in rows],
            [row["conflict_rate"] for row in rows],
            style,
            label=name,
            markersize=5 if len(rows) > 1 else 14,
        )
    axes.legend()
    figure.savefig(path, dpi=110)


def draw_replay(path: Path, report: Mapping[str, Any], series: Array) -> None:
    """Latency by stage, and `series` over time: rows of seconds, milliseconds and objects completed."""
    figure = Figure((13, 4), layout="constrained")
    stages, latency, objects = figure.subplots(1, 3)
    for percentile in ("p95", "p50"):
        stages.barh(
            list(report["latency_ms"]), [row[percentile] for row in report["latency_ms"].values()], label=percentile
        )
    stages.set(xlabel="milliseconds", title="Latency by stage")
    stages.invert_yaxis()
    stages.legend()
    for axes, column, title in ((latency, 1, "Latency of a frame (ms)"), (objects, 2, "Objects completed")):
        axes.plot(series[:, 0], series[:, column], ".-")
        axes.set(xlabel="seconds", title=title, ylim=(0, None))
    figure.savefig(path, dpi=100)


def gallery(rows: Mapping[str, Sequence[Array]], titles: Sequence[str] = ()) -> Figure:
    """Rows of (N, 3) clouds in the unit sphere, from one side and above, shaded by depth."""
    width = max(map(len, rows.values()))
    figure = Figure((1.5 * width + 0.3, 1.5 * len(rows) + 0.2), layout="constrained")
    for axes_row, (name, clouds) in zip(figure.subplots(len(rows), width, squeeze=False), rows.items(), strict=True):
        for axes in axes_row:
            axes.set(xlim=(-0.95, 0.95), ylim=(-0.95, 0.95), aspect="equal", xticks=[], yticks=[], frame_on=False)
        axes_row[0].set_ylabel(name, fontsize=9)
        for axes, cloud in zip(axes_row, clouds, strict=False):
            x, y, near = (seen := cloud @ _OBLIQUE.T)[seen[:, 2].argsort()].T
            axes.scatter(x, y, s=1.3, c=near, cmap="viridis_r", vmin=-0.9, vmax=0.9, linewidths=0)
    for axes, title in zip(figure.axes, titles, strict=False):
        axes.set_title(title, fontsize=9)
    return figure
