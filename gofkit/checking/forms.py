"""What a column's rows stand for: plain values, a tally, or values that are known only within bounds.

Other columns may describe each row. They are gathered in a table called `about`, under these names:
`groups`, the row's label; `counts`, how often its value was seen; and `seen`, which is 1 if the value is
exact, 0 if the true value lies above it, and NaN if that is unknown.
"""

from typing import Any

import numpy as np
import pandas as pd

from gofkit import tables
from gofkit.checking import selection
from gofkit.models.lookup import as_model
from gofkit.options import option
from gofkit.samples import MAX_CENSORED, as_counts
from gofkit.tables.cells import is_limit

#: The usual marks of an event column, and whether each says that the event was seen.
EVENT_MARKS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


def describe_rows(table: pd.DataFrame, roles: dict[str, str], mark: Any, notes: list[str]) -> pd.DataFrame:
    """`about`, from the columns that have the roles groups, counts and event. `mark` is that of an event."""
    about = pd.DataFrame(index=range(len(table)))
    if "groups" in roles:
        about["groups"] = selection.text_labels(table[roles["groups"]], notes)
    if "counts" in roles:
        about["counts"] = as_counts(table[roles["counts"]], table[roles["counts"]])
    if "event" in roles:
        about["seen"] = _events_seen(table[roles["event"]], mark, notes)
    return about


def for_assess(data: pd.DataFrame, about: pd.DataFrame, two_bounds: bool, model: dict) -> tuple[dict, int]:
    """What `assess` takes for these rows, and how many missing values are no longer among them."""
    described = {name: column.to_numpy() for name, column in about.items()}
    if not (two_bounds or "seen" in about or any(_holds_limits(column) for _, column in data.items())):
        return {"data": data} | described, 0
    from scipy.stats import CensoredData

    if data.shape[1] > 1 + two_bounds:
        raise ValueError("columns with censored values can't be tested together: assess each on its own")
    if "groups" in about:
        raise ValueError(
            f"a shared effect of groups can't be allowed for in censored values: try {option('by')}"
        )
    whole = as_model(model["dist"], model["known"]).discrete
    low, high = (
        _between(data, whole) if two_bounds else _limits(data.iloc[:, 0], described.get("seen"), whole)
    )
    often = described.get("counts", np.ones(len(data)))
    given = np.isfinite(low) | np.isfinite(high)
    if often.sum() > MAX_CENSORED:
        raise ValueError(f"{often.sum():,.0f} censored values is past the limit of {MAX_CENSORED:,}")
    low, high = (np.repeat(end[given], often[given].astype(int)) for end in (low, high))
    return {"data": CensoredData.interval_censored(low, high)}, int(often[~given].sum())


def _events_seen(column: pd.Series, mark: Any, notes: list[str]) -> np.ndarray:
    labels = column.map(selection.as_text, na_action="ignore").astype(object)
    folded = labels.str.casefold().str.replace(r"(?<=\d)[.,]0+$", "", regex=True)
    marks = set(folded.dropna())
    listed = ", ".join(map(repr, labels.dropna().unique()[:5])) or "nothing"
    if mark is None:
        if not marks <= set(EVENT_MARKS):
            raise ValueError(
                f"column {column.name!r} holds {listed}: say which marks an event that was seen, "
                f"as in {option('event', (column.name, 'VALUE'))}"
            )
        seen = folded.map(EVENT_MARKS).to_numpy(float)
    elif (wanted := selection.as_text(mark).casefold()) in marks:
        seen = np.where(folded.isna(), np.nan, folded == wanted)
    else:
        raise ValueError(f"column {column.name!r} never holds {mark!r}, only {listed}")
    if len(others := labels[seen == 0].unique()):
        notes.append(f"Taken as right-censored: the rows where {column.name!r} is {' or '.join(others[:5])}.")
    return seen


def _holds_limits(column: pd.Series) -> bool:
    cells = () if column.dtype.kind in "iufb" else column.dropna().unique()
    return any(isinstance(cell, str) and is_limit(cell) for cell in cells)


def _limits(column: pd.Series, seen: np.ndarray | None, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    low, high = tables.bounds(column, whole=whole).to_numpy().T
    if (infinite := np.isinf(low) & (low == high)).any():
        raise ValueError(
            f"column {column.name!r} holds an infinite value, in row {column.index[infinite.argmax()]}"
        )
    if seen is None:
        return low, high
    unknown = np.isnan(seen) | np.isnan(low)
    return np.where(unknown, np.nan, low), np.select([unknown, seen == 0], [np.nan, np.inf], high)


def _between(data: pd.DataFrame, whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """An empty bound is an open end. A range of counts holds both of its ends."""
    first, second = (tables.bounds(column, whole=whole) for _, column in data.items())
    low, high = first.low.fillna(-np.inf).to_numpy(), second.high.fillna(np.inf).to_numpy()
    if (wrong := low > high).any():
        raise ValueError(f"the lower bound is above the upper one in row {data.index[wrong.argmax()]}")
    margin = 0.5 * whole * (low < high)
    return np.ceil(low) - margin if whole else low, np.floor(high) + margin if whole else high
