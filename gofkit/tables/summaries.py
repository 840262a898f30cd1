"""Rows that sum up a table and are no part of it: known by their label, or by their arithmetic."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gofkit.tables.cells import is_word
from gofkit.tables.layout import SNIFFED_ROWS

LABELLED_ROWS = 15  # under the table, searched for a label
UNLABELLED_ROWS = 4  # under the table, searched by arithmetic: room for a total, a mean and an SD
FEWEST_ROWS = 4  # above an unlabelled summary. Among fewer, one value is often the sum of the others.
#: The most that the chance of so close an agreement may be. A sum that stays in is a gross outlier, whereas a
#: mean does little harm, so a sum is left out on less evidence.
COINCIDENCE = {"sum": 1e-3, "mean": 1e-4, "SD": 1e-4}
COMMON = 0.05  # On a coarse scale so many real values equal the rounded mean that it is no evidence.
NEVER_SEEN = 0.1  # rows, that stand in for none when a share is estimated
MAX_SUBTOTALS = 2_000

_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median):?", re.I)
_STATISTIC = re.compile(
    r"(min|max|minimum|maximum|range|count|n|sd|sem?|cv|variance|std|st\w*\.? ?(dev|err).*):?", re.I
)
_SUBTOTAL = re.compile(r"\b(sub)?totals?\b", re.I)


class _Match(NamedTuple):
    chance: float  # that real values would agree as closely
    kind: str


def find(written: pd.DataFrame, typed: pd.DataFrame, notes: list[str]) -> list[int]:
    """The numbers of the summary rows, which are noted. `typed` is the same table as `written`."""
    found = _labelled(written)
    columns = [_numbers(column) for _, column in typed.items()]
    numbers = pd.DataFrame({i: x for i, x in enumerate(columns) if x is not None}, typed.index, copy=False)
    if len(skipped := numbers.index[numbers.isna().all(axis=1)].union(list(found))):
        numbers = numbers.drop(index=skipped)
    if subtotals := _subtotals(written, numbers):
        numbers = numbers.drop(index=list(subtotals))
    found |= subtotals | _unlabelled(written, numbers, notes)
    rows = sorted(found)
    notes += [f"Left out as a summary: row {row} ({found[row]})." for row in rows[:LABELLED_ROWS]]
    if len(rows) > LABELLED_ROWS:
        notes.append(f"Left out as summaries: {len(rows) - LABELLED_ROWS:,} more rows.")
    return rows


def _labelled(body: pd.DataFrame) -> dict[int, str]:
    """The totals and means under a table. A label that recurs is a category, and Max may be a name."""
    found: dict[int, str] = {}
    for row, entries in body.iloc[1:].tail(LABELLED_ROWS)[::-1].iterrows():
        filled = entries.dropna().map(str)
        words = filled[filled.map(is_word).astype(bool)]
        if len(words) == len(filled):  # a footnote
            continue
        if len(words) != 1 or not (_SUMMARY.fullmatch(words.iloc[0]) or _STATISTIC.fullmatch(words.iloc[0])):
            break
        if (body[words.index[0]] == words.iloc[0]).sum() > 1:
            break
        found[row] = words.iloc[0]
    return found if any(map(_SUMMARY.fullmatch, found.values())) else {}


def _numbers(column: pd.Series) -> np.ndarray | None:
    """The numbers of a column that a summary could sum up: not text, and not a row counter."""
    if column.dtype.kind not in "iuf":
        if pd.api.types.infer_dtype(column) not in ("mixed", "floating"):
            return None
        column = pd.to_numeric(column, errors="coerce")
    x = column.to_numpy(float)
    if np.isinf(x).any():
        x = np.where(np.isinf(x), np.nan, x)
    start = pd.Series(x[:SNIFFED_ROWS]).dropna()
    return None if len(start) > FEWEST_ROWS and (np.diff(start) == 1).all() else x


def _subtotals(written: pd.DataFrame, table: pd.DataFrame) -> dict[int, str]:
    """Rows such as "North total" that add up the rows since the last one, or all the rows."""
    labels: dict[int, str] = {}
    for _, column in written.select_dtypes("category").items():
        if named := [*filter(_SUBTOTAL.search, column.cat.categories.tolist())]:
            labels |= column[column.isin(named)].to_dict()
    rows = sorted(row for row in labels if row in table.index)
    if not rows or len(rows) > min(MAX_SUBTOTALS, len(table) / 2):
        return {}
    rest = table.drop(index=rows)
    sums, counts = rest.sum().to_numpy(), rest.count().to_numpy()
    steps = np.array([_step(column.dropna().to_numpy()) for _, column in table.items()])
    found = {}
    for before, row in zip([0, *rows], rows, strict=False):
        block, cells = rest.loc[before:row].to_numpy(), table.loc[row].to_numpy()
        totals = [(sums, counts)] + [(np.nansum(block, axis=0), len(block))] * (len(block) > 0)
        agreeing = max((abs(cells - total) <= _slack(steps, n, total)).sum() for total, n in totals)
        if 2 * agreeing >= np.isfinite(cells).sum():
            found[row] = labels[row]
    # "Total protein" among other analytes adds up now and then; real subtotals nearly always do.
    return found if 2 * len(found) > len(rows) else {}


def _unlabelled(written: pd.DataFrame, table: pd.DataFrame, notes: list[str]) -> dict[int, str]:
    """The last rows, or else the first, if they agree with a summary of the others beyond coincidence."""
    if len(rows := table.index) <= FEWEST_ROWS:
        return {}
    columns = {i: column.dropna() for i, column in table.items()}
    # A row stands out if it follows a blank row, or has a blank cell where the others have none.
    after_blank_row = pd.Series(np.diff(written.index, prepend=written.index[0]) > 1, written.index)
    blanks = pd.concat([written.isna(), after_blank_row], axis=1, ignore_index=True)
    rarity = (blanks.sum() - 1 + NEVER_SEEN) / len(blanks)

    def match(row: int, others: slice) -> _Match:
        cells = table.loc[row].dropna()
        chance, kind = _row_match([_chances(x, columns[i].loc[others].to_numpy()) for i, x in cells.items()])
        return _Match(chance * min([1, *rarity[blanks.loc[row]]]), kind)

    ends = range(max(FEWEST_ROWS, len(rows) - UNLABELLED_ROWS), len(rows))
    last = [(rows[end:], slice(rows[end - 1]), "above") for end in ends]
    for candidates, others, side in [*last, (rows[:1], slice(rows[1], None), "below")]:
        found: dict[int, str] = {}
        for row in candidates:
            chance, kind = match(row, others)
            if kind and chance < COINCIDENCE[kind] and (found or kind != "SD"):  # an SD never stands alone
                found[row] = f"the {kind} of the rows {side}"
            elif not found:
                if kind == "sum" and row == rows[-1]:
                    notes.append(
                        f"Row {row} was kept, though it may be the sum of the rows above. "
                        "If it is, delete it or label it Total."
                    )
                break
        if found:
            return found
    return {}


def _row_match(chances: list[dict[str, float]]) -> _Match:
    """The summary that at least half of a row's cells agree with. Its kind is empty if there is none."""
    matches = [_Match(1, "")]
    for kind in COINCIDENCE:
        agreeing = [each[kind] for each in chances if each.get(kind, 1) < COMMON]
        differing = sum(kind not in each for each in chances)
        if len(agreeing) >= max(1, differing):
            ways = math.comb(len(agreeing) + differing, differing)  # any of the columns might have agreed
            matches.append(_Match(ways * math.prod(agreeing), kind))
    return min(matches)


