"""Reading a table from a file as people save it.

Workbooks (`workbooks`) and columns set apart by spaces (`spaced`) first become tab-separated text. Then
`layout` finds the table, pandas reads its rows, `cells` types each column, and `summaries` finds totals.
"""

import csv
import io
import re
import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from gofkit.names import unknown
from gofkit.options import option
from gofkit.tables import cells, layout, spaced, summaries
from gofkit.tables.cells import bounds
from gofkit.tables.workbooks import MAX_BYTES, read_sheet

__all__ = ["LayoutWarning", "StrayCellWarning", "bounds", "read_table"]

USUAL_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"]
#: Binary formats that are not read, by the suffixes of their files.
OTHER_FORMATS = {
    ".xls .xlsx": "an old or password-protected workbook",
    ".dta": "a Stata file",
    ".sav .zsav .por": "an SPSS file",
    ".sas7bdat .xpt": "a SAS file",
    ".rds .rda .rdata": "an R data file",
    ".mat .npy .pkl .parquet .feather .h5 .sqlite .gz .pdf": "a binary file",
}


class LayoutWarning(UserWarning):
    """Part of a file was left out, or its layout had to be chosen."""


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
    labels: str | Iterable[str] | None = None,
    totals: str | None = None,
    row_numbers: bool = False,
) -> pd.DataFrame:
    """Read CSV, TSV, columns set apart by spaces, a bare column of numbers, or xlsx.

    Parameters
    ----------
    path : str or Path
        The file.
    sep, decimal : str, optional
        The field separator and the decimal mark, where the file does not show them.
    header : int, optional
        The row that holds the names, counting from 1, or 0 for none.
    sheet : str, optional
        A workbook's sheet. By default, the first that holds a table of numbers.
    encoding : str
        Of a text file.
    missing : str or list of str
        More spellings of a missing value, such as "lost" or "-999".
    labels : str or list of str, optional
        Columns to keep as text, exactly as written, so that lots 1.1 and 1.10 stay apart.
    totals : {"keep", "drop"}, optional
        Keep every row, or leave out each that may be a total or a mean. By default such a row is left out
        if its label and its arithmetic agree, and otherwise the file is refused.
    row_numbers : bool
        Index the rows as a spreadsheet numbers them, so that results name the file's rows.

    Returns
    -------
    DataFrame
        What was left out, such as titles or totals, is reported in a warning and in `.attrs["notes"]`. A word
        among numbers stays, and is reported in a warning and in `.attrs["strays"]`. So is a limit such as
        "<0.5", in `.attrs["censored"]`; `gofkit.tables.bounds` turns that column into numbers.

    Raises
    ------
    ValueError
        If the file is broken or ambiguous. The message names the row, or the option that settles it.
        :doc:`files` lists what is recognised.
    """
    path = Path(path).expanduser()
    sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(sep or "", sep)
    if decimal not in (None, ".", ",") or len(sep or "") > 1 or (header or 0) < 0:
        raise ValueError("decimal must be '.' or ',', sep one character, and header a row number or 0")
    if totals not in (None, "keep", "drop"):
        raise ValueError(f"totals must be 'keep' or 'drop', not {totals!r}")
    if not path.exists():
        beside = [each.name for each in path.parent.glob("*")]
        raise FileNotFoundError(f"in {path.absolute().parent} {unknown('file', path.name, beside)}")
    missing, labels = _in_lower_case(missing), _in_lower_case(labels)
    notes: list[str] = []
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError("the file is past the limit of 1 GB")
        content = path.read_bytes()
        text: TextIO = io.TextIOWrapper(io.BytesIO(content), encoding)
        if content.startswith(b"PK\x03\x04"):  # a zip archive, as xlsx is
            text, decimal = read_sheet(content, sheet, decimal, notes)
            sep = "\t"
        written, decimal = _as_written(text, sep, decimal, header, missing, labels, notes)
        table = cells.typed(written, decimal, missing, labels)
        if rows := summaries.find(written, table, totals, notes):
            # Again, since "Total" may have stood in a column of numbers.
            table = cells.typed(written.drop(index=rows), decimal, missing, labels)
    except UnicodeError as error:
        for suffixes, kind in OTHER_FORMATS.items():
            if path.suffix.lower() in suffixes.split():
                raise ValueError(f"{path.name} is {kind}: save the table as CSV or plain xlsx") from error
        raise ValueError(
            f"{path.name} is not {encoding.removesuffix('-sig')} text: give {option('encoding', 'cp1252')} "
            f"for Excel's CSV, {option('encoding', 'utf-16')} for its Unicode text, or another encoding"
        ) from error
    except (ValueError, LookupError, csv.Error) as error:
        raise ValueError(f"{path.name}: {error}") from error
    table.attrs["notes"] = notes
    for note in notes:
        warnings.warn(f"{path.name}: {note}", LayoutWarning, stacklevel=2)
    for message in (table.attrs["censored"] | table.attrs["strays"]).values():
        warnings.warn(message, StrayCellWarning, stacklevel=2)
    return table if row_numbers else table.reset_index(drop=True)


def _in_lower_case(words: str | Iterable[str] | None) -> list[str]:
    several = words if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    return [str(word).strip().lower() for word in several if word is not None]


