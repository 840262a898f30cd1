"""Columns set apart by spaces, as tab-separated text.

Spaces also fall inside names, labels and prose, and a blank cell leaves no mark. So columns that line up are
cut by position. Others are split at each space, and must keep to one pattern of numbers and words.
"""

import re
from itertools import groupby, zip_longest
from statistics import mode

from gofkit.options import option
from gofkit.tables.cells import is_value, is_word
from gofkit.tables.layout import FIRST_ROWS

_QUOTED = r'"(?:[^"\\]|\\.|"")*"(?!\S)'
_WORDS = re.compile(rf"{_QUOTED}|(?:[<>≤≥]=? )?\S+")
_PHRASES = re.compile(rf"{_QUOTED}|\S+(?: \S+)*")  # set apart by two spaces or more
_NAMES = re.compile(rf"{_QUOTED}|\S+(?: [(\[][^)\]]*[)\]])?")  # with their units
_PREFIX = re.compile(r"\s*(#+|[^\s:]+:(?=\s)(?!.*:))")  # numpy.savetxt's "#", or a label such as "Data:"
_NO_CELLS = re.compile(r"|# .*|(?=[-=_+*#\s]+$).*[-=_]{3}.*")  # a blank line, a comment or a rule


def as_tabs(lines: list[str], header: int | None) -> str:
    """The same lines with tabs between their cells. Prose becomes a comment."""
    lines = [line.rstrip().expandtabs() for line in lines]
    rows, pattern = _find_rows(lines, header or 0)
    slices = _aligned_columns([lines[i] for i in rows])
    table = {}
    widths = set()  # They differ if some rows have a remark.
    for i in rows:
        cells = [lines[i][each].strip() for each in slices] if slices else _split(lines[i], pattern, i + 1)
        table[i] = "\t".join(cells)
        widths.add(len(cells))
    for i in reversed(range(rows[0])):  # up to the blank line above the names
        if not (header or lines[i]) and any(lines[i : rows[0]]):
            break
        if names := _names(lines[i], slices, widths):
            table[i] = "\t".join(names)
        elif i + 1 == header:
            raise ValueError(
                f"the names in row {header} do not match the {min(widths)} columns under them: "
                f"put quotes around a name that holds a space, or give {option('header', 0)}"
            )
    for i in range(header or min(table), rows[0]):  # Under the names, a line with a number is no prose.
        if i not in table and not _NO_CELLS.fullmatch(lines[i]) and any(map(is_value, lines[i].split())):
            table[i] = "\t".join(_split(lines[i], pattern, i + 1))
    tabbed = (table.get(i) or (line and f"# {line}") for i, line in enumerate(lines))
    return "\n".join(tabbed).replace('\\"', '""') + "\n"  # R writes \" for a quote within quotes


def _pattern(cells: list[str]) -> str:
    """A letter for each cell: w for a word, and n for a number or a missing value."""
    return "".join("w" if is_word(cell.strip('"')) else "n" for cell in cells)


def _find_rows(lines: list[str], top: int) -> tuple[list[int], str]:
    """The lines of data and their usual pattern. A table's rows follow each other, whereas prose varies."""

    def pattern(i: int) -> str:
        return _pattern(_WORDS.findall(lines[i]))

    def is_row(i: int) -> bool:
        """It begins as the others do, or it is mostly numbers, or it has as many as they have."""
        own = pattern(i)
        beginning = re.split("(?<=n)w", usual)[0]  # up to the end of the first run of numbers
        return own.startswith(beginning) or own.count("n") >= min(usual.count("n"), len(own) / 2)

    filled = [i for i in range(top, len(lines)) if not _NO_CELLS.fullmatch(lines[i])]
    runs = [(list(run), each) for each, run in groupby(filled[:FIRST_ROWS], pattern) if "n" in each]
    if not runs:
        raise ValueError("there are no rows of numbers set apart by spaces")
    longest, usual = max(runs, key=lambda run: len(run[0]))
    start = filled.index(next((run for run, each in runs if each == usual and run[1:]), longest)[0])
    end = next(k for k in range(len(filled), 0, -1) if is_row(filled[k - 1]))
    while start and is_row(filled[start - 1]):
        start -= 1
    return filled[start:end], usual


def _aligned_columns(rows: list[str]) -> list[slice]:
    """Where the columns stand, if they are padded to line up. Numbers of one width do so by accident."""
    head = rows[:FIRST_ROWS]
    if not any("  " in row for row in head):
        return []
    shapes = {re.sub(r"\S", "x", row) for row in rows}
    slices: list[slice] = []
    for match in re.finditer("x+", "".join(map(max, zip_longest(*shapes, fillvalue=" ")))):
        new = slice(*match.span())
        if slices and new.start == slices[-1].stop + 1:  # One space may lie within a few long labels.
            left, right = ([_pattern(row[each].split()[:1]) for row in head] for each in (slices[-1], new))
            if "" in left + right and "n" not in (mode(left), mode(right)):
                new = slice(slices.pop().start, new.stop)
        slices.append(new)
    cut = mode(sum(is_value(row[each]) for each in slices) for row in head)
    return slices if cut >= mode(sum(map(is_value, row.split())) for row in head) else []


def _split(line: str, pattern: str, number: int) -> list[str]:
    """A row's cells, and then any remark."""
    width = len(pattern)
    cells = line.split()  # the usual case, for speed
    if len(cells) != width or '"' in line:
        cells = _WORDS.findall(line)
    if len(cells) == width:
        return cells
    joined = [cell for words, run in groupby(cells, is_word) for cell in ([" ".join(run)] if words else run)]
    if _pattern(joined) == pattern:  # words that stand together are one label
        return joined
    if _pattern(cells[width:]).startswith("w") or (len(cells) < width and "n" not in pattern[len(cells) :]):
        return [*cells[:width], " ".join(cells[width:])]
    raise ValueError(
        f"row {number} has {len(cells)} of {width} cells, and spaces do not show which is which: "
        "write NA for a missing value, and put quotes around a cell that holds a space"
    )


def _names(line: str, slices: list[slice], widths: set[int]) -> list[str]:
    """A name for each column, after "#" if the line has a prefix. Empty if they can't be matched."""
    if not line.strip("-=_+*# "):
        return []
    if prefix := _PREFIX.match(line):
        line = line[prefix.end() :].rjust(len(line))
    for spelling in (_NAMES, _PHRASES):
        found = list(spelling.finditer(line))
        words = [x[0] for x in found]
        over = [" ".join(x[0] for x in found if x.start() < at.stop and at.start < x.end()) for at in slices]
        if len(words) in widths or list(filter(None, over)) == words:
            names = words if len(words) in widths else over
            names += [""] * (max(widths) - len(names))
            return ["#", *names] if prefix else names
    # R gives its row names no name, and a column of remarks may have none.
    words = _NAMES.findall(line)
    if prefix or len(words) + 1 not in widths:
        return []
    return words if len(widths) == 1 else [*words, "", ""]
