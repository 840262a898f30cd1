"""Where the table is in a file's first rows: its separator, its names and its first row of data.

A file has titles, then the names, then any rows that hold only text where the columns hold numbers (units,
formats, questions), and then the data.
"""

import csv
import re
from collections.abc import Collection, Iterable
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from gofkit.options import option
from gofkit.tables.cells import UNIT, decimal_marks, is_value, is_word, parts

Rows = list[list[str]]

FIRST_ROWS = 200  # the layout is judged on these, which leaves room for long titles
LAST_ROWS = 9  # of those, enough to show a short table under long prose
NO_SEPARATOR = "\x1f"
_TITLE = re.compile(r'"?#|sep=|[^,;\t]*(:|, )|([^\s,;]+ ){2,}\w[^,;\t]*$')
_COMMENT = re.compile(r"#( .*)?|.*:")
_FRACTION = re.compile(r"-?\d*[.,]\d+")
#: A row of units. One letter, such as N, may be a name unless all of the row are units.
_UNITS = re.compile(rf"(^| )(?!\w\b(?!/))({UNIT})( |$)|^(# )?(({UNIT}|[(\[].*?[)\]])( |$))+$")
_IDENTIFIER = re.compile(r"(.*[ _.])?(id|no|nr|number|row|index|case|obs|run|sample|subject|name)\.?", re.I)


class Layout(NamedTuple):
    names: list[str]  # by position; empty if there is no row of names
    first_row: int  # of data, counting from 1
    width: int
    numbers: dict[int, list[str]]  # the first cells of each column of numbers, by position
    has_row_names: bool


def split(lines: Iterable[str], sep: str, count: int | None = None) -> Rows:
    rows = islice(csv.reader(lines, delimiter=sep, skipinitialspace=True), count)
    return [[cell.strip() for cell in row] for row in rows]


def separator(lines: list[str], decimal: str | None) -> str:
    """A tab if it splits most lines; otherwise the sign that does so and gives the most numbers."""
    lines = [line for line in lines if line.strip()]
    numbers = {}
    for sep in "\t;|,":
        rows = split(lines, sep)
        if _mostly([len(row) > 1 for row in rows]):
            numbers[sep] = sum(is_value(cell) for row in rows for cell in row)
    best = "\t" if "\t" in numbers else max(numbers, key=numbers.__getitem__, default=NO_SEPARATOR)
    # Each line as a letter for each of its words: n for a number, and w for any other.
    words = ["".join("wn"[is_value(word) and word[-1] != ","] for word in line.split()) for line in lines]
    spaced = _mostly(["nn" in each or (not numbers and "n" in each and each != "n") for each in words])
    if best in "\t;|":
        return " " if spaced and not numbers[best] else best
    whole = [line.strip().strip('"') for line in lines]
    body = [cell for cell in whole if not is_word(cell)]
    if 2 * len(body) <= len(whole):
        return " " if spaced else best
    # Each line reads as one number, but 1,5 and 70 175 may also be two.
    above = lines[whole.index(body[0]) - 1].strip() if whole[0] != body[0] else ""
    if best == "," and len(split([above], ",")[0]) > 1 and ", " not in above:
        return best
    if '" "' in above:  # R's names
        return " "
    for sign, name in ((",", ","), (" ", "space")):
        unsettled = not decimal and len(split([above], sign)[0]) != 1
        if unsettled and {sign in parts(cell)[1] for cell in body if decimal_marks(cell)} == {True}:
            raise ValueError(
                f"{body[0]!r} could be one number or two: give {option('decimal', ',')} for one, "
                f"or {option('sep', name)} for two"
            )
    return NO_SEPARATOR


def _mostly(lines: list[bool]) -> bool:
    return any(2 * sum(part) > len(part) for part in (lines, lines[-LAST_ROWS:]))


