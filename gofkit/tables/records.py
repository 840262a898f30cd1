"""The rows of a table, read by pandas and numbered as a spreadsheet numbers them."""

import csv
import re
from collections.abc import Collection
from itertools import islice
from typing import Any, TextIO

import numpy as np
import pandas as pd

from gofkit.options import option
from gofkit.tables import cells, layout

MAX_LABELS = 2_000  # a column with more distinct values cannot form groups
_USUAL_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"]


def read(text: TextIO, sep: str, decimal: str, table: layout.Table, labels: Collection[int]) -> pd.DataFrame:
    """Clean measurements arrive as numbers, and the other columns as written. Blank rows are left out.

    A written column is categorical, so that each spelling is looked at once, however long the file is.
    """
    positions = range(table.width + 1)  # the spare column catches a row that is too long
    options: dict[str, Any] = {"sep": sep, "decimal": decimal, "names": positions}
    start = _read_csv(text, table.first_row, nrows=2 * MAX_LABELS, na_values=_USUAL_MISSING, **options)
    written = [i for i in positions if i in labels or _may_be_labels(start[i].dropna())]
    missing = {i: [""] if i in written else _USUAL_MISSING for i in positions}
    body = _read_csv(
        text, table.first_row, dtype=dict.fromkeys(written, object), na_values=missing, **options
    )
    for i, column in body.items():
        if column.dtype.kind not in "iuf":
            body[i] = _stripped(column)
    # A row of NA counts as missing values and a blank row does not, but both are NaN by now.
    empty = set(body.index[body.isna().all(axis=1)])
    text.seek(0)
    rows = enumerate(islice(csv.reader(text, delimiter=sep), max(empty, default=0)), 1)
    return body.drop(index=[row for row, record in rows if row in empty and not "".join(record).strip()])


def _may_be_labels(column: pd.Series) -> bool:
    """Text, or numbers that repeat. Those past 2**53 are left to pandas, which keeps all their digits."""
    if column.dtype.kind not in "iuf":
        return pd.api.types.is_string_dtype(column)
    return column.abs().max() < 2**53 and 2 * column.nunique() <= len(column)


def _read_csv(text: TextIO, first_row: int, **options: Any) -> pd.DataFrame:
    text.seek(0)
    layout.split(text, options["sep"], first_row - 1)  # to skip those rows
    try:
        body = pd.read_csv(
            text,
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **options,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise too_many_cells(first_row + int(line[1]) - 1) from error
        if line := re.search(r"string starting at row (\d+)", str(error)):
            raise _lone_quote(first_row + int(line[1])) from error
        raise
    body.index = pd.RangeIndex(first_row, first_row + len(body), name="row")
    return body


def _stripped(column: pd.Series) -> pd.Categorical:
    codes, distinct = pd.factorize(column)  # a missing cell has the code -1, and so gets the last text
    texts = np.array([*(str(cell).strip() or None for cell in distinct.tolist()), None], object)
    merged_codes, spellings = pd.factorize(texts)
    return pd.Categorical.from_codes(merged_codes[codes], pd.Index(spellings, dtype=object))


def refuse_lone_quotes(text: TextIO, sep: str) -> None:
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
    full_lines = sum(line.count(sep) + 1 >= len(record) for line in lines)
    inside = (part for cell in record if "\n" in cell for part in cell.replace("\n", sep).split(sep))
    return full_lines > 1 and any(cells.is_number(part.strip()) for part in inside)


def _lone_quote(row: int) -> ValueError:
    return ValueError(
        f"a quote opens in row {row} and does not close in its cell, so it would swallow the cells after it: "
        'remove the lone ", or write it as """"'
    )


def too_many_cells(row: int) -> ValueError:
    return ValueError(
        f"row {row} has more cells than there are names: look for a separator inside a value, "
        f"or give {option('sep')} or {option('header')}"
    )
