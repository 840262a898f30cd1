"""From text to a typed table, read by pandas and numbered as a spreadsheet numbers its rows."""

import csv
import io
import re
from itertools import islice
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd

from gofkit.options import option
from gofkit.samples import MAX_COLUMNS
from gofkit.tables import cells, layout, spaced, summaries

_USUAL_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"]


class Options(NamedTuple):
    """Those of `read_table`. The words are in lower case."""

    sep: str | None
    decimal: str | None
    header: int | None
    totals: str | None
    missing: list[str]
    labels: list[str]


def parse(text: TextIO, options: Options, notes: list[str]) -> pd.DataFrame:
    top = options.header or 0
    lines = list(islice(text, layout.FIRST_ROWS + top))
    if any("\0" in line for line in lines):
        raise UnicodeError
    sep = written_sep = options.sep or layout.separator(lines[max(0, top - 1) :], options.decimal)
    if sep == " ":
        text, sep = io.StringIO(spaced.as_tabs([*lines, *text], options.header)), "\t"
        lines = list(islice(text, len(lines)))
    _refuse_lone_quotes(text, sep)
    if (width := max(map(len, layout.split(lines[-1:], sep)), default=0)) > MAX_COLUMNS:
        raise ValueError(f"{width:,} columns is past the limit of {MAX_COLUMNS:,}; variables go in columns")
    found = layout.find_table(lines, sep, options.header, options.missing, notes)
    labels = [i for i, name in enumerate(found.names) if name.lower() in options.labels]
    measured = [column for i, column in found.numbers.items() if i not in labels]
    decimal = options.decimal or cells.decimal_mark(measured, written_sep)

    written = _named(_without_prose(_read_rows(text, sep, decimal, found, labels), found, notes), found)
    table, converted = _typed(written, decimal, options)
    if rows := summaries.find(written, table, options.totals, notes):
        written = written.drop(index=rows)
        table, converted = _typed(written, decimal, options)  # "Total" may have stood in a column of numbers
    table.attrs = {"notes": notes} | _irregular_cells(written[converted], table, decimal)
    return table


def _read_rows(text: TextIO, sep: str, decimal: str, found: layout.Layout, labels: list[int]) -> pd.DataFrame:
    """Clean measurements arrive as numbers. Text and numbers that repeat arrive as written, as categories."""
    positions = range(found.width + 1)  # the extra column catches a row that is too long

    def read(**options: Any) -> pd.DataFrame:
        text.seek(0)
        layout.split(text, sep, found.first_row - 1)  # to skip those rows
        options |= {"keep_default_na": False, "skipinitialspace": True, "skip_blank_lines": False}
        try:
            return pd.read_csv(text, sep=sep, decimal=decimal, names=positions, low_memory=False, **options)
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise _too_many_cells(found.first_row + int(line[1]) - 1) from error
            if line := re.search(r"string starting at row (\d+)", str(error)):
                raise _lone_quote(found.first_row + int(line[1])) from error
            raise

    for i, x in read(nrows=2 * summaries.MAX_GROUPS, na_values=_USUAL_MISSING).items():
        # Whole numbers past 2**53 are left to pandas, which keeps all their digits.
        if x.dtype == "str" or (
            x.dtype.kind in "if" and 2 * x.nunique() <= x.count() and x.abs().max() < 2**53
        ):
            labels = [*labels, i]
    missing = {i: [""] if i in labels else _USUAL_MISSING for i in positions}
    body = read(dtype=dict.fromkeys(labels, object), na_values=missing)
    body.index = pd.RangeIndex(found.first_row, found.first_row + len(body), name="row")
    for i, column in body.select_dtypes(exclude="number").items():
        codes, distinct = pd.factorize(column)  # a missing cell has the code -1
        merged, texts = pd.factorize(
            np.array([*(str(cell).strip() or None for cell in distinct.tolist()), None], object)
        )
        body[i] = pd.Categorical.from_codes(merged[codes], pd.Index(texts, dtype=object))
    # A row of NA counts as missing values and a blank row does not, but both are NaN by now.
    empty = set(body.index[body.isna().all(axis=1)])
    text.seek(0)
    rows = enumerate(islice(csv.reader(text, delimiter=sep), max(empty, default=0)), 1)
    return body.drop(index=[row for row, record in rows if row in empty and not "".join(record).strip()])


def _without_prose(body: pd.DataFrame, found: layout.Layout, notes: list[str]) -> pd.DataFrame:
    """Prose fills only the first cell of its row. It is a comment, or a footnote under the table."""
    if body.empty:
        raise ValueError("there are no rows of data")
    if blank := body.index[-1] - body.index[0] + 1 - len(body):
        notes.append(f"Blank rows left out: {blank:,}.")
    if body[0].dtype != "category":
        return body
    lone = body[0][body.iloc[:, 1:].isna().all(axis=1)]
    prose = re.compile(r"# |\S+ \D" if 0 in found.numbers and found.width > 1 else r"# |[*†]|.*\w: ")
    sentences = lone[lone.isin([*filter(prose.match, lone.dropna().unique())])]
    at_end = pd.Series(body.index.isin(sentences.index), body.index)[::-1].cummin()
    if rows := [row for row, cell in sentences.items() if at_end[row] or cell.startswith("# ")]:
        notes.append(layout.left_out("comments or footnotes", rows))
    return body.drop(index=rows) if rows else body


