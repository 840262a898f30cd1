"""The table that `gofkit.power` returns."""

import textwrap
from itertools import cycle, islice
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from gofkit.plots import style

SHARE = "share of samples rejected"
LABEL_WIDTH = 30  # characters that fit above one panel
LINE: dict[str, Any] = {"markersize": 4.5, "linewidth": 1.2}


def plot_power(table: pd.DataFrame) -> Figure:
    """Power with its 95% interval: against n for each alternative or, with a single n, on one panel.

    Parameters
    ----------
    table : DataFrame
        What `gofkit.power` returns.

    Returns
    -------
    matplotlib.figure.Figure
    """
    names = {column: table[column].map(_wrapped) for column in ("test", "alternative")}
    shown = table.assign(**names, below=table["power"] - table["low"], above=table["high"] - table["power"])
    single = table["n"].nunique() == 1
    grid = _by_alternative(shown) if single else _by_size(shown)
    if level := table.attrs.get("level"):
        for ax in grid.axes.flat:
            (ax.axvline if single else ax.axhline)(level, color=style.GREY, ls=":", label=f"level {level:g}")
    drawn = {
        label: h for ax in grid.axes.flat for h, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    return grid.add_legend(drawn, title="", label_order=list(drawn), fontsize="small").tight_layout().figure


def _wrapped(label: str) -> str:
    return style.literal(textwrap.fill(label, LABEL_WIDTH, break_long_words=False))


def _by_alternative(table: pd.DataFrame) -> sns.FacetGrid:
    line, names = pd.factorize(table["alternative"])
    order, tests = pd.factorize(table["test"])
    table = table.assign(place=line + 0.75 * ((order + 0.5) / len(tests) - 0.5))
    height = 1.4 + len(names) * max(0.35, 0.1 * len(tests) + 0.1)
    grid = _grid(table, height=height, aspect=6 / height).map_dataframe(_across)
    for striped in range(0, len(names), 2):
        grid.ax.axhspan(striped - 0.5, striped + 0.5, color=style.PALE, alpha=0.35, linewidth=0)
    grid.ax.set_yticks(range(len(names)), names)
    return grid.set(
        xlabel=f"{SHARE}, n = {table['n'].iloc[0]:,}", xlim=(-0.02, 1.02), ylim=(len(names) - 0.5, -0.5)
    )


def _by_size(table: pd.DataFrame) -> sns.FacetGrid:
    panels = table["alternative"].nunique()
    grid = _grid(
        table, col="alternative", col_wrap=2 if panels == 4 else min(3, panels), height=2.6, aspect=1.2
    )
    grid.map_dataframe(_upright).set_titles("{col_name}").set_axis_labels("n", SHARE)
    sizes = np.unique(table["n"])
    sizes = sizes[:: -(-len(sizes) // 6)]  # at most six labels
    grid.set(xscale="log", ylim=(-0.03, 1.03), xticks=sizes, xticklabels=[f"{n:,}" for n in sizes])
    grid.axes[0].minorticks_off()
    return grid


def _grid(table: pd.DataFrame, **layout: Any) -> sns.FacetGrid:
    """When the colours run out they repeat, with other markers."""
    tests = range(table["test"].nunique())
    markers = [style.MARKERS[(i + i // len(style.PALETTE)) % len(style.MARKERS)] for i in tests]
    palette = list(islice(cycle(style.PALETTE), len(tests)))
    return sns.FacetGrid(table, hue="test", palette=palette, hue_kws={"marker": markers}, **layout)


def _across(data: pd.DataFrame, **look: Any) -> None:
    plt.errorbar(data["power"], data["place"], xerr=data[["below", "above"]].T, ls="", **LINE, **look)


def _upright(data: pd.DataFrame, **look: Any) -> None:
    data = data.sort_values("n")
    plt.errorbar(data["n"], data["power"], yerr=data[["below", "above"]].T, **LINE, **look)
