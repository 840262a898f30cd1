"""Assessing each chosen column in each group, and adjusting for their number."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment import assess
from gofkit.bayes import relative_belief_test
from gofkit.checking import forms, selection
from gofkit.checking.entry import Entry
from gofkit.checking.result import Check, fewest_simulations
from gofkit.checking.selection import find_columns
from gofkit.names import label_of
from gofkit.options import option
from gofkit.progress import progress
from gofkit.samples import whole_number

SIMULATIONS = 999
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
    described_by = {"groups": groups, "counts": counts, "event": event}
    choice = {"columns": columns, "joint": joint or None, "bounds": bounds, "formula": formula}
    _refuse_clashes(choice | described_by | model | {"family": family})

    reading, notes = table.attrs, list(table.attrs.get("notes", []))
    strays, limited = reading.get("strays", {}), reading.get("censored", {})
    table = table.rename(columns=str)
    table.attrs = {}  # or pandas would copy them at every step

    keys = find_columns(by, table)
    roles = {role: find_columns(name, table)[0] for role, name in described_by.items() if name is not None}
    selection.refuse_merged_labels(keys + find_columns(groups, table), reading.get("merged_spellings", {}))
    if complaint := (strays | limited).get(roles.get("counts")):
        raise ValueError(complaint)
    about = forms.describe_rows(table, roles, mark, notes)
    skipped: dict[str, str] = {}
    if formula is not None:
        subjects = [selection.formula_columns(formula, table)]
    elif bounds is not None:
        subjects = [selection.bound_columns(bounds, table)]
    else:
        subjects, skipped = selection.choose_columns(table, columns, keys, roles, joint, strays | limited)
    parts = selection.split_groups(table, keys, len(subjects), notes)
    if all(given is None for given in (columns, counts, event, bounds, formula)):
        rest = table.drop(columns=[*keys, *roles.values(), *strays], errors="ignore")
        selection.point_out_tally(rest, parts, limited, notes)
    thorough = SIMULATIONS_PER_ASSESSMENT * len(subjects) * len(parts) - 1 if simulations is None else 0

    def assessed(entry: Entry, about: pd.DataFrame) -> Entry:
        _refuse_text(entry, strays, limited)
        if formula is not None:
            from gofkit.assessment.regression import fit_formula

            fitted, unseen = fit_formula(entry.data, formula, family or "gaussian"), 0
            run = partial(assess, fitted, **about.to_dict("list"), **sampling)
        else:
            given, unseen = forms.for_assess(entry.data, about, bounds is not None, model)
            run = partial(assess, **given, **model, **sampling)
        result = run(simulations=first_try)
        if thorough > first_try and (result.pvalue or 1) <= WORTH_REFINING:
            result = run(simulations=thorough)
        belief = relative_belief_test(entry.data, groups=given.get("groups"), **sampling) if joint else None
        return replace(entry, result=replace(result, n_missing=result.n_missing + unseen), belief=belief)

    entries = []
    jobs = [(names, group, rows) for names in subjects for group, rows in parts]
    for names, group, rows in progress(jobs, label="Assessing"):
        entry = Entry(group, table[names].iloc[rows].infer_objects(), formula)
        try:
            entries.append(assessed(entry, about.iloc[rows]))
        except ValueError as error:
            entries.append(replace(entry, error=str(error)))
    if table.index.name == "row" and any(entry.names_rows for entry in entries):
        notes.append("Rows are numbered as in the file, where the names and any titles count too.")
    words = f"the {'normal' if label_of(dist) == 'norm' else label_of(dist)} model"
    if joint or formula:
        words = f"the multivariate normal in {len(subjects[0])} columns" if joint else "the regression"
    return Check(_adjusted(entries, simulations), words, skipped, notes, seed)


def holm(pvalues: Any) -> list[float]:
    """Holm's adjustment, which holds however the columns depend on each other."""
    order = np.argsort(pvalues)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(pvalues) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).round(12).tolist()


def _refuse_clashes(options: dict[str, Any]) -> None:
    given = [name for name, value in options.items() if value is not None]
    if isinstance(options["dist"], str) and options["dist"] == "norm":
        given.remove("dist")
    for name in given:
        if clashing := [other for other in CLASHES.get(name, ()) if other in given]:
            hint = f": a regression's law is its {option('family')}" if clashing[0] == "dist" else ""
            raise ValueError(f"{option(name)} can't be combined with {option(clashing[0])}{hint}")
    if "family" in given and "formula" not in given:
        raise ValueError(
            f"{option('family')} goes with {option('formula')}: a column's model is its {option('dist')}"
        )


def _refuse_text(entry: Entry, strays: dict[str, str], limited: dict[str, str]) -> None:
    """With the reader's own messages about a column's words, and about its cells such as <0.5."""
    for name in entry.data.select_dtypes(exclude="number"):
        if name in strays:
            raise ValueError(strays[name])
        if name in limited and entry.formula:
            raise ValueError(f"{limited[name]}, and a regression takes only exact values")


def _adjusted(entries: list[Entry], simulations: int | None) -> list[Entry]:
    results = [entry.result for entry in entries if entry.result]
    used = max((result.simulations - result.failed for result in results), default=0)
    # By default the simulations grow with the adjustment, wherever they could change a verdict.
    can_reject = simulations is None or used >= fewest_simulations(len(results))
    adjusted = iter(holm([result.pvalue for result in results]))
    return [
        replace(entry, adjusted_pvalue=next(adjusted), can_reject=can_reject) if entry.result else entry
        for entry in entries
    ]
