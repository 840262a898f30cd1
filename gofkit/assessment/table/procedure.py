"""From a table to its result."""

from collections.abc import Sequence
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
    literal_resolution,
    unrounded,
)
from gofkit.assessment.table.result import TableAssessment
from gofkit.assessment.table.rows import RowResiduals, whitened
from gofkit.assessment.table.statistics import BATTERY, STATISTICS
from gofkit.core.bootstrap import Problem
from gofkit.core.choice import choose
from gofkit.core.findings import TableFinding, find_departures
from gofkit.core.protocols import Exact, Independent
from gofkit.core.runner import run
from gofkit.core.seeds import stream
from gofkit.models.multinormal import MANY_ROWS, Multinormal, radii_distribution
from gofkit.samples import Table
from gofkit.sampling.dependence import RowDependence, dependence_allowance, find_dependence
from gofkit.sampling.recording import Precision, uneven_allowance


def table_problem(
    table: Table,
    found: RowDependence | None,
    precisions: Sequence[Precision],
    tests: Any,
    seed: int,
    resolution: Any = "auto",
) -> Problem:
    """Rounding is replayed in the simulations. Uneven columns get normal noise in the data."""
    n, dimension = table.values.shape
    tested = unrounded(table, [p if p.uneven else Precision() for p in precisions], stream(seed, "digits"))
    y, triangle, to_data = whitened(tested.values)
    replayed, literal = (
        [Precision() if p.uneven else p for p in precisions],
        literal_resolution(precisions, resolution),
    )

    def reading(found: RowDependence | None, resolution: Any) -> Problem:
        return table_problem(
            table, found, column_precisions(table, resolution, found), tests, seed, resolution
        )

    uneven = [uneven_allowance(literal, lambda: reading(found, literal))] * any(p.uneven for p in precisions)
    return Problem(
        y,
        Multinormal(),
        Multinormal().fit(y),
        found if found and not found.independent else Independent(n),
        RoundedColumns(tested, triangle, replayed) if any(p.grid for p in replayed) else Exact(),
        partial(RowResiduals, to_data=to_data),
        choose(tests, STATISTICS, BATTERY),
        dependence_allowance(found, lambda: reading(None, resolution)) + uneven,
        lambda verdict: find_departures(RejectedTable(table, verdict)),
        # Pairs of rows cost as much as 20 columns. Large tables need larger batches to keep threads busy.
        cost=n * max(dimension, 20) // (4 if n > MANY_ROWS else 1),
    )


def assess_table(
    table: Table, *, tests: Any, simulations: int, resolution: Any, dependence: str | None, seed: int
) -> TableAssessment:
    n, dimension = table.values.shape
    found = find_dependence(table.values, dependence, table.groups, table.rows)
    precisions = column_precisions(table, resolution, found)
    problem = table_problem(table, found, precisions, tests, seed, resolution)
    y, _, to_data = whitened(table.values)
    exact = RowResiduals(Multinormal().fit(y), y, precise=True, to_data=to_data)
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
