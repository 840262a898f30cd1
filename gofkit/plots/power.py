"""The figure of the table that `gofkit.power` returns."""

import math
import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gofkit.names import unknown
from gofkit.plots import style

SHARE = "share rejected"


def plot_power(
    table: pd.DataFrame,
    x: str | None = None,
    *,
    label: str | None = None,
    figsize: tuple[float, float] | None = None,
) -> Figure:
    """Power with its 95% interval.

    Parameters
    ----------
    table : DataFrame
        What `gofkit.power` returns.
    x : str, optional
        The column to plot against: "n"; "test" or "alternative", if their labels are numbers, such as a
        setting or an effect size; or one that you added. By default "n" or, for one n, no curves.
    label : str, optional
        The name of `x` on the axis.
    figsize : (float, float), optional
        The width and height in inches.

    Returns
    -------
    matplotlib.figure.Figure
    """
    listed = x is None and table["n"].nunique() == 1
    figure = _by_alternative(table, figsize) if listed else _curves(table, x or "n", label, figsize)
    if level := table.attrs.get("level"):
        for ax in figure.axes:
            draw_line = ax.axvline if listed else ax.axhline
            draw_line(level, color=style.GREY, ls=":", label=f"level {level:g}")
    drawn = {name: h for ax in figure.axes for h, name in zip(*ax.get_legend_handles_labels(), strict=True)}
    longest = max(len(line) for name in drawn for line in name.splitlines())
    columns = max(1, int(13 * figure.get_figwidth() / (longest + 7)))  # about 13 characters to an inch
    figure.legend(drawn.values(), drawn, loc="outside upper center", ncols=columns, frameon=False, fontsize=8)
    return figure


def _by_alternative(table: pd.DataFrame, figsize: Any) -> Figure:
    """For one n: a stripe for each alternative, with the tests one above another."""
    names, tests = pd.Index(table["alternative"].unique()), table.groupby("test", sort=False)
    height = 1.4 + len(names) * max(0.35, 0.1 * len(tests) + 0.1)
    figure, ax = plt.subplots(figsize=figsize or (7, height), layout="constrained")
    for i, (test, rows) in enumerate(tests):
        places = names.get_indexer(rows["alternative"]) + 0.75 * ((i + 0.5) / len(tests) - 0.5)
        ax.errorbar(rows["power"], places, xerr=_errors(rows), ls="", **_look(i, test))
    for striped in range(0, len(names), 2):
        ax.axhspan(striped - 0.5, striped + 0.5, color=style.PALE, alpha=0.35, linewidth=0)
    ax.set(yticks=range(len(names)), yticklabels=names.map(_wrapped), ylim=(len(names) - 0.5, -0.5))
    style.axes(ax).set(xlabel=f"{SHARE}, n = {table['n'].iloc[0]:,}", xlim=(-0.02, 1.02))
    return figure


def _curves(table: pd.DataFrame, x: str, label: str | None, figsize: Any) -> Figure:
    """A line for each test, and a panel for each alternative and n, unless `x` stands for one of those."""
    if x not in table:
        raise unknown("column", x, list(table))
    at = pd.to_numeric(table[x], errors="coerce")
    if at.isna().any():
        raise ValueError(f"to plot against {x!r}, label each with a number, or add a column of numbers")
    # A column that changes only together with x is shown by the axis.
    grid = table[["test", "alternative", "n"]]
    apart = (grid.groupby(at).nunique().max() > 1) | (grid.nunique() == 1)
    by_line, *by_panel = (column for column in grid if apart[column] and column != x)
    table = table.assign(at=at, n=table["n"].map("n = {:,}".format))
    lines, panels = list(table[by_line].unique()), table.groupby(by_panel or [by_line], sort=False)
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = plt.figure(figsize=figsize or (0.8 + 2.8 * columns, 0.7 + 2.4 * rows), layout="constrained")
    ticks = np.unique(at)[:: 1 + at.nunique() // 7]  # at most seven
    for place, (key, panel) in enumerate(panels):
        ax = style.axes(figure.add_subplot(rows, columns, place + 1))
        for line, points in panel.groupby(by_line, sort=False):
            points = points.sort_values("at")
            ax.errorbar(points["at"], points["power"], _errors(points), **_look(lines.index(line), line))
        ax.set_title(_wrapped(", ".join(key)), fontsize="medium")
        ax.set(xscale="log" if x == "n" else "linear", ylim=(-0.03, 1.03), xlabel=style.literal(label or x))
        ax.set_xticks(ticks, [f"{tick:,.7g}" for tick in ticks])
        ax.minorticks_off()
        if place % columns == 0:
            ax.set_ylabel(SHARE)
    return figure


def _errors(rows: pd.DataFrame) -> np.ndarray:
    return np.abs([rows.low - rows.power, rows.high - rows.power])


def _look(i: int, name: str) -> dict[str, Any]:
    """When the colours run out they repeat, with other markers."""
    turn, colour = divmod(i, len(style.PALETTE))
    marker = style.MARKERS[(i + turn) % len(style.MARKERS)]
    return {"color": style.PALETTE[colour], "marker": marker, "ms": 4.5, "lw": 1.2, "label": _wrapped(name)}


def _wrapped(name: str) -> str:
    return style.literal(textwrap.fill(name, 30, break_long_words=False))
