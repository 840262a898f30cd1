"""The fit as something to use: its parameters and quantiles, with intervals from the refits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.result import Assessment
from gofkit.models.coordinates import constrain, unconstrain
from gofkit.models.distribution import Distribution
from gofkit.sampling.variable import FittedVariable

TAIL = 0.025  # The probability on each side of an interval.
FEWEST_REFITS = 39  # With fewer, no refit lies that far out.
HUGE_TABLE = 10**6  # Beyond it, thinned simulations round the counts by over a tenth of their SD.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FittedAssessment(Assessment):
    """An assessment that fitted one distribution."""

    model: Distribution  #: The fitted model, whose `params` has its parameters by their SciPy names.
    log_likelihood: float  #: Of the fit. A rounded value counts by the mean density over its cell.
    refits: pd.DataFrame  #: Each simulation's estimates.
    #: Under truncation, points of the 95% likelihood region. Refits miss its ridges, so intervals hold both.
    region: pd.DataFrame
    offset: int = 0  # taken off huge integers, and so off `model` and `refits`
    effective_n: float | None = None  # if the rows are dependent
    directions: Sequence[tuple[float, Distribution]] = ()  # log-likelihood and fit, by rounding direction

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """By fitted parameter, its `estimate`, standard error `se`, and 95% interval from `low` to `high`.

        They allow for rounding, censoring and dependence as the p-value does, and hold only if the model
        does. They are blank with fewer than 39 simulations, and `se` is blank where the data say too little.
        """
        index = pd.Index(self.model.free, name="parameter")
        table = pd.DataFrame(map(self._parameter, index), index, ["estimate", "se", "low", "high"], float)
        table.loc[index.str.startswith("loc"), ["estimate", "low", "high"]] += float(self.offset)
        return table

    @property
    def distribution(self) -> Any:
        """The fit as a frozen SciPy distribution, before any truncation; None if SciPy has none like it."""
        fit = self.model.untruncated
        moved = {name: value + self.offset for name, value in fit.params.items() if name.startswith("loc")}
        return (fit.at(fit.params | moved) if self.offset else fit).frozen()

    def quantiles(self, q: Any) -> pd.DataFrame:
        """The fitted distribution's quantiles, with 95% intervals.

        Parameters
        ----------
        q : float or sequence of float
            Probabilities between 0 and 1: 0.99 for the 100-year flood of yearly maxima, 0.1 for a B10 life.

        Returns
        -------
        DataFrame
            By probability, the `estimate`, and the interval from `low` to `high`. For a truncated sample
            they describe the distribution before the truncation, as `estimates` do.
        """
        q = np.atleast_1d(np.asarray(q, dtype=float))
        if q.ndim != 1 or not np.all((q > 0) & (q < 1)):
            raise ValueError(f"q takes probabilities between 0 and 1, such as 0.99; got {q.tolist()}")
        with np.errstate(all="ignore"):
            rows = np.reshape([self._quantile(u) for u in q], (-1, 3)) + float(self.offset)
        return pd.DataFrame(rows, pd.Index(q, name="probability"), ["estimate", "low", "high"])

    def _parameter(self, name: str) -> tuple[float, float, float, float]:
        """The estimate, its standard error, and the basic or else the bias-corrected bootstrap interval."""
        estimate, refits = self.model.params[name], self.refits[name].to_numpy()
        if len(refits) < FEWEST_REFITS or not np.ptp(refits):  # Refits keep a shape that is a whole number.
            return estimate, np.nan, np.nan, np.nan
        below = np.mean(refits < estimate)
        balanced = 0.1 < below < 0.9  # whether refits fall on both sides of the estimate
        # An end of the support is always estimated from one side, so the truth lies on the other.
        # Without free shapes, a scale's ratio to the truth has the same distribution whatever the truth.
        pivotal = name == "scale" and set(self.model.free) <= {"loc", "scale"}
        if pivotal or (name in ("loc", "scale") and not balanced):
            ends = _percentiles(refits, _critical_value(self.effective_n))[::-1]
            ends = estimate**2 / ends if name == "scale" else 2 * estimate - ends
        else:  # Refits that gather on an estimate at the end of its range are no sign of bias.
            gathered = np.mean(np.abs(refits - estimate) < 0.02 * refits.std()) > 0.15
            bias = 2 * special.ndtri(below) if balanced and not gathered else 0
            ends = _percentiles(refits, _critical_value(self.effective_n or self.n), bias)
        ends = _holding(ends, self.region[name])
        others = [fit.params[name] for _, fit in self.directions]
        domain = self.model.untruncated.domain(name)
        se = np.hypot(_standard_error(refits, domain), self._over_directions(others)[1])
        return estimate, se, *self._widened(estimate, ends, others, domain)

    def _quantile(self, u: float) -> tuple[float, float, float]:
        """The bootstrap-t interval, with 1 / density as the unit of error, on a logarithmic axis if positive.

        It is exact for a family of location and scale, in the values or in their logarithms.
        """
        from scipy.optimize.elementwise import bracket_root, find_root

        fit, size = self.model.untruncated, len(self.refits)
        x, *around = fit.ppf(np.array([u, u / 2, (1 + u) / 2]))
        if not fit.free:
            return x, x, x
        if not fit.movable or size < FEWEST_REFITS:
            return x, np.nan, np.nan
        rows = np.arange(size + len(self.region))
        table = pd.DataFrame({**fit.params, **pd.concat([self.refits, self.region], ignore_index=True)}, rows)

        def refits(rows: np.ndarray) -> Distribution:
            return fit.at({name: column.to_numpy()[rows, None] for name, column in table.items()})

        def excess(at: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return refits(rows).tails(at[:, None])[0][:, 0] - u

        low, high = around[0] - fit.discrete, around[1] + fit.discrete
        bracket = bracket_root(excess, low, high, args=(rows,)).bracket
        precision = 0.2 if fit.discrete else 1e-9 * (high - low)
        refitted = find_root(excess, bracket, args=(rows,), tolerances={"xatol": precision}).x[:, None]
        refitted, in_region = np.split(refitted, [size])
        z = _critical_value(self.effective_n)
        if fit.discrete:
            low, high = x + np.rint(_holding(_percentiles(refitted, z), in_region) - x)
            return x, min(low, x), max(high, x)
        start, end = _fixed_support(fit)

        def on_axis(fit: Distribution, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """A value and the density there, on an axis without ends."""
            density = np.exp(fit.log_density(at))
            if np.isinf(start):
                return at, density
            return unconstrain(at, start, end), density / (1 / (at - start) + 1 / (end - at))

        place, density = on_axis(fit, np.array([x]))
        places, densities = on_axis(refits(rows[:size]), refitted)
        ends = place - _percentiles((places - place) * densities, z)[::-1] / density
        others = [other.untruncated.ppf(np.array([u])).item() for _, other in self.directions]
        ends = ends if np.isinf(start) else constrain(ends, start, end)
        return x, *self._widened(x, _holding(ends, in_region), others, (start, end))

    def _over_directions(self, others: Any) -> tuple[float, float]:
        """The mean and the SD of the rounding directions' estimates, weighted by their likelihoods."""
        if not self.directions:
            return np.nan, 0.0
        weights = special.softmax([likelihood for likelihood, _ in self.directions])
        return weights @ others, np.sqrt(weights @ (others - weights @ others) ** 2)

    def _widened(self, estimate: float, ends: Any, others: list, domain: tuple) -> tuple[float, float]:
        """With the uncertain direction of rounding added (Buckland et al., 1997); open if unbounded."""
        if others:
            to_axis, back = (np.log, np.exp) if min(*ends, *others) > 0 else (np.asarray, np.asarray)
            mean, sd = self._over_directions(to_axis(others))
            reach = to_axis(ends) - to_axis(estimate)
            ends = back(mean + np.sign(reach) * np.hypot(reach, special.ndtri(TAIL) * sd))
        return domain[0] if ends[0] >= estimate else ends[0], domain[1] if ends[1] <= estimate else ends[1]


