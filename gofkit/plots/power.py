"""The table that `gofkit.power` returns."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gofkit.plots import style

SHARE = "share of samples rejected"


def plot_power(table: pd.DataFrame) -> Figure:
    """Power with its 95% interval: against n for each alternative or, with a single n, on one panel."""
    alternatives, tests = table["alternative"].unique(), table["test"].unique()
    if table["n"].nunique() == 1:
        height = 1.4 + len(alternatives) * max(0.35, 0.1 * len(tests) + 0.1)
        figure, first = plt.subplots(figsize=(7.5, height), layout="constrained")
        _by_alternative(table, style.axes(first))
    else:
        columns = 2 if len(alternatives) == 4 else min(3, len(alternatives))
        lines = -(-len(alternatives) // columns)
        figure = plt.figure(figsize=(3.1 * columns + 2, 2.5 * lines + 0.5), layout="constrained")
        for i, name in enumerate(alternatives):
            ax = style.axes(figure.add_subplot(lines, columns, i + 1))
            _by_size(table[table["alternative"] == name], list(tests), ax)
            ax.set(title=style.literal(name), ylabel=None if i % columns else SHARE)
    drawn = {label: h for ax in figure.axes for h, label in zip(*ax.get_legend_handles_labels(), strict=True)}
    figure.legend(drawn.values(), drawn, loc="outside right upper", frameon=False, fontsize="small")
    return figure


def _by_alternative(table: pd.DataFrame, ax: Axes) -> None:
    place, names = pd.factorize(table["alternative"])
    tests = table["test"].unique()
    for i, test in enumerate(tests):
        chosen = (table["test"] == test).to_numpy()
        rows, shift = table[chosen], 0.75 * ((i + 0.5) / len(tests) - 0.5)
        ax.errorbar(rows["power"], place[chosen] + shift, xerr=_reach(rows), ls="", **_look(i, test))
    for line in range(0, len(names), 2):
        ax.axhspan(line - 0.5, line + 0.5, color=style.PALE, alpha=0.35, linewidth=0)
    if level := table.attrs.get("level"):
        ax.axvline(level, color=style.GREY, ls=":", label=f"level {level:g}")
    ax.set_yticks(range(len(names)), map(style.literal, names))
    ax.set(xlabel=f"{SHARE}, n = {table['n'].iloc[0]:,}", xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5))


def _by_size(table: pd.DataFrame, tests: list[str], ax: Axes) -> None:
    for test, rows in table.sort_values("n").groupby("test", sort=False):
        ax.errorbar(rows["n"], rows["power"], yerr=_reach(rows), **_look(tests.index(test), test))
    if level := table.attrs.get("level"):
        ax.axhline(level, color=style.GREY, ls=":", label=f"level {level:g}")
    sizes = np.unique(table["n"])
    sizes = sizes[:: -(-len(sizes) // 6)]
    ax.set(xscale="log", xlabel="n", ylim=(-0.03, 1.03))
    ax.set_xticks(sizes, [f"{n:,}" for n in sizes])
    ax.minorticks_off()


def _reach(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows["power"] - rows["low"], rows["high"] - rows["power"]]


def _look(i: int, test: str) -> dict:
    marker = style.MARKERS[(i + i // len(style.PALETTE)) % len(style.MARKERS)]
    color = style.PALETTE[i % len(style.PALETTE)]
    return {
        "color": color,
        "marker": marker,
        "markersize": 4.5,
        "linewidth": 1.2,
        "label": style.literal(test),
    }
