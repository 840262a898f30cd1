"""What a notebook shows. Files are written only under `gofkit reproduce` and `gofkit run`."""

import html
import io
import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from gofkit.compendium import project
from gofkit.core.calibration import LEVEL
from gofkit.files import write
from gofkit.plots import style
from gofkit.results import CalibratedResult

# Journals ask for TrueType (42) and refuse Matplotlib's default, Type 3. An SVG holds its glyphs as outlines,
# which need no font. The salt and the missing dates let a second run write the same bytes.
SAVE_STYLE: dict = {"savefig.dpi": 150, "pdf.fonttype": 42, "svg.fonttype": "path", "svg.hashsalt": "gofkit"}
METADATA = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
MAX_PANELS = 12  # one page of a sweep's key numbers; summary.csv has them all
_numbers: dict[str, Any] = {}
_slider_boxes: dict[str, Any] = {}  # by widget id; a cell that runs again reuses its box, as ids are unique


def panels(columns: int = 2, *, height: float = 3.8, **options: Any) -> tuple[Figure, Any]:
    """A figure with a row of axes, in the look of `gofkit.plots`."""
    size = (min(style.PANEL[0] * columns, 12), height)
    fig, axes = plt.subplots(1, columns, figsize=size, layout="constrained", **options)
    for ax in fig.axes:
        style.axes(ax).set_prop_cycle(color=style.PALETTE)
    return fig, axes


def figure(drawn: Any, name: str | None = None, *, source: str | None = None) -> None:
    """Show a figure, or the figure of some axes, and keep it as `name`. `source` is written beneath it."""
    fig, folder = drawn.figure, project.run_folder()
    stem = folder / "figures" / name if name and folder else None
    png = export(fig, stem, os.environ.get("GOFKIT_FORMATS", "").split(), source)
    text = " | ".join(filter(None, ["Figure", name, source]))
    size = {"image/png": {"width": round(100 * fig.get_figwidth())}}
    display({"image/png": png, "text/plain": text}, metadata=size, raw=True)


def export(fig: Figure, stem: Path | None, formats: Iterable[str], source: str | None) -> bytes:
    """Close the figure and return it as PNG. Given a `stem`, write that file and the other formats too."""
    if source:
        look: dict = {"size": "small", "weight": "bold", "color": "#a63603", "parse_math": False}
        fig.supxlabel(source, x=0.99, ha="right", **look)
    files = {extension: io.BytesIO() for extension in ["png", *formats]}
    for extension, content in files.items():
        with plt.rc_context(SAVE_STYLE):
            fig.savefig(content, format=extension, metadata=METADATA[extension])
        fig.set_layout_engine("none")  # every format gets the first one's layout
        if stem:
            write(Path(f"{stem}.{extension}"), content.getvalue())
    plt.close(fig)
    return files["png"].getvalue()


def sweep(settings: list[dict], results: list[dict], stem: Path, formats: Iterable[str]) -> None:
    """Draw each key number against the first swept parameter, with a line for each setting of the others."""
    import seaborn as sns  # slow to import

    labels, numbers = pd.DataFrame(settings, dtype=object).map(style.literal), pd.DataFrame(results)
    points = numbers.select_dtypes("number").iloc[:, :MAX_PANELS].melt(ignore_index=False)
    labels = labels.loc[:, labels.nunique() > 1]
    if points.empty or labels.empty:
        return
    swept, *others = labels
    lines = labels[others].agg(", ".join, axis=1)
    points = points.assign(x=labels[swept], line=lines, variable=points["variable"].map(style.literal))
    grid = sns.FacetGrid(points, col="variable", hue="line", col_wrap=3, aspect=1.2, sharey=False)
    grid.map(plt.plot, "x", "value", marker="o").set_titles("{col_name}").set_axis_labels(swept, "")
    grid.tick_params(axis="x", rotation=20).figure.set_layout_engine("constrained")
    if others:
        grid.figure.legend(grid.axes[0].lines, lines.unique(), title=", ".join(others), loc="outside right")
    sources = dict.fromkeys(str(each.get("source", "")) for each in results)
    export(grid.figure, stem, formats, "\n".join(sources))


def table(rows: pd.DataFrame, *, digits: int = 3, source: str | None = None) -> None:
    """Show a whole table, to few enough significant digits to be the same on every machine."""
    shown, index = rows.map(_rounded, digits=digits), not isinstance(rows.index, pd.RangeIndex)
    markup, text = shown.to_html(index=index, border=0), shown.to_string(index=index)
    if source:
        markup = markup.replace("<thead>", f"<caption>{html.escape(source, quote=False)}</caption><thead>")
        text += f"\n{source}"
    display({"text/html": markup, "text/plain": text}, raw=True)


def _rounded(cell: Any, digits: int) -> Any:
    if pd.isna(cell) or not isinstance(cell, float):
        return "" if pd.isna(cell) else cell
    return f"{cell:.0f}" if 10**digits <= abs(cell) < 1e12 else f"{cell:.{digits}g}"


def say(*sentences: str) -> None:
    """Show a computed conclusion as Markdown prose."""
    text = " ".join(filter(None, sentences))
    display({"text/markdown": text, "text/plain": text}, raw=True)


def decision(result: CalibratedResult) -> str:
    """What a calibrated test does at the 5% level, to finish a sentence."""
    if result.pvalue is None or not result.can_reject:
        return "has too few simulations to decide"
    if result.unsettled:
        return f"is unsettled, with {literal(result.verdict_text)}"
    sign = "≤" if result.pvalue * (result.simulations + 1) < 1.5 else "="
    action = "rejects" if result.pvalue <= LEVEL else "does not reject"
    return f"{action} the model (p {sign} {result.pvalue:.2g})"


def names(labels: Iterable[object]) -> str:
    """A list, to go in a sentence."""
    return ", ".join("`" + " ".join(str(label).replace("`", "'").split()) + "`" for label in labels) or "none"


def literal(text: object) -> str:
    """Users' text, for a sentence in which it must not be read as Markdown, HTML or mathematics."""
    return re.sub(r"[\\`*_\[\]<>&$~]", lambda mark: f"&#{ord(mark[0])};", " ".join(str(text).split()))


def record(**numbers: Any) -> None:
    """Note the run's key numbers, for `run.json` and a sweep's table."""
    _numbers.update(numbers)
    if folder := project.run_folder():
        write(folder / "numbers.json", json.dumps(_numbers, default=lambda number: number.item()))


def sliders(show: Callable[..., None], **ranges: tuple[int, int, int]) -> None:
    """Call `show` now, and again whenever a slider moves. Each range is (start, lowest, highest).

    The first picture is an ordinary output, which a saved notebook keeps. The later ones are in a widget,
    which survives a reload and hides the first. The widget has a fixed id, under which the notebook's
    metadata holds the text to show when there is no kernel.
    """
    if not project.run_folder():
        from ipywidgets import HTML, IntSlider, VBox, interactive_output

        controls = {
            name: IntSlider(at, min(at, low), max(at, high), description=name, continuous_update=False)
            for name, (at, low, high) in ranges.items()
        }
        hide_first = HTML("<style>.jp-OutputArea-child:has(.gofkit-sliders) ~ * {display: none}</style>")
        if (key := f"sliders-{show.__name__}") not in _slider_boxes:
            _slider_boxes[key] = VBox(model_id=key).add_class("gofkit-sliders")
        _slider_boxes[key].children = [*controls.values(), interactive_output(show, controls), hide_first]
        display(_slider_boxes[key])
    show(**{name: start for name, (start, _, _) in ranges.items()})
