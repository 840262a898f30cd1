"""Assessing several variables together, against the multivariate normal."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gofkit.assessment.result import assessed
from gofkit.assessment.table.findings import RejectedTable
from gofkit.assessment.table.recording import (
    RoundedColumns,
    column_precisions,
    describe_columns,
    unrounded,
)
from gofkit.assessment.table.result import TableAssessment
from gofkit.assessment.table.rows import TableResiduals, residuals_of, whitened
from gofkit.assessment.table.statistics import BATTERY, STATISTICS
from gofkit.core.bootstrap import Problem
from gofkit.core.choice import choose
from gofkit.core.findings import TableFinding, find_departures
from gofkit.core.protocols import Exact, Independent
from gofkit.core.runner import run
from gofkit.core.seeds import stream
from gofkit.models.multinormal import MANY_ROWS, Multinormal, radii_distribution
from gofkit.samples import Table
from gofkit.sampling.allowances import allowances
from gofkit.sampling.dependence import RowDependence, find_dependence
from gofkit.sampling.recording import Precision


def table_problem(
    table: Table, found: RowDependence | None, resolution: Any, tests: Any, seed: int
) -> tuple[Problem, list[Precision]]:
    """With each column's recording. Rounding is replayed in the simulations; uneven columns get noise."""
    n, dimension = table.values.shape
    precisions = column_precisions(table, resolution, found)
    noisy = [each if each.uneven else Precision() for each in precisions]
    replayed = [Precision() if each.uneven else each for each in precisions]
    tested = unrounded(table, noisy, stream(seed, "digits"))
    y, triangle, to_data = whitened(tested.values)

    def read_as(found: RowDependence | None, resolution: Any) -> Problem:
        return table_problem(table, found, resolution, tests, seed)[0]

    problem = Problem(
        y,
        Multinormal(),
        Multinormal().fit(y),
        found if found and not found.independent else Independent(n),
        RoundedColumns(tested, triangle, replayed) if any(each.grid for each in replayed) else Exact(),
        partial(TableResiduals, to_data=to_data),
        choose(tests, STATISTICS, BATTERY),
        allowances(read_as, found, resolution, precisions),
        lambda verdict: find_departures(RejectedTable(table, verdict)),
        # Pairs of rows cost as much as 20 columns. Large tables need larger batches to keep threads busy.
        cost=n * max(dimension, 20) // (4 if n > MANY_ROWS else 1),
    )
    return problem, precisions


def assess_table(
    table: Table, *, tests: Any, simulations: int, resolution: Any, dependence: str | None, seed: int
) -> TableAssessment:
    n, dimension = table.values.shape
    found = find_dependence(table.values, dependence, table.groups, table.rows)
    problem, precisions = table_problem(table, found, resolution, tests, seed)
    exact = residuals_of(table.values, precise=True)
    radii = pd.Series(exact.squares[0] / (n - 1), table.rows, name="radius").sort_values(ascending=False)
    above = 1 - special.betainc(*radii_distribution(n, dimension), radii.to_numpy().clip(0, 1))
    return TableAssessment(
        **assessed(problem, run(problem, simulations, seed), n=n, scored=exact, finding_type=TableFinding),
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
