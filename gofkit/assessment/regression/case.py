"""A rejected regression, and each statistic's account of it: which predictor, which range, which row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.regression.predictors import FITTED, OFFSET, told_apart
from gofkit.core.calibration import LEVEL
from gofkit.core.observations import Observations
from gofkit.core.protocols import Finding, Statistic, TableFinding
from gofkit.core.residuals import Residuals
from gofkit.core.verdict import Verdict
from gofkit.models.lookup import as_model
from gofkit.samples import Variable
from gofkit.statistics.case import Case, seen_and_expected

NAMED = 3  # rows in one finding's text
STRETCHES = 10  # A range that a finding names is made of tenths of the rows.


@dataclass(frozen=True, eq=False)
class RegressionCase:
    residuals: Any  # of the data, as a batch of one
    verdict: Verdict
    rows: pd.Index
    response: str

    @cached_property
    def sorted_scores(self) -> Case:
        """The residuals as one variable, whose law is the standard normal."""
        z = self.residuals.z
        values = np.interp(np.arange(1, self.residuals.n + 1), self.residuals.ranks.ranks, z[0])
        y = Observations(z, self.residuals.ranks)
        distribution = as_model("norm", {"loc": 0.0, "scale": 1.0}).fit(y).single()
        return Case(Variable(values), distribution, None, Residuals(distribution, y), self.verdict)

    @cached_property
    def outlying(self) -> tuple[np.ndarray, bool]:
        """The rows beyond chance, the farthest first, and whether they stand well apart from all the rest."""
        sizes = np.abs(self.residuals.by_row[0])
        order = np.argsort(-sizes, kind="stable")
        count = int(np.sum(self.verdict.further_pvalues("outlier", sizes, 0) <= LEVEL))
        farthest = sizes[order[: min(count, 5) + 1]]
        # Normal scores that are 1.4 times the next are no part of any smooth tail.
        gaps = np.flatnonzero(farthest[:-1] > 1.4 * farthest[1:])
        return (order[: gaps[-1] + 1], True) if len(gaps) else (order[:count], False)

    def compared(self, rows: np.ndarray) -> tuple[float, float, str]:
        """The mean response in these rows, the model's, and both in words."""
        fit = self.residuals.fit
        weights = np.broadcast_to(fit.model.family.weights, len(self.rows))[rows]
        size = np.broadcast_to(fit.model.family.size, len(self.rows))[rows]
        seen, expected = (np.average(x[0, rows] / size, weights=weights) for x in (fit.response, fit.mean))
        a, b = told_apart(seen, expected)
        return seen, expected, f"{self.response} averages {a}, and the model expects {b}"

    def surprise(self, rows: np.ndarray) -> float:
        """The mean residual in these rows, in standard errors."""
        return self.residuals.pearson[0, rows].sum() / np.sqrt(rows.sum() or 1)


def curve(case: RegressionCase, pvalue: float) -> list[TableFinding]:
    terms, evidence = case.residuals.alternatives.curves, case.residuals.curves[0]
    (x,) = terms.terms[terms.strongest(evidence)].along
    part = x.strata(STRETCHES)
    runs = ((part >= first) & (part < last) for first, last in combinations(range(part.max() + 2), 2))
    rows = max(runs, key=lambda rows: abs(case.surprise(rows)))
    seen, expected, words = case.compared(rows)
    lead = {
        FITTED: "a missed curve along the fitted value (try another link, or transform the response)",
        OFFSET: "the response does not follow the offset",
    }.get(x.name, f"a missed curve in {x.name}")
    design = case.residuals.fit.model.design
    lead += " (the model has no intercept)" * (not design.spans(np.ones(len(case.rows))))
    text = f"{lead}: where {x.where(rows)}, {words}"
    low, high = x.values[rows].min(), x.values[rows].max()
    return [TableFinding("curve", low, high, seen, expected, pvalue, text, _errors(evidence), [], [x.name])]


