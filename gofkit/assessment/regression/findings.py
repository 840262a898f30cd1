"""What departs from a rejected regression, where, and what to try next.

One fault makes several statistics reject: a missed curve skews the residuals, and an outlier upsets most.
So each likely cause is put into the model, the one that explains most is named, and the rest is tested again.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.families import Binomial
from gofkit.assessment.regression.formula import in_formula
from gofkit.assessment.regression.model import Design
from gofkit.assessment.regression.statistics import RowResiduals
from gofkit.assessment.regression.terms import FITTED, OFFSET, Predictor, told_apart
from gofkit.assessment.variable.ranges import SHOWS_SHAPE, Ranges
from gofkit.assessment.variable.scan import clearest_interval
from gofkit.assessment.variable.shape import MEANINGS, explain_moment
from gofkit.core.bootstrap import score
from gofkit.core.calibration import LEVEL, Verdict
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import MOST_OUTLIERS, Finding, TableFinding
from gofkit.models.lookup import as_model
from gofkit.names import first_few
from gofkit.samples import Variable
from gofkit.sampling.variable import fit_variable

MOST_CAUSES = 3  # Each is ranked among simulations of the model without any, so later p-values are rough.
APART = 1.4  # A residual that is so many times the next is no part of a smooth tail.
WIDE_RANGE = 3  # A power is nearly linear unless the largest response is so many times the smallest.
CAUSES = ("curve", "interaction", "changing_spread", "dispersion", "zeros", "outlier")
#: The powers of Box and Cox's family that are easy to interpret.
POWERS = {0: "take logarithms: np.log({})", 0.5: "take roots: np.sqrt({})", -1: "take reciprocals: I(1 / {})"}


def diagnose(r: RowResiduals, rows: pd.Index, response: str, verdict: Verdict) -> list[Finding]:
    """The causes in turn, and then what holds beside them."""
    model, suffix = Diagnosis(r, rows, response, verdict), ""
    found: list[TableFinding] = []
    while model.verdict.rejects and len(found) < MOST_CAUSES:
        rest = [replace(f, text=f.text + suffix) for f in model.describe()]
        if any(f.kind == g.kind and f.columns in (g.columns, [FITTED]) for f in rest for g in found):
            break  # The added term fell short, and what it left would pass for other faults.
        strongest = [f for f in rest if f.pvalue == rest[0].pvalue]
        causes = [(f, larger) for f in strongest if (larger := model.allowing_for(f))]
        if not causes:
            found += rest
            break
        cause, model = min(causes, key=lambda each: each[1].verdict.rejects)  # best if it leaves nothing
        found.append(cause)
        suffix = " (allowing for the above)"
    return [replace(f, pvalue=max(f.pvalue, verdict.pvalue)) for f in found]


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A fit and its verdict. Each statistic in `CAUSES` has a method of its name, which gives its finding.

    Those findings have no p-value until `describe` fills it in.
    """

    r: RowResiduals  # of the data, as a batch of one
    rows: pd.Index
    response: str
    verdict: Verdict

    @property
    def rejecting(self) -> dict[str, float]:
        """The adjusted p-values of the statistics that reject."""
        tests = zip(self.verdict.statistics, self.verdict.calibration.adjusted, strict=True)
        return {statistic.name: pvalue for statistic, pvalue in tests if pvalue <= LEVEL}

    def describe(self) -> list[TableFinding]:
        """The findings of the statistics that reject, strongest first."""
        pvalues = self.rejecting
        shapes = [pvalues.pop(name) for name in pvalues.keys() - CAUSES]
        if "outlier" in pvalues and (shapes or "dispersion" in pvalues) and not self.outlying[1]:
            del pvalues["outlier"]  # It is the end of a long tail.
        found = {name: replace(getattr(self, name)(), pvalue=pvalue) for name, pvalue in pvalues.items()}
        if shapes and not found.keys() & {"dispersion", "zeros"}:  # These two imply a shape.
            found["shape"] = replace(self.shape(), pvalue=min(shapes))
        findings = sorted(found.values(), key=Finding.order)
        if found.keys() >= {"dispersion", "zeros"}:
            first = found[self._zeros_or_dispersion()]
            findings.sort(key=lambda finding: finding is not first)
        return findings

    def allowing_for(self, finding: TableFinding) -> Self | None:
        """The model with this cause in it, among the same simulations; None if it is no cause."""
        if not self.r.family:  # A user's own model takes no new terms.
            return None
        r, kind, old = self.r, finding.kind, self.r.fit.model.design
        added, weights = np.empty((r.n, 0)), old.weights
        if kind in ("curve", "interaction"):
            roots = r.fit.root_weights.T  # A row that is fitted exactly has no weight, and gets no term.
            roots = np.where(abs(roots) > 1e-10 * abs(roots).max(), roots, np.inf)
            added = r.strongest(kind).alike[:, : max(1, old.df // 2)] / roots
        elif kind == "changing_spread" and not r.family.discrete:  # Harvey's regression of the log squares
            logs = np.log(r.sample[0] ** 2 + 0.01)
            weights = weights * np.exp(Design.of(r.strongest(kind).alike).residuals(logs) - logs)
        elif kind == "outlier" and self.outlying[1]:  # A row's own coefficient sets it aside.
            added = np.arange(r.n)[:, None] == self.outlying[0]
        else:
            return None
        design = Design.of(np.hstack([old.basis, added]), weights)
        start = design.project(r.fit.coordinates @ old.basis.T)
        fit = replace(r.fit.model, design=design, start=start).fit(r.y)
        if "dispersion" in self.rejecting and fit.pearson_dispersion > (r.fit.pearson_dispersion + 1) / 2:
            return None  # A cause of overdispersion removes half of the excess.
        # A term that leaves under a thousandth of the errors' variance leaves nothing to find.
        before, after = (np.var(r.y.values - each.distribution.mean) for each in (r.fit, fit))
        exact = not fit.ok.all() or (after < before / 1000 and kind != "outlier")
        r = RowResiduals(fit, r.y, replace(r.candidates, fit=fit))
        scores = np.nan if exact else score(self.verdict.statistics, r)[0]
        scores = np.where(np.isnan(scores), np.median(self.verdict.simulated, axis=0), scores)
        return replace(self, r=r, verdict=replace(self.verdict, observed=scores))

    @cached_property
    def outlying(self) -> tuple[np.ndarray, bool]:
        """The rows beyond chance, the farthest first, and whether they stand apart from all the rest."""
        sizes = abs(self.r.standardised[0])
        order = np.argsort(-sizes)
        count = np.sum(self.verdict.further_pvalues("outlier", sizes, 0) <= LEVEL)
        farthest = sizes[order[: min(int(count), MOST_OUTLIERS) + 1]]
        gaps = np.flatnonzero(farthest[:-1] > APART * farthest[1:])
        return (order[: gaps[-1] + 1], True) if len(gaps) else (order[:count], False)

    def curve(self) -> TableFinding:
        """Its range is around the point where the smooth of the residuals is most significant."""
        (x,) = self.r.strongest("curve").along
        weights = x.smoother()
        peak = weights[:, np.argmax(abs(self.r.fit.pearson @ weights) / np.linalg.norm(weights, axis=0))]
        rows = peak > peak.max() / 3
        if x.name == OFFSET:
            lead, step = "the response does not follow the offset", "make the offset a predictor"
        elif x.name == FITTED:  # as in Tukey's test
            lead, step = "non-additivity, or a curve along the fit", self.best_change("try another link")
        else:
            lead, step = f"a missed curve in {x.name}", self.best_change("", x)
        return self._of_term("curve", *self._means(lead, x.where(rows), rows), step, x.values[rows])

    def interaction(self) -> TableFinding:
        """It is shown in the cell of the two predictors whose mean residual is most significant."""
        a, b = self.r.strongest("interaction").along
        cells = {f"{i} and {j}": u & v for i, u in a.parts(3).items() for j, v in b.parts(3).items()}
        where = max(
            cells, key=lambda key: (self.r.fit.pearson[0] @ cells[key]) ** 2 / (cells[key].sum() or 1)
        )
        means = self._means(f"a missed interaction of {a.name} and {b.name}", where, cells[where])
        return self._of_term("interaction", *means, self.best_change("", a, b), np.nan)

    def changing_spread(self) -> TableFinding:
        (x,) = self.r.strongest("changing_spread").along
        parts, squares = x.parts(4), self.r.fit.pearson[0] ** 2
        sd = pd.Series({where: squares[rows].mean() ** 0.5 for where, rows in parts.items()})
        text = (
            f"the spread changes with {x.name}: the residuals' SD is {sd.max():.2g} times the model's "
            f"where {sd.idxmax()}, and {sd.min():.2g} times where {sd.idxmin()}"
        )
        step = self.best_change('weight the rows, or take robust standard errors: fit(cov_type="HC3")')
        widest = np.nan if x.levels else x.values[parts[sd.idxmax()]]
        return self._of_term("changing_spread", sd.max(), 1, text, step, widest)

    def dispersion(self) -> TableFinding:
        deviation, ratio = self.verdict.deviation("dispersion"), self.r.fit.pearson_dispersion
        kind = "overdispersion" if deviation > 0 else "underdispersion"
        text = f"{kind}: the variance is {ratio:.3g} times the model's"
        step = 'correct the standard errors for the dispersion, with a GLM and fit(scale="X2")'
        if deviation > 0 and self.r.family is not Binomial and not self.r.fit.model.fits_dispersion:
            step = "fit a negative binomial model, with smf.negativebinomial or --family negative_binomial"
        return TableFinding(kind, np.nan, np.nan, ratio, 1, np.nan, text, abs(deviation), next_step=step)

    def zeros(self) -> TableFinding:
        deviation = self.verdict.deviation("zeros")
        seen, expected = np.sum(self.r.y.values == 0), self.r.fit.distribution.chance_of_zero.sum()
        amount = "many" if deviation > 0 else "few"
        where = "" if (seen - expected) * deviation > 0 else " where the mean is high"
        text = f"too {amount} zeros{where}: {seen_and_expected(seen, expected)} in all"
        step = "model the zeros apart, with a hurdle or zero-inflated model such as sm.ZeroInflatedPoisson"
        return TableFinding("zeros", 0, 0, seen, expected, np.nan, text, abs(deviation), next_step=step)

    def outlier(self) -> TableFinding:
        r, rows, named = self.r, self.outlying[0], []
        y, labels, sizes = r.y.values[0, rows], list(self.rows[rows]), abs(r.standardised[0, rows])
        for row, label, value in zip(rows, labels, y, strict=True):
            expected = f", expected {r.fit.distribution.mean[0, row]:.4g}" if r.family else ""
            named.append(f"row {label} ({self.response} = {value:.10g}{expected})")
        text = f"{'an outlier' if len(rows) == 1 else f'{len(rows):,} outliers'}: {first_few(named)}"
        step = f"check row {labels[0]} for a mistake, and see what changes in a fit without it"
        square = sizes[0] ** 2
        if r.family and r.fit.model.linear:  # As if the variance were estimated without the row.
            square = -r.n * np.log1p(-min(square / r.fit.model.design.df, 1 - 1e-9))
        evidence = max(square - 2 * np.log(r.n), 0) ** 0.5  # The largest of n squares is near 2 log n.
        counts = len(rows), 2 * r.n * special.ndtr(-sizes[-1])
        return TableFinding(
            "outlier", min(y), max(y), *counts, np.nan, text, evidence, labels, next_step=step
        )

    def shape(self) -> TableFinding:
        """One finding for all statistics of the residuals' distribution, described as a variable's is."""
        standard_normal = as_model("norm", {"loc": 0, "scale": 1})
        fitted = fit_variable(Variable(self.r.z[0]), standard_normal, None, None)
        residuals = Ranges(fitted, self.verdict, "residuals")
        names = [name for name in MEANINGS if name in self.rejecting]
        # Outliers were tested for earlier, so a tail of one residual will do if no larger tail is found.
        moments = (explain_moment(name, residuals, np.nan, few) for few in (SHOWS_SHAPE, 1) for name in names)
        [found] = next(filter(None, moments), None) or [clearest_interval(residuals, np.nan)]
        step = "try another distribution, or a robust fit such as smf.rlm"
        evidence = abs(float(signed_root(found.observed, found.expected, self.r.n)))
        found = replace(found, evidence=evidence, next_step=self.best_change(step) if self.r.family else step)
        return TableFinding(**vars(found))

    def best_change(self, otherwise: str, x: Predictor | None = None, by: Predictor | None = None) -> str:
        """The change with the least BIC: a curve in `x`, `x` times `by`, or a power of the response.

        A GLM is judged by its working response. With no `x`, the advice is `otherwise` if no power helps.
        """
        fit, model, n = self.r.fit, self.r.fit.model, self.r.n
        y, weights, columns = fit.response[0], fit.root_weights[0], model.design.basis @ model.design.triangle
        working = fit.predictor[0] - model.offset + fit.pearson[0] / weights

        def bic(response: np.ndarray, *columns: np.ndarray) -> float:
            design = Design.of(np.column_stack(columns), weights**2)
            return n * np.log(np.sum((weights * design.residuals(response)) ** 2)) - design.df * np.log(n)

        def lacks(column: np.ndarray) -> bool:
            return abs(model.design.residuals(column)).max() > 1e-6

        if x and by:
            scores = {f"add {x.written}:{by.written} to the formula": bic(working, columns, x.times(by))}
        elif x:
            powers = x.columns ** [2, 3, 4, 5]  # as flexible as a spline with five degrees of freedom
            logs, logged = _logarithms(columns, [x])
            scores = {f"use the spline bs({x.written}, df=5) for {x.written}": bic(working, columns, powers)}
            if lacks(powers[:, 0]):
                scores[f"add I({x.written}**2) to the formula"] = bic(working, columns, powers[:, 0])
            if logs:
                scores[f"use {logs} for {x.written}"] = bic(working, logged)
        else:
            scores = {otherwise: bic(working, columns) - np.log(n)}
        if lacks(np.ones(n)):
            scores["add an intercept"] = bic(working, columns, np.ones(n))
        if model.linear and y.max() > WIDE_RANGE * y.min() > 0:
            mean = np.exp(np.log(y).mean())  # Scaling by the geometric mean takes the place of the Jacobian.
            name = in_formula(self.response)
            for power, words in POWERS.items():
                scores[words.format(name)] = bic(mean * special.boxcox(y / mean, power), columns)
            logs, logged = _logarithms(columns, self.r.candidates.given)
            scores[f"{POWERS[0].format(name)}, with {logs}"] = bic(mean * np.log(y / mean), logged) + 2
        return min(scores, key=scores.__getitem__)

    def _zeros_or_dispersion(self) -> str:
        """Zeros, if they give half of the excess variance. A share s more adds mean² s / (1 - s)."""
        counts, zeros = self.r.fit.distribution, np.sum(self.r.y.values == 0)
        odds = (zeros - counts.chance_of_zero.sum()) / (self.r.n - zeros)
        share = odds * np.mean(counts.mean**2 / counts.variance) / (self.r.fit.pearson_dispersion - 1)
        return "zeros" if share > 0.5 else "dispersion"

    def _means(self, lead: str, where: str, rows: np.ndarray) -> tuple[float, float, str]:
        """The mean response in these rows, the model's, and a text that compares them."""
        fit = self.r.fit
        both = np.vstack([fit.response, fit.distribution.mean]) / fit.model.size
        seen, expected = np.average(both, 1, rows * fit.model.design.weights)
        a, b = told_apart(seen, expected)
        text = f"{lead}: where {where}, {self.response} averages {a}, and the model expects {b}"
        return seen, expected, text

    def _of_term(
        self, kind: str, seen: Any, expected: Any, text: str, step: str, within: Any
    ) -> TableFinding:
        """It ranges over the values `within`."""
        term, ends = self.r.strongest(kind), (np.min(within), np.max(within))
        evidence, names = np.sqrt(2 * max(term.evidence, 0)), [x.name for x in term.along]
        return TableFinding(
            kind, *ends, seen, expected, np.nan, text, evidence, columns=names, next_step=step
        )


def _logarithms(columns: np.ndarray, predictors: list[Predictor]) -> tuple[str, np.ndarray]:
    """The logarithms of the positive predictors that have a column, in words and put into the design."""
    logged, names = columns.copy(), []
    for x in predictors:
        own = np.isclose(columns.T, x.values, atol=0).all(axis=1)
        if own.any() and x.values.min() > 0:
            logged[:, own] = np.log(x.values)[:, None]
            names.append(f"np.log({x.written})")
    return ", ".join(names), logged
