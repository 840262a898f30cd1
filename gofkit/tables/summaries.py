"""Rows that summarise a table, such as totals and means.

A row is left out only if its label and its arithmetic both say so. A row with only one of the two may be a
real outlier or a real category, so the user has to choose.
"""

import re

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from gofkit.options import option
from gofkit.tables.cells import is_word
from gofkit.tables.layout import FIRST_ROWS, left_out

FEWEST_ROWS = 4  # Among fewer, an unlabelled value is often the sum of the others.
MAX_GROUPS = 2_000  # that are assessed, or have subtotals. So many assessments take a few minutes.

_TOTAL = re.compile(r"\b(?:sub)?totals?\b", re.I)
#: Each group is named after the pandas method that checks the row. A range or a CV fails its check.
_LABEL = re.compile(
    rf"(?:(?P<sum>.*{_TOTAL.pattern}.*|sum|all|overall)|(?P<mean>mean|average|avg)|(?P<median>median)"
    r"|(?P<count>n|count)|(?P<min>min|minimum)|(?P<max>max|maximum)|(?P<var>var|variance)"
    r"|(?P<sem>sem?|st\w*\.? ?err.*)|(?P<std>sd|std|st\w*\.? ?dev.*|range|cv))[.:]?",
    re.I,
)
_MINOR = {"count", "min", "max", "var", "sem", "std"}  # Max may be a name, so these never count alone.


def find(written: pd.DataFrame, table: pd.DataFrame, totals: str | None, notes: list[str]) -> list[int]:
    """The rows to leave out. `written` is the same table before its text was read as numbers."""
    text = [name for name, column in table.head(FIRST_ROWS).items() if is_string_dtype(column.dropna())]
    numbers = table.drop(columns=text).apply(pd.to_numeric, errors="coerce").dropna(how="all")
    if totals == "keep" or len(numbers) < 3:
        return []
    steps = numbers.tail(FIRST_ROWS).diff()  # Constant columns and row counters say nothing about a row.
    numbers = numbers.loc[:, (steps.min() != steps.max()) | numbers.iloc[-1].isna()].astype(float)
    numbers = numbers.mask(np.isinf)
    certain = _subtotals(written, numbers)  # by row: whether label and arithmetic agree

    last = dict.fromkeys(
        numbers.index[FEWEST_ROWS:][-3:]
    )  # with no label: room for a total, a mean and an SD
    for row in reversed(numbers.index[2:]):
        if not (label := _label(written, table, row)):
            break
        last[row] = label
    certain |= _at_end(numbers, last, certain)
    first = numbers.index[0]
    certain |= _at_end(numbers[::-1], {first: _label(written, table, first)}, certain)

    rows = sorted(certain)
    if not totals and (doubtful := [row for row in rows if not certain[row]]):
        shown = ", ".join(map(str, written.loc[doubtful[0]].dropna().head(4)))
        raise ValueError(
            f"row {', '.join(map(str, doubtful[:10]))} may be a total or a mean of other rows ({shown}): "
            f"give {option('totals', 'drop')} if so, or {option('totals', 'keep')} to keep every row"
        )
    if rows:
        notes.append(left_out("totals or other summaries", rows))
    return rows


def _subtotals(written: pd.DataFrame, numbers: pd.DataFrame) -> dict[int, bool]:
    """For rows such as "North total", whether each adds up the rows between it and its neighbour."""
    named = pd.Series(False, written.index)
    for _, column in written.select_dtypes("category").items():
        named |= column.str.contains(_TOTAL, na=False)
    rows = [0, *numbers.index[named[numbers.index]], written.index[-1] + 1]
    if len(rows) > MAX_GROUPS:
        return {}
    adds_up = {}
    for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
        blocks = numbers.loc[before + 1 : row - 1], numbers.loc[row + 1 : after - 1]
        adds_up[row] = any(len(block) and _agrees(numbers.loc[row], block, ["sum"]) for block in blocks)
    # "Total protein" among other analytes adds up now and then. Subtotals all do, but for the grand total.
    return adds_up if 2 * sum(adds_up.values()) > len(adds_up) else {}


