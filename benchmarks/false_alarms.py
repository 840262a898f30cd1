"""How often a true model is rejected at the 5% level, on synthetic data as people really have them.

Usage: python benchmarks/false_alarms.py [--replications N] [--match TEXT] [GROUP ...]

Each module in `true_models` is a group. Its `CASES` maps a row's label to a function of a generator, which
returns the data and the options for `assess`. Shapiro-Wilk gets the same values, where the model is normal.
Writes docs/evidence/false_alarms_GROUP.csv, unless `--match` chooses some of the rows.
"""

import argparse
import zlib
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import gofkit as gk

SIMULATIONS = 39  # A Monte Carlo test's size doesn't depend on it.
GROUPS = sorted(path.stem for path in (Path(__file__).parent / "true_models").glob("[a-z]*.py"))
EVIDENCE = Path(__file__).parents[1] / "docs/evidence"


def shapiro_wilk(data, options):
    if hasattr(data, "resid"):
        data = data.resid
    elif "dist" in options or "counts" in options or "truncated" in options or np.ndim(data) != 1:
        return np.nan
    return float(stats.shapiro(data).pvalue <= 0.05)


def rates(label, case, replications, seed, simulations=SIMULATIONS):
    """The shares of settled rejections, of unsettled results, and of Shapiro-Wilk's rejections."""
    rng, rows = np.random.default_rng([seed, zlib.crc32(label.encode())]), []
    for _ in range(replications):
        data, options = case(rng)
        try:
            result = gk.assess(data, **({"simulations": simulations, "rng": rng} | options))
        except ValueError:
            continue
        rows.append(
            (result.pvalue <= 0.05 and not result.unsettled, result.unsettled, shapiro_wilk(data, options))
        )
    shares = dict(zip(["rejected", "unsettled", "shapiro_wilk"], np.mean(rows, axis=0).round(3), strict=True))
    return {"data": label, **shares, "samples": len(rows), "refused": replications - len(rows)}


def measure(name, cases, replications, match, seed, jobs, **options):
    work = (
        delayed(rates)(label, cases[label], replications, seed, **options)
        for label in cases
        if match in label
    )
    table = pd.DataFrame(Parallel(jobs)(work))
    print(f"## {name}\n\n{table.to_string(index=False)}\n", flush=True)
    if not match:
        table.to_csv(EVIDENCE / f"{name}.csv", index=False)


def arguments(description, replications):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--replications", type=int, default=replications)
    parser.add_argument("--match", default="", help="only the rows whose label holds this")
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument("--jobs", type=int, default=-1)
    return parser


if __name__ == "__main__":
    parser = arguments(__doc__, 400)
    parser.add_argument("groups", nargs="*", metavar="GROUP", default=GROUPS, help=", ".join(GROUPS))
    options = vars(parser.parse_args())
    for group in options.pop("groups"):
        measure(f"false_alarms_{group}", import_module(f"true_models.{group}").CASES, **options)
