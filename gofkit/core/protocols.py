"""The parts of a `Problem`. Each works on a batch: an array with a row for each sample."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from gofkit.core.observations import Observations, Tails


class Estimates(Protocol):
    """What the bootstrap reads from any fit."""

    @property
    def params(self) -> Mapping[str, Any]:
        """The estimates by name, each with one value for each sample."""

    @property
    def ok(self) -> np.ndarray:
        """Whether each sample's fit succeeded."""

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """New samples, as (samples, observations). Asked only of the data's own fit."""


class Fit(Estimates, Protocol):
    """A fit that gives each observation a distribution, and so has quantile residuals."""

    def tails(self, x: np.ndarray) -> Tails:
        """P(X ≤ x) and P(X > x), for each row of x under that sample's fit."""


F_co = TypeVar("F_co", bound=Estimates, covariant=True)
F_contra = TypeVar("F_contra", bound=Estimates, contravariant=True)


class Model(Protocol[F_co]):
    """A model that is not yet fitted. It holds what stays fixed: known parameters, covariates, limits."""

    def fit(self, y: Observations) -> F_co:
        """Fit each sample of the batch on its own."""


class Dependence(Protocol[F_contra]):
    """The joint distribution of one sample's observations, given the fit."""

    def draw(self, fit: F_contra, rng: np.random.Generator, size: int) -> Observations:
        """`size` samples from the fit, before any recording."""


class Recording(Protocol):
    """How true values become the values in the file, such as by rounding or censoring."""

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        """Do the same to simulated values."""


@dataclass(frozen=True)
class Independent:
    """The default dependence."""

    n: int

    def draw(self, fit: Estimates, rng: np.random.Generator, size: int) -> Observations:
        return Observations(np.asarray(fit.simulate(rng, (size, self.n))))


@dataclass(frozen=True)
class Exact:
    """The default recording."""

    def record(self, y: Observations, rng: np.random.Generator | None = None) -> Observations:
        return y


@dataclass(frozen=True)
class Statistic:
    """A measure of misfit, which gofkit calibrates alone or in a battery.

    Parameters
    ----------
    name : str
        Its row in `result.tests`, and its column in `result.null`.
    compute : callable
        Takes a batch of residuals and returns one number for each sample, larger for a worse fit. For one
        variable, `r.u` holds each sample's sorted probabilities under its own fit, `r.z` their normal
        scores and `r.sample` the values in row order. For a table, `r.y` holds the standardised rows, as
        (sample, column, row). For categories, there are `r.observed` and `r.expected`.
    two_sided : bool
        Whether small values are evidence too.
    weight : float
        Its share of a battery's error rate, relative to the others' weights.
    explain : callable, optional
        Takes the rejected fit and the adjusted p-value, and returns the findings behind a rejection.
    report : callable, optional
        Takes the ranked values and the residuals, and returns them on the scale that textbooks print.
    textbook : callable, optional
        Takes the reported value and the residuals, and returns the p-value that textbooks give.
    report_raw : bool
        Whether the reported value is of the raw, tied, whole sample, as other software has it.
    thinnable : bool
        Whether it honours `r.weights`, so that a large sample can be thinned.
    broad : bool
        Whether it is insensitive to ties, so that unevenly recorded values need no added noise.
    title : str, optional
        Its name in a published table or sentence.

    Examples
    --------
    >>> import numpy as np, gofkit as gk
    >>> reach = gk.Statistic("reach", lambda r: np.ptp(r.z, axis=1), two_sided=True)
    >>> flat = np.random.default_rng(0).random(100)  # synthetic
    >>> gk.assess(flat, tests=[reach], rng=1).pvalue < 0.05
    True
    """

    name: str
    compute: Callable[[Any], np.ndarray]
    two_sided: bool = False
    weight: float = 1
    explain: Callable[[Any, float], list[Any]] | None = None
    report: Callable[[np.ndarray, Any], np.ndarray] | None = None
    textbook: Callable[[float, Any], float] | None = None
    report_raw: bool = False
    thinnable: bool = False
    broad: bool = False
    title: str = ""


def needs_order(statistics: Sequence[Statistic]) -> bool:
    """Whether any of these may look at whole samples, in the order of their rows."""
    return not all(statistic.thinnable for statistic in statistics)
