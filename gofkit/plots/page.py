"""The one page that a result's `plot()` draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np

from gofkit.plots import style
from gofkit.plots.order import RowOrder, draw_row_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Layout:
    #: Each is called with the result and `ax`, and with `label` and `bins` if it takes them.
    panels: Sequence[Callable[..., Any]]
    columns: int
    panel_size: tuple[float, float] = style.PANEL  # inches
    heading: Sequence[str] = ()
    row_order: RowOrder | None = None  # drawn under the panels
    shared_legend: bool = False


def draw_page(result: object, layout: Layout, *, title: str | None, figsize: Any, **options: Any) -> "Figure":
    import matplotlib.pyplot as plt

    if options["bins"] is not None and "bins" not in signature(layout.panels[0]).parameters:
        raise ValueError("bins= is for the histogram of one variable, from assess or compare")
    heading = [title, *layout.heading] if title else layout.heading
    columns, (width, height) = layout.columns, layout.panel_size
    if figsize is not None:
        figsize = _checked_figsize(figsize)
        if figsize[1] > figsize[0] * (1.5 if columns == 2 else 1):  # A tall page stacks the panels.
            columns = 1
    heights = [height] * (len(layout.panels) // columns) + ([2.2] if layout.row_order else [])  # in inches
    width, height = figsize or (columns * width, sum(heights) + max(0.4, 0.18 * len(heading)))
    # Text shrinks with panels under 3.6 inches wide, but not below the 6.5 points that journals take.
    usual = plt.rcParams["font.size"]
    points = usual * min(1, max(6.5 / usual, min(width / columns / 3.6, height / sum(heights) / 0.85)))
    characters = int(115 * width / points)  # that fit on a line
    with plt.rc_context({"font.size": points}):
        figure = plt.figure(figsize=(width, height), layout="constrained")
        grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        try:
            for i, draw in enumerate(layout.panels):
                taken = {name: options[name] for name in options if name in signature(draw).parameters}
                draw(result, ax=figure.add_subplot(grid[i]), **taken)
        except ValueError:
            plt.close(figure)  # A notebook would show the half-drawn page under the message.
            raise
        if layout.row_order:
            draw_row_order(layout.row_order, ax=figure.add_subplot(grid[-1, :]), label=options["label"])
        if heading:
            text = "\n".join(style.literal(fill(line, characters)) for line in heading)
            figure.suptitle(text, x=0.01, ha="left", fontsize="medium")
        if layout.shared_legend:
            lines, names = figure.axes[0].get_legend_handles_labels()
            fit = max(1, characters // (max(map(len, names)) + 4))
            figure.legend(
                lines, names, loc="outside lower center", ncols=fit, frameon=False, fontsize="small"
            )
    for ax in figure.axes if points < usual else ():  # Ticks are made later, and would take the usual size.
        ax.tick_params(labelsize=points)
    return figure


def _checked_figsize(figsize: Any) -> tuple[float, float]:
    size = np.asarray(figsize)
    if size.shape != (2,) or size.dtype.kind not in "iuf" or not ((size >= 1) & (size <= 100)).all():
        raise ValueError(f"figsize must be a width and a height in inches, from 1 to 100; got {figsize!r}")
    return float(size[0]), float(size[1])