def fit_fields(fitted: FittedVariable, refits: Mapping[str, Any], notes: list[str]) -> dict[str, Any]:
    """The fields of a `FittedAssessment`, given the simulations' estimates."""
    model, distribution, offset = fitted.model, fitted.distribution, fitted.sample.offset
    y = fitted.observe()
    size = len(next(iter(refits.values()), []))
    if size and y.grid and fitted.sample.n > HUGE_TABLE and not fitted.copula and distribution.free:
        with np.errstate(all="ignore"):
            refits = model.asymptotic_draws(y, size)  # NaN if the likelihood has no curvature to measure
    columns = {name: np.ravel(refits.get(name, [])) for name in distribution.free}
    region = {}
    if size >= FEWEST_REFITS and model.limits and distribution.free and not model.circular:
        thinned = fitted.ranks([]) if fitted.sample.counts is None else None
        with np.errstate(all="ignore"):
            region = model.likelihood_region(fitted.observe(thinned))
    domain = distribution.untruncated.domain
    vague = [k for k in columns if size >= FEWEST_REFITS and np.isnan(_standard_error(columns[k], domain(k)))]
    if vague:
        notes = [*notes, f"The data say too little for a standard error of {' or '.join(vague)}."]
    return {
        "model": distribution,
        "model_text": f"{offset} + {distribution}" if offset else str(distribution),
        "log_likelihood": distribution.log_likelihood(y).item(),
        "refits": pd.DataFrame(columns),
        "region": pd.DataFrame({name: np.ravel(region.get(name, [])) for name in distribution.free}),
        "offset": offset,
        "effective_n": fitted.copula and fitted.copula.effective_n,
        # Only values near the start of the support can show the direction. Elsewhere the nearest is assumed.
        "directions": fitted.directions if y.values.min() - model.lowest < 3 * y.step else (),
        "notes": tuple(notes),
    }


