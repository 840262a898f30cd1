"""Time each method, with its default settings, on synthetic data and on ten times as much.

Each case runs in a process of its own, so that the peak memory (data included) is its own.
"""

import json
import subprocess
import sys
import timeit
from functools import partial

import numpy as np
from scipy import special
from speed import peak_megabytes, record
from true_models.censoring import stopped
from true_models.dependence import arma
from true_models.recording import KINDS as RECORDED

import gofkit as gk

DATA = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "heavily tied": lambda rng, n: rng.normal(size=n).round(1),
    "evenly stretched (i²)": lambda rng, n: np.arange(n, dtype=float) ** 2,
    "normal quantiles": lambda rng, n: special.ndtri((np.arange(n) + 0.5) / n),
    "normal, 10 columns": lambda rng, n: rng.normal(size=(n, 10)),
    "t(8) margins, 10 columns": lambda rng, n: rng.standard_t(8, (n, 10)),
}
CASES = [(method, name, 10_000_000) for method in ("assess", "ceda_test") for name in list(DATA)[:5]]
CASES += [("assess", name, 100_000) for name in list(DATA)[5:]]
CASES += [("relative_belief_test", "normal, 10 columns", 100_000)]
KINDS = {
    "AR(0.8)": (lambda rng, n: arma(rng, n, [0.8]), 1_000_000),
    "25% heaped on tens": (lambda rng, n: RECORDED["25% heaped on tens"](rng, rng.normal(size=n)), 1_000_000),
    "a third right-censored": (lambda rng, n: stopped(*rng.normal([[0], [0.6]], 1, (2, n)))[0], 20_000),
}
DATA |= {name: draw for name, (draw, _) in KINDS.items()}
CASES += [("assess", name, n) for name, (_, n) in KINDS.items()]


def measure(method, name, n):
    function, rng = getattr(gk, method), np.random.default_rng(2024)
    function(DATA[name](rng, 100))
    seconds = [timeit.timeit(partial(function, DATA[name](rng, size)), number=1) for size in (n // 10, n)]
    return [*seconds, peak_megabytes()]


def main():
    rows = [["function", "data", "n", "seconds at a tenth of n", "seconds", "MB"]]
    for i, case in enumerate(CASES):
        rows.append([*case, *json.loads(subprocess.check_output([sys.executable, __file__, str(i)]))])
    record("growth", rows)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(json.dumps(measure(*CASES[int(sys.argv[1])])))
    else:
        main()
