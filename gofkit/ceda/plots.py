"""CEDA's figures: the histogram, the Q-Q plot, the data's dendrogram and the two clustered heat maps."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import Rectangle
from scipy.cluster import hierarchy

from gofkit.ceda.histograms import Histograms
from gofkit.plots import style
from gofkit.plots.quantiles import draw_qq
from gofkit.plots.style import axis_label
from gofkit.samples import MAX_COLUMNS, whole_number


def histogram(result: Histograms, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The data's density on CEDA's bins, with the fitted one."""
    bounds, heights = result.bars
    x, density = result.density
    ax = style.axes(ax)
    ax.bar(bounds[:-1], heights, np.diff(bounds), align="edge", label="data, on CEDA's bins", **style.BARS)
    marker = "." if len(x) < 60 else ""  # for the probabilities of counts
    ax.plot(x, density, marker=marker, color=style.VERMILION, label=style.model_label(result))
    top = np.clip(density.max(), heights.max(), 2 * heights.max())  # A pole would flatten the bars.
    ax.set(ylim=(0, 1.05 * top), xlabel=axis_label(result, label), ylabel="density")
    style.legend(ax, "upper right", headroom=0.2, columns=2)
    return ax


def qq(result: Histograms, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """With the paper's pointwise band."""
    band, ax, name = result.band, style.axes(ax), axis_label(result, label)
    draw_qq(ax, band, kind="pointwise", model=style.model_label(result), data="data")
    ax.set(xlabel=f"{name}, model quantile", ylabel=f"{name}, observed")
    return ax


def dendrogram(result: Histograms, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    """The top of the data's Ward tree over the values themselves, with its cut if that gave the bins."""
    merges, ax = result.merges, style.axes(ax)
    heights = np.r_[0, merges.height]
    cut = heights[-1]
    if result.binning == "ward":
        cut = (heights[-result.k] + heights[1 - result.k]) / 2
        ax.axhline(cut, color=style.GREY, ls="--", lw=1, label=f"cut into K = {result.k} clusters")
    by_bin = np.take(style.PALETTE, np.searchsorted(result.edges, merges.left) % 2)
    x = merges[["left", "left", "right", "right"]]
    y = merges[["left_height", "height", "height", "right_height"]]
    colours = np.where(merges.height > cut, style.INK, by_bin)
    ax.add_collection(LineCollection(list(np.dstack([x, y])), colors=colours, lw=1.1))
    ax.vlines(result.edges, 0, cut, color=style.GREY, ls=":", lw=1, label="bin edges")
    ax.set_yscale("function", functions=(lambda h: np.sqrt(np.abs(h)), np.square))
    ax.set_ylim(0, 1.4 * heights[-1])
    ax.set(xlabel=axis_label(result, label), ylabel="Ward height (square-root scale)")
    style.legend(ax)
    return ax


def proportion_heatmap(
    result: Histograms, *, ax: Axes | None = None, label: str | None = None, clusters: int = 8
) -> Axes:
    """Algorithm 1: each row's share of values by bin, ordered by the tree that gives the tree p-value.

    The tree is cut into `clusters` groups of rows, as in the paper's captions. The p-value ignores the cut.
    """
    shares = result.counts / result.n
    return _heatmap(result, shares, result.linkage, ax, label, clusters, "share of values", cmap="cividis")


def sign_heatmap(
    result: Histograms, *, ax: Axes | None = None, label: str | None = None, clusters: int = 8
) -> Axes:
    """Algorithm 2: whether each mimicry has fewer or more values than the data, by bin."""
    colours = {"cmap": ListedColormap([style.ORANGE, "#F7F7F7", "#5E3C99"]), "vmin": -1.5, "vmax": 1.5}
    key = "a mimicry's count, against the data's"
    ax = _heatmap(result, result.signs, result.sign_linkage, ax, label, clusters, key, **colours)
    ax.child_axes[0].set_xticks([-1, 0, 1], ["fewer", "the same", "more"])
    return ax


def _heatmap(
    result: Histograms,
    rows: np.ndarray,
    linkage: np.ndarray,
    ax: Axes | None,
    label: str | None,
    clusters: int,
    key: str,
    **colours: Any,
) -> Axes:
    """The observed row is made taller than the others, to show among thousands."""
    clusters = min(whole_number("clusters", clusters, 1, MAX_COLUMNS), len(rows))
    ax = ax or plt.subplots(figsize=(6.4, 5.6), layout="constrained")[1]
    order, bins = hierarchy.leaves_list(linkage), rows.shape[1]
    tall = max(1, len(rows) / 14)
    bounds = np.r_[0, np.where(order == 0, tall, 1).cumsum()]
    image = ax.pcolormesh(np.arange(bins + 1), bounds, rows[order], rasterized=True, **colours)
    ax.figure.colorbar(image, ax.inset_axes((0.25, 1.08, 0.73, 0.03)), location="top", label=key)
    places = order.argsort()
    bottoms, middles = bounds[places], (bounds[places] + bounds[places + 1]) / 2
    _row_tree(ax, linkage, list(bottoms), list(middles), bins, clusters)
    for colour, width in (("white", 3.4), (style.BLUE, 2)):
        frame = Rectangle((0, bottoms[0]), bins, tall, fill=False, color=colour, lw=width, clip_on=False)
        ax.add_patch(frame).set_zorder(3)
    ax.set_yticks(middles[:1], ["◀ observed"], color=style.BLUE, fontweight="bold")
    shown = np.arange(0, bins, math.ceil(bins / 24))  # More labels would overlap.
    names = [style.literal(name) for name in np.take(result.labels, shown)]
    ax.set_xticks(shown + 0.5, names, rotation=40, ha="right", rotation_mode="anchor", fontsize="small")
    for i in shown:
        ax.text(i + 0.5, 1.01 * bounds[-1], str(i + 1), ha="center", va="bottom", fontsize="small")
    ax.tick_params(axis="y", length=0, labelleft=False, labelright=True)
    ax.spines[:].set_visible(False)
    ax.set(xlim=(-0.31 * bins, bins), ylim=(0, bounds[-1]), xlabel=f"{axis_label(result, label)}, by bin")
    cut_text = f", in {clusters} clusters" if clusters > 1 else ""
    ax.set_ylabel(f"the data and {result.mimicries:,} mimicries{cut_text}")
    return ax


def _row_tree(ax: Axes, linkage: np.ndarray, bottoms: list, y: list, bins: int, clusters: int) -> None:
    """Draw the tree left of 0, with the path to the observed row and the lines between the clusters.

    `bottoms` and `y` hold each leaf's lower edge and middle, and are extended to the inner nodes.
    """
    x = np.r_[np.zeros(len(y)), -0.3 * bins * linkage[:, 2] / (linkage[:, 2].max() or 1)]
    links, path = [], [0]
    for node, (a, b) in enumerate(linkage[:, :2].astype(int), len(y)):
        y.append((y[a] + y[b]) / 2)
        bottoms.append(bottoms[a])
        links.append([(x[a], y[a]), (x[node], y[a]), (x[node], y[b]), (x[b], y[b])])
        if path[-1] in (a, b):
            path.append(node)
    ax.add_collection(LineCollection(links, colors=style.GREY, linewidths=0.6))
    ax.step(x[path], np.take(y, path), where="post", color=style.BLUE, linewidth=1.8)
    if clusters > 1:  # The cut undoes the last merges.
        cut = (x[-clusters] + x[1 - clusters]) / 2
        ax.axvline(cut, color=style.INK, linestyle="--", linewidth=0.8)
        borders = np.take(bottoms, linkage[1 - clusters :, 1].astype(int))
        ax.hlines(borders, cut, bins, color="black", linewidth=0.9)