def interaction(case: RegressionCase, pvalue: float) -> list[TableFinding]:
    terms, evidence = case.residuals.alternatives.interactions, case.residuals.interactions[0]
    a, b = terms.terms[terms.strongest(evidence)].along
    first, second = a.strata(3), b.strata(3)
    cells = ((first == i, second == j) for i in range(first.max() + 1) for j in range(second.max() + 1))
    in_a, in_b = max(cells, key=lambda cell: abs(case.surprise(cell[0] & cell[1])))
    seen, expected, words = case.compared(in_a & in_b)
    text = (
        f"a missed interaction of {a.name} and {b.name}: where {a.where(in_a)} and {b.where(in_b)}, {words}"
    )
    strength, names = _errors(evidence), [a.name, b.name]
    return [TableFinding("interaction", np.nan, np.nan, seen, expected, pvalue, text, strength, [], names)]


def spread(case: RegressionCase, pvalue: float) -> list[TableFinding]:
    terms, evidence = case.residuals.alternatives.spreads, case.residuals.spreads[0]
    (x,) = terms.terms[terms.strongest(evidence)].along
    part = x.strata(4)
    sizes = np.sqrt(np.bincount(part, case.residuals.pearson[0] ** 2) / np.bincount(part))
    wide, narrow = part == sizes.argmax(), part == sizes.argmin()
    text = (
        f"the spread changes with {x.name}: the residuals' SD is {sizes.max():.2g} times the model's where "
        f"{x.where(wide)}, and {sizes.min():.2g} times where {x.where(narrow)}"
    )
    low, high = (np.nan, np.nan) if x.levels else (x.values[wide].min(), x.values[wide].max())
    return [
        TableFinding(
            "changing_spread", low, high, sizes.max(), 1, pvalue, text, _errors(evidence), [], [x.name]
        )
    ]


def dispersion(case: RegressionCase, pvalue: float) -> list[TableFinding]:
    deviation, ratio = case.verdict.deviation("dispersion"), case.residuals.dispersion[0]
    kind = "overdispersion" if deviation > 0 else "underdispersion"
    text = f"{kind}: the variance is {ratio:.3g} times the model's"
    return [TableFinding(kind, np.nan, np.nan, ratio, 1, pvalue, text, abs(deviation))]


def zeros(case: RegressionCase, pvalue: float) -> list[TableFinding]:
    r, deviation = case.residuals, case.verdict.deviation("zeros")
    seen, expected = (
        int(np.sum(r.y.values == 0)),
        r.family.mass(0, r.fit.mean, r.fit.dispersion).sum(),
    )
    where = "" if (seen - expected) * deviation > 0 else " where the mean is high"
    text = (
        f"too {'many' if deviation > 0 else 'few'} zeros{where}: {seen_and_expected(seen, expected)} in all"
    )
    return [TableFinding("zeros", 0, 0, seen, expected, pvalue, text, abs(deviation))]


def outliers(case: RegressionCase, pvalue: float) -> list[TableFinding]:
    r, rows = case.residuals, case.outlying[0]
    y, sizes, named = r.y.values[0], np.abs(r.by_row[0, rows]), []
    for row in rows[:NAMED]:
        expected = f", expected {r.fit.mean[0, row]:.4g}" if hasattr(r, "alternatives") else ""
        named.append(f"row {case.rows[row]} ({case.response} = {y[row]:.6g}{expected})")
    count = "an outlier" if len(rows) == 1 else f"{len(rows):,} outliers"
    text = f"{count}: {', '.join(named)}{', …' * (len(rows) > NAMED)}"
    chance, strength = 2 * r.n * special.ndtr(-sizes.min()), _errors(sizes**2 / 2 - np.log(r.n / sizes))
    low, high, labels = y[rows].min(), y[rows].max(), list(case.rows[rows])
    return [TableFinding("outlier", low, high, len(rows), chance, pvalue, text, strength, labels)]


def of_shape(statistic: Statistic) -> Callable[[RegressionCase, float], list[TableFinding]]:
    """The explanation that a statistic gives of one variable, applied to the residuals."""

    def explain(case: RegressionCase, pvalue: float) -> list[TableFinding]:
        assert statistic.explain
        return [in_residuals(finding) for finding in statistic.explain(case.sorted_scores, pvalue)]

    return explain


def in_residuals(finding: Finding) -> TableFinding:
    return replace(TableFinding(**vars(finding)), text=f"standardised residuals: {finding.text}")


def _errors(evidence: np.ndarray) -> float:
    """The strongest of these minus log p-values, in standard errors."""
    return float(np.sqrt(2 * max(evidence.max(), 0)))
