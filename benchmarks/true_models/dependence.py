"""Rows that are not independent."""

import numpy as np
from scipy import signal, stats

RUN_IN = 1000


def arma(rng, n, ar, ma=()):
    """Standard normal values."""
    poles, zeros = np.r_[1, -np.array(ar)], np.r_[1, ma]
    size = np.linalg.norm(signal.lfilter(zeros, poles, np.eye(1, RUN_IN)[0]))
    return signal.lfilter(zeros, poles, rng.normal(size=n + RUN_IN))[RUN_IN:] / size


def grouped(rng, sizes, share, within=0.0):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    noise = arma(rng, len(labels), [within])
    return np.sqrt(share) * rng.normal(size=len(sizes))[labels] + np.sqrt(1 - share) * noise, labels


def games(rng, labelled, sizes=(64,) * 38):
    z, labels = grouped(rng, sizes, 0.4, 0.45)
    return np.round(94 + 1.9 * z, 1), {"groups": labels} if labelled else {}


def batches(rng, labelled, sizes=(20,) * 30):
    z, labels = grouped(rng, sizes, 0.5)
    order = rng.permutation(len(z))
    return (z[order], {"groups": labels[order]}) if labelled else (z, {})


def melted(rng):
    """Every subject's first visit, then every second one, and so on."""
    return grouped(rng, [4] * 75, 0.7)[0].reshape(75, 4).T.ravel(), {}


def at_each_visit(rng):
    return np.repeat(np.rint(rng.normal(170, 9, 90)), rng.integers(1, 7, 90)), {}


def long_table(rng):
    """One column belongs to the subjects, and one to their visits."""
    return np.column_stack([rng.normal(size=60).repeat(4), rng.normal(size=240)]), {}


def carried_forward(rng):
    z, rows = arma(rng, 300, [0.5]), np.arange(300)
    return z[np.maximum.accumulate(np.where(rng.random(300) < 0.3, 0, rows))], {}


def margin(law, z):
    return law.ppf(stats.norm.cdf(z))


def columns(rng):
    return np.column_stack([arma(rng, 200, [ar]) for ar in (0.9, 0.8, 0.8)]) @ np.triu(np.ones((3, 3))), {}


def weather(rng):
    """Each day repeats the last one, or else is drawn afresh."""
    shares = {"sun": 0.5, "cloud": 0.3, "rain": 0.2}
    fresh, days = rng.choice(list(shares), 365, p=list(shares.values())), np.arange(365)
    return fresh[np.maximum.accumulate(np.where(rng.random(365) < 0.6, 0, days))], {"dist": shares}


CASES = {
    "AR(0.5), n = 200": lambda rng: (arma(rng, 200, [0.5]), {}),
    "AR(0.8), n = 200": lambda rng: (arma(rng, 200, [0.8]), {}),
    "AR(0.95), n = 200": lambda rng: (arma(rng, 200, [0.95]), {}),
    "AR(0.7), n = 50": lambda rng: (arma(rng, 50, [0.7]), {}),
    "ARMA(0.97, -0.7), n = 1,000": lambda rng: (arma(rng, 1000, [0.97], [-0.7]), {}),
    "0.8 at lag 12, n = 360": lambda rng: (arma(rng, 360, [0] * 11 + [0.8]), {}),
    "38 games of 64 pitches, rounded, with labels": lambda rng: games(rng, True),
    "38 games of 64 pitches, rounded, without labels": lambda rng: games(rng, False),
    "30 batches of 20, shuffled, with labels": lambda rng: batches(rng, True),
    "30 batches of 20, without labels": lambda rng: batches(rng, False),
    "30 batches of 10 to 40, without labels": lambda rng: batches(rng, False, rng.integers(10, 41, 30)),
    "10 batches of 64, without labels": lambda rng: batches(rng, False, (64,) * 10),
    "75 subjects at 4 visits, visit by visit, without labels": melted,
    "90 whole heights, each repeated at 1 to 6 visits": at_each_visit,
    "AR(0.5), 30% of readings carried forward": carried_forward,
    "300 values resampled with replacement (not allowed for)": lambda rng: (
        rng.choice(rng.normal(size=300), 300),
        {},
    ),
    "a file of whole numbers, appended to itself (not allowed for)": lambda rng: (
        np.tile(np.rint(rng.normal(50, 5, 150)), 2),
        {},
    ),
    "three columns, every row twice": lambda rng: (rng.normal(size=(100, 3)).round(1).repeat(2, axis=0), {}),
    "a long table of 60 subjects at 4 visits, without labels": long_table,
    "AR(0.8), gamma(3), n = 200": lambda rng: (
        margin(stats.gamma(3), arma(rng, 200, [0.8])),
        {"dist": "gamma"},
    ),
    "AR(0.8), Poisson(3), n = 200": lambda rng: (
        margin(stats.poisson(3), arma(rng, 200, [0.8])),
        {"dist": "poisson"},
    ),
    "three columns, AR(0.8 to 0.9), n = 200": columns,
    "three categories in spells, n = 365": weather,
}
