"""The Dirichlet-process test of multivariate normality (Al-Labadi, Fazeli Asl and Saberi 2021).

Normal rows have squared radii with a Beta distribution. The test gives the radii's distribution a Dirichlet
process prior around that one, and asks whether the data make a small distance between the two more probable.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.table import recording
from gofkit.bayes.dirichlet import Distance, distance_draws, lemma1_distance, prior_moments, stick_breaking
from gofkit.core.batches import MAX_SIMULATIONS
from gofkit.core.readings import Allowance, other_readings
from gofkit.core.seeds import Seed, resolve_seed, stream
from gofkit.models.multinormal import radii_distribution, whiten
from gofkit.names import label_of, unknown
from gofkit.plots import style
from gofkit.plots.page import Layout
from gofkit.plots.quantiles import draw_radii, radii_band
from gofkit.results import Result
from gofkit.samples import as_table, whole_number
from gofkit.sampling.allowances import allowances
from gofkit.sampling.dependence import RowDependence, find_dependence

__all__ = [
    "RelativeBeliefResult",
    "distance_draws",
    "lemma1_distance",
    "prior_moments",
    "relative_belief",
    "relative_belief_test",
    "squared_radii",
    "stick_breaking",
]

CELLS = 20  # of equal prior mass, so that the first holds the smallest 5% of the prior's distances
REFERENCES = {"beta": "the Beta distribution", "chi2": "the chi-squared distribution"}
TITLES = {
    "anderson_darling": "Anderson-Darling",
    "cramer_von_mises": "Cramér-von Mises",
    "kolmogorov_smirnov": "Kolmogorov-Smirnov",
}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RelativeBeliefResult(Result):
    """The evidence about the radii. It is no verdict on normality, which `assess` gives."""

    ratio: float  #: Above 1 is evidence that the radii follow the reference, below 1 that they don't.
    strength: float  #: The posterior mass of the distances with no more support than the smallest.
    concentration: float
    distance_text: str  #: The name of the distance.
    reference_text: str  #: The distribution that the radii are compared with.
    prior: np.ndarray  #: Draws of the distance.
    posterior: np.ndarray  #: Draws of the distance.
    radii: np.ndarray  #: Each complete row's squared radius.
    dimension: int
    recording: str  #: What the values' digits and ties show; empty if they are exact.
    dependence: RowDependence | None  #: What the order or the groups of the rows showed, if anything.
    weight: float  #: What each row counts for in the posterior; below 1 if the rows are dependent.
    ratio_independent: float | None = None  #: If `ratio` allows for dependence, the one that doesn't.
    unsettled_text: str = ""  #: If the result is `unsettled`, both ratios and the option that settles it.

    @property
    def unsettled(self) -> bool:
        """Whether the evidence changes sides without an allowance for dependence or uneven recording."""
        return bool(self.unsettled_text)

    @property
    def resolvable_distance(self) -> float:
        """Where the first cell ends: a smaller distance counts as none."""
        return float(np.quantile(self.prior, 1 / CELLS))

    @property
    def histograms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Logarithmic bins of the distance, and the shares of the prior and posterior draws in them."""
        both = np.r_[self.prior, self.posterior]
        edges = np.geomspace(both[both > 0].min(), both.max(), 60)
        prior, posterior = (np.histogram(x, edges)[0] / len(x) for x in (self.prior, self.posterior))
        return edges, prior, posterior

    @property
    def radii_band(self) -> pd.DataFrame:
        """The radii's Q-Q curve against their Beta distribution, with a pointwise 95% band."""
        return radii_band(self.radii, self.dimension)

    @property
    def verdict_text(self) -> str:
        """The ratio in one line, together with whatever leaves it `unsettled`."""
        side = "for" if self.ratio > 1 else "against" if self.ratio < 1 else "neither for nor against"
        text = f"ratio = {self.ratio:.3g} (evidence {side}), strength = {self.strength:.3g}"
        return self.unsettled_text or text

    def to_sentence(self) -> str:
        weight = "" if self.weight == 1 else f", counting each dependent row as {self.weight:.2g}"
        return (
            f"We weighed whether the squared radii of {self._data_text(None, self.recording, 'rows')} follow "
            f"{self.reference_text} that normality implies, by the {self.distance_text} distance and a "
            f"Dirichlet process of concentration {self.concentration:g} in {self._software_text()}{weight}; "
            f"the relative belief ratio was {self.ratio:.3g}, with strength {self.strength:.3g}, and "
            f"concerns the radii alone. {self.unsettled_text}"
        ).strip()

    def _summary(self) -> list[str]:
        return [
            f"Relative belief that the squared radii follow {self.reference_text}",
            f"dimension {self.dimension}, {self._sample_line(self.recording)}",
            self.verdict_text,
            f"a = {self.concentration:.4g} resolves {self.distance_text} distances above "
            f"{self.resolvable_distance:.2g}; the posterior's median is {np.median(self.posterior):.2g}",
            *(
                [f"Rows: {self.dependence.text}. Each counts as {self.weight:.2g}."]
                if self.dependence
                else []
            ),
            "The radii are a necessary condition only: gofkit.assess tests the whole model.",
        ]

    def _table(self) -> pd.DataFrame:
        row = {"concentration": self.concentration, "ratio": self.ratio, "strength": self.strength}
        return pd.DataFrame([row])

    def _caption(self) -> str:
        rows = self._data_text(None, self.recording, "rows")
        return f"Relative belief that the radii of {rows} follow {self.reference_text}. {self.unsettled_text}"

    def _layout(self) -> Layout:
        return Layout([draw_radii, _draw_distances], 2, heading=self.unsettled_text.splitlines())

    def _figures(self) -> dict[str, Callable[..., Any]]:
        return {"radii": draw_radii, "distances": _draw_distances}


