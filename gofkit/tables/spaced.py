"""Columns set apart by spaces, as tab-separated text.

Spaces also fall inside names, remarks and prose, and a blank cell leaves no mark. So the table is known by
the commonest pattern of numbers and words in a line, and an odd line is settled by where its cells stand.
"""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise

from gofkit.options import option
from gofkit.tables.cells import is_value, is_word
from gofkit.tables.layout import SNIFFED_ROWS, is_units
from gofkit.tables.records import too_many_cells

_QUOTED = r'"(?:[^"\\]|\\.|"")*"(?!\S)'
_WORDS = re.compile(rf"{_QUOTED}|(?:[<>≤≥]=? )?\S+")
_PHRASES = re.compile(rf"{_QUOTED}|\S+(?: \S+)*")  # set apart by two spaces or more
_NAMES = re.compile(rf"{_QUOTED}|\S+(?: [(\[][^)\]]*[)\]])?")  # with their units
_PREFIX = re.compile(r"\s*(#+|[^\s:]+:(?=\s)(?!.*:))")  # numpy.savetxt's "#", or a label such as "Data:"
_RULE = re.compile(r"[-=_+*#\s]*[-=_]{3}[-=_+*#\s]*")

Span = tuple[int, int]


@dataclass(frozen=True)
class _Columns:
    cell: re.Pattern[str]
    numeric: tuple[bool, ...]  # of each column
    spans: list[Span]  # where each column stands on the line; empty unless they are lined up

    def split(self, line: str) -> list[str]:
        """Words that stand together are one label, if that gives the line the table's pattern."""
        cells = [_unquoted(cell) for cell in self.cell.findall(line)]
        if len(cells) <= len(self.numeric):
            return cells
        runs = [[" ".join(run)] if words else list(run) for words, run in groupby(cells, is_word)]
        joined = [cell for run in runs for cell in run]
        return joined if tuple(not is_word(cell) for cell in joined) == self.numeric else cells

    def fits(self, line: str) -> bool:
        """Whether the line has numbers where the table has them, and no words there."""
        cells = (self.place(line) if self.spans else None) or self.split(line)
        measured = [cell for cell, numeric in zip(cells, self.numeric, strict=False) if numeric]
        return bool(measured) and not any(map(is_word, measured)) and not _RULE.fullmatch(line)

    def place(self, line: str, cell: re.Pattern[str] | None = None) -> list[str] | None:
        """The cells under each column and then a remark, or None if they do not line up."""
        cells = [""] * len(self.spans)
        for match in (cell or self.cell).finditer(line):
            if match.start() > self.spans[-1][1]:
                return [*cells, line[match.start() :].strip()]
            under = [
                i for i, (start, end) in enumerate(self.spans) if match.start() < end and start < match.end()
            ]
            if len(under) != 1 or cells[under[0]]:
                return None
            cells[under[0]] = _unquoted(match[0])
        return cells


def as_tabs(lines: list[str], header: int | None, notes: list[str]) -> tuple[str, int | None]:
    """The same lines with tabs between their cells and the prose blanked, and the row of names."""
    lines = [line.rstrip().expandtabs() for line in lines]
    sniffed = lines[header or 0 :][:SNIFFED_ROWS]
    columns = _find_columns(sniffed)
    start = header or _first_row(sniffed, columns)
    end = next(
        (i + 1 for i in range(len(lines) - 1, start - 1, -1) if _is_row(lines[i], columns)), len(lines)
    )
    body, widths = [], set()
    for number, line in enumerate(lines[start:end], start + 1):
        cells = _cells(line, columns, number)
        body.append(_tabbed(cells) if '"' in line else "\t".join(cells))
        if cells:
            widths.add(len(cells) - (not cells[-1]))
    has_remarks = len(widths) > 1

    above = [i for i in range(start) if lines[i] and not _RULE.fullmatch(lines[i])]
    candidates = [i for i in above if not is_units(columns.split(lines[i]))]
    row = header or (candidates[-1] + 1 if candidates and header is None else 0)
    names = _names(lines[row - 1], columns, has_remarks) if 0 < row <= len(lines) else None
    if names and not header and 2 * sum(map(is_word, names)) <= sum(map(bool, names)):
        names = None
    if header and not names:
        raise ValueError(
            f"the names in row {header} do not match the {len(columns.numeric)} columns under them: "
            f"put quotes around a name that holds a space, or give {option('header', 0)}"
        )
    top = [""] * start
    if names:
        top[row - 1] = _tabbed(names + [""] * (max(widths) - len(names) if has_remarks else 0))
    prose = [i + 1 for i in above if not top[i]] + [i + 1 for i in range(end, len(lines)) if lines[i]]
    if prose:
        listed = ", ".join(map(str, prose)) if len(prose) <= 10 else f"{prose[0]} and {len(prose) - 1} more"
        notes.append(f"Left out as titles, units or prose: row {listed}.")
    return "\n".join([*top, *body, ""]), row if names else header


