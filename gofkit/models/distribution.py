"""One law for all the observations of a sample: what the assessment of one variable asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from threading import RLock
from typing import Any

import numpy as np

from gofkit.core.observations import Observations
from gofkit.core.protocols import Tails
from gofkit.models.fitting.likelihood import Likelihood
from gofkit.models.quantiles import Quantiles
from gofkit.samples import Variable

Params = dict[str, Any]

ONE_AT_A_TIME = RLock()  # Held around users' own code, which need not be safe in threads.


class Distribution(ABC):
    """A `Fit` that gives every observation the same law, so that a sample's order doesn't matter."""

    title: str
    params: Mapping[str, Any]  # numbers for the data's fit, columns for a batch's
    free: list[str]  # the parameters that were fitted
    discrete: bool
    circular = False  # whether the density repeats itself, turn after turn
    movable = True  # whether `at` works: a user's fit can be asked only about its own parameters

    @abstractmethod
    def tails(self, x: Any) -> Tails:
        """P(X ≤ x) and P(X > x), each precise where it is small."""

    @abstractmethod
    def log_density(self, x: np.ndarray) -> np.ndarray:
        """For counts, the logarithm of their probability."""

    @abstractmethod
    def support(self) -> tuple[float, float]: ...

    @abstractmethod
    def at(self, params: Mapping[str, Any]) -> "Distribution":
        """The same kind of law at other parameters."""

    def single(self) -> "Distribution":
        """A fit to a batch of one, with plain numbers for parameters."""
        return self.at({name: column.item() for name, column in self.params.items()})

    def ppf(self, u: Any) -> np.ndarray:
        """Of a single law."""
        return self._quantiles(u)

    @property
    def untruncated(self) -> "Distribution":
        return self

    def domain(self, name: str) -> tuple[float, float]:
        return (0 if name.startswith("scale") else -np.inf), np.inf

    def cdf(self, x: Any) -> np.ndarray:
        return self.below(x)

    def frozen(self) -> Any:
        """A single law as one of SciPy's frozen distributions, if it can be one."""
        if not self.discrete:
            return None
        from scipy import stats

        first, last = self.ppf(np.array([1e-12, 1 - 1e-12]))
        counts = np.arange(first, last + 1)
        chances = self.mass(counts - 0.5, counts + 0.5).clip(0)
        return stats.rv_discrete(name=self.title, values=(counts, chances / chances.sum()))()

    @property
    def allowed_step(self) -> float:
        """The widest rounding cell that the estimator allows for without the cells' likelihood."""
        return 0.0

    @property
    def ok(self) -> np.ndarray:
        return ~np.isnan(np.column_stack(list(self.params.values()))).any(axis=1)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.ppf(rng.random(shape))

    def simulate_sorted(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        x = self.simulate(rng, shape)
        x.sort(axis=1)
        return x

    def exact_tails(self, x: Any) -> Tails:
        """`tails` may be interpolated, but a likelihood's finite differences need every digit."""
        return self.tails(x)

    def below(self, x: Any) -> np.ndarray:
        return self.exact_tails(x)[0]

    def above(self, x: Any) -> np.ndarray:
        return self.exact_tails(x)[1]

    def mass(self, low: Any, high: Any) -> np.ndarray:
        """P(low < X ≤ high)."""
        (below, not_below), (not_above, above) = self.exact_tails(low), self.exact_tails(high)
        return np.where(below < 0.5, not_above - below, not_below - above)

    def log_likelihood(self, y: Observations) -> np.ndarray:
        """For each sample. A rounded value counts by the mean density over its cell."""
        with np.errstate(all="ignore"):
            total = Likelihood(y, self.discrete)(self, np.arange(len(y)))
            if not (seen := y.intervals) or not y.grid or self.discrete:
                return total
            start, end = (seen.low, seen.high) if seen.cell_of is not None else y.grid.cell(y.values)
            rounded = (seen.low == start) & (seen.high == end)
            return total - (seen.counts * np.log(np.where(rounded, end - start, 1))).sum(axis=1)

    @cached_property
    def _quantiles(self) -> Quantiles:
        return Quantiles(self.tails, self.support(), self._inside(), self.discrete)

    def _inside(self) -> float:
        """A value of the support, from which to search for quantiles."""
        return float(np.clip(0.0, *self.support()))

    def __str__(self) -> str:
        return f"{self.title}({', '.join(f'{name}={value:.5g}' for name, value in self.params.items())})"


class DistributionModel(ABC):
    """A `Model` whose fit is a `Distribution`. It gets sorted samples, and must honour their weights."""

    title: str
    discrete: bool
    #: Whether to maximise the likelihood of the intervals, where an estimate from their middles is biased.
    by_intervals: bool = False
    thinnable = True
    #: What the fit makes equal to the data's, of "location" and "spread": there is no point in testing those.
    matches: tuple[str, ...] = ("location", "spread")
    lowest = -np.inf  #: The start of the support, where it is known before the fit.
    highest = np.inf  #: Its end, likewise.
    #: Whether an exact value may lie on those. Most positive laws start with a density of 0 or infinity.
    reaches_ends = True
    phase = 0.0  #: The fraction that a discrete law's values share.

    @abstractmethod
    def fit(self, y: Observations) -> Distribution: ...

    def adapted(self, sample: Variable) -> tuple["DistributionModel", Variable]:
        """The model with the defaults that these data call for, and the data as it takes them."""
        return self, sample

    def starting_at(self, distribution: Distribution) -> "DistributionModel":
        """The model for refitting samples that were drawn from `distribution`, its fit to the data."""
        return self

    def asymptotic_draws(self, y: Observations, size: int) -> Params:
        raise NotImplementedError
