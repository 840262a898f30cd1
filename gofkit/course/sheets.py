"""CSV files that pass through spreadsheets. Every cell is text, so that an id keeps its leading zeros."""

import csv
import io
from collections.abc import Callable
from pathlib import Path

DELIMITERS = ",;\t"
TITLE_ROWS = 10  # at most, above the headings


def read_sheet(path: Path, is_heading: Callable[[str], bool]) -> tuple[dict[int, list[str]], str]:
    """The rows that hold anything, by their number in a spreadsheet; and the delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{path} is not a CSV file in UTF-8: save it as 'CSV UTF-8'")
    delimiter = _delimiter([line for line in text.splitlines() if line.strip()], is_heading)
    rows: list[list[str]] = []
    try:
        for row in csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True):
            rows.append([cell.strip() for cell in row])
    except csv.Error:
        raise ValueError(
            f'{path}, row {len(rows) + 1}: a quotation mark (") opens a cell and is not closed at its end'
        ) from None
    return {number: row for number, row in enumerate(rows, 1) if any(row)}, delimiter


def _delimiter(lines: list[str], is_heading: Callable[[str], bool]) -> str:
    """The one that sets off the most headings, and then the commonest. Moodle also offers the colon."""
    divided = next((line for line in lines if set(line) & set(DELIMITERS)), "")

    def merit(delimiter: str) -> tuple[int, int]:
        rows = ([cell.strip('" ') for cell in line.split(delimiter)] for line in lines[: TITLE_ROWS + 1])
        headings = max((sum(map(is_heading, row)) for row in rows), default=0)
        return (headings if headings > 1 else 0), divided.count(delimiter) if delimiter != ":" else -1

    return max(DELIMITERS + ":", key=merit)
