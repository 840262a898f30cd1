"""Colours (Okabe and Ito's, which are colour-blind safe) and what else every plot shares.

Matplotlib is imported only when a figure is made, so results can import their plots.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
else:
    Axes = Any

BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#222222", "#8C8C8C", "#DDDDDD"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY)
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
PANEL = (5.4, 3.8)
BARS: dict[str, Any] = {"color": "#BBDDF2", "edgecolor": BLUE, "linewidth": 0.7}


def axes(ax: Axes | None = None) -> Axes:
    """The given axes, or those of a new figure, without the top and right lines."""
    import matplotlib.pyplot as plt

    ax = ax or plt.subplots(figsize=PANEL, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Axes, loc: Any = "upper left", *, headroom: float = 0.0, columns: int = 1) -> None:
    """At a fixed corner, since searching for the best one is slow. `headroom` raises the top to make room."""
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(ax.get_ylim())).ravel()
    top = scale.inverted().transform(np.array([high + headroom * (high - low)])).item()
    ax.set_ylim(ax.get_ylim()[0], top)
    ax.legend(loc=loc, frameon=False, fontsize="small", ncols=columns, columnspacing=1)


def literal(text: object) -> str:
    """Users' text, which Matplotlib must not read as mathematics."""
    return str(text).replace("$", r"\$")


def axis_label(result: Any, label: str | None) -> str:
    return literal(label or result.name or "value")


def model_label(result: Any) -> str:
    return literal(f"{result.model.title} model")


def number(
    ax: Axes, x: float, y: float, finding: int, colour: str = VERMILION, offset: Any = (0, 0), **where: Any
) -> None:
    """A finding's number in a circle, as the heading lists it. The `offset` is in points."""
    circle = {"facecolor": "white", "edgecolor": colour, "linewidth": 0.6, "boxstyle": "circle,pad=0.15"}
    look: dict = {"ha": "center", "va": "center", "size": "small", "weight": "bold", "bbox": circle}
    ax.annotate(str(finding), (x, y), offset, textcoords="offset points", **look, **where)


def stride(n: int) -> int:
    """Draw one point in so many: more than 3,000 only fill the panel."""
    return math.ceil(n / 3_000)
