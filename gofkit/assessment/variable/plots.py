"""A variable's figures: counts, quantiles and cumulative shares, each against the model's."""

from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.variable.curves import CURVE_POINTS, Scale, VariableCurves
from gofkit.plots import style
from gofkit.plots.quantiles import draw_qq, plotted_ranks
from gofkit.plots.style import Axes
from gofkit.sampling.censoring import turnbull

SCALE_NOTES = {"linear": "", "log": " (log scale)", "asinh": " (log scale in the tails)"}
FILLED_IN = "data, censored values filled in by the model"


def histogram(
    result: VariableCurves, *, ax: Axes | None = None, label: str | None = None, bins: Any = None
) -> Axes:
    ax = seen(result, style.axes(ax), label, bins)
    expected(result, result, ax, bins, color=style.VERMILION, label=style.model_label(result))
    _shade(result, ax, in_legend=not result.bounds)
    style.legend(ax, "upper center", headroom=0.38, columns=2)
    return ax


def qq(result: VariableCurves, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    ax, model = style.axes(ax), style.model_label(result)
    quantile_axes(result, ax, label)
    data = FILLED_IN if result.bounds else "data (ties spread over their cell)" if result.grid else "data"
    draw_qq(ax, within_data(result), kind="simultaneous", model=model, data=data, headroom=0.25)
    return ax


def ecdf_difference(result: VariableCurves, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """It rises through an excess, and falls through a gap."""
    ax = difference_axes(result, style.axes(ax), label)
    band, curve = result.band.dropna(), result.difference
    if len(band):  # A step leaves this band when its value leaves the Q-Q band.
        step = result.curve["rank"][band.index] / (result.n * (result.n + 1))
        top, bottom = band.difference_high + step, band.difference_low + step - 1 / result.n
        outline = np.r_[band.low, band.high[::-1]], 100 * np.r_[top, bottom[::-1]]
        ax.fill(*outline, color=style.PALE, linewidth=0, label="simultaneous 95% band")
    data = FILLED_IN if result.bounds else "data"
    ax.plot(curve.value, 100 * curve.difference, color=style.BLUE, linewidth=1.2, label=data)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    _shade(result, ax, in_legend=False)
    style.legend(ax, headroom=0.36)
    return ax


def seen(result: VariableCurves, ax: Axes, label: str | None, bins: Any) -> Axes:
    """The data alone: a histogram, or for censored values a survival curve."""
    _value_axis(result, ax, label)
    if result.bounds:
        if bins is not None:
            raise ValueError("censored data are drawn as a survival curve, which has no bins")
        return _survival(ax, *result.bounds, result.scale.low)
    table = result.binned(bins)
    heights = table.observed / table["size"]
    ax.bar(table.low, heights, table.high - table.low, align="edge", label="data", **style.BARS)
    _set_axis(ax, "x", result.scale, [table.low, table.high])
    taller = np.maximum(heights, table.expected / table["size"])  # of the data and the model
    if result.scale.per_unit:
        lowest = heights[heights > 0].min() if heights.any() else 1e-3
        ax.set(yscale="log", ylim=(lowest / 4, 1.5 * taller.max()), ylabel="count per unit (log scale)")
        return ax
    top = max(min(taller.max(), 3 * heights.max()), 1)
    name = "count" if np.allclose(table["size"], 1) else "count per usual bin width"
    for finding in result.main_findings.itertuples():
        bars = taller[(table.high > finding.low) & (table.low < finding.high) & (taller >= 0.5)]
        if top > 40 * np.fmax(bars.median(), 1):  # They would be too low to read.
            ax.set_yscale("symlog", linthresh=1, linscale=0.3)
            name += " (log scale)"
            break
    ax.set(ylim=(0, 1.04 * top), ylabel=name)
    return ax


def expected(result: VariableCurves, fit: VariableCurves, ax: Axes, bins: Any, **look: Any) -> None:
    """The model of `fit`, over what `seen` drew of `result`."""
    if result.bounds:
        x = result.scale.at(np.linspace(0, 1, CURVE_POINTS))
        ax.plot(x, fit.model.tails(x)[1], **look)
    else:
        table, scale = result.binned(bins, fit.model), result.scale
        middles = scale.at(scale.place([table.low, table.high]).mean(axis=0))
        marker = "o" if fit.model.discrete or len(table) < 12 else ""
        ax.plot(middles, table.expected / table["size"], marker=marker, markersize=3, **look)


def difference_axes(result: VariableCurves, ax: Axes, label: str | None) -> Axes:
    _value_axis(result, ax, label)
    ax.set_ylabel("ECDF − model (percentage points)")
    return ax


def quantile_axes(result: VariableCurves, ax: Axes, label: str | None) -> None:
    """Both on the variable's scale, wide enough for every point."""
    name, shown = style.axis_label(result, label), within_data(result)
    _set_axis(ax, "x", result.scale, shown["quantile"])
    _set_axis(ax, "y", result.scale, shown[["value", "quantile"]])
    ax.set(xlabel=f"{name}, model quantile", ylabel=f"{name}, {'filled in' if result.bounds else 'observed'}")


def within_data(result: VariableCurves) -> pd.DataFrame:
    """The Q-Q curve, less the points past the last censoring limit, which are the model's alone."""
    inside = result.band.value.between(result.scale.low, result.scale.high)
    return result.band[inside] if result.bounds and inside.sum() > 1 else result.band


def _survival(ax: Axes, low: np.ndarray, high: np.ndarray, start: float) -> Axes:
    """Turnbull's estimate. For right censoring it is Kaplan and Meier's step function."""
    ends, mass, _ = turnbull(low, high)
    above = np.r_[1, 1 - mass.cumsum()].clip(0)

    def curve(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x = np.unique(x[np.isfinite(x)])
        x = x[plotted_ranks(len(x), 600) - 1]
        return x, above[np.searchsorted(ends, x, "right")]

    if ((low == high) | np.isinf(high)).all():
        ax.step(
            *curve(np.r_[start, ends, low.max()]), where="post", c=style.BLUE, label="data (Kaplan-Meier)"
        )
    else:
        ax.plot(*curve(ends), "o", markersize=3, color=style.BLUE, label="data (Turnbull)")
    limits = np.r_[low[np.isinf(high)], high[np.isinf(low)]]
    if len(limits):
        ax.plot(*curve(limits), "|", color=style.INK, ms=7, mew=0.7, label="censored")
    ax.set(ylabel="share above the value", ylim=(-0.02, 1.02), yticks=np.linspace(0, 1, 6))
    return ax


def _shade(result: VariableCurves, ax: Axes, *, in_legend: bool) -> None:
    """Each main finding's range with its number, hatched so that it survives grey print."""
    looks = {True: ("too many", style.ORANGE, "///"), False: ("too few", style.GREEN, "..")}
    for number, finding in enumerate(result.main_findings.itertuples(), 1):
        name, colour, hatch = looks[finding.excess > 0]
        low, high = result.scale.place([finding.low, finding.high]).clip(0, 1)
        pad = max(0.025 - (high - low), 0) / 2  # so that one value can be seen
        start, middle, end = result.scale.at([low - pad, (low + high) / 2, high + pad])
        span = ax.axvspan(start, end, ymax=0.8, fc=(colour, 0.12), ec=(colour, 0.55), hatch=hatch, lw=0)
        span.set_zorder(0.9 if in_legend else 1.5)  # behind bars, and in front of a band
        if in_legend and name not in ax.get_legend_handles_labels()[1]:
            span.set_label(name)
        style.number(ax, middle, 0.83 - 0.065 * number, number, colour, xycoords=("data", "axes fraction"))


def _value_axis(result: VariableCurves, ax: Axes, label: str | None) -> None:
    _set_axis(ax, "x", result.scale, [result.scale.low, result.scale.high])
    ax.set_xlabel(style.axis_label(result, label) + SCALE_NOTES[result.scale.kind])


def _set_axis(ax: Axes, which: str, scale: Scale, values: Any) -> None:
    """Put the "x" or "y" axis on this scale, with room for these values."""
    axis, set_scale = getattr(ax, f"{which}axis"), getattr(ax, f"set_{which}scale")
    places = scale.place(values)
    low, high = places.min(), places.max()
    if scale.kind == "linear":
        axis.get_major_locator().set_params(nbins=5)
        axis.get_major_formatter().set_powerlimits((-3, 5))
    elif scale.kind == "log":
        set_scale("log")
        axis.set_minor_formatter("")
    else:  # Five even places, each rounded to the leading digit of its distance from its nearer neighbour.
        set_scale("function", functions=(scale.place, scale.at))
        ticks = scale.at(np.linspace(low, high, 5))
        nearer = np.minimum(np.diff(ticks, prepend=-np.inf), np.diff(ticks, append=np.inf))
        unit = 10 ** np.floor(np.log10(nearer))
        ticks = unit * np.rint(ticks / unit) + 0.0
        axis.set_ticks(ticks, [f"{tick:.7g}" for tick in ticks])
    margin = (high - low) / 25 or 0.01
    ax.set(**{f"{which}lim": scale.at([low - margin, high + margin])})
