"""What a cell means: a number in either decimal convention, a limit such as <0.5, a missing value or text."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from gofkit.options import option

MISSING = {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null"}
NO_NUMBER = MISSING | {"none", "missing", "-", "--", "–", "—", ".", "?"}  # in text, these may be labels
SAMPLED_CELLS = 1_000  # enough to judge what a long column holds, and quick

_SIMPLE_UNIT = r"(?:[kcdmµμun]?(?:m|g|s|l|L|V|A|N|W|J|Pa|Hz|mol)|min|h|mph|in|ft|lbs?|oz|days|years)[²³]?"
UNIT = rf"%|€|°[CF]?|[Dd]eg ?[CF]|{_SIMPLE_UNIT}(?:/{_SIMPLE_UNIT})?"
_CELL = re.compile(
    r"([<>]=?|[≤≥]|)\s*([-+]?)([$£€]?)\s?(-?(?:[\d.,' ]*\d[.,]?(?:[eE][-+]?\d+)?|(?i:inf|infinity)))"
    rf"\s?({UNIT})?(\+?)"
)
_PLAIN_SIGNS = str.maketrans("−．＜＞⩽⩾’\u00a0\u202f", "-.<>≤≥'  ")
_SIDES = {"<=": "≤", ">=": "≥", "+": "≥"}
#: By decimal mark: the signs that may group thousands, and the pattern of a number.
_GROUPING = {".": "[,' ]", ",": "[.' ]"}
_NUMBER = {
    mark: re.compile(rf"[-+]?(?:[1-9]\d?\d?(?:{signs}\d{{3}})+|\d*)(?:[{mark}]\d*)?(?:[eEiI].+)?")
    for mark, signs in _GROUPING.items()
}
_TWO_READINGS = re.compile(r"[-+]?[1-9]\d?\d?[.,]\d{3}")
_LIMIT = re.compile(r"\s*(?:([<>]=?|[≤≥])\s*[-+]?\d*\.?\d+(e[-+]?\d+)?|\d*\.?\d+\+)\s*")
#: A spreadsheet's errors, approximate values, and results below an unstated detection limit.
_INEXACT = re.compile(r"#[A-Z/0]+[!?]|(?:about|approx\.?|ca\.?) [-\d.,]+|[<>] ?[A-Z]{2,4}|ND|BDL|BLQ|n\.d\.")


@lru_cache
def parts(cell: str) -> tuple[str, str, str]:
    """A cell's inequality sign, its digits and its unit. All are empty if it is text."""
    match = _CELL.fullmatch(cell if cell.isascii() else cell.translate(_PLAIN_SIGNS))
    if not match:
        return "", "", ""
    side, sign, currency, digits, unit, plus = match.groups("")
    return _SIDES.get(side or plus, side), sign + digits, currency + unit


@lru_cache
def decimal_marks(cell: str) -> list[str]:
    """Those with which the cell is a number or a limit."""
    digits = parts(cell)[1]
    return [mark for mark in ".," if digits and _NUMBER[mark].fullmatch(digits)]


