"""A fitted model and its data, reduced to the few hundred points that a figure needs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.core.residuals import TINY
from gofkit.models.distribution import Distribution
from gofkit.models.multinormal import radii_distribution


def plotted_ranks(n: int, points: int) -> np.ndarray:
    """All of a small sample's ranks, else about `points` that are evenly spaced on a normal Q-Q plot."""
    if n <= points:
        return np.arange(1, n + 1)
    reach = special.ndtri(1 / (n + 1))
    return np.unique(np.rint(special.ndtr(np.linspace(reach, -reach, points)) * (n + 1)).astype(int))


def smooth_ppf(distribution: Distribution, u: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """The quantiles, with each count's probability spread over the unit interval around it.

    Give the `counts` that u came from, if known: SciPy can search for a far one almost without end.
    """
    if not distribution.discrete:
        return distribution.ppf(u.clip(TINY, 1 - 1e-16))
    x = distribution.ppf(u) if counts is None else counts
    return (
        x
        - 0.5
        + ((u - distribution.tails(x - 0.5)[0]) / distribution.mass(x - 0.5, x + 0.5).clip(TINY)).clip(0, 1)
    )


def density(distribution: Distribution, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean density over short steps, which stays finite at a pole; for counts, over each whole number."""
    body = distribution.ppf(np.linspace(0.001, 0.999, 200))
    edges = np.unique(np.r_[np.linspace(low, high, 300), body[(low < body) & (body < high)]])
    if distribution.discrete:
        phase = body[0] % 1
        x = np.unique((np.rint(edges - phase) + phase).clip(*distribution.support()))
        return x, distribution.mass(x - 0.5, x + 0.5)
    return (edges[1:] + edges[:-1]) / 2, distribution.mass(edges[:-1], edges[1:]) / np.diff(edges)


def pointwise_band(ppf: Callable[[Any], np.ndarray], at: Callable[[Any], np.ndarray], n: int) -> pd.DataFrame:
    """The order statistics `at` some ranks, each with its own 95% range, which ignores fit and rounding."""
    ranks = plotted_ranks(n, 600)
    low, high = (ppf(special.betaincinv(ranks, n + 1 - ranks, p)) for p in (0.025, 0.975))
    return pd.DataFrame({"quantile": ppf((ranks - 0.5) / n), "value": at(ranks), "low": low, "high": high})


def radii_band(radii: np.ndarray, dimension: int) -> pd.DataFrame:
    """The squared radii's Q-Q curve against their Beta law, whose shapes are in `attrs`."""
    ordered, shapes = np.sort(radii), radii_distribution(len(radii), dimension)
    band = pointwise_band(
        lambda u: special.betaincinv(*shapes, u), lambda ranks: ordered[ranks - 1], len(radii)
    )
    band.attrs["shapes"] = shapes
    return band
