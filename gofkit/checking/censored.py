"""Censored values, from cells such as <0.5, from a column of events, or from two columns of bounds."""

from typing import Any

import numpy as np
import pandas as pd

from gofkit.checking.selection import as_text
from gofkit.options import option
from gofkit.samples import MAX_CENSORED
from gofkit.tables.cells import bounds, is_limit

#: The usual marks of an event column, and whether each says that the event was seen.
EVENT_MARKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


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
