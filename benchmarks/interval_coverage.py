"""How often the 95% intervals of parameters and quantiles hold the true value, on synthetic data.

Usage: python benchmarks/interval_coverage.py [--replications R] [--seed S] [WORD ...]

Words choose the cases whose names hold one of them. Their rows in docs/evidence/coverage.csv are replaced.
Each interval should cover from 91% to 98% of the time. A quantile of counts is a whole number, so its
interval covers more often than it claims, and has no upper target.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, stats

import gofkit as gk

OUTPUT = Path(__file__).parents[1] / "docs" / "evidence" / "coverage.csv"
PROBABILITIES = (0.1, 0.5, 0.95)
TARGET = (0.91, 0.98)

NORMAL, GAMMA = stats.norm(loc=50, scale=4), stats.gamma(a=2.5, scale=4)
WEIBULL, LOGNORMAL = stats.weibull_min(c=1.5, scale=100), stats.lognorm(s=0.8, scale=10)


def exact(truth, n, rng):
    return truth.rvs(n, random_state=rng), {}


def rounded(step, to=np.rint):
    return lambda truth, n, rng: (step * to(truth.rvs(n, random_state=rng) / step), {})


def withdrawn(latest, to=lambda x: x):
    """Each unit is withdrawn after a whole number of days, up to the `latest`."""

    def draw(truth, n, rng):
        x, limits = to(truth.rvs(n, random_state=rng)), rng.integers(latest // 8, latest + 1, n)
        return stats.CensoredData.right_censored(np.minimum(x, limits), x > limits), {}

    return draw


def stopped(truth, n, rng):
    x, limit = truth.rvs(n, random_state=rng), truth.ppf(0.25)
    return stats.CensoredData.right_censored(np.minimum(x, limit), x > limit), {}


def found_next_day(truth, n, rng):
    x, limits = truth.rvs(n, random_state=rng), rng.integers(5, 200, n)
    low, high = np.where(x > limits, limits, np.floor(x)), np.where(x > limits, np.inf, np.ceil(x))
    return stats.CensoredData.interval_censored(low, high), {}


def below_detection(truth, n, rng):
    x, limits = truth.rvs(n, random_state=rng), rng.choice(truth.ppf([0.2, 0.4]), n)
    return stats.CensoredData.left_censored(np.maximum(x, limits), x < limits), {}


def truncated(low):
    def draw(truth, n, rng):
        x = truth.rvs(4 * n, random_state=rng)
        return x[x >= low][:n], {"truncated": (low, None)}

    return draw


def frequency_table(values, half):
    def draw(truth, n, rng):
        counts = rng.multinomial(n, np.diff(truth.cdf(values + half), prepend=0))
        return values, {"counts": counts}

    return draw


def serial(truth, n, rng):
    """Neighbours' normal scores correlate at 0.6."""
    z = signal.lfilter([0.8], [1, -0.6], rng.standard_normal(n + 50))[50:]
    return truth.ppf(stats.norm.cdf(z)), {}


def in_groups(truth, n, rng):
    """Groups of five share 40% of the variance of the normal scores."""
    groups = np.arange(n) // 5
    z = 0.4**0.5 * rng.standard_normal(n)[groups] + 0.6**0.5 * rng.standard_normal(n)
    return truth.ppf(stats.norm.cdf(z)), {"groups": groups}


