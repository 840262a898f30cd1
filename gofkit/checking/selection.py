"""What a table's columns stand for: measurements, labels, frequencies, events or bounds."""

import re
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from gofkit.names import unknown
from gofkit.options import option
from gofkit.samples import MAX_CENSORED, MIN_VALUES
from gofkit.tables.cells import bounds, is_limit
from gofkit.tables.layout import FIRST_ROWS

COUNTING = 0.7  # The least share of steps of 1 in a counter that starts again. Quarters have 3 in 4.
FREQUENCY_COLUMNS = 4  # the values and their frequencies, then perhaps shares and running totals
COUNTER = "a row counter"
#: The usual marks of an event column, and whether each says that the event was seen.
EVENT_MARKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}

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
        if not named and (
            not listed or _row_label(counts) or _words(values) & {"time", *_NUMBERING, *_CALENDAR}
        ):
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


def events_seen(column: pd.Series, mark: Any, notes: list[str]) -> np.ndarray:
    """1 where a time is exact, 0 where it is right-censored, and NaN where that is unknown."""
    labels = column.map(as_text, na_action="ignore").astype(object)
    folded = labels.str.casefold().str.replace(r"(?<=\d)[.,]0+$", "", regex=True)
    marks = set(folded.dropna())
    listed = ", ".join(map(repr, labels.dropna().unique()[:5])) or "nothing"
    if mark is None and not marks <= set(EVENT_MARKS):
        raise ValueError(
            f"column {column.name!r} holds {listed}: say which marks an event that was seen, "
            f"as in {option('event', (column.name, 'VALUE'))}"
        )
    if mark is not None and as_text(mark).casefold() not in marks:
        raise ValueError(f"column {column.name!r} never holds {mark!r}, only {listed}")
    meanings = EVENT_MARKS if mark is None else {each: each == as_text(mark).casefold() for each in marks}
    seen = folded.map(meanings).to_numpy(float)
    if len(others := labels[seen == 0].unique()):
        notes.append(f"Taken as right-censored: the rows where {column.name!r} is {' or '.join(others[:5])}.")
    return seen


def holds_limits(data: pd.DataFrame) -> bool:
    return any(map(is_limit, pd.unique(data.select_dtypes(exclude="number").to_numpy().ravel())))


def censored_data(data: pd.DataFrame, whole: bool, counts: Any = 1, event: Any = 1) -> tuple[Any, int]:
    """SciPy's `CensoredData` from one column or from two bounds, and the number of missing values.

    `whole` says that the values are counts. `counts` and `event` give each row's frequency and `events_seen`.
    """
    from scipy.stats import CensoredData

    low, high = bounds(data.iloc[:, 0], whole=whole).low, bounds(data.iloc[:, -1], whole=whole).high
    if (infinite := (low == np.inf) | (high == -np.inf)).any():
        raise ValueError(f"there is an infinite value in row {infinite.idxmax()}")
    if data.shape[1] == 2:  # An empty bound is an open end, and a range of counts holds both of its ends.
        low, high = low.fillna(-np.inf), high.fillna(np.inf)
        if (wrong := low > high).any():
            raise ValueError(f"the lower bound is above the upper one in row {wrong.idxmax()}")
        if whole:
            low, high = np.ceil(low) - 0.5 * (low < high), np.floor(high) + 0.5 * (low < high)
    high = np.where(event == 1, high, np.inf)
    given = (np.isfinite(low) | np.isfinite(high)) & ~np.isnan(event)
    if (total := np.broadcast_to(counts, len(data)).sum()) > MAX_CENSORED:
        raise ValueError(f"{total:,.0f} censored values is past the limit of {MAX_CENSORED:,}")
    repeats = (counts * given).astype(int)
    ends = np.repeat(np.array([low, high]), repeats, axis=1)
    return CensoredData.interval_censored(*ends), int(total - repeats.sum())
