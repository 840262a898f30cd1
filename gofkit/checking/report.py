"""A check as one HTML page, with its figures inside it and no script."""

import base64
import io
import math
from collections.abc import Iterator
from importlib.metadata import version
from inspect import signature
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from gofkit import plots
from gofkit.checking.result import Check, Entry

MAX_ILLUSTRATED = 30  # Each takes about a second and 200 KB.


def write_report(checked: Check, path: str | Path, *, title: str, command: str | None = None) -> None:
    """Write a check as one HTML page, with its figures inside it and no script.

    Parameters
    ----------
    checked : Check
        What `check` returned.
    path : str or Path
        The file to write.
    title : str
        What the data are, for the heading.
    command : str, optional
        Shown as the way to repeat the analysis.
    """
    assessed = [entry for entry in checked.entries if entry.result]
    assessed.sort(key=lambda entry: entry.adjusted_pvalue or 1)
    loader = jinja2.PackageLoader("gofkit.checking", "")
    environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    page = environment.get_template("report.html").render(
        checked=checked,
        figures={entry: _figures(entry) for entry in assessed[:MAX_ILLUSTRATED]},
        assessed=len(assessed),
        measured=_measured,
        title=title,
        command=command,
        version=version("gofkit"),
    )
    Path(path).write_text(page, encoding="utf-8")


def _measured(value: float, error: float) -> str:
    """To the second digit of its standard error, or to 4 digits if it has none."""
    if not (math.isfinite(value) and 1e-9 < error < 1e9):
        return "" if math.isnan(value) else f"{value:.4g}"
    places = 1 - math.floor(math.log10(error))
    return f"{round(value, places):,.{max(places, 0)}f}"


def _figures(entry: Entry) -> Iterator[str]:
    """The panels of the result's page as separate images, so that a phone can show them one by one."""
    assert entry.result
    panels: list[tuple] = [(draw, entry.result) for draw in entry.result._layout().panels]
    if entry.result.row_order:
        panels.append((plots.row_order, entry.result))
    if entry.belief:
        panels.append((plots.distances, entry.belief))
    for draw, result in panels:
        figure = Figure(figsize=(4.2, 3.5), layout="constrained")
        image = io.BytesIO()
        named = {"label": entry.column} if "label" in signature(draw).parameters and not entry.formula else {}
        draw(result, ax=figure.add_subplot(), **named)
        figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
        yield base64.b64encode(image.getvalue()).decode()
