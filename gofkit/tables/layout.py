"""Where the table is in a file's first rows: its separator, its names and its first row of data."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from gofkit.options import option
from gofkit.tables.cells import UNIT, is_number, is_value, is_word, split_unit

Rows = list[list[str]]

SNIFFED_ROWS = 200
LAST_ROWS = 9  # enough to show a short table under long prose
NO_SEPARATOR = "\x1f"
_TITLE = re.compile(r"#.+|sep=.?|.*:.*")
_IDENTIFIER = re.compile(r"(.*[ _.])?(id|no|nr|number|row|index|case|obs|run|sample|subject|name)\.?", re.I)
_UNITS = re.compile(rf"|-|[(\[].*[)\]]|{UNIT}")


@dataclass(frozen=True)
class Table:
    names: list[str]  # by position; empty if there is no row of names
    first_row: int  # of data, counting from 1
    width: int
    numbers: dict[int, list[str]]  # the first cells of each numeric column, by position
    has_row_names: bool


def find_table(lines: list[str], sep: str, header: int | None, notes: list[str]) -> Table:
    head = split(lines, sep, len(lines))
    if not any(map(any, head[header or 0 :])):
        raise ValueError("there are no rows of data")
    numeric = numeric_columns(head[header or 0 :])
    header = find_header(head, numeric) if header is None else header
    names = [" ".join(name.split()) for name in head[header - 1]] if header else []
    if header:
        start = header + any(map(is_units, head[header : header + 1]))
    else:
        start = next((i for i, row in enumerate(head) if any(map(is_value, row))), 0)
        while start and not any(map(is_word, head[start - 1])):
            start -= 1
        notes.append("No row of names was found, so the columns are numbered.")
    if skipped := [str(i + 1) for i, row in enumerate(head[:start]) if any(row) and i + 1 != header]:
        notes.append(f"Left out as titles or units: row {', '.join(skipped)}.")
    rows = [row for row in head[start:] if any(row)]
    names = _without_padding(names, max(map(len, rows), default=0))
    has_row_names = _has_row_names(names, rows, sep, quoted=all(line[0] in '"\n' for line in lines[start:]))
    if has_row_names:
        names = ["", *names]
        notes.append("The first column has no name, so it was left out as the rows' names.")
    numbers = {i: [row[i] for row in rows if i < len(row)] for i in numeric}
    return Table(names, start + 1, max(map(len, [names, *rows])), numbers, has_row_names)


def _without_padding(names: list[str], width: int) -> list[str]:
    """Names may outnumber every row's cells by a leading "Data:" or "#", or by tabs that line them up."""
    if len(names) <= width:
        return names
    real = [name for i, name in enumerate(names) if name and (i or name[-1] not in ":#")]
    return real if len(real) == width and names[0] and names[-1] else names


def _has_row_names(names: list[str], rows: Rows, sep: str, quoted: bool) -> bool:
    """R writes one name too few, over distinct row names. It quotes them by default."""
    if not names or not rows:
        return False
    if not quoted and (sep != "\t" or _IDENTIFIER.fullmatch(names[0])):
        return False  # the name that is missing may be the last
    if any(len(row) != len(names) + 1 or not row[-1] for row in rows):
        return False
    first = [row[0] for row in rows]
    return len(set(first)) == len(first) and all(cell.isdigit() or not is_value(cell) for cell in first)


def split(lines: Iterable[str], sep: str, count: int = SNIFFED_ROWS) -> Rows:
    rows = islice(csv.reader(lines, delimiter=sep, skipinitialspace=True), count)
    return [[cell.strip() for cell in row] for row in rows]


