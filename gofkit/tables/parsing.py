"""From text to a typed table, with a note of whatever was left out."""

import io
from dataclasses import dataclass, replace
from itertools import islice
from typing import TextIO

import pandas as pd

from gofkit.options import option
from gofkit.samples import MAX_COLUMNS
from gofkit.tables import cells, censoring, layout, records, spaced, summaries


@dataclass(frozen=True)
class Options:
    """Those of `read_table`. The words are in lower case."""

    sep: str | None
    decimal: str | None
    header: int | None
    missing: list[str]
    labels: list[str]


def parse(text: TextIO, options: Options, notes: list[str]) -> pd.DataFrame:
    lines = list(islice(text, layout.SNIFFED_ROWS + (options.header or 0)))
    if any("\0" in line for line in lines):
        raise UnicodeError
    sep = options.sep or layout.separator(lines[max(0, (options.header or 0) - 1) :], options.decimal)
    if sep == " ":
        tabbed, header = spaced.as_tabs([*lines, *text], options.header, notes)
        return parse(io.StringIO(tabbed), replace(options, sep="\t", header=header), notes)

    records.refuse_lone_quotes(text, sep)
    found = layout.find_table(lines, sep, options.header, notes)
    if found.width > MAX_COLUMNS:
        raise ValueError(
            f"{found.width:,} columns is past the limit of {MAX_COLUMNS:,}; variables go in columns"
        )
    labels = [i for i, name in enumerate(found.names) if name.lower() in options.labels]
    measured = [column for i, column in found.numbers.items() if i not in labels]
    decimal = options.decimal or cells.decimal_mark(measured, usual="," if sep == ";" else ".")

    body = records.read(text, sep, decimal, found, labels)
    if body.empty:
        raise ValueError("there are no rows of data")
    if len(long := body.iloc[:, len(found.names) or found.width :].dropna(how="all")):
        raise records.too_many_cells(long.index[0])
    if blank := body.index[-1] - body.index[0] + 1 - len(body):
        notes.append(f"Blank rows left out: {blank:,}.")
    body = _named(body, found)

    table, converted = _typed(body, decimal, options)
    if summary_rows := summaries.find(body, table, notes):
        body = body.drop(index=summary_rows)
        for name, written in body.select_dtypes("category").items():
            body[name] = written.cat.remove_unused_categories()
        table, converted = _typed(body, decimal, options)  # a word such as "Total" may have spoiled a column
    table.attrs = {"notes": notes} | _odd_cells(body[converted], table, found.first_row)
    return table


def _named(body: pd.DataFrame, found: layout.Table) -> pd.DataFrame:
    """The columns that have a name or hold something, each under a name of its own."""
    columns: dict[str, pd.Series] = {}
    for i in range(found.has_row_names, body.shape[1]):
        name = found.names[i] if i < len(found.names) else ""
        if name or body[i].notna().any():
            place = f"column {len(columns) + 1}"
            columns[f"{name} ({place})" if name in columns else name or place] = body[i]
    return pd.DataFrame(columns, body.index, copy=False)


def _typed(body: pd.DataFrame, decimal: str, options: Options) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names of the written columns that turned out to hold numbers."""
    missing_numbers = pd.to_numeric([word.replace(decimal, ".") for word in options.missing], errors="coerce")
    columns, converted = {}, []
    for name, column in body.items():
        if name.lower() in options.labels:
            column = cells.as_text(column, options.missing)
        elif column.dtype == "category" and cells.holds_numbers(column, options.missing):
            column = cells.convert(column, decimal, options.missing)
            converted.append(name)
        elif column.dtype == "category":
            column = cells.as_text(column, {*cells.MISSING, *options.missing})
        if options.missing:
            column = column.mask(column.isin(missing_numbers))  # such as -999
        if column.dtype.kind == "f" and (column == column.round()).all() and column.abs().max() < 2**53:
            column = column.astype("int64")
        columns[name] = column
    return pd.DataFrame(columns, body.index, copy=False), converted


def _odd_cells(converted: pd.DataFrame, table: pd.DataFrame, first_row: int) -> dict[str, dict]:
    """By column of numbers: its words, its limits, and the spellings that were read as one number."""
    found: dict[str, dict] = {"strays": {}, "censored": {}, "merged_spellings": {}}
    for name, written in converted.items():
        column = table[name]
        if spellings := _merged_spellings(column, written):
            found["merged_spellings"][name] = spellings
        if column.dtype.kind not in "iuf":
            texts = [cell for cell in column.unique() if isinstance(cell, str)]
            is_limit = column.isin([*filter(censoring.is_limit, texts)])
            if len(limits := written[is_limit]):
                found["censored"][name] = f"column {name!r} holds {_listed(limits)}: it is censored"
            if len(strays := written[column.isin(texts) & ~is_limit]):
                found["strays"][name] = _describe_strays(name, strays, first_row)
    return found


def _merged_spellings(numbers: pd.Series, written: pd.Series) -> tuple[str, ...]:
    """The spellings, such as 1.1 and 1.10, of a number that has several."""
    first = ~written.duplicated() & numbers.notna()
    numbers, written = numbers[first], written[first]
    repeated = numbers[numbers.duplicated()]
    return tuple(written[numbers == repeated.iloc[0]]) if len(repeated) else ()


def _listed(found: pd.Series) -> str:
    shown = ", ".join(f"{cell[:40]!r} in row {row}" for row, cell in found.head(3).items())
    return shown + (f" and {len(found) - 3:,} more" if len(found) > 3 else "")


def _describe_strays(name: str, strays: pd.Series, first_row: int) -> str:
    row, cell = strays.index[0], strays.iloc[0]
    advice = f"{option('missing')} if it marks a missing value"
    if cells.is_number(cells.split_limit(cell)[1]):
        advice = f"{option('decimal')} if the decimal mark was misjudged"
    elif row < first_row + 5:
        advice += f", or {option('header', int(row))} if that row holds the names"
    return f"column {name!r} holds numbers, but also {_listed(strays)}: correct the file, or give {advice}"
