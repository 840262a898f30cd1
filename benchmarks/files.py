"""Time what someone with a file waits for: `gofkit check`, its report, and a million rows (synthetic)."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gofkit as gk


def python(*words: object) -> partial:
    return partial(subprocess.run, [sys.executable, *map(str, words)], check=True, capture_output=True)


def main() -> None:
    rng, n = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame(rng.normal(100, 20, (n, 4)).round(2), columns=list("abcd"))
    table["group"] = rng.choice(["north", "south", "west"], n)
    with tempfile.TemporaryDirectory() as folder:
        small, plain, saved, page = (Path(folder, name) for name in ("a.csv", "b.csv", "c.csv", "d.html"))
        table[:200].to_csv(small, index=False)
        table.to_csv(plain, index=False)
        table.loc[::1000, "a"] = np.nan
        table.to_csv(saved, index=False, sep=";", decimal=",", na_rep="NA")
        check = partial(python, "-m", "gofkit", "check")
        jobs = {
            "import scipy.stats, pandas": python("-c", "import scipy.stats, pandas"),
            "check, 200 rows of 4 columns": check(small),
            "the same with a report": check(small, "--report", page),
            "pandas.read_csv, a million rows of 5 columns": partial(pd.read_csv, plain),
            "read_table, the same file": partial(gk.read_table, plain),
            "read_table, with semicolons, decimal commas and NA": partial(gk.read_table, saved),
            "check one column of it, with a report": check(plain, "--column", "a", "--report", page),
        }
        print("| work | best of 3 |\n| --- | --- |")
        for name, job in jobs.items():
            print(f"| {name} | {min(timeit.repeat(job, number=1, repeat=3)):.2f} s |", flush=True)


if __name__ == "__main__":
    main()
