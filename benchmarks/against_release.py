"""Time this checkout beside an earlier commit, on the same synthetic data, in one run.

Usage: python benchmarks/against_release.py [COMMIT]   (by default, the first release)

Both run in this Python, each in a process of its own. A ratio above 1 means that this checkout is quicker.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from speed import RACES, battery, best_time, draw

import gofkit as gk

FIRST_RELEASE = "a07d5a0"
ROOT = Path(__file__).parent.parent


def default_verdict(x):
    return {"pvalue": gk.assess(x).pvalue}


WORK = {race.name: (race.gofkit, race.data) for race in RACES} | {
    "default battery, n = 100, 99 simulations": (lambda x: battery(x, 99), draw("normal", 100)),
    "default battery, 5,000 x 20": (default_verdict, draw("normal", (5000, 20))),
    "default battery, 10 million values": (default_verdict, draw("normal", 10_000_000)),
}


def timed(name, checkout):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--side", name], env=environment))


def main(commit=FIRST_RELEASE):
    print(f"| work | now | {commit} | ratio | peak memory, now / then |\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", commit, "gofkit"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        for name in WORK:
            now, then = timed(name, ROOT), timed(name, earlier)
            print(
                f"| {name} | {now['seconds']:.3g} s | {then['seconds']:.3g} s "
                f"| {then['seconds'] / now['seconds']:.2f}x "
                f"| {now['megabytes']:,.0f} / {then['megabytes']:,.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        function, data = WORK[sys.argv[2]]
        print(json.dumps(best_time(function, data())))
    else:
        main(*sys.argv[1:])
