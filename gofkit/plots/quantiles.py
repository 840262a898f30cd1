"""The Q-Q plot that variables, CEDA, tables and the relative belief test share."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.models.multinormal import radii_distribution
from gofkit.plots import style
from gofkit.plots.style import Axes


def plotted_ranks(n: int, points: int) -> np.ndarray:
    """All of a small sample's ranks, else about `points` that are evenly spaced on a normal Q-Q plot."""
    if n <= points:
        return np.arange(1, n + 1)
    reach = special.ndtri(1 / (n + 1))
    return np.unique(np.rint(special.ndtr(np.linspace(reach, -reach, points)) * (n + 1)).astype(int))


def pointwise_band(ppf: Callable[[Any], np.ndarray], at: Callable[[Any], np.ndarray], n: int) -> pd.DataFrame:
    """The order statistics `at` some ranks, each with its own 95% range, which ignores fit and rounding."""
    ranks = plotted_ranks(n, 600)
    low, high = (ppf(special.betaincinv(ranks, n + 1 - ranks, p)) for p in (0.025, 0.975))
    return pd.DataFrame({"quantile": ppf((ranks - 0.5) / n), "value": at(ranks), "low": low, "high": high})


def draw_qq(
    ax: Axes, band: pd.DataFrame, *, kind: str, model: str, data: str, headroom: float = 0.12
) -> None:
    """`kind` says whether the band is pointwise or simultaneous. `model` and `data` are for the legend."""
    x = band["quantile"]
    if band.low.notna().any():
        ax.fill_between(x, band.low, band.high, color=style.PALE, linewidth=0, label=f"{kind} 95% band")
    ax.plot(x, x, color=style.VERMILION, linewidth=1, label=model)
    ax.plot(x, band.value, "o", color=style.BLUE, markersize=2.5, label=data)
    style.legend(ax, headroom=headroom)


def radii_band(radii: np.ndarray, dimension: int) -> pd.DataFrame:
    """The squared radii's Q-Q curve against their Beta distribution."""
    ordered, n = np.sort(radii), len(radii)
    ppf = partial(special.betaincinv, *radii_distribution(n, dimension))
    return pointwise_band(ppf, lambda ranks: ordered[ranks - 1], n)


def draw_radii(result: Any, *, ax: Axes | None = None) -> Axes:
    """The Q-Q plot of a result's `radii_band`."""
    ax, model = style.axes(ax), "Beta({:g}, {:g})".format(*radii_distribution(result.n, result.dimension))
    draw_qq(ax, result.radii_band, kind="pointwise", model=model, data="rows")
    ax.set(xlabel="squared radius, Beta quantile", ylabel="squared radius, observed")
    return ax
