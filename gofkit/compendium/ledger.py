"""Every published number and claim beside ours, with a computed status.

A notebook computes its own rows and enters them. `gofkit reproduce` stores the rows of each run whose
figures it stores, in `figures/ledger.csv`, so the ledger and the figures always come from the same run.
"""

from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gofkit as gk
from gofkit import bayes
from gofkit.compendium import datasets, project
from gofkit.core.calibration import LEVEL
from gofkit.files import write

REPRODUCED, WITHIN, DIFFERS = "reproduced", "within Monte Carlo spread", "differs"
OTHER_SAMPLE, SAME_CONCLUSION = "other sample", "other sample, same conclusion"
NEEDS_DATA, OTHER_SETTINGS = "needs the 2017 data", "other settings than the paper's"
PAPER_SETTINGS = {"dist": "norm", "bins": "ward", "k": 8, "linkage": "ward", "mimicries": 100}
MUST_HOLD = ["housefly", "Lemma 3"]  # the paper's pitch file is unpublished, so those rows may differ
COLUMNS = ["notebook", "example", "quantity", "paper", "ours", "status", "source"]
CLAIMS = "claims"  # the example under which claims in words are entered


def classical(x: pd.Series | np.ndarray) -> dict[str, float]:
    """The summaries and the three classical tests of normality, as R prints them."""
    result = gk.assess(x, tests=["shapiro_wilk", "pearson", "kolmogorov_smirnov"], simulations=0)
    statistic, pvalue = result.tests["statistic"], result.tests["textbook_pvalue"]
    return {
        "sample size": result.n,  # a study keeps the name n for its own column
        "mean": float(np.nanmean(x)),
        "SD": float(np.nanstd(x, ddof=1)),
        "Shapiro-Wilk p": pvalue["shapiro_wilk"],
        "Pearson P": statistic["pearson"],
        "Pearson p": pvalue["pearson"],
        "KS D": statistic["kolmogorov_smirnov"],
        "KS p": pvalue["kolmogorov_smirnov"],
    }


def tree_pvalues(x: Any, *, k: int | None = 8, seeds: int = 200, **options: Any) -> pd.Series:
    """The paper's p-value under the seeds 0, 1, 2, ..., for data or for `datasets.recorded_ceda`."""
    test = x if callable(x) else partial(gk.ceda_test, x, simulations=0)
    spread = pd.Series([test(k=k, rng=seed, **options).tree_pvalue for seed in range(seeds)])
    spread.attrs["as_in_the_paper"] = (options | {"k": k}).items() <= PAPER_SETTINGS.items()
    return spread


def compare(
    example: str, x: pd.Series | dict, spread: pd.Series, *, papers_data: bool = True
) -> pd.DataFrame:
    """One example's rows, given its data (or their `classical` numbers) and their `tree_pvalues`.

    A sample of another size than the paper's reproduces nothing, so only its conclusions are compared.
    """
    paper, ours, rows = datasets.published()[example], x if isinstance(x, dict) else classical(x), {}
    ours = ours | {"n": int(ours["sample size"]), "tree p": spread.median()}
    extra, (low, high) = ours["n"] - int(paper["n"]), spread.quantile([0.025, 0.975])
    for quantity, printed in paper.items():
        value, theirs = ours[quantity], float(printed.removeprefix("<"))
        if quantity == "n":
            shown = f"{value} ({abs(extra)} {'more' if extra > 0 else 'fewer'})" if extra else str(value)
            status = REPRODUCED
        elif quantity == "tree p":
            shown, status = f"{low:.2f} to {high:.2f}", WITHIN if low <= theirs <= high else DIFFERS
        elif printed.startswith("<"):
            shown, status = f"{value:.2g}", REPRODUCED if value < theirs else DIFFERS
        else:
            shown = f"{value:.{len(Decimal(printed).as_tuple().digits)}g}"
            status = REPRODUCED if float(shown) == theirs else DIFFERS
        if extra and quantity.endswith(" p"):
            status = SAME_CONCLUSION if (value <= LEVEL) == (theirs <= LEVEL) else DIFFERS
        elif extra:
            status = OTHER_SAMPLE
        if quantity == "tree p" and not spread.attrs["as_in_the_paper"]:
            status = OTHER_SETTINGS
        rows[quantity] = printed, shown, status if papers_data else NEEDS_DATA
    return _frame(rows)


def claims(checks: dict[str, tuple[str, str, Any]], *, papers_data: bool = True) -> pd.DataFrame:
    """Rows for claims in words. Each check is the claim, our finding, and whether each part of it holds."""
    rows = {}
    for place, (claim, finding, parts) in checks.items():
        status = "holds" if np.all(parts) else "holds in part" if np.any(parts) else "does not hold"
        rows[place] = claim, finding, status if papers_data else NEEDS_DATA
    return _frame(rows)


