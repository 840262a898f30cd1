"""Reading a table from a file as people save it."""

import csv
import io
import re
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from gofkit.samples import MAX_COLUMNS
from gofkit.tables import cells, layout

MAX_BYTES = 1_000_000_000
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average|avg|median):?", re.I)
_STATISTIC = re.compile(
    r"(min|max|minimum|maximum|range|count|n|sd|sem?|cv|variance|std|st\w*\.? ?(dev|err).*):?", re.I
)


class StrayCellWarning(UserWarning):
    """A column of numbers holds something else too."""


def read_table(
    path: str | Path,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8-sig",
    missing: str | Iterable[str] = (),
    row_numbers: bool = False,
) -> pd.DataFrame:
    """Read CSV, TSV, a bare column of numbers or xlsx. An ambiguous file raises ValueError.

    Args:
        sep, decimal: The field separator and the decimal mark, where the file does not show them.
        header: The row that holds the names, counting from 1, or 0 for none.
        sheet: A workbook's sheet. By default, the first that holds a table of numbers.
        missing: More spellings of a missing value, such as "lost" or "-999".
        row_numbers: Index the rows as a spreadsheet numbers them, so that results name the file's rows.

    Returns:
        `.attrs["notes"]` says what was left out, such as titles or a row of totals. A word in a column of
        numbers stays where it is, and is reported in a warning and in `.attrs["strays"]`.
    """
    path = Path(path).expanduser()
    missing = [str(word).strip().lower() for word in ([missing] if isinstance(missing, str) else missing)]
    sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(sep or "", sep)
    if decimal not in (None, ".", ",") or (sep and len(sep) > 1) or (header or 0) < 0:
        raise ValueError("decimal must be '.' or ',', sep one character, and header a row number or 0")
    if not path.exists():
        raise FileNotFoundError(f"there is no file {path}")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("the file is past the limit of 1 GB")
        content = path.read_bytes()
        notes: list[str] = []
        if content.startswith(b"PK\x03\x04"):
            from gofkit.tables.workbooks import sheet_text

            content, notes = sheet_text(content, sheet, decimal or ".")
            sep, encoding = "\t", "utf-8"
        elif path.suffix.lower() in (".xls", ".xlsx") and b"\0" in content[:100]:
            raise ValueError("it is an old or password-protected workbook: save it as plain xlsx or CSV")
        table = _parse(io.TextIOWrapper(io.BytesIO(content), encoding), sep, decimal, header, missing, notes)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text: give --encoding, such as cp1252 for "
            "Excel's CSV or utf-16 for its Unicode text (encoding= in Python)"
        ) from error
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from error
    for message in table.attrs["strays"].values():
        warnings.warn(message, StrayCellWarning, stacklevel=2)
    return table if row_numbers else table.reset_index(drop=True)


def _parse(
    text: io.TextIOWrapper,
    sep: str | None,
    decimal: str | None,
    header: int | None,
    missing: list[str],
    notes: list[str],
) -> pd.DataFrame:
    lines = list(islice(text, layout.SNIFFED_ROWS + (header or 0)))
    if any("\0" in line for line in lines):
        raise UnicodeError
    sep = sep or layout.separator(lines, decimal)
    head = layout.split(lines, sep, len(lines))
    width = max(map(len, head), default=0)
    if width > MAX_COLUMNS:
        raise ValueError(f"{width:,} columns is past the limit of {MAX_COLUMNS:,}; variables go in columns")
    if not any(map(any, head[header or 0 :])):
        raise ValueError("there are no rows of data")
    numeric = layout.numeric_columns(head[header or 0 :])
    header = layout.find_header(head, numeric) if header is None else header
    names = head[header - 1] if header else []
    if sep == " " and names[:1] == ["#"]:  # as numpy.savetxt writes them
        names = names[1:]
    if header:
        start = header + any(map(layout.is_units, head[header : header + 1]))
    else:
        start = next((i for i, row in enumerate(head) if any(map(cells.is_value, row))), 0)
        while start and not any(map(cells.is_word, head[start - 1])):
            start -= 1
        notes.append("No row of names was found, so the columns are numbered.")
    if skipped := [str(i + 1) for i, row in enumerate(head[:start]) if any(row) and i + 1 != header]:
        notes.append(f"Left out as titles or units: row {', '.join(skipped)}.")
    columns = ([row[i] for row in head[start:] if i < len(row)] for i in numeric)
    decimal = decimal or cells.decimal_mark(columns, usual="," if sep == ";" else ".")

    body = _body(text, sep, decimal, width, start + 1)
    if body.empty:
        raise ValueError("there are no rows of data")
    if len(long := body.iloc[:, len(names) or width :].dropna(how="all")):
        raise _too_many_cells(long.index[0])
    body = _without_summaries(body, notes)
    if blank := body.index[-1] - body.index[0] + 1 - len(body):
        notes.append(f"Blank rows left out: {blank:,}.")

    table: dict[str, pd.Series] = {}
    strays = {}
    for i, column in body.items():
        name = " ".join(names[i].split()) if i < len(names) else ""
        if not name and column.isna().all():
            continue
        name = name or f"column {len(table) + 1}"
        name = f"{name} (column {len(table) + 1})" if name in table else name
        table[name], odd = _typed(column, decimal, missing)
        if len(odd):
            strays[name] = _describe_strays(name, odd, first=odd.index[0] <= start + 5)
    frame = pd.DataFrame(table, copy=False)
    frame.attrs = {"notes": notes, "strays": strays}
    return frame


