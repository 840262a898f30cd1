"""Every published number beside ours, with a computed status.

A notebook computes its own rows and enters them. `gofkit reproduce` stores the rows of each run whose
figures it stores, in `figures/ledger.csv`, so the ledger and the figures always come from the same run.
"""

from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import gofkit as gk
from gofkit import bayes
from gofkit.compendium import datasets, project
from gofkit.files import write

REPRODUCED, WITHIN, DIFFERS = "reproduced", "within Monte Carlo spread", "differs"
WITHIN_END_SPEED_ERROR = "within end-speed error"
NEEDS_DATA, OTHER_SETTINGS = "needs the 2017 data", "other settings than the paper's"
PAPER_K, PAPER_MIMICRIES = 8, 100
CLASSICAL = ["shapiro_wilk", "pearson", "kolmogorov_smirnov"]
# The paper's own pitch file is unpublished and MLB revises its data, so those rows may honestly differ.
MUST_HOLD = ["housefly", "Lemma 3"]
# Our end speed is 0.1 mph from MLB's on 3 of 300 pitches that have both. This is the upper 95% limit of that.
END_SPEED_ERROR_RATE = 0.029
END_SPEED_COPIES = 400  # the paper's value falls outside the range of so many about once in 200
FILE = "ledger.csv"
COLUMNS = ["notebook", "example", "quantity", "paper", "ours", "status", "source"]


def classical(x: pd.Series | np.ndarray) -> dict[str, float]:
    """The summaries and the three classical tests of normality, as R prints them."""
    result = gk.assess(x, tests=CLASSICAL, simulations=0)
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


def tree_pvalues(
    x: pd.Series,
    *,
    dist: Any = "norm",
    k: int | None = PAPER_K,
    mimicries: int = PAPER_MIMICRIES,
    seeds: int = 200,
) -> pd.Series:
    """The paper's p-value under the seeds 0, 1, 2, ..."""
    options: dict[str, Any] = {"dist": dist, "k": k, "mimicries": mimicries, "simulations": 0}
    spread = pd.Series([gk.ceda_test(x, rng=seed, **options).tree_pvalue for seed in range(seeds)])
    spread.attrs["as_in_the_paper"] = (dist, k, mimicries) == ("norm", PAPER_K, PAPER_MIMICRIES)
    return spread


def compare(example: str, x: pd.Series, spread: pd.Series, *, papers_data: bool = True) -> pd.DataFrame:
    """One example's rows, given its data and their `tree_pvalues`."""
    paper, ours, rows = datasets.published()[example], classical(x), {}
    ours["n"] = ours["sample size"]
    # With another count these are other pitches, and the error of the end speeds explains nothing.
    derived = papers_data and example == "end speed" and ours["n"] == int(paper["n"])
    tolerance = end_speed_tolerance(x) if derived else None
    for quantity, printed in paper.items():
        if quantity == "tree p":
            low, high = spread.quantile([0.025, 0.975])
            shown, status = f"{low:.2f} to {high:.2f}", WITHIN if low <= float(printed) <= high else DIFFERS
            status = status if spread.attrs["as_in_the_paper"] else OTHER_SETTINGS
        else:
            shown = _as_printed(ours[quantity], printed)
            status = REPRODUCED if _agrees(printed, ours[quantity], ours[quantity]) else DIFFERS
            if status == DIFFERS and tolerance is not None and _agrees(printed, *tolerance[quantity]):
                low, high = (_as_printed(limit, printed) for limit in tolerance[quantity])
                shown, status = f"{shown} ({low} to {high})", WITHIN_END_SPEED_ERROR
        rows[quantity] = printed, shown, status if papers_data else NEEDS_DATA
    return pd.DataFrame.from_dict(rows, orient="index", columns=["paper", "ours", "status"])


def end_speed_tolerance(speeds: pd.Series) -> pd.DataFrame:
    """The least and the most that each `classical` number could be on MLB's end speeds, given ours."""
    rng, rate = np.random.default_rng(0), END_SPEED_ERROR_RATE
    errors = rng.choice([-0.1, 0, 0.1], (END_SPEED_COPIES, len(speeds)), p=[rate / 2, 1 - rate, rate / 2])
    return pd.DataFrame([classical((speeds + error).round(1)) for error in errors]).agg(["min", "max"])


def _as_printed(value: float, printed: str) -> str:
    """Our value, to as many digits as the paper prints of its own."""
    if isinstance(value, int):
        return str(value)
    digits = 2 if printed.startswith("<") else len(Decimal(printed).as_tuple().digits)
    return f"{value:.{digits}g}"


