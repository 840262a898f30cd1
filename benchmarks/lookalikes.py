"""Real departures that resemble recording or dependence: how often each is rejected, or left unsettled.

Usage: python benchmarks/lookalikes.py [--replications N] [--match TEXT]

The data are synthetic, and the model is normal. Writes docs/evidence/lookalikes.csv.
"""

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from false_alarms import arguments, measure
from true_models.recording import KINDS


def peaks(rng, decimals):
    return (rng.binomial(6, 0.5, 400) + rng.normal(0, 0.12, 400)).round(decimals), {}


def heaps(rng, count):
    """Each heap takes 6% of whole numbers with an SD of 10."""
    x = np.rint(rng.normal(50, 10, 400))
    x[: 24 * count] = np.repeat([43, 56, 61][:count], 24)
    return rng.permutation(x), {}


def gap(rng, kind):
    z = rng.normal(size=1200)
    return KINDS[kind](rng, z[(z < 0.3) | (z > 0.45)][:1000]), {}


def curve(rng):
    x = np.sort(rng.uniform(-1, 1, 60))
    return smf.ols("y ~ x", pd.DataFrame({"x": x, "y": x + x**2 + rng.normal(0, 0.3, 60)})).fit(), {}


def sorted_by_another(rng):
    z, other = rng.normal(size=(2, 200))
    return np.exp(0.25 * z)[np.argsort(0.8 * z + 0.6 * other)], {}


CASES = {
    "seven regular peaks": lambda rng: peaks(rng, 12),
    "seven regular peaks, to two decimals": lambda rng: peaks(rng, 2),
    "seven regular peaks, to one decimal": lambda rng: peaks(rng, 1),
    "one heap among whole numbers": lambda rng: heaps(rng, 1),
    "three heaps among whole numbers": lambda rng: heaps(rng, 3),
    "a gap of 0.15 SD, unrounded": lambda rng: gap(rng, "unrounded"),
    "a gap of 0.15 SD, 25% heaped on tens": lambda rng: gap(rng, "25% heaped on tens"),
    "a gap of 0.15 SD, square roots of whole numbers": lambda rng: gap(rng, "square roots of whole numbers"),
    "two groups 3 SD apart, one after the other": lambda rng: (
        rng.normal(size=200) + np.repeat([0, 3], 100),
        {},
    ),
    "skewed values, sorted by another column": sorted_by_another,
    "a missed curve, in rows sorted by the predictor": curve,
}

if __name__ == "__main__":
    measure("lookalikes", CASES, simulations=199, **vars(arguments(__doc__, 200).parse_args()))
