"""Assessing several variables together, against the multivariate normal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, special

from gofkit.assessment.battery import Battery, Verdict
from gofkit.assessment.result import Assessment, TableFinding, outcome
from gofkit.assessment.table_departures import TableDepartures
from gofkit.montecarlo import simulate
from gofkit.rounding import Grid, find_grid
from gofkit.samples import Table, as_table
from gofkit.statistics.catalogue import MULTIVARIATE, MULTIVARIATE_BATTERY
from gofkit.statistics.multivariate import Rows, radii_law, whiten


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

    def _headline(self) -> tuple[str, object]:
        steps = [f"{step:.4g}" for step in self.resolution.values()]
        listed = ", ".join(f"{step} ({name})" for name, step in zip(self.resolution, steps, strict=True))
        uniform = len(steps) == self.dimension and len(set(steps)) == 1
        return f"the multivariate normal in {self.dimension} columns", steps[0] if uniform else listed


def assess_table(
    frame: pd.DataFrame, tests: Any, simulations: int, resolution: Any, seed: int
) -> TableAssessment:
    table = as_table(frame)
    n, dimension = table.values.shape
    battery = Battery.choose(tests, MULTIVARIATE, MULTIVARIATE_BATTERY)
    resolutions = list(resolution) if np.ndim(resolution) else [resolution] * dimension
    if len(resolutions) != dimension:
        raise ValueError(f"resolution has {len(resolutions)} entries for {dimension} columns")
    grids = [
        find_grid(np.sort(column), step) for column, step in zip(table.values.T, resolutions, strict=True)
    ]
    y, triangle = whiten(table.values)
    batch = np.ascontiguousarray(y.T)[None]
    exact = Rows(batch, simulated=False)
    draw = _sampler(n, table.values.mean(axis=0), triangle, grids)

    def measure(rng: np.random.Generator, size: int) -> np.ndarray:
        rows = Rows(draw(rng, size))
        return np.where(rows.failed[:, None], np.nan, battery.score(rows))

    verdict, findings = None, []
    if simulations:
        observed = battery.score(Rows(batch))[0]
        verdict = Verdict(
            battery, observed, simulate(measure, simulations, seed, values_each=n * max(dimension, 20))
        )
        findings = TableDepartures(table, y, verdict).describe()
    radii = pd.Series(exact.squares[0] / (n - 1), table.rows, name="radius").sort_values(ascending=False)
    above = 1 - special.betainc(*radii_law(n, dimension), radii.to_numpy().clip(0, 1))
    return TableAssessment(
        **outcome(verdict, simulations, findings, n, TableFinding),
        tests=battery.table(exact, exact, verdict),
        distance=float(np.abs(above - (np.arange(n) + 0.5) / n).max() + 0.5 / n),
        n_missing=table.n_missing,
        seed=seed,
        table=table,
        radii=radii,
        resolution={name: grid.step for name, grid in zip(table.columns, grids, strict=True) if grid},
    )


def _sampler(
    n: int, mean: np.ndarray, triangle: np.ndarray, grids: list[Grid | None]
) -> Callable[[np.random.Generator, int], np.ndarray]:
    """Draws normal samples that are rounded like the data, in the data's whitened coordinates."""
    to_white = linalg.solve_triangular(triangle, np.eye(len(mean))).T
    added = to_white * [grid.step / np.sqrt(12) if grid else 0 for grid in grids]
    variances, axes = np.linalg.eigh(np.eye(len(mean)) * n / (n - 1) - added @ added.T)  # Sheppard
    to_data = triangle.T @ (axes * np.sqrt(variances.clip(0))) @ axes.T

    def draw(rng: np.random.Generator, size: int) -> np.ndarray:
        x = rng.standard_normal((size, len(mean), n))
        if not any(grids):
            return x
        x = to_data @ x
        for j, grid in enumerate(grids):
            if grid:
                x[:, j] = grid.snap(x[:, j] + mean[j]) - mean[j]
        return to_white @ x

    return draw
