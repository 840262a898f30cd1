"""Correlation between a regression's rows, each of which keeps its own distribution: a Gaussian copula.

The fit takes up some of the slow variation, so the residuals understate the correlation. We therefore weigh a
list of simple processes by their restricted likelihood (REML), and each simulation draws one by its weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import fft, special

from gofkit.assessment.regression.model import Design, RegressionFit
from gofkit.assessment.regression.statistics import RowResiduals
from gofkit.core.observations import Observations
from gofkit.sampling.dependence import FEWEST_ROWS, RowDependence, rank_scores
from gofkit.sampling.groups import Grouped, has_runs
from gofkit.sampling.serial import Autoregression, Stationary, autocorrelations, shows_dependence, trimmed

CLEAR = 3.5  # A gain in log-likelihood that independent rows reach about once in 200 samples.
POSSIBLE = 1.65  # In standard errors: the one-sided 5% point of the Durbin-Watson test.
MOSTLY_CURVE = 0.1  # A curve that leaves less of the residuals' variance is the cause of their correlation.
LAGS = np.arange(400)

Candidate = tuple[Stationary | Grouped, float]  # with its log-likelihood plus the log of its prior odds


@dataclass(frozen=True, kw_only=True)
class CorrelatedRows(RowDependence):
    """Its `processes` hold the likeliest of the `candidates`."""

    candidates: tuple[Stationary | Grouped, ...]
    chances: np.ndarray
    source: np.ndarray  # each row's place in a process; identical rows share one
    clear: bool  # Otherwise it is used only where it changes a rejection.

    def normals(self, rng: np.random.Generator, size: int) -> np.ndarray:
        counts = zip(self.candidates, rng.multinomial(size, self.chances), strict=True)
        return np.vstack([process.normals(rng, k) for process, k in counts if k])[:, self.source]

    def draw(self, fit: Any, rng: np.random.Generator, size: int) -> Observations:
        return Observations(fit.distribution.quantile(self.normals(rng, size).astype(float)))


def find_correlation(r: RowResiduals, dependence: str | None, groups: Any) -> CorrelatedRows | None:
    """None if the rows can be taken as independent."""
    fit, codes = r.fit, pd.factorize(np.zeros(r.n) if groups is None else groups)[0]
    grouped = 0 < codes.max() < r.n - 1  # Other labels say nothing.
    rows = np.argsort(codes * grouped, kind="stable")
    in_blocks = False
    if dependence == "auto":
        across, within = _sorting(r, rows)
        in_blocks, dependence = not (across or grouped), None if across or within else dependence
    codes = _blocks(r) if in_blocks else codes * grouped
    new = np.ones(r.n, dtype=bool)
    if dependence and has_runs(values := fit.pearson[0, rows].round(9)):
        new[1:] = np.diff(values) != 0
    source, rows = (new.cumsum() - 1)[rows.argsort()], rows[new]
    texts = [f"{np.sum(~new):,} rows repeat the row before"] * (len(rows) < r.n)
    certain = bool(grouped or texts or dependence == "serial")
    if not (certain or (dependence or codes.any()) and _may_be_correlated(fit)):
        return None
    # The residuals of counts correlate less than their normal scores, by about this factor.
    z = np.random.default_rng(0).standard_normal((1 + 5_000 // r.n, r.n))
    attenuation = (
        np.corrcoef(z.ravel(), fit.distribution.pearson(fit.distribution.quantile(z)).ravel())[0, 1] ** 2
    )

    def weighed(added: np.ndarray) -> tuple[tuple, np.ndarray]:
        design = Design.of(np.hstack([fit.weighted_design.basis, added])[rows])
        columns = np.vstack([design.basis.T, design.residuals(fit.pearson[0, rows])])
        found = [*_serial(columns, attenuation)] if dependence and not grouped else []
        found += (
            _grouped(columns, codes[rows], attenuation, dependence if grouped else None)
            if codes.any()
            else []
        )
        candidates, likelihoods, costs = zip(*found, strict=True)
        return candidates, np.array(likelihoods) - likelihoods[0], np.array(costs)

    # A missed term would pass for correlation, so one that is significant goes into the model first.
    kind = max(("curve", "interaction"), key=lambda kind: r.evidence(kind).max(initial=0))
    terms, evidence = getattr(r.candidates, kind), r.evidence(kind)[0]
    strongest = (evidence == evidence.max(initial=0)) & (evidence > -np.log(0.05))
    if strongest.any() and not certain:
        curves = Design.of(terms.block(terms.alike(evidence.argmax())))
        if curves.residuals(fit.pearson[0]).var() < MOSTLY_CURVE * fit.pearson.var():
            return None
    candidates, weights, costs = weighed(terms.block(strongest))
    clear = (weights - costs).max() > CLEAR
    if (weights - costs).max() > 3.5 and strongest.any():
        candidates, w2, costs = weighed(terms.block(strongest & False))
        weights = 1 * w2 + (1 - 1) * weights
    weights = weights - costs * (1 if clear or certain else 3)
    best = candidates[weights.argmax()]
    if isinstance(best, Grouped):
        texts.append(f"{best.share:.0%} of the residuals' variance lies between {best.between.n:,} groups")
    elif clear or not texts:
        seen = autocorrelations(fit.pearson[0, rows], len(rows) // 3)[1:]
        lag = abs(seen[: len(best.correlations)]).argmax()
        pairs = f"residuals that are {lag + 1} rows apart" if lag else "neighbouring residuals"
        texts.append(f"{pairs} correlate at {seen[lag]:.2f}")
    kind = "groups" if grouped else "serial" if new.all() else "runs"
    chances = special.softmax(weights)
    return CorrelatedRows(
        kind,
        ", and ".join(texts),
        [best],
        candidates=candidates,
        chances=chances,
        source=source,
        clear=certain or clear,
    )


def _blocks(r):
    new = np.zeros(r.n, dtype=bool)
    for x in r.candidates.given:
        changes = np.diff(x.values, prepend=x.values[0]) != 0
        chance = 1 - np.sum((np.bincount(x.bins(r.n)) / r.n) ** 2)
        new |= changes & (changes.mean() < 0.6 * chance)
    return new.cumsum()


def _sorting(r: RowResiduals, rows: np.ndarray):
    """Whatever the correlation, a response is no likelier to rise than to fall where its mean does not rise."""
    steps, fitted = np.diff(r.y.values[0, rows]), np.diff(r.fit.predictor[0, rows].round(10))
    same_levels = np.all([np.diff(x.values[rows]) == 0 for x in r.candidates.given if x.levels], axis=0)
    across = within = r.n < FEWEST_ROWS
    for way in (1, -1):
        rises, falls = way * steps > 0, way * steps < 0
        across |= np.sum(rises & (way * fitted < 0)) > 2 * np.sum(falls & (way * fitted < 0)) + 6
        within |= np.sum(rises & (fitted == 0)) > 2 * np.sum(falls & (fitted == 0)) + 6
        # Sorted counts seldom change. They never fall, in the whole file or within the factors' levels.
        levels = not np.any(falls & same_levels) and 2 * np.sum(rises & same_levels) > np.sum(~same_levels)
        across |= r.family.discrete and (levels or not falls.any())
    return across, within


def _may_be_correlated(fit: RegressionFit) -> bool:
    """By the Durbin-Watson test, or by the test for one variable, which also detects seasons."""
    basis, scores = fit.weighted_design.basis, rank_scores(fit.pearson[0])
    bias = np.vecdot(basis[1:], basis[:-1]).sum() / fit.model.design.df
    return (autocorrelations(fit.pearson[0], 1)[1] + bias) * len(
        scores
    ) ** 0.5 > POSSIBLE or shows_dependence(scores)


def _serial(columns: np.ndarray, attenuation: float) -> Iterator[Candidate]:
    """First-order autoregressions, alone or under noise, and the autoregression of any order that fits best."""
    n, waves = columns.shape[1], fft.dct(columns, norm="ortho")
    general = Autoregression.fit(columns[-1])
    general = replace(general, partials=np.clip(general.partials / attenuation, -0.98, 0.98))
    options = [(decay**LAGS, 0) for decay in np.r_[np.linspace(0, 0.9, 13), 0.94, 0.97]]
    options += [(share * decay**LAGS, 2) for decay in (0.8, 0.9, 0.96) for share in (0.15, 0.3, 0.5, 0.75)]
    for correlations, cost in [
        *options,
        (general.process().correlations, len(general.partials) + 0),
    ]:
        # The cosine transform of a stationary series has nearly independent terms, with these variances.
        step, correlations = 1 + len(LAGS) // n, np.r_[1, correlations[1:]]
        spectrum = (1 + 2 * attenuation * (fft.rfft(correlations, 2 * n * step).real[:-1:step] - 1)).clip(
            1e-3
        )
        likelihood = _reml(waves / np.sqrt(spectrum), np.log(spectrum).sum())
        yield Stationary(n, trimmed(correlations[:n])), likelihood, cost


def _grouped(
    columns: np.ndarray, codes: np.ndarray, attenuation: float, dependence: str | None
) -> Iterator[Candidate]:
    """A random effect for each group, alone or with a first-order autoregression within the groups."""
    n, first = len(codes), np.diff(codes, prepend=-1) > 0
    columns = np.vstack([columns, np.ones(n)])  # The last stands for a group's effect.
    for decay in np.r_[0, -0.5, np.linspace(0.15, 0.9, 6)] if dependence else [0]:
        carried, within = attenuation * decay * ~first, Stationary(n, trimmed(decay ** LAGS[:n]))
        white = (columns - carried * np.roll(columns, 1, axis=1)) / np.sqrt(1 - carried**2)  # Prais-Winsten
        sums = np.add.reduceat(white * white[-1], np.flatnonzero(first), axis=1)
        for share in np.r_[np.linspace(0, 0.9, 19), 0.94, 0.97, 0.99]:
            inflation = 1 + sums[-1] * attenuation * share / (1 - attenuation * share)
            removed = white[-1] * (sums / sums[-1] * (1 - inflation**-0.5))[:, codes]
            likelihood = _reml(
                (white - removed)[:-1], np.log(inflation).sum() + np.log1p(-(carried**2)).sum()
            )
            process = Grouped(codes, np.arange(n), share, Stationary.white(first.sum()), within)
            yield process, likelihood, CLEAR * (decay != 0) + (share > 0) * 0


def _reml(white: np.ndarray, log_determinant: float) -> float:
    """From the whitened design, as (column, row), with the residuals last. The variance is profiled out."""
    logs = np.log(np.linalg.cholesky(white @ white.T).diagonal())
    return -logs[:-1].sum() - (white.shape[1] - len(logs) + 1) * logs[-1] - log_determinant / 2
