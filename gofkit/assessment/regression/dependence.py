"""Correlation between a regression's rows, each of which keeps its own distribution: a Gaussian copula.

The fit takes up some of the slow variation, so the residuals understate the correlation. We therefore weigh a
list of simple processes by their restricted likelihood (REML), and each simulation draws one by its weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft, special

from gofkit.assessment.regression.model import Design
from gofkit.assessment.regression.statistics import RowResiduals
from gofkit.core.calibration import LEVEL
from gofkit.core.observations import Observations
from gofkit.sampling.dependence import FEWEST_ROWS, RowDependence, rank_scores
from gofkit.sampling.groups import Grouped
from gofkit.sampling.serial import Autoregression, Stationary, autocorrelations, shows_dependence, trimmed

POSSIBLE = 1.65  # In standard errors: the one-sided 5% point of the Durbin-Watson test.
CLEAR = 3.5  # A gain in log-likelihood that independent rows reach about once in 200 samples.
SHORT = 70  # rows. In a shorter series one term can take up nearly all of a real correlation.
DRIFT_COST = 2  # In log-likelihood, for a drift's extra parameter and its likeness to a curve.
MOSTLY_CURVE = 0.03  # A curve that leaves less of the residuals' variance is the cause of their correlation.
LAGS = np.arange(400)


@dataclass(frozen=True, kw_only=True)
class CorrelatedRows(RowDependence):
    """Its `processes` hold the likeliest of the `candidates`."""

    candidates: tuple
    chances: np.ndarray
    clear: bool  # Otherwise it is used only where it overturns a rejection.

    def normals(self, rng: np.random.Generator, size: int) -> np.ndarray:
        counts = zip(self.candidates, rng.multinomial(size, self.chances), strict=True)
        return np.vstack([process.normals(rng, count) for process, count in counts if count])

    def draw(self, fit: Any, rng: np.random.Generator, size: int) -> Observations:
        return Observations(fit.distribution.quantile(self.normals(rng, size).astype(float)))


def find_correlation(r: RowResiduals, dependence: str | None, labels: Any) -> CorrelatedRows | None:
    """None if the rows can be taken as independent. Without `labels`, runs of rows may be groups."""
    fit = r.fit
    grouped = labels is not None and 1 < len(set(labels)) < r.n
    groups = pd.factorize(labels)[0] if grouped else _runs(r)
    serial = bool(dependence)  # whether neighbouring rows may be correlated
    certain = grouped or dependence == "serial"  # whether the user has said that the rows are dependent
    if dependence == "auto":
        sorted_across, sorted_within = _sorting(r, groups)
        serial = not (sorted_across or sorted_within)
        dependence = None if sorted_across or r.n < FEWEST_ROWS else dependence
    if not (certain or dependence and (serial or groups.any()) and _may_be_correlated(r)):
        return None
    # The residuals of counts correlate less than their normal scores, by about this factor.
    z = np.random.default_rng(0).standard_normal((1 + 5_000 // r.n, r.n))
    drawn = fit.distribution.pearson(fit.distribution.quantile(z))
    attenuation = np.corrcoef(z.ravel(), drawn.ravel())[0, 1] ** 2

    def weigh(*added: np.ndarray) -> tuple[tuple, np.ndarray, np.ndarray]:
        """The processes, their gains on independence, and minus the logs of their prior odds."""
        design = Design.of(np.hstack([fit.weighted_design.basis, *added]))
        columns = np.vstack([design.basis.T, design.residuals(fit.pearson)])
        found = [*_serial(columns, attenuation)] if serial and not grouped else []
        if groups.any():
            found += _grouped(columns, groups, attenuation, serial and grouped)
        candidates, likelihoods, costs = zip(*found, strict=True)
        return candidates, np.subtract(likelihoods, likelihoods[0]).round(3), np.array(costs)

    # A missed term would pass for correlation, so one that is significant goes into the model first.
    terms = [r.strongest(kind) for kind in ("curve", "interaction") if getattr(r.candidates, kind).along]
    significant = [term for term in terms if term.evidence > -np.log(LEVEL)]
    missed = max(significant, key=lambda term: term.evidence, default=None)
    left = Design.of(missed.alike).residuals(fit.pearson) if missed else fit.pearson
    if left.var() < MOSTLY_CURVE * fit.pearson.var() and not certain:
        return None
    candidates, plain, costs = weigh()
    gains = weigh(missed.columns)[1] if missed else plain
    gain = (gains - costs).max()
    clear = certain or gain > CLEAR
    best = candidates[np.argmax(plain - costs)]
    if gain > min(r.n / SHORT, 1) ** 2:  # Some correlation remains, so the term may be a part of it.
        gains = (gains + plain) / 2
    elif missed and not clear and (r.n > SHORT or isinstance(best, Grouped)):
        return None  # The term explains the correlation.
    chances = special.softmax(gains - costs * (1 if clear else 3))
    kind, text = _in_words(best, fit.pearson[0], grouped)
    return CorrelatedRows(kind, text, [best], candidates=candidates, chances=chances, clear=clear)


def _in_words(process: Stationary | Grouped, residuals: np.ndarray, labelled: bool) -> tuple[str, str]:
    """The kind of dependence, and what the residuals show of it."""
    if isinstance(process, Grouped):
        kind, parts = ("groups", "groups") if labelled else ("runs", "runs of rows that share a predictor")
        share, count = process.share, process.between.n
        return kind, f"{share:.0%} of the residuals' variance lies between {count:,} {parts}"
    lag = 1 + int(np.argmax(abs(np.r_[process.correlations[1:], 0])))
    pairs = "neighbouring residuals" if lag == 1 else f"residuals that are {lag} rows apart"
    return "serial", f"{pairs} correlate at {autocorrelations(residuals, lag)[lag]:.2f}"


def _runs(r: RowResiduals) -> np.ndarray:
    """Each row's run. Within one, the predictors that change far less often than by chance are constant."""
    new = np.zeros(r.n, dtype=bool)
    for x in r.candidates.given:
        changes = np.diff(x.values, prepend=x.values[0]) != 0
        by_chance = 1 - np.sum(np.bincount(x.bins(r.n)) ** 2) / r.n**2
        new |= changes & (changes.mean() < 0.6 * by_chance)
    return new.cumsum()


