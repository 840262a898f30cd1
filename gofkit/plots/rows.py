"""Figures of several variables: the radii and the rows."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from gofkit.plots import style
from gofkit.samples import column_name

if TYPE_CHECKING:
    from gofkit.assessment.table import TableAssessment
    from gofkit.bayes import RelativeBeliefResult

MOST_POINTS = 3_000


def radii(result: "RelativeBeliefResult | TableAssessment", *, ax: Axes | None = None) -> Axes:
    """A Q-Q plot of the squared radii against their Beta law."""
    ax, band = style.axes(ax), result.radii_band
    x, distribution = band["quantile"], "Beta({:g}, {:g})".format(*band.attrs["shapes"])
    ax.fill_between(x, band.low, band.high, color=style.PALE, linewidth=0, label="pointwise 95% band")
    ax.plot(x, x, color=style.VERMILION, linewidth=1, label=distribution)
    ax.plot(x, band.value, "o", color=style.BLUE, markersize=2.5, label="rows")
    if hasattr(result.radii, "index"):
        for row, at, value in zip(result.radii.index[:2], x[::-1], band.value[::-1], strict=False):
            text = style.literal(f"row {row}")
            ax.annotate(text, (at, value), (-4, 2), textcoords="offset points", ha="right", fontsize="small")
    ax.set(xlabel="squared radius, Beta quantile", ylabel="squared radius, observed")
    style.legend(ax, headroom=0.1)
    return ax


def scatter(result: "TableAssessment", *, ax: Axes | None = None) -> Axes:
    """The two columns behind the main finding, with its rows marked."""
    ax, table = style.axes(ax), result.table
    top = next(result.findings.itertuples(), None)
    first, second = list(dict.fromkeys([*map(table.columns.index, top.columns if top else []), 0, 1]))[:2]
    x, y = table.values[:, first], table.values[:, second]
    every = -(-result.n // MOST_POINTS)
    name = "rows" if every == 1 else f"one row in {every:,}"
    ax.plot(x[::every], y[::every], "o", color=style.BLUE, markersize=2.5, alpha=0.6, label=name)
    if top and top.rows:
        marked = table.rows.isin(top.rows[:MOST_POINTS])
        look: dict = {"color": style.VERMILION, "markerfacecolor": "none", "markersize": 6}
        ax.plot(
            x[marked], y[marked], "s", label=f"behind the main finding ({top.kind.replace('_', ' ')})", **look
        )
    names = [column_name(table.columns[j]) for j in (first, second)]
    ax.set(xlabel=style.literal(names[0]), ylabel=style.literal(names[1]))
    style.legend(ax, headroom=0.18)
    return ax
