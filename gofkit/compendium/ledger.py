"""Every published number beside ours, with a computed status."""

from decimal import Decimal

import numpy as np
import pandas as pd

import gofkit as gk
from gofkit import bayes
from gofkit.compendium import datasets

REPRODUCED, WITHIN, DIFFERS = "reproduced", "within Monte Carlo spread", "differs"
NEEDS_DATA, OTHER_SETTINGS = "needs the 2017 data", "other settings than the paper's"
PAPER_K, PAPER_MIMICRIES = 8, 100
CLASSICAL = ["shapiro_wilk", "pearson", "kolmogorov_smirnov"]
# The paper's own pitch file is unpublished and MLB revises its data, so those rows may honestly differ.
MUST_HOLD = ["housefly", "Lemma 3"]


def classical(x: pd.Series | np.ndarray) -> dict[str, float]:
    """The summaries and the three classical tests, as R prints them."""
    result = gk.assess(x, tests=CLASSICAL, simulations=0)
    statistic, pvalue = result.tests["statistic"], result.tests["textbook_pvalue"]
    return {
        "n": result.n,
        "mean": float(np.nanmean(x)),
        "SD": float(np.nanstd(x, ddof=1)),
        "Shapiro-Wilk p": pvalue["shapiro_wilk"],
        "Pearson P": statistic["pearson"],
        "Pearson p": pvalue["pearson"],
        "KS D": statistic["kolmogorov_smirnov"],
        "KS p": pvalue["kolmogorov_smirnov"],
    }


def tree_pvalues(
    x: pd.Series, *, k: int | None = PAPER_K, mimicries: int = PAPER_MIMICRIES, seeds: int = 200
) -> pd.Series:
    """The paper's p-value under the seeds 0, 1, 2, ..."""
    results = (gk.ceda_test(x, k=k, mimicries=mimicries, simulations=0, rng=seed) for seed in range(seeds))
    spread = pd.Series([result.tree_pvalue for result in results])
    spread.attrs["as_in_the_paper"] = (k, mimicries) == (PAPER_K, PAPER_MIMICRIES)
    return spread


def compare(example: str, x: pd.Series, spread: pd.Series, *, papers_data: bool = True) -> pd.DataFrame:
    """One example's rows, given its data and their `tree_pvalues`."""
    ours, rows = classical(x), {}
    for quantity, printed in datasets.published()[example].items():
        if quantity == "tree p":
            low, high = spread.quantile([0.025, 0.975])
            shown, status = f"{low:.2f} to {high:.2f}", WITHIN if low <= float(printed) <= high else DIFFERS
            status = status if spread.attrs["as_in_the_paper"] else OTHER_SETTINGS
        else:
            shown, status = _to_printed_digits(ours[quantity], printed)
        rows[quantity] = printed, shown, status if papers_data else NEEDS_DATA
    return pd.DataFrame.from_dict(rows, orient="index", columns=["paper", "ours", "status"])


def _to_printed_digits(value: float, printed: str) -> tuple[str, str]:
    if printed.startswith("<"):
        return f"{value:.2g}", REPRODUCED if value < float(printed[1:]) else DIFFERS
    shown = str(value) if isinstance(value, int) else f"{value:.{len(Decimal(printed).as_tuple().digits)}g}"
    return shown, REPRODUCED if float(shown) == float(printed) else DIFFERS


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


def ledger(seeds: int = 200) -> pd.DataFrame:
    """All the rows, by example and quantity. Nothing from the synthetic stand-in enters it."""
    wings, pitches = datasets.housefly(), datasets.pitches()
    parts = {"housefly": compare("housefly", wings, tree_pvalues(wings, seeds=seeds))}
    for example, x in {"start speed": pitches.start_speed, "end speed": pitches.end_speed}.items():
        if pitches.is_2017:
            parts[example] = compare(example, x, tree_pvalues(x, seeds=seeds))
        else:
            parts[example] = datasets.published()[example].to_frame().assign(ours="", status=NEEDS_DATA)
    return pd.concat(parts | {"Lemma 3": lemma3(10)}).rename_axis([None, None])


def broken(table: pd.DataFrame) -> list[str]:
    """The numbers that should reproduce and do not."""
    differing = table.index[table["status"] == DIFFERS]
    return [f"{example} {quantity}" for example, quantity in differing if example in MUST_HOLD]


def summary(table: pd.DataFrame) -> str:
    counts = table["status"].value_counts(sort=False)
    tally = "; ".join(f"{status}: {count}" for status, count in counts.items())
    fetch = " `gofkit data` fetches the 2017 pitches." if NEEDS_DATA in counts else ""
    return f"{len(table)} published numbers ({tally}).{fetch}"
