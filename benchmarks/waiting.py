"""Time what people wait for: commands, files, figures and the notebooks. All the data are synthetic.

Usage: python benchmarks/waiting.py [WORD]   (only the rows whose name contains WORD)
"""

import io
import os
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from speed import record

import gofkit as gk


def python(*words, **options):
    command = [sys.executable, *map(str, words)]
    return partial(subprocess.run, command, check=True, capture_output=True, **options)


def uncompiled(code):
    """As after a fresh install, when Numba's cache is empty."""

    def run():
        with tempfile.TemporaryDirectory() as cache:
            python("-c", code, env=os.environ | {"NUMBA_CACHE_DIR": cache})()

    return run


def draw(result):
    result.plot().savefig(io.BytesIO(), format="png")
    plt.close("all")


def jobs(folder):
    rng, n = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame(rng.normal(100, 20, (n, 4)).round(2), columns=list("abcd"))
    table["group"] = rng.choice(["north", "south", "west"], n)
    small, plain, saved, book, page = (
        folder / name for name in ("a.csv", "b.csv", "c.csv", "d.xlsx", "e.html")
    )
    table[:200].to_csv(small, index=False)
    table[:50_000].to_excel(book, index=False)
    table.to_csv(plain, index=False)
    table.assign(a=table.a.mask(table.index % 1000 == 0)).to_csv(
        saved, index=False, sep=";", decimal=",", na_rep="NA"
    )
    gofkit = partial(python, "-m", "gofkit", cwd=folder)
    gofkit("init", ".")()
    call = "import gofkit as gk, numpy as np; gk.{}(np.random.default_rng(0).normal(size=200))".format
    return {
        '`python -c "import numpy"`': python("-c", "import numpy"),
        "`gofkit --help`": gofkit("--help"),
        '`python -c "import scipy.stats, pandas"`': python("-c", "import scipy.stats, pandas"),
        "`gofkit check`, 200 rows of 4 columns": gofkit("check", small),
        "the same check, with a report": gofkit("check", small, "--report", page),
        "a script with one `assess`, after a fresh install": uncompiled(call("assess")),
        "a script with one `ceda_test`, after a fresh install": uncompiled(call("ceda_test")),
        "the same script, the next time": python("-c", call("ceda_test")),
        "`pandas.read_csv`, a million rows of 5 columns": partial(pd.read_csv, plain),
        "`read_table`, the same file": partial(gk.read_table, plain),
        "`read_table`, the same with semicolons, decimal commas and NA": partial(gk.read_table, saved),
        "`pandas.read_excel`, 50,000 rows of 5 columns": partial(pd.read_excel, book),
        "`read_table`, the same workbook": partial(gk.read_table, book),
        "`gofkit check`, a column of the million rows, with a report": gofkit(
            "check", plain, "--column", "a", "--report", page
        ),
        "plot of `assess`, a million values": partial(draw, gk.assess(table.a)),
        "plot of `ceda_test`, a million values": partial(draw, gk.ceda_test(table.a)),
        "`gofkit run housefly`": gofkit("run", "housefly"),
        "`gofkit reproduce`": gofkit("reproduce"),
    }


def main(word=""):
    plt.switch_backend("agg")
    rows = [["work", "seconds"]]
    with tempfile.TemporaryDirectory() as folder:
        for name, job in jobs(Path(folder)).items():
            times = []
            while word in name and len(times) < 3 and sum(times) < 10:
                times.append(timeit.timeit(job, number=1))
            if times:
                rows.append([name, min(times)])
    record("waiting", rows, not word)


if __name__ == "__main__":
    main(*sys.argv[1:])
