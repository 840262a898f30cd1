"""Values that are known only in part."""

import numpy as np
from scipy import stats

LIFE = stats.weibull_min(1.5, scale=100)


def between(low, high):
    return stats.CensoredData.interval_censored(low, high)


def stopped(x, limits):
    return stats.CensoredData.right_censored(np.minimum(x, limits), x > limits), {"dist": "weibull_min"}


def in_days(rng):
    x, limits = LIFE.rvs(150, random_state=rng), rng.uniform(0, 250, 150)
    return stats.CensoredData.right_censored(np.rint(np.minimum(x, limits)), x > limits), {
        "dist": "weibull_min"
    }


def in_months_begun(rng):
    return stopped(np.ceil(14 * rng.weibull(1.2, 300)), rng.integers(5, 41, 300))


def top_coded(rng, censored):
    """Whole scores with a ceiling of 36. `censored` says which of the true scores it hides."""
    x = rng.normal(33, 4, 400)
    return stats.CensoredData.right_censored(np.rint(x).clip(max=36), censored(x)), {}


def heaped(rng):
    x = 60 * rng.weibull(2, 200)
    written = np.where(rng.random(200) < 0.4, x.round(-1), x.round())
    return stats.CensoredData.right_censored(np.minimum(written, 80), x > 80), {"dist": "weibull_min"}


def detection_limits(rng):
    x, limits = rng.lognormal(0, 1, 100), rng.choice([0.5, 1.0], 100)
    return stats.CensoredData.left_censored(np.maximum(x, limits), x < limits), {"dist": "lognorm"}


def inspected(rng, visits):
    """Each row of `visits` has one unit's inspection times."""
    x, times = (
        LIFE.rvs(len(visits), random_state=rng),
        np.pad(visits, ((0, 0), (1, 1)), constant_values=(0, np.inf)),
    )
    after = (times < x[:, None]).sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(times, i, 1)[:, 0] for i in (after - 1, after))
    return between(low, high), {"dist": "weibull_min"}


def found_next_day(rng, exact=0.0, width=1):
    """Failures are known to `width` days, or exactly for a share, and units are withdrawn on any day."""
    x, limits = 1000 * rng.weibull(2, 100), rng.integers(50, 1500, 100)
    start = width * np.floor(x / width)
    low, high = np.where(rng.random(100) < exact, x, [start, start + width])
    limits = width * (limits // width)
    return between(np.where(x > limits, limits, low), np.where(x > limits, np.inf, high)), {"dist": "weibull"}


def inspected_once(rng, exact=0.0):
    x, visit = LIFE.rvs(150, random_state=rng), rng.uniform(0, 200, 150)
    low, high = np.where(x > visit, visit, 0), np.where(x > visit, np.inf, visit)
    return between(*np.where(rng.random(150) < exact, x, [low, high])), {"dist": "weibull"}


def few_failures(rng):
    """About eight of 125 units fail."""
    return stopped(LIFE.rvs(125, random_state=rng), 16.5)


def counts_with_a_ceiling(rng):
    k = rng.poisson(3, 150)
    return stats.CensoredData.right_censored(np.minimum(k, 4), k > 4), {"dist": "poisson"}


def frequency_table(rng):
    values = np.arange(140, 201)
    counts = rng.multinomial(10**6, np.diff(stats.norm(170, 5).cdf(np.r_[values - 0.5, np.inf])))
    return values, {"counts": counts}


CASES = {
    "Weibull, stopped at a fixed time, n = 100": lambda rng: stopped(LIFE.rvs(100, random_state=rng), 90),
    "Weibull, stopped at random, n = 100": lambda rng: stopped(
        LIFE.rvs(100, random_state=rng), rng.exponential(130, 100)
    ),
    "Weibull, stopped at random, in whole days, n = 150": in_days,
    "Weibull, stopped at a fixed time, 40% heaped on tens, n = 200": heaped,
    "Weibull, stopped at random, in months begun, n = 300": in_months_begun,
    "whole scores, those above 36 censored, n = 400": lambda rng: top_coded(rng, lambda x: np.rint(x) > 36),
    "whole scores, 36 and above censored, n = 400": lambda rng: top_coded(rng, lambda x: np.rint(x) >= 36),
    "lognormal, two detection limits, n = 100": detection_limits,
    "Weibull, shared inspections, n = 150": lambda rng: inspected(
        rng, np.tile(np.arange(25.0, 201, 25), (150, 1))
    ),
    "Weibull, each unit's own inspections, n = 100": lambda rng: inspected(
        rng, rng.uniform(10, 50, (100, 7)).cumsum(axis=1)
    ),
    "Weibull, failures to the day, withdrawals on any day, n = 100": found_next_day,
    "Weibull, exact, to the week and withdrawn, n = 100": lambda rng: found_next_day(rng, 0.3, 7),
    "Weibull, exact, to 200 days and withdrawn, n = 100": lambda rng: found_next_day(rng, 0.5, 200),
    "Weibull, one inspection for each unit, n = 150": inspected_once,
    "Weibull, one inspection, and 5% exact, n = 150": lambda rng: inspected_once(rng, 0.05),
    "Weibull, 94% censored, n = 125": few_failures,
    "Poisson, counts above 4 censored, n = 150": counts_with_a_ceiling,
    "a frequency table of a million heights": frequency_table,
}
