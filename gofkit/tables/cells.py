"""What a cell means: a number in either decimal convention, a missing value, or text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from gofkit.options import option

MISSING = frozenset({"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null"})
NO_NUMBER = MISSING | {"none", "missing", "-", "--", "–", "—", ".", "?"}  # in text, these may be labels

SAMPLED_CELLS = 1_000  # of a column, spread over its length, to judge what it holds

_SIMPLE_UNIT = r"(?:[kcdmµμun]?(?:m|g|s|l|L|V|A|N|W|J|Pa|Hz|mol)|min|h|mph|in|ft|lbs?|oz|days|years)[²³]?"
UNIT = rf"%|€|°[CF]?|{_SIMPLE_UNIT}(?:/{_SIMPLE_UNIT})?"
_MEASUREMENT = re.compile(rf"([$£€]?)\s?(.*\d)\s?({UNIT})?")
_GROUPING = {".": ",'’ \u00a0\u202f", ",": ".'’ \u00a0\u202f"}
_NUMBER = {
    mark: re.compile(
        rf"[-+−]?(?:(?:(?:[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
    )
    for mark, marks in _GROUPING.items()
}
_TO_PYTHON = {m: str.maketrans({**dict.fromkeys(marks), m: ".", "−": "-"}) for m, marks in _GROUPING.items()}
_SPOILED = re.compile(r"#[A-Z/0]+[!?]|(?:about|approx\.?|ca\.?) [-\d.,]+")
_LIMIT = re.compile(r"([<≤⩽＜>≥⩾＞]=?)\s*(.+)|(.*\d)\+")
_UNDETECTED = re.compile(r"[<>] ?[A-Z]{2,4}|ND|BDL|BLQ|n\.d\.")  # a result, though its limit is not given
TWO_READINGS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")


def split_unit(cell: str) -> tuple[str, str]:
    parts = _MEASUREMENT.fullmatch(cell.replace("．", "."))  # the point that goes with full-width digits
    return (parts[2], parts[1] + (parts[3] or "")) if parts else (cell, "")


def split_limit(cell: str) -> tuple[str, str]:
    """How the value stands to its number, as <, ≤, >, ≥ or nothing; and the rest of the cell."""
    parts = _LIMIT.fullmatch(cell)
    if not parts:
        return "", cell
    sign = parts[1] or "≥"
    strict, inclusive = ("<", "≤") if sign[0] in "<≤⩽＜" else (">", "≥")
    return strict if sign in "<＜>＞" else inclusive, parts[2] or parts[3]


def is_number(cell: str) -> bool:
    bare = split_unit(cell)[0]
    return any(pattern.fullmatch(bare) for pattern in _NUMBER.values())


def is_value(cell: str) -> bool:
    """A number, a limit such as <0.5, or a spoiled number: (12), about 3.9, #DIV/0!"""
    return is_number(split_limit(cell)[1].strip("()~*?- ")) or bool(_SPOILED.fullmatch(cell))


def is_word(cell: str) -> bool:
    return cell.lower() not in NO_NUMBER and not is_value(cell)


def decimal_mark(columns: Iterable[Iterable[str]], usual: str) -> str:
    """The mark that the numbers show. `usual` settles 1.234 only where nothing near it suggests 1234."""
    votes: Counter[str] = Counter()
    doubtful = []
    for column in columns:
        cells = [split_unit(split_limit(cell)[1])[0] for cell in column]
        for cell in cells:
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            votes.update(marks if len(marks) == 1 else [])
        hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in cells)
        doubtful += [
            cell for cell in cells if TWO_READINGS.fullmatch(cell) and (hundreds or usual not in cell)
        ]
    if votes:
        return votes.most_common(1)[0][0]
    if doubtful:
        raise ValueError(
            f"{doubtful[0]!r} could hold a decimal mark or a thousands separator: "
            f"give {option('decimal', '.')} or {option('decimal', ',')}"
        )
    return usual


def holds_numbers(column: pd.Series, missing: Collection[str]) -> bool:
    """Whether at least half of a written column's entries are numbers. Beside numbers, "ND" counts as one."""
    sample = _sample(column, missing)
    values = sum(count for cell, count in sample.items() if is_value(cell))
    undetected = sum(count for cell, count in sample.items() if values and _UNDETECTED.fullmatch(cell))
    return 2 * (values + undetected) >= sample.total()


def as_text(column: pd.Series, missing: Collection[str]) -> pd.Series:
    """A written column as plain text, in which these words are missing."""
    return _for_each_row([np.nan if cell.lower() in missing else cell for cell in _spellings(column)], column)


def convert(column: pd.Series, decimal: str, missing: Collection[str]) -> pd.Series:
    """A written column as numbers. A cell that is no number in the column's unit stays as text.

    A limit is respelled for `censoring.bounds`: "<= 0,5 mg" becomes "≤0.5".
    """
    units: Counter[str] = Counter()
    for cell, count in _sample(column, missing).items():
        units[split_unit(split_limit(cell)[1])[1]] += count
    allowed_units = ["", *(unit for unit, _ in units.most_common(1))]

    def read(cell: str) -> float | str:
        if _is_missing(cell, missing):
            return np.nan
        side, rest = split_limit(cell)
        bare, unit = split_unit(rest)
        if unit not in allowed_units or not _NUMBER[decimal].fullmatch(bare):
            return cell
        number = float(bare.translate(_TO_PYTHON[decimal]))
        return f"{side}{number:.15g}" if side else number

    spellings = _spellings(column)
    values = [read(cell) for cell in spellings]
    numbers = np.array([np.nan if isinstance(value, str) else value for value in values])
    doubtful = [i for i in np.flatnonzero(abs(numbers) >= 1000) if TWO_READINGS.fullmatch(spellings[i])]
    if doubtful and _are_small_fractions(numbers[column.cat.codes]):  # 1,234 among 1.5 and 2.25
        for i in doubtful:
            values[i] = spellings[i]
    return _for_each_row(values, column)


def _are_small_fractions(numbers: np.ndarray) -> bool:
    """Whether these are under 100, but for fewer thousands than there are fractions."""
    rest = numbers[abs(numbers) < 1000]
    return bool((abs(rest) < 100).all() and (rest % 1 != 0).sum() > (abs(numbers) >= 1000).sum())


def _is_missing(cell: str, missing: Collection[str]) -> bool:
    return cell.lower() in NO_NUMBER or cell.lower() in missing


def _sample(column: pd.Series, missing: Collection[str]) -> Counter[str]:
    """How often each spelling occurs among some of the entries."""
    spellings, codes = _spellings(column), column.cat.codes.to_numpy()
    entries = codes[~np.array([_is_missing(cell, missing) for cell in spellings])[codes]]
    return Counter(spellings[code] for code in entries[:: max(1, len(entries) // SAMPLED_CELLS)].tolist())


def _spellings(column: pd.Series) -> list[str]:
    """By their codes. An empty cell has the code -1."""
    return [*column.cat.categories.tolist(), ""]


def _for_each_row(values: list[float | str], column: pd.Series) -> pd.Series:
    """From a value for each of the column's `_spellings`."""
    distinct = pd.Series([*values[:-1], np.nan]).array
    return pd.Series(distinct.take(column.cat.codes.to_numpy()), column.index, distinct.dtype, copy=False)
