"""Kinds of data that were written after the methods were fixed, and so played no part in their design."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

from true_models.dependence import arma, grouped, margin
from true_models.recording import digits, either, to


def durations(rng):
    """Seconds, of which a third were given in whole minutes."""
    x = rng.lognormal(6, 0.5, 500)
    return either(rng, 1 / 3, to(60, x), np.rint(x)), {"dist": "lognorm"}


def litters(rng):
    z, labels = grouped(rng, rng.integers(2, 13, 45), 0.3)
    return margin(stats.gamma(9), z).round(1), {"dist": "gamma", "groups": labels}


def paired(rng):
    """Two eyes of each subject, in neighbouring rows."""
    return np.rint(16 + 3 * grouped(rng, [2] * 120, 0.75)[0]), {}


def two_sorted_files(rng):
    return np.sort(rng.normal(75, 9, (2, 110)).round(1)).ravel(), {}


def rounded_table(rng):
    x = rng.normal(size=(150, 4)) @ np.triu(np.ones((4, 4)))
    return to(np.array([1, 0.5, 0.1, 0.25]), x), {}


def staggered_entry(rng):
    x, limits = rng.lognormal(3, 0.9, 220), rng.uniform(12, 48, 220)
    return stats.CensoredData.right_censored(np.minimum(x, limits).round(1), x > limits), {"dist": "lognorm"}


def both_limits(rng):
    """An assay that reads from 2 to 20, to two digits."""
    x = digits(2, rng.lognormal(2, 0.8, 160))
    low, high = np.where(x < 2, -np.inf, x.clip(max=20)), np.where(x > 20, np.inf, x.clip(min=2))
    return stats.CensoredData.interval_censored(low, high), {"dist": "lognorm"}


def blocks(rng):
    d = pd.DataFrame({"block": np.arange(48) // 6, "treatment": np.arange(48) % 6})
    d["y"] = (rng.normal(30, 3, 8)[d.block] + 0.4 * d.treatment + rng.normal(0, 1.5, 48)).round(1)
    return smf.ols("y ~ C(block) + C(treatment)", d).fit(), {}


def skewed_predictor(rng):
    d = pd.DataFrame({"x": np.sort(rng.lognormal(0, 1, 90)), "w": rng.integers(0, 2, 90)})
    return smf.ols("y ~ x * w", d.assign(y=to(0.25, d.x + d.w + rng.normal(size=90)))).fit(), {}


def weekly_counts(rng):
    d = pd.DataFrame({"angle": 2 * np.pi * np.arange(156) / 52})
    d["y"] = margin(stats.poisson(np.exp(2 + 0.5 * np.sin(d.angle))), arma(rng, 156, [0.4]))
    return smf.glm("y ~ np.sin(angle) + np.cos(angle)", d, family=sm.families.Poisson()).fit(), {}


CASES = {
    "ounces as whole grams, n = 400": lambda rng: (np.rint(to(28.3495, rng.normal(3400, 480, 400))), {}),
    "sixteenths of an inch to two decimals, n = 250": lambda rng: (
        to(1 / 16, rng.normal(7, 0.3, 250)).round(2),
        {},
    ),
    "an 8-bit converter in 32-bit floats, n = 2,000": lambda rng: (
        to(3.3 / 255, rng.normal(1.6, 0.05, 2000)).astype(np.float32),
        {},
    ),
    "even blood pressures, 20% on tens, n = 800": lambda rng: (
        either(rng, 0.2, to(10, x := rng.normal(128, 16, 800)), to(2, x)),
        {},
    ),
    "means of three whole numbers, n = 120": lambda rng: (
        np.rint(rng.normal(40, 2, (120, 3))).mean(axis=1).round(2),
        {},
    ),
    "speeds from whole seconds, n = 300": lambda rng: (1000 / np.rint(1000 / rng.normal(12, 1, 300)), {}),
    "seconds, a third in whole minutes, n = 500": durations,
    "gamma to two digits, n = 80": lambda rng: (digits(2, rng.gamma(1.5, 12, 80)), {"dist": "gamma"}),
    "Gumbel to halves, n = 45": lambda rng: (to(0.5, rng.gumbel(20, 3, 45)), {"dist": "gumbel_r"}),
    "a moving average of five, n = 400": lambda rng: (arma(rng, 400, [], [1, 1, 1, 1]), {}),
    "a cycle, AR(1.3, -0.7), n = 280": lambda rng: (arma(rng, 280, [1.3, -0.7]), {}),
    "AR(-0.6), n = 150": lambda rng: (arma(rng, 150, [-0.6]), {}),
    "Weibull winds, AR(0.75), in whole knots, n = 1,000": lambda rng: (
        np.rint(margin(stats.weibull_min(2, scale=12), arma(rng, 1000, [0.75]))),
        {"dist": "weibull"},
    ),
    "45 litters with labels, gamma": litters,
    "120 pairs without labels, whole numbers": paired,
    "two sorted files, one after the other": two_sorted_files,
    "four columns, each with its own step": rounded_table,
    "lognormal, staggered entry, n = 220": staggered_entry,
    "lognormal, limits on both sides, n = 160": both_limits,
    "OLS, randomised blocks, n = 48": blocks,
    "OLS, sorted by a skewed predictor, n = 90": skewed_predictor,
    "Poisson by week, with a season and AR(0.4), n = 156": weekly_counts,
}
