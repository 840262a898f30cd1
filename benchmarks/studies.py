"""The speed and the size of `gk.power`, on synthetic samples of 100 from the model.

Usage: python benchmarks/studies.py speed [FOLDER]   CPU time beside SciPy's, and beside the gofkit in FOLDER
       python benchmarks/studies.py size             rejection rates at the 5% level, with shared nulls
       python benchmarks/studies.py options          the same for the variants of the papers' methods

Each time is for 1,000 replications with 999 simulations. A side that simulates a null for every replication
is timed on fewer, and scaled up.
"""

import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
from scipy import stats

import gofkit as gk

ONE = "assess shapiro_wilk skewness kurtosis outlier hump gap anderson_darling cramer_von_mises"
ONE += " kolmogorov_smirnov pearson ceda"
SEVERAL = "assess henze_zirkler bhep mardia_skewness mardia_kurtosis radii energy"
CASES = [(test, "normal") for test in ONE.split()] + [(test, "mv_normal") for test in SEVERAL.split()]
TIMED = [*CASES, ("relative_belief", "mv_normal")]


def seconds(study, replications):
    study(2)  # pays for imports
    start = time.process_time()
    study(replications)
    return (time.process_time() - start) * 1000 / replications


def ours(test, alternative, replications):
    return gk.power(test, alternative, 100, replications=replications, rng=1, jobs=1)


def scipy_calibrated(replications):
    """Anderson-Darling with fitted parameters, calibrated for each sample as `gk.power` calibrates it."""
    rng = np.random.default_rng(1)

    def test(x):
        return stats.goodness_of_fit(stats.norm, x, statistic="ad", n_mc_samples=999, rng=rng).pvalue

    stats.power(test, rng.normal, 100, significance=0.05, n_resamples=replications, vectorized=False)


def speed(folder=None):
    print("| test | samples | gofkit | the other gofkit | ratio |\n| --- | --- | --- | --- | --- |")
    before = [np.nan] * len(TIMED)
    if folder:
        command, environment = [sys.executable, __file__, "few"], os.environ | {"PYTHONPATH": folder}
        before = map(float, subprocess.check_output(command, env=environment).split())
    times = {case: seconds(partial(ours, *case), 1000) for case in TIMED}
    for ((test, samples), now), then in zip(times.items(), before, strict=True):
        print(f"| {test} | {samples} | {now:.2f} s | {then:.1f} s | {then / now:.0f}x |")
    peer, now = seconds(scipy_calibrated, 100), times["anderson_darling", "normal"]
    print(f"\nscipy.stats.power with goodness_of_fit takes {peer:.1f} s, which is {peer / now:.0f}x as long.")


def few():
    print(*(seconds(partial(ours, *case), 40) for case in TIMED))


def size():
    for test, samples in CASES:
        table = gk.power(test, samples, [20, 100], replications=5000, rng=2, jobs=1)
        print(test, samples, *table["power"].round(3), flush=True)


def options():
    bins = {
        "ward": "ward",
        "equal_width": "equal_width",
        "equal_count": "equal_count",
        "given edges": [-1.5, -0.7, 0, 0.4, 1.2],
        "Freedman-Diaconis": lambda x: np.histogram_bin_edges(x, "fd")[1:-1],
    }
    ceda = {
        name: partial(gk.ceda_test, bins=rule, mimicries=1, simulations=39) for name, rule in bins.items()
    }
    belief = partial(gk.relative_belief_test, draws=400, shared_prior=True)
    beliefs = {
        d: partial(belief, distance=d) for d in ("anderson_darling", "cramer_von_mises", "kolmogorov_smirnov")
    }
    beliefs["chi2"] = partial(belief, reference="chi2")
    for tests, samples in ((ceda, ["normal", "rounded_normal"]), (beliefs, "mv_normal")):
        table = gk.power(tests, samples, [30, 300], replications=1000, rng=5, jobs=1)
        print(table.pivot(index="test", columns=["alternative", "n"], values="power"), flush=True)


if __name__ == "__main__":
    {"speed": speed, "few": few, "size": size, "options": options}[sys.argv[1]](*sys.argv[2:])
