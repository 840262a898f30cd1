"""Assessing a table's columns in each group, for `gofkit check` and its notebook."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment import assess
from gofkit.bayes import relative_belief_test
from gofkit.checking import selection
from gofkit.checking.result import Check, Entry
from gofkit.checking.selection import find_columns
from gofkit.core.calibration import LEVEL
from gofkit.models.lookup import as_model
from gofkit.names import label_of
from gofkit.options import option
from gofkit.progress import progress
from gofkit.samples import as_counts, whole_number
from gofkit.tables.summaries import MAX_GROUPS

__all__ = ["Check", "Entry", "check"]

SIMULATIONS = 999  # as in `assess`
SIMULATIONS_PER_ASSESSMENT = 50  # so that the smallest adjusted p-value is 0.02, however many there are
WORTH_REFINING = 0.005  # a p-value near the smallest that SIMULATIONS can give

#: The options that each one rules out.
CLASHES = {
    "formula": ("columns", "dist", "joint", "known", "counts", "event", "bounds", "truncated"),
    "joint": ("counts", "event", "bounds", "truncated"),
    "bounds": ("columns", "event"),
    "groups": ("counts", "event", "bounds"),
}


def check(
    table: pd.DataFrame,
    *,
    columns: str | Iterable[str] | None = None,
    by: str | Iterable[str] | None = None,
    dist: Any = "norm",
    joint: bool = False,
    known: dict[str, float] | None = None,
    groups: str | None = None,
    dependence: str | None = "auto",
    counts: str | None = None,
    event: str | tuple[str, Any] | None = None,
    bounds: Sequence[str] | None = None,
    truncated: tuple[float | None, float | None] | None = None,
    formula: str | None = None,
    family: str | None = None,
    resolution: Any = "auto",
    simulations: int | None = None,
    seed: int = 0,
) -> Check:
    """Assess each numeric column, in each group.

    Parameters
    ----------
    table : DataFrame
        Findings name rows by its index, so use `read_table(path, row_numbers=True)` for a file.
    columns : str or list of str, optional
        By default, every column of numbers that is not constant, a row counter or a date. A cell such as
        "<0.5" is a censored value.
    by : str or list of str, optional
        The columns whose labels form groups. Give them to `read_table` too, as `labels`.
    dist, known, dependence, truncated, resolution
        As in `assess`.
    joint : bool
        Test the columns together for multivariate normality, and add the relative belief test.
    groups : str, optional
        The column whose labels say which rows share an effect. Unlike `by`, it gives one verdict for all.
    counts : str, optional
        The column that says how often each row's value was seen.
    event : str or (str, value), optional
        The column that is 1 where a time was seen and 0 where it is right-censored; or the column, and its
        mark for a time that was seen.
    bounds : (str, str), optional
        The columns between which each value lies. An empty bound is an open end.
    formula, family : str, optional
        Assess a regression, such as "y ~ dose + batch" with "poisson". The formula is evaluated as code.
    simulations : int, optional
        By default 999, and more for a small p-value that must survive a large adjustment.
    seed : int
        Every assessment uses it, so that a result can be repeated with `assess`.

    Returns
    -------
    Check
        Its `entries` hold each assessment, or the `error` of one that could not be made. `summary` is a
        table of them, with Holm's adjusted p-values, and `conclusion` a sentence.

    Notes
    -----
    Holm's adjustment keeps the chance of any false "departs" at 5%, however the columns depend
    on each other.

    References
    ----------
    Holm, S. (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of
    Statistics 6, 65-70.

    Examples
    --------
    >>> table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=200)})  # synthetic
    >>> check(table.assign(cubed=table.x**3)).summary.verdict.tolist()
    ['no departure found', 'departs']
    """
    whole_number("seed", seed, 0, 2**64)
    first_try = SIMULATIONS if simulations is None else whole_number("simulations", simulations, 1, 200_000)
    event, mark = event if isinstance(event, tuple) else (event, None)
    model = {"dist": dist, "known": known, "truncated": truncated}
    sampling: dict[str, Any] = {"resolution": resolution, "dependence": dependence, "rng": seed}
    roles = {"groups": groups, "counts": counts, "event": event}
    choice = {"columns": columns, "joint": joint or None, "bounds": bounds, "formula": formula}
    _refuse_clashes(choice | roles | model | {"dist": None if dist == "norm" else dist, "family": family})

    reading, table = table.attrs, table.rename(columns=str)
    table.attrs = {}  # or pandas would copy them at every step
    notes = list(reading.get("notes", []))
    strays, limited = reading.get("strays", {}), reading.get("censored", {})  # a message for each column
    keys = find_columns(by, table)
    for key in keys + find_columns(groups, table):
        if spellings := reading.get("merged_spellings", {}).get(key):
            raise ValueError(
                f"the labels {' and '.join(spellings)} in column {key!r} were read as one number: "
                f"give read_table labels={key!r} to keep them apart"
            )
    role_names = {role: find_columns(name, table)[0] for role, name in roles.items() if name is not None}
    if complaint := (strays | limited).get(role_names.get("counts")):
        raise ValueError(complaint)
    readers: dict[str, Callable[[pd.Series], np.ndarray]] = {
        "groups": partial(selection.text_labels, notes=notes),
        "counts": lambda column: as_counts(column, column),
        "event": partial(selection.events_seen, mark=mark, notes=notes),
    }
    described = {role: readers[role](table[name]) for role, name in role_names.items()}

    skipped: dict[str, str] = {}
    if formula is not None:
        chosen = selection.formula_columns(formula, table)
    elif bounds is not None:
        if len(chosen := find_columns(bounds, table)) != 2:
            raise ValueError(f"{option('bounds')} takes two columns: the lower bound and the upper")
    else:
        rest = table.drop(columns=[*keys, *role_names.values()])
        chosen, skipped = _choose(rest, find_columns(columns, table), strays | limited, described, joint)
    subjects = [chosen] if formula or bounds or joint else [[name] for name in chosen]
    labels = [selection.text_labels(table[key], notes) for key in keys]
    positions = pd.Series(range(len(table)))
    parts = dict(list(positions.groupby(labels, sort=False))) if keys else {(): slice(None)}  # rows, by group
    if (count := len(subjects) * len(parts)) > MAX_GROUPS:
        raise ValueError(
            f"{count:,} assessments is past the limit of {MAX_GROUPS:,}: choose fewer columns or fewer groups"
        )
    if all(given is None for given in (columns, counts, event, bounds, formula)):
        selection.point_out_frequencies(rest.iloc[next(iter(parts.values()))], limited, notes)
    thorough = SIMULATIONS_PER_ASSESSMENT * count - 1 if simulations is None else 0

    def assessed(entry: Entry, about: dict[str, Any]) -> Entry:
        """`about` has the groups, counts or events of the entry's rows."""
        for name in entry.data.select_dtypes(exclude="number"):
            if name in strays:
                raise ValueError(strays[name])
            if name in limited and (formula or joint or groups):
                raise ValueError(f"{limited[name]}, but a formula, a joint test and groups need exact values")
        data, n_missing = entry.data, 0
        if formula is not None:
            from gofkit.assessment.regression import fit_formula

            data = fit_formula(data, formula, family or "gaussian")
        elif bounds or event or (selection.holds_limits(data) and not (joint or groups)):
            data, n_missing = selection.censored_data(data, as_model(dist, known).discrete, **about)
            about = {}
        run = partial(assess, data, **about, **model, **sampling)
        result = run(simulations=first_try)
        if thorough > first_try and (result.pvalue or 1) <= WORTH_REFINING:
            result = run(simulations=thorough)
        belief = relative_belief_test(data, groups=about.get("groups"), **sampling) if joint else None
        return replace(entry, result=replace(result, n_missing=result.n_missing + n_missing), belief=belief)

    entries = []
    for names, (group, rows) in progress(list(product(subjects, parts.items())), label="Assessing"):
        entry = Entry(dict(zip(keys, group, strict=True)), table[names].iloc[rows].infer_objects(), formula)
        try:
            entries.append(assessed(entry, {role: values[rows] for role, values in described.items()}))
        except ValueError as error:
            entries.append(replace(entry, error=str(error)))
    names_rows = any(re.search(r"\brows?:? \d", line) for entry in entries for line in entry.lines)
    if names_rows and table.index.name == "row":
        notes.append("Rows are numbered as in the file, where the names and any titles count too.")
    words = f"the {'normal' if label_of(dist) == 'norm' else label_of(dist)} model"
    if joint or formula:
        words = f"the multivariate normal in {len(chosen)} columns" if joint else "the regression"
    return Check(_adjusted(entries, simulations), words, skipped, notes, seed)


