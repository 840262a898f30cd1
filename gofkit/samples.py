"""Checking input, once: what leaves this module is finite, varied and within the limits."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd

from gofkit.names import unknown

MIN_VALUES = 5
MAX_VALUES = 100_000_000
MAX_COLUMNS = 1_000
MAX_CENSORED = 1_000_000  # Censored samples are simulated whole.
MAX_TOTAL = 10**12  # of a frequency table; beyond it, probabilities can no longer place single values
MAGNITUDE = 1e100  # Squares of spreads between 1/MAGNITUDE and MAGNITUDE stay within floating point.
NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class Variable:
    """One variable. Read its sorted values with `at` and `count_below`, also for a frequency table."""

    values: np.ndarray  # sorted; for a frequency table, each distinct value once
    n_missing: int = 0
    name: str | None = None
    counts: np.ndarray | None = None  # of a frequency table
    in_order: pd.Series | None = None  # the values by their index labels, unless counted or censored
    bounds: tuple[np.ndarray, np.ndarray] | None = None  # around each of `values`, if some are censored
    groups: np.ndarray | None = None  # a label for each of `in_order`
    offset: int = 0  # taken off integers too large for floating point

    @property
    def subject(self) -> str:
        return _subject(self.name)

    @property
    def n(self) -> int:
        return len(self.values) if self.counts is None else int(self.counts.sum())

    def at(self, ranks: Any) -> np.ndarray:
        """The order statistics, counting from 1."""
        index = ranks - 1 if self.counts is None else np.searchsorted(self.counts.cumsum(), ranks)
        return self.values[index]

    def count_below(self, x: Any, side: Literal["left", "right"] = "left") -> Any:
        """How many values are less than x; with "right", at most x."""
        index = np.searchsorted(self.values, x, side)
        return index if self.counts is None else np.r_[0, self.counts.cumsum()][index]

    def only(self, kept: np.ndarray) -> "Variable":
        """The part of `values` under a mask."""
        counts = None if self.counts is None else self.counts[kept]
        bounds = self.bounds and (self.bounds[0][kept], self.bounds[1][kept])
        whole = replace(self, in_order=None, groups=None)
        return replace(whole, values=self.values[kept], counts=counts, bounds=bounds)


@dataclass(frozen=True)
class Table:
    values: np.ndarray  # complete rows only
    n_missing: int
    rows: pd.Index
    columns: list[Hashable]
    groups: np.ndarray | None = None  # a label for each row


def as_frame(data: Any) -> pd.DataFrame:
    """Any list, array, Series or DataFrame, as columns."""
    try:
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, copy=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"data must be one variable or a table of rows ({error})") from None
    if frame.size > MAX_VALUES or frame.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"{len(frame):,} rows of {frame.shape[1]:,} columns is past the limit of "
            f"{MAX_VALUES:,} values and {MAX_COLUMNS:,} columns"
        )
    if frame.empty:
        raise ValueError("too few values: the data are empty")
    if not isinstance(data, pd.Series | pd.DataFrame):
        frame.attrs["by_position"] = True  # Its index is not the user's, so nothing is matched to it.
    return frame


def only_column(data: Any) -> tuple[pd.Series, str | None]:
    frame = as_frame(data)
    if frame.shape[1] != 1:
        raise ValueError(f"expected one variable, got a table of {frame.shape[1]} columns")
    return frame.iloc[:, 0], None if frame.columns[0] == 0 else str(frame.columns[0])


def as_variable(data: Any, counts: Any = None, groups: Any = None) -> Variable:
    """A column of numbers, or SciPy's `CensoredData`. `counts` says how often each row was seen."""
    if sum([is_censored(data), counts is not None, groups is not None]) > 1:
        raise ValueError("counts=, groups= and CensoredData can't be combined: give a row for each value")
    if is_censored(data):
        return _as_censored(data)
    data, groups = split_groups(as_frame(data), groups)
    column, name = only_column(data)
    column, offset = _without_offset(column)
    values = _numbers(column, _subject(name))
    present = ~np.isnan(values)
    if counts is None:
        in_order = pd.Series(values, column.index, copy=False)
        in_order = in_order if present.all() else in_order[present]
        sample = Variable(np.sort(in_order.to_numpy()), len(values) - len(in_order), name, in_order=in_order)
    else:
        often = as_counts(counts, column).astype(np.int64)
        totals = pd.Series(often).groupby(values).sum().loc[lambda total: total > 0]
        sample = Variable(totals.index.to_numpy(), int(often[~present].sum()), name, totals.to_numpy())
    _require_variety(sample.values, sample.subject, sample.n)
    return replace(sample, groups=group_labels(groups, present), offset=offset)