def _agrees(printed: str, low: float, high: float) -> bool:
    """Whether some value from `low` to `high` would be printed as the paper's is."""
    if printed.startswith("<"):
        return low < float(printed[1:])
    return float(_as_printed(low, printed)) <= float(printed) <= float(_as_printed(high, printed))


def lemma3(concentration: float, draws: int = 10_000, seed: int = 0) -> pd.DataFrame:
    """Lemma 3's two formulas against explicit draws of the prior."""
    distances = bayes.lemma1_distance(
        *bayes.stick_breaking(concentration, draws, np.random.default_rng(seed))
    )
    simulated = {"mean": distances, "variance": (distances - distances.mean()) ** 2}
    rows = {}
    for (name, terms), formula in zip(simulated.items(), bayes.prior_moments(concentration), strict=True):
        estimate, error = terms.mean(), terms.std() / np.sqrt(draws)
        status = WITHIN if abs(estimate - formula) <= 4 * error else DIFFERS
        rows[f"{name}, a = {concentration:g}"] = f"{formula:.3g}", f"{estimate:.3g} ± {error:.1g}", status
    return pd.DataFrame.from_dict(rows, orient="index", columns=["paper", "ours", "status"])


def enter(example: str, rows: pd.DataFrame, source: str = "") -> None:
    """Add an example's rows to this run's ledger. Numbers from other data than the paper's stay out."""
    if folder := project.run_folder():
        rows = rows.assign(ours=rows["ours"].mask(rows["status"] == NEEDS_DATA, ""))
        entries = rows.rename_axis("quantity").reset_index().assign(example=example, source=source)
        _write(folder, pd.concat([read(folder), entries]))


def read(folder: Path) -> pd.DataFrame:
    """The ledger in a run's folder or in `figures/`. It is empty if there is none."""
    path = folder / FILE
    return pd.read_csv(path, dtype=str, na_filter=False) if path.exists() else pd.DataFrame(columns=COLUMNS)


def ledger(seeds: int = 200) -> pd.DataFrame:
    """Every row at the papers' settings, computed afresh, by example and quantity."""
    wings, pitches = datasets.housefly(), datasets.pitches()
    parts = {"housefly": compare("housefly", wings, tree_pvalues(wings, seeds=seeds))}
    for example, x in {"start speed": pitches.start_speed, "end speed": pitches.end_speed}.items():
        if pitches.is_2017:
            parts[example] = compare(example, x, tree_pvalues(x, seeds=seeds))
        else:
            parts[example] = datasets.published()[example].to_frame().assign(ours="", status=NEEDS_DATA)
    return pd.concat(parts | {"Lemma 3": lemma3(10)}, names=["example", "quantity"])


def current() -> pd.DataFrame:
    """The ledger of the project's figures or, until it has drawn any, a fresh one."""
    stored = read(project.root() / "figures")
    return stored if len(stored) else ledger().reset_index().assign(source="")


def store(notebook: str, entries: pd.DataFrame) -> None:
    """Replace one notebook's rows in the ledger of `figures/`."""
    figures = project.root() / "figures"
    stored = read(figures)
    table = pd.concat([stored[stored["notebook"] != notebook], entries.assign(notebook=notebook)])
    if len(stored) or len(table):
        _write(figures, table.sort_values("notebook", kind="stable"))


def _write(folder: Path, table: pd.DataFrame) -> None:
    write(folder / FILE, table[COLUMNS].to_csv(index=False, lineterminator="\n"))


def by_example(table: pd.DataFrame) -> pd.DataFrame:
    """The columns that a reader wants, indexed by example and quantity."""
    return table.set_index(["example", "quantity"])[["paper", "ours", "status"]].rename_axis([None, None])


def broken(table: pd.DataFrame) -> list[str]:
    """The numbers that should reproduce and do not."""
    differing = table[table["status"] == DIFFERS].reset_index().itertuples()
    return [f"{row.example} {row.quantity}" for row in differing if row.example in MUST_HOLD]


def summary(table: pd.DataFrame) -> str:
    """How many numbers have each status, in a sentence."""
    counts = table["status"].value_counts(sort=False)
    listed = "; ".join(f"{status}: {count}" for status, count in counts.items())
    fetch = " `gofkit data` fetches the 2017 pitches." if NEEDS_DATA in counts else ""
    return f"{len(table)} published numbers ({listed}).{fetch}"