def lemma3(concentration: float, draws: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """Lemma 3's two formulas against explicit draws of the prior."""
    rng, rows = np.random.default_rng(seed), {}
    distances = bayes.lemma1_distance(*bayes.stick_breaking(concentration, draws, rng))
    simulated = {"mean": distances, "variance": (distances - distances.mean()) ** 2}
    for (name, terms), formula in zip(simulated.items(), bayes.prior_moments(concentration), strict=True):
        estimate, error = terms.mean(), terms.std() / np.sqrt(draws)
        status = WITHIN if abs(estimate - formula) <= 4 * error else DIFFERS
        rows[f"{name}, a = {concentration:g}"] = f"{formula:.3g}", f"{estimate:.3g} ± {error:.1g}", status
    return _frame(rows)


def _frame(rows: dict[str, tuple[str, str, str]]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index", columns=["paper", "ours", "status"])


def ledger(seeds: int = 200) -> pd.DataFrame:
    """Every number at the papers' settings, computed afresh, by example and quantity."""
    pitches, samples = datasets.pitches(), {"housefly": datasets.housefly()}
    if pitches.is_2017:
        samples |= {"start speed": pitches.start_speed, "end speed": pitches.end_speed}
    parts = {example: compare(example, x, tree_pvalues(x, seeds=seeds)) for example, x in samples.items()}
    if not pitches.is_2017:
        spread = tree_pvalues(datasets.recorded_ceda, seeds=seeds)
        parts["start speed"] = compare("start speed", datasets.recorded_statistics(), spread)
        parts["end speed"] = datasets.published()["end speed"].to_frame().assign(ours="", status=NEEDS_DATA)
    return pd.concat(parts | {"Lemma 3": lemma3(10)}, names=["example", "quantity"])


def read(folder: Path) -> pd.DataFrame:
    """The ledger in a run's folder or in `figures/`. It is empty if there is none."""
    path = folder / "ledger.csv"
    return pd.read_csv(path, dtype=str, na_filter=False) if path.exists() else pd.DataFrame(columns=COLUMNS)


def current() -> pd.DataFrame:
    """The ledger of the project's figures or, until it has drawn any, a fresh one."""
    stored = read(project.root() / "figures")
    return stored if len(stored) else ledger().reset_index().assign(notebook="", source="")


def enter(example: str, rows: pd.DataFrame, source: str = "") -> None:
    """Add an example's rows to this run's ledger. Numbers from the synthetic stand-in stay out."""
    if folder := project.run_folder():
        rows = rows.assign(ours=rows["ours"].mask(rows["status"] == NEEDS_DATA, ""))
        entries = rows.rename_axis("quantity").reset_index().assign(example=example, source=source)
        _write(folder, pd.concat([read(folder), entries]))


def store(notebook: str, entries: pd.DataFrame) -> None:
    """Replace one notebook's rows in the ledger of `figures/`."""
    stored = read(project.root() / "figures")
    table = pd.concat([stored[stored["notebook"] != notebook], entries.assign(notebook=notebook)])
    if len(stored) or len(table):
        _write(project.root() / "figures", table.sort_values("notebook", kind="stable"))


def _write(folder: Path, table: pd.DataFrame) -> None:
    write(folder / "ledger.csv", table[COLUMNS].to_csv(index=False, lineterminator="\n"))


def by_example(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader wants, indexed by example and quantity."""
    return table.set_index(["example", "quantity"])[["paper", "ours", "status"]].rename_axis([None, None])


def broken(table: pd.DataFrame) -> list[str]:
    """The numbers that should reproduce and do not."""
    differing = table[table["status"] == DIFFERS].reset_index().itertuples()
    return [f"{row.example} {row.quantity}" for row in differing if row.example in MUST_HOLD]


def summary(table: pd.DataFrame) -> str:
    """How many rows have each status: a sentence each for the printed numbers, the claims and Lemma 3."""
    rows, sentences = table.reset_index().reindex(columns=["example", "status"]), []
    kinds = rows["example"].map({CLAIMS: "claims in words", "Lemma 3": "values of Lemma 3's formulas"})
    for kind, statuses in rows["status"].groupby(kinds.fillna("published numbers"), sort=False):
        counts = [f"{status}: {count}" for status, count in statuses.value_counts(sort=False).items()]
        sentences.append(f"{len(statuses)} {kind} ({'; '.join(counts)}).")
    if NEEDS_DATA in set(rows["status"]):
        sentences.append("`gofkit data` fetches the 2017 pitches.")
    return " ".join(sentences)
