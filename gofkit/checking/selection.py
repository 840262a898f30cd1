"""Choosing a table's columns and groups."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from gofkit.checking.guesses import COUNTER, is_tally, may_be_tally, row_label
from gofkit.names import unknown
from gofkit.options import option
from gofkit.tables import bounds

MAX_ASSESSMENTS = 2_000
TALLY_COLUMNS = 4  # the values and their frequencies, then perhaps shares and running totals
NO_LABEL = "(missing)"

Group = tuple[dict[str, str], np.ndarray]  # its label in each column that forms groups; its rows' positions


def find_columns(names: str | Iterable[str] | None, table: pd.DataFrame) -> list[str]:
    """The table's own spelling of each name."""
    folded = {name.casefold(): name for name in table.columns}
    found = []
    for name in map(str, [names] if isinstance(names, str) else [] if names is None else names):
        key = name.strip().casefold()
        if name not in table and key not in folded:
            raise unknown("column", name, table.columns)
        found.append(name if name in table else folded[key])
    return list(dict.fromkeys(found))


def choose_columns(
    table: pd.DataFrame,
    wanted: Any,
    keys: list[str],
    roles: dict[str, str],
    joint: bool,
    keep: Collection[str],
) -> tuple[list[list[str]], dict[str, str]]:
    """The columns of each assessment, and why the others were skipped.

    `keys` form groups, and those in `roles` describe the rows. `keep` is as in `skipped_columns`.
    """
    chosen, skipped, taken = find_columns(wanted, table), {}, [*keys, *roles.values()]
    if both := [name for name in chosen if name in taken]:
        raise ValueError(f"column {both[0]!r} can't both describe the rows and be assessed")
    if not chosen:
        skipped = skipped_columns(table.drop(columns=taken), keep)
        if "counts" in roles:  # A tally's values often look like a row counter.
            skipped = {name: why for name, why in skipped.items() if why != COUNTER}
        chosen = [name for name in table if name not in taken and name not in skipped]
        for role in ("counts", "event"):
            if role in roles and len(chosen) > 1:
                listed = ", ".join(map(repr, chosen[:8]))
                raise ValueError(
                    f"say with {option('columns')} which column {option(role)} describes: {listed}"
                )
    if len(chosen) < 1 + joint:
        listed = "".join(f"; {name!r} is {reason}" for name, reason in list(skipped.items())[:8])
        need = "a joint test needs at least two columns" if joint else "there is no column"
        raise ValueError(f"{need} of numbers to assess{listed}")
    return [chosen] if joint else [[name] for name in chosen], skipped


def formula_columns(formula: str, table: pd.DataFrame) -> list[str]:
    from gofkit.assessment.regression.formula import WORDS
    from gofkit.assessment.regression.predictors import named_in

    for name in named_in(formula):
        if name not in table and name not in WORDS:
            raise unknown("column", name, table.columns)
    return [name for name in named_in(formula) if name in table]


def bound_columns(names: Iterable[str], table: pd.DataFrame) -> list[str]:
    if len(found := find_columns(names, table)) != 2:
        raise ValueError(f"{option('bounds')} takes two columns: the lower bound and the upper")
    return found


def skipped_columns(table: pd.DataFrame, keep: Collection[str]) -> dict[str, str]:
    """Why each column that is no measurement is passed over. Those in `keep` never are."""
    alone = sum(column.dtype.kind in "iuf" or name in keep for name, column in table.items()) == 1
    return {name: reason for name in table if name not in keep and (reason := _why_skip(table[name], alone))}


def _why_skip(column: pd.Series, alone: bool) -> str | None:
    if column.isna().all():
        return "empty"
    if column.dtype.kind not in "iuf":
        return "not numbers"
    if column.count() > 1 and column.min() == column.max():
        return "constant"
    return None if alone else row_label(column)


def point_out_tally(
    table: pd.DataFrame, groups: list[Group], limited: Collection[str], notes: list[str]
) -> None:
    """Refuse a tally, whose frequencies are no sample, and note a table that is too short to tell.

    `limited` columns hold cells like 5+.
    """
    names = [name for name, column in table.items() if column.dtype.kind in "iuf" or name in limited]
    if not 2 <= len(names) <= TALLY_COLUMNS:
        return
    for name, often in (names[:2], names[1::-1]):
        if often in limited:
            continue
        values = table[name]
        if name in limited:
            values = bounds(values, whole=True).replace([-np.inf, np.inf], np.nan).mean(axis=1).rename(name)
        pairs = [(values.iloc[rows], table[often].iloc[rows]) for _, rows in groups]
        meaning = f"a tally, where {often!r} says how often each value of {name!r} was seen"
        if all(is_tally(*pair) for pair in pairs):
            raise ValueError(
                f"this looks like {meaning}: give {option('counts', often)} if it is, "
                f"or else {option('columns', often)}"
            )
        if all(may_be_tally(*pair) for pair in pairs):
            notes.append(
                f"Each row was taken as one observation. For {meaning}, give {option('counts', often)}."
            )
            return


def refuse_merged_labels(keys: list[str], merged_spellings: dict[str, tuple[str, ...]]) -> None:
    for key in keys:
        if key in merged_spellings:
            raise ValueError(
                f"the labels {' and '.join(merged_spellings[key])} in column {key!r} were read as one "
                f"number: give read_table labels={key!r} to keep them apart"
            )


def split_groups(
    table: pd.DataFrame, keys: list[str], assessments_each: int, notes: list[str]
) -> list[Group]:
    """In the order in which they first appear."""
    if not keys:
        return [({}, np.arange(len(table)))]
    positions = pd.Series(np.arange(len(table)))
    grouped = positions.groupby([text_labels(table[key], notes) for key in keys], sort=False)
    if grouped.ngroups * assessments_each > MAX_ASSESSMENTS:
        raise ValueError(
            f"{grouped.ngroups:,} groups for each column is past the limit of {MAX_ASSESSMENTS:,} "
            "assessments: choose fewer columns, or a column with fewer groups"
        )
    return [(dict(zip(keys, labels, strict=True)), rows.to_numpy()) for labels, rows in grouped]


def text_labels(column: pd.Series, notes: list[str]) -> np.ndarray:
    """Each row's label as text, with a label of their own for the rows that have none."""
    given = column.notna().to_numpy()
    if given[:1].all() and 1 < given.sum() < len(given) / 2 and not (given[1:] & given[:-1]).any():
        column = column.ffill()  # merged cells, or a pivot table
        notes.append(f"Each label in {column.name!r} stands once above blank cells, so it was carried down.")
    codes, distinct = pd.factorize(column)
    texts = pd.Series([*map(as_text, distinct), NO_LABEL], dtype=object)  # a missing label has the code -1
    if len(alike := texts[texts.str.casefold().duplicated(keep=False)]):
        notes.append(f"Kept apart, though they differ only in case: {', '.join(map(repr, alike))}.")
    return texts.to_numpy()[codes]


def as_text(label: Any) -> str:
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)
