"""Time gofkit beside each peer, on the same synthetic data with the same number of simulations.

Usage: python benchmarks/speed.py [WORD]   (only the rows whose name contains WORD)

Each side runs in a process of its own, so that its peak memory (the whole process's) is its own. A time is
the best of up to five calls after a first that pays for imports. The exit status is 1 if answers disagree.
"""

import csv
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import gofkit as gk


def draw(law, size, *parameters):
    return lambda: getattr(np.random.default_rng(2024), law)(*parameters, size=size)


def ours(x, dist="norm", test="anderson_darling", simulations=999):
    result = gk.assess(x, dist=dist, tests=[test], simulations=simulations)
    return {"statistic": result.tests.statistic[test]} | ({"pvalue": result.pvalue} if simulations else {})


def battery(x, simulations):
    return {"statistic": gk.assess(x, simulations=simulations).tests.statistic["skewness"]}


def scipy_ad(x, dist="norm", simulations=999):
    from scipy import stats

    known = {"loc": 0} if dist in ("gamma", "weibull_min") else {}
    law = getattr(stats, dist)
    result = stats.goodness_of_fit(law, x, known_params=known, statistic="ad", n_mc_samples=simulations)
    return {"statistic": result.statistic, "pvalue": result.pvalue}


def scipy_one_statistic(x, simulations):
    from scipy import stats

    scipy_ad(x, simulations=simulations)
    return {"statistic": stats.skew(x)}


def algorithm_one(x):
    counts = gk.ceda_test(x, k=8, simulations=0).counts[0]
    return {"sizes": sorted(counts[counts > 0].tolist())}


def fastcluster_linkage(x):
    import fastcluster
    from scipy.cluster.hierarchy import fcluster

    start = time.perf_counter()
    tree = fastcluster.linkage_vector(x[:, None], "ward")
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "sizes": sorted(np.bincount(fcluster(tree, 8, "maxclust"))[1:].tolist())}


def belief(x):
    return {"median": np.median(gk.relative_belief_test(x).posterior)}


def belief_by_stick_breaking(x):
    from scipy import stats

    from gofkit import bayes

    (n, m), rng = x.shape, np.random.default_rng()
    observed = stats.beta.cdf(bayes.squared_radii(x), m / 2, (n - m - 1) / 2)
    prior, posterior = (
        bayes.lemma1_distance(*bayes.stick_breaking(n / 2, 2000, rng, u)) for u in (None, observed)
    )
    bayes.relative_belief(prior, posterior)
    return {"median": np.median(posterior)}


def pingouin_hz(x):
    import pingouin

    return {"statistic": pingouin.multivariate_normality(x).hz}


R_ALGORITHM_ONE = """
x <- x[, 1]; n <- length(x); m <- 100
cluster <- cutree(hclust(dist(x), "ward.D2"), 8)
edges <- c(-Inf, (sort(tapply(x, cluster, max))[-8] + sort(tapply(x, cluster, min))[-1]) / 2, Inf)
rows <- rbind(x, matrix(rnorm(m * n, mean(x), sd(x)), m))
shares <- t(apply(rows, 1, function(row) tabulate(findInterval(row, edges), 8))) / n
merge <- hclust(dist(shares), "ward.D2")$merge
leaves <- list(); odds <- rep(1, m + 1)
for (i in 1:m) {
  sides <- lapply(merge[i, ], function(j) if (j < 0) -j else leaves[[j]])
  for (s in 1:2) odds[sides[[s]]] <- odds[sides[[s]]] * length(sides[[s]]) / length(sides[[3 - s]])
  leaves[[i]] <- unlist(sides)
}
p <- mean(odds[-1] < odds[1])
answer <- sprintf('"sizes": [%s]', toString(sort(table(cluster))))
"""
R_ENERGY = """
test <- energy::mvnorm.etest(x, R = 999)
answer <- sprintf('"statistic": %.12g, "pvalue": %g', test$statistic, test$p.value)
"""


def in_r(code, x):
    """R's own clock times the work, without its start or the loading of packages."""
    script = f"""x <- as.matrix(read.table(commandArgs(TRUE))); invisible(loadNamespace("energy"))
    seconds <- system.time({{{code}}})[["elapsed"]]; cat(sprintf('{{"seconds": %g, %s}}', seconds, answer))"""
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(f"{folder}/x.txt", x)
        with open(f"{folder}/peer.R", "w") as file:
            file.write(script)
        return json.loads(subprocess.check_output(["Rscript", file.name, f"{folder}/x.txt"]))


@dataclass
class Race:
    name: str
    data: Any
    gofkit: Any
    peer_name: str
    peer: Any
    target: int
    simulations: int = 999


