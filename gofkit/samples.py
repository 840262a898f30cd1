"""Checking input, once: what leaves this module is finite, varied and within the limits."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

MIN_VALUES = 5
MAX_VALUES = 100_000_000
MAX_COLUMNS = 1_000
MAGNITUDE = 1e100  # Squares of spreads between 1/MAGNITUDE and MAGNITUDE stay within floating point.
NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass(frozen=True)
class Variable:
    values: np.ndarray  # sorted
    n_missing: int
    name: str | None

    @property
    def subject(self) -> str:
        return _subject(self.name)


@dataclass(frozen=True)
class Table:
    values: np.ndarray  # complete rows only
    n_missing: int
    rows: pd.Index
    columns: list[Hashable]


def as_frame(data: Any) -> pd.DataFrame:
    """Any list, array, Series or DataFrame, as columns."""
    try:
        frame = pd.DataFrame(data, copy=False)
    except (ValueError, TypeError) as error:
        raise ValueError(f"data must be one variable or a table of rows ({error})") from None
    if frame.size > MAX_VALUES or frame.shape[1] > MAX_COLUMNS:
        raise ValueError(
            f"{len(frame):,} rows of {frame.shape[1]:,} columns is past the limit of "
            f"{MAX_VALUES:,} values and {MAX_COLUMNS:,} columns"
        )
    if frame.empty:
        raise ValueError("too few values: the data are empty")
    return frame


def only_column(data: Any) -> tuple[pd.Series, str | None]:
    frame = as_frame(data)
    if frame.shape[1] != 1:
        raise ValueError(f"expected one variable, got a table of {frame.shape[1]} columns")
    return frame.iloc[:, 0], None if frame.columns[0] == 0 else str(frame.columns[0])


def as_variable(data: Any) -> Variable:
    column, name = only_column(data)
    values = _numbers(column, _subject(name))
    present = values[~np.isnan(values)]
    present.sort()
    _require_variety(present, _subject(name))
    return Variable(present, len(values) - len(present), name)


def as_table(data: Any) -> Table:
    frame = as_frame(data)
    values = np.column_stack([_numbers(column, f"column {name!r}") for name, column in frame.items()])
    complete = ~np.isnan(values).any(axis=1)
    values = values[complete]
    n, width = values.shape
    if n <= width + 1:
        raise ValueError(f"too few rows: {width} columns need at least {width + 2} complete rows, got {n}")
    for name, column in zip(frame.columns, values.T, strict=True):
        _require_variety(column, f"column {name!r}")
    _require_independence(values, frame.columns)
    return Table(values, len(frame) - n, frame.index[complete], list(frame.columns))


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
            words = present[pd.to_numeric(present.astype(str), errors="coerce").isna()]
            odd = words if len(words) else present[[isinstance(value, str) for value in present]]
            where = f", such as {odd.iloc[0]!r} in row {odd.index[0]}" if len(odd) else ""
            raise ValueError(f"{subject} holds text or other values that are not numbers{where}")
        column = column.astype(object).where(column.notna(), np.nan)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if (infinite := np.isinf(values)).any():
        raise ValueError(f"{subject} holds an infinite value, in row {column.index[infinite.argmax()]}")
    return values


def _require_variety(values: np.ndarray, subject: str) -> None:
    if len(values) < MIN_VALUES:
        raise ValueError(f"too few values: {subject} has {len(values)}, and needs at least {MIN_VALUES}")
    size = max(abs(values.min()), abs(values.max()))
    if size > MAGNITUDE or 0 < size < 1 / MAGNITUDE:
        raise ValueError(f"{subject} reaches {size:.3g}: rescale it to between 1e-100 and 1e100")
    if np.ptp(values) <= 4 * np.spacing(size):
        raise ValueError(f"{subject} is constant: all values equal {values[0]:g}")


def _require_independence(values: np.ndarray, names: pd.Index) -> None:
    centred = values - values.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    _, singular, directions = np.linalg.svd(np.linalg.qr(centred / lengths, mode="r"))
    # A large offset leaves few digits for the spread, so an exact dependence looks less exact.
    noise = 8 * np.spacing(np.abs(values).max(axis=0)) * np.sqrt(len(values)) / lengths
    if singular[-1] < max(1e-7, np.abs(directions[-1]) @ noise):
        involved = ", ".join(repr(name) for name in names[np.abs(directions[-1]) > 1e-4])
        raise ValueError(f"columns {involved} are linearly dependent (collinear): leave one of them out")
