"""Dependence between a regression's rows, each of which keeps its own law: a Gaussian copula.

A regression needs more care than one variable. Its fit takes up some of the slow variation, so the residuals
understate the dependence. What is left passes for a curve in any predictor that moves slowly along the rows,
even where it is too weak to prove. And counts show less of a correlation than their normal scores have.

So we weigh a list of simple processes by their restricted likelihood (REML), and each simulation draws from
one of them, chosen by those weights. Any richer pattern, such as a season, is left to `dependence`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import fft, linalg, special

from gofkit.assessment.regression import reml
from gofkit.assessment.regression.families import Normal
from gofkit.assessment.regression.model import RegressionFit
from gofkit.assessment.regression.reading import LEAST_SPARE, Study
from gofkit.core.observations import Observations
from gofkit.core.residuals import normal_scores
from gofkit.sampling.dependence import (
    FEWEST_ROWS,
    RowDependence,
    among_distinct_rows,
    find_dependence,
)
from gofkit.sampling.groups import Grouped
from gofkit.sampling.readings import Process
from gofkit.sampling.serial import Stationary, shows_dependence, trimmed

SHARES = np.linspace(0, 0.98, 50)  # of the variance, that may lie between groups; equally likely at first
WITHIN = np.r_[-0.6, -0.3, np.linspace(0.1, 0.9, 9)]  # a group's neighbours, if they show any correlation
LAGS = np.arange(1, 400)
# Along the rows: a first-order autoregression, alone or as a slow drift under noise. Correlations from lag 1.
DECAYS = np.r_[np.linspace(0, 0.9, 19), 0.92, 0.94, 0.96, 0.98][:, None] ** LAGS
SERIES = np.vstack([DECAYS, *(share * DECAYS[-9:] for share in (0.8, 0.6, 0.45, 0.3, 0.2, 0.1))])
# A drift is much like a curve. So it has these odds on the others, unless dependence shows beside the curve.
DRIFT_ODDS = 0.002

HINT = 1.5  # The gain in log-likelihood that counts beside a slow predictor. Chance gives it 4% of the time.
SURE = 3.5  # The gain that shows dependence beside a curve. Less would cost one plain curve in eight.
SLOW = 3  # In standard errors: the correlation of neighbouring rows that makes a predictor slow.
SLIGHT = 0.1  # A smaller correlation matters only if it is beyond doubt.
ALL_CURVE = 0.08  # A curve that leaves less of the residuals' variance explains more than of a random walk.
STEP_COST = 6  # In AIC, for the choice of its row. A steady series rarely leaves a step that gains as much.
MANY_COPIES = 0.05  # Of the rows. Fewer hardly change a variance, and the weighing below matters more.
PAIRS = 4_000  # Simulated, they give a correlation to about 0.01.


@dataclass(frozen=True, kw_only=True)
class CorrelatedRows(RowDependence):
    """Its `processes` describe the residuals. The normal scores are drawn from one of the `candidates`."""

    candidates: Sequence[Process]
    chances: np.ndarray

    def draw(self, fit: RegressionFit, rng: np.random.Generator, size: int) -> Observations:
        counts = rng.multinomial(size, self.chances)
        z = np.vstack([each.normals(rng, k) for each, k in zip(self.candidates, counts, strict=True) if k])
        return Observations(fit.model.family.quantile(z.astype(float), fit.mean, fit.dispersion))


def find_correlated_rows(
    study: Study,
    fit: RegressionFit,
    dependence: str | None,
    groups: np.ndarray | None,
    likeliest_term: Callable[[], np.ndarray],
    rng: np.random.Generator,
) -> CorrelatedRows | None:
    """None if the rows can be taken as independent.

    A missed term can look like dependence, and allowing for that would hide it. So the processes are weighed
    with the columns of the `likeliest_term` in the model, or a step in the level if that fits clearly better.
    """
    scores = _normal_scores(fit, fit.response, rng).T
    found = find_dependence(scores, dependence, groups, study.rows)
    if found and found.originals is not None:
        if len(found.originals) < (1 - MANY_COPIES) * len(scores):
            return CorrelatedRows(**vars(found), candidates=found.processes, chances=np.ones(1))
        found = among_distinct_rows(scores, dependence, groups, study.rows)
    if not found and not (dependence and _has_slow_predictor(study)):
        return None
    plain = _columns(fit, fit.model.design.basis)
    if not found and not _gain(reml.of_series(plain, DECAYS)) > HINT:
        return None
    with_term = plain
    if fit.model.design.spare >= LEAST_SPARE:
        with_term = _columns(fit, np.hstack([fit.model.design.basis, likeliest_term()]))
        if groups is None and not (found and found.kind == "shift"):
            with_step = _with_step(plain)
            with_term = with_step if _aic(with_step) + STEP_COST < _aic(with_term) else with_term
    weighing = Weighing(fit, plain, with_term, rng)
    if found and groups is not None:
        return weighing.in_groups(found)
    if dependence == "auto" and _left(with_term) < ALL_CURVE * _left(plain):
        return None
    return weighing.in_series(found, forced=dependence == "serial")


@dataclass(frozen=True)
class Weighing:
    """A fit whose rows may be dependent, with its columns for `reml`: plain, and with the likeliest term."""

    fit: RegressionFit
    plain: np.ndarray
    with_term: np.ndarray
    rng: np.random.Generator

    def in_series(self, found: RowDependence | None, *, forced: bool) -> CorrelatedRows | None:
        n, shown = len(self.plain), _mapped(SERIES, *self._weakening(_pearson))
        likelihood = reml.of_series(self.with_term, shown)
        rest = reml.whitened(self.with_term, shown[likelihood.argmax()], self.rng)
        gain, is_drift = _gain(likelihood), np.arange(len(SERIES)) >= len(DECAYS)
        clear, sure = gain > HINT, gain > SURE
        chances = special.softmax(likelihood + is_drift * np.log(1 if sure else DRIFT_ODDS))
        typical = chances @ shown
        richer = found and shows_dependence(rest)
        # What the fit takes from independent residuals can pass for a pattern, but not in the likelihood.
        matters = (clear or typical[0] > SLIGHT) and _gain(reml.of_series(self.plain, shown)) > HINT
        if not (forced or richer or matters):
            return None
        if found and (richer or found.kind in ("trend", "shift") or (sure and found.kind == "runs")):
            return self.in_groups(found) if found.kind == "runs" else self._as_found(found)
        text = f"neighbouring rows {'' if clear else 'may '}correlate at about {typical[0]:.2f}"
        seen, *candidates = (_series(n, each) for each in (typical, *SERIES))
        worth = n / seen.inflation()
        return CorrelatedRows("serial", text, worth, [seen], candidates=candidates, chances=chances)

    def in_groups(self, found: RowDependence) -> CorrelatedRows:
        n, grouped = len(self.plain), found.processes[0]
        assert isinstance(grouped, Grouped)
        decays = [0.0] if grouped.within.independent else WITHIN
        grid = [(share, decay) for decay in decays for share in SHARES]
        # Two far rows of a group correlate by its share, and neighbours by a part of the rest too.
        pairs = [(share, share + (1 - share) * decay) for share, decay in grid]
        far, near = _mapped(pairs, *self._weakening(_pearson)).T
        shown = np.column_stack([far, (near - far) / (1 - far)])
        chances = special.softmax(reml.of_groups(self.with_term, grouped.groups, shown))
        # If the model has a term for each group, every share is as likely as the first, which is 0.
        share, decay = best = shown[reml.of_groups(self.plain, grouped.groups, shown).round(3).argmax()]
        parts = "groups" if found.kind == "groups" else "runs of rows"
        text = f"about {share:.0%} of the variance lies between {grouped.between.n:,} {parts}"
        text += f", within which neighbours correlate at {decay:.1f}" * (len(decays) > 1)
        seen, *candidates = (replace(grouped, share=s, within=_series(n, d**LAGS)) for s, d in (best, *grid))
        worth = float(np.clip(n / seen.inflation(), 1, n))
        return CorrelatedRows(found.kind, text, worth, [seen], candidates=candidates, chances=chances)

    def _as_found(self, found: RowDependence) -> CorrelatedRows:
        """The series that was fitted to the normal scores, with what counting took from it given back."""
        process = found.processes[0]
        if self.fit.model.family.discrete and isinstance(process, Stationary) and not process.independent:
            true, shown = self._weakening(partial(_normal_scores, rng=self.rng))
            restored = _mapped(process.correlations[1:], shown, true)
            # The nearest process that can exist has no negative power at any frequency.
            covariances = fft.idct(fft.dct(np.r_[1, restored, np.zeros(3 * len(restored))], 1).clip(0), 1)
            process = _series(process.n, covariances[1:] / covariances[0])
        return CorrelatedRows(**vars(found), candidates=[process], chances=np.ones(1))

    def _weakening(self, residuals: Callable) -> tuple[np.ndarray, np.ndarray]:
        """Some correlations of two rows' normal scores, and those that `residuals(fit, y)` then show."""
        fit, n, true = self.fit, len(self.plain), np.linspace(0, 1, 6)
        if isinstance(fit.model.family, Normal):
            return true, true

        def drawn(z: np.ndarray) -> np.ndarray:
            return residuals(fit, fit.model.family.quantile(z, fit.mean, fit.dispersion)).ravel()

        z, noise = self.rng.standard_normal((2, 1 + PAIRS // n, n))
        first, seconds = np.roll(drawn(z), 1), (r * np.roll(z, 1) + np.sqrt(1 - r**2) * noise for r in true)
        shown = np.nan_to_num([np.corrcoef(first, drawn(second))[0, 1] for second in seconds])
        # At 0 it is pure noise, which the others share.
        return true, np.maximum.accumulate(shown - shown[0]).clip(max=true)


def _series(n: int, correlations: np.ndarray) -> Stationary:
    return Stationary(n, trimmed(np.r_[1, correlations[: n - 1]]))


def _mapped(correlations: Any, known: np.ndarray, images: np.ndarray) -> np.ndarray:
    return np.sign(correlations) * np.interp(np.abs(correlations), known, images)


def _has_slow_predictor(study: Study) -> bool:
    ranks = (each.shares - each.shares.mean() for each in study.predictors)
    n = len(study.y)
    return n >= FEWEST_ROWS and any(x[1:] @ x[:-1] > SLOW / np.sqrt(n) * (x @ x) for x in ranks)


def _gain(likelihood: np.ndarray) -> float:
    """Of the best process on the first, which has independent rows."""
    return likelihood.max() - likelihood[0]


def _pearson(fit: RegressionFit, y: np.ndarray) -> np.ndarray:
    return (y - fit.mean) / np.sqrt(fit.variance)


def _normal_scores(fit: RegressionFit, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A count takes a random place in its probability: its middle would follow the predictors."""
    lower, upper = fit.tails(y)
    if not fit.model.family.discrete:
        return normal_scores(lower, upper)
    part = rng.random(y.shape) * (lower - fit.tails(y - 1)[0])
    return normal_scores(lower - part, upper + part)


def _columns(fit: RegressionFit, design: np.ndarray) -> np.ndarray:
    """A basis of the design as the fit weighs its rows, and the Pearson residuals that it leaves."""
    basis = linalg.qr(design * np.sqrt(fit.working_weights).T, mode="economic", overwrite_a=True)[0]
    residuals = _pearson(fit, fit.response)[0]
    return np.column_stack([basis, residuals - basis @ (residuals @ basis)])


def _with_step(columns: np.ndarray) -> np.ndarray:
    """The same columns for a model that has the best change of level too."""
    sums, n = columns.cumsum(axis=0), len(columns)
    room = np.arange(1, n + 1) - np.sum(sums[:, :-1] ** 2, axis=1)  # what the design leaves of each step
    last = np.argmax(sums[:, -1] ** 2 / room.clip(0.1))
    step = ((np.arange(n) <= last) - columns[:, :-1] @ sums[last, :-1]) / np.sqrt(room[last])
    return np.column_stack([columns[:, :-1], step, columns[:, -1] - step * (step @ columns[:, -1])])


def _left(columns: np.ndarray) -> float:
    """The residuals' sum of squares."""
    return columns[:, -1] @ columns[:, -1]


def _aic(columns: np.ndarray) -> float:
    return len(columns) * np.log(_left(columns)) + 2 * columns.shape[1]
