"""A table as the multivariate normal would have it come about."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from gofkit.core.observations import Observations
from gofkit.samples import Table
from gofkit.sampling.dependence import RowDependence, without_copies
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision, find_precision


def column_precisions(table: Table, resolution: Any, found: RowDependence | None) -> list[Precision]:
    width = len(table.columns)
    resolutions = list(resolution) if np.ndim(resolution) else [resolution] * width
    if len(resolutions) != width:
        raise ValueError(f"resolution has {len(resolutions)} entries for {width} columns")
    columns = without_copies(table.values, found).T
    return [find_precision(np.sort(x), step) for x, step in zip(columns, resolutions, strict=True)]


def describe_columns(table: Table, precisions: Sequence[Precision]) -> str:
    """Each way of recording, with its columns unless all share it."""
    ways: dict[str, list[str]] = {}
    for name, precision in zip(table.columns, precisions, strict=True):
        ways.setdefault(str(precision), []).append(str(name))
    if len(ways) == 1:
        return next(iter(ways))
    return ", ".join(f"{way} ({', '.join(names)})" for way, names in ways.items() if way)


def unrounded(table: Table, precisions: Sequence[Precision], rng: np.random.Generator) -> Table:
    """Tied rows have no order to smooth along, so they get random digits. Normal noise keeps them normal."""
    if not any(precision.grid or precision.blur for precision in precisions):
        return table
    order, values = np.lexsort(table.values.T), table.values.copy()  # so that the rows' order changes nothing
    for j, precision in enumerate(precisions):
        values[order, j] = precision.unround(values[order, j], rng)
    return replace(table, values=values)


class RoundedColumns:
    """Rounds standard normal tables as the data were rounded, and whitens them as the data were whitened."""

    def __init__(self, table: Table, triangle: np.ndarray, grids: Sequence[Grid | None]) -> None:
        n, width = table.values.shape
        self.grids, self.mean = grids, table.values.mean(axis=0)
        self.to_white = linalg.solve_triangular(triangle, np.eye(width)).T
        # Sheppard's correction: the data's covariance includes what the rounding added.
        noise = [
            np.sqrt(np.mean(grid.width(x) ** 2) / 12) if grid else 0
            for grid, x in zip(grids, table.values[:: 1 + n // 10_000].T, strict=True)
        ]
        added = self.to_white * noise
        variances, axes = np.linalg.eigh(np.eye(width) * n / (n - 1) - added @ added.T)
        self.to_data = triangle.T @ (axes * np.sqrt(variances.clip(0))) @ axes.T

    def record(self, y: Observations, rng: np.random.Generator | None = None) -> Observations:
        if not any(self.grids):
            return y
        x = self.to_data @ y.values
        for j, grid in enumerate(self.grids):
            if grid:
                x[:, j] = grid.snap(x[:, j] + self.mean[j]) - self.mean[j]
        return Observations(self.to_white @ x)
