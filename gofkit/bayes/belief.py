"""The relative belief ratio for the distribution of the squared radii."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.bayes.dirichlet import Distance, distance_draws
from gofkit.core.batches import MAX_SIMULATIONS
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.models.multinormal import radii_distribution, whiten
from gofkit.names import label_of, unknown
from gofkit.options import option
from gofkit.plots.quantiles import radii_band
from gofkit.results import Result
from gofkit.samples import as_table, whole_number
from gofkit.sampling.dependence import RowDependence, find_dependence
from gofkit.sampling.table import column_precisions, describe_columns, unrounded

CELLS = 20  # of equal prior mass, so that the first holds the smallest 5% of the prior's distances


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RelativeBeliefResult(Result):
    """The evidence about the radii. It is no verdict on normality, which `assess` gives."""

    ratio: float  #: Above 1 is evidence that the radii follow the reference, below 1 that they don't.
    strength: float  #: The posterior mass of the distances with no more support than the smallest.
    ratio_independent: float | None  #: If `ratio` allows for dependence, the one that doesn't.
    concentration: float
    distance: str  #: The name of the distance.
    reference: str  #: "beta" or "chi2".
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
        """The radii's Q-Q curve against their Beta distribution, with a pointwise 95% band."""
        return radii_band(np.asarray(self.radii), self.dimension)

    @property
    def unsettled(self) -> bool:
        """Whether the evidence changes sides if the rows are taken as independent."""
        return self.ratio_independent is not None and (self.ratio < 1) != (self.ratio_independent < 1)

    @property
    def reference_text(self) -> str:
        return "the Beta distribution" if self.reference == "beta" else "the chi-squared distribution"

    @property
    def verdict_text(self) -> str:
        """The ratio in one line, with the other reading's if it is `unsettled`."""
        side = "for" if self.ratio > 1 else "against" if self.ratio < 1 else "neither for nor against"
        if not (self.unsettled and self.dependence):
            return f"ratio = {self.ratio:.3g} (evidence {side}), strength = {self.strength:.3g}"
        grouped = self.dependence.kind == "groups"
        setting = f"leave out {option('groups')}" if grouped else f"pass {option('dependence', None)}"
        return (
            f"unsettled: ratio = {self.ratio:.3g} allowing for dependence, "
            f"but {self.ratio_independent:.3g} if the rows are independent ({setting})"
        )

    def _summary(self) -> list[str]:
        found = self.dependence
        return [
            f"Relative belief that the squared radii follow {self.reference_text}",
            f"{self.dimension} column{'s' * (self.dimension > 1)}, {self._sample_line(self.recording)}",
            self.verdict_text,
            f"a = {self.concentration:g} resolves {self.distance_text} distances above "
            f"{self.resolvable_distance:.2g}; the posterior's median is {np.median(self.posterior):.2g}",
            *([f"Dependence: {found.text}. Each row counts as {self.weight:.2g}."] if found else []),
            "The radii are a necessary condition only: gofkit.assess tests the whole model.",
        ]

    @property
    def distance_text(self) -> str:
        return self.distance.replace("_", "-")


def squared_radii(X: Any) -> np.ndarray:
    """Each complete row's squared radius, n * Mahalanobis² / (n - 1)².

    Parameters
    ----------
    X : array_like or DataFrame
        A table of n rows and m columns.

    Returns
    -------
    ndarray
        Under normality, each follows the Beta(m/2, (n - m - 1)/2) distribution.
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
    distance: str | Distance = "anderson_darling",
    reference: str = "beta",
    draws: int = 2000,
    shared_prior: bool = False,
    resolution: Any = "auto",
    dependence: str | None = "auto",
    groups: Any = None,
    rng: Seed = None,
) -> RelativeBeliefResult:
    """Weigh the evidence that the rows' squared radii follow the distribution that normality implies.

    Parameters
    ----------
    X : array_like or DataFrame
        A table of rows. Rows with a missing value are left out and counted.
    concentration : float, optional
        The Dirichlet process's a. By default, half the effective sample size.
    distance : {"anderson_darling", "cramer_von_mises", "kolmogorov_smirnov"} or callable
        From the process to the reference. A function `(cdf, u)` gets the reference's cdf `u` at 128 points,
        and a row of `cdf` at those points for each draw. It returns a distance for each row.
    reference : {"beta", "chi2"}, default "beta"
        The radii's exact distribution, or the chi-squared limit that the paper's preprint uses.
    draws : int, default 2000
        Of the prior distance, and of the posterior.
    shared_prior : bool, default False
        For studies: take the prior of a named distance from one fixed set of at least 20,000 draws.
    resolution, dependence, groups, rng
        As in `assess`.

    Returns
    -------
    RelativeBeliefResult
        A `ratio` above 1 is evidence for the radii's distribution, and one below 1 is against.
        `strength` says how firm it is.

    Notes
    -----
    The radii are a necessary condition only: `assess` tests the whole model.

    References
    ----------
    Al-Labadi, Fazeli Asl and Saberi. A necessary Bayesian nonparametric test for assessing multivariate
    normality. doi:10.3103/S1066530721030029; preprint arXiv:1904.02415.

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
    draws = whole_number("draws", draws, CELLS, MAX_SIMULATIONS)
    if reference not in ("beta", "chi2"):
        raise unknown("reference", reference, ["beta", "chi2"])
    if concentration is not None and not (isinstance(concentration, Real) and 1e-3 <= concentration <= 1e12):
        raise ValueError(f"concentration must be a number from 0.001 to 1e12, got {concentration!r}")
    table, seed = as_table(X, groups), resolve_seed(rng)
    n, dimension = table.values.shape
    found = find_dependence(table.values, dependence, table.groups, table.rows)
    # The radii of rounded rows take few values, which no continuous distribution could give.
    precisions = column_precisions(table, resolution, found)
    radii = _radii(unrounded(table, precisions, stream(seed, "digits")).values)
    if reference == "beta":
        observed = special.betainc(*radii_distribution(n, dimension), radii)
    else:
        observed = special.chdtr(dimension, radii * (n - 1) ** 2 / n)

    def update(weight: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The concentration and the draws of the distance, if each row counts as `weight` rows."""
        a = float(concentration or weight * n / 2)
        if shared_prior and weight == 1 and isinstance(distance, str):
            prior = _shared_prior(a, draws, distance)
        else:
            prior = distance_draws(a, draws, stream(seed, "prior"), distance=distance)
        return a, prior, distance_draws(a, draws, stream(seed, "posterior"), observed, weight, distance)

    # Dependent rows carry less information. A squared radius has degree 2.
    weight = 1 / found.inflation(2) if found else 1.0
    a, prior, posterior = update(weight)
    ratio, strength = relative_belief(prior, posterior)
    return RelativeBeliefResult(
        n=n,
        n_missing=table.n_missing,
        seed=seed,
        ratio=ratio,
        strength=strength,
        ratio_independent=relative_belief(*update(1.0)[1:])[0] if found else None,
        concentration=a,
        distance=label_of(distance),
        reference=reference,
        prior=prior,
        posterior=posterior,
        radii=_radii(table.values),
        dependence=found,
        weight=weight,
        recording=describe_columns(table, precisions),
        dimension=dimension,
    )


@lru_cache(maxsize=64)
def _shared_prior(concentration: float, draws: int, distance: str) -> np.ndarray:
    """With a thousand draws to a cell, the error that all ratios share is 3%."""
    prior = distance_draws(concentration, max(draws, 1000 * CELLS), stream(0, "prior"), distance=distance)
    prior.flags.writeable = False
    return prior
