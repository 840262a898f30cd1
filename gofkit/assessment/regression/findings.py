"""What departs from a rejected regression, where, and what to try next.

One fault makes several statistics reject: a missed curve skews the residuals, and an outlier upsets most tests.
So each likely cause is put into the model, the one that explains most is named, and the rest is tested again.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.families import Binomial
from gofkit.assessment.regression.model import Design
from gofkit.assessment.regression.predictors import FITTED, OFFSET, Predictor, told_apart
from gofkit.assessment.regression.statistics import RowResiduals
from gofkit.core.bootstrap import score
from gofkit.core.calibration import LEVEL, Verdict
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import MOST_OUTLIERS, TableFinding, first_few, strongest_first

MOST_CAUSES = 3  # Each is ranked among simulations of the model without any, so later p-values are rough.
APART = 1.4  # A residual that is so many times the next is no part of a smooth tail.
#: By statistic: the kind and the words for a value that is too low, and for one that is too high.
SHAPES = {
    "spread": [("narrow", "have less spread than the model"), ("wide", "have more spread than the model")],
    "location": [("shift", "are shifted down"), ("shift", "are shifted up")],
    "skewness": [("skew", "are skewed to the left"), ("skew", "are skewed to the right")],
    "kurtosis": [("light_tails", "have light tails"), ("heavy_tails", "have heavy tails")],
}
#: The powers of Box and Cox's family that are easy to interpret.
POWERS = {0: "take logarithms: np.log({})", 0.5: "take roots: np.sqrt({})", -1: "take reciprocals: I(1 / {})"}


def find_departures(r: RowResiduals, rows: pd.Index, response: str, verdict: Verdict) -> list[TableFinding]:
    """The causes in turn, and then what holds beside them."""
    fit, causes, rest = RejectedRegression(r, rows, response, verdict), [], []
    while fit.verdict.rejects and len(causes) < MOST_CAUSES:
        rest = fit.describe()
        if any(f.kind == g.kind and f.columns in (g.columns, [FITTED]) for f in rest for g in causes):
            rest = []  # The added term fell short, and what it left would pass for other faults.
        options = [
            (f, larger) for f in rest if f.pvalue == rest[0].pvalue and (larger := fit.allowing_for(f))
        ]
        if any(f.kind == "overdispersion" for f in rest):  # A cause of that removes half of the excess.
            options = [
                each
                for each in options
                if 2 * each[1].r.fit.pearson_dispersion < fit.r.fit.pearson_dispersion + 1
            ]
        if not options:
            break
        cause, fit = max(options, key=lambda each: (not each[1].verdict.rejects, each[0].evidence))
        causes, rest = [*causes, cause], []
    pvalues = np.maximum.accumulate([verdict.pvalue, *(f.pvalue for f in (causes + rest)[1:])])
    return [replace(f, pvalue=pvalue) for f, pvalue in zip(causes + rest, pvalues, strict=False)]


@dataclass(frozen=True, eq=False)
class RejectedRegression:
    """The method with the name of a statistic gives its finding."""

    r: RowResiduals  # of the data, as a batch of one
    rows: pd.Index
    response: str
    verdict: Verdict

    def describe(self) -> list[TableFinding]:
        """The findings of the statistics that reject, strongest first."""
        found, shapes = [], {}
        for statistic, pvalue in zip(self.verdict.statistics, self.verdict.calibration.adjusted, strict=True):
            if pvalue <= LEVEL and statistic.name in (
                "curve",
                "interaction",
                "changing_spread",
                "dispersion",
                "zeros",
                "outlier",
            ):
                found.append(getattr(self, statistic.name)(pvalue))
            elif pvalue <= LEVEL:
                shapes[statistic.name] = pvalue
        kinds = {finding.kind for finding in found}
        if "outlier" in kinds and (shapes or "overdispersion" in kinds) and not self.outlying[1]:
            found = [
                finding for finding in found if finding.kind != "outlier"
            ]  # It is the end of a long tail.
        if shapes and not kinds & {"overdispersion", "underdispersion", "zeros"}:  # These imply a shape.
            found.append(self.shape(shapes))
        found = strongest_first(found)
        if {"overdispersion", "zeros"} <= kinds:
            found.sort(
                key=lambda finding: finding.kind != ("zeros" if self.mostly_zeros else "overdispersion")
            )
        return found

    def allowing_for(self, finding: TableFinding) -> Self | None:
        """The model with this cause in it, among the same simulations; None if it can't be put in."""
        r, kind = self.r, finding.kind
        if not r.family:
            return None
        model, old, added, precisions = r.fit.model, r.fit.model.design, np.empty((r.n, 0)), 1.0
        if finding.columns:
            terms = getattr(r.candidates, kind)
            block = terms.block(terms.alike(terms.strongest(r.evidence(kind)[0])))
        if kind in ("curve", "interaction"):
            added = block[:, : max(1, old.df // 2)] / r.fit.root_weights.T
        elif kind == "changing_spread" and not r.family.discrete:  # Harvey's regression of the log squares
            precisions = np.exp(Design.of(block).residuals(logs := np.log(r.sample[0] ** 2 + 0.01)) - logs)
        elif kind == "outlier" and self.outlying[1]:  # A coefficient for a row takes it out of the fit.
            added = np.arange(r.n)[:, None] == self.outlying[0]
        else:
            return None
        design = Design.of(np.hstack([old.basis, added]), old.weights * precisions)
        fit = replace(model, design=design, start=design.project(model.start @ old.basis.T)).fit(r.y)
        r, observed = (
            RowResiduals(fit, r.y, r.ranks, replace(r.candidates, fit=fit)),
            np.median(self.verdict.simulated, axis=0),
        )
        if fit.ok.all():  # Otherwise nothing is left to find.
            np.copyto(observed, scores := score(self.verdict.statistics, r)[0], where=~np.isnan(scores))
        return replace(self, r=r, verdict=replace(self.verdict, observed=observed))

    @property
    def mostly_zeros(self) -> bool:
        """Whether zeros give half of the overdispersion. A share s more adds mean² s / (1 - s) to a variance."""
        counts, zeros = self.r.fit.distribution, np.sum(self.r.y.values == 0)
        odds = (zeros - counts.chance_of_zero.sum()) / (self.r.n - zeros)
        return 2 * odds * np.mean(counts.mean**2 / counts.variance) > self.r.fit.pearson_dispersion - 1

    @cached_property
    def outlying(self) -> tuple[np.ndarray, bool]:
        """The rows beyond chance, the farthest first, and whether they stand apart from all the rest."""
        sizes = abs(self.r.standardised[0])
        order, count = np.argsort(-sizes), np.sum(self.verdict.further_pvalues("outlier", sizes, 0) <= LEVEL)
        farthest = sizes[order[: min(count, MOST_OUTLIERS) + 1]]
        gaps = np.flatnonzero(farthest[:-1] > APART * farthest[1:])
        return (order[: gaps[-1] + 1], True) if len(gaps) else (order[:count], False)

    def curve(self, pvalue: float) -> TableFinding:
        (x,), evidence = self._strongest("curve")
        weights = x.smoother()  # The range is around the point where the smooth is most significant.
        peak = weights[:, np.argmax(abs(self.r.fit.pearson @ weights) / np.linalg.norm(weights, axis=0))]
        rows = peak > peak.max() / 3
        seen, expected, words = self._worst({x.where(rows): rows})
        lead = (
            "the response does not follow the offset" if x.name == OFFSET else f"a missed curve in {x.name}"
        )
        step = "make the offset a predictor" if x.name == OFFSET else "try another link, or a spline"
        step = best_change(self.r, self.response, x) or step
        low, high = x.values[rows].min(), x.values[rows].max()
        return TableFinding(
            "curve",
            low,
            high,
            seen,
            expected,
            pvalue,
            f"{lead}: {words}",
            evidence,
            [],
            [x.name],
            next_step=step,
        )

    def interaction(self, pvalue: float) -> TableFinding:
        (a, b), evidence = self._strongest("interaction")
        cells = {
            f"{i} and {j}": in_a & in_b for i, in_a in a.parts(3).items() for j, in_b in b.parts(3).items()
        }
        seen, expected, words = self._worst(cells)
        text, step = (
            f"a missed interaction of {a.name} and {b.name}: {words}",
            best_change(self.r, self.response, a, b),
        )
        return TableFinding(
            "interaction",
            np.nan,
            np.nan,
            seen,
            expected,
            pvalue,
            text,
            evidence,
            [],
            [a.name, b.name],
            next_step=step,
        )

    def changing_spread(self, pvalue: float) -> TableFinding:
        (x,), evidence = self._strongest(kind := "changing_spread")
        bins = x.bins(4)
        sizes = np.sqrt(np.bincount(bins, self.r.fit.pearson[0] ** 2) / np.bincount(bins))
        wide, narrow = bins == sizes.argmax(), bins == sizes.argmin()
        text = (
            f"the spread changes with {x.name}: the residuals' SD is {sizes.max():.2g} times the model's where "
            f"{x.where(wide)}, and {sizes.min():.2g} times where {x.where(narrow)}"
        )
        low, high = (np.nan, np.nan) if x.levels else (x.values[wide].min(), x.values[wide].max())
        step = (
            best_change(self.r, self.response)
            or 'weight the rows, or use fit(cov_type="HC3") for robust standard errors'
        )
        return TableFinding(
            kind, low, high, sizes.max(), 1, pvalue, text, evidence, [], [x.name], next_step=step
        )

    def dispersion(self, pvalue: float) -> TableFinding:
        deviation, ratio = self.verdict.deviation("dispersion"), self.r.fit.pearson_dispersion
        kind, step = (
            "overdispersion" if deviation > 0 else "underdispersion",
            'correct the standard errors with fit(scale="X2")',
        )
        if deviation > 0 and self.r.family is not Binomial and not self.r.fit.model.fits_dispersion:
            step = "fit a negative binomial model, with smf.negativebinomial or --family negative_binomial"
        text = f"{kind}: the variance is {ratio:.3g} times the model's"
        return TableFinding(kind, np.nan, np.nan, ratio, 1, pvalue, text, abs(deviation), next_step=step)

    def zeros(self, pvalue: float) -> TableFinding:
        deviation, seen, expected = (
            self.verdict.deviation("zeros"),
            np.sum(self.r.y.values == 0),
            self.r.fit.distribution.chance_of_zero.sum(),
        )
        where = "" if (seen - expected) * deviation > 0 else " where the mean is high"
        text = f"too {'many' if deviation > 0 else 'few'} zeros{where}: {seen_and_expected(seen, expected)} in all"
        step = "model the zeros apart, with a hurdle or zero-inflated model such as sm.ZeroInflatedPoisson"
        return TableFinding("zeros", 0, 0, seen, expected, pvalue, text, abs(deviation), next_step=step)

    def outlier(self, pvalue: float) -> TableFinding:
        r, rows = self.r, self.outlying[0]
        y, sizes, labels = r.y.values[0, rows], abs(r.standardised[0, rows]), list(self.rows[rows])
        means = [f", expected {r.fit.distribution.mean[0, row]:.4g}" if r.family else "" for row in rows]
        named = first_few(
            [
                f"row {label} ({self.response} = {value:.12g}{mean})"
                for label, value, mean in zip(labels, y, means, strict=True)
            ]
        )
        text = f"an outlier: {named}" if len(rows) == 1 else f"{len(rows):,} outliers: {named}"
        square, chance = sizes[0] ** 2, 2 * r.n * special.ndtr(-sizes[-1])
        if r.family and r.fit.model.linear:  # As if the variance were estimated without the row.
            square = -r.n * np.log1p(-min(square / r.fit.model.design.df, 1 - 1e-9))
        step = f"check row {labels[0]} for a mistake, and see what changes in a fit without it"
        return TableFinding(
            "outlier",
            y.min(),
            y.max(),
            len(rows),
            chance,
            pvalue,
            text,
            np.sqrt(max(square - 2 * np.log(r.n), 0)),
            labels,
            next_step=step,
        )

    def shape(self, pvalues: dict[str, float]) -> TableFinding:
        """One finding for all the statistics of the residuals' distribution, with the tail that departs most."""
        r, kind, words = self.r, "shape", "are not distributed as the model says"
        if moment := next((name for name in SHAPES if name in pvalues), None):
            kind, words = SHAPES[moment][int(self.verdict.deviation(moment) > 0)]
        edges = np.r_[-3:0:0.5, 0.5:3.5:0.5]
        seen, expected = np.sum(r.z.T * edges > edges**2, axis=0), r.n * special.ndtr(-abs(edges))
        i = abs(roots := signed_root(seen, expected, r.n)).argmax()
        where = f"too {'many' if roots[i] > 0 else 'few'} {'above' if edges[i] > 0 else 'below'} {edges[i]:g}"
        text = f"the residuals {words}, with {where}: {seen_and_expected(seen[i], expected[i])}"
        step = (
            best_change(r, self.response)
            or "try another distribution, a robust fit such as smf.rlm, or more predictors"
        )
        low, high = sorted([edges[i], edges[i] * np.inf])
        return TableFinding(
            kind, low, high, seen[i], expected[i], min(pvalues.values()), text, abs(roots[i]), next_step=step
        )

    def _strongest(self, kind: str) -> tuple[tuple[Predictor, ...], float]:
        """The predictors of the strongest term, and the evidence in standard errors."""
        terms, evidence = getattr(self.r.candidates, kind), self.r.evidence(kind)[0]
        return terms.along[terms.strongest(evidence)], np.sqrt(2 * evidence.max(initial=0))

    def _worst(self, subsets: dict[str, np.ndarray]) -> tuple[float, float, str]:
        """In the subset whose mean residual is clearest: the mean response, the model's, and both in words."""
        fit = self.r.fit
        where, rows = max(
            subsets.items(), key=lambda each: (fit.pearson[0] @ each[1]) ** 2 / max(each[1].sum(), 1)
        )
        seen, expected = (
            np.average(y[0] / fit.model.size, weights=rows * fit.model.design.weights)
            for y in (fit.response, fit.distribution.mean)
        )
        a, b = told_apart(seen, expected)
        return seen, expected, f"where {where}, {self.response} averages {a}, and the model expects {b}"


def best_change(
    r: RowResiduals, response: str, x: Predictor | None = None, by: Predictor | None = None
) -> str:
    """The change with the least BIC: a curve in `x`, its interaction `by` another, or a power of the response.

    Empty if there is none to make. A GLM is judged by its working response.
    """
    if not r.candidates:
        return ""
    model, y, weights = r.fit.model, r.fit.response[0], r.fit.root_weights[0]
    columns, working = (
        model.design.basis @ model.design.triangle,
        r.fit.predictor[0] - model.offset + r.fit.pearson[0] / weights,
    )

    def bic(response: np.ndarray, *columns: np.ndarray) -> float:
        design = Design.of(np.hstack(columns), weights**2)
        return r.n * np.log(np.sum((weights * design.residuals(response)) ** 2)) - design.df * np.log(r.n)

    if x and by:
        scores = {f"add {x.written}:{by.written} to the formula": bic(working, columns, x.times(by))}
    else:
        scores = {
            "": bic(working, columns) - np.log(r.n),
            "add an intercept": bic(working, columns, np.ones((r.n, 1))),
        }
    if x and not by and x.name not in (FITTED, OFFSET):
        powers = x.columns ** [2, 3, 4, 5]  # as flexible as a spline with five degrees of freedom
        scores[f"add I({x.written}**2) to the formula"] = bic(working, columns, powers[:, :1])
        scores[f"use the spline bs({x.written}, df=5) for {x.written}"] = bic(working, columns, powers)
        logs, logged = _logarithms(columns, [x])
        scores[f"use {logs} for {x.written}"] = bic(working, logged)
        del scores[""]
    if model.linear and y.min() > 0 and not model.offset.any():
        mean = np.exp(np.log(y).mean())  # Scaling by the geometric mean takes the place of the Jacobian.
        powered = {
            words.format(response): mean * special.boxcox(y / mean, power) for power, words in POWERS.items()
        }
        scores |= {words: bic(values, columns) for words, values in powered.items()}
        logs, logged = _logarithms(columns, r.candidates.given)
        scores[f"{POWERS[0].format(response)}, with {logs}"] = bic(mean * np.log(y), logged) + 2
    return min(scores, key=scores.__getitem__)


def _logarithms(columns: np.ndarray, predictors: list[Predictor]) -> tuple[str, np.ndarray]:
    """The design with the logarithm of each positive predictor that has a column of its own, and their names."""
    logged, names = columns.copy(), []
    for x in predictors:
        own = np.isclose(columns.T, x.values, atol=0).all(axis=1)
        if own.any() and x.values.min() > 0:
            logged[:, own] = np.log(x.values)[:, None]
            names.append(f"np.log({x.written})")
    return ", ".join(names), logged
