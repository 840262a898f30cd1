"""Figures of a regression's residuals."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from gofkit.plots import style

if TYPE_CHECKING:
    from gofkit.assessment.regression import RegressionAssessment
    from gofkit.assessment.regression.bands import Trend

MOST_POINTS = 3_000
MOST_TICKS = 15
BAND = "simultaneous 95% band"


def panels(result: "RegressionAssessment") -> list[Callable[..., Axes]]:
    """Those of its page: the Q-Q curve, and the residuals along the fit and the predictor at fault."""
    return [qq, *(partial(trend, shown=each) for each in result.bands.trends)]


def qq(result: "RegressionAssessment", *, ax: Axes | None = None) -> Axes:
    """The residuals' normal scores against the normal quantiles."""
    ax, band = style.axes(ax), result.bands.qq
    x = band["quantile"]
    if band.low.notna().any():
        ax.fill_between(x, band.low, band.high, color=style.PALE, linewidth=0, label=BAND)
    ax.plot(x, x, color=style.VERMILION, linewidth=1, label="model")
    ax.plot(x, band.value, "o", color=style.BLUE, markersize=2.5, label="rows")
    ax.set(xlabel="normal quantile", ylabel="quantile residual")
    style.legend(ax, headroom=0.12)
    return ax


def trend(
    result: "RegressionAssessment", shown: "Trend", *, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """One of `result.bands.trends`: the residuals along a predictor, with their mean or spread in bins."""
    ax, x, pearson = style.axes(ax), shown.along, result.bands.pearson
    assert shown.bins is not None and pearson is not None
    y = np.abs(pearson) if shown.of_spread else pearson
    every = -(-result.n // MOST_POINTS)
    # The golden ratio spreads the rows of one level evenly, with no random numbers.
    places = x.values + (0.5 * (np.arange(result.n) * 0.618034 % 1) - 0.25 if x.levels else 0)
    ax.plot(
        places[::every],
        y[::every],
        "o",
        color=style.GREY,
        markersize=3.5 if result.n < 500 else 2,
        alpha=0.55,
        markeredgewidth=0,
    )
    for i, (_, bins) in enumerate(shown.bins.groupby("line")):
        _line(ax, shown, bins, i)
    ax.axhline(float(shown.of_spread), color=style.INK, linewidth=0.6)
    for rows in result.findings.rows:
        for at in np.flatnonzero(result.residuals.index.isin(rows[:3]))[:3]:
            text = style.literal(f"row {result.residuals.index[at]}")
            ax.plot(places[at], y[at], "s", color=style.VERMILION, markerfacecolor="none")
            ax.annotate(text, (places[at], y[at]), (5, -3), textcoords="offset points", fontsize="small")
    if x.levels:
        ticks = np.arange(len(x.levels))[:: -(-len(x.levels) // MOST_TICKS)]
        ax.set_xticks(ticks, [style.literal(x.levels[i]) for i in ticks], rotation=90 * (len(ticks) > 5))
    name = f"fitted {label or result.response}" if shown.of_fit else x.name
    ax.set(xlabel=style.literal(name), ylabel="size of " * shown.of_spread + "Pearson residual")
    style.legend(ax, headroom=0.2)
    return ax


def _line(ax: Axes, shown: "Trend", bins: Any, i: int) -> None:
    colour, name = style.PALETTE[i % len(style.PALETTE)], "SD in bins" if shown.of_spread else "mean in bins"
    look: dict = {"color": (colour, 0.2), "label": None if i else BAND, "zorder": 2.1}
    x = bins.x + (0.08 * i if shown.along.levels else 0)
    if bins.low.notna().any() and shown.along.levels:
        ax.vlines(x, bins.low, bins.high, linewidth=7, **look)
    elif bins.low.notna().any():
        ax.fill_between(x, bins.low, bins.high, linewidth=0, **look)
    line = "none" if shown.along.levels and not shown.by else "-"
    name = style.literal(bins.label.iloc[0] or name) if i < 4 else "_unlisted"
    ax.plot(
        x, bins.value, color=colour, marker=style.MARKERS[i % 8], markersize=4, ls=line, label=name, zorder=3
    )
