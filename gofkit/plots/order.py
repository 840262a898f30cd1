"""The values in the order of their rows, or by group, which shows their dependence."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from gofkit.plots import style
from gofkit.plots.style import Axes
from gofkit.samples import Variable
from gofkit.sampling.dependence import RowDependence


@dataclass(frozen=True)
class RowOrder:
    name: str | None
    points: pd.Series  # by position; of a long series, only every so many
    levels: pd.DataFrame  # the median of each group, level or stretch, from position `start` to `stop`
    rows: pd.Index  # each position's label
    found: RowDependence

    @classmethod
    def of(cls, values: pd.Series, name: str | None, groups: Any, found: RowDependence | None) -> Self | None:
        """Without groups or shifts, the medians are of twenty stretches."""
        if not found:
            return None
        x, rows, n = values.to_numpy(), values.index, len(values)
        starts = np.r_[0, found.shifts] if found.shifts else np.arange(0, n, max(5, math.ceil(n / 20)))
        if found.kind == "groups":
            codes = pd.factorize(np.asarray(groups, dtype=object))[0]
            order = codes.argsort(kind="stable")
            x, rows = x[order], pd.Index(groups[order])
            starts = np.unique(codes[order], return_index=True)[1]
        spans = np.c_[starts, np.r_[starts[1:], n]][:: style.stride(10 * len(starts))]
        levels = pd.DataFrame(spans, columns=["start", "stop"])
        levels["median"] = [np.median(x[start:stop]) for start, stop in spans]
        return cls(name, pd.Series(x)[:: style.stride(n)], levels, rows, found)

    @classmethod
    def of_variable(cls, sample: Variable | None, found: RowDependence | None) -> Self | None:
        return cls.of(sample.in_order, sample.name, sample.groups, found) if sample else None


def draw_row_order(order: RowOrder | None, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    if order is None:
        raise ValueError("this result found no dependence, so it has no row order to show")
    ax, points, levels = style.axes(ax), order.points, order.levels
    by_group, every = order.found.kind == "groups", points.index[1]
    marks = "o" if by_group or len(points) > 800 else "o-"  # More lines would fill the panel.
    name = "data" if every == 1 else f"one row in {every:,}"
    ax.plot(points, marks, color=style.BLUE, lw=0.5, ms=2.5, mew=0, alpha=0.7, label=name)
    spans = levels.start - 0.5, levels.stop - 0.5
    ax.hlines(levels["median"], *spans, color=style.VERMILION, linewidth=2, label="median", zorder=3)
    for shift in order.found.shifts:
        name = f"shift at row {_name(order.rows[shift])}"
        ax.axvline(shift - 0.5, ymax=0.85, color=style.INK, ls="--", lw=1, label=name)
    at = (levels.start + levels.stop - 1) // 2 if by_group else ax.get_xticks().astype(int)
    ticks = {i: _name(order.rows[i]) for i in at if 0 <= i < len(order.rows)}
    letters = 8 * ax.bbox.width / ax.figure.dpi  # that fit along the axis, at 8 an inch
    room = max(2, letters / (3 + max(map(len, ticks.values()))))
    shown = list(ticks)[:: math.ceil(len(ticks) / room)]
    ax.set_xticks(shown, [ticks[i] for i in shown])
    ax.set_xlabel(style.literal(f"{'group' if by_group else 'row'} ({order.found.text})"), wrap=True)
    ax.set_ylabel(style.axis_label(order, label))
    style.legend(ax, headroom=0.22, columns=4)
    return ax


def _name(label: Any) -> str:
    return style.literal(label).removesuffix(" 00:00:00")
