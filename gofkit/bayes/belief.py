"""The relative belief ratio for the law of the squared radii."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.bayes.dirichlet import distance_draws
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.models.multinormal import radii_distribution, whiten
from gofkit.results import Result
from gofkit.samples import as_table, whole_number
from gofkit.sampling.dependence import RowDependence, find_dependence
from gofkit.sampling.table import column_precisions, describe_columns, unrounded
from gofkit.views.curves import radii_band

CELLS = 20
MAX_DRAWS = 200_000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RelativeBeliefResult(Result):
    """The evidence about the radii. It is no verdict on normality, which `assess` gives."""

    ratio: float  #: Above 1 is evidence that the radii follow their Beta law, below 1 that they don't.
    strength: float  #: The posterior mass of the distances with no more support than the smallest.
    concentration: float
    prior: np.ndarray  #: Draws of the distance.
    posterior: np.ndarray  #: Draws of the distance.
    radii: np.ndarray  #: Each complete row's squared radius.
    dimension: int
    recording: str  #: How the values seem to have been recorded; empty if they are exact.
    dependence: RowDependence | None  #: What the order or the groups of the rows showed, if anything.
    weight: float  #: What each row counts for in the posterior; below 1 if the rows are dependent.

    @property
    def resolvable_distance(self) -> float:
        """Where the first cell ends: a smaller distance counts as none."""
        return float(np.quantile(self.prior, 1 / CELLS))

    @property
    def histograms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Logarithmic bins of the distance, and the shares of the prior and posterior draws in them."""
        both = np.r_[self.prior, self.posterior]
        edges = np.geomspace(both.min(), both.max(), 60)
        prior, posterior = (np.histogram(x, edges)[0] / len(x) for x in (self.prior, self.posterior))
        return edges, prior, posterior

    @cached_property
    def radii_band(self) -> pd.DataFrame:
        """The radii's Q-Q curve against their Beta law, with a pointwise 95% band."""
        return radii_band(np.asarray(self.radii), self.dimension)

    def _summary(self) -> list[str]:
        side = "for" if self.ratio > 1 else "against" if self.ratio < 1 else "neither for nor against"
        found = self.dependence
        return [
            "Relative belief that the squared radii follow their Beta law",
            f"{self.dimension} column{'s' * (self.dimension > 1)}, {self._sample_line(self.recording)}",
            f"ratio = {self.ratio:.3g} (evidence {side}), strength = {self.strength:.3g}",
            f"a = {self.concentration:g} resolves distances above {self.resolvable_distance:.2g}; "
            f"the posterior's median is {np.median(self.posterior):.2g}",
            *([f"Row order: {found.text}. Each row counts as {self.weight:.2g}."] if found else []),
            "The radii are a necessary condition only: gofkit.assess tests the whole model.",
        ]


def squared_radii(X: Any) -> np.ndarray:
    """Each complete row's squared radius, n * Mahalanobis² / (n - 1)².

    Parameters
    ----------
    X : array_like or DataFrame
        A table of n rows and m columns.

    Returns
    -------
    ndarray
        Under normality, each follows the Beta(m/2, (n - m - 1)/2) law.
    """
    return _radii(as_table(X).values)


def _radii(values: np.ndarray) -> np.ndarray:
    return ((whiten(values)[0] ** 2).sum(axis=1) / (len(values) - 1)).clip(0, 1)


def relative_belief(prior: np.ndarray, posterior: np.ndarray) -> tuple[float, float]:
    """Weigh the evidence that a distance is as good as 0.

    Parameters
    ----------
    prior, posterior : ndarray
        Draws of the distance.

    Returns
    -------
    ratio : float
        Posterior over prior mass, in the first of 20 cells of equal prior mass.
    strength : float
        The posterior mass of the cells whose ratio is no greater.
    """
    edges = np.quantile(prior, np.arange(1, CELLS) / CELLS)
    counts = np.bincount(np.searchsorted(edges, posterior), minlength=CELLS)
    ratio, strength = np.array([CELLS * counts[0], counts[counts <= counts[0]].sum()]) / len(posterior)
    return float(ratio), float(strength)


def relative_belief_test(
    X: Any,
    *,
    concentration: float | None = None,
    draws: int = 2000,
    resolution: Any = "auto",
    dependence: str | None = "auto",
    groups: Any = None,
    rng: Seed = None,
) -> RelativeBeliefResult:
    """Weigh the evidence that the rows' squared radii follow the Beta law that normality implies.

    Parameters
    ----------
    X : array_like or DataFrame
        A table of rows. Rows with a missing value are left out and counted.
    concentration : float, optional
        The Dirichlet process's a. By default, half the number of independent rows that the data are worth.
    draws : int, default 2000
        Of the prior distance, and of the posterior.
    resolution, dependence, groups, rng
        As in `assess`.

    Returns
    -------
    RelativeBeliefResult
        A `ratio` above 1 is evidence for the radii's law, and one below 1 is against.
        `strength` says how firm it is.

    Notes
    -----
    The radii are a necessary condition only: `assess` tests the whole model.

    References
    ----------
    Al-Labadi, Fazeli Asl and Saberi. A necessary Bayesian nonparametric test for assessing multivariate
    normality. doi:10.3103/S1066530721030029.

    Examples
    --------
    A small `concentration` can't resolve a real departure, and reports it as strong support:

    >>> import numpy as np, gofkit as gk
    >>> skewed = np.random.default_rng(0).exponential(size=(500, 2))  # synthetic
    >>> gk.relative_belief_test(skewed, rng=1).ratio < 1
    True
    >>> gk.relative_belief_test(skewed, concentration=1, rng=1).ratio > 10
    True
    """
    draws = whole_number("draws", draws, CELLS, MAX_DRAWS)
    table, seed = as_table(X, groups), resolve_seed(rng)
    n, dimension = table.values.shape
    # Dependent rows repeat each other, so each counts for less. A squared radius has degree 2.
    found = find_dependence(table.values, dependence, table.groups, table.rows)
    weight = 1 / found.inflation(2) if found else 1.0
    a: Any = weight * n / 2 if concentration is None else concentration
    if not isinstance(a, Real) or not 1e-3 <= float(a) <= 1e12:
        raise ValueError(f"concentration must be a positive number from 0.001 to 1e12, got {a!r}")
    # The radii of rounded rows take few values, which no continuous law could give.
    precisions = column_precisions(table, resolution, found)
    a, radii = float(a), _radii(unrounded(table, precisions, stream(seed, "digits")).values)
    prior = distance_draws(a, draws, stream(seed, "prior"))
    observed = special.betainc(*radii_distribution(n, dimension), radii)
    posterior = distance_draws(a, draws, stream(seed, "posterior"), observed, weight)
    ratio, strength = relative_belief(prior, posterior)
    return RelativeBeliefResult(
        n=n,
        n_missing=table.n_missing,
        seed=seed,
        ratio=ratio,
        strength=strength,
        concentration=a,
        prior=prior,
        posterior=posterior,
        radii=_radii(table.values),
        dependence=found,
        weight=weight,
        recording=describe_columns(table, precisions),
        dimension=dimension,
    )
