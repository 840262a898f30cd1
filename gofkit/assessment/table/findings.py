"""What departs from multivariate normality, and which rows or columns are behind it.

Rows and columns are given by their positions, until `_finding` gives them their labels.
"""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.table.rows import residuals_of
from gofkit.core.bootstrap import score
from gofkit.core.calibration import LEVEL, Verdict
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding, TableFinding, explain, separation
from gofkit.formats import format_value
from gofkit.models.multinormal import radii_distribution, whiten
from gofkit.names import first_few
from gofkit.options import each_group, option
from gofkit.samples import Table, as_table, column_name


class RejectedTable:
    """The `RejectedFit` of a table."""

    def __init__(self, table: Table, verdict: Verdict) -> None:
        self.table, self.verdict = table, verdict
        self.n, self.dimension = table.values.shape
        self.names = np.array([column_name(label) for label in table.columns])
        self.mean, self.sd = table.values.mean(axis=0), table.values.std(axis=0)
        self.z = (table.values - self.mean) / self.sd
        self.y, self.triangle = whiten(table.values)
        radii = ((self.y**2).sum(axis=1) / (self.n - 1)).clip(0, 1)
        self.farthest = _descending(radii)
        self.radii = radii[self.farthest]
        # The rows expected beyond each radius.
        self.expected = self.n * special.betaincc(*radii_distribution(*self.y.shape), self.radii)
        self.noticeable = -special.ndtri(LEVEL / (2 * self.dimension))  # in standard errors, for one column

    def describe(self) -> list[Finding]:
        """Tests that share an explanation give it once, at the smallest of their p-values."""
        pvalues = self.verdict.to_explain()
        by_explanation = {test.explain: test for test in sorted(pvalues, key=lambda test: -pvalues[test])}
        findings = explain(self, {test: pvalues[test] for test in by_explanation.values()})
        return findings or self.crowding(self.verdict.pvalue)

    def without_outliers(self) -> Self | None:
        if not (count := self._far_count()):
            return None
        frame = pd.DataFrame(self.table.values, self.table.rows, self.table.columns)
        try:
            rest = as_table(frame.iloc[np.sort(self.farthest[count:])])
        except ValueError:
            return None
        observed = score(self.verdict.statistics, residuals_of(rest.values))[0]
        return type(self)(rest, replace(self.verdict, observed=observed))

    def outliers_beyond(self, rest: Self, pvalue: float, needed: float) -> list[Finding]:
        distances = (np.linalg.solve(rest.triangle.T, (self.table.values - rest.mean).T) ** 2).sum(axis=0)
        ordered, count = np.sort(distances)[::-1], self.n - rest.n
        if separation(lambda ranks: ordered[ranks - 1], count, self.n) < needed:
            return []
        is_near = distances[self.farthest] < ordered[count - 1]
        return self._outliers(self.farthest[is_near.argsort(kind="stable")][: count + 1], pvalue)

    def far_rows(self, pvalue: float) -> list[Finding]:
        count = self._far_count()
        return self._outliers(self.farthest[: count + 1], pvalue) if count else []

    def skew(self, pvalue: float) -> list[Finding]:
        third = (self.z**2).T @ self.z / np.sqrt(6 * self.n)  # the moments of one column squared and another
        own = np.diag(third)  # each column's skewness, in standard errors
        if columns := _at_least(np.abs(own), self.noticeable):
            i = j = columns[0]
            sides = [f"{self.names[k]} (to the {'right' if own[k] > 0 else 'left'})" for k in columns]
            text = f"skewed, most of all in {first_few(sides)}"
            step = f"assess {self.names[j]} on its own"
            if positive := _at_least(own * (self.table.values.min(axis=0) > 0), self.noticeable):
                step = f"take logarithms of {self._named(positive)}"
        else:
            i, j = divmod(int(np.abs(third - np.diag(own)).argmax()), self.dimension)
            columns = [i, j]
            text = f"skewed in how the columns combine, not in any one: most of all {self._named(columns)}"
            step = "look for a curve or for groups in the scatter plot"
        rows = _descending(third[i, j] * self.z[:, i] ** 2 * self.z[:, j])[:3]
        evidence = np.sqrt(2 * abs(self.verdict.deviation("mardia_skewness")))
        return self._finding(rows, columns, step, "skew", np.nan, np.nan, pvalue, text, evidence)

    def tails(self, pvalue: float) -> list[Finding]:
        deviation = self.verdict.deviation("mardia_kurtosis")
        sign, weight, amount = (1, "heavy", "many") if deviation > 0 else (-1, "light", "few")
        beyond = np.arange(self.n // 2) + (sign > 0)  # Rows beyond each radius. An excess includes its own.
        best = (sign * signed_root(beyond, self.expected[: len(beyond)], self.n)).argmax()
        counts = beyond[best], self.expected[best]
        kurtosis = ((self.z**4).mean(axis=0) - 3) / np.sqrt(24 / self.n)  # in standard errors
        columns = _at_least(sign * kurtosis, self.noticeable - 0.5)
        named = self._named(columns)
        text = f"{weight} tails, {f'most of all in {named}' if named else 'in no one column'}, "
        text += f"with too {amount} rows far from the centre: {seen_and_expected(*counts)}"
        step = f"assess {named or 'each column'} alone with {option('dist', 't')}" if sign > 0 else ""
        rows = self.farthest[: beyond[best]]
        return self._finding(rows, columns, step, f"{weight}_tails", *counts, pvalue, text, abs(deviation))

    def crowding(self, pvalue: float) -> list[Finding]:
        """Of the balls around the mean and up to 200 rows, the one whose count is farthest from expected."""
        centres = np.vstack([np.zeros(self.dimension), self.y[self.farthest[:: math.ceil(self.n / 200)]]])
        sizes = np.unique(np.geomspace(min(4, self.n // 2), self.n // 2, 20).astype(int))
        reach = [np.sort(((self.y - centre) ** 2).sum(axis=1))[sizes] for centre in centres]
        expected = self.n * special.chndtr(reach, self.dimension, (centres**2).sum(axis=1, keepdims=True))
        # Small balls are many, so they pay the same penalty as narrow intervals do in a variable's scan.
        strength = np.abs(signed_root(sizes, expected, self.n)) - np.sqrt(2 * np.log(np.e * self.n / sizes))
        i, j = np.unravel_index(strength.argmax(), strength.shape)
        counts = sizes[j], expected[i, j]
        kind, amount = ("hump", "many") if counts[0] > counts[1] else ("gap", "few")
        point = map(format_value, self.mean + centres[i] @ self.triangle, self.sd / 10)
        place = first_few([f"{name} = {value}" for name, value in zip(self.names, point, strict=True)], 6)
        text = f"too {amount} rows near {place}: {seen_and_expected(*counts)}"
        rows = ((self.y - centres[i]) ** 2).sum(axis=1).argsort(kind="stable")[: sizes[j]]
        return self._finding(rows, [], "", kind, *counts, pvalue, text, strength[i, j] + 1)

    def _far_count(self) -> int:
        for test, pvalue in self.verdict.to_explain().items():
            if test.name == "radii":
                return int(np.sum(self.verdict.further_pvalues("radii", self.radii, pvalue) <= LEVEL))
        return 0

    def _outliers(self, rows: np.ndarray, pvalue: float) -> list[Finding]:
        """The `rows` are the outliers, from the farthest, and then the next row."""
        *far, following = self.table.rows[rows].tolist()
        # How much of the farthest row's distance would go if each column were left out.
        inverse = np.linalg.pinv(self.triangle / self.sd)
        blame = (inverse @ self.y[rows[0]]) ** 2 / (inverse**2).sum(axis=1)
        columns, count, named = _at_least(blame, blame.max() / 2), len(far), first_few(far)
        text = f"row {named} lies" if count == 1 else f"{count:,} rows ({named}) lie"
        text += f" far from the centre, most of all in {self._named(columns)}"
        text += f"; the next farthest is row {following}"
        step = f"check {'row' if count == 1 else 'rows'} {named}, and assess the others"
        expected, evidence = self.expected[count - 1], 2 - special.ndtri(min(self.expected[0], 0.5))
        return self._finding(rows, columns, step, "outlier", count, expected, pvalue, text, evidence)

    def _named(self, columns: list[int]) -> str:
        return first_few(self.names[columns].tolist())

    def _finding(self, rows: Any, columns: list[int], step: str, kind: str, *fields: Any) -> list[Finding]:
        """`fields` run from `observed` to `evidence`. The defaults are all columns, and to try groups."""
        labels = [self.table.columns[j] for j in columns] or self.table.columns
        step = step or f"if the rows come from several groups, assess {each_group()}"
        found = TableFinding(kind, np.nan, np.nan, *fields, next_step=step)
        return [replace(found, rows=self.table.rows[rows].tolist(), columns=labels)]


def _descending(values: np.ndarray) -> np.ndarray:
    return np.argsort(-values, kind="stable")


def _at_least(values: np.ndarray, threshold: float) -> list[int]:
    """The positions of the values that reach the threshold, from the largest."""
    return [j for j in _descending(values) if values[j] >= threshold]