def _draw_distances(result: RelativeBeliefResult, *, ax: style.Axes | None = None) -> style.Axes:
    """The prior and posterior draws of the distance, and the first cell, whose masses give the ratio."""
    edges, prior, posterior = result.histograms
    ax = style.axes(ax)
    ax.stairs(prior, edges, fill=True, color=style.PALE, label=f"prior, a = {result.concentration:.4g}")
    ax.stairs(posterior, edges, color=style.BLUE, linewidth=1.5, label="posterior")
    text = f"end of the first cell: ratio = {result.ratio:.3g}"
    ax.axvline(result.resolvable_distance, ymax=0.74, color=style.VERMILION, linestyle="--", label=text)
    name = style.literal(f"{result.distance_text} distance to {result.reference_text}")
    ax.set(xscale="log", xlabel=name, ylabel="share of draws")
    style.legend(ax, headroom=0.33)
    return ax


def squared_radii(X: Any) -> np.ndarray:
    """Each complete row's squared radius, n * Mahalanobis² / (n - 1)², for a table of n rows and m columns.

    Under normality, each follows the Beta(m/2, (n - m - 1)/2) distribution.
    """
    return _radii(as_table(X).values)


def _radii(values: np.ndarray) -> np.ndarray:
    return ((whiten(values)[0] ** 2).sum(axis=1) / (len(values) - 1)).clip(0, 1)


def relative_belief(prior: np.ndarray, posterior: np.ndarray) -> tuple[float, float]:
    """The ratio and the strength of the evidence that a distance is as good as 0, from its draws.

    The ratio is posterior over prior mass, in the first of 20 cells of equal prior mass. The strength is the
    posterior mass of the cells whose ratio is no greater.
    """
    edges = np.quantile(prior, np.arange(1, CELLS) / CELLS)
    counts = np.bincount(np.searchsorted(edges, posterior), minlength=CELLS)
    ratio = CELLS * counts[0] / len(posterior)
    strength = counts[counts <= counts[0]].sum() / len(posterior)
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
    if reference not in list(REFERENCES):
        raise unknown("reference", reference, REFERENCES)
    if concentration is not None and not (isinstance(concentration, Real) and 1e-3 <= concentration <= 1e12):
        raise ValueError(f"concentration must be a number from 0.001 to 1e12, got {concentration!r}")
    table, seed = as_table(X, groups), resolve_seed(rng)
    n, dimension = table.values.shape

    def weigh(found: RowDependence | None, resolution: Any) -> _Reading:
        precisions = recording.column_precisions(table, resolution, found)

        # 1. The squared radii, and their probabilities under the reference. Rounded rows first get random
        # last digits, since their radii take few values, which no continuous distribution could give.
        radii = _radii(recording.unrounded(table, precisions, stream(seed, "digits")).values)
        if reference == "beta":
            observed = special.betainc(*radii_distribution(n, dimension), radii)
        else:
            observed = special.chdtr(dimension, radii * (n - 1) ** 2 / n)

        # 2. The concentration. Dependent rows carry less information about a statistic of degree 2.
        weight = 1 / found.inflation(2) if found else 1.0
        a = float(concentration or weight * n / 2)

        # 3. Draws of the distance from the process to the reference, before and after seeing the radii.
        if shared_prior and weight == 1 and isinstance(distance, str):
            prior = _shared_prior(a, draws, distance)
        else:
            prior = distance_draws(a, draws, stream(seed, "prior"), distance=distance)
        posterior = distance_draws(a, draws, stream(seed, "posterior"), observed, weight, distance)

        # 4. The relative belief that the distance is as good as 0.
        ratio, strength = relative_belief(prior, posterior)
        result = RelativeBeliefResult(
            n=n,
            n_missing=table.n_missing,
            seed=seed,
            ratio=ratio,
            strength=strength,
            concentration=a,
            distance_text=TITLES.get(label_of(distance), label_of(distance)),
            reference_text=REFERENCES[reference],
            prior=prior,
            posterior=posterior,
            radii=_radii(table.values),
            dependence=found,
            weight=weight,
            recording=recording.describe_columns(table, precisions),
            dimension=dimension,
        )
        return _Reading(result, allowances(weigh, found, resolution, precisions))

    return _checked(weigh(find_dependence(table.values, dependence, table.groups, table.rows), resolution))


@dataclass(frozen=True)
class _Reading:
    result: RelativeBeliefResult
    allowances: list[Allowance["_Reading"]]


def _checked(reading: _Reading) -> RelativeBeliefResult:
    """Beyond the paper: the result is unsettled if the evidence changes sides without an allowance."""
    result = reading.result
    for dropped, other in other_readings(reading, result.ratio < 1):
        ratio = other.result.ratio
        if not dropped.for_recording:
            result = replace(result, ratio_independent=ratio)
        if (ratio < 1) != (result.ratio < 1):
            text = (
                f"Unsettled: ratio = {result.ratio:.3g} allowing for {dropped.subject}, but {ratio:.3g} if "
                f"{dropped.otherwise}. In that case, {dropped.advice}."
            )
            return replace(result, unsettled_text=text)
    return result


@lru_cache(maxsize=64)
def _shared_prior(concentration: float, draws: int, distance: str) -> np.ndarray:
    """With a thousand draws to a cell, the error that all ratios share is 3%."""
    prior = distance_draws(concentration, max(draws, 1000 * CELLS), stream(0, "prior"), distance=distance)
    prior.flags.writeable = False
    return prior
