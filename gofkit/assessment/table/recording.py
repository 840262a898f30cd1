"""The recording of a table's columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg

from gofkit.core.observations import Observations
from gofkit.samples import Table
from gofkit.sampling.dependence import RowDependence
from gofkit.sampling.recording import NOISE, Precision, find_precision


def column_precisions(table: Table, resolution: Any, found: RowDependence | None) -> list[Precision]:
    """`resolution` is one for all columns, or has one for each."""
    width = len(table.columns)
    resolutions = list(resolution) if np.ndim(resolution) else [resolution] * width
    if len(resolutions) != width:
        raise ValueError(f"resolution has {len(resolutions)} entries for {width} columns")
    columns = (found.distinct(x) if found else x for x in table.values.T)
    return [find_precision(np.sort(x), step) for x, step in zip(columns, resolutions, strict=True)]


def describe_columns(table: Table, precisions: Sequence[Precision]) -> str:
    """Each way of recording, with its columns unless all share it."""
    ways: dict[str, list[str]] = {}
    for name, precision in zip(table.columns, precisions, strict=True):
        ways.setdefault(str(precision), []).append(str(name))
    if len(ways) == 1:
        return next(iter(ways))
    return "; ".join(f"{way} ({', '.join(names)})" for way, names in ways.items() if way)


def unrounded(table: Table, precisions: Sequence[Precision], rng: np.random.Generator) -> Table:
    """With random digits in place of the lost ones, and noise on uneven columns, which keeps them normal."""
    if all(precision == Precision() for precision in precisions):
        return table
    values = table.values.copy()
    order = np.lexsort(values.T)  # so that the rows' order changes nothing
    for j, precision in enumerate(precisions):
        x = values[order, j]
        spread = np.ptp(np.quantile(x, [0.1, 0.9])) / 2.563  # the SD, if the column is normal
        noise = rng.normal(0, NOISE * spread, len(x)) if precision.uneven else 0
        low, high = precision.cell(precision.grid.snap(x) if precision.grid else x)
        values[order, j] = rng.uniform(low, high) + noise
    return replace(table, values=values)


class RoundedColumns:
    """Rounds standard normal tables as the data were rounded, and whitens them as the data were whitened."""

    def __init__(self, table: Table, triangle: np.ndarray, precisions: Sequence[Precision]) -> None:
        n, width = table.values.shape
        self.precisions, self.mean = precisions, table.values.mean(axis=0)
        self.to_white = linalg.solve_triangular(triangle, np.eye(width)).T
        # Sheppard's correction: the data's covariance includes what the rounding added.
        columns = table.values[:: 1 + n // 10_000].T
        widths = [np.ptp(each.cell(x), axis=0) for each, x in zip(precisions, columns, strict=True)]
        added = self.to_white * np.sqrt(np.mean(np.square(widths), axis=1) / 12)
        variances, axes = np.linalg.eigh(np.eye(width) * n / (n - 1) - added @ added.T)
        self.to_data = triangle.T @ (axes * np.sqrt(variances.clip(0))) @ axes.T

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        x = self.to_data @ y.values
        for j, precision in enumerate(self.precisions):
            x[:, j] = precision.round(x[:, j] + self.mean[j], rng) - self.mean[j]
        return Observations(self.to_white @ x)
