"""Choosing a table's columns and groups."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from gofkit.names import unknown
from gofkit.options import option
from gofkit.samples import MIN_VALUES
from gofkit.tables import bounds
from gofkit.tables.layout import FIRST_ROWS

COUNTING = 0.7  # The least share of steps of 1 in a counter that starts again. Quarters have 3 in 4.
FREQUENCY_COLUMNS = 4  # the values and their frequencies, then perhaps shares and running totals
COUNTER = "a row counter"

_NUMBERING = {"id", "index", "row", "no", "nr", "obs", "serial"}
_TIMES = {"date", "timestamp", "datetime"}
_CALENDAR = _TIMES | {"year", "yr", "quarter", "month", "week", "day"}
_YEAR = r"(1[5-9]|2[01])\d\d"


def find_columns(names: str | Iterable[str] | None, table: pd.DataFrame) -> list[str]:
    """The table's own spelling of each name."""
    spellings = {name.casefold(): name for name in table}
    found = []
    for name in map(str, [names] if isinstance(names, str) else [] if names is None else names):
        if (spelling := name if name in table else spellings.get(name.strip().casefold())) is None:
            raise unknown("column", name, table.columns)
        found.append(spelling)
    return list(dict.fromkeys(found))


def formula_columns(formula: str, table: pd.DataFrame) -> list[str]:
    from gofkit.assessment.regression.formula import WORDS
    from gofkit.assessment.regression.predictors import named_in

    names = [name for name in named_in(formula) if name in table or name not in WORDS]
    if absent := [name for name in names if name not in table]:
        raise unknown("column", absent[0], table.columns)
    return names


def skipped_columns(table: pd.DataFrame, keep: Collection[str] = ()) -> dict[str, str]:
    """Why each column that is no measurement is passed over. Those in `keep` never are."""
    several = sum(column.dtype.kind in "iuf" or name in keep for name, column in table.items()) > 1
    reasons = {}
    for name in table.columns.difference(list(keep), sort=False):
        x = table[name].dropna()
        if x.empty or x.dtype.kind not in "iuf":
            reasons[name] = "empty" if x.empty else "not numbers"
        elif len(x) > 1 and x.min() == x.max():
            reasons[name] = "constant"
        elif (
            several and name == "column 1" and "column 2" not in table and x.dtype.kind == "i" and x.is_unique
        ):
            reasons[name] = COUNTER  # the index that R and pandas write without a name
        elif several and (kind := _row_label(x)):
            reasons[name] = kind
    return reasons


def _row_label(x: pd.Series) -> str | None:
    """Whether these numbers are dates or a row counter."""
    words, steps = _words(x), x.astype(float).diff().dropna()
    moves = steps[steps != 0]
    if len(x) < MIN_VALUES:  # So few are in some order by chance.
        return COUNTER if set(steps) == {1} else None
    in_order = x.is_monotonic_increasing or x.is_monotonic_decreasing
    # Equal steps, perhaps with each number held for as many rows; or 1, 2, 3 that starts again.
    even = (
        len(moves) > 2
        and np.ptp(np.diff(np.flatnonzero(steps))) == 0
        and np.allclose(moves, moves.iloc[0], 1e-6, 0)
    )
    counts = even or (len(x) >= 12 and (steps == 1).mean() >= COUNTING and not in_order)
    pattern = rf"{_YEAR}(\.\d+)?" if words & {"year", "yr"} else rf"{_YEAR}(0[1-9]|1[0-2])[0-3]\d(\.0)?"
    if x.head(FIRST_ROWS).astype(str).str.fullmatch(pattern).all() or (words & _TIMES and in_order):
        return "a date"
    if words & _CALENDAR and (counts or (moves == 1).mean() >= COUNTING):
        return "a date"
    named_so = words & _NUMBERING and "of" not in words  # not "no of eggs"
    return COUNTER if counts or (named_so and in_order and (x % 1 == 0).all()) else None


def _words(column: pd.Series) -> set[str]:
    """Of its name: "SampleID" has sample and id. A unit, as in "yield (kg/day)", does not count."""
    name = re.split(r"[(\[/]|[ _]per[ _]", str(column.name))[0]
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def point_out_frequencies(table: pd.DataFrame, limited: Collection[str], notes: list[str]) -> None:
    """A frequency table lists each value once, beside whole numbers. `limited` columns hold cells like 5+.

    It is refused if those are named as frequencies or have a single peak, and otherwise gets a note.
    """
    columns = [column for name, column in table.items() if column.dtype.kind in "iuf" or name in limited]
    for values, counts in (columns[:2], columns[1::-1]) if 2 <= len(columns) <= FREQUENCY_COLUMNS else ():
        if counts.dtype.kind != "i" or counts.min() < 0 or len(counts) < 4 or not values.is_unique:
            continue
        named = _words(counts) & {"freq", "frequency", "frequencies", "tally"}
        ends = bounds(values, whole=True).low if values.name in limited else values
        listed = ends.is_monotonic_increasing or ends.is_monotonic_decreasing or counts.name in ("count", "n")
        if not named and (not listed or _row_label(counts) or _words(values) & (_NUMBERING | _CALENDAR)):
            continue
        directions = np.sign(counts.diff()).replace(0, np.nan).dropna()
        meaning = (
            f"a frequency table, where {counts.name!r} says how often each value of {values.name!r} was seen"
        )
        if named or (directions.is_monotonic_decreasing and counts.max() > counts.iloc[-1]):
            raise ValueError(
                f"this looks like {meaning}: give {option('counts', counts.name)} if it is, "
                f"or else {option('columns', counts.name)}"
            )
        notes.append(
            f"Each row was taken as one observation. For {meaning}, give {option('counts', counts.name)}."
        )


def text_labels(column: pd.Series, notes: list[str]) -> np.ndarray:
    """Each row's label as text, with a label of their own for the rows that have none."""
    given = column.notna().to_numpy()
    if given[:1].all() and 1 < given.sum() < len(given) / 2 and not (given[1:] & given[:-1]).any():
        column = column.ffill()  # merged cells, or a pivot table
        notes.append(f"Each label in {column.name!r} stands once above blank cells, so it was carried down.")
    codes, distinct = pd.factorize(column)
    return np.array([*map(as_text, distinct), "(missing)"], object)[codes]  # a missing label has the code -1


def as_text(label: Any) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)
