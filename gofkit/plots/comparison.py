"""Several models over one sample, on the axes of the best, with the same line for each in every panel."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from matplotlib.axes import Axes

from gofkit.assessment.variable import plots as variable
from gofkit.plots import style

if TYPE_CHECKING:
    from gofkit.assessment import Comparison
    from gofkit.assessment.variable import VariableAssessment


def best(result: "Comparison") -> "VariableAssessment":
    return next(iter(result.assessments.values()))


def histogram(result: "Comparison", *, ax: Axes, label: str | None = None, bins: Any = None) -> None:
    variable.seen(best(result), style.axes(ax), label, bins)
    for one, look in _lines(result):
        variable.expected(best(result), one, ax, bins, **look)


def qq(result: "Comparison", *, ax: Axes, label: str | None = None) -> None:
    variable.quantile_axes(best(result), style.axes(ax), label)
    ax.plot(ax.get_ylim(), ax.get_ylim(), color=style.GREY, linewidth=0.8)
    for one, look in _lines(result):
        shown = variable.within_data(one)
        ax.plot(shown["quantile"], shown.value, **look)


def differences(result: "Comparison", *, ax: Axes, label: str | None = None) -> None:
    variable.difference_axes(best(result), style.axes(ax), label)
    for one, look in _lines(result):
        ax.plot(one.difference.value, 100 * one.difference.difference, **look)
    ax.axhline(0, color=style.GREY, linewidth=0.8)


def _lines(result: "Comparison") -> Iterator[tuple["VariableAssessment", dict[str, Any]]]:
    for i, (name, one) in enumerate(result.assessments.items()):
        text = f"{style.literal(name)}: ΔAIC = {result.table.delta_aic[name]:,.0f}"
        if one.pvalue is not None:
            text += f", p = {one.pvalue:.2g}"
        if one.unsettled and one.pvalue_independent is not None:
            text += f" ({one.pvalue_independent:.2g} if independent)"
        look = {"color": style.PALETTE[(i + 1) % 8], "linestyle": style.LINE_STYLES[i % 4], "label": text}
        yield one, look | {"linewidth": 1.2 if i else 1.8, "zorder": 2 if i else 3}
