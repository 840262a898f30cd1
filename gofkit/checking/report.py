"""A check as one HTML page, with its figures inside it and no script."""

import base64
import io
import math
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from gofkit import plots
from gofkit.assessment.regression import RegressionAssessment
from gofkit.assessment.regression import plots as regression
from gofkit.checking.entry import Entry
from gofkit.checking.result import Check

MAX_ILLUSTRATED = 30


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
    assessed = sorted(
        (entry for entry in checked.entries if entry.result), key=lambda e: e.adjusted_pvalue or 1
    )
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
    """To the second digit of its standard error."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return "" if math.isnan(value) else f"{value:.6g}"
    places = 1 - math.floor(math.log10(error))
    return f"{round(value, places):,.{max(places, 0)}f}" if -9 < places < 9 else f"{value:.6g}"


def _figures(entry: Entry) -> dict[str, str]:
    """Separate images by caption, so that they sit side by side on a desk and one by one on a phone."""
    if isinstance(result := entry.result, RegressionAssessment):
        figures = {"The residuals' quantiles: a fit stays in the band": _png(regression.qq, result)}
        for trend in result.bands.trends:
            along = "the fit" if trend.of_fit else trend.along.name
            caption = f"The residuals{' in size' * trend.of_spread} along {along}: a fit stays in the band"
            figures[caption] = _png(regression.trend, result, shown=trend)
        return figures
    if entry.belief:
        figures = {
            "The rows, in two dimensions": _png(plots.scatter, result),
            "Each row's distance from the centre, against the model": _png(plots.radii, result),
            "Relative belief: the distance from the model": _png(plots.distances, entry.belief),
        }
    else:
        figures = {
            "The data and the fitted model": _png(plots.histogram, result, label=entry.column),
            "Quantiles: a fit follows the line": _png(plots.qq, result, label=entry.column),
            "Data minus model: a fit stays in the band": _png(
                plots.ecdf_difference, result, label=entry.column
            ),
        }
    if result and result.row_order:
        figures["The dependence between the rows"] = _png(plots.row_order, result)
    return figures


def _png(draw: Callable[..., Any], result: Any, **options: Any) -> str:
    figure, image = Figure(figsize=(4.2, 3.5), layout="constrained"), io.BytesIO()
    draw(result, ax=figure.add_subplot(), **options)
    figure.savefig(image, format="png", dpi=150, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
