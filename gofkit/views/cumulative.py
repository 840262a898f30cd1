"""The data's cumulative shares against the model's: the Q-Q curve, the difference, and survival."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from gofkit.core.calibration import simultaneous_band
from gofkit.core.residuals import normal_scores
from gofkit.models.distribution import Distribution
from gofkit.samples import Variable
from gofkit.sampling.censoring import turnbull
from gofkit.sampling.grids import Grid
from gofkit.views.curves import plotted_ranks, smooth_ppf
from gofkit.views.scale import Scale

ALONG_AXIS = 300  # Evenly spaced points, which carry a curve across the stretches that have no data.
MOST_STEPS = 300


def quantile_band(
    distribution: Distribution, grid: Grid | None, n: int, curve: pd.DataFrame, null: np.ndarray
) -> pd.DataFrame:
    """The Q-Q `curve`, with the simultaneous 95% band of the simulated ones."""
    ranks, value, u = curve.to_numpy().T
    share = ranks / (n + 1)
    if grid:
        value = np.clip(smooth_ppf(distribution, u, value), *grid.cell(grid.snap(value)))
    low = high = np.full(len(u), np.nan)
    if len(null):
        low, high = map(special.ndtr, simultaneous_band(normal_scores(null, 1 - null)))
    reach = 1e-5 / n  # Beyond it, SciPy can search for a heavy-tailed count without end.
    return pd.DataFrame(
        {
            "quantile": smooth_ppf(distribution, share),
            "value": value,
            "low": smooth_ppf(distribution, low),
            "high": smooth_ppf(distribution, np.minimum(high, 1 - reach)),
            "difference": share - u,
            "difference_low": share - high,
            "difference_high": share - low,
        }
    )


def difference(sample: Variable, distribution: Distribution, grid: Grid | None, scale: Scale) -> pd.DataFrame:
    """The ECDF less the model's cdf: on both sides of each step, or for rounded data at the cells' edges."""
    steps, across = sample.at(plotted_ranks(sample.n, MOST_STEPS)), scale.at(np.linspace(0, 1, ALONG_AXIS))
    if grid:
        x = np.sort(np.concatenate(grid.cell(np.unique(grid.snap(np.r_[steps, across])))))
        x = x[np.diff(scale.place(x), append=np.inf) > 1e-7]
        below = sample.count_below(x)
    else:
        x, after = np.r_[steps, steps, across], np.r_[steps, across]
        below = np.r_[sample.count_below(steps), sample.count_below(after, "right")]
    curve = pd.DataFrame({"value": x, "difference": below / sample.n - distribution.tails(x)[0]})
    return curve.iloc[np.lexsort([below, x])].reset_index(drop=True)


def difference_outline(band: pd.DataFrame, ranks: np.ndarray, n: int) -> pd.DataFrame:
    """The band around `difference`, as a polygon. A step leaves it when its value leaves the Q-Q band."""
    share = ranks / (n + 1)
    top, bottom = band.difference_high + ranks / n - share, band.difference_low + (ranks - 1) / n - share
    outline = {"value": np.r_[band.low, band.high[::-1]], "difference": np.r_[top, bottom[::-1]]}
    return pd.DataFrame(outline).dropna()


@dataclass(frozen=True)
class Survival:
    """Shares above a value, as Series by that value."""

    seen: pd.Series  # Turnbull's estimate, which uses no model; for right censoring it is Kaplan and Meier's
    limits: pd.Series  # the same, where values were censored on one side
    model: pd.Series
    right_censored: bool  # only then is `seen` known between its points, as a staircase


def survival(low: np.ndarray, high: np.ndarray, distribution: Distribution, scale: Scale) -> Survival:
    ends, mass, _ = turnbull(low, high)
    above = np.r_[1, 1 - mass.cumsum()].clip(0)

    def seen_at(x: np.ndarray) -> pd.Series:
        x = np.unique(x[np.isfinite(x)])
        x = x[plotted_ranks(len(x), 2 * MOST_STEPS) - 1]
        return pd.Series(above[np.searchsorted(ends, x, "right")], x)

    right_censored = bool(((low == high) | np.isinf(high)).all())
    across = scale.at(np.linspace(0, 1, ALONG_AXIS))
    return Survival(
        seen_at(np.r_[scale.low, ends, low.max()] if right_censored else ends),
        seen_at(np.r_[low[np.isinf(high)], high[np.isinf(low)]]),
        pd.Series(distribution.tails(across)[1], across),
        right_censored,
    )
