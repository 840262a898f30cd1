"""Measure size, power, the location of findings and the bands' coverage, on synthetic data.

Usage: python benchmarks/calibration.py [--replications N] [TABLE ...]

Writes docs/evidence/TABLE.csv. A stopped run resumes from results/calibration.
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from false_alarms import EVIDENCE
from scipy import stats

import gofkit as gk
from gofkit import alternatives
from gofkit.studies import replicate

SIZE_SIMULATIONS = 99  # A Monte Carlo test's size doesn't depend on it; power does, and uses the default.
FAMILIES = {
    "norm": stats.norm(10, 2),
    "lognorm": stats.lognorm(0.6),
    "expon": stats.expon(),
    "gamma": stats.gamma(2.5),
    "weibull_min": stats.weibull_min(1.6),
    "logistic": stats.logistic(),
    "laplace": stats.laplace(),
    "t": stats.t(5),
    "uniform": stats.uniform(0.3, 7),
    "poisson": stats.poisson(6),
    "binom": stats.binom(20, 0.3),
    "geom": stats.geom(0.2),
    "nbinom": stats.nbinom(3, 0.3),
}


def rounded(law, sds):
    step = sds * law.std()
    return lambda rng, n: (
        step * np.rint(law.rvs(n, random_state=rng) / step) if sds else law.rvs(n, random_state=rng)
    )


def grid(table, index, columns):
    if table.failed.any():
        print(f"{table.failed.sum()} replications failed\n")
    return table.pivot_table("power", index, columns, sort=False)


def family_size(options):
    tables = []
    for name, law in FAMILIES.items():
        steps = {"as drawn": 0} | ({"rounded to 0.25 SD": 0.25} if hasattr(law, "pdf") else {})
        known = {"n": 20} if name == "binom" else None
        test = {name: partial(gk.assess, dist=name, known=known, simulations=SIZE_SIMULATIONS)}
        samplers = {label: rounded(law, sds) for label, sds in steps.items()}
        tables.append(gk.power(test, samplers, [20, 100, 1000], **options))
    return grid(pd.concat(tables), "test", ["alternative", "n"])


def rounded_normal_size(options):
    ceda = partial(gk.ceda_test, simulations=SIZE_SIMULATIONS, mimicries=1)
    tests = {
        "CEDA, K = 8": lambda x, rng: ceda(x, k=min(8, len(np.unique(x))), rng=rng),
        "CEDA, automatic K": ceda,
        "assess": partial(gk.assess, simulations=SIZE_SIMULATIONS),
    }
    classical = partial(
        gk.assess, tests=["shapiro_wilk", "pearson", "kolmogorov_smirnov"], simulations=SIZE_SIMULATIONS
    )
    samplers = {f"{sds} SD": rounded(stats.norm(0.1), sds) for sds in (0, 0.07, 0.25, 0.5)}
    sizes = [30, 100, 2432]
    each = replicate(
        lambda x, rng: dict(classical(x, rng=rng).tests.pvalue <= 0.05), samplers, sizes, **options
    )
    rates = (
        each.drop(columns=["test", "replication", "error"]).groupby(["alternative", "n"], sort=False).mean()
    )
    return grid(gk.power(tests, samplers, sizes, **options), ["alternative", "n"], "test").join(rates)


def multivariate_size(options):
    def sampler(columns, step):
        mixing = np.linalg.cholesky(0.5 + 0.5 * np.eye(columns)).T

        def sample(rng, n):
            x = rng.normal(size=(n, columns)) @ mixing
            return step * np.rint(x / step) if step else x

        return sample

    tables = []
    for n, columns in ((20, 2), (20, 10), (100, 3), (100, 20), (60, 30), (300, 2)):
        samplers = {"as drawn": sampler(columns, 0), "rounded to 0.25 SD": sampler(columns, 0.25)}
        table = gk.power("assess", samplers, n, simulations=SIZE_SIMULATIONS, **options)
        tables.append(table.assign(shape=f"{n} x {columns}"))
    return grid(pd.concat(tables), "shape", "alternative")


def with_summary(table, **subsets):
    summary = {"mean": table.mean(), "worst": table.min()}
    summary |= {name: table.loc[list(rows)].mean() for name, rows in subsets.items()}
    return pd.concat([table, pd.DataFrame(summary).T])


def against_peers(peers, panel, true_model, n, options, **ours):
    """Peers reject at their statistic's simulated 95% point, so that every column has the same size."""
    null = replicate(peers, true_model, n, **(options | {"replications": 5 * options["replications"]}))
    values = replicate(peers, panel, n, **options)
    names = values.columns.drop(["test", "alternative", "n", "replication", "error"])
    powers = (values[names] > null[names].quantile(0.95)).groupby(values.alternative, sort=False).mean()
    return grid(gk.power("assess", panel, n, **options, **ours), "alternative", "test").join(powers)


def usual_tests(x):
    z = np.sort(x - x.mean()) / x.std(ddof=1)
    u, ranks = stats.norm.cdf(z), np.arange(len(x)) + 0.5
    return {
        "Shapiro-Wilk": -stats.shapiro(x).statistic,
        "Anderson-Darling": -ranks @ (stats.norm.logcdf(z) + stats.norm.logsf(z[::-1])),
        "D'Agostino": stats.normaltest(x).statistic,
        "Jarque-Bera": stats.jarque_bera(x).statistic,
        "Lilliefors": np.abs(u - ranks / len(x)).max(),
    }


