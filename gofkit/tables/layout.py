"""Where the table is in a file's first rows: its separator, its names and its first row of data.

A file has titles, then the names, then any rows that hold only text where the columns hold numbers (units,
formats, questions), and then the data.
"""

import csv
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice, zip_longest
from typing import NamedTuple, TextIO

import numpy as np
import pandas as pd

from gofkit.options import option
from gofkit.samples import MAX_COLUMNS
from gofkit.tables.cells import UNIT, decimal_marks, is_value, is_word, parts

Rows = list[list[str]]

FIRST_ROWS = 200  # the layout is judged on these, which leaves room for long titles
LAST_ROWS = 9  # of those, enough to show a short table under long prose
NO_SEPARATOR = "\x1f"
_TITLE = re.compile(r'"?#|sep=|[^,;\t]*(:|, )|([^\s,;|]+ ){2,}\w[^,;|\t]*$')
_COMMENT = re.compile(r"#( .*)?|.*:")
_FRACTION = re.compile(r"-?\d*[.,]\d+")
#: A row of units. One letter, such as N, may be a name unless all of the row are units.
_UNITS = re.compile(rf"(^| )(?!\w\b(?!/))({UNIT})( |$)|^(# )?(({UNIT}|[(\[].*?[)\]])( |$))+$")
_IDENTIFIER = re.compile(r"(.*[ _.])?(id|no|nr|number|row|index|case|obs|run|sample|subject|name)\.?", re.I)


class Layout(NamedTuple):
    names: list[str]  # one for each column; empty where the file gives none
    first_row: int  # of data, counting from 1
    numbers: dict[int, Iterable[str]]  # the first cells of each column of numbers, by position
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
    # A line has an n for each number and a w for each word. Spaces may separate two numbers or, if no other
    # sign splits the lines, a number from a word.
    spaced_row = "nn" if numbers else "nn|nw|wn"
    kinds = ["".join("n" if is_value(x) and x[-1] != "," else "w" for x in line.split()) for line in lines]
    spaced = _mostly([bool(re.search(spaced_row, each)) for each in kinds])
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
            mark = (decimal_marks(body[0]) or ",")[-1]
            raise ValueError(
                f"{body[0]!r} could be one number or several: give {option('decimal', mark)} for one, "
                f"or {option('sep', name)} for several"
            )
    return NO_SEPARATOR


def _mostly(lines: list[bool]) -> bool:
    return any(2 * sum(part) > len(part) for part in (lines, lines[-LAST_ROWS:]))


