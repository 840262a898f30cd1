"""Independent values, written down in the ways that people and instruments have.

Each kind is a function of standard values z, so that the benchmark can also send an alternative through it.
"""

import numpy as np
from scipy import stats

N = 300


def to(step, x):
    return step * np.rint(x / step)


def either(rng, share, coarse, fine):
    return np.where(rng.random(len(fine)) < share, coarse, fine)


def digits(count, x):
    return np.array([float(f"{value:.{count}g}") for value in x])


def less_group_means(rng, z, groups):
    labels = np.arange(len(z)) % groups
    y = np.rint(rng.uniform(20, 40, groups)[labels] + 2.5 * z)
    return y - (np.bincount(labels, y) / np.bincount(labels))[labels]


def less_line(rng, z):
    dose = rng.integers(0, 5, len(z))
    y = np.rint(10 + 1.37 * dose + 2 * z)
    return y - np.polyval(np.polyfit(dose, y, 1), dose)


def less_weak_line(rng, z):
    x = rng.normal(size=len(z))
    y = np.rint(20 + 0.15 * x + 1.2 * z)
    return y - np.polyval(np.polyfit(x, y, 1), x)


def body_mass_index(rng, z):
    squares = rng.normal(1.7, 0.08, len(z)).round(2) ** 2
    return np.rint((24 + 3 * z) * squares) / squares


def imputed(z):
    x = np.rint(50 + 3 * z)
    return np.r_[x[1:], x[1:].mean()]


def box_cox(z):
    return (np.rint((1 + 0.3 * (6 + z / 2)) ** (1 / 0.3)) ** 0.3 - 1) / 0.3


def standardized(x):
    return (x - x.mean()) / x.std()


KINDS = {
    "unrounded": lambda rng, z: z,
    "whole numbers, SD 2": lambda rng, z: np.rint(50 + 2 * z),
    "logarithms of whole numbers": lambda rng, z: np.log(np.rint(np.exp(3 + 0.3 * z))),
    "base-10 logarithms of tenths, standardised": lambda rng, z: standardized(np.log10(to(0.1, 2 * 1.3**z))),
    "logarithms of whole numbers, to 3 decimals": lambda rng, z: np.log(np.rint(np.exp(3 + 0.3 * z))).round(
        3
    ),
    "square roots of whole numbers": lambda rng, z: np.sqrt(np.rint((5 + 0.6 * z) ** 2)),
    "Box-Cox of whole numbers": lambda rng, z: box_cox(z),
    "whole numbers less 3 group means": lambda rng, z: less_group_means(rng, z, 3),
    "whole numbers less 10 group means": lambda rng, z: less_group_means(rng, z, 10),
    "whole numbers less a line through 5 doses": less_line,
    "whole numbers less a weak line (not allowed for)": less_weak_line,
    "whole numbers and one 50.37": lambda rng, z: np.r_[np.rint(50 + 3 * z[1:]), 50.37],
    "whole numbers and one half": lambda rng, z: np.r_[np.rint(50 + 2 * z[1:]), 50.5],
    "whole numbers and an imputed mean": lambda rng, z: imputed(z),
    "30% whole numbers among tenths": lambda rng, z: either(rng, 0.3, np.rint(3 * z), to(0.1, 3 * z)),
    "half whole numbers, half unrounded": lambda rng, z: either(rng, 0.5, np.rint(3 * z), 3 * z),
    "25% heaped on tens": lambda rng, z: either(rng, 0.25, to(10, 120 + 15 * z), np.rint(120 + 15 * z)),
    "40% heaped on fives": lambda rng, z: either(rng, 0.4, to(5, 70 + 8 * z), np.rint(70 + 8 * z)),
    "logarithms of values 40% heaped on tens": lambda rng, z: np.log(
        either(rng, 0.4, to(10, 120 * 1.15**z), np.rint(120 * 1.15**z))
    ),
    "inches and centimetres mixed": lambda rng, z: either(
        rng, 0.5, to(2.54, 170 + 7 * z), np.rint(170 + 7 * z)
    ),
    "whole inches as tenths of centimetres": lambda rng, z: to(2.54, 170 + 7 * z).round(1),
    "whole °F as whole °C": lambda rng, z: np.rint((np.rint(60 + 8 * z) - 32) / 1.8),
    "whole knots as whole miles per hour": lambda rng, z: np.rint(np.rint(30 + 6 * z) * 1.150779),
    "marks out of 80 as whole per cent": lambda rng, z: np.rint(np.rint(50 + 9 * z) * 1.25),
    "base-10 logarithms of whole numbers, to 2 decimals": lambda rng, z: np.log10(np.rint(36 * 1.5**z)).round(
        2
    ),
    "whole numbers, slightly jittered (not allowed for)": lambda rng, z: (
        np.rint(20 + z) + rng.uniform(-0.15, 0.15, len(z))
    ),
    "two significant digits, across a decade": lambda rng, z: digits(2, 100 + 20 * z),
    "nanoseconds near 1.7e18": lambda rng, z: 1_700_000_000_000_000_000 + np.rint(3000 * z).astype(np.int64),
}


def _normal(kind, n=N):
    return lambda rng: (kind(rng, rng.normal(size=n)), {})


def _law(dist, law, record, n=N):
    return lambda rng: (record(rng, law.rvs(n, random_state=rng)), {"dist": dist})


LOGNORMAL, WAITS = stats.lognorm(1.5), stats.expon(scale=5)
CASES = {label: _normal(kind) for label, kind in KINDS.items()} | {
    "lognormal to 3 digits, n = 1,000": _law("lognorm", LOGNORMAL, lambda rng, x: digits(3, x), 1000),
    "lognormal to 2 digits, times 2.54": _law("lognorm", LOGNORMAL, lambda rng, x: 2.54 * digits(2, x)),
    "exponential, rounded up": _law("expon", WAITS, lambda rng, x: np.ceil(x)),
    "exponential, rounded down": _law("expon", WAITS, lambda rng, x: np.floor(x)),
    "Weibull, rounded up": _law("weibull_min", stats.weibull_min(1.3, scale=8), lambda rng, x: np.ceil(x)),
    "gamma(0.8), up to hundredths of an inch, as tenths of a millimetre": _law(
        "gamma", stats.gamma(0.8, scale=30), lambda rng, x: (0.254 * np.ceil(x)).round(1)
    ),
    "gamma, 30% heaped on fives": _law(
        "gamma", stats.gamma(2, scale=10), lambda rng, x: either(rng, 0.3, to(5, x), np.rint(x))
    ),
    "exponential, 40% heaped on tens": _law(
        "expon", stats.expon(scale=20), lambda rng, x: either(rng, 0.4, to(10, x), np.rint(x))
    ),
    "a ratio of rounded values (BMI), n = 1,000": _normal(body_mass_index, 1000),
    "25% heaped on tens, n = 5,000": _normal(KINDS["25% heaped on tens"], 5000),
    "whole numbers less 10 group means, n = 5,000": _normal(KINDS["whole numbers less 10 group means"], 5000),
    "whole numbers less 3 group means, n = 60": _normal(KINDS["whole numbers less 3 group means"], 60),
}
