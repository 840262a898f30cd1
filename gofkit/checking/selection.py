"""What a table's columns stand for: measurements, labels, frequencies, events or bounds."""

import re
from collections.abc import Collection, Iterable
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from gofkit.names import first_few, unknown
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
    if names is None:
        return []
    spellings = {name.casefold(): name for name in table}
    found = []
    for name in map(str, [names] if isinstance(names, str) else names):
        spelling = name if name in table else spellings.get(name.strip().casefold())
        if spelling is None:
            raise unknown("column", name, table.columns)
        found.append(spelling)
    return list(dict.fromkeys(found))


def formula_columns(formula: str, table: pd.DataFrame) -> list[str]:
    from gofkit.assessment.regression.formula import WORDS, named_in

    for name in named_in(formula):
        if name not in table and name not in WORDS:
            raise unknown("column", name, table.columns)
    return [name for name in named_in(formula) if name in table]


def measurements(
    table: pd.DataFrame, keep: Collection[str], roles: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """The columns to assess by default, and why the others were skipped."""
    skipped = skipped_columns(table, keep)
    if "counts" in roles:  # The values of a frequency table often look like a row counter.
        skipped = {name: reason for name, reason in skipped.items() if reason != COUNTER}
    chosen = [name for name in table if name not in skipped]
    if not chosen:
        reasons = first_few([f"{name!r} is {reason}" for name, reason in skipped.items()], 8)
        raise ValueError(f"there is no column of numbers to assess: {reasons}")
    if len(chosen) > 1 and ("counts" in roles or "event" in roles):
        raise ValueError(
            f"say with {option('columns')} which column holds the values: {first_few(chosen, 8)}"
        )
    return chosen, skipped


def skipped_columns(table: pd.DataFrame, keep: Collection[str] = ()) -> dict[str, str]:
    """Why each column that is no measurement is passed over. Those in `keep` never are."""
    several = sum(column.dtype.kind in "iuf" or name in keep for name, column in table.items()) > 1
    reasons = {}
    for name in table.columns.difference(list(keep), sort=False):
        x = table[name].dropna()
        unnamed = name == "column 1" and "column 2" not in table  # as R and pandas write their index
        if x.empty or x.dtype.kind not in "iuf":
            reasons[name] = "empty" if x.empty else "not numbers"
        elif len(x) > 1 and x.min() == x.max():
            reasons[name] = "constant"
        elif several and unnamed and x.dtype.kind == "i" and x.is_unique:
            reasons[name] = COUNTER
        elif several and (kind := _row_label(x)):
            reasons[name] = kind
    return reasons


def _row_label(x: pd.Series) -> str | None:
    """Whether these numbers are dates or a row counter."""
    words = _words(x)
    steps = x.astype(float).diff().dropna()
    moves = steps[steps != 0]
    if len(x) < MIN_VALUES:  # So few are in some order by chance.
        return COUNTER if set(steps) == {1} else None
    in_order = x.is_monotonic_increasing or x.is_monotonic_decreasing
    rows_held = set(np.diff(np.flatnonzero(steps)))  # 1, 1, 2, 2, 3, 3 holds each number for 2 rows
    equal_steps = len(moves) > 2 and len(rows_held) == 1 and np.allclose(moves, moves.iloc[0], 1e-6, 0)
    starts_again = len(x) >= 12 and (steps == 1).mean() >= COUNTING and not in_order
    counts = equal_steps or starts_again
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
    if len(columns) > FREQUENCY_COLUMNS or len(table) < 4:
        return
    for values, counts in permutations(columns[:2], 2):
        if counts.dtype.kind != "i" or counts.min() < 0 or not values.is_unique:
            continue
        named = _words(counts) & {"freq", "frequency", "frequencies", "tally"}
        ends = bounds(values, whole=True).low if values.name in limited else values
        listed = ends.is_monotonic_increasing or ends.is_monotonic_decreasing or counts.name in ("count", "n")
        is_series = _row_label(counts) or _words(values) & {"time", *_NUMBERING, *_CALENDAR}
        if not named and (is_series or not listed):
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


def text_labels(column: pd.Series, merged: dict[str, tuple[str, ...]], notes: list[str]) -> np.ndarray:
    """Each row's label as text, or "(missing)". `merged` has the spellings that were read as one number."""
    if spellings := merged.get(column.name):
        raise ValueError(
            f"the labels {' and '.join(spellings)} in column {column.name!r} were read as one number: "
            f"give read_table labels={column.name!r} to keep them apart"
        )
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
    labels = column.map(lambda label: as_text(label).casefold(), na_action="ignore")
    marks = labels.dropna().unique().tolist()
    meanings = EVENT_MARKS if mark is None else {each: each == as_text(mark).casefold() for each in marks}
    if not (meanings.keys() >= set(marks) and any(meanings.values())):
        problem = "is not just 1 and 0, or yes and no" if mark is None else f"never holds {mark!r}"
        raise ValueError(
            f"column {column.name!r} {problem}: say which of {first_few(marks, 5)} marks an event that was "
            f"seen, as in {option('event', (column.name, 'VALUE'))}"
        )
    if others := [each for each in marks if not meanings[each]]:
        notes.append(f"Taken as right-censored: the rows where {column.name!r} is {' or '.join(others[:5])}.")
    return labels.map(meanings).to_numpy(float)


def holds_limits(data: pd.DataFrame) -> bool:
    return any(map(is_limit, pd.unique(data.select_dtypes(exclude="number").to_numpy().ravel())))


def censored_data(data: pd.DataFrame, whole: bool, counts: Any = 1, event: Any = 1) -> tuple[Any, int]:
    """SciPy's `CensoredData` from one column or from two bounds, and the number of missing values.

    `whole` says that the values are counts. `counts` and `event` give each row's frequency and `events_seen`.
    """
    from scipy.stats import CensoredData

    low = bounds(data.iloc[:, 0], whole=whole).low
    high = bounds(data.iloc[:, -1], whole=whole).high
    if (infinite := (low == np.inf) | (high == -np.inf)).any():
        raise ValueError(f"there is an infinite value in row {infinite.idxmax()}")
    if data.shape[1] == 2:  # An empty bound is an open end, and a range of counts holds both of its ends.
        low = low.fillna(-np.inf)
        high = high.fillna(np.inf)
        if (wrong := low > high).any():
            raise ValueError(f"the lower bound is above the upper one in row {wrong.idxmax()}")
        if whole:
            margin = np.where(low < high, 0.5, 0)
            low = np.ceil(low) - margin
            high = np.floor(high) + margin
    high = np.where(event == 1, high, np.inf)
    given = (np.isfinite(low) | np.isfinite(high)) & ~np.isnan(event)
    if (total := np.broadcast_to(counts, len(data)).sum()) > MAX_CENSORED:
        raise ValueError(f"{total:,.0f} censored values is past the limit of {MAX_CENSORED:,}")
    repeats = (counts * given).astype(int)
    ends = np.repeat(np.array([low, high]), repeats, axis=1)
    return CensoredData.interval_censored(*ends), int(total - repeats.sum())