@lru_cache
def is_value(cell: str) -> bool:
    """A number, a limit, or something written in place of one: (12), about 3.9, #DIV/0!"""
    return bool(decimal_marks(cell.strip("()~*?- ")) or _INEXACT.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not is_value(cell)


def decimal_mark(columns: list[Iterable[str]], sep: str) -> str:
    """The mark that most numbers show. A column of numbers like 1.234 is refused if they may be thousands."""
    shown, silent_columns = [], []
    for column in columns:
        if clear := [marks[0] for marks in map(decimal_marks, column) if len(marks) == 1]:
            shown += clear
        else:
            silent_columns.append([parts(cell)[1] for cell in column])
    mark = mode(shown or ["," if sep == ";" else "."])
    for digits in silent_columns:
        if not (marked := list(filter(_TWO_READINGS.fullmatch, digits))):
            continue
        # Whole numbers beside 1.234 suggest thousands. So does a wide range, unless commas or spaces separate
        # the cells. Values within a factor of 2, such as 74.002 and 73.995, need their decimals.
        sizes = [abs(float(each.replace(",", "."))) for each in marked]
        wide = sep not in ",; " and max(sizes) > 2 * min(sizes)
        beside_whole = mark in marked[0] and any(each.strip("0").isdigit() for each in digits)
        if beside_whole or (not shown and (wide or mark not in marked[0])):
            raise ValueError(
                f"{marked[0]!r} could hold a decimal mark or a thousands separator: "
                f"give {option('decimal', '.')} or {option('decimal', ',')}"
            )
    return mark


def typed(written: pd.DataFrame, decimal: str, missing: list[str], labels: list[str]) -> pd.DataFrame:
    """Each categorical column as numbers if at least half of its entries are, and otherwise as text.

    The table's `attrs` report each column's words, limits, and spellings (such as 01 and 1) of one number.
    """
    columns = {}
    reports: dict[str, dict] = {"strays": {}, "censored": {}, "merged_spellings": {}}
    missing_numbers = pd.to_numeric([word.replace(decimal, ".") for word in missing], errors="coerce")
    for name, column in written.items():
        if name.lower() in labels:
            column = _as_text(column, missing)
        elif column.dtype == "category":
            column = _as_numbers(column, decimal, missing, reports)
        if missing:
            column = column.mask(column.isin(missing_numbers))  # such as -999
        if column.dtype.kind == "f" and (column == column.round()).all() and column.abs().max() < 2**53:
            column = column.astype("int64")
        columns[name] = column
    table = pd.DataFrame(columns, copy=False)
    table.attrs = reports
    return table


def _as_text(written: pd.Series, missing: Collection[str]) -> pd.Series:
    texts = [np.nan if cell.lower() in missing else cell for cell in written.cat.categories.tolist()]
    return _by_row(texts, written)


def _by_row(values: Iterable[Any], written: pd.Series) -> pd.Series:
    """Each row's value, given that of each category. An empty cell has the code -1, and so gets NaN."""
    return pd.Series([*values, np.nan]).take(written.cat.codes).set_axis(written.index)


def _as_numbers(written: pd.Series, decimal: str, missing: list[str], reports: dict[str, dict]) -> pd.Series:
    """A cell that is no number in the column's unit stays as it is, and "<= 0,5 mg" becomes "≤0.5"."""
    absent = NO_NUMBER.union(missing)
    distinct = [cell for cell in written.dropna().unique().tolist() if cell.lower() not in absent]
    entries = written[written.isin(distinct)]
    sample = entries.iloc[:: 1 + len(entries) // SAMPLED_CELLS].tolist()
    if 2 * sum(map(is_value, sample)) < len(sample):
        return _as_text(written, MISSING.union(missing))
    usual_unit = mode([parts(cell)[2] for cell in sample if decimal_marks(cell)] or [""])
    # Among numbers like 1.5 and 2.25, a cell like 1,234 is a slip of the decimal mark.
    no_thousands = 2 * sum(bool(re.match(rf"-?\d?\d[{decimal}]", cell)) for cell in sample) > len(sample)
    ungrouped = str.maketrans(decimal, ".", _GROUPING[decimal])

    def read(cell: str) -> float | str:
        side, digits, unit = parts(cell)
        if not digits or not _NUMBER[decimal].fullmatch(digits):
            return cell
        number = float(digits.translate(ungrouped))
        other_unit = unit != usual_unit and (unit or (number and not side))  # 0 and limits may go without
        if other_unit or (no_thousands and abs(number) >= 1000 and _TWO_READINGS.fullmatch(digits)):
            return cell
        return f"{side}{number:.15g}" if side else number

    meanings = pd.Series(map(read, distinct), distinct)
    column = _by_row(meanings.reindex(written.cat.categories), written)
    name = written.name
    if len(repeated := meanings[meanings.duplicated()]):
        reports["merged_spellings"][name] = tuple(meanings.index[meanings == repeated.iloc[0]])
    texts = {cell: meaning for cell, meaning in meanings.items() if isinstance(meaning, str)}
    if limits := [cell for cell in texts if is_limit(texts[cell])]:
        reports["censored"][name] = f"column {name!r} holds {_listed(written, limits)}: it is censored"
    if strays := [cell for cell in texts if not is_limit(texts[cell])]:
        advice = f"correct the file, or give {option('missing', strays[0])} if it marks a missing value"
        if any(map(decimal_marks, strays)):  # Its other numbers are in doubt too, so all stay as written.
            column = _as_text(written, absent)
            advice = (
                f"write every value in the same unit and with the decimal mark {decimal!r}, "
                f"or set another with {option('decimal')}"
            )
        reports["strays"][name] = (
            f"column {name!r} holds numbers, but also {_listed(written, strays)}: {advice}"
        )
    return column


def _listed(written: pd.Series, cells: list[str]) -> str:
    found = written[written.isin(cells)]
    shown = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in found.head(3).items())
    return shown if len(found) <= 3 else f"{shown} and {len(found) - 3:,} more"


def is_limit(cell: object) -> bool:
    """Whether this is a limit with a decimal point and no unit, as `read_table` writes them."""
    return isinstance(cell, str) and bool(_LIMIT.fullmatch(cell))


def bounds(column: pd.Series, *, whole: bool = False) -> pd.DataFrame:
    """The interval in which each value of a column lies.

    Parameters
    ----------
    column : Series
        Numbers, missing values and limits with a decimal point, as `read_table` gives them.
    whole : bool
        Whether the values are counts. A limit then lies halfway between two, so that >4 and 5+ agree.

    Returns
    -------
    DataFrame
        `low` and `high`, on the column's index. They are equal for a plain number, and NaN for a missing
        value. A limit has one infinite end. Only with `whole` does < differ from ≤, or > from ≥ and 5+.

    Examples
    --------
    >>> from scipy import stats
    >>> known = bounds(pd.Series([1.5, "<0.5", None, "≥ 100"])).dropna()
    >>> print(stats.CensoredData.interval_censored(known["low"], known["high"]))
    CensoredData(3 values: 1 not censored, 1 left-censored, 1 right-censored)
    """

    def interval(cell: Any) -> tuple[float, float]:
        side, number, _ = parts(cell.strip()) if is_limit(cell) else ("", cell, "")
        try:
            value = float(number)
        except (TypeError, ValueError):
            row = (column == cell).idxmax()
            raise ValueError(f"{cell!r} in row {row} is neither a number nor a limit such as <0.5") from None
        if whole and side:
            value = np.ceil(value) - 0.5 if side in "<≥" else np.floor(value) + 0.5
        return -np.inf if side in ("<", "≤") else value, np.inf if side in (">", "≥") else value

    codes, distinct = pd.factorize(column)  # a missing value has the code -1
    intervals = np.array([*map(interval, distinct), (np.nan, np.nan)])
    return pd.DataFrame(intervals[codes], column.index, columns=["low", "high"])
