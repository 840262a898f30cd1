"""The assessment of a table, and its figures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.result import Assessment
from gofkit.plots import style
from gofkit.plots.order import RowOrder
from gofkit.plots.page import Layout
from gofkit.plots.quantiles import draw_radii, radii_band
from gofkit.samples import Table, column_name
from gofkit.sampling.dependence import rank_scores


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
        """The radii's Q-Q curve against their Beta distribution, with a pointwise 95% band."""
        return radii_band(self.radii.to_numpy(), self.dimension)

    @cached_property
    def row_order(self) -> RowOrder | None:
        if not self.dependence:
            return None
        table = self.table
        order = slice(None) if table.groups is None else pd.factorize(table.groups)[0].argsort(kind="stable")
        j = np.argmax([abs(z[1:] @ z[:-1]) for z in map(rank_scores, table.values[order].T)])
        values = pd.Series(table.values[:, j], table.rows)
        return RowOrder.of(values, column_name(table.columns[j]), table.groups, self.dependence)

    def _layout(self) -> Layout:
        return Layout([scatter, radii], 2, heading=self._heading(), row_order=self.row_order)

    def _figures(self) -> dict[str, Callable[..., Any]]:
        return {"scatter": scatter, "radii": radii} | super()._figures()


def scatter(result: TableAssessment, *, ax: style.Axes | None = None) -> style.Axes:
    """Each main finding's number stands at the median of its rows, which are marked."""
    ax, table, findings = style.axes(ax), result.table, result.main_findings
    blamed = [table.columns.index(name) for columns in findings["columns"] for name in columns]
    shown = list(dict.fromkeys([*blamed, 0, 1]))[:2]
    points, every = table.values[:, shown], style.stride(result.n)
    name = "rows" if every == 1 else f"one row in {every:,}"
    ax.plot(*points[::every].T, "o", color=style.BLUE, markersize=2.5, alpha=0.6, label=name)
    for number, finding in enumerate(findings.itertuples(), 1):
        x, y = points[table.rows.isin(finding.rows[:: style.stride(len(finding.rows) + 1)])].T
        colour, label = style.PALETTE[number], f"{number}. {finding.kind.replace('_', ' ')}"
        ax.plot(x, y, style.MARKERS[number], color=colour, fillstyle="none", ms=4 + 2 * number, label=label)
        if len(x):
            i = x.argsort()[len(x) // 2]
            style.number(ax, x[i], y[i], number, colour, offset=(9, 15 - 6 * number))
    across, up = (style.literal(column_name(table.columns[j])) for j in shown)
    ax.set(xlabel=across, ylabel=up)
    style.legend(ax, headroom=0.2, columns=4)
    return ax


def radii(result: TableAssessment, *, ax: style.Axes | None = None) -> style.Axes:
    ax, band = draw_radii(result, ax=ax), result.radii_band
    for i, row in enumerate(result.radii.index[:2], 1):  # the two most outlying
        point, name = band[["quantile", "value"]].to_numpy()[-i], style.literal(f"row {row}")
        ax.annotate(name, point, (-4, 2), textcoords="offset points", ha="right", size="small")
    return ax