def _at_end(
    numbers: pd.DataFrame, labels: dict[int, str | None], earlier: dict[int, bool]
) -> dict[int, bool]:
    """Of the last rows, given their labels, the first that may be a summary and those after it.

    Each maps to whether its label and its arithmetic agree, as do the `earlier` summaries.
    """
    certain: dict[int, bool] = {}
    for row, label in sorted(labels.items()):
        cells = numbers.loc[row]
        above = numbers.loc[:row].iloc[:-1]
        if earlier or certain:
            above = above.drop([*earlier, *certain], errors="ignore")
        if label not in (None, "blank"):
            agrees = earlier.get(row) or _agrees(cells, above, [label])
            suspect = bool(certain) or label not in _MINOR
        elif certain:
            agrees = suspect = _agrees(cells, above, ["sum", "mean", "median", *_MINOR])
        else:
            suspect = bool(label) and _agrees(cells, above, ["sum", "mean"])
            agrees = _agrees(cells, above, ["sum", "mean"], strictly=True)
        if agrees or suspect:
            certain[row] = bool(agrees and label)
        elif not label:  # An observation follows, so the rows before it were observations too.
            certain = {}
    return {} if _MINOR.issuperset(map(labels.get, certain)) else certain


def _label(written: pd.DataFrame, table: pd.DataFrame, row: int) -> str | None:
    """The statistic that a row's text names, or "blank" if it lacks a label that the other rows have."""
    cells = written.loc[row]
    if words := [cell for cell in cells if isinstance(cell, str) and is_word(cell)]:
        matches = list(map(_LABEL.fullmatch, words))
        column = written[(cells == words[-1]).idxmax()]
        if (
            matches[-1] and all(matches) and (column == words[-1]).sum() == 1
        ):  # One that recurs is a category.
            return matches[-1].lastgroup
        return None
    for _, column in table.loc[:, cells.isna()].items():
        labels = column.loc[column.first_valid_index() : column.last_valid_index()]
        are_labels = labels.is_monotonic_increasing or (is_string_dtype(labels) and not labels.hasnans)
        if are_labels and 2 * len(labels) > len(table):
            return "blank"
    return None


def _agrees(row: pd.Series, others: pd.DataFrame, statistics: list[str], strictly: bool = False) -> bool:
    """Whether most of a row's cells equal one of these statistics of the other rows, to within rounding.

    Half are enough for a total, since a ratio does not add up. `strictly` leaves out the cells in which an
    ordinary value could agree too: those within the others' range, unless they have many digits.
    """
    step = _last_place(others.head(FIRST_ROWS))
    own_step = _last_place([row])
    near = pd.Series(False, row.index)
    for name in statistics:
        value = getattr(others, name)()
        # A sheet adds unrounded values and saves rounded ones, and step × √n is 3.5 SD of the difference.
        # Whole numbers are more often exact, so no more than 1% is allowed.
        rounding = np.minimum(step * len(others) ** (0.5 if name == "sum" else -0.5), abs(value) / 100)
        near |= abs(row - value) <= rounding + own_step / 2 + 1e-9 * abs(value)
    if strictly and near.any():
        # In a series that doubles, as doses do, each value is nearly the sum of those before it.
        doubles = np.isclose(row, 2 * others.iloc[-1]) & np.isclose(row, 4 * others.tail(2).iloc[0])
        many_digits = own_step < np.maximum(step, others.std() / 1000)
        as_large_as_a_total = abs(row) > np.maximum(abs(others).max(), abs(others.sum()) / 2)
        near &= ~doubles & (many_digits | as_large_as_a_total)
    if len(others) == 1:  # Equal cells may then be labels that repeat.
        return near.sum() == row.count()
    share = near.sum() / max(row.count(), 1)
    return share >= 0.5 if "sum" in statistics else share > 0.5


def _last_place(rows: pd.DataFrame | list[pd.Series]) -> np.ndarray:
    """For each column, the place of the last decimal that these rows show."""
    x = np.array(rows)
    needs_more = [~np.isclose(x, x.round(d), 1e-13, 0, equal_nan=True).all(axis=0) for d in range(12)]
    return 10.0 ** -np.sum(needs_more, axis=0)
