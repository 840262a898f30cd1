"""The figure of the prior and posterior distances."""

from matplotlib.axes import Axes

from gofkit.bayes.belief import RelativeBeliefResult
from gofkit.plots import style


def distances(result: RelativeBeliefResult, *, ax: Axes | None = None) -> Axes:
    """The prior and posterior draws of the distance, and the first cell, whose masses give the ratio."""
    ax, (edges, prior, posterior) = style.axes(ax), result.histograms
    ax.stairs(prior, edges, fill=True, color=style.PALE, label=f"prior, a = {result.concentration:g}")
    ax.stairs(posterior, edges, color=style.BLUE, linewidth=1.5, label="posterior")
    text = f"end of the first cell: ratio = {result.ratio:.3g}"
    ax.axvline(result.resolvable_distance, ymax=0.74, color=style.VERMILION, linestyle="--", label=text)
    ax.set(xscale="log", ylabel="share of draws")
    ax.set_xlabel(style.literal(f"{result.distance_text} distance to {result.reference_text}"))
    style.legend(ax, headroom=0.33)
    return ax