def _sorting(r: RowResiduals, groups: np.ndarray) -> tuple[bool, bool]:
    """Whether the rows are sorted by the response across different predictors, and within equal ones.

    Whatever the correlation, a response is no likelier to rise than to fall where its mean does not rise.
    """
    rows = groups.argsort(kind="stable")
    steps, fitted = np.sign(np.diff([r.y.values[0, rows], r.fit.predictor[0, rows].round(10)]))

    def rising(steps: np.ndarray) -> Any:
        return np.sum(steps > 0) > 2 * np.sum(steps < 0) + 6

    across = rising(steps[fitted < 0]) or rising(-steps[fitted > 0])
    within = rising(steps[fitted == 0]) or rising(-steps[fitted == 0])
    if r.family.discrete:  # Sorted counts seldom change, so they show it by never changing direction.
        inside = steps[np.diff(groups[rows]) == 0]
        across |= np.ptp(steps) < 2
        within |= abs(inside.sum()) == abs(inside).sum() > groups.max() / 2
    return across, within


def _may_be_correlated(r: RowResiduals) -> bool:
    """By the Durbin-Watson test, or by the test for one variable, which also detects seasons."""
    basis, residuals = r.fit.weighted_design.basis, r.fit.pearson[0]
    bias = np.vecdot(basis[1:], basis[:-1]).sum() / r.fit.model.design.df
    errors = (autocorrelations(residuals, 1)[1] + bias) * r.n**0.5
    return errors > POSSIBLE or shows_dependence(rank_scores(residuals))


def _serial(columns: np.ndarray, attenuation: float) -> Iterator:
    """First-order autoregressions, alone or as a drift under noise, and the best one of any order."""
    n, cosines = columns.shape[1], fft.dct(columns, norm="ortho")
    best = Autoregression.fit(columns[-1])
    best = replace(best, partials=np.tanh(np.arctanh(best.partials) / attenuation))
    options = [(decay**LAGS, 0) for decay in np.sin(np.linspace(0, 1.4, 18))]
    for decay, share in product((0.8, 0.9, 0.96), (0.15, 0.3, 0.5, 0.75)):
        options.append((np.r_[1, share * decay ** LAGS[1:]], DRIFT_COST))
    step = 1 + len(LAGS) // n
    for correlations, cost in [*options, (best.process().correlations, len(best.partials) + 1)]:
        # The cosine transform of a stationary series has nearly independent terms, with these variances.
        sums = fft.rfft(correlations, 2 * n * step).real[:-1:step] - 1
        spectrum = np.maximum(1 + 2 * attenuation * sums, 1e-3)
        likelihood = _reml(cosines / spectrum @ cosines.T, n) - np.log(spectrum).sum() / 2
        yield Stationary(n, trimmed(correlations[:n])), likelihood, cost


def _grouped(columns: np.ndarray, groups: np.ndarray, attenuation: float, serial: bool) -> Iterator:
    """A random effect for each group, alone or with a first-order autoregression within the groups."""
    n, rows = len(groups), groups.argsort(kind="stable")
    between = Stationary.white(groups.max() + 1)
    columns = np.vstack([columns[:, rows], np.ones(n)])  # The last stands for a group's effect.
    first, places = np.diff(groups[rows], prepend=-1) > 0, rows.argsort()
    for decay in np.r_[0, -0.5, np.linspace(0.15, 0.9, 6)] if serial else [0]:
        within = Stationary(n, trimmed(decay ** LAGS[:n]))
        carried = attenuation * decay * ~first  # from the row before, unless a group starts
        white = (columns - carried * np.roll(columns, 1, axis=1)) / np.sqrt(1 - carried**2)  # Prais-Winsten
        products, sums = white @ white.T, np.add.reduceat(white * white[-1], np.flatnonzero(first), axis=1)
        determinant = np.log1p(-(carried**2)).sum()
        for share in np.r_[np.linspace(0, 0.98, 50), 0.999]:
            ratio = attenuation * share / (1 - attenuation * share)  # of the variances between and within
            between_groups = sums * ratio / (1 + ratio * sums[-1]) @ sums.T
            likelihood = _reml((products - between_groups)[:-1, :-1], n)
            likelihood -= (determinant + np.log1p(ratio * sums[-1]).sum()) / 2
            yield Grouped(groups, places, share, between, within), likelihood, CLEAR * (decay != 0)


def _reml(products: np.ndarray, n: int) -> float:
    """From the products of the whitened design and, last, the residuals. The variance is profiled out.

    The correlation matrix's own determinant is left to the caller.
    """
    logs = np.log(np.linalg.cholesky(products).diagonal())
    return -logs[:-1].sum() - (n - len(logs) + 1) * logs[-1]
