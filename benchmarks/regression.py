"""The regression check against its peers, on synthetic data: power, speed and memory.

Usage: python benchmarks/regression.py {true,first,second,ordered,speed,memory} ... [--rscript PATH]

DHARMa runs only with --rscript, on the first of the same samples. It rejects if any of its five tests does.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from regression_panels import PANELS
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan, linear_reset

import gofkit as gk
from gofkit.assessment.regression import fit_formula

SIMULATIONS = 199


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
        ours = [gk.assess(fit, simulations=SIMULATIONS, rng=rng).pvalue for fit in fits]
        rates[label] = {"gofkit": np.mean(np.array(ours) <= 0.05)}
        if panel == "ordered":
            alone = [gk.assess(fit, simulations=SIMULATIONS, dependence=None, rng=1).pvalue for fit in fits]
            rates[label]["dependence=None"] = np.mean(np.array(alone) <= 0.05)
        rates[label]["trio"] = np.mean([trio(fit) for fit in fits]) if family == "gaussian" else np.nan
        print(label, rates[label], file=sys.stderr)
        for i, frame in enumerate(frames[: options.dharma_samples]):
            marked = int(i < options.quantile_samples)
            for_dharma.append(
                frame.assign(label=number, formula=formula, family=family, sample=i, marked=marked)
            )
    table = pd.DataFrame(rates).T
    if options.rscript:
        table["DHARMa"] = dharma(options.rscript, "power", pd.concat(for_dharma))
    summary = {"mean": table.mean(), "worst": table.min(), "mean of the linear rows": table.dropna().mean()}
    print(
        pd.concat([table, pd.DataFrame(summary).T]).to_string(float_format="{:.2f}".format, na_rep=""),
        flush=True,
    )


def seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def speed(rscript):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1000, 3)), columns=list("abc"))
    frame["y"] = rng.poisson(np.exp(1 + frame @ [0.5, 0.3, -0.2]))
    fit = fit_formula(frame, "y ~ a + b + c", "poisson")
    ours = min(seconds(lambda: gk.assess(fit, rng=1)) for _ in range(4))
    print(f"Poisson, n = 1,000, 999 refits: {ours:.2f} s")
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
    parser.add_argument("tasks", nargs="+", choices=[*PANELS, "speed", "memory"])
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--dharma-samples", type=int, default=100)
    parser.add_argument("--quantile-samples", type=int, default=100, help="of those, for its slow fifth test")
    parser.add_argument("--rscript", help="an Rscript that has DHARMa")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for task in options.tasks:
        if task in PANELS:
            power(task, options)
        else:
            speed(options.rscript) if task == "speed" else memory()
