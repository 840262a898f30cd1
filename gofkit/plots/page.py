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
    heading, columns, (width, height) = (
        [*filter(None, [title]), *layout.heading],
        layout.columns,
        layout.panel_size,
    )
    below = [2.2] * bool(layout.row_order)  # Heights are in inches, and a line of the heading takes 0.18.
    size = (
        columns * width,
        len(layout.panels) // columns * height + sum(below) + max(0.4, 0.18 * len(heading)),
    )
    if figsize is not None:
        size = checked_figsize(figsize)
        columns = 1 if size[1] > size[0] * (1.5 if columns == 2 else 1) else columns
    heights = [height] * (len(layout.panels) // columns) + below
    # Text shrinks with panels under 3.6 inches wide, but not below the 6.5 points that journals take.
    usual, shrink = (
        plt.rcParams["font.size"],
        min(1, size[0] / columns / 3.6, size[1] / (0.85 * sum(heights))),
    )
    points = max(shrink * usual, min(6.5, usual))
    with plt.rc_context({"font.size": points}):
        figure = plt.figure(figsize=size, layout="constrained")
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
        characters = int(115 * size[0] / points)  # that fit on a line
        if heading:
            text = "\n".join(style.literal(fill(line, characters)) for line in heading)
            figure.suptitle(text, x=0.01, ha="left", fontsize="medium")
        if layout.shared_legend:
            handles, names = figure.axes[0].get_legend_handles_labels()
            across = max(1, characters // (max(map(len, names)) + 4))
            figure.legend(
                handles, names, loc="outside lower center", ncols=across, frameon=False, fontsize="small"
            )
    for ax in figure.axes if points < usual else ():  # Ticks are made later, and would take the usual size.
        ax.tick_params(labelsize=points)
    return figure


def checked_figsize(figsize: Any) -> tuple[float, float]:
    size = np.asarray(figsize)
    if size.shape != (2,) or size.dtype.kind not in "iuf" or not ((size >= 1) & (size <= 100)).all():
        raise ValueError(f"figsize must be a width and a height in inches, from 1 to 100; got {figsize!r}")
    return float(size[0]), float(size[1])
