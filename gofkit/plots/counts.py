"""Seen against expected: a histogram, a survival curve for censored values, or bars for categories."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from gofkit.ceda import plots as ceda
from gofkit.plots import style, ticks
from gofkit.plots.variable import shade, value_axis

if TYPE_CHECKING:
    from gofkit.assessment.categories import CategoryAssessment
    from gofkit.assessment.variable import VariableAssessment
    from gofkit.ceda import CedaResult

# How many times lower than the tallest bar another can be, and still be read on a linear or a root scale.
LINEAR_RANGE, ROOT_RANGE = 15, 150


def histogram(
    result: "VariableAssessment | CedaResult",
    *,
    ax: Axes | None = None,
    label: str | None = None,
    bins: Any = None,
) -> Axes:
    """The counts seen against those expected, with the main findings shaded and numbered.

    `bins` is about how many bins to use, or their edges. A CEDA result is drawn on its own bins, and censored
    data, which have no counts, as a survival curve.
    """
    if not hasattr(result, "binned"):
        if bins is not None:
            raise ValueError("CEDA chooses its own bins: give k= to ceda_test")
        return ceda.histogram(result, ax=ax, label=label)
    ax = seen(result, style.axes(ax), label, bins)
    expected(result, result, ax, bins, color=style.VERMILION, label=style.model_label(result))
    shade(result, ax, named=not getattr(result, "survival", None))
    style.legend(ax, "upper center", headroom=0.38, columns=2)
    return ax


def seen(result: Any, ax: Axes, label: str | None, bins: Any) -> Axes:
    """The data alone."""
    value_axis(result, ax, label)
    if result.survival:
        if bins is not None:
            raise ValueError("censored data are drawn as a survival curve, which has no bins")
        return _survival(result, ax)
    table = result.binned(bins)
    heights, model = table.observed / table["size"], table.expected / table["size"]
    look: dict = style.BARS | {"linewidth": 0.5}
    ax.bar(table.low, heights, table.high - table.low, align="edge", label="data", **look)
    ticks.set_limits(ax, "x", result.scale, np.r_[table.low, table.high])
    if result.scale.per_unit:
        limits = (
            heights[heights > 0].min() / 4 if heights.any() else 1e-3,
            1.5 * max(heights.max(), model.max()),
        )
        ax.set(yscale="log", ylim=limits, ylabel="count per unit (log scale)")
        return ax
    tallest = max(heights.max(), min(model.max(), 3 * heights.max()), 1)
    note = _count_scale(ax, result.marks, table, np.maximum(heights, model), tallest)
    even = np.allclose(table["size"], 1)
    ax.set(ylim=(0, 1.04 * tallest), ylabel=f"{'count' if even else 'count per usual bin width'}{note}")
    return ax


def expected(result: Any, fit: Any, ax: Axes, bins: Any, **look: Any) -> None:
    """The model of `fit`, over what `seen` drew of `result`."""
    if fit.survival:
        ax.plot(fit.survival.model, **look)
        return
    table, scale = result.binned(bins, fit.model), result.scale
    middles = scale.at(scale.place(table[["low", "high"]].to_numpy()).mean(axis=1))
    marker = "o" if fit.model.discrete or len(table) < 12 else ""
    ax.plot(middles, table.expected / table["size"], marker=marker, markersize=3, **look)


def categories(result: "CategoryAssessment", *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """Each category's count against the expected one."""
    ax, data = style.axes(ax), result.categories
    at = np.arange(len(data.labels))
    ax.bar(at, data.counts, color=style.SKY, label="observed")
    if result.band:
        ax.vlines(at, *result.band, color=style.INK, label="simultaneous 95% range")
    ax.plot(at, data.expected, "D", color=style.VERMILION, markersize=5, label="expected")
    shown = at[:: -(-len(at) // 30)]
    ax.set_xticks(shown, [style.literal(data.labels[i]) for i in shown], rotation=90 if len(at) > 6 else 0)
    ax.set(xlabel=style.literal(label or data.name or "category"), ylabel="count")
    style.legend(ax, "upper right", headroom=0.3)
    return ax


def _count_scale(ax: Axes, marks: pd.DataFrame, table: pd.DataFrame, heights: Any, tallest: float) -> str:
    """Bend the counts' axis as far as the findings need, and say how."""
    drawn = heights.where(heights >= 0.5)
    lower = [
        tallest / np.fmax(drawn[(table.high > mark.low) & (table.low < mark.high)].median(), 1)
        for mark in marks.sort_values("number").itertuples()
    ]
    if not any(ratio > LINEAR_RANGE for ratio in lower):
        ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        return ""
    logarithmic = lower[0] > ROOT_RANGE or max(lower) > 10 * ROOT_RANGE
    if logarithmic:
        ax.set_yscale("asinh", linear_width=1)
    else:
        ax.set_yscale(
            "function", functions=(lambda y: np.sign(y) * np.sqrt(np.abs(y)), lambda y: y * np.abs(y))
        )
    ticks.round_ticks(ax.yaxis)
    return " (log scale)" if logarithmic else " (root scale)"


def _survival(result: "VariableAssessment", ax: Axes) -> Axes:
    curves = result.survival
    assert curves
    if curves.right_censored:
        ax.plot(curves.seen, drawstyle="steps-post", color=style.BLUE, label="data (Kaplan-Meier)")
    else:
        ax.plot(curves.seen, "o", markersize=3, color=style.BLUE, label="data (Turnbull)")
    if len(curves.limits):
        ax.plot(curves.limits, "|", color=style.INK, markersize=7, markeredgewidth=0.7, label="censored")
    ax.set(ylabel="share above the value", ylim=(-0.02, 1.02), yticks=np.linspace(0, 1, 6))
    return ax