def against_scipy(name, data, dist, simulations, target):
    options = {"dist": dist, "simulations": simulations}
    name = f"Anderson-Darling, {name}, {simulations:,} simulations"
    return Race(
        name, data, partial(ours, **options), "SciPy", partial(scipy_ad, **options), target, simulations
    )


def whole_battery(n, simulations, target):
    sides = [partial(side, simulations=simulations) for side in (battery, scipy_one_statistic)]
    name = f"default battery, n = {n:,}, {simulations:,} simulations"
    return Race(name, draw("normal", n), sides[0], "SciPy, one statistic", sides[1], target)


RACES = [
    against_scipy("normal, n = 2,432", draw("normal", 2432), "norm", 9999, 4),
    against_scipy("normal, n = 100", draw("normal", 100), "norm", 9999, 2),
    against_scipy("gamma, n = 640", draw("gamma", 640, 3), "gamma", 999, 20),
    against_scipy("Weibull, n = 500", draw("weibull", 500, 1.7), "weibull_min", 999, 10),
    against_scipy("Student's t, n = 500", draw("standard_t", 500, 5), "t", 99, 20),
    whole_battery(3001, 9999, 10),
    whole_battery(100_000, 999, 10),
    Race(
        "Algorithm 1, n = 2,432",
        draw("normal", 2432),
        algorithm_one,
        "R hclust",
        partial(in_r, R_ALGORITHM_ONE),
        50,
    ),
    Race(
        "Algorithm 1, n = 20,000",
        draw("normal", 20_000),
        algorithm_one,
        "fastcluster",
        fastcluster_linkage,
        100,
    ),
    Race(
        "relative belief, n = 500",
        draw("normal", (500, 2)),
        belief,
        "stick-breaking",
        belief_by_stick_breaking,
        30,
    ),
    Race(
        "Henze-Zirkler statistic, 10,000 x 5",
        draw("normal", (10_000, 5)),
        partial(ours, test="henze_zirkler", simulations=0),
        "pingouin",
        pingouin_hz,
        10,
    ),
    Race(
        "energy, 500 x 5, 999 simulations",
        draw("normal", (500, 5)),
        partial(ours, test="energy"),
        "R energy",
        partial(in_r, R_ENERGY),
        5,
    ),
]


def peak_megabytes():
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def best_time(function, x, budget=5.0):
    """The fastest call's answer, with its seconds and the process's peak memory."""
    answers = []
    while len(answers) < 2 or (len(answers) < 6 and sum(answer["seconds"] for answer in answers) < budget):
        start = time.perf_counter()
        answer = function(x)
        answers.append({"seconds": time.perf_counter() - start} | answer)
    return min(answers[1:], key=lambda answer: answer["seconds"]) | {"megabytes": peak_megabytes()}


def agree(mine, theirs, simulations):
    checks = {
        "statistic": lambda a, b: (
            abs(a / b - 1) < 1e-3
        ),  # SciPy's numerical fits stop at about this precision.
        "pvalue": lambda a, b: abs(a - b) < 4 * np.sqrt(0.5 / simulations),
        "median": lambda a, b: abs(a / b - 1) < 0.1,
        "sizes": lambda a, b: a == b,
    }
    return all(check(mine[key], theirs[key]) for key, check in checks.items() if key in mine)


def record(name, rows, whole=True):
    """Print a table, and keep a whole one in docs/evidence."""
    rows = [[float(f"{cell:.3g}") if isinstance(cell, float) else cell for cell in row] for row in rows]
    csv.writer(sys.stdout).writerows(rows)
    if whole:
        with open(Path(__file__).parents[1] / f"docs/evidence/{name}.csv", "w", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(rows)


def main(word=""):
    rows = [["work", "seconds", "peer", "its seconds", "ratio", "target", "MB", "its MB", "answers agree"]]
    for i, race in enumerate(RACES):
        if word not in race.name:
            continue
        if race.peer_name.startswith("R ") and not shutil.which("Rscript"):
            print(f"{race.name}: {race.peer_name} is not installed")
            continue
        mine, theirs = (
            json.loads(subprocess.check_output([sys.executable, __file__, "--side", str(i), side]))
            for side in ("gofkit", "peer")
        )
        ratio, same = theirs["seconds"] / mine["seconds"], agree(mine, theirs, race.simulations)
        times = [mine["seconds"], race.peer_name, theirs["seconds"], ratio, race.target]
        rows.append([race.name, *times, mine["megabytes"], theirs["megabytes"], same])
    record("speed", rows, not word)
    return not all(row[-1] for row in rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--side"]:
        race = RACES[int(sys.argv[2])]
        print(json.dumps(best_time(getattr(race, sys.argv[3]), race.data())))
    else:
        sys.exit(main(*sys.argv[1:]))