def _named(body: pd.DataFrame, found: layout.Layout) -> pd.DataFrame:
    """The columns that have a name or hold something, each under a name of its own."""
    if len(long := body.iloc[:, len(found.names) or found.width :].dropna(how="all")):
        raise _too_many_cells(long.index[0])
    columns: dict[str, pd.Series] = {}
    for i in range(found.has_row_names, found.width):
        name = found.names[i] if i < len(found.names) else ""
        if name or body[i].notna().any():
            place = f"column {len(columns) + 1}"
            columns[f"{name} ({place})" if name in columns else name or place] = body[i]
    return pd.DataFrame(columns, body.index, copy=False)


def _typed(written: pd.DataFrame, decimal: str, options: Options) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names of the categorical columns that turned out to hold numbers."""
    missing_numbers = pd.to_numeric([word.replace(decimal, ".") for word in options.missing], errors="coerce")
    columns, converted = {}, []
    for name, column in written.items():
        if name.lower() in options.labels:
            column = cells.as_text(column, options.missing)
        elif column.dtype == "category":
            column, holds_numbers = cells.typed(column, decimal, options.missing)
            converted += [name] * holds_numbers
        if options.missing:
            column = column.mask(column.isin(missing_numbers))  # such as -999
        if column.dtype.kind == "f" and (column == column.round()).all() and column.abs().max() < 2**53:
            column = column.astype("int64")
        columns[name] = column
    return pd.DataFrame(columns, written.index, copy=False), converted


def _irregular_cells(converted: pd.DataFrame, table: pd.DataFrame, decimal: str) -> dict[str, dict]:
    """By column of numbers: its words, its limits, and the spellings, such as 01 and 1, of one number."""
    found: dict[str, dict] = {"strays": {}, "censored": {}, "merged_spellings": {}}
    for name, written in converted.items():
        column = table[name]
        distinct = column[~written.duplicated()].dropna()
        if len(repeated := distinct[distinct.duplicated()]):
            found["merged_spellings"][name] = tuple(written[distinct.index[distinct == repeated.iloc[0]]])
        texts = [cell for cell in distinct.tolist() if isinstance(cell, str)]
        limits = [*filter(cells.is_limit, texts)]
        if limits:
            found["censored"][name] = (
                f"column {name!r} holds {_listed(written[column.isin(limits)])}: it is censored"
            )
        if len(texts) > len(limits):
            strays = written[column.isin(set(texts) - set(limits))]
            found["strays"][name] = (
                f"column {name!r} holds numbers, but also {_listed(strays)}: {_advice(strays, decimal)}"
            )
            if any(map(cells.decimal_marks, strays.unique())):  # Its other numbers are in doubt too.
                table[name] = written.astype("str").where(column.notna())
    return found


def _listed(found: pd.Series) -> str:
    shown = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in found.head(3).items())
    return shown + f" and {len(found) - 3:,} more" * (len(found) > 3)


def _advice(strays: pd.Series, decimal: str) -> str:
    row, cell = int(strays.index[0]), strays.iloc[0]
    if marks := cells.decimal_marks(cell):
        misjudged = f"; if that is so already, give {option('decimal', marks[0])}" * (decimal not in marks)
        return f"write every value in the same unit and with the same decimal mark{misjudged}"
    names = f", or {option('header', row)} if that row holds the names" * strays.name.startswith("column ")
    return f"correct the file, or give {option('missing', cell)} if it marks a missing value{names}"


def _refuse_lone_quotes(text: TextIO, sep: str) -> None:
    """Two ditto marks are valid CSV for one long cell, which swallows everything between them."""
    text.seek(0)
    if not any('"' in chunk for chunk in iter(lambda: text.read(1 << 20), "")):
        return
    text.seek(0)
    reader = csv.reader(text, delimiter=sep, skipinitialspace=True)
    row = lines_read = width = 0
    try:
        for row, record in enumerate(reader, 1):
            spans_lines = reader.line_num > lines_read + 1
            if (spans_lines and _holds_rows(record, sep)) or (len(record) < width and sep in record):
                raise _lone_quote(row)
            lines_read, width = reader.line_num, max(width, len(record))
    except csv.Error as error:  # a cell past the csv module's limit of 128 KB
        raise _lone_quote(row + 1) from error


def _holds_rows(record: list[str], sep: str) -> bool:
    """Whether the lines of this record are rows in their own right, unlike those of a long note."""
    lines = sep.join(record).split("\n")
    inside = (part for cell in record if "\n" in cell for part in re.split(f"[\n{re.escape(sep)}]", cell))
    return all(line.count(sep) + 1 >= len(record) for line in lines if line) and any(
        map(cells.is_value, inside)
    )


def _lone_quote(row: int) -> ValueError:
    return ValueError(
        f"a quote opens in row {row} and does not close in its cell, so it would swallow the cells after it: "
        'remove the lone ", or write it as """"'
    )


def _too_many_cells(row: int) -> ValueError:
    return ValueError(
        f"row {row} has more cells than there are names: look for a missing name or for a separator inside "
        f"a value, or give {option('sep')} or {option('header')} if the layout was misjudged"
    )