def _chances(cell: float, column: np.ndarray) -> dict[str, float]:
    """For each summary of the column that this cell equals, how often a real value would come as close."""
    if len(column) < FEWEST_ROWS:
        return {}
    total, step = column.sum(), _step(column)
    mean = total / len(column)
    sd = np.linalg.norm(column - mean) / np.sqrt(len(column) - 1)
    own_step = min(step, _step(np.array([cell])))
    # Real values are taken to follow Student's t with 3 degrees of freedom, whose tails are heavy.
    scale = max(sd, step)
    density = 2 / (np.pi * np.sqrt(3) * scale * (1 + ((cell - mean) / scale) ** 2 / 3) ** 2)
    chances = {
        kind: density * own_step
        for kind, value in (("mean", mean), ("SD", sd))
        if abs(cell - value) <= own_step / 2 + 1e-9 * abs(value)
    }
    if abs(cell - total) <= _slack(step, len(column), total) and not _doubles(cell, column):
        chances["sum"] = density * (2 * abs(cell - total) + step)
    return chances


def _doubles(cell: float, column: np.ndarray) -> bool:
    """Whether the cell tops a series of doses that double, which nearly add up to it."""
    top = np.r_[np.sort(column)[-2:], cell]
    return np.allclose(top[1:], 2 * top[:-1], rtol=0.01, atol=0)


def _slack(step: Any, n: Any, total: Any) -> np.ndarray:
    """A sheet adds unrounded values and saves rounded ones: this is 3.5 SD of the difference.

    Whole numbers are more often exact, so they are given at most 1% of their total.
    """
    rounding = np.where(step < 1, step * np.sqrt(n), np.minimum(np.sqrt(n), 0.01 * abs(total)))
    return rounding + 1e-9 * abs(total)


def _step(values: np.ndarray) -> float:
    """The place of the last decimal that these values show."""
    shown = values[:SNIFFED_ROWS]
    places = (d for d in range(12) if np.allclose(shown, shown.round(d), rtol=1e-13, atol=0))
    return 10.0 ** -next(places, 12)
