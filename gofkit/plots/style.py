"""Colours (Okabe and Ito's, which are colour-blind safe) and the habits that every plot shares."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#222222", "#8C8C8C", "#DDDDDD"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
PANEL = (5.4, 3.8)


def axes(ax: Axes | None = None) -> Axes:
    """The given axes, or those of a new figure, without the top and right lines."""
    ax = ax or plt.subplots(figsize=PANEL, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, loc: Any = "upper left", *, headroom: float = 0.0, columns: int = 1) -> None:
    """At a fixed corner, since searching for the best one is slow. `headroom` raises the top to make room."""
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + headroom * (high - low))
    ax.legend(loc=loc, frameon=False, fontsize="small", ncols=columns, columnspacing=1)


def literal(text: object) -> str:
    """Users' text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")
