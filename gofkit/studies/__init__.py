"""Simulation studies: size and power, over a grid of tests, alternatives and sample sizes."""

from collections.abc import Callable, Iterable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from gofkit import formats
from gofkit.assessment import assess, variable
from gofkit.assessment import table as multivariate
from gofkit.assessment.entry import problem_of
from gofkit.bayes import relative_belief_test
from gofkit.ceda import bins, ceda_test
from gofkit.core.batches import MAX_SIMULATIONS
from gofkit.core.protocols import Statistic
from gofkit.core.seeds import Seed
from gofkit.names import by_label, unknown
from gofkit.samples import whole_number
from gofkit.studies.replication import call, replicate
from gofkit.studies.shared import Bootstrapped

__all__ = ["power", "replicate", "to_latex", "to_markdown"]

GRID = ["test", "alternative", "n"]


def power(
    tests: Any,
    alternatives: Any,
    sizes: int | Iterable[int],
    *,
    replications: int = 1000,
    level: float = 0.05,
    dist: Any = "norm",
    simulations: int = 999,
    rng: Seed = None,
    jobs: int = -1,
    checkpoint: str | Path | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """How often each test rejects samples from each alternative. Every test sees the same samples.

    Parameters
    ----------
    tests : str, Statistic, callable, list or dict
        A test, a list of them, or a dict from label to test. A test is "assess" (the default battery), any
        test name of `assess`, "ceda", "tree_pvalue", "relative_belief" (which rejects when its ratio is
        below 1), a `Statistic`, or a function. A function gets the sample, and `rng` if it takes one. It
        returns a p-value, a result with `.pvalue`, or True to reject. To calibrate a function that returns
        a statistic, pass `functools.partial(gk.assess, tests=[function])`.
    alternatives : str, callable, distribution, list or dict
        One, a list, or a dict by label, of: a name in `gofkit.alternatives.ALTERNATIVES`, a sampler
        `(rng, n)`, or a SciPy distribution such as `stats.t(3)` or `stats.Normal()`.
    sizes : int or list of int
        The sample sizes.
    replications : int
        The samples drawn for each alternative and size.
    level : float
        A p-value of at most this rejects.
    dist : str or distribution
        The model that the named tests and each `Statistic` fit.
    simulations : int
        The simulations behind each p-value of a named test or a `Statistic`.
    rng : int or Generator, optional
        A sample depends only on this seed, its alternative's label, n and the replication's number.
    jobs : int
        Worker processes, -1 for all cores. `joblib.parallel_config` chooses the backend.
    checkpoint : path, optional
        A folder that keeps finished work, so that the same call, on the same code, resumes.
    progress : bool, optional
        Whether a long study shows a bar. By default it does on a terminal and in Jupyter.

    Returns
    -------
    DataFrame
        A row for each test, alternative and n: `power`, its 95% Wilson interval `low` to `high`,
        `rejections`, `replications` (those that gave an answer) and `failed` (those that did not).

    Notes
    -----
    Against the model itself, the power is the test's size. A replication that fails counts neither for nor
    against. The result is the same for any number of workers. Named tests, and partials of `assess` and
    `ceda_test`, share one simulated null among samples whose null is the same.

    References
    ----------
    Wilson, E. B. (1927). Probable inference, the law of succession, and statistical inference. Journal of
    the American Statistical Association 22, 209-212.

    Examples
    --------
    >>> table = power("shapiro_wilk", {"cubed": lambda rng, n: rng.normal(size=n) ** 3}, 100,
    ...               replications=20, rng=0, jobs=1)
    >>> table[["test", "alternative", "n", "power"]]
               test alternative    n  power
    0  shapiro_wilk       cubed  100    1.0
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, not {level!r}")
    verdicts = {
        label: _as_verdict(test if callable(test) else _named(test, dist, simulations))
        for label, test in by_label(tests, "tests").items()
    }
    rows = replicate(
        verdicts,
        alternatives,
        sizes,
        replications=replications,
        rng=rng,
        jobs=jobs,
        checkpoint=checkpoint,
        progress=progress,
    )
    answers = rows.reindex(columns=["pvalue", "rejected"])
    rows["rejections"] = (answers["pvalue"] <= level) | (answers["rejected"] == 1)
    rows["replications"] = rows["error"].isna()
    rows["failed"] = rows["error"].notna()
    counts = rows.groupby(GRID, sort=False)[["rejections", "replications", "failed"]].sum()
    shares = map(_share, counts.rejections, counts.replications)
    table = pd.DataFrame(shares, counts.index, ["power", "low", "high"]).join(counts).reset_index()
    table.attrs = rows.attrs | ({"level": level} if "pvalue" in rows else {})
    return table


def to_latex(table: pd.DataFrame) -> str:
    """What `power` returned, with a column for each test and a caption, as LaTeX that needs no package."""
    return formats.latex(*_published(table))


def to_markdown(table: pd.DataFrame) -> str:
    """The same as `to_latex`, in Markdown."""
    return formats.markdown(*_published(table))


def _published(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    margin = 100 * (table["high"] - table["low"]).max() / 2
    rows = (100 * table.set_index(GRID)["power"]).round(0 if margin > 1 else 1).unstack("test", sort=False)
    level = f" at the {100 * table.attrs['level']:g}% level" if "level" in table.attrs else ""
    samples = (table["replications"] + table["failed"]).min()
    caption = f"Percentage rejected{level}, of {samples:,} synthetic samples. "
    caption += f"The widest 95% interval is about {margin:.1f} points either way."
    if failed := table["failed"].sum():
        caption += f" The {failed:,} failed tests are left out."
    return rows.reset_index(), caption


def _share(rejections: int, trials: int) -> tuple[float, float, float]:
    """The share rejected, and its 95% interval."""
    if not trials:
        return np.nan, np.nan, np.nan
    low, high = stats.binomtest(rejections, trials).proportion_ci(method="wilson")
    return rejections / trials, low, high


def _named(test: str | Statistic, dist: Any, simulations: int) -> Callable:
    whole_number("simulations", simulations, 1, MAX_SIMULATIONS)
    battery = partial(assess, dist=dist, simulations=simulations)
    if isinstance(test, Statistic):
        return partial(battery, tests=[test])
    tests: dict[str, Callable] = {
        **{s.name: partial(battery, tests=[s.name]) for s in variable.STATISTICS + multivariate.STATISTICS},
        "assess": battery,
        "ceda": partial(ceda_test, dist=dist, simulations=simulations),
        "tree_pvalue": lambda x, rng: ceda_test(x, dist=dist, simulations=0, rng=rng).tree_pvalue,
        "relative_belief": relative_belief_test,
    }
    if test not in tests:
        raise unknown("test", test, tests)
    return tests[test]


def _as_verdict(test: Callable) -> Callable:
    """Mark the tests that can share a null, with the way to build their problem."""
    function, options = partial(test).func, partial(test).keywords  # also of a test that is a partial
    if function is relative_belief_test:
        test = partial(test, shared_prior=options.get("shared_prior", True))
    verdict = partial(_verdict, test)
    if function not in (assess, ceda_test):
        return verdict
    simulations = options.get("simulations", signature(function).parameters["simulations"].default)
    settings = {name: options[name] for name in signature(problem_of).parameters if name in options}
    if function is ceda_test:
        settings["tests"] = [bins.statistic(options.get("bins", "ward"), options.get("k"))]
    return Bootstrapped(verdict, partial(problem_of, **settings), simulations)


def _verdict(test: Callable, sample: Any, rng: np.random.Generator) -> dict[str, float]:
    result = call(test, sample, rng)
    if hasattr(result, "ratio") and not hasattr(result, "pvalue"):
        result = result.ratio < 1
    if isinstance(result, bool | np.bool_):
        return {"rejected": bool(result)}
    pvalue = float(getattr(result, "pvalue", result))
    if not 0 <= pvalue <= 1:
        raise ValueError(
            f"{pvalue} is not a p-value; to calibrate a statistic, pass partial(gk.assess, tests=[function])"
        )
    return {"pvalue": pvalue}
