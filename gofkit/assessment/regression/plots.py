"""Figures of a regression's residuals, with simultaneous 95% bands. Each finding is marked with its number."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from gofkit.assessment.regression.predictors import FITTED, Predictor
from gofkit.core.bootstrap import Problem, bootstrap
from gofkit.core.calibration import simultaneous_band
from gofkit.plots import style
from gofkit.plots.quantiles import draw_qq, plotted_ranks
from gofkit.plots.style import Axes

MOST_SIMULATIONS = 399  # More would hardly move a band.


@dataclass(frozen=True, eq=False)
class Trend:
    """The Pearson residuals' mean, or their root mean square, in bins of a predictor."""

    along: Predictor
    of_spread: bool = False
    by: Predictor | None = None  # splits the rows into lines, to show an interaction
    number: int = 0  # of the finding that it shows

    @cached_property
    def lines(self) -> np.ndarray:
        """Each row's line."""
        return self.by.bins(2) if self.by else np.zeros(len(self.along.values))

    @cached_property
    def averages(self) -> Any:
        """The matrix that takes rows to their bins' means."""
        n = len(self.lines)
        bins = np.unique(self.lines * n + self.along.bins(4 if self.by else None), return_inverse=True)[1]
        return sparse.csr_array((1 / np.bincount(bins)[bins], (np.arange(n), bins)))

    def measure(self, pearson: np.ndarray) -> np.ndarray:
        return np.sqrt(pearson**2 @ self.averages) if self.of_spread else pearson @ self.averages


def simulate_bands(problem: Problem, findings: pd.DataFrame, simulations: int, seed: int) -> dict:
    """For the Q-Q curve (None) and each `Trend`, the data's `value` and the band from `low` to `high`."""
    observed = problem.residuals(problem.fit, problem.data)
    at, trends = (
        plotted_ranks(observed.n, 120) - 1,
        _trends(observed.candidates, findings) if observed.family else [],
    )

    def curves(r: Any) -> list[np.ndarray]:
        # Spreading intervals over their probability loses its accuracy in the far tails.
        z = np.where(abs(r.z) > 5, np.sort(r.sample), r.z)
        return [z[:, at], *(trend.measure(r.fit.pearson) for trend in trends)]

    tables = [
        pd.DataFrame({"value": values[0], "low": np.nan, "high": np.nan}) for values in curves(observed)
    ]
    if simulations:
        problem = replace(problem, keep=lambda r: np.hstack(curves(r)))
        kept = bootstrap(problem, min(simulations, MOST_SIMULATIONS), seed).kept
        for table, simulated in zip(tables, np.hsplit(kept, np.cumsum([*map(len, tables)])), strict=False):
            table["low"], table["high"] = simultaneous_band(simulated)
    tables[0]["quantile"] = special.ndtri((at + 0.5) / observed.n)
    return dict(zip([None, *trends], tables, strict=True))


def _trends(candidates: Any, findings: pd.DataFrame) -> list[Trend]:
    """One for each finding in a predictor, after as many of the usual ones as make two."""
    fitted, trends = candidates.fitted, []
    by_name = {x.name: x for x in [*candidates.given, fitted]}
    for number, (kind, names) in enumerate(zip(findings.kind, findings["columns"], strict=True), 1):
        if names:  # In an interaction, a number or else the factor with more levels goes along the axis.
            along, *by = sorted(map(by_name.__getitem__, names), key=lambda x: (bool(x.levels), -x.width))
            trends.append(Trend(along, kind == "changing_spread", *by, number=number))
    usual = [
        (fitted, False),
        (candidates.predictors[0], False) if candidates.fit.model.binary else (fitted, True),
    ]
    shown = [(each.along, each.of_spread) for each in trends]
    return [Trend(*each) for each in usual if each[0].varies and each not in shown][
        : max(0, 2 - len(trends))
    ] + trends


def qq(result: Any, *, ax: Axes | None = None) -> Axes:
    """The quantile residuals against the normal quantiles, with the findings that name no predictor."""
    ax, band = style.axes(ax), result.bands[None]
    draw_qq(ax, band, kind="simultaneous", model="model", data="rows", headroom=0.2)
    for number, finding in enumerate(result.main_findings.itertuples(), 1):
        if finding.columns:
            continue
        # The mark goes beside the point that is farthest from the line, on the side that the finding is about.
        side = -1 if finding.kind == "zeros" else 0 if finding.rows else np.sign(finding.low + finding.high)
        worst = (abs(band.value - band["quantile"]) * ~(side * band["quantile"] < 0)).idxmax()
        style.number(
            ax,
            band["quantile"][worst],
            band.value[worst],
            number,
            xytext=(-12, 6),
            textcoords="offset points",
        )
    ax.set(xlabel="normal quantile", ylabel="quantile residual")
    return ax


def trend(result: Any, shown: Trend, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The residuals along a predictor, with their mean or spread in bins."""
    ax, x, y = style.axes(ax), shown.along, result.problem.fit.pearson[0]
    y, some = abs(y) if shown.of_spread else y, slice(None, None, style.stride(len(y)))
    # Multiples of the golden ratio spread the rows of one level evenly.
    places = x.values + bool(x.levels) * (np.arange(len(y)) * 0.618034 % 1 - 0.5) / 2
    ax.scatter(places[some], y[some], 12 if len(y) < 500 else 4, style.GREY, alpha=0.55, linewidths=0)
    table = result.bands[shown].assign(x=x.values @ shown.averages)
    for i, bins in table.groupby(np.rint(shown.lines @ shown.averages).astype(int)):
        colour, at = style.PALETTE[i % len(style.PALETTE)], bins.x + 0.08 * i * bool(x.levels)
        draw = partial(ax.vlines, linewidth=7) if x.levels else partial(ax.fill_between, linewidth=0)
        draw(at, bins.low, bins.high, color=(colour, 0.2), label=None if i else "simultaneous 95% band")
        name = (
            shown.by.where(shown.lines == i) if shown.by else f"{'SD' if shown.of_spread else 'mean'} in bins"
        )
        ax.plot(
            at,
            bins.value,
            style.MARKERS[i % 8] + "-",
            color=colour,
            ms=4,
            label=style.literal(name) if i < 4 else None,
        )
    ax.axhline(shown.of_spread, color=style.INK, linewidth=0.6)
    for number, finding in enumerate(result.main_findings.itertuples(), 1):
        if number == shown.number:
            ax.axvspan(finding.low, finding.high, color=style.ORANGE, alpha=0.18, linewidth=0, zorder=0)
            middle = np.nan_to_num((finding.low + finding.high) / 2, nan=table.x.mean())
            style.number(ax, middle, 0.05, number, xycoords=("data", "axes fraction"))
        for row in np.flatnonzero(result.residuals.index.isin(finding.rows[:3]))[:3]:
            style.number(ax, places[row], y[row], number, xytext=(10, 0), textcoords="offset points")
    if x.levels:
        ticks = np.arange(0, len(x.levels), 1 + len(x.levels) // 15)
        ax.set_xticks(ticks, [style.literal(x.levels[i]) for i in ticks], rotation=90 * (len(ticks) > 5))
    name = f"fitted {label or result.name}" if x.name == FITTED else x.name
    ax.set(xlabel=style.literal(name), ylabel="size of " * shown.of_spread + "Pearson residual")
    style.legend(ax, headroom=0.2)
    return ax
