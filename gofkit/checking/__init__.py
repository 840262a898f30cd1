"""Assessing a table's columns in each group, for `gofkit check` and its notebook."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment import Assessment, assess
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
NEAR_BOUND = 0.005  # a p-value near the smallest that SIMULATIONS can give

#: The options that each one rules out.
CLASHES = {
    "formula": ("columns", "joint", "known", "counts", "event", "bounds", "truncated"),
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
    _refuse_clashes(locals())
    whole_number("seed", seed, 0, 2**64)
    first_try = SIMULATIONS if simulations is None else whole_number("simulations", simulations, 1, 200_000)
    event, mark = event if isinstance(event, tuple) else (event, None)

    notes = list(table.attrs.get("notes", []))
    strays = table.attrs.get("strays", {})  # From `read_table`, these have a message for each column.
    limited = table.attrs.get("censored", {})
    merged = table.attrs.get("merged_spellings", {})
    table = table.rename(columns=str)
    table.attrs = {}  # or pandas would copy them at every step

    # The columns that describe the rows.
    keys = find_columns(by, table)
    labels = [selection.text_labels(table[key], merged, notes) for key in keys]
    about = {}  # each row's group, frequency or event
    for name in find_columns(groups, table):
        about["groups"] = selection.text_labels(table[name], merged, notes)
    for name in find_columns(counts, table):
        about["counts"] = as_counts(table[name], table[name])
    for name in find_columns(event, table):
        about["event"] = selection.events_seen(table[name], mark, notes)
    # The columns to assess, and the rows of each group.
    rest = table.drop(columns=keys + find_columns(filter(None, [groups, counts, event]), table))

    chosen = find_columns(columns if bounds is None else bounds, table)
    skipped: dict[str, str] = {}
    if formula:
        chosen = selection.formula_columns(formula, table)
    elif both := [name for name in chosen if name not in rest]:
        raise ValueError(f"column {both[0]!r} can't both describe the rows and be assessed")
    elif not chosen:
        chosen, skipped = selection.measurements(rest, strays | limited, about)
    if bounds and len(chosen) != 2:
        raise ValueError(f"{option('bounds')} takes two columns: the lower bound and the upper")
    if joint and len(chosen) < 2:
        raise ValueError(f"a joint test needs at least two columns of numbers, but has only {chosen[0]!r}")
    subjects = [chosen] if formula or bounds or joint else [[name] for name in chosen]
    positions = pd.Series(range(len(table)))
    parts = list(positions.groupby(labels, sort=False)) if keys else [((), slice(None))]  # labels and rows
    if (count := len(subjects) * len(parts)) > MAX_GROUPS:
        raise ValueError(
            f"{count:,} assessments is past the limit of {MAX_GROUPS:,}: choose fewer columns or fewer groups"
        )
    if columns is None and not (counts or event or bounds or formula):
        selection.point_out_frequencies(rest.iloc[parts[0][1]], limited, notes)
    # One assessment for each subject in each group.
    thorough = SIMULATIONS_PER_ASSESSMENT * count - 1 if simulations is None else 0
    sampling: dict[str, Any] = {"resolution": resolution, "dependence": dependence, "rng": seed}

    def assessed(data: Any, **about: Any) -> Assessment:
        needs_exact = formula or joint or groups
        for name in data.select_dtypes(exclude="number"):
            if name in strays:
                raise ValueError(strays[name])
            if name in limited and needs_exact:
                raise ValueError(f"{limited[name]}, but a formula, a joint test and groups need exact values")
        n_missing = 0
        if formula:
            from gofkit.assessment.regression import fit_formula

            data = fit_formula(data, formula, family or "gaussian")
        elif bounds or event or (selection.holds_limits(data) and not needs_exact):
            data, n_missing = selection.censored_data(data, as_model(dist, known).discrete, **about)
            about = {}
        run = partial(assess, data, dist=dist, known=known, truncated=truncated, **about, **sampling)
        result = run(simulations=first_try)
        if thorough > first_try and (result.pvalue or 1) <= NEAR_BOUND:
            result = run(simulations=thorough)
        return replace(result, n_missing=result.n_missing + n_missing)

    entries = []
    for names, (group, rows) in progress(list(product(subjects, parts)), label="Assessing"):
        entry = Entry(dict(zip(keys, group, strict=True)), table[names].iloc[rows].infer_objects(), formula)
        own = {role: values[rows] for role, values in about.items()}
        try:
            result = assessed(entry.data, **own)
            if joint:
                entry.belief = relative_belief_test(entry.data, **own, **sampling)
            entry.result = result
        except ValueError as error:
            entry.error = str(error)
        entries.append(entry)

    _adjust(entries, simulations)
    if table.index.name == "row" and any(entry.outlier_rows for entry in entries):
        notes.append("Rows are numbered as in the file, where the names and any titles count too.")
    model = "the normal model" if dist == "norm" else f"the {label_of(dist)} model"
    if joint or formula:
        model = f"the multivariate normal in {len(chosen)} columns" if joint else "the regression"
    return Check(entries, model, skipped, notes, seed)


def _adjust(entries: list[Entry], simulations: int | None) -> None:
    made = [(entry, entry.result.pvalue) for entry in entries if entry.result]
    for (entry, _), adjusted in zip(made, holm([pvalue for _, pvalue in made]), strict=True):
        entry.adjusted_pvalue = adjusted
        # By default the simulations grow with the adjustment, wherever they could change a verdict.
        entry.can_reject = simulations is None or (simulations + 1) * LEVEL >= len(made)


def holm(pvalues: Any) -> list[float]:
    """Holm's adjustment, which holds however the columns depend on each other."""
    rising = pd.Series(pvalues, dtype=float).sort_values()
    adjusted = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)
    return adjusted.sort_index().round(12).tolist()


def _refuse_clashes(arguments: dict[str, Any]) -> None:
    given = {name for name, value in arguments.items() if value is not None and value is not False}
    if ("family" in given and "formula" not in given) or ("formula" in given and arguments["dist"] != "norm"):
        raise ValueError(
            f"{option('family')} goes with {option('formula')}, and {option('dist')} is for a column's model"
        )
    for name, others in CLASHES.items():
        if name in given and (clashing := given.intersection(others)):
            raise ValueError(f"{option(name)} can't be combined with {option(min(clashing))}")