def is_censored(data: Any) -> bool:
    return hasattr(data, "num_censored")


def is_regression(data: Any) -> bool:
    """Whether this comes from statsmodels. `assess_regression` refuses, by name, what it can't take."""
    return any(kind.__module__.startswith("statsmodels.") for kind in type(data).__mro__)


def as_counts(counts: Any, column: pd.Series) -> np.ndarray:
    """How often each row of `column` was seen."""
    often = _numbers(_aligned(counts, column), "counts")
    if len(often) != len(column):
        raise ValueError(f"counts has {len(often):,} entries for {len(column):,} values")
    wrong = pd.Series(often, column.index)[~((often >= 0) & (often % 1 == 0))]
    if len(wrong):
        raise ValueError(f"counts must be whole numbers from 0: row {wrong.index[0]} has {wrong.iloc[0]:g}")
    if often.sum() > MAX_TOTAL:
        raise ValueError(f"counts add up to {often.sum():.3g}, which is past the limit of {MAX_TOTAL:.0e}")
    return often


def as_table(data: Any, groups: Any = None) -> Table:
    frame, groups = split_groups(as_frame(data), groups)
    columns = [_numbers(_without_offset(column)[0], f"column {name!r}") for name, column in frame.items()]
    values = np.column_stack(columns)
    complete = ~np.isnan(values).any(axis=1)
    values = values[complete]
    n, width = values.shape
    if n <= width + 1:
        raise ValueError(f"too few rows: {width} columns need at least {width + 2} complete rows, got {n}")
    for name, column in zip(frame.columns, values.T, strict=True):
        _require_variety(column, f"column {name!r}", n)
    _require_independence(values, frame.columns)
    groups = group_labels(groups, complete)
    return Table(values, len(frame) - n, frame.index[complete], list(frame.columns), groups)