def _as_written(
    text: TextIO,
    sep: str | None,
    decimal: str | None,
    header: int | None,
    missing: list[str],
    labels: list[str],
    notes: list[str],
) -> tuple[pd.DataFrame, str]:
    """The rows of data under their names, indexed by their place in the file; and the decimal mark."""
    top = header or 1
    lines = list(islice(text, top + layout.FIRST_ROWS))
    if "\0" in "".join(lines):
        raise UnicodeError
    sep = written_sep = sep or layout.separator(lines[top - 1 :], decimal)
    if sep == " ":
        text, sep = io.StringIO(spaced.as_tabs([*lines, *text], header)), "\t"
        lines = list(islice(text, len(lines)))
    layout.refuse_lone_quotes(text, sep)
    found = layout.find_table(lines, sep, header, missing, notes)
    as_text = [i for i, name in enumerate(found.names) if name.lower() in labels]
    measured = [column for i, column in found.numbers.items() if i not in as_text]
    decimal = decimal or cells.decimal_mark(measured, written_sep)
    body = _read_rows(text, sep, decimal, found, as_text)
    body = _without_blank_rows(body, text, sep, notes)
    return _named(_without_prose(body, found, notes), found), decimal


def _read_rows(
    text: TextIO, sep: str, decimal: str, found: layout.Layout, as_text: list[int]
) -> pd.DataFrame:
    """Clean measurements arrive as numbers. Text, and numbers that may be labels, arrive as categories."""
    positions = range(len(found.names) + 1)  # the extra column catches a row that is too long

    def read(**options: Any) -> pd.DataFrame:
        text.seek(0)
        layout.split(text, sep, found.first_row - 1)  # to skip those rows
        options |= {"keep_default_na": False, "skipinitialspace": True, "skip_blank_lines": False}
        try:
            return pd.read_csv(text, sep=sep, decimal=decimal, names=positions, low_memory=False, **options)
        except pd.errors.ParserError as error:
            if line := re.search(r"fields in line (\d+)", str(error)):
                raise layout.too_many_cells(found.first_row + int(line[1]) - 1) from error
            raise

    for i, x in read(nrows=2 * summaries.MAX_GROUPS, na_values=USUAL_MISSING).items():
        # Whole numbers past 2**53 are left to pandas, which keeps all their digits.
        if x.dtype.kind not in "iuf" or (2 * x.nunique() <= x.count() and x.abs().max() < 2**53):
            as_text = [*as_text, i]
    missing = {i: [""] if i in as_text else USUAL_MISSING for i in positions}
    body = read(dtype=dict.fromkeys(as_text, object), na_values=missing)
    body.index = pd.RangeIndex(found.first_row, found.first_row + len(body), name="row")
    for i, column in body.select_dtypes(exclude="number").items():
        codes, distinct = pd.factorize(column)  # a missing cell has the code -1, and so takes the last text
        texts = np.array([str(cell).strip() or None for cell in distinct.tolist()] + [None])
        body[i] = pd.Categorical(texts, pd.Series(texts).dropna().unique())[codes]
    return body


def _without_blank_rows(body: pd.DataFrame, text: TextIO, sep: str, notes: list[str]) -> pd.DataFrame:
    """A row of NA counts as missing values and a blank row does not, but pandas has read both as NaN."""
    empty = set(body.index[body.isna().all(axis=1)])
    text.seek(0)
    rows = enumerate(islice(csv.reader(text, delimiter=sep), max(empty, default=0)), 1)
    if blank := [row for row, record in rows if row in empty and not "".join(record).strip()]:
        notes.append(f"Blank rows left out: {len(blank):,}.")
    return body.drop(index=blank)


def _without_prose(body: pd.DataFrame, found: layout.Layout, notes: list[str]) -> pd.DataFrame:
    """Prose fills only the first cell of its row. It is a comment, or a footnote under the table."""
    if body[0].dtype != "category":
        return body
    in_place_of_a_number = 0 in found.numbers and len(found.names) > 1
    footnote = re.compile(r"# |\S+ \D" if in_place_of_a_number else r"# |[*†]|.*\w: ")
    lone = body[0][body.iloc[:, 1:].isna().all(axis=1)]
    sentences = lone[lone.isin(filter(footnote.match, lone.dropna().unique().tolist()))]
    last_of_table = body.index.drop(sentences.index).max()
    if rows := [row for row, cell in sentences.items() if row > last_of_table or cell.startswith("# ")]:
        notes.append(layout.left_out("comments or footnotes", rows))
    return body.drop(index=rows)


def _named(body: pd.DataFrame, found: layout.Layout) -> pd.DataFrame:
    """The columns that have a name or hold something, each under a name of its own."""
    if row := body[len(found.names)].first_valid_index():
        raise layout.too_many_cells(row)
    columns: dict[str, pd.Series] = {}
    for i, name in enumerate(found.names):
        holds_row_names = found.has_row_names and i == 0
        if not holds_row_names and (name or body[i].notna().any()):
            place = f"column {len(columns) + 1}"
            columns[f"{name} ({place})" if name in columns else name or place] = body[i]
    return pd.DataFrame(columns, copy=False)
