"""Numbers as text, and a table for a paper in LaTeX or Markdown."""

import re
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

HEADINGS = {"pvalue": "p", "aic": "AIC", "bic": "BIC", "delta_aic": "ΔAIC", "se": "SE"}
# Braces keep a bracket or a star at the start of a row from being read as part of the line break before it.
LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "…": r"\ldots{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "≤": r"$\le$", "≥": r"$\ge$", "Δ": r"$\Delta$", "−": "$-$"}
)


def latex(rows: pd.DataFrame, caption: str) -> str:
    """A `table` that needs no package."""
    cells, numeric = _cells(rows)
    columns = ""
    for is_number, column in zip(numeric, zip(*cells, strict=True), strict=True):
        is_long = max(map(len, column)) >= 40  # It is wrapped.
        columns += "r" if is_number else r"p{0.4\linewidth}" if is_long else "l"
    head, *body = (" & ".join(_one_line(cell).translate(LATEX) for cell in row) + r" \\" for row in cells)
    start = [r"\begin{table}", r"\centering", rf"\caption{{{_one_line(caption).translate(LATEX)}}}"]
    tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*start, *tabular, r"\end{tabular}", r"\end{table}", ""])


def markdown(rows: pd.DataFrame, caption: str) -> str:
    """A paragraph for the caption, and a pipe table."""

    def literal(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~^@]", r"\\\g<0>", _one_line(text))

    cells, numeric = _cells(rows)
    head, *body = ([*map(literal, row)] for row in cells)
    rule = ["---:" if number else "---" for number in numeric]
    return "\n".join([literal(caption), "", *(f"| {' | '.join(row)} |" for row in [head, rule, *body]), ""])


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cells(rows: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The headings and the rows as plain text, and which columns hold numbers."""
    if not isinstance(rows.index, pd.RangeIndex):
        rows = rows.reset_index(names=rows.index.name or "", allow_duplicates=True)
    head = [HEADINGS.get(name, str(name).replace("_", " ")) for name in rows.columns]
    body = [[*map(_cell, rows.columns, row)] for row in rows.itertuples(index=False)]
    return [head, *body], [dtype.kind in "iuf" for dtype in rows.dtypes]


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, Real):
        return "" if value is None else str(value)
    if pd.isna(value):
        return ""
    if column in ("aic", "bic", "delta_aic", "expected"):
        return f"{value:,.1f}"
    if isinstance(value, Integral) or 1e3 <= abs(float(value)) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3g}" if "pvalue" in str(column) else f"{value:.4g}"


def format_value(value: float, unit: float) -> str:
    """With the digits that tell it from a value one `unit` away."""
    unit = max(unit, 1e-15 * abs(value), 1e-200)
    if not 1e-7 < unit < 1e9:
        digits = np.clip(np.log10(abs(value) / unit + 1) + 2, 3, 16)
        return f"{value:.{digits:.0f}g}"
    decimals = max(0, -int(np.floor(np.log10(unit))))
    return np.format_float_positional(round(value, decimals) + 0.0, trim="-")


def format_values(values: np.ndarray, step: float = 0) -> list[str]:
    """Sorted values with enough decimals to tell them, or cells of this `step`, apart."""
    apart = np.diff(values)
    unit = step / 5 or apart[apart > 0].min(initial=np.abs(values).max() or 1) / 10
    return [format_value(value, unit) for value in values]


def format_recorded(value: float, unit: float) -> str:
    """As it was written down. A computed value, which has over seven digits, gets `format_value`."""
    short = float(f"{value:.7g}")
    return f"{short + 0.0:.15g}" if abs(short - value) <= 1e-13 * abs(value) else format_value(value, unit)
