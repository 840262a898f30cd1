"""Reading a table from a file as people save it.

Workbooks (`workbooks`) and columns set apart by spaces (`spaced`) first become tab-separated text. Then
`layout` finds the table, `parsing` has pandas read it, `cells` types it, and `summaries` finds the totals.
"""

import csv
import io
import warnings
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from gofkit.names import unknown
from gofkit.options import option
from gofkit.tables.cells import bounds
from gofkit.tables.parsing import Options, parse
from gofkit.tables.workbooks import MAX_BYTES, read_sheet

__all__ = ["LayoutWarning", "StrayCellWarning", "bounds", "read_table"]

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
    options = Options(sep, decimal, header, totals, _folded(missing), _folded(labels))
    if not path.exists():
        beside = [each.name for each in path.parent.glob("*")]
        raise FileNotFoundError(f"in {path.absolute().parent} {unknown('file', path.name, beside)}")
    try:
        table = _read(path, sheet, encoding, options)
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
    for note in table.attrs["notes"]:
        warnings.warn(f"{path.name}: {note}", LayoutWarning, stacklevel=2)
    for message in (table.attrs["censored"] | table.attrs["strays"]).values():
        warnings.warn(message, StrayCellWarning, stacklevel=2)
    return table if row_numbers else table.reset_index(drop=True)


def _read(path: Path, sheet: str | None, encoding: str, options: Options) -> pd.DataFrame:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError("the file is past the limit of 1 GB")
    content = path.read_bytes()
    if content.startswith(b"PK\x03\x04"):
        text, decimal, notes = read_sheet(content, sheet, options.decimal)
        return parse(io.StringIO(text, newline=None), options._replace(sep="\t", decimal=decimal), notes)
    return parse(io.TextIOWrapper(io.BytesIO(content), encoding), options, [])


def _folded(words: str | Iterable[str] | None) -> list[str]:
    several = words if isinstance(words, Iterable) and not isinstance(words, str) else [words]
    return [str(word).strip().lower() for word in several if word is not None]
