"""CEDA's figures: the histogram, the data's cut dendrogram, and the two clustered heat maps."""

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch, Rectangle
from scipy.cluster import hierarchy

from gofkit.plots import style
from gofkit.plots.style import axis_label

if TYPE_CHECKING:
    from gofkit.ceda import CedaResult

HEAT_MAP = (6.4, 5.4)
SIGNS = {"fewer than observed": style.ORANGE, "the same": "#F7F7F7", "more than observed": "#5E3C99"}


def histogram(result: "CedaResult", *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The data's density on CEDA's bins, with the fitted one."""
    (bounds, heights), (x, density), ax = result.bars, result.density, style.axes(ax)
    assert result.model
    ax.bar(bounds[:-1], heights, np.diff(bounds), align="edge", label="data, on CEDA's bins", **style.BARS)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim(), xlabel=axis_label(result, label), ylabel="density")
    marks: dict = {"marker": "o", "markersize": 3} if result.model.discrete and len(x) < 60 else {}
    ax.plot(x, density, color=style.VERMILION, label=style.model_label(result), **marks)
    ax.set_ylim(0, max(ax.get_ylim()[1], min(1.05 * density.max(), 2 * ax.get_ylim()[1])))
    style.legend(ax, "upper right", headroom=0.2, columns=2)
    return ax


def dendrogram(result: "CedaResult", *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The top of the data's Ward tree over the values themselves, cut into the K clusters."""
    ax, merges = style.axes(ax), result.merges
    heights = np.r_[0, merges.height]
    cut = (heights[-result.k] + heights[1 - result.k]) / 2
    cluster = np.cumsum(result.counts[0] > 0)[np.searchsorted(result.edges, merges.left)]
    above = np.arange(len(merges)) > len(merges) - result.k
    colours = [style.INK if top else style.PALETTE[c % 2] for top, c in zip(above, cluster, strict=True)]
    links = [
        [(m.left, m.left_height), (m.left, m.height), (m.right, m.height), (m.right, m.right_height)]
        for m in merges.itertuples()
    ]
    ax.add_collection(LineCollection(links, colors=colours, linewidths=1.1))
    ax.axhline(cut, color=style.GREY, linestyle="--", linewidth=1, label=f"cut into K = {result.k} clusters")
    ax.vlines(result.edges, 0, cut, color=style.GREY, linestyle=":", linewidth=1, label="bin edges")
    ax.set_yscale("function", functions=(lambda h: np.sqrt(np.abs(h)), np.square))
    ax.set(
        xlabel=axis_label(result, label),
        ylabel="Ward height (square-root scale)",
        ylim=(0, 1.4 * heights[-1]),
    )
    style.legend(ax)
    return ax


def proportion_heatmap(result: "CedaResult", *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """Algorithm 1: each row's share of values by bin, ordered by the tree that gives the tree p-value."""
    ax, image = _heatmap(result, result.counts / result.n, result.linkage, ax, label, cmap="cividis")
    ax.figure.colorbar(
        image, ax.inset_axes((0.25, 1.03, 0.73, 0.03)), location="top", label="share of values"
    )
    return ax


def sign_heatmap(result: "CedaResult", *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """Algorithm 2: whether each mimicry has fewer or more values than the data, by bin."""
    colours = ListedColormap(list(SIGNS.values()))
    ax, _ = _heatmap(result, result.signs, result.sign_linkage, ax, label, cmap=colours, vmin=-1.5, vmax=1.5)
    handles = [Patch(facecolor=colour, edgecolor=style.GREY, label=name) for name, colour in SIGNS.items()]
    look = {"frameon": False, "fontsize": "small", "columnspacing": 1, "handlelength": 1.2, "ncols": 3}
    ax.legend(
        handles=handles, title="a mimicry's count is", loc="lower center", bbox_to_anchor=(0.6, 1), **look
    )
    return ax


def _heatmap(
    result: "CedaResult",
    rows: np.ndarray,
    linkage: np.ndarray,
    ax: Axes | None,
    label: str | None,
    **colours: Any,
) -> tuple[Axes, Any]:
    """The tree shares the axes, left of 0. The observed row is made taller, to show among thousands."""
    ax = ax or plt.subplots(figsize=HEAT_MAP, layout="constrained")[1]
    order, bins = hierarchy.leaves_list(linkage), rows.shape[1]
    bounds = np.r_[0, np.where(order == 0, max(1, len(rows) / 14), 1).cumsum()]
    image = ax.pcolormesh(np.arange(bins + 1), bounds, rows[order], rasterized=True, **colours)
    y = ((bounds[1:] + bounds[:-1]) / 2)[order.argsort()].tolist()
    x = np.r_[np.zeros(len(rows)), -0.3 * bins * linkage[:, 2] / (linkage[-1, 2] or 1)]
    links, path, leading = [], [], 0
    for node, (a, b) in enumerate(linkage[:, :2].astype(int), len(rows)):
        y.append((y[a] + y[b]) / 2)
        links.append([(x[a], y[a]), (x[node], y[a]), (x[node], y[b]), (x[b], y[b])])
        if leading in (a, b):
            path += [(x[leading], y[leading]), (x[node], y[leading]), (x[node], y[node])]
            leading = node
    ax.add_collection(LineCollection(links, colors=style.GREY, linewidths=0.6))
    ax.plot(*np.transpose(path), color=style.BLUE, linewidth=1.8)
    bottom, top = bounds[order.argmin() + np.arange(2)]
    for colour, width in (("white", 3.4), (style.BLUE, 2)):
        ax.add_patch(
            Rectangle(
                (0, bottom), bins, top - bottom, fill=False, color=colour, lw=width, clip_on=False, zorder=3
            )
        )
    ax.set_yticks([y[0]], ["◀ observed"], color=style.BLUE, fontweight="bold")
    shown = np.arange(0, bins, -(-bins // 24))
    names = [style.literal(name) for name in result.labels]
    ax.set_xticks(
        shown + 0.5,
        [names[i] for i in shown],
        rotation=40,
        ha="right",
        rotation_mode="anchor",
        fontsize="small",
    )
    ax.tick_params(axis="y", length=0, labelleft=False, labelright=True)
    ax.spines[:].set_visible(False)
    ax.set(xlim=(-0.31 * bins, bins), ylim=(0, bounds[-1]), xlabel=f"{axis_label(result, label)}, by bin")
    ax.set_ylabel(f"the data and {len(rows) - 1:,} mimicries")
    return ax, image
