"""The fit as something to use: its parameters and quantiles, with intervals from the refits."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.result import Assessment
from gofkit.models.distribution import Distribution
from gofkit.models.fitting.coordinates import from_line, to_line

OUTSIDE = 0.025  # The chance on each side of an interval.
FEWEST_REFITS = 39  # With fewer, no refit lies that far out.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FittedAssessment(Assessment):
    """An assessment that fitted one law."""

    model: Distribution  #: The fitted model, whose `params` has its parameters by their SciPy names.
    log_likelihood: float  #: Of the fit. A rounded value counts by the mean density over its cell.
    refits: pd.DataFrame  #: Each simulation's estimates.

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """By fitted parameter, its `estimate`, standard error `se`, and 95% interval from `low` to `high`.

        They come from the refits, so they allow for rounding, censoring and dependence as the p-value does,
        and hold only if the model does. They are blank with fewer than 39 simulations.
        """
        distribution = self._population
        rows = [(distribution.params[name], *self._uncertainty(name)) for name in distribution.free]
        index = pd.Index(distribution.free, name="parameter")
        return pd.DataFrame(rows, index, ["estimate", "se", "low", "high"], dtype=float)

    @property
    def distribution(self) -> Any:
        """The fit as a frozen SciPy distribution, before any truncation; None if SciPy has no such law."""
        return self._population.distribution

    def quantiles(self, q: Any) -> pd.DataFrame:
        """The fitted law's quantiles, with 95% intervals.

        Parameters
        ----------
        q : float or sequence of float
            Probabilities between 0 and 1: 0.99 for the 100-year flood of yearly maxima, 0.1 for a B10 life.

        Returns
        -------
        DataFrame
            By probability, the `estimate`, and the interval from `low` to `high`. For a truncated sample
            they describe the law before the truncation, as `estimates` do.

        Notes
        -----
        The interval is the bootstrap-t, in which a refit's error counts by its density at its own quantile,
        on a logarithmic axis for a positive law. That is exact for the normal, lognormal and Weibull laws,
        and for any family of location and scale. For counts it is the middle 95% of the refits' quantiles.
        """
        q = np.atleast_1d(np.asarray(q, dtype=float))
        if q.ndim != 1 or not np.all((q > 0) & (q < 1)):
            raise ValueError(f"q takes probabilities between 0 and 1, such as 0.99; got {q.tolist()}")
        with np.errstate(all="ignore"):
            rows = [(x, *self._around(x, u)) for x, u in zip(self._population.ppf(q), q, strict=True)]
        return pd.DataFrame(rows, pd.Index(q, name="probability"), ["estimate", "low", "high"])

    @property
    def _population(self) -> Distribution:
        return getattr(self.model, "parent", self.model)

    def _around(self, x: float, u: float) -> tuple[float, float]:
        """The interval for the quantile x, which has the probability u."""
        distribution, size = self._population, len(self.refits)
        if not distribution.free:
            return x, x
        if not distribution.movable or size < FEWEST_REFITS:
            return np.nan, np.nan
        refits = distribution.at(
            {
                name: np.full(size, self.refits.get(name, value))[:, None]
                for name, value in distribution.params.items()
            }
        )
        theirs = refits.quantile_of_each(
            u, x, np.ptp(distribution.ppf(np.array([u / 2, (1 + u) / 2]))) or 1.0
        )
        if distribution.discrete:
            low, high = np.quantile(theirs, [OUTSIDE, 1 - OUTSIDE], method="nearest")
            return min(low, x), max(high, x)
        start, end = _fixed_ends(distribution)

        def on_axis(fit: Distribution, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """The place of a value, and the density there."""
            density = np.exp(fit.log_density(at))
            return (
                (at, density)
                if np.isinf(start)
                else (to_line(at, start, end), density / (1 / (at - start) + 1 / (end - at)))
            )

        (place, density), (places, densities) = on_axis(distribution, np.array([x])), on_axis(refits, theirs)
        ends = place - _middle(((places - place) * densities)[:, 0], 1 - OUTSIDE, OUTSIDE) / density
        low, high = ends if np.isinf(start) else from_line(ends, start, end)
        return min(low, x), max(high, x)

    def _uncertainty(self, name: str) -> tuple[float, float, float]:
        """The standard error, and the basic or else the bias-corrected bootstrap interval."""
        estimate, refits = self.model.params[name], self.refits[name].to_numpy()
        if len(refits) < FEWEST_REFITS or not np.ptp(refits):  # Refits keep a shape that is a whole number.
            return np.nan, np.nan, np.nan
        se, below = refits.std(ddof=1), np.mean(refits < estimate)
        # An end of the support is always estimated from one side, so the truth lies on the other.
        one_sided = name in ("loc", "scale") and not 0.1 < below < 0.9
        # Without free shapes, a scale's ratio to the truth has the same law whatever the truth.
        if one_sided or (name == "scale" and set(self.model.free) <= {"loc", "scale"}):
            high, low = _middle(refits, OUTSIDE, 1 - OUTSIDE)
            low, high = (estimate**2 / end if name == "scale" else 2 * estimate - end for end in (low, high))
        else:
            # Refits pile up on an estimate at the end of its range, which is no sign of bias.
            piled = np.mean(np.abs(refits - estimate) < 0.02 * se) > 0.15 or not 0.1 < below < 0.9
            bias = 0.0 if piled else special.ndtri(below)
            reach = special.stdtrit(self.n - 1, 1 - OUTSIDE)  # Student's t widens a small sample's interval.
            low, high = _middle(refits, *special.ndtr([2 * bias - reach, 2 * bias + reach]))
        return se, min(low, estimate), max(high, estimate)


def _fixed_ends(distribution: Distribution) -> tuple[float, float]:
    """Where a law that starts at a known value starts, and where it ends if that is known too."""
    (start, end), loc = distribution.support(), distribution.params.get("loc", 0.0)
    if "loc" in distribution.free or start < loc:
        return -np.inf, np.inf
    return loc, end if end == loc + distribution.params.get(
        "scale", np.nan
    ) and "scale" not in distribution.free else np.inf


def _middle(values: np.ndarray, first: float, last: float) -> np.ndarray:
    """The quantiles at which the k-th of B values counts as k / (B + 1), as a Monte Carlo test has it."""
    return np.nanquantile(values, [first, last], method="weibull")
