"""Choosing the columns and groups, assessing each, and adjusting for their number."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment import assess
from gofkit.bayes import relative_belief_test
from gofkit.checking.result import Check, Entry
from gofkit.names import unknown
from gofkit.samples import whole_number

MAX_ASSESSMENTS = 2_000
SIMULATIONS = 999
SIMULATIONS_PER_ASSESSMENT = 50  # so that the smallest adjusted p-value is 0.02, however many there are


def check(
    table: pd.DataFrame,
    *,
    columns: str | Iterable[str] | None = None,
    by: str | Iterable[str] | None = None,
    dist: Any = "norm",
    joint: bool = False,
    known: dict[str, float] | None = None,
    resolution: Any = "auto",
    simulations: int | None = None,
    seed: int = 0,
) -> Check:
    """Assess each numeric column, in each group. One that can't be assessed gets an `error` of its own.

    Args:
        table: Findings name rows by its index, so use `read_table(path, row_numbers=True)` for a file.
        columns: By default, every column of numbers that is neither constant nor a row counter.
        by: The column or columns whose values form groups.
        dist, known, resolution: As in `assess`.
        joint: Test the columns together for multivariate normality, and add the relative belief test.
        simulations: By default 999, and more for a small p-value that must survive a large adjustment.
        seed: Every assessment uses it, so that a result can be repeated with `assess`.

    >>> table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200)})  # synthetic
    >>> check(table.assign(cubed=table.x**3)).summary.verdict.tolist()
    ['no departure found', 'departs']
    """
    whole_number("seed", seed, 0, 2**64)
    notes, strays = list(table.attrs.get("notes", [])), table.attrs.get("strays", {})
    table = table.rename(columns=str)
    table.attrs = {}
    keys, chosen = _find(by, table), _find(columns, table)
    if both := [name for name in chosen if name in keys]:
        raise ValueError(f"column {both[0]!r} can't both form the groups and be assessed")
    skipped = {}
    if not chosen:
        alone = table.drop(columns=keys).select_dtypes("number").shape[1] == 1
        reasons = {name: _why_skip(table[name], alone) for name in table if name not in keys}
        skipped = {name: reason for name, reason in reasons.items() if reason and name not in strays}
        chosen = [name for name in reasons if name not in skipped]
    if len(chosen) < 1 + joint:
        listed = "".join(f"; {name!r} is {reason}" for name, reason in list(skipped.items())[:8])
        need = "a joint test needs at least two columns" if joint else "there is no column"
        raise ValueError(f"{need} of numbers to assess{listed}")

    subjects = [chosen] if joint else [[name] for name in chosen]
    groups = _groups(table, keys, MAX_ASSESSMENTS // len(subjects), notes)
    thorough = SIMULATIONS_PER_ASSESSMENT * len(groups) * len(subjects) - 1
    options = {"dist": dist, "known": known, "resolution": resolution, "rng": seed}
    first_try = SIMULATIONS if simulations is None else whole_number("simulations", simulations, 1, 200_000)

    def assess_one(names: list[str], group: dict[str, str], rows: pd.DataFrame) -> Entry:
        entry = Entry(group, rows[names].infer_objects())
        for name, column in entry.data.items():
            if name in strays and column.dtype.kind != "f":
                return replace(entry, error=strays[name])
        try:
            result = assess(entry.data, simulations=first_try, **options)
            if simulations is None and thorough > SIMULATIONS and (result.pvalue or 1) <= 0.005:
                result = assess(entry.data, simulations=thorough, **options)
            belief = relative_belief_test(entry.data, rng=seed) if joint else None
        except ValueError as error:
            return replace(entry, error=str(error))
        return replace(entry, result=result, belief=belief)

    entries = [assess_one(names, group, rows) for names in subjects for group, rows in groups]
    adjusted = iter(holm([entry.result.pvalue for entry in entries if entry.result]))
    entries = [replace(entry, adjusted_pvalue=next(adjusted)) if entry.result else entry for entry in entries]
    if table.index.name == "row" and any(entry.outlier_rows for entry in entries):
        notes.append("Rows are numbered as in the file, where the names and any titles count too.")
    return Check(entries=entries, skipped=skipped, notes=notes, seed=seed)


def holm(pvalues: Any) -> list[float]:
    """Holm's adjustment, which holds however the columns depend on each other."""
    order = np.argsort(pvalues)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(pvalues) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).round(12).tolist()


def _find(names: str | Iterable[str] | None, table: pd.DataFrame) -> list[str]:
    folded = {name.casefold(): name for name in table.columns}
    found = []
    for name in map(str, [names] if isinstance(names, str) else [] if names is None else names):
        key = name.strip().casefold()
        if name not in table and key not in folded:
            raise unknown("column", name, table.columns)
        found.append(name if name in table else folded[key])
    return list(dict.fromkeys(found))


def _why_skip(column: pd.Series, alone: bool) -> str | None:
    if column.isna().all():
        return "empty"
    if column.dtype.kind not in "iuf":
        return "not numbers"
    if column.count() > 1 and column.min() == column.max():
        return "constant"
    return "a row counter" if not alone and column.diff().dropna().unique().tolist() == [1] else None


def _groups(
    table: pd.DataFrame, keys: list[str], most: int, notes: list[str]
) -> list[tuple[dict[str, str], pd.DataFrame]]:
    grouped = table.groupby(keys, sort=False, dropna=False, observed=True) if keys else [((), table)]
    if len(grouped) > most:
        raise ValueError(
            f"{len(grouped):,} groups for each column is past the limit of {MAX_ASSESSMENTS:,} assessments: "
            "choose fewer columns, or a column with fewer groups"
        )
    groups = [(dict(zip(keys, map(_label, values), strict=True)), rows) for values, rows in grouped]
    for key in keys:
        labels = pd.Series([group[key] for group, _ in groups]).drop_duplicates()
        if len(alike := labels[labels.str.casefold().duplicated(keep=False)]):
            notes.append(f"Kept apart, though they differ only in case: {', '.join(map(repr, alike))}.")
    return groups


def _label(value: Any) -> str:
    return "(missing)" if pd.isna(value) else f"{value:.15g}" if isinstance(value, float) else str(value)
