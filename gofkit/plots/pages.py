"""The one page that each result's `plot()` draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from textwrap import fill
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from gofkit.assessment.regression import plots as regression
from gofkit.bayes.plots import distances
from gofkit.ceda import plots as ceda
from gofkit.plots import comparison, counts, order, rows, style, variable

ORDER_HEIGHT = 2.2  # inches, for the panel of the row order
LINE_HEIGHT = 0.18  # inches, for a line of the heading or of the page's legend
FULL_SIZE_FROM = 3.6  # The width of a panel, in inches, below which the text shrinks with it.
SMALLEST_TEXT = 6.5  # points


@dataclass(frozen=True)
class Layout:
    panels: Sequence[Callable[..., Any]]
    columns: int
    panel_size: tuple[float, float] = style.PANEL
    heading: Sequence[str] = ()
    ordered: Any = None  # the result whose row order is shown, if it found dependence
    shared_legend: bool = False


def _verdict(result: Any) -> list[str]:
    findings = [f"{number}. {text}" for number, text in enumerate(result.main_findings.text, 1)]
    return [f"Fit to {result.model_text}: {result.verdict_text}", *findings]


def _variable(result: Any) -> Layout:
    heading = _verdict(result)
    if result.bounds and len(heading) > 1:
        heading.append("In the counts seen, each censored value is shared out over its interval.")
    return Layout([counts.histogram, variable.qq, variable.ecdf_difference], 3, (4.1, 3.8), heading, result)


def _comparison(result: Any) -> Layout:
    best, panels = comparison.best(result), [comparison.histogram, comparison.qq, comparison.differences]
    found = best.dependence
    heading = [f"Row order: {found.text}, so no one model applies"] if found and not found.steady else []
    return Layout(panels, 3, (4.1, 4.2), heading, best, shared_legend=True)


def _regression(result: Any) -> Layout:
    panels = regression.panels(result)
    return Layout(panels, len(panels), (4.1, 3.8) if panels[1:] else style.PANEL, _verdict(result), result)


def _ceda(result: Any) -> Layout:
    clusters = [] if result.sample is None else [ceda.histogram, ceda.dendrogram]
    return Layout([*clusters, ceda.proportion_heatmap, ceda.sign_heatmap], 2, (5.8, 4.8), (), result)


LAYOUTS: dict[str, Callable[[Any], Layout]] = {
    "VariableAssessment": _variable,
    "TableAssessment": lambda r: Layout([rows.scatter, rows.radii], 2, heading=_verdict(r), ordered=r),
    "CategoryAssessment": lambda r: Layout([counts.categories], 1, (7.0, 3.8), _verdict(r)),
    "RegressionAssessment": _regression,
    "Comparison": _comparison,
    "CedaResult": _ceda,
    "RelativeBeliefResult": lambda r: Layout([rows.radii, distances], 2),
}


def page(
    result: Any, layout: Layout, *, label: str | None, title: str | None, figsize: Any, bins: Any
) -> Figure:
    if bins is not None and "bins" not in signature(layout.panels[0]).parameters:
        raise ValueError("bins= is for the histogram of one variable, from assess or compare")
    heading = [*filter(None, [title]), *layout.heading]
    with_order = bool(layout.ordered and layout.ordered.row_order)
    columns, (width, height) = layout.columns, layout.panel_size
    natural = len(layout.panels) // columns * height + ORDER_HEIGHT * with_order
    size = (columns * width, natural + max(0.4, LINE_HEIGHT * len(heading)))
    if figsize is not None:
        size = _checked(figsize)
        columns = 1 if size[1] > size[0] and columns != 2 or size[1] > 1.5 * size[0] else columns
    heights = [height] * (len(layout.panels) // columns) + [ORDER_HEIGHT] * with_order
    shrink = min(1, size[0] / columns / FULL_SIZE_FROM, size[1] / (0.85 * sum(heights)))
    usual = plt.rcParams["font.size"]
    points = max(shrink * usual, min(SMALLEST_TEXT, usual))
    with plt.rc_context({"font.size": points}):
        figure = plt.figure(figsize=size, layout=ConstrainedLayoutEngine(rect=(0, 0, 0.99, 1)))
        try:
            grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
            for i, draw in enumerate(layout.panels):
                options = {"label": label, "bins": bins}
                taken = {name: options[name] for name in options if name in signature(draw).parameters}
                draw(result, ax=figure.add_subplot(grid[i]), **taken)
            if with_order:
                own = label if layout.panels[0] is not rows.scatter else None
                order.row_order(layout.ordered, ax=figure.add_subplot(grid[-1, :]), label=own)
        except ValueError:
            plt.close(figure)  # A notebook would show the half-drawn page under the message.
            raise
        _finish(figure, heading, layout.shared_legend, points)
    if points < usual:  # Ticks are made when the page is drawn, and would take the usual size.
        for ax in figure.axes:
            ax.tick_params(labelsize=points)
    return figure


def _finish(figure: Figure, heading: list[str], shared_legend: bool, points: float) -> None:
    characters = int(115 * figure.get_figwidth() / points)
    if heading:
        text = "\n".join(style.literal(fill(line, characters)) for line in heading)
        figure.suptitle(text, x=0.01, ha="left", fontsize="medium")
    if shared_legend:
        handles, names = figure.axes[0].get_legend_handles_labels()
        columns = max(1, characters // (max(map(len, names)) + 4))
        figure.legend(
            handles, names, loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
        )


def _checked(figsize: Any) -> tuple[float, float]:
    size = np.asarray(figsize)
    if size.shape != (2,) or size.dtype.kind not in "iuf" or not ((size >= 1) & (size <= 100)).all():
        raise ValueError(f"figsize must be a width and a height in inches, from 1 to 100; got {figsize!r}")
    return float(size[0]), float(size[1])
