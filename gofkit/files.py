"""Safe ways to write files and sheets, and the place of the shipped notebooks."""

import csv
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path


def write(path: Path, content: str | bytes) -> None:
    """Replace a file in one step, so that an interruption leaves the old one or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(path)


def sheet_text(rows: Iterable[Iterable[object]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + value  # or a spreadsheet would run it as a formula
    return f"{value:.15g}" if isinstance(value, float) else value


def shipped_notebooks() -> Path:
    """The wheel's copy of `notebooks/`, or the checkout's own in an editable install."""
    package = Path(__file__).parent
    bundled = package / "bundled" / "notebooks"
    return bundled if bundled.is_dir() else package.parent / "notebooks"
