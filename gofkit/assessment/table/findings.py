"""What departs from multivariate normality, and which rows or columns are behind it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.table.rows import RowResiduals, whitened
from gofkit.core.bootstrap import score
from gofkit.core.calibration import LEVEL, Verdict
from gofkit.core.counts import seen_and_expected, signed_root
from gofkit.core.findings import Finding, TableFinding, explain, first_few, separation
from gofkit.formats import format_values
from gofkit.models.multinormal import Multinormal, radii_distribution, whiten
from gofkit.options import at_command_line, option
from gofkit.samples import Table, as_table, column_name


class RejectedTable:
    """The `RejectedFit` of a table."""

    def __init__(self, table: Table, verdict: Verdict) -> None:
        self.table, self.y, self.verdict = table, whiten(table.values)[0], verdict
        self.n, self.dimension = table.values.shape
        self.z = (table.values - table.values.mean(axis=0)) / table.values.std(axis=0)
        radii = ((self.y**2).sum(axis=1) / (self.n - 1)).clip(0, 1)
        self.farthest = np.argsort(-radii, kind="stable")
        self.radii = radii[self.farthest]
        self.expected_beyond = self.n * special.betaincc(
            *radii_distribution(self.n, self.dimension), self.radii
        )
        self.noticeable = -special.ndtri(LEVEL / (2 * self.dimension))  # in standard errors, for one column

    def describe(self) -> list[Finding]:
        """Tests that share an explanation give it once, at the smallest of their p-values."""
        tests = sorted(self.verdict.to_explain().items(), key=lambda test: -test[1])
        findings = explain(self, dict({statistic.explain: (statistic, p) for statistic, p in tests}.values()))
        return findings or self.crowding(self.verdict.pvalue)

    def without_outliers(self) -> Self | None:
        if not (count := self._far_count()):
            return None
        kept, table = np.sort(self.farthest[count:]), self.table
        try:
            rest = as_table(pd.DataFrame(table.values[kept], table.rows[kept], table.columns))
        except ValueError:
            return None
        y, _, to_data = whitened(rest.values)
        observed = score(self.verdict.statistics, RowResiduals(Multinormal().fit(y), y, to_data=to_data))[0]
        return type(self)(rest, replace(self.verdict, observed=observed))

    def outliers_beyond(self, rest: Self, pvalue: float, needed: float) -> list[Finding]:
        centred = self.table.values - rest.table.values.mean(axis=0)
        distances = (np.linalg.solve(whiten(rest.table.values)[1].T, centred.T) ** 2).sum(axis=0)
        ordered, count = np.sort(distances)[::-1], self.n - rest.n
        if separation(lambda ranks: ordered[ranks - 1], count, self.n) < needed:
            return []
        nearer = distances[self.farthest] < ordered[count - 1]
        return self._far(self.farthest[nearer.argsort(kind="stable")], count, pvalue)

    def far_rows(self, pvalue: float) -> list[Finding]:
        return self._far(self.farthest, self._far_count(), pvalue) if self._far_count() else []

    def skew(self, pvalue: float) -> list[Finding]:
        skewness, step = (self.z**3).mean(axis=0), "look for a curve or for groups in the scatter plot"
        if columns := self._columns(np.abs(skewness) / np.sqrt(6 / self.n), self.noticeable):
            sides = dict(zip(self.table.columns, np.where(skewness > 0, "right", "left"), strict=True))
            text = "skewed, most of all in " + first_few(
                [f"{column_name(c)} (to the {sides[c]})" for c in columns]
            )
            positive = self._columns(
                skewness * (self.table.values.min(axis=0) > 0) / np.sqrt(6 / self.n), self.noticeable
            )
            step = (
                f"take logarithms of {_named(positive)}"
                if positive
                else f"assess {column_name(columns[0])} on its own"
            )
            j = self.table.columns.index(columns[0])
            extremity = np.sign(skewness[j]) * self.z[:, j]
        else:
            coskewness = (self.z**2).T @ self.z * (1 - np.eye(self.dimension))
            i, j = map(int, np.unravel_index(np.abs(coskewness).argmax(), coskewness.shape))
            columns, extremity = (
                [self.table.columns[i], self.table.columns[j]],
                coskewness[i, j] * self.z[:, i] ** 2 * self.z[:, j],
            )
            text = f"skewed in how the columns combine, not in any one: most of all {_named(columns)}"
        evidence = np.sqrt(2 * abs(self.verdict.deviation("mardia_skewness")))
        rows = self.table.rows[np.argsort(-extremity, kind="stable")[:3]].tolist()
        return _finding("skew", np.nan, np.nan, pvalue, text, evidence, rows, columns, next_step=step)

    def tails(self, pvalue: float) -> list[Finding]:
        deviation = self.verdict.deviation("mardia_kurtosis")
        sign, weight, amount = (1, "heavy", "many") if deviation > 0 else (-1, "light", "few")
        beyond = np.arange(self.n // 2) + (sign > 0)
        at = (sign * signed_root(beyond, self.expected_beyond[: len(beyond)], self.n)).argmax()
        counts = beyond[at], self.expected_beyond[at]
        columns = self._columns(
            sign * ((self.z**4).mean(axis=0) - 3) / np.sqrt(24 / self.n), self.noticeable - 0.5
        )
        text = f"{weight} tails, " + (f"most of all in {_named(columns)}" if columns else "in no one column")
        text += f", with too {amount} rows far from the centre: {seen_and_expected(*counts)}"
        step = (
            f"assess {_named(columns) or 'each column'} alone with {option('dist', 't')}"
            if sign > 0
            else _groups_step()
        )
        rows = self.table.rows[self.farthest[: beyond[at]]].tolist()
        return _finding(
            f"{weight}_tails",
            *counts,
            pvalue,
            text,
            abs(deviation),
            rows,
            columns or self.table.columns,
            next_step=step,
        )

    def crowding(self, pvalue: float) -> list[Finding]:
        """Of the balls around the mean and up to 200 rows, the one whose count is farthest from expected."""
        sizes, balls = np.unique(np.geomspace(min(4, self.n // 2), self.n // 2, 20).astype(int)), []
        for centre in np.vstack([np.zeros(self.dimension), self.y[self.farthest[:: -(-self.n // 200)]]]):
            reach = np.sort(((self.y - centre) ** 2).sum(axis=1))[sizes]
            expected = self.n * special.chndtr(reach, self.dimension, centre @ centre)
            strength = np.abs(signed_root(sizes, expected, self.n)) - np.sqrt(
                2 * np.log(np.e * self.n / sizes)
            )
            i = strength.argmax()  # Small balls are many, so they pay the scan's penalty.
            balls.append((strength[i], sizes[i], expected[i], centre))
        strength, size, expected, centre = max(balls, key=lambda ball: ball[0])
        rows = self.table.rows[
            np.argsort(((self.y - centre) ** 2).sum(axis=1), kind="stable")[:size]
        ].tolist()
        values, (kind, amount) = self.table.values, ("hump", "many") if size > expected else ("gap", "few")
        point = values.mean(axis=0) + centre @ (self.y.T @ (values - values.mean(axis=0))) / self.n
        place = [
            f"{column_name(name)} = {format_values(np.array([x, x + spread]))[0]}"
            for name, x, spread in zip(self.table.columns, point, values.std(axis=0), strict=True)
        ]
        text = f"too {amount} rows near {first_few(place, 6)}: {seen_and_expected(size, expected)}"
        return _finding(
            kind,
            size,
            expected,
            pvalue,
            text,
            strength + 1,
            rows,
            self.table.columns,
            next_step=_groups_step(),
        )

    def _far_count(self) -> int:
        pvalue = {statistic.name: p for statistic, p in self.verdict.to_explain().items()}.get("radii")
        return (
            0
            if pvalue is None
            else int(np.sum(self.verdict.further_pvalues("radii", self.radii, pvalue) <= LEVEL))
        )

    def _far(self, order: np.ndarray, count: int, pvalue: float) -> list[Finding]:
        rows = self.table.rows[order[: count + 1]].tolist()
        # How much of the farthest row's distance would go if each column were left out.
        inverse = np.linalg.pinv(np.linalg.qr(self.z, mode="r"))
        blame = (inverse @ (self.z[order[0]] @ inverse)) ** 2 / (inverse**2).sum(axis=1)
        columns, named = self._columns(blame, blame.max() / 2), first_few(rows[:-1])
        subject = f"row {named} lies" if count == 1 else f"{count:,} rows ({named}) lie"
        text = f"{subject} far from the centre, most of all in {_named(columns)}"
        text += f"; the next farthest is row {rows[-1]}"
        evidence, step = (
            2 - special.ndtri(min(self.expected_beyond[0], 0.5)),
            f"check row{'s' * (count > 1)} {named}, and assess the others",
        )
        return _finding(
            "outlier",
            count,
            self.expected_beyond[count - 1],
            pvalue,
            text,
            evidence,
            rows,
            columns,
            next_step=step,
        )

    def _columns(self, blame: np.ndarray, threshold: float) -> list[Any]:
        return [self.table.columns[j] for j in np.argsort(-blame, kind="stable") if blame[j] >= threshold]


def _finding(kind: str, *rest: Any, next_step: str) -> list[Finding]:
    return [TableFinding(kind, np.nan, np.nan, *rest, next_step=next_step)]


def _groups_step() -> str:
    return "if the rows come from several groups, assess each " + (
        f"with {option('by')}" if at_command_line() else "on its own"
    )


def _named(columns: list[Any]) -> str:
    return first_few([column_name(name) for name in columns])
