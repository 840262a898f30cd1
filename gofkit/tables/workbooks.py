"""A sheet of an xlsx workbook as tab-separated text, so that one reader serves every format."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from datetime import datetime
from itertools import chain
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl
from openpyxl.utils import get_column_letter

from gofkit.names import unknown
from gofkit.options import option
from gofkit.samples import MAX_COLUMNS, MIN_VALUES
from gofkit.tables.cells import is_number
from gofkit.tables.layout import SNIFFED_ROWS

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000  # in the rectangle that holds a sheet's values, empty cells included
SAVE_AGAIN = "open it in a spreadsheet and save it as an Excel Workbook (.xlsx) or as CSV"

Values = dict[int, list[Any]]  # by the row's number, for the rows that hold anything


def read_sheet(content: bytes, name: str | None, decimal: str | None) -> tuple[str, str | None, list[str]]:
    """The named sheet, or the first visible one with a table of numbers.

    Also returns the text's decimal mark, if that is known, and a note if there was a choice of sheets.
    """
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            has_formulas, never_calculated = _inspect(content)
            sheets = _sheets(content, formulas=False)
            if name is not None and name not in sheets:
                raise unknown("sheet", name, sheets)
            written = _sheets(content, formulas=True) if has_formulas else sheets
            tables = [title for title, sheet in written.items() if _holds_numbers(sheet)]
            chosen = name or (tables or list(sheets))[0]
            rows = _values(sheets[chosen])
            if has_formulas:
                _refuse_unsaved_formulas(written[chosen], sheets[chosen], never_calculated)
    except (zipfile.BadZipFile, zlib.error, LookupError, ParseError, OSError) as error:
        raise ValueError(f"it is not a readable xlsx workbook ({error}): {SAVE_AGAIN}") from error
    if any(isinstance(value, float) for row in rows.values() for value in row):
        decimal = decimal or "."
    others = ", ".join(repr(title) for title in tables if title != chosen)
    notes = [f"Read sheet {chosen!r}; {option('sheet')} chooses {others}."] if others and name is None else []
    return _as_tabs(rows, decimal or "."), decimal, notes


def _inspect(content: bytes) -> tuple[bool, bool]:
    """Whether the workbook has formulas, and whether its writer left them for a spreadsheet to work out."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise ValueError("the workbook is past the limit of 1 GB unpacked: save the sheet as CSV")
        parts = archive.namelist()
        book = b"".join(archive.read(part) for part in parts if part.endswith("workbook.xml"))
        if b"purl.oclc.org/ooxml" in book:
            raise ValueError(f"it is a Strict Open XML workbook, which cannot be read: {SAVE_AGAIN}")
        has_formulas = any(
            re.search(rb"[/:]f>", archive.read(part)) for part in parts if "worksheets/" in part
        )
    return has_formulas, bool(re.search(rb'fullCalcOnLoad="(1|true)"', book))


def _sheets(content: bytes, formulas: bool) -> dict[str, Any]:
    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas)
    except (TypeError, ValueError) as error:
        cause = error.__cause__ or error
        raise ValueError(f"it has invalid styles or settings ({cause}): {SAVE_AGAIN}") from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # the recorded range may be too small, or the whole grid
    return {sheet.title: sheet for sheet in book.worksheets}


def _holds_numbers(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=SNIFFED_ROWS, values_only=True)
    texts = ([str(value) for value in row if value is not None] for row in rows)
    numeric_rows = sum(any(is_number(text) or text.startswith("=") for text in row) for row in texts)
    return sheet.sheet_state == "visible" and numeric_rows >= MIN_VALUES


def _values(sheet: Any) -> Values:
    """Formatting alone, however far it reaches, makes no row or column."""
    rows = {}
    for number, row in enumerate(sheet.values, 1):
        if row and (filled := [i for i, value in enumerate(row) if value is not None]):
            rows[number] = row[: filled[-1] + 1]
            if filled[-1] >= MAX_COLUMNS:
                raise ValueError(
                    f"cell {get_column_letter(filled[-1] + 1)}{number} is past the limit of {MAX_COLUMNS:,} "
                    "columns; variables go in columns"
                )
    return rows


def _refuse_unsaved_formulas(written: Any, saved: Any, never_calculated: bool) -> None:
    """A program that writes formulas saves no value for them (openpyxl), or 0 for each (XlsxWriter)."""
    pairs = zip(chain.from_iterable(written.rows), chain.from_iterable(saved.rows), strict=True)
    results = {formula.coordinate: result for formula, result in pairs if formula.data_type == "f"}
    unsaved = [place for place, cell in results.items() if cell.value is None and cell.data_type != "str"]
    if never_calculated and all(cell.value == 0 for cell in results.values()):
        unsaved = list(results)
    if unsaved:
        more = f" (nor have {len(unsaved) - 1:,} more)" * (len(unsaved) > 1)
        raise ValueError(f"the formula in {unsaved[0]} has no saved value{more}: {SAVE_AGAIN}")


def _as_tabs(rows: Values, decimal: str) -> str:
    height, width = max(rows, default=0), max(map(len, rows.values()), default=0)
    if height * width > MAX_CELLS:
        raise ValueError(
            f"the sheet's values reach row {height:,} and column {get_column_letter(width)}, past the limit "
            f"of {MAX_CELLS:,} cells: clear any stray cell, or save the table as CSV"
        )
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number in range(1, height + 1):
        cells = [_text(value, decimal) for value in rows.get(number, [])]
        writer.writerow(cells and cells + [""] * (width - len(cells)))
    return text.getvalue()


def _text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
