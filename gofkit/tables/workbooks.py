"""A sheet of an xlsx workbook as tab-separated text, so that one reader serves every format."""

import csv
import io
import warnings
import zipfile
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import ParseError

import openpyxl

from gofkit.names import unknown
from gofkit.samples import MIN_VALUES
from gofkit.tables.cells import TWO_READINGS, is_number
from gofkit.tables.layout import SNIFFED_ROWS

MAX_UNPACKED_BYTES = 1_000_000_000


def sheet_text(content: bytes, sheet: str | None, decimal: str) -> tuple[bytes, list[str]]:
    """The named sheet, or the first visible one with a table of numbers; and a note if there was a choice."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError("the workbook is past the limit of 1 GB unpacked: save the sheet as CSV")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {each.title: each for each in book.worksheets}
            if sheet is not None and sheet not in sheets:
                raise unknown("sheet", sheet, sheets)
            tables = [name for name, each in sheets.items() if _holds_numbers(each)]
            chosen = sheet or (tables or list(sheets))[0]
            rows = [[_text(value, decimal) for value in row] for row in sheets[chosen].values]
    except (zipfile.BadZipFile, KeyError, ParseError, OSError) as error:
        raise ValueError(f"it is not a readable xlsx workbook ({error}): save it as xlsx or CSV") from error
    text, width = io.StringIO(), max(map(len, rows), default=0)
    csv.writer(text, delimiter="\t").writerows(row + [""] * (width - len(row)) for row in rows)
    others = ", ".join(repr(name) for name in tables if name != chosen)
    note = [f"Read sheet {chosen!r}; --sheet chooses {others}."] if others and sheet is None else []
    return text.getvalue().encode(), note


def _holds_numbers(sheet: Any) -> bool:
    sheet.reset_dimensions()  # some programs record too small a range, which would cut the table short
    rows = sheet.iter_rows(max_row=SNIFFED_ROWS, values_only=True)
    numeric_rows = sum(any(is_number(str(value)) for value in row) for row in rows)
    return sheet.sheet_state == "visible" and numeric_rows >= MIN_VALUES


def _text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        text = repr(value).replace(".", decimal)
        return text + "0" if TWO_READINGS.fullmatch(text) else text
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)