def whole_number(name: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, got {value!r}")
    return int(value)


def column_name(label: Hashable) -> str:
    return label if isinstance(label, str) else f"column {label}"


def _subject(name: str | None) -> str:
    return "the sample" if name is None else f"column {name!r}"


def _numbers(column: pd.Series, subject: str) -> np.ndarray:
    if column.dtype.kind not in "iufb":
        present = column.dropna().astype(object)
        if pd.api.types.infer_dtype(present) not in NUMBER_KINDS:
            is_word = pd.to_numeric(present.astype(str), errors="coerce").isna()
            odd = present[is_word if is_word.any() else [isinstance(value, str) for value in present]]
            where = f", such as {odd.iloc[0]!r} in row {odd.index[0]}" if len(odd) else ""
            raise ValueError(f"{subject} holds text or other values that are not numbers{where}")
        column = column.astype(object).where(column.notna(), np.nan)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise ValueError(f"{subject} holds an infinite value, in row {column.index[infinite.argmax()]}")
    return values


def split_groups(frame: pd.DataFrame, groups: Any) -> tuple[pd.DataFrame, pd.Series | None]:
    """`groups` names one of the columns, or has a label for each row."""
    if groups is None:
        return frame, None
    if isinstance(groups, str):
        if groups not in frame.columns:
            raise unknown("column", groups, list(map(str, frame.columns)))
        return frame.drop(columns=groups), frame[groups]
    labels = _aligned(groups, frame)
    if len(labels) != len(frame):
        raise ValueError(f"groups has {len(labels):,} labels for {len(frame):,} rows")
    return frame, labels


def _aligned(given: Any, data: pd.Series | pd.DataFrame) -> pd.Series:
    """A Series goes with pandas data by its index, if that holds all of theirs. All else goes by position."""
    column = only_column(given)[0]
    by_position = column.attrs.get("by_position") or data.attrs.get("by_position")
    if by_position or column.index.equals(data.index) or not data.index.isin(column.index).all():
        return column
    if not column.index.is_unique:
        raise ValueError(
            "counts= and groups= are matched to the data by their index, but it has repeated labels in "
            "another order: use reset_index() on the whole frame first, or to_numpy() to match by position"
        )
    return column.loc[data.index]


def group_labels(groups: pd.Series | None, kept: np.ndarray) -> np.ndarray | None:
    if groups is not None and (missing := groups.isna().to_numpy() & kept).any():
        raise ValueError(f"groups has no label in row {groups.index[missing.argmax()]}")
    return None if groups is None else groups.to_numpy()[kept]


def _as_censored(data: Any) -> Variable:
    """Each value is its limit, or the middle of its interval."""
    exact, left, right, between = data._uncensored, data._left, data._right, data._interval
    if len(data) > MAX_CENSORED:
        raise ValueError(f"{len(data):,} censored values is past the limit of {MAX_CENSORED:,}")
    low = np.r_[exact, np.full(len(left), -np.inf), right, between[:, 0]]
    high = np.r_[exact, left, np.full(len(right), np.inf), between[:, 1]]
    values = typical_values(low, high)
    order = values.argsort(kind="stable")
    if len(data) and len(data) in (len(left), len(right)):
        raise ValueError("every value is censored on the same side, so no model can be fitted")
    _require_variety(values, "the sample", len(values))
    return Variable(values[order], bounds=(low[order], high[order]) if data.num_censored() else None)


def typical_values(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A value for each interval, to start a fit from. A lower limit of 0 would start it off its support."""
    values = np.where(np.isinf(low), high, np.where(np.isinf(high), low, low / 2 + high / 2))
    least = np.where(np.isinf(high), np.inf, values).min(axis=-1, keepdims=True, initial=np.inf)
    return np.where(np.isfinite(least), np.maximum(values, least), values)


def _without_offset(column: pd.Series) -> tuple[pd.Series, int]:
    """Integers past 2**53, such as times in nanoseconds, keep their last digits only if we shift them."""
    if column.dtype.kind in "iu" or pd.api.types.infer_dtype(column) == "integer":
        present = column.dropna()
        low, high = (int(present.min()), int(present.max())) if len(present) else (0, 0)
        if max(-low, high) > 2**53 > high - low:
            return column - low, low
    return column, 0


def _require_variety(values: np.ndarray, subject: str, n: int) -> None:
    if n < MIN_VALUES:
        raise ValueError(f"too few values: {subject} has {n}, and needs at least {MIN_VALUES}")
    size = max(abs(values.min()), abs(values.max()))
    if size > MAGNITUDE or 0 < size < 1 / MAGNITUDE:
        raise ValueError(f"{subject} reaches {size:.3g}: rescale it to between 1e-100 and 1e100")
    if np.ptp(values) <= 4 * np.spacing(size):
        raise ValueError(f"{subject} is constant: all values equal {values[0]:g}")


def _require_independence(values: np.ndarray, names: pd.Index) -> None:
    # One far row would dominate the others and look like a dependence, so each row gets at most unit length.
    centre = values[np.abs(values - np.median(values, axis=0)).sum(axis=1).argmin()]
    centred = values - centre
    typical = np.median(np.abs(centred), axis=0)
    typical = np.where(typical > 0, typical, np.abs(centred).mean(axis=0))
    centred /= np.maximum(np.abs(centred / typical).max(axis=1, keepdims=True), 1)
    lengths = np.linalg.norm(centred, axis=0)
    _, singular, directions = np.linalg.svd(np.linalg.qr(centred / lengths, mode="r"))
    # A large offset leaves few digits for the spread, so an exact dependence looks less exact.
    noise = 8 * np.spacing(np.abs(centre) + typical) * np.sqrt(len(values)) / lengths
    if singular[-1] < max(1e-7, np.abs(directions[-1]) @ noise):
        involved = ", ".join(repr(name) for name in names[np.abs(directions[-1]) > 1e-4])
        raise ValueError(f"columns {involved} are linearly dependent (collinear): leave one of them out")
