"""Assessing several variables together, against the multivariate normal."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.result import Assessment, outcome
from gofkit.core.bootstrap import bootstrap, score
from gofkit.core.observations import Observations
from gofkit.core.protocols import TableFinding
from gofkit.core.seeds import stream
from gofkit.core.verdict import Verdict, explain
from gofkit.models.multinormal import MANY_ROWS, Multinormal, radii_distribution, whiten
from gofkit.samples import Table, as_table
from gofkit.sampling.dependence import allowing_for, find_dependence
from gofkit.sampling.independence import Independent
from gofkit.sampling.recording import Precision
from gofkit.sampling.table import RoundedColumns, column_precisions, describe_columns, unrounded
from gofkit.statistics.catalogue import MULTIVARIATE, MULTIVARIATE_BATTERY, choose
from gofkit.statistics.rows import RowResiduals
from gofkit.statistics.table_case import NAMED, TableCase
from gofkit.views.curves import radii_band

LEAST_COST = 20  # For each row, in values: the pairs of rows cost as much as this many columns.
LARGE_BATCH = 4  # A large table takes many small steps. In smaller batches, threads wait for each other.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TableAssessment(Assessment):
    """Its findings also have `rows` (index labels) and `columns`; `low` and `high` are missing."""

    table: Table
    radii: pd.Series  #: Each row's squared radius by its index label, the most outlying first.
    resolution: dict[Any, float]  #: The step of each rounded column.

    _measured = "the cumulative probabilities of the rows' radii are"

    @property
    def dimension(self) -> int:
        return len(self.table.columns)

    @cached_property
    def radii_band(self) -> pd.DataFrame:
        """The radii's Q-Q curve against their Beta law, with a pointwise 95% band."""
        return radii_band(np.asarray(self.radii), self.dimension)

    @property
    def _rows(self) -> Table:
        return self.table


def assess_table(
    table: Table, *, tests: Any, simulations: int, resolution: Any, dependence: str | None, seed: int
) -> TableAssessment:
    n, dimension = table.values.shape
    statistics = choose(tests, MULTIVARIATE, MULTIVARIATE_BATTERY)
    found = find_dependence(table.values, dependence, table.groups, table.rows)
    precisions = column_precisions(table, resolution, found)
    null, findings = None, []
    if simulations:
        # A grid is replayed in the simulations. Other ties are broken in the data.
        tested = unrounded(table, [p if p.blur else Precision() for p in precisions], stream(seed, "digits"))
        y, triangle, residuals = _whitened(tested)
        simulate = partial(
            bootstrap,
            Multinormal(),
            Multinormal().fit(y),
            y,
            statistics,
            recording=RoundedColumns(tested, triangle, [None if p.blur else p.grid for p in precisions]),
            simulations=simulations,
            seed=seed,
            residuals=residuals,
            cost=n * max(dimension, LEAST_COST) // (LARGE_BATCH if n > MANY_ROWS else 1),
        )
        null = allowing_for(found, lambda rows: simulate(dependence=rows or Independent(n)))
        findings = _findings(tested, y, null.verdict)
    y, _, residuals = _whitened(table)
    exact = residuals(Multinormal().fit(y), y, precise=True)
    radii = pd.Series(exact.squares[0] / (n - 1), table.rows, name="radius").sort_values(ascending=False)
    above = 1 - special.betainc(*radii_distribution(n, dimension), radii.to_numpy().clip(0, 1))
    return TableAssessment(
        **outcome(statistics, null, findings, n=n, scored=exact, finding_type=TableFinding),
        distance=float(np.abs(above - (np.arange(n) + 0.5) / n).max() + 0.5 / n),
        n_missing=table.n_missing,
        seed=seed,
        model_text=f"the multivariate normal in {dimension} columns",
        recording=describe_columns(table, precisions),
        dependence=found,
        table=table,
        radii=radii,
        resolution={name: p.step for name, p in zip(table.columns, precisions, strict=True) if p.step},
    )


def _whitened(table: Table) -> tuple[Observations, np.ndarray, Any]:
    """The table as a batch of one, the triangle that undoes its whitening, and its kind of residuals."""
    y, triangle = whiten(table.values)
    mean = table.values.mean(axis=0)
    residuals = partial(RowResiduals, to_data=lambda rows: rows @ triangle + mean)
    return Observations(np.ascontiguousarray(y.T)[None]), triangle, residuals


def _findings(table: Table, y: Observations, verdict: Verdict) -> list[TableFinding]:
    case = TableCase(table, y.values[0].T, verdict)
    findings = _described(case)
    outliers = [finding for finding in findings if finding.kind == "outlier"]
    if not outliers or outliers[0].observed > NAMED:
        return findings
    # A few wild rows trip most tests. Keep only what still holds without them.
    kept = np.sort(case.farthest[int(outliers[0].observed) :])
    try:
        rest = as_table(pd.DataFrame(table.values[kept], table.rows[kept], table.columns))
    except ValueError:
        return outliers
    y, _, residuals = _whitened(rest)
    verdict = replace(verdict, observed=score(verdict.statistics, residuals(Multinormal().fit(y), y))[0])
    return outliers + [
        replace(finding, pvalue=max(finding.pvalue, outliers[0].pvalue))
        for finding in _described(TableCase(rest, y.values[0].T, verdict))
        if finding.kind != "outlier"
    ]


def _described(case: TableCase) -> list[TableFinding]:
    """Tests that share an explanation give it once, at the smallest of their p-values."""
    tests = sorted(case.verdict.to_explain().items(), key=lambda test: -test[1])
    findings = explain(case, dict({statistic.explain: (statistic, p) for statistic, p in tests}.values()))
    return case.crowding(case.verdict.pvalue) if case.verdict.rejects and not findings else findings
