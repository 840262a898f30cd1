"""The parts that `bootstrap` puts together. Each works on a batch: an array with a row for each sample."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from gofkit.core.observations import Observations

Tails = tuple[np.ndarray, np.ndarray]


class Model(Protocol):
    """A model that is not yet fitted. It holds what stays fixed: known parameters, covariates, limits."""

    def fit(self, y: Observations) -> "Fit":
        """Fit each sample of the batch on its own."""


class Fit(Protocol):
    """A model fitted to each sample of a batch."""

    @property
    def params(self) -> Mapping[str, Any]:
        """The estimates by name, each with one value for each sample."""

    @property
    def ok(self) -> np.ndarray:
        """Whether each sample's fit succeeded."""

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        """New samples, as (samples, observations). Asked only of the data's own fit."""

    def tails(self, x: np.ndarray) -> Tails:
        """P(X ≤ x) and P(X > x), for each row of x under that sample's fit."""


class Dependence(Protocol):
    """How the observations of one sample hang together."""

    def draw(self, fit: Any, rng: np.random.Generator, size: int) -> Observations:
        """`size` samples from the fit, before any recording."""


class Recording(Protocol):
    """What happened to the values between their making and the file."""

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        """Do the same to simulated values."""


@dataclass(frozen=True)
class Finding:
    """One departure from the model, in numbers and in words."""

    kind: str
    low: Any
    high: Any
    observed: float
    expected: float
    pvalue: float
    text: str
    evidence: float  # roughly in standard errors; it orders findings that share a p-value

    def order(self) -> tuple[float, float]:
        """A key that sorts the strongest finding first."""
        return self.pvalue, -self.evidence


@dataclass(frozen=True)
class TableFinding(Finding):
    rows: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)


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
        Takes the case at hand and the adjusted p-value, and returns the findings behind a rejection.
    report : callable, optional
        Takes the ranked values and the residuals, and returns them on the scale that textbooks print.
    textbook : callable, optional
        Takes the reported value and the residuals, and returns the p-value that textbooks give.
    report_raw : bool
        Whether the reported value is of the raw, tied, whole sample, as other software has it.
    thinnable : bool
        Whether it honours `r.weights`, so that a large sample can be thinned.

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
