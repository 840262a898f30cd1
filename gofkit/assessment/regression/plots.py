"""Figures of a regression's residuals, with simultaneous 95% bands and each finding's number."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.terms import FITTED, Predictor
from gofkit.core.bootstrap import bootstrap
from gofkit.core.calibration import simultaneous_band
from gofkit.plots import style
from gofkit.plots.quantiles import draw_qq, plotted_ranks
from gofkit.plots.style import Axes

MOST_SIMULATIONS = 399  # More would hardly move a band.


@dataclass(frozen=True, eq=False)
class Trend:
    """A smooth of the Pearson residuals, or of their squares, along a predictor."""

    along: Predictor
    of_spread: bool
    number: int = 0  # of the finding that it shows
    by: Predictor | None = None  # splits the rows into lines, to show an interaction

    @cached_property
    def lines(self) -> dict[str, np.ndarray]:
        """By label, the weights that take the rows to each point of a line."""
        parts = self.by.parts(2) if self.by else {"local SD" if self.of_spread else "local mean": True}
        return {label: self.along.smoother(parts[label]) for label in list(parts)[: len(style.PALETTE)]}

    def measure(self, pearson: np.ndarray) -> list[np.ndarray]:
        return [
            np.sqrt(pearson**2 @ line) if self.of_spread else pearson @ line for line in self.lines.values()
        ]


def simulate_bands(result: Any) -> dict[Any, list[pd.DataFrame]]:
    """For the Q-Q curve (None) and each line of each `Trend`: the `value`, `low` and `high`."""
    problem, at = result.problem, plotted_ranks(len(result.residuals), 120) - 1
    problem = replace(problem, data=problem.recording.observe(problem.data))
    observed = problem.residuals(problem.fit, problem.data)
    trends = _trends(observed.candidates, result.main_findings) if observed.family else []

    def curves(r: Any) -> list[np.ndarray]:
        # Spreading intervals over their probability loses its accuracy in the far tails.
        z = np.where(abs(r.z) > 5, np.sort(r.sample), r.z)
        return [z[:, at], *(line for trend in trends for line in trend.measure(r.fit.pearson))]

    tables = [
        pd.DataFrame({"value": values[0], "low": np.nan, "high": np.nan}) for values in curves(observed)
    ]
    if result.simulations:
        problem = replace(problem, keep=lambda r: np.hstack(curves(r)))
        kept = bootstrap(problem, min(result.simulations, MOST_SIMULATIONS), result.seed).kept
        for table in tables:
            simulated, kept = np.hsplit(kept, [len(table)])
            table["low"], table["high"] = simultaneous_band(simulated)
    qq = tables.pop(0).assign(quantile=special.ndtri((at + 0.5) / observed.n))
    return {None: [qq]} | {trend: [tables.pop(0) for _ in trend.lines] for trend in trends}


def _trends(candidates: Any, findings: pd.DataFrame) -> list[Trend]:
    """One for each finding in a predictor, after as many along the fit as make two."""
    fitted, trends = candidates.fitted, []
    for number, finding in enumerate(findings.itertuples(), 1):
        if finding.columns:  # In an interaction, a number or the factor with more levels goes along the axis.
            named = [x for x in [*candidates.given, fitted] if x.name in finding.columns]
            along, *by = sorted(named, key=lambda x: (bool(x.levels), -x.width))
            trends.append(Trend(along, finding.kind == "changing_spread", number, *by))
    shown = [each.of_spread for each in trends if each.along is fitted]
    usual = [
        Trend(fitted, of_spread) for of_spread in (False, True) if fitted.varies and of_spread not in shown
    ]
    return usual[: max(0, 2 - len(trends))] + trends


def qq(result: Any, *, ax: Axes | None = None) -> Axes:
    """The quantile residuals against the normal quantiles, with the findings that name no predictor."""
    ax, (band,) = style.axes(ax), result.bands[None]
    draw_qq(ax, band, kind="simultaneous", model="model", data="rows", headroom=0.2)
    x, y = band["quantile"], band.value
    for number, finding in enumerate(result.main_findings.itertuples(), 1):
        if not finding.columns:  # It marks the point that is farthest from the line, in the finding's tail.
            side = -1 if finding.kind == "zeros" else 0 if finding.rows else finding.low + finding.high
            worst = abs(y - x).mask(side * x < 0).idxmax()
            if finding.kind in ("hump", "gap"):  # These lie in no tail.
                worst = abs(y - (finding.low + finding.high) / 2).idxmin()
            inward = -np.sign(x[worst]) * 13 * (number - 1)  # so that two numbers on one point don't overlap
            style.number(ax, x[worst], y[worst], number, offset=(inward, 11))
    ax.set(xlabel="normal quantile", ylabel="quantile residual")
    return ax


def trend(result: Any, shown: Trend, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The residuals along a predictor, their smooths, and the shaded range of the finding."""
    ax, x, y = style.axes(ax), shown.along, result.problem.fit.pearson[0]
    if shown.of_spread:
        y = abs(y)
    step = style.stride(len(y))
    ax.scatter(x.values[::step], y[::step], 12 if len(y) < 500 else 4, style.GREY, alpha=0.55, linewidths=0)
    for name, band, colour in zip(shown.lines, result.bands[shown], style.PALETTE, strict=False):
        points = x.values @ shown.lines[name]
        ax.plot(points, band.value, color=colour, label=style.literal(name))
        ax.fill_between(points, band.low, band.high, color=(colour, 0.2), linewidth=0)
    ax.collections[1].set_label("simultaneous 95% band")
    ax.axhline(shown.of_spread, color=style.INK, linewidth=0.6)
    if shown.number:
        low, high = result.main_findings.iloc[shown.number - 1][["low", "high"]]
        ax.axvspan(low, high, color=style.ORANGE, alpha=0.18, linewidth=0, zorder=0)
        middle = np.nan_to_num((low + high) / 2, nan=x.values.mean())
        style.number(ax, middle, 0.05, shown.number, xycoords=("data", "axes fraction"))
    if x.levels:
        ax.set_xticks(range(len(x.levels)), map(style.literal, x.levels), rotation=90 * (x.width > 4))
    ax.set_xlabel(style.literal(f"fitted {label or result.name}" if x.name == FITTED else x.name))
    ax.set_ylabel("size of Pearson residual" if shown.of_spread else "Pearson residual")
    style.legend(ax, headroom=0.2)
    return ax
