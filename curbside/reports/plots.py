"""The few kinds of plot that reports use."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from curbside.reports.document import Plot, Table

Series = Mapping[str, Sequence[float]]


def bars(title: str, labels: Sequence[str], series: Series, intervals: Mapping[str, Any] | None = None) -> Plot:
    """Shares from 0 to 1: a row for each label, and in it a bar for each series."""
    axes, height = _axes(1.2 + len(labels) * (0.16 + 0.16 * len(series))), 0.8 / len(series)
    for index, (name, values) in enumerate(series.items()):
        errors = np.abs(np.array(intervals[name]).T - values) if intervals else None
        axes.barh(np.arange(len(labels)) + height * (index + 0.5) - 0.4, values, height, xerr=errors, label=_text(name))
    axes.set_yticks(range(len(labels)), map(_text, labels))
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
    rows = [
        [label, *[name] * (len(series) > 1), values[index], *([tuple(intervals[name][index])] if intervals else [])]
        for name, values in series.items()
        for index, label in enumerate(labels)
    ]
    columns = ["bar", *["series"] * (len(series) > 1), "share", *["95% interval"] * bool(intervals)]
    return _finish(Table(title, columns, rows), axes, legend=len(series) > 1)


def lines(
    title: str, x_label: str, y_label: str, series: Mapping[str, Mapping[Any, float]], diagonal: bool = False
) -> Plot:
    axes = _axes(3.8)
    for name, points in series.items():
        axes.plot(list(points), list(points.values()), marker="o", markersize=3, label=_text(name))
    if diagonal:
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    axes.set(xlabel=x_label, ylabel=y_label)
    rows = [[name, x, y] for name, points in series.items() for x, y in points.items()]
    return _finish(Table(title, ["series", x_label, y_label], rows), axes)


def curves(title: str, x_label: str, y_label: str, series: Mapping[str, tuple[Any, Any]]) -> Plot:
    """Lines through the unit square, beside its diagonal."""
    axes = _axes(5)
    for name, (xs, ys) in series.items():
        axes.plot(xs, ys, label=_text(name))
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    axes.set(xlabel=x_label, ylabel=y_label)
    rows = [[name, float(x), float(y)] for name, (xs, ys) in series.items() for x, y in zip(xs, ys, strict=True)]
    return _finish(Table(title, ["series", x_label, y_label], rows), axes)


def heatmap(title: str, labels: Sequence[str], values: Sequence[Sequence[float]]) -> Plot:
    axes = _axes(2.5 + 0.35 * len(labels))
    axes.imshow(values, vmin=0, vmax=1.5, cmap="Blues")
    axes.set_xticks(range(len(labels)), map(_text, labels), rotation=35, ha="right")
    axes.set_yticks(range(len(labels)), map(_text, labels))
    for (row, column), value in np.ndenumerate(values):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", fontsize=8)
    rows = [[label, *row] for label, row in zip(labels, values, strict=True)]
    return _finish(Table(title, ["", *labels], rows), axes, legend=False)


def radar(title: str, labels: Sequence[str], series: Series) -> Plot:
    axes = _axes(5, polar=True)
    angles = [2 * math.pi * index / len(labels) for index in range(len(labels))]
    for name, values in series.items():
        axes.plot([*angles, angles[0]], [*values, values[0]], marker="o", markersize=3, label=_text(name))
    axes.set_xticks(angles, [textwrap.fill(_text(label), 14) for label in labels])
    axes.tick_params(pad=12)
    axes.set_ylim(0, 1)
    return _finish(Table(title, ["", *series], list(zip(labels, *series.values(), strict=True))), axes)


def _text(label: str) -> str:
    return label.lstrip("_").replace("$", r"\$")  # matplotlib hides the one, and reads formulas in the other


def _axes(height: float, polar: bool = False) -> Any:
    axes = Figure((6.4, height), layout="constrained").add_subplot(polar=polar)
    if not polar:
        axes.spines[["top", "right"]].set_visible(False)
    return axes


def _finish(data: Table, axes: Any, legend: bool = True) -> Plot:
    if legend:
        axes.figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    axes.figure.savefig(png := io.BytesIO(), format="png", dpi=120)
    axes.figure.set_layout_engine(None)  # it is laid out already, and that is slow
    with rc_context({"svg.hashsalt": "curbside"}):  # the same numbers give the same file
        axes.figure.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None})
    return Plot(data.title, png.getvalue(), svg.getvalue(), data)
