"""Saying what departs from multivariate normality, and which rows or columns are behind it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.calibration import LEVEL
from gofkit.core.protocols import TableFinding
from gofkit.core.verdict import Verdict
from gofkit.models.multinormal import radii_distribution
from gofkit.samples import Table, column_name
from gofkit.sampling.grids import format_values
from gofkit.statistics.case import seen_and_expected, surprise

NAMED = 3
CENTRES = 200  # Rows that a crowded or empty ball is tried around.


class TableCase:
    def __init__(self, table: Table, whitened: np.ndarray, verdict: Verdict) -> None:
        self.table, self.y, self.verdict = table, whitened, verdict
        self.n, self.dimension = whitened.shape
        self.z = (table.values - table.values.mean(axis=0)) / table.values.std(axis=0)
        radii = ((whitened**2).sum(axis=1) / (self.n - 1)).clip(0, 1)
        self.farthest = np.argsort(-radii, kind="stable")
        self.radii = radii[self.farthest]
        self.expected_beyond = self.n * special.betaincc(
            *radii_distribution(self.n, self.dimension), self.radii
        )

    def outliers(self, pvalue: float) -> list[TableFinding]:
        count = int((self.verdict.further_pvalues("radii", self.radii, pvalue) <= LEVEL).sum())
        rows = self.table.rows[self.farthest[: count + 1]].tolist()
        worst = self.farthest[0]
        # How much of the worst row's distance would go if each column were left out.
        inverse = np.linalg.pinv(np.linalg.qr(self.z, mode="r"))
        blame = (inverse @ (self.z[worst] @ inverse)) ** 2 / (inverse**2).sum(axis=1)
        columns = self._columns(blame, blame.max() / 2)
        subject = f"row {rows[0]} lies" if count == 1 else f"{count:,} rows ({_listed(rows[:-1])}) lie"
        text = f"{subject} far from the rest, most of all in {_named(columns)}"
        text += f"; the next farthest is row {rows[-1]}"
        evidence = 2 - special.ndtri(min(self.expected_beyond[0], 0.5))
        return self._finding(
            "outlier", count, self.expected_beyond[count - 1], pvalue, text, evidence, rows, columns
        )

    def skew(self, pvalue: float) -> list[TableFinding]:
        skewness = (self.z**3).mean(axis=0)
        columns = self._columns(np.abs(skewness) / np.sqrt(6 / self.n), self._noticeable)
        if columns:
            sides = dict(zip(self.table.columns, np.where(skewness > 0, "right", "left"), strict=True))
            skewed = [f"{column_name(name)} (to the {sides[name]})" for name in columns]
            text = f"skewed, most of all in {_listed(skewed)}"
        else:
            coskewness = np.abs((self.z**2).T @ self.z)
            pair = np.unravel_index((coskewness - np.diag(np.diag(coskewness))).argmax(), coskewness.shape)
            columns = [self.table.columns[j] for j in pair]
            text = f"skewed in how the columns combine, not in any one: most of all {_named(columns)}"
        evidence = np.sqrt(2 * abs(self.verdict.deviation("mardia_skewness")))
        return self._finding("skew", np.nan, np.nan, pvalue, text, evidence, [], columns)

    def tails(self, pvalue: float) -> list[TableFinding]:
        deviation = self.verdict.deviation("mardia_kurtosis")
        sign = 1 if deviation > 0 else -1
        beyond = np.arange(self.n // 2) + (sign > 0)
        at = (sign * surprise(beyond, self.expected_beyond[: len(beyond)], self.n)).argmax()
        counts = beyond[at], self.expected_beyond[at]
        columns = self._columns(
            sign * ((self.z**4).mean(axis=0) - 3) / np.sqrt(24 / self.n), self._noticeable - 0.5
        )
        weight, amount = ("heavy", "many") if sign > 0 else ("light", "few")
        text = f"{weight} tails, " + (f"most of all in {_named(columns)}" if columns else "in no one column")
        text += f", with too {amount} rows far from the centre: {seen_and_expected(*counts)}"
        rows = self.table.rows[self.farthest[: beyond[at] * (sign > 0)]].tolist()
        columns = columns or self.table.columns
        return self._finding(f"{weight}_tails", *counts, pvalue, text, abs(deviation), rows, columns)

    def crowding(self, pvalue: float) -> list[TableFinding]:
        """The ball, around the mean or one of the rows, whose count is the most surprising."""
        chosen = self.y[self.farthest[:: -(-self.n // CENTRES)]]
        sizes = np.unique(np.geomspace(min(4, self.n // 2), self.n // 2, 20).astype(int))
        balls = []
        for centre in np.vstack([np.zeros(self.dimension), chosen]):
            reach = np.sort(((self.y - centre) ** 2).sum(axis=1))[sizes]
            expected = self.n * special.chndtr(reach, self.dimension, centre @ centre)
            z = surprise(sizes, expected, self.n)
            strength = np.abs(z) - np.sqrt(2 * np.log(np.e * self.n / sizes))  # Small balls are many.
            i = strength.argmax()
            balls.append((strength[i], z[i] > 0, sizes[i], expected[i], centre))
        strength, crowded, size, expected, centre = max(balls, key=lambda ball: ball[0])
        inside = np.argsort(((self.y - centre) ** 2).sum(axis=1), kind="stable")[:size]
        values = self.table.values
        point = values.mean(axis=0) + centre @ (self.y.T @ (values - values.mean(axis=0))) / self.n
        place = [
            f"{column_name(name)} = {format_values(np.array([x, x + spread]), None)[0]}"
            for name, x, spread in zip(self.table.columns, point, values.std(axis=0), strict=True)
        ]
        text = f"too {'many' if crowded else 'few'} rows near {_listed(place, 6)}: "
        text += seen_and_expected(size, expected)
        rows = self.table.rows[inside].tolist() if crowded else []
        kind = "hump" if crowded else "gap"
        return self._finding(kind, size, expected, pvalue, text, strength + 1, rows, self.table.columns)

    @property
    def _noticeable(self) -> float:
        return -special.ndtri(LEVEL / (2 * self.dimension))

    def _columns(self, blame: np.ndarray, threshold: float) -> list[Any]:
        return [self.table.columns[j] for j in np.argsort(-blame, kind="stable") if blame[j] >= threshold]

    @staticmethod
    def _finding(kind: str, *rest: Any) -> list[TableFinding]:
        return [TableFinding(kind, np.nan, np.nan, *rest)]


def _listed(names: Sequence[Any], most: int = NAMED) -> str:
    return ", ".join(map(str, names[:most])) + ", …" * (len(names) > most)


def _named(columns: list[Any]) -> str:
    return _listed([column_name(name) for name in columns])