def separator(lines: list[str], decimal: str | None) -> str:
    lines = [line for line in lines if line.strip()]
    numbers = {}
    for sep in "\t;|,":
        rows = split(lines, sep)
        if any(2 * sum(len(row) > 1 for row in part) > len(part) for part in (rows, rows[-LAST_ROWS:])):
            numbers[sep] = sum(is_number(cell) for row in rows for cell in row)
    best = "\t" if "\t" in numbers else max(numbers, key=numbers.__getitem__, default=NO_SEPARATOR)
    if best in "\t;|":
        return best if numbers[best] or not _spaced_rows(lines, least=2) else " "

    whole = [row[0] for row in split(lines, NO_SEPARATOR)]
    body = [cell for cell in whole if not is_word(cell)]
    if 2 * len(body) <= len(whole):
        return " " if _spaced_rows(lines, least=2 if best == "," else 1) else best
    # Each line reads as one number, but 1,5 may also be two.
    above = lines[whole.index(body[0]) - 1].strip() if whole[0] != body[0] else ""
    if best == "," and len(split([above], ",")[0]) > 1 and ", " not in above:
        return best
    for mark, name in ((",", ","), (" ", "space")):
        unsettled = not decimal and len(split([above], mark)[0]) != 1
        if unsettled and {mark in split_unit(cell)[0] for cell in body if is_number(cell)} == {True}:
            raise ValueError(
                f"{body[0]!r} could be one number or two: give {option('decimal', ',')} for one, "
                f"or {option('sep', name)} for two"
            )
    return NO_SEPARATOR


def _spaced_rows(lines: list[str], least: int) -> bool:
    """Whether most lines, or most of the last, have this many numbers in a row that only spaces set apart."""

    def spaced(line: str) -> bool:
        marks = "".join("n" if is_number(word) and word[-1] != "," else "w" for word in line.split())
        return len(marks) > 1 and "n" * least in marks

    return any(2 * sum(map(spaced, part)) > len(part) for part in (lines, lines[-LAST_ROWS:]))


def numeric_columns(rows: Rows) -> list[int]:
    """Judged on the later rows, which titles do not reach."""
    filled = [row for row in rows if any(row)]
    body = filled[len(filled) // 2 :]
    found = []
    for i in range(max(map(len, body), default=0)):
        cells = [row[i] for row in body if i < len(row)]
        if sum(map(is_value, cells)) >= max(1, sum(map(is_word, cells))):
            found.append(i)
    return found


def find_header(rows: Rows, numeric: list[int]) -> int:
    """The number of the row of names, counting from 1, or 0 if there is none."""
    if not numeric:
        return 1 + max(range(len(rows)), key=lambda i: sum(map(bool, rows[i])))
    cells = [[row[i] for i in numeric if i < len(row)] for row in rows]
    counts = [sum(map(is_value, row)) for row in cells]
    first = next((i for i, count in enumerate(counts) if 2 * count > len(numeric)), counts.index(max(counts)))
    words = [sum(map(is_word, row)) for row in cells[:first]]
    for i in range(first):
        if sum(map(bool, rows[i])) == 1 < sum(map(bool, rows[first])) and not any(rows[i + 1]):
            words[i] = 0  # a lone title, set apart
    if 2 * max(words, default=0) < len(numeric):
        _refuse_numeric_names(cells[first], cells[first + 1 :], first + 1)
        return 0
    best = max(range(first), key=lambda i: (words[i], i))
    # Of two rows of words the upper holds the names, unless it reads as a title. The lower is then reported.
    while best and words[best - 1] == words[best] and not _is_title(rows[best - 1], rows[best]):
        best -= 1
    return best + 1


def is_units(row: list[str]) -> bool:
    return any(map(is_word, row)) and all(_UNITS.fullmatch(cell) for cell in row)


def _is_title(row: list[str], below: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    sentence = len(filled) == 1 and len(re.findall(r"(?:^| )\w", filled[0])) > 2 and not is_units(below)
    return sentence or len(filled) < sum(map(bool, below)) or bool(_TITLE.fullmatch(filled[0]))


def _refuse_numeric_names(row: list[str], below: Rows, number: int) -> None:
    counting = row in ([str(i + start) for i in range(len(row))] for start in (0, 1))
    years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in row) and row == sorted(set(row))
    if (counting or years) and (len(row) > 1 or not any(cell.isdigit() for r in below for cell in r)):
        raise ValueError(
            f"row {number} ({', '.join(row[:4])}) could be names or data: "
            f"give {option('header', number)} for names, or {option('header', 0)} for data"
        )