def find_table(
    lines: list[str], sep: str, header: int | None, missing: Collection[str], notes: list[str]
) -> Layout:
    rows, top = split(lines, sep), header or 0
    filled = [row for row in rows[top:] if any(row)]
    if not filled:
        raise ValueError("there are no rows of data")
    later = _columns(filled[len(filled) // 2 :])  # which titles do not reach
    units = {
        i: {"", *(parts(cell)[2] for cell in column)}
        for i, column in enumerate(later)
        if sum(map(is_value, column)) >= max(1, sum(map(is_word, column)))
    }  # of each column of numbers
    # Each row's count of text and of values in those columns. Over plain numbers, "24 h" and "8s" are text.
    texts, values = [], []
    for row in rows:
        cells = {i: row[i] for i in units if i < len(row)}
        foreign = sum(len(units) > 1 and parts(cell)[2] not in units[i] for i, cell in cells.items())
        texts.append(sum(map(is_word, cells.values())) + foreign)
        values.append(sum(map(is_value, cells.values())) - foreign)
    full = (
        i for i in range(top, len(rows)) if 2 * values[i] > len(units) and not _COMMENT.fullmatch(rows[i][0])
    )
    first = next(full, max(top, values.index(max(values))))
    body = [row for row in rows[first:] if any(row)]
    columns = _columns(body)

    above = [i for i in range(top - 1 if top else 0, top or first) if any(rows[i])]
    has_row_names = header != 0 and _has_row_names([rows[i] for i in above], body, sep, lines[-1])
    if has_row_names:
        header = above[-1] + 1
        notes.append("The first column has no name, so it was left out as the rows' names.")
    elif header is None and not units:
        header = 1 + max(range(len(rows)), key=lambda i: sum(map(bool, rows[i])))
    elif header is None:
        header = _row_of_names(
            lines, rows, {i: texts[i] for i in above if 2 * texts[i] >= len(units)}, len(later)
        )
        if not header and _may_be_names(columns, list(units)):
            raise ValueError(
                f"row {first + 1} ({', '.join(rows[first][:4])}) could be names or data: "
                f"give {option('header', first + 1)} for names, or {option('header', 0)} for data"
            )

    def is_data(i: int) -> bool:
        """A row with no number is data if it has no text either, or if the data hold its text too."""
        pairs = zip(rows[i], columns, strict=False)
        known = any(cell.lower() in missing or (cell and cell in column) for cell, column in pairs)
        return bool(values[i] or (any(rows[i]) and not texts[i]) or (i < first and known))

    if header:
        start = next(filter(is_data, range(header, len(rows))), header)
    else:
        start = first
        while (
            start and not texts[start - 1] and (values[start - 1] or not any(map(is_word, rows[start - 1])))
        ):
            start -= 1
        notes.append("No row of names was found, so the columns are numbered.")
    if skipped := [i + 1 for i in range(start) if any(rows[i]) and i + 1 != header]:
        advice = f" The names are from row {header}; {option('header')} chooses another."
        notes.append(left_out("titles or units", skipped) + advice * (0 < header < skipped[-1]))
    columns = _columns(rows[start:])
    names = [""] * has_row_names + _names(rows[header - 1], len(columns)) if header else []
    numbers = {i: columns[i] for i in units if i < len(columns)}
    return Layout(names, start + 1, max(len(names), len(columns)), numbers, has_row_names)


def left_out(reason: str, rows: Collection[object]) -> str:
    more = f" and {len(rows) - 10:,} more" * (len(rows) > 10)
    return f"Left out as {reason}: row {', '.join(map(str, islice(rows, 10)))}{more}."


def _columns(rows: Rows) -> Rows:
    return [list(column) for column in zip_longest(*rows, fillvalue="")]


def _row_of_names(lines: list[str], rows: Rows, texts: dict[int, int], width: int) -> int:
    """Its number, or 0. `texts` has the rows that may hold names, with their counts of text cells."""

    def rank(i: int) -> tuple:
        below = " ".join(filter(None, next(filter(any, rows[i + 1 :]))))
        over_units = bool(_UNITS.search(below)) and not any(map(is_value, below.split()))
        is_title = bool(_TITLE.match(lines[i]))
        blank_rows_above = sum(not any(row) for row in rows[:i])
        fills = sum(map(bool, rows[i])) == width
        return texts[i], over_units, not is_title, fills, blank_rows_above, i if is_title else -i

    def is_lone_title(i: int) -> bool:
        return width > 1 and not any(rows[i][1:]) and (len(rows[i]) == 1 or not any(rows[i + 1]))

    return 1 + max((i for i in texts if not is_lone_title(i)), key=rank, default=-1)


def _may_be_names(columns: Rows, numeric: list[int]) -> bool:
    """Whether the first row of these columns, which holds numbers, is unlike the rows under it."""
    row, (corner, *labels) = [columns[i][0] for i in numeric], columns[0]
    if any(map(is_word, row)) or _IDENTIFIER.fullmatch(corner) or (all(labels) and not corner):
        return True
    # A number's shape is its count of digits, and whether decimals follow: 12.75 has the shape "99.".
    shapes = [[re.sub(r"\d", "9", re.sub(r"[.,]\d+", ".", cell)) for cell in columns[i]] for i in numeric]
    unlike = all(first not in rest for first, *rest in shapes)
    counts_or_years = bool(re.fullmatch(r"0|1|0 1|1 2|((19|20)\d\d ?)+", " ".join(row)))
    if len(row) == 1:
        return unlike and counts_or_years
    evenly_spaced = len(row) > 2 and all(map(str.isdecimal, row)) and len(set(np.diff([*map(int, row)]))) == 1
    return len(set(row)) == len(row) and (unlike or counts_or_years or evenly_spaced)


def _names(row: list[str], width: int) -> list[str]:
    """Names may outnumber the cells by a leading "Data:" or "#", or by tabs that line them up."""
    names = [" ".join(name.split()) for name in row]
    real = [name for i, name in enumerate(names) if name and (i or name[-1] not in ":#")]
    return real if len(names) > width and len(real) >= width and names[0] and names[-1] else names


def _has_row_names(above: Rows, body: Rows, sep: str, line: str) -> bool:
    """R writes one name too few, over distinct row names. It quotes them by default."""
    if not above or not any(row[-1] for row in body) or max(map(len, above)) > len(names := above[-1]):
        return False
    unlikely = (
        _IDENTIFIER.fullmatch(names[0])
        or _COMMENT.fullmatch(names[0])
        or any(_FRACTION.fullmatch(row[0]) for row in body)
    )
    if line[0] != '"' and (sep != "\t" or unlikely):
        return False  # the name that is missing may be the last
    labels = {row[0] for row in body if len(row) == len(names) + 1}
    return len(labels) == len(body)
