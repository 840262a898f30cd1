"""A sheet of an xlsx workbook as tab-separated text, so that one reader serves every format."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from itertools import chain
from typing import Any
from xml.etree.ElementTree import ParseError

from gofkit.names import unknown
from gofkit.options import option
from gofkit.samples import MAX_COLUMNS, MIN_VALUES
from gofkit.tables.cells import is_value
from gofkit.tables.layout import FIRST_ROWS

MAX_BYTES = 1_000_000_000  # of a file, or of a workbook once unpacked; reading takes several times as much
MAX_CELLS = 50_000_000  # in the rectangle that holds a sheet's values; about as many as 1 GB of CSV holds
SAVE_AGAIN = "open it in a spreadsheet and save it as an Excel Workbook (.xlsx) or as CSV"


def read_sheet(content: bytes, name: str | None, decimal: str | None) -> tuple[str, str | None, list[str]]:
    """The named sheet, or the first visible one with a table of numbers.

    Also returns the text's decimal mark, if that is known, and a note if there was a choice of sheets.
    """
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            has_formulas = _has_formulas(content)
            saved = _sheets(content, formulas=False)
            if name is not None and name not in saved:
                raise unknown("sheet", name, saved)
            written = _sheets(content, formulas=True) if has_formulas else saved
            tables = [title for title, sheet in written.items() if _holds_numbers(sheet)]
            chosen = name or (tables or list(saved))[0]
            rows = _values(saved[chosen])
            if has_formulas:
                _refuse_unsaved_formulas(written[chosen], saved[chosen])
    except (zipfile.BadZipFile, zlib.error, LookupError, ParseError, OSError, TypeError) as error:
        raise ValueError(
            "it is not a readable xlsx workbook. It may be damaged, have invalid styles, or be in the ODS "
            f"or Strict Open XML format: {SAVE_AGAIN}"
        ) from error
    if any(isinstance(value, float) for row in rows for value in row):
        decimal = decimal or "."
    text, width = io.StringIO(), max(map(len, rows), default=0)
    cells = (row and [_text(value, decimal) for value in row] + [""] * (width - len(row)) for row in rows)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    others = ", ".join(repr(title) for title in tables if title != chosen)
    notes = [f"Read sheet {chosen!r}; {option('sheet')} chooses {others}."] if others and name is None else []
    return text.getvalue(), decimal, notes


def _has_formulas(content: bytes) -> bool:
    """A workbook that is too large to unpack is refused."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError("the workbook is past the limit of 1 GB unpacked: save the sheet as CSV")
        if any(
            b"purl.oclc.org" in archive.read(part) for part in archive.namelist() if "workbook.xml" in part
        ):
            raise zipfile.BadZipFile  # Strict Open XML, which openpyxl would read as empty
        sheets = (archive.read(part) for part in archive.namelist() if "worksheets/" in part)
        return any(re.search(rb"[/:]f>", sheet) for sheet in sheets)


def _sheets(content: bytes, formulas: bool) -> dict[str, Any]:
    import openpyxl  # slow to load

    try:
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=not formulas)
    except ValueError as error:
        raise zipfile.BadZipFile from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # the recorded range may be too small, or the whole grid
    return {sheet.title: sheet for sheet in book.worksheets}


def _holds_numbers(sheet: Any) -> bool:
    rows = (map(str, row) for row in sheet.iter_rows(max_row=FIRST_ROWS, values_only=True))
    numeric_rows = sum(any(is_value(text) or text.startswith("=") for text in row) for row in rows)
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


def _refuse_unsaved_formulas(written: Any, saved: Any) -> None:
    """A program that writes formulas saves no value for them (openpyxl), or 0 for each (XlsxWriter)."""
    pairs = zip(chain.from_iterable(written.rows), chain.from_iterable(saved.rows), strict=True)
    results = {formula.coordinate: result for formula, result in pairs if formula.data_type == "f"}
    unsaved = [place for place, cell in results.items() if cell.value is None and cell.data_type != "str"]
    if getattr(saved.parent.calculation, "fullCalcOnLoad", False) and all(
        cell.value == 0 for cell in results.values()
    ):
        unsaved = list(results)
    if unsaved:
        raise ValueError(f"the formula in {unsaved[0]} has no saved value: {SAVE_AGAIN}")


def _text(value: object, decimal: str | None) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal or ".")
    return "" if value is None else str(value).removesuffix(" 00:00:00")  # a date has no time of day
