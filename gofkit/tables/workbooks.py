"""A sheet of an xlsx workbook as tab-separated text, so that one reader serves every format."""

import csv
import io
import warnings
import zipfile
import zlib
from itertools import chain
from typing import Any, TextIO
from xml.etree.ElementTree import ParseError

from gofkit.names import unknown
from gofkit.options import option
from gofkit.samples import MAX_COLUMNS, MIN_VALUES
from gofkit.tables.cells import is_value
from gofkit.tables.layout import FIRST_ROWS

MAX_BYTES = 1_000_000_000  # of a file, or of a workbook once unpacked; reading takes several times as much
MAX_CELLS = 50_000_000  # in the rectangle that holds a sheet's values; about as many as 1 GB of CSV holds
SAVE_AGAIN = "open it in a spreadsheet and save it as an Excel Workbook (.xlsx) or as CSV"


def read_sheet(
    content: bytes, name: str | None, decimal: str | None, notes: list[str]
) -> tuple[TextIO, str | None]:
    """The named sheet, or the first visible one with a table of numbers; and its decimal mark, if known."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            sheets = _sheets(content, saved_values=False)
            if name is None:
                tables = [title for title, sheet in sheets.items() if _holds_numbers(sheet)]
                name = (tables or list(sheets))[0]
                if len(tables) > 1:
                    notes.append(f"Read sheet {name!r}; {option('sheet')} chooses among {tables}.")
            if name not in sheets:
                raise unknown("sheet", name, sheets)
            rows = _values(sheets[name])
            if any(map(_is_formula, chain(*rows))):
                saved = _sheets(content, saved_values=True)[name]
                _refuse_unsaved_formulas(rows, saved)
                rows = _values(saved)
            if not rows:  # as openpyxl reads Strict Open XML
                raise zipfile.BadZipFile
    except (zipfile.BadZipFile, zlib.error, LookupError, ParseError, OSError, TypeError) as error:
        raise ValueError(
            "it is not a readable xlsx workbook. It may be empty or damaged, have invalid styles, or be in "
            f"the ODS or Strict Open XML format: {SAVE_AGAIN}"
        ) from error
    if any(isinstance(value, float) for value in chain(*rows)):
        decimal = decimal or "."
    text = io.StringIO(newline=None)
    width = max(map(len, rows))
    cells = ([_text(value, decimal) for value in row] + [""] * (width - len(row)) for row in rows)
    csv.writer(text, delimiter="\t").writerows(cells)
    text.seek(0)
    return text, decimal


def _sheets(content: bytes, saved_values: bool) -> dict[str, Any]:
    """By title. A formula's cell holds either its text or its saved value."""
    import openpyxl  # slow to load

    if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()) > MAX_BYTES:
        raise ValueError("the workbook is past the limit of 1 GB unpacked: save the sheet as CSV")
    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=saved_values)
    except ValueError as error:
        raise zipfile.BadZipFile from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # the recorded range may be too small, or the whole grid
    return {sheet.title: sheet for sheet in book.worksheets}


def _is_formula(value: object) -> bool:
    """openpyxl gives a plain formula as text, and an array formula as an object with its range."""
    return value.startswith("=") if isinstance(value, str) else hasattr(value, "ref")


def _holds_numbers(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=FIRST_ROWS, values_only=True)
    numeric_rows = sum(any(is_value(str(value)) or _is_formula(value) for value in row) for row in rows)
    return sheet.sheet_state == "visible" and numeric_rows >= MIN_VALUES


def _values(sheet: Any) -> list[tuple]:
    """The rows up to the last value. Formatting alone, however far it reaches, makes no row or column."""
    rows: list[tuple] = []
    width = 0
    for number, row in enumerate(sheet.values, 1):
        if row and (filled := [i for i, value in enumerate(row, 1) if value is not None]):
            rows += [()] * (number - len(rows) - 1) + [row[: filled[-1]]]
            width = max(width, filled[-1])
            if width > MAX_COLUMNS or width * number > MAX_CELLS:
                raise ValueError(
                    f"the values reach row {number:,} and column {width:,}, past the limit of "
                    f"{MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells: clear any stray cell"
                )
    return rows


def _refuse_unsaved_formulas(rows: list[tuple], saved: Any) -> None:
    """A program that writes formulas saves no value for them (openpyxl), or 0 for each (XlsxWriter)."""
    results = []
    for row, cells in zip(rows, saved.rows, strict=False):
        results += [cell for value, cell in zip(row, cells, strict=False) if _is_formula(value)]
    asks_to_recalculate = getattr(saved.parent.calculation, "fullCalcOnLoad", False)
    only_zeros = asks_to_recalculate and all(cell.value == 0 for cell in results)
    for cell in results:
        if only_zeros or (cell.value is None and cell.data_type != "str"):
            raise ValueError(f"the formula in {cell.coordinate} has no saved value: {SAVE_AGAIN}")


def _text(value: object, decimal: str | None) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal or ".")
    return "" if value is None else str(value).removesuffix(" 00:00:00")  # a date has no time of day