def _find_columns(lines: list[str]) -> _Columns:
    """By words, unless phrases give more lines one pattern, as when some labels hold a space."""
    options = []
    for cell in (_WORDS, _PHRASES):
        rows = {i: list(cell.finditer(line)) for i, line in enumerate(lines) if not _RULE.fullmatch(line)}
        patterns = {i: tuple(not is_word(_unquoted(each[0])) for each in row) for i, row in rows.items()}
        if numeric := _table_pattern([pattern for pattern in patterns.values() if pattern]):
            regular = [[each.span() for each in rows[i]] for i in rows if patterns[i] == numeric]
            options.append((len(regular) * sum(numeric), _Columns(cell, numeric, _spans(regular))))
    if not options:
        raise ValueError("there are no rows of numbers set apart by spaces")
    return max(options, key=lambda option: option[0])[1]


def _table_pattern(patterns: list[tuple[bool, ...]]) -> tuple[bool, ...]:
    """The commonest pattern among the lines whose numbers stand alike for longest, remarks aside."""

    def places(pattern: tuple[bool, ...]) -> tuple[int, ...]:
        return tuple(i for i, numeric in enumerate(pattern) if numeric)

    scores: Counter[tuple[int, ...]] = Counter()
    for where, run in groupby(patterns, places):
        scores[where] += len(list(run)) ** 2 * bool(where)  # a table's rows follow each other; prose varies
    best = max(scores, key=scores.__getitem__, default=())
    return Counter(each for each in patterns if places(each) == best).most_common(1)[0][0] if best else ()


def _spans(rows: list[list[Span]]) -> list[Span]:
    """Numbers of one width line up by accident, so columns count as lined up only if padded."""
    spans = [(min(s for s, _ in column), max(e for _, e in column)) for column in zip(*rows, strict=True)]
    apart = all(left[1] < right[0] for left, right in pairwise(spans))
    padded = any(right[0] - left[1] > 1 for row in rows for left, right in pairwise(row))
    return spans if apart and padded else []


def _is_row(line: str, columns: _Columns) -> bool:
    """A row of data, though perhaps with a stray word in it."""
    cells = columns.split(line)
    measured = [cell for cell, numeric in zip(cells, columns.numeric, strict=False) if numeric]
    return columns.fits(line) or (len(cells) == len(columns.numeric) and any(map(is_value, measured)))


def _first_row(lines: list[str], columns: _Columns) -> int:
    """The start from which rows most outweigh other lines. A few numbers in the prose do not begin it."""

    def weight(line: str) -> float:
        if not line or line.startswith("#"):
            return -0.25  # a table may hold a few blank lines and comments
        if columns.fits(line):
            return 1
        if _is_row(line, columns):
            return 0.25  # with a stray word
        return -1 if len(columns.split(line)) == len(columns.numeric) else -2  # names, or else prose

    totals = list(accumulate(map(weight, reversed(lines))))[::-1]
    return totals.index(max(totals))


def _cells(line: str, columns: _Columns, number: int) -> list[str]:
    plain = columns.cell is _WORDS and '"' not in line
    width = len(columns.numeric)
    if plain and len(cells := line.split()) == width and not columns.spans:
        return cells
    if not line or line.startswith("# ") or _RULE.fullmatch(line):
        return []
    cells = columns.split(line)
    if len(cells) == width and not is_word(cells[-1]):
        return cells
    if placed := columns.spans and columns.place(line):
        cells = placed
    if len(cells) > width and is_value(columns.split(cells[width])[0]):
        raise too_many_cells(number)
    if len(cells) < width and any(columns.numeric[len(cells) :]) and any(map(is_value, cells)):
        raise ValueError(
            f"row {number} has {len(cells)} of {width} cells, and spaces do not show which are missing: "
            "write NA for a missing value"
        )
    return cells[:width] + [" ".join(cells[width:])] * (len(cells) > width)


def _tabbed(cells: list[str]) -> str:
    return "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells)


def _names(line: str, columns: _Columns, has_remarks: bool) -> list[str] | None:
    """A name for each column, or None if the line does not say which name is whose."""
    if prefix := _PREFIX.match(line):
        line = " " * prefix.end() + line[prefix.end() :]
    width = len(columns.numeric)
    if columns.spans and (placed := columns.place(line, _PHRASES)) and all(placed[1:]):
        return placed
    words, phrases = ([_unquoted(name) for name in each.findall(line)] for each in (_NAMES, _PHRASES))
    for names in (words, phrases):
        if len(names) == width:
            return names
    if has_remarks:
        with_remark = len(words) == width + 1 and not columns.spans
        without_remark = 0 < len(words) < width and not any(columns.numeric[len(words) :])
        return words if with_remark or without_remark else None
    return words if len(words) == width - 1 and not prefix else None  # R's, if `layout` finds row names


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').replace('\\"', '"') if is_quoted else cell