def _body(text: io.TextIOWrapper, sep: str, decimal: str, width: int, first_row: int) -> pd.DataFrame:
    """Clean columns arrive as numbers, and the others as stripped text."""
    text.seek(0)
    layout.split(text, sep, first_row - 1)
    try:
        body = pd.read_csv(
            text,
            sep=sep,
            names=range(width + 1),
            decimal=decimal,
            keep_default_na=False,
            na_values=["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_many_cells(first_row + int(line[1]) - 1) from error
        if line := re.search(r"string starting at row (\d+)", str(error)):
            raise ValueError(f"a quote opens in row {first_row + int(line[1])} and never closes") from error
        raise
    body.index = pd.RangeIndex(first_row, first_row + len(body), name="row")
    for i, column in body.items():
        if column.dtype.kind not in "iuf":
            codes, distinct = pd.factorize(column)
            stripped = np.array([*(str(cell).strip() or None for cell in distinct.tolist()), None], object)
            body[i] = pd.Series(stripped[codes], body.index, dtype=object)
    empty = set(body.index[body.isna().all(axis=1)])
    text.seek(0)  # A row of NA counts as missing values and a blank row does not, but both are NaN by now.
    records = enumerate(islice(csv.reader(text, delimiter=sep), max(empty, default=0)), 1)
    return body.drop(index=[row for row, record in records if row in empty and not "".join(record).strip()])


def _too_many_cells(row: int) -> ValueError:
    return ValueError(
        f"row {row} has more cells than there are names: look for a separator inside a value, "
        "or give --sep or --header (sep= or header= in Python)"
    )


def _without_summaries(body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop the totals and means under a table. A label that recurs is a category, and Max may be a name."""
    found: dict[int, str] = {}
    for row, entries in body.iloc[1:].tail(15)[::-1].iterrows():
        filled = entries.dropna().map(str)
        words = filled[filled.map(cells.is_word).astype(bool)]
        if len(words) == len(filled):  # a footnote
            continue
        if len(words) != 1 or not (_SUMMARY.fullmatch(words.iloc[0]) or _STATISTIC.fullmatch(words.iloc[0])):
            break
        if (body[words.index[0]] == words.iloc[0]).sum() > 1:
            break
        found = {row: words.iloc[0]} | found
    if not any(map(_SUMMARY.fullmatch, found.values())):
        return body
    notes += [f"Left out as a summary: row {row} ({label})." for row, label in found.items()]
    return body.drop(index=list(found))


def _typed(column: pd.Series, decimal: str, missing: list[str]) -> tuple[pd.Series, pd.Series]:
    strays = column[:0]
    if column.dtype == object:
        column, strays = cells.convert(column.fillna(""), decimal, missing)
    if column.dtype.kind in "iuf":
        codes = pd.to_numeric(pd.Series([word.replace(decimal, ".") for word in missing]), errors="coerce")
        column = column.mask(column.isin(codes)) if missing else column
        if column.abs().max() < 2**53 and (column == column.round()).all():
            column = column.astype("int64")
    return column, strays


def _describe_strays(name: str, strays: pd.Series, first: bool) -> str:
    shown = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in strays.head(3).items())
    more = f" and {len(strays) - 3:,} more" if len(strays) > 3 else ""
    options = "--missing WORD if it marks a missing value"
    if cells.is_number(strays.iloc[0]):
        options = "--decimal if the decimal mark was misjudged"
    elif first:
        options += f", or --header {strays.index[0]} if that row holds the names"
    return f"column {name!r} holds numbers, but also {shown}{more}: correct the file, or give {options}"
