"""A fitted distribution for one variable."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations, Tails
from gofkit.models.likelihood import Likelihood

Params = dict[str, Any]  #: Numbers for the data's fit. For a batch, columns with a row for each sample.

ONE_AT_A_TIME = RLock()  # Held around a user's functions, which need not be safe in threads.


class Distribution(ABC):
    """A `Fit` that gives every observation the same distribution. Only a single one has quantiles."""

    title: str
    params: Params
    free: list[str]  # the parameters that were fitted
    discrete = False
    circular = False  # whether it is of angles
    movable = True  # whether `at` works, which it may not for a user's fit
    allowed_step = 0.0  # the widest rounding cell that the estimator allows for without the cells' likelihood
    centre = 0.0  # a typical value, from which quantiles are sought

    @abstractmethod
    def exact_tails(self, x: Any) -> Tails:
        """P(X ≤ x) and P(X > x), each precise where it is small."""

    @abstractmethod
    def log_density(self, x: np.ndarray) -> np.ndarray:
        """For counts, the logarithm of their probability."""

    @abstractmethod
    def at(self, params: Params) -> "Distribution":
        """The same kind of distribution at other parameters."""

    def __str__(self) -> str:
        return f"{self.title}({', '.join(f'{name}={value:.5g}' for name, value in self.params.items())})"

    @property
    def ok(self) -> np.ndarray:
        return ~np.isnan(np.column_stack(list(self.params.values()))).any(axis=1)

    @property
    def untruncated(self) -> "Distribution":
        return self

    def single(self) -> "Distribution":
        """A batch of one, with plain numbers for parameters."""
        return self.at({name: column.item() for name, column in self.params.items()})

    def support(self) -> tuple[float, float]:
        return -np.inf, np.inf

    def domain(self, name: str) -> tuple[float, float]:
        """The range of a parameter."""
        return -np.inf, np.inf

    def tails(self, x: Any) -> Tails:
        """For residuals, which can do with fewer digits than a likelihood's finite differences."""
        return self.exact_tails(x)

    def sf(self, x: Any) -> np.ndarray:
        return self.exact_tails(x)[1]

    def mass(self, low: Any, high: Any) -> np.ndarray:
        """P(low < X ≤ high)."""
        return mass_between(self.exact_tails(low), self.exact_tails(high))

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.ppf(rng.random(shape))

    def log_likelihood(self, y: Observations) -> np.ndarray:
        """For each sample. A rounded value counts by the mean density over its cell."""
        with np.errstate(all="ignore"):
            total = Likelihood(y, self.discrete)(self, np.arange(len(y)))
            if not (seen := y.intervals) or not y.grid or self.discrete:
                return total
            ends = seen.low, seen.high  # Among censored values, only some intervals are rounding cells.
            rounded = seen.cell_of is not None or np.equal(ends, y.grid.cell(y.values)).all(axis=0)
            return total - np.sum(seen.counts * np.log(np.where(rounded, seen.high - seen.low, 1)), axis=1)

    def frozen(self) -> Any:
        """As one of SciPy's frozen distributions, or None if it can't be one."""
        if not self.discrete:
            return None
        from scipy import stats

        first, last = self.ppf(np.array([1e-12, 1 - 1e-12]))
        counts = np.arange(first, last + 1)
        chances = self.mass(counts - 1, counts).clip(0)
        return stats.rv_discrete(name=self.title, values=(counts, chances / chances.sum()))()

    def ppf(self, u: Any) -> np.ndarray:
        """By solving the cdf, between two points of a table."""
        with np.errstate(all="ignore"):
            x = self._solve(np.ravel(u), *self._table).reshape(np.shape(u))
        return np.select([u <= 0, u >= 1, u > 0], [*self.support(), x], np.nan)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Points and their cdf: ever longer steps out to each tail, and then the central quantiles."""
        start, end = self.support()
        centre = np.clip(self.centre, start, end)
        points = [centre]
        first_step, least = (1.0, 1e-10) if self.discrete else (1e-6 * (abs(centre) or 1e-6), 1e-15)
        for side, sign in enumerate((-1, 1)):
            for reach in sign * first_step * 4.0 ** np.arange(100):
                points.append(np.clip(centre + reach, start - self.discrete, end))
                if not self.tails(points[-1])[side] > least or not start <= centre + reach <= end:
                    break
        x = np.unique(points)
        central = self._solve(special.ndtr(np.linspace(-4.5, 4.5, 200)), x, self._levels(x))
        if self.discrete and np.ptp(central) < 1e6:  # With every count listed, a quantile is a look-up.
            central = np.arange(central[0], central[-1])
        x = np.union1d(x, central)
        return x, self._levels(x)

    def _levels(self, x: np.ndarray) -> np.ndarray:
        """The cdf at sorted points, kept from falling through rounding error."""
        return np.fmax.accumulate(np.nan_to_num(self.tails(x)[0]))

    def _solve(self, u: np.ndarray, points: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Quantiles between neighbouring points: by bisection for counts, and else by root finding."""
        at = np.searchsorted(levels, u).clip(1, len(points) - 1)
        low, high = points[at - 1], points[at]
        if self.discrete:
            return bisect_counts(lambda k, where: self.tails(k)[0] < u[where], low, high)
        from scipy.optimize.elementwise import find_root

        def error(x: np.ndarray, u: np.ndarray) -> np.ndarray:
            """In units of the tolerance: ten digits of the nearer tail, or all that u has."""
            return (self.tails(x)[0] - u) / (1e-10 * np.minimum(u, 1 - u) + 1e-15 * u)

        x = find_root(error, (low, high), args=(u,), tolerances={"fatol": 1}, maxiter=200).x
        return np.where(np.isnan(x), high, x)  # Rounding error may leave no root inside the bracket.


def bisect_counts(is_short: Callable, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The least count above `low` that is not short. `is_short(k, where)` judges the entries under a mask."""
    while (where := high - low > np.maximum(1.5, 1e-14 * np.abs(high))).any():
        middle = low[where] + np.floor((high[where] - low[where]) / 2 + 0.25)
        short = is_short(middle, where)
        low[where], high[where] = np.where(short, middle, low[where]), np.where(short, high[where], middle)
    return high


def mass_between(low: Tails, high: Tails) -> np.ndarray:
    """The probability between two points, from whichever of their tails keeps more digits."""
    return np.where(low[0] < 0.5, high[0] - low[0], low[1] - high[1])
