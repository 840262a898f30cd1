"""The regression check, on synthetic data: power, the coverage of intervals, speed and memory.

Usage: python benchmarks/regression.py TASK ... [--rscript PATH]

A task is a panel of power (first, second, ordered, sorted), or coverage, speed or memory. Power and coverage
are written to docs/evidence/regression_*.csv. DHARMa runs only with --rscript, on the first of the same
samples, and rejects if any of its five tests does. `false_alarms.py regression` measures the size.
"""

import argparse
import resource
import subprocess
import tempfile
import time
import warnings
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from regression_panels import PANELS
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset
from true_models import regression as true

import gofkit as gk
from gofkit.assessment.regression import fit_formula

SIMULATIONS = 199
SLOPES = np.array([-0.4, 0.5, 0.25, 0.3])  # of `true.design`
INDEPENDENT = {
    "OLS": (true.ols, 2 * SLOPES),
    "OLS, whole numbers": (partial(true.ols, record=np.round), 2 * SLOPES),
    "Poisson": (true.poisson, SLOPES),
    "logistic": (true.logit, SLOPES),
    "negative binomial": (true.negative_binomial, SLOPES + [1, 0, 0, 0]),
    "gamma": (true.gamma, SLOPES + [2, 0, 0, 0]),
}
COVERAGE = {
    f"{label}, n = {n}": (lambda rng, make=make, n=n: (make(rng, n), {}), truth)
    for label, (make, truth) in INDEPENDENT.items()
    for n in (40, 300)
} | {
    "OLS, AR(0.6), n = 50": (partial(true.with_season, kind="OLS", n=50, ar=[0.6]), [0, 0.5, 0.5, 0.5]),
    "OLS, AR(0.6), n = 300": (partial(true.with_season, kind="OLS", n=300, ar=[0.6]), [0, 0.5, 0.5, 0.5]),
    "OLS, 8 groups": (partial(true.clinics, kind="OLS", count=8, share=0.4), [0, 0.5, 0.5]),
    "Poisson, 30 groups": (partial(true.clinics, kind="Poisson", count=30, share=0.4), [1, 0.5, 0.5]),
}


def trio(result):
    """Shapiro-Wilk, Koenker's Breusch-Pagan and RESET with squares and cubes, under Bonferroni."""
    pvalues = (
        stats.shapiro(result.resid).pvalue,
        het_breuschpagan(result.resid, result.model.exog)[1],
        linear_reset(result, power=3, use_f=True).pvalue,
    )
    return min(pvalues) <= 0.05 / 3


def dharma(rscript, task, samples):
    with tempfile.TemporaryDirectory() as folder:
        samples.to_csv(path := Path(folder) / "samples.csv", index=False)
        printed = subprocess.check_output([rscript, Path(__file__).with_suffix(".R"), task, path], text=True)
        return [float(word) for word in printed.splitlines()[-1].split()]


def power(panel, options):
    rates, for_dharma = {}, []
    for number, (label, (formula, family, make)) in enumerate(PANELS[panel].items()):
        rng = np.random.default_rng([options.seed, zlib.crc32(label.encode())])
        frames = [make(rng) for _ in range(max(options.samples, options.dharma_samples))]
        fits = [fit_formula(frame, formula, family) for frame in frames[: options.samples]]
        results = [gk.assess(fit, simulations=SIMULATIONS, rng=i) for i, fit in enumerate(fits)]
        rates[label] = {
            "gofkit": np.mean([result.pvalue <= 0.05 for result in results]),
            "unsettled": np.mean([result.unsettled for result in results]),
            "trio": np.mean([trio(fit) for fit in fits]) if family == "gaussian" else np.nan,
        }
        for i, frame in enumerate(frames[: options.dharma_samples]):
            marked = int(i < options.quantile_samples)
            for_dharma.append(
                frame.assign(label=number, formula=formula, family=family, sample=i, marked=marked)
            )
    table = pd.DataFrame(rates).T
    save(table, f"power_{panel}", options)
    if options.rscript:
        theirs = dharma(options.rscript, "power", pd.concat(for_dharma))
        save(pd.DataFrame({"DHARMa": theirs}, table.index), f"power_{panel}_dharma", options)


def coverage(options):
    """The share of the coefficients' 95% intervals that hold the truth, with the least and the most."""
    rates = {}
    for label, (make, truth) in COVERAGE.items():
        rng, covered = np.random.default_rng([options.seed, zlib.crc32(label.encode())]), []
        for i in range(options.samples):
            fit, more = make(rng)
            with suppress(ValueError):  # Small binary samples are sometimes separated.
                table = gk.assess(fit, rng=i, **more | {"simulations": SIMULATIONS}).estimates
                covered.append((table.low <= truth) & (truth <= table.high))
        shares = np.mean(covered, axis=0)
        rates[label] = {"mean": shares.mean(), "least": shares.min(), "most": shares.max()}
    save(pd.DataFrame(rates).T, "coverage", options)


def save(table, name, options):
    table.round(3).to_csv(options.out / f"regression_{name}.csv", index_label="data")
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string(na_rep=""), flush=True)


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def speed(rscript):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1100, 3)), columns=list("abc"))
    frame["y"] = rng.poisson(np.exp(1 + frame @ [0.5, 0.3, -0.2]))
    fit = fit_formula(frame, "y ~ a + b + c", "poisson")
    ours = min(seconds(lambda: gk.assess(fit, rng=1)) for _ in range(4))
    print(f"Poisson, n = 1,100, 999 refits: {ours:.2f} s")
    if rscript:
        times = dharma(rscript, "speed", frame.assign(formula="y ~ a + b + c", family="poisson"))
        for name, theirs in zip(("by default", "with 999 refits"), times, strict=True):
            print(f"DHARMa {name}: {theirs:.2f} s, {theirs / ours:.1f} times as long")


def memory():
    """The peak is the whole process's so far, with statsmodels's fit: run this task alone."""
    rng = np.random.default_rng(0)
    columns = sm.add_constant(rng.normal(size=(100_000, 20)))
    predictor = columns @ np.full(21, 0.1)
    for name, model in (
        ("linear", lambda: sm.OLS(rng.normal(predictor), columns)),
        ("Poisson", lambda: sm.GLM(rng.poisson(np.exp(predictor)), columns, sm.families.Poisson())),
    ):
        fit = model().fit()
        taken = seconds(lambda fit=fit: gk.assess(fit, simulations=SIMULATIONS, rng=1))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{name}, 100,000 rows by 20 columns, {SIMULATIONS} refits: {taken:.0f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=[*PANELS, "coverage", "speed", "memory"])
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--dharma-samples", type=int, default=100)
    parser.add_argument("--quantile-samples", type=int, default=100, help="of those, for its slow fifth test")
    parser.add_argument("--rscript", help="an Rscript that has DHARMa")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs/evidence")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for task in options.tasks:
        if task in PANELS:
            power(task, options)
        elif task == "coverage":
            coverage(options)
        else:
            speed(options.rscript) if task == "speed" else memory()