def usual_multivariate_tests(x):
    tests = ["henze_zirkler", "energy", "mardia_skewness", "mardia_kurtosis"]
    values = gk.assess(x, tests=tests, simulations=0, resolution=None).tests.statistic
    n, d = x.shape
    return dict(values) | {"mardia_kurtosis": abs(values.mardia_kurtosis - d * (d + 2) * (n - 1) / (n + 1))}


def univariate_power(options):
    table = against_peers(usual_tests, alternatives.PANEL, "normal", 100, options)
    return with_summary(table, **{"mean of the smooth rows": alternatives.SMOOTH_PANEL})


def other_power(options):
    """Alternatives and sizes that played no part in choosing the battery."""
    cases = {
        "exponential, n = 20": (20, stats.expon()),
        "Cauchy, n = 15": (15, stats.cauchy()),
        "uniform, n = 50": (50, stats.uniform()),
        "Gumbel, n = 50": (50, stats.gumbel_r()),
        "logistic, n = 400": (400, stats.logistic()),
        "triangular, n = 300": (300, stats.triang(0.5)),
        "skew-normal(1.2), n = 1,000": (1000, stats.skewnorm(1.2)),
    }
    options = options | {"replications": options["replications"] // 4}
    return with_summary(
        pd.concat(
            against_peers(usual_tests, {name: law}, "normal", n, options) for name, (n, law) in cases.items()
        )
    )


def multivariate_power(options):
    panel = alternatives.MULTIVARIATE_PANEL
    return with_summary(
        against_peers(usual_multivariate_tests, panel, "mv_normal", 100, options, simulations=399)
    )


def papers_power(options):
    ceda = partial(gk.ceda_test, k=8)
    tests = {
        "CEDA, K = 8": partial(ceda, mimicries=1),
        "tree p-value": lambda x, rng: ceda(x, simulations=0, rng=rng).tree_pvalue,
    }
    samplers = {name: alternatives.ALTERNATIVES[name] for name in ("normal", "t5", "exponential")}
    pairs = {
        name: partial(alternatives.ALTERNATIVES[name], dimension=2)
        for name in ("mv_normal", "mv_exponential")
    }
    tables = [
        gk.power(tests, samplers, 100, **options),
        gk.power("relative_belief", pairs, [30, 500], **options),
    ]
    return pd.concat(tables).set_index(["test", "alternative", "n"])[["power"]]


def location(options):
    """The top finding must overlap what was planted, and be an excess for a hump or a shortage for a gap."""
    planted = {
        "side_gap": (-1, 0.3, 0.7),
        "central_gap": (-1, -0.25, 0.05),
        "narrow_hump": (1, 0.44, 0.56),
        "tail_hump": (1, 2.1, 3.9),
        "tail_gap": (-1, 1.0, 1.6),
    }
    laws = alternatives.PANEL | {"tail_gap": alternatives.without(1.0, 1.6)}

    def located(x, rng, sign, low, high):
        top = gk.assess(x, rng=rng).findings.head(1)
        right = (top.low < high) & (top.high > low) & (sign * top.excess > 0)
        return {"detected": len(top), "located": right.mean()}

    tables = [
        replicate(
            {"top": partial(located, sign=sign, low=low, high=high)}, {name: laws[name]}, 100, **options
        )
        for name, (sign, low, high) in planted.items()
    ]
    return pd.concat(tables).groupby("alternative", sort=False)[["detected", "located"]].mean()


def bands(options):
    def held(x, rng, dist):
        result = gk.assess(x, dist=dist, tests=["anderson_darling"], rng=rng)
        band = result.band
        return {"held": band.difference.between(band.difference_low, band.difference_high).all()}

    cases = [("norm", 0, 20), ("norm", 0, 100), ("norm", 0.25, 100), ("gamma", 0, 50), ("poisson", 0, 100)]
    tables = [
        replicate({name: partial(held, dist=name)}, {f"{sds} SD": rounded(FAMILIES[name], sds)}, n, **options)
        for name, sds, n in cases
    ]
    return pd.concat(tables).groupby(["test", "alternative", "n"], sort=False)[["held"]].mean()


def large_samples(options):
    """Where a sample is thinned. A fifth of the replications."""
    options = options | {"replications": options["replications"] // 5, "simulations": SIZE_SIMULATIONS}
    one = {"normal": stats.norm(), "rounded to 0.1 SD": rounded(stats.norm(), 0.1), "t(150)": stats.t(150)}
    one["gap of 0.003 SD"] = lambda rng, n: (z := rng.normal(size=n))[np.abs(z - 0.5) > 0.0015]
    return grid(gk.power(["assess", "ceda"], one, 100_000, **options), ["alternative", "n"], "test")


TABLES = {
    table.__name__: table
    for table in (
        family_size,
        rounded_normal_size,
        multivariate_size,
        univariate_power,
        other_power,
        multivariate_power,
        papers_power,
        location,
        bands,
        large_samples,
    )
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)}")
    parser.add_argument("--replications", type=int, default=1000)
    args = parser.parse_args()
    for chosen in args.tables or TABLES:
        settings = {"replications": args.replications, "rng": 1, "checkpoint": "results/calibration"}
        table = TABLES[chosen](settings).round(3)
        table.columns = [
            ", ".join(map(str, name)) if isinstance(name, tuple) else name for name in table.columns
        ]
        table.to_csv(EVIDENCE / f"{chosen}.csv")
        print(f"## {chosen}\n\n{table.to_string()}\n", flush=True)
