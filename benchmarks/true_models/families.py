"""Families beyond the usual ones, truncation, zero inflation and mixtures, each fitted as a user would."""

import numpy as np
from scipy import stats


def family(truth, n, **options):
    return lambda rng: (truth.rvs(n, random_state=rng), {"dist": truth.dist} | options)


def truncated(truth, n, low, high, decimals=None):
    """Rounded values are cut after the rounding, as when someone filters a column."""

    def case(rng):
        x = truth.rvs(8 * n, random_state=rng)
        x = x if decimals is None else x.round(decimals)
        return x[(low <= x) & (x <= (high or np.inf))][:n], {"dist": truth.dist, "truncated": (low, high)}

    return case


def inflated(truth, n, share):
    def case(rng):
        return truth.rvs(n, random_state=rng) * (rng.random(n) > share), {
            "dist": f"zero_inflated_{truth.dist.name}"
        }

    return case


def mixture(n, weight, apart, ratio):
    def case(rng):
        z = rng.standard_normal(n)
        return np.where(rng.random(n) < weight, z, apart + ratio * z), {
            "dist": "normal_mixture",
            "simulations": 39,
        }

    return case


CASES = {
    "GEV, 60 yearly floods": family(stats.genextreme(-0.1, 12_000, 4_000), 60),
    "beta(0.8, 2), n = 100": family(stats.beta(0.8, 2), 100),
    "log-logistic, n = 100": family(stats.fisk(3, scale=20), 100),
    "three-parameter Weibull, shape 1.8, n = 100": family(stats.weibull_min(1.8, 50, 10), 100, known={}),
    "three-parameter Weibull, shape 0.9, n = 50": family(
        stats.weibull_min(0.9, 50, 10), 50, known={}, simulations=39
    ),
    "normal, truncated half an SD below its mean, n = 150": truncated(stats.norm(10, 2), 150, 9, None),
    "lognormal, rounded and then truncated at both ends, n = 200": truncated(
        stats.lognorm(0.5, 0, 10), 200, 7, 20, 0
    ),
    "zero-truncated Poisson(2), n = 150": truncated(stats.poisson(2), 150, 1, None),
    "zero-inflated Poisson(3), n = 200": inflated(stats.poisson(3), 200, 0.3),
    "zero-inflated negative binomial, n = 200": inflated(stats.nbinom(3, 0.35), 200, 0.25),
    "mixture of two normals, 4 SD apart, n = 150": mixture(150, 0.35, 4, 1.3),
    "mixture of two normals, 2 SD apart, n = 150": mixture(150, 0.5, 2, 1),
}