def _holding(ends: Any, values: Any) -> np.ndarray:
    """The interval, widened to hold these values."""
    return np.array([np.fmin.reduce(np.append(values, ends[0])), np.fmax.reduce(np.append(values, ends[1]))])


def _critical_value(n: float | None) -> float:
    """Student's t widens the interval of a small or dependent sample."""
    return special.stdtrit(max(n - 1, 2) if n else np.inf, 1 - TAIL)


def _standard_error(refits: Any, domain: tuple[float, float]) -> float:
    """The refits' SD, or NaN where it would mislead.

    That is if a few refits make it over twice what their middle 68% imply, or if the parameter is positive
    and those 68% don't even agree on its order of magnitude.
    """
    sd, (low, high) = np.std(refits, ddof=1), _percentiles(refits, 1.0)
    return sd if sd < high - low and not (domain == (0, np.inf) and high > 10 * low) else np.nan


def _percentiles(values: Any, z: float, shift: float = 0.0) -> np.ndarray:
    """At the normal scores `shift` ± z. The k-th of B values counts as k / (B + 1)."""
    if np.isnan(values).all():
        return np.full(2, np.nan)
    return np.nanquantile(values, special.ndtr([shift - z, shift + z]), method="weibull")


def _fixed_support(fit: Distribution) -> tuple[float, float]:
    """The start of the support if it is known, and its end if that is known too."""
    (start, end), loc = fit.support(), fit.params.get("loc", 0.0)
    if "loc" in fit.free or start < loc:
        return -np.inf, np.inf
    return loc, end if end == loc + fit.params.get("scale", np.nan) and "scale" not in fit.free else np.inf