#: By kind of data and name: the true distribution, how it is observed, and a small and a large n.
CASES = {
    ("exact", "normal"): (NORMAL, exact, (10, 5000)),
    ("exact", "gamma"): (GAMMA, exact, (15, 500)),
    ("exact", "Weibull"): (WEIBULL, exact, (12, 500)),
    ("exact", "lognormal"): (LOGNORMAL, exact, (12, 500)),
    ("exact", "GEV"): (stats.genextreme(c=-0.1, loc=120, scale=40), exact, (40, 300)),
    ("exact", "negative binomial"): (stats.nbinom(n=3, p=0.3), exact, (40, 500)),
    ("rounded", "normal, to half an SD"): (NORMAL, rounded(2), (15, 500)),
    ("rounded", "gamma, to 0.3 SD"): (GAMMA, rounded(2), (25, 500)),
    ("rounded", "exponential, rounded up"): (stats.expon(scale=6), rounded(1, np.ceil), (25, 500)),
    ("censored", "Weibull, withdrawn at random"): (WEIBULL, withdrawn(200), (25, 300)),
    ("censored", "Weibull, stopped at the first quartile"): (WEIBULL, stopped, (40, 400)),
    ("censored", "Weibull, failures known to the day"): (WEIBULL, found_next_day, (30, 300)),
    ("censored", "Weibull, rounded up"): (
        stats.weibull_min(c=1.2, scale=14),
        withdrawn(40, np.ceil),
        (80, 300),
    ),
    ("censored", "lognormal, two detection limits"): (LOGNORMAL, below_detection, (25, 300)),
    ("truncated", "normal, from one SD below the mean"): (NORMAL, truncated(46), (50, 500)),
    ("truncated", "Gumbel, from its median"): (stats.gumbel_r(loc=30, scale=6), truncated(32.2), (50, 500)),
    ("truncated", "GEV, from its first quartile"): (
        stats.genextreme(c=-0.1, loc=100, scale=20),
        truncated(93.6),
        (50, 500),
    ),
    ("truncated", "Poisson, without zeros"): (stats.poisson(mu=2), truncated(1), (20, 500)),
    ("frequency table", "Poisson"): (stats.poisson(mu=4), frequency_table(np.arange(40), 0), (25, 10**11)),
    ("frequency table", "normal"): (NORMAL, frequency_table(np.arange(15, 86), 0.5), (50, 10**9)),
    ("dependent", "normal, serial"): (NORMAL, serial, (60, 600)),
    ("dependent", "gamma, serial"): (GAMMA, serial, (60, 600)),
    ("dependent", "normal, in groups"): (NORMAL, in_groups, (50, 500)),
}


def assessments(truth, draw, n, replications, seed):
    for i in range(replications):
        data, options = draw(truth, n, np.random.default_rng([seed, n, i]))
        simulations = 79 if n > 10**6 else 199  # A huge table's cost is in its simulations.
        yield gk.assess(data, dist=truth.dist, tests="skewness", simulations=simulations, rng=i, **options)


def covered(result, truth):
    """Whether each interval holds the true value. A missing interval does not."""
    quantiles = result.quantiles(PROBABILITIES).rename(index=lambda u: f"quantile {u}")
    intervals = pd.concat([result.estimates, quantiles])
    values = pd.Series(truth.kwds | dict(zip(quantiles.index, truth.ppf(PROBABILITIES), strict=True)))
    return values[intervals.index].between(intervals.low, intervals.high)


def main(words, replications, seed):
    rows = []
    for (kind, name), (truth, draw, sizes) in CASES.items():
        for n in sizes if not words or any(word in f"{kind} {name}" for word in words) else ():
            began = time.process_time()
            results = assessments(truth, draw, n, replications, seed)
            shares = pd.DataFrame([covered(result, truth) for result in results]).mean()
            for target, share in shares.items():
                most = 1 if hasattr(truth, "pmf") and target.startswith("quantile") else TARGET[1]
                rows.append(
                    (kind, name, n, target, round(share, 3), TARGET[0] <= share <= most, replications)
                )
            print(f"{kind}, {name}, n = {n:,} ({time.process_time() - began:.0f} s):", end=" ")
            print(", ".join(f"{target} {share:.3f}" for target, share in shares.items()), flush=True)
    table = pd.DataFrame(rows, columns=["kind", "case", "n", "target", "coverage", "holds", "replications"])
    print(f"{table.holds.sum()} of {len(table)} hold", table[~table.holds].to_string(index=False), sep="\n")
    if words and OUTPUT.exists():
        table = pd.concat([pd.read_csv(OUTPUT), table]).drop_duplicates(
            ["kind", "case", "n", "target"], keep="last"
        )
    OUTPUT.parent.mkdir(exist_ok=True)
    table.to_csv(OUTPUT, index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD")
    parser.add_argument("--replications", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