def find_table(
    lines: list[str], sep: str, header: int | None, missing: Collection[str], notes: list[str]
) -> Layout:
    """`header` is the number of the row of names, 0 for none, or None to find it. Indices count from 0."""
    rows = split(lines, sep)
    filled = [i for i, row in enumerate(rows) if any(row)]
    below = [i for i in filled if i >= (header or 0)]
    if not below:
        raise ValueError("there are no rows of data")
    if (width := len(rows[-1])) > MAX_COLUMNS:
        raise ValueError(f"{width:,} columns is past the limit of {MAX_COLUMNS:,}; variables go in columns")
    cells = np.array(list(zip_longest(*rows, fillvalue="")), object).T
    numeric, values, texts = _count_cells(cells, later=below[len(below) // 2 :])
    # `first` is surely data, though rows with missing values may come before it.
    full = [i for i in below if 2 * values[i] > len(numeric) and not _COMMENT.fullmatch(rows[i][0])]
    # A line written as a title, such as "Yields, 2020", is data only if the last row is written so too.
    full = [i for i in full if not _TITLE.match(lines[i]) or _TITLE.match(lines[full[-1]])]
    widest = max(below, key=lambda i: sum(map(bool, rows[i])))  # holds the names, if there are no numbers
    sure = full or [i for i in below if (values[i] if numeric else i > widest)]
    if not sure:
        raise ValueError("there are no rows of data")
    first = sure[0]
    body = [rows[i] for i in below if i >= first]
    width = max(map(len, body))

    above = [header - 1] if header else [i for i in filled if i < first]
    has_row_names = header != 0 and _has_row_names([rows[i] for i in above], body, sep, lines[-1])
    names_row = header or 0
    if has_row_names:
        names_row = above[-1] + 1
        notes.append("The first column has no name, so it was left out as the rows' names.")
    elif header is None:
        worded = {i: texts[i] for i in above if 2 * texts[i] >= len(numeric) and 2 * values[i] <= texts[i]}
        names_row = _row_of_names(lines, rows, worded, width)

    def is_data(i: int) -> bool:
        """Text in place of numbers is data if it marks missing values, or if the rows below resemble it."""
        no_text = values[i] or not texts[i]
        if not names_row:  # Titles may hold numbers, or fill only a column of text.
            is_title = _COMMENT.fullmatch(rows[i][0]) or (is_word(rows[i][0]) and not any(rows[i][1:]))
            return no_text and not is_title
        recurs = (_shapes(cells[i]) == _shapes(cells[first:])) & (cells[i] != "")
        return no_text or recurs.any() or any(cell.lower() in missing for cell in rows[i])

    start = next((i for i in filled if names_row <= i < first and is_data(i)), first)
    if names_row:
        names = _names(rows[names_row - 1], width)
    elif header is None and numeric and _may_be_names(cells[start:], numeric):
        raise ValueError(
            f"row {start + 1} ({', '.join(rows[start][:4])}) could be names or data: "
            f"give {option('header', start + 1)} for names, or {option('header', 0)} for data"
        )
    else:
        names = [""] * width
        notes.append("No row of names was found, so the columns are numbered.")
    if skipped := [i + 1 for i in filled if i < start and i + 1 != names_row]:
        notes.append(left_out(f"titles or units ({option('header')} chooses the row of names)", skipped))
    if has_row_names:
        names.insert(0, "")
    for i in range(start, len(rows)):
        if any(rows[i][len(names) :]):
            raise too_many_cells(i + 1)
    names += [""] * (width - len(names))  # for separators at the end of each row
    return Layout(names, start + 1, {i: cells[start:, i] for i in numeric}, has_row_names)


def _count_cells(cells: np.ndarray, later: list[int]) -> tuple[list[int], np.ndarray, np.ndarray]:
    """The columns of numbers, judged on rows that titles do not reach, and each row's counts in them."""
    values, words = np.vectorize(is_value)(cells), np.vectorize(is_word)(cells)
    numeric = np.flatnonzero(values[later].sum(axis=0) >= words[later].sum(axis=0).clip(1)).tolist()
    # Over plain numbers, "24 h" and "8s" are text. In a lone column they may be a value in another unit.
    has_unit = np.vectorize(lambda cell: bool(parts(cell)[2]))(cells)
    texts = words | (has_unit & ~has_unit[later].any(axis=0) & (len(numeric) > 1))
    return numeric, (values & ~texts)[:, numeric].sum(axis=1), texts[:, numeric].sum(axis=1)


def left_out(reason: str, rows: Collection[object]) -> str:
    more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    return f"Left out as {reason}: row {', '.join(map(str, islice(rows, 10)))}{more}."


def _row_of_names(lines: list[str], rows: Rows, texts: dict[int, int], width: int) -> int:
    """Its number, or 0. `texts` has the rows that may hold names, with their counts of text cells."""

    def rank(i: int) -> tuple:
        """Higher is better, and each part only breaks the ties of those before it."""
        below = " ".join(filter(None, next(filter(any, rows[i + 1 :]))))
        over_units = bool(_UNITS.search(below)) and not any(map(is_value, below.split()))
        is_title = bool(_TITLE.match(lines[i]))
        blank_rows_above = sum(not any(row) for row in rows[:i])
        fills = sum(map(bool, rows[i])) == width
        return texts[i], over_units, not is_title, fills, blank_rows_above, i if is_title else -i

    def is_lone_title(i: int) -> bool:
        return width > 1 and not any(rows[i][1:]) and (len(rows[i]) == 1 or not any(rows[i + 1]))

    return 1 + max((i for i in texts if not is_lone_title(i)), key=rank, default=-1)


def _shapes(cells: np.ndarray) -> np.ndarray:
    """Each digit becomes 9 and decimals are dropped, so 12.75 has the shape "99." and S01 the shape "S99"."""
    return np.vectorize(lambda cell: re.sub(r"\d", "9", re.sub(r"[.,]\d+", ".", cell)), [object])(cells)


def _may_be_names(cells: np.ndarray, numeric: list[int]) -> bool:
    """Whether a first row that holds numbers is unlike the rows under it."""
    row = cells[0, numeric]
    shapes = _shapes(cells)
    unlike = (shapes[0] != shapes[1:]).all(axis=0)
    if any(map(is_word, row)) or (unlike[0] and (not cells[0, 0] or _IDENTIFIER.fullmatch(cells[0, 0]))):
        return True
    counts_or_years = bool(re.fullmatch(r"0|1|0 1|1 2|((19|20)\d\d ?)+", " ".join(row)))
    under_a_name = unlike[0] and is_word(cells[0, 0])
    if len(row) == 1:
        return unlike[numeric[0]] and (counts_or_years or under_a_name)
    steps = np.diff(pd.to_numeric(row, errors="coerce").astype(float))
    evenly_spaced = len(row) > 2 and np.allclose(steps, steps[0])
    rising = under_a_name and (steps > 0).all()
    return steps.all() and (unlike[numeric].all() or counts_or_years or evenly_spaced or rising)


def _names(row: list[str], width: int) -> list[str]:
    """Names may outnumber the cells by a leading "Data:" or "#", or by tabs that line them up."""
    names = [" ".join(name.split()) for name in row]
    real = [name for i, name in enumerate(names) if name and (i or name[-1] not in ":#")]
    return real if len(names) > width and len(real) >= width and names[0] and names[-1] else names


def _has_row_names(above: Rows, body: Rows, sep: str, line: str) -> bool:
    """R writes one name too few, over distinct row names. It quotes them by default."""
    if not above:
        return False
    names = above[-1]
    labels = {row[0] for row in body if len(row) == len(names) + 1}
    if len(labels) < len(body) or max(map(len, above)) > len(names) or not any(row[-1] for row in body):
        return False
    # Without quotes, the name that is missing may be the last.
    first_is_named = _IDENTIFIER.fullmatch(names[0]) or _COMMENT.fullmatch(names[0])
    return line[0] == '"' or (
        sep == "\t" and not first_is_named and not any(map(_FRACTION.fullmatch, labels))
    )


def too_many_cells(row: int) -> ValueError:
    return ValueError(
        f"row {row} has more cells than there are names: look for a missing name or for a separator inside "
        f"a value, or give {option('sep')} or {option('header')} if the layout was misjudged"
    )


def refuse_lone_quotes(text: TextIO, sep: str) -> None:
    """Two ditto marks are valid CSV for one long cell, which swallows everything between them."""
    text.seek(0)
    if '"' not in text.read():
        return
    text.seek(0)
    reader = csv.reader(text, delimiter=sep, skipinitialspace=True)
    row, lines_read, width = 1, 0, 0
    with suppress(csv.Error):  # A cell past the csv module's limit of 128 KB has swallowed rows too.
        for record in reader:
            spans_lines = reader.line_num > lines_read + 1
            if (spans_lines and _holds_rows(record, sep)) or (len(record) < width and sep in record):
                break
            row += 1
            lines_read = reader.line_num
            width = max(width, len(record))
        else:
            return
    raise ValueError(
        f"a quote opens in row {row} and does not close in its cell, so it would swallow the cells after it: "
        'remove the lone ", or write it as """"'
    )


def _holds_rows(record: list[str], sep: str) -> bool:
    """Whether the lines of this record are rows in their own right, unlike those of a long note."""
    lines = sep.join(record).splitlines()
    inside = sep.join(cell for cell in record if "\n" in cell).replace("\n", sep).split(sep)
    return all(line.count(sep) + 1 >= len(record) for line in lines if line) and any(map(is_value, inside))