def _choose(
    table: pd.DataFrame, chosen: list[str], keep: Collection[str], roles: Collection[str], joint: bool
) -> tuple[list[str], dict[str, str]]:
    """The columns to assess, and why the others were skipped. `table` lacks those that describe the rows."""
    if both := [name for name in chosen if name not in table]:
        raise ValueError(f"column {both[0]!r} can't both describe the rows and be assessed")
    skipped = {}
    if not chosen:
        skipped = selection.skipped_columns(table, keep)
        if "counts" in roles:  # The values of a frequency table often look like a row counter.
            skipped = {name: why for name, why in skipped.items() if why != selection.COUNTER}
        chosen = [name for name in table if name not in skipped]
        if len(chosen) > 1 and ("counts" in roles or "event" in roles):
            raise ValueError(
                f"say with {option('columns')} which column holds the values: {', '.join(chosen[:8])}"
            )
    if len(chosen) < 1 + joint:
        listed = "".join(f"; {name!r} is {reason}" for name, reason in list(skipped.items())[:8])
        need = "a joint test needs at least two columns" if joint else "there is no column"
        raise ValueError(f"{need} of numbers to assess{listed}")
    return chosen, skipped


def holm(pvalues: Any) -> list[float]:
    """Holm's adjustment, which holds however the columns depend on each other."""
    order = np.argsort(pvalues)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(pvalues) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).round(12).tolist()


def _refuse_clashes(options: dict[str, Any]) -> None:
    given = [name for name, value in options.items() if value is not None]
    for name in given:
        if clashing := [other for other in CLASHES.get(name, ()) if other in given]:
            hint = f": a regression's distribution is its {option('family')}" if clashing[0] == "dist" else ""
            raise ValueError(f"{option(name)} can't be combined with {option(clashing[0])}{hint}")
    if "family" in given and "formula" not in given:
        raise ValueError(
            f"{option('family')} goes with {option('formula')}: a column's model is its {option('dist')}"
        )


def _adjusted(entries: list[Entry], simulations: int | None) -> list[Entry]:
    results = [entry.result for entry in entries if entry.result]
    # By default the simulations grow with the adjustment, wherever they could change a verdict.
    can_reject = simulations is None or (simulations + 1) * LEVEL >= len(results)
    adjusted = iter(holm([result.pvalue for result in results]))
    return [
        replace(entry, adjusted_pvalue=next(adjusted), can_reject=can_reject) if entry.result else entry
        for entry in entries
    ]
