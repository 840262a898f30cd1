"""What the allowances for recording, dependence and censoring cost in power, on synthetic data.

Usage: python benchmarks/robust_power.py [--replications N] [TABLE ...]

Writes docs/evidence/power_TABLE.csv.
"""

import argparse

import numpy as np
import pandas as pd
from false_alarms import EVIDENCE
from scipy import stats
from true_models.dependence import arma
from true_models.recording import KINDS

import gofkit as gk
from gofkit import alternatives

SIMULATIONS = 199


def rejects(x, seed, simulations=SIMULATIONS, **options):
    return gk.assess(x, simulations=simulations, rng=seed, **options).pvalue <= 0.05


def show(heading, rows):
    return pd.DataFrame(rows, columns=heading).round(3)


def recording(replications):
    """The same gamma(25) samples, through each kind of recording."""
    rng = np.random.default_rng(1)
    samples = (rng.gamma(25, size=(replications, 300)) - 25) / 5

    def rows():
        for label, kind in KINDS.items():
            power = np.mean([rejects(kind(rng, z), seed) for seed, z in enumerate(samples)])
            if label == "unrounded":
                full = power
            yield label, power, power / full

    return show(["recording", "power", "share of unrounded"], rows())


def lobato_velasco(x):
    """Their test of skewness and kurtosis, studentised for serial dependence (2004)."""
    x, n = x - x.mean(), len(x)
    covariances = np.correlate(x, x, "full") / n
    skew, kurtosis = np.mean(x**3), np.mean(x**4) - 3 * x.var() ** 2
    statistic = n * skew**2 / (6 * np.sum(covariances**3)) + n * kurtosis**2 / (24 * np.sum(covariances**4))
    return stats.chi2.sf(statistic, 2) <= 0.05


def gapped(u, low=0.3, high=0.55):
    """The quantiles of a normal distribution with nothing from `low` to `high`."""
    start, lost = stats.norm.cdf(low), stats.norm.cdf(high) - stats.norm.cdf(low)
    return stats.norm.ppf(u * (1 - lost) + lost * (u * (1 - lost) > start))


def serial(replications):
    """Under AR(0.8) at n = 400, with the default number of simulations."""
    rng = np.random.default_rng(1)
    margins = {"t(5)": stats.t(5).ppf, "gamma(10)": stats.gamma(10).ppf, "beta(2, 2)": stats.beta(2, 2).ppf}

    def rows():
        for label, ppf in (margins | {"a gap of 0.25 SD": gapped}).items():
            samples = [ppf(stats.norm.cdf(arma(rng, 400, [0.8]))) for _ in range(replications)]
            yield (
                label,
                *np.mean([(rejects(x, i, 999), lobato_velasco(x)) for i, x in enumerate(samples)], axis=0),
            )

    return show(["margin", "gofkit", "Lobato-Velasco"], rows())


def row_order(replications):
    """Independent data, with the default and with `dependence=None`."""
    rng = np.random.default_rng(1)

    def sorted_by(correlation):
        z, other = rng.normal(size=(2, 200))
        order = np.argsort(correlation * z + np.sqrt(1 - correlation**2) * other)
        return stats.gamma(10).ppf(stats.norm.cdf(z))[order]

    def both(x, seed):
        result = gk.assess(x, simulations=SIMULATIONS, rng=seed)
        return result.pvalue <= 0.05, (result.pvalue_independent or result.pvalue) <= 0.05

    panel = list(alternatives.PANEL.values())
    cases = {
        "the power panel, n = 100, as drawn": lambda i: rng.permutation(panel[i % len(panel)](rng, 100)),
        "gamma(10), n = 200, sorted by a column that correlates at 0.7": lambda i: sorted_by(0.7),
        "the same at 0.9": lambda i: sorted_by(0.9),
        "two blocks of 100, 2.6 SD apart": lambda i: rng.normal(size=200) + 2.6 * (np.arange(200) >= 100),
    }
    rows = (
        (k, *np.mean([both(make(i), i) for i in range(replications)], axis=0)) for k, make in cases.items()
    )
    return show(["data", "default", "`dependence=None`"], rows)


def censoring(replications):
    """Against a Weibull, at n = 100, with 40% to 50% stopped at random."""
    rng = np.random.default_rng(1)
    lives = {
        "lognormal(1)": lambda: rng.lognormal(0, 1, 100),
        "20% early failures": lambda: np.where(rng.random(100) < 0.2, 0.2, 1.2) * rng.weibull(2, 100),
    }

    def both(x, seed):
        limits = rng.exponential(1.7, 100)
        censored = stats.CensoredData.right_censored(np.minimum(x, limits), x > limits)
        return [rejects(data, seed, dist="weibull_min") for data in (censored, x, x[: (x <= limits).sum()])]

    rows = (
        (k, *np.mean([both(draw(), i) for i in range(replications)], axis=0)) for k, draw in lives.items()
    )
    return show(["lives", "censored", "all seen", "as many as were seen"], rows)


def thresholds(replications):
    """The same samples, with and without the value or row at which an approximation begins."""
    rng = np.random.default_rng(1)
    mixed = alternatives.ALTERNATIVES["mv_partly_on_axes"]
    cases = {
        "gap of 0.025 SD, 1,500 values": lambda: alternatives.without(0.4875, 0.5125)(rng, 1501),
        "t(25), 1,500 values": lambda: rng.standard_t(25, 1501),
        "7% of rows on the axes, 800 rows": lambda: rng.permutation(
            np.r_[mixed(rng, 120), rng.normal(size=(681, 3))]
        ),
    }

    def both(x, seed):
        return [gk.assess(data, simulations=99, rng=seed).pvalue <= 0.05 for data in (x[1:], x)]

    rows = (
        (k, *np.mean([both(draw(), i) for i in range(replications)], axis=0)) for k, draw in cases.items()
    )
    return show(["alternative", "power", "with one more"], rows)


TABLES = {table.__name__: table for table in (recording, serial, row_order, censoring, thresholds)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", default=TABLES, help=", ".join(TABLES))
    parser.add_argument("--replications", type=int, default=200)
    args = parser.parse_args()
    for name in args.tables:
        table = TABLES[name](args.replications)
        table.to_csv(EVIDENCE / f"power_{name}.csv", index=False)
        print(f"## {name}\n\n{table.to_string(index=False)}\n", flush=True)
