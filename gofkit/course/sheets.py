"""CSV files that pass through spreadsheets. Every cell is text, so that an id keeps its leading zeros."""

import csv
import io
from pathlib import Path

DELIMITERS = ",;\t"


def read_sheet(path: Path) -> tuple[list[list[str]], str]:
    """The rows that hold anything, and the delimiter."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        divided = next((line for line in text.splitlines() if set(line) & set(DELIMITERS)), "")
        delimiter = max(DELIMITERS, key=divided.count)
        rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=delimiter)]
    except (UnicodeDecodeError, csv.Error):
        raise ValueError(f"{path} is not a CSV file in UTF-8: save it as 'CSV UTF-8'") from None
    return [row for row in rows if any(row)], delimiter
