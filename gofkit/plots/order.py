"""The values in the order of their rows, or by group, which shows their dependence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gofkit.plots import style
from gofkit.plots.style import Axes
from gofkit.sampling.dependence import RowDependence


@dataclass(frozen=True)
class RowOrder:
    name: str | None
    points: pd.Series  # by position; of a long series, only every so many
    levels: pd.DataFrame  # the median of each group, level or stretch, from position `start` to `stop`
    rows: pd.Index  # each position's label
    shifts: tuple[int, ...]
    by_group: bool
    text: str

    @classmethod
    def of(
        cls, values: pd.Series, name: str | None, groups: Any, found: RowDependence | None
    ) -> "RowOrder | None":
        """Without groups or shifts, the medians are of twenty stretches."""
        if not found:
            return None
        x, rows, n, by_group = values.to_numpy(), values.index, len(values), found.kind == "groups"
        starts = np.r_[0, found.shifts] if found.shifts else np.arange(0, n, max(5, -(-n // 20)))
        if by_group:
            codes = pd.factorize(np.asarray(groups, dtype=object))[0]
            order = codes.argsort(kind="stable")
            x, rows, starts = (
                x[order],
                pd.Index(groups[order]),
                np.flatnonzero(np.diff(codes[order], prepend=-1)),
            )
        levels = pd.DataFrame({"start": starts, "stop": np.r_[starts[1:], n]})[
            :: style.stride(10 * len(starts))
        ]
        levels = levels.assign(median=[np.median(x[start:stop]) for start, stop in levels.to_numpy()])
        return cls(name, pd.Series(x)[:: style.stride(n)], levels, rows, found.shifts, by_group, found.text)


def draw_row_order(order: RowOrder | None, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    if order is None:
        raise ValueError("this result found no dependence, so it has no row order to show")
    ax, points, levels, rows = style.axes(ax), order.points, order.levels, order.rows
    every, joined = points.index[1], not order.by_group and len(points) <= 800  # More lines fill the panel.
    name = "data" if every == 1 else f"one row in {every:,}"
    ax.plot(points, "o-" if joined else "o", color=style.BLUE, lw=0.5, ms=2.5, mew=0, alpha=0.7, label=name)
    spans = levels.start - 0.5, levels.stop - 0.5
    ax.hlines(levels["median"], *spans, color=style.VERMILION, linewidth=2, label="median", zorder=3)
    for shift in order.shifts:
        ax.axvline(
            shift - 0.5, ymax=0.85, color=style.INK, ls="--", lw=1, label=f"shift at row {_name(rows[shift])}"
        )
    at = (levels.start + levels.stop - 1) // 2 if order.by_group else ax.get_xticks().astype(int)
    at = np.unique([i for i in at if 0 <= i < len(rows)])
    room = 8 * ax.bbox.width / ax.figure.dpi / (3 + max(len(_name(rows[i])) for i in at))  # 8 letters an inch
    at = at[:: int(np.ceil(len(at) / max(room, 2)))]
    ax.set_xticks(at, [_name(rows[i]) for i in at])
    ax.set_xlabel(style.literal(f"{'group' if order.by_group else 'row'} ({order.text})"), wrap=True)
    ax.set_ylabel(style.axis_label(order, label))
    style.legend(ax, headroom=0.22, columns=4)
    return ax


def _name(label: Any) -> str:
    return style.literal(label).removesuffix(" 00:00:00")
