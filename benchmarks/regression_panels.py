"""Synthetic regressions, that are false, for `regression.py`.

Each row gives a formula, a family and a function of a generator that returns the data. The first panel shaped
the battery. The second was fixed before any power was measured, with other sizes, designs and departures.
In the last two the rows are in the order of a predictor, where a missed curve looks like dependence.
Both were in view when the allowance for dependence was chosen.
"""

import numpy as np
import pandas as pd
from scipy import special, stats
from true_models.dependence import arma


def three_normals(response):
    """150 rows of three independent normal predictors."""

    def make(rng):
        a, b, c = rng.normal(size=(3, 150))
        return pd.DataFrame({"a": a, "b": b, "c": c, "y": response(rng, a, b, 0.5 * a + 0.3 * b - 0.2 * c)})

    return make


def linear(error):
    return "y ~ a + b + c", "gaussian", three_normals(lambda rng, a, b, eta: eta + error(rng, a, b))


def poisson(count):
    return "y ~ a + b + c", "poisson", three_normals(lambda rng, a, b, eta: count(rng, a, np.exp(1 + eta)))


def logistic(extra):
    def response(rng, a, b, eta):
        return rng.binomial(1, special.expit(eta + extra(a, b)))

    return "y ~ a + b + c", "binomial", three_normals(response)


def underdispersed(rng, a, mean):
    trials = np.ceil(mean / 0.45).astype(int)
    return rng.binomial(trials, mean / trials)


FIRST = {
    "linear: t(5) errors": linear(lambda rng, a, b: rng.standard_t(5, 150)),
    "linear: gamma(10) errors": linear(lambda rng, a, b: rng.gamma(10, 10**-0.5, 150)),
    "linear: + 0.2 a²": linear(lambda rng, a, b: rng.normal(0.2 * a * a)),
    "linear: SD exp(0.2 a)": linear(lambda rng, a, b: rng.normal(0, np.exp(0.2 * a))),
    "linear: + 0.3 ab": linear(lambda rng, a, b: rng.normal(0.3 * a * b)),
    "Poisson: gamma(7) mixing": poisson(lambda rng, a, mean: rng.poisson(mean * rng.gamma(7, 1 / 7, 150))),
    "Poisson: 8% more zeros": poisson(lambda rng, a, mean: rng.poisson(mean) * (rng.random(150) > 0.08)),
    "Poisson: underdispersed": poisson(underdispersed),
    "Poisson: - 0.15 a²": poisson(lambda rng, a, mean: rng.poisson(mean * np.exp(-0.15 * a * a))),
    "logistic: + 0.55 a²": logistic(lambda a, b: 0.55 * a * a),
    "logistic: + 0.7 ab": logistic(lambda a, b: 0.7 * a * b),
}


def mixed(n, family, response, formula="y ~ dose + size + batch"):
    """A uniform predictor, a skewed one that correlates with it, and a factor with four unequal levels."""

    def make(rng):
        dose = rng.uniform(-1, 1, n)
        size = np.exp(0.3 * dose + 0.5 * rng.normal(size=n))
        level = rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])
        frame = pd.DataFrame({"dose": dose, "size": size, "batch": np.array(list("pqrs"))[level]})
        y = response(rng, dose, size, level, 0.6 * dose + 0.3 * size + 0.15 * level)
        return frame.assign(y=y, failures=12 - y)

    return formula, family, make


def two_outliers(rng, dose, size, level, eta):
    return rng.normal(eta + 3.8 * (np.arange(len(eta)) % 40 == 7))


def beta_binomial(rng, dose, size, level, eta):
    share = special.expit(eta - 0.5)
    return rng.binomial(12, rng.beta(18 * share, 18 * (1 - share)))


SECOND = {
    "linear, 80: log(size) fitted as size": mixed(
        80, "gaussian", lambda r, d, s, g, e: r.normal(e + 2.4 * np.log(s))
    ),
    "linear, 250: a threshold in dose": mixed(
        250, "gaussian", lambda r, d, s, g, e: r.normal(e + 2 * (d - 0.4).clip(0))
    ),
    "linear, 250: a wave in dose": mixed(
        250, "gaussian", lambda r, d, s, g, e: r.normal(e + 0.42 * np.sin(6 * d))
    ),
    "linear, 120: one batch has another slope": mixed(
        120, "gaussian", lambda r, d, s, g, e: r.normal(e + 1.4 * d * (g == 1))
    ),
    "linear, 120: one batch is noisier": mixed(
        120, "gaussian", lambda r, d, s, g, e: r.normal(e, 1 + 0.8 * (g == 2))
    ),
    "linear, 80: two outliers": mixed(80, "gaussian", two_outliers),
    "linear, 80: uniform errors": mixed(80, "gaussian", lambda r, d, s, g, e: e + r.uniform(-2, 2, 80)),
    "linear, 60: a lognormal response": mixed(
        60, "gaussian", lambda r, d, s, g, e: np.exp(r.normal(e / 2, 0.25))
    ),
    "Poisson, 60: lognormal mixing": mixed(
        60, "poisson", lambda r, d, s, g, e: r.poisson(np.exp(r.normal(1.5 + e, 0.3)))
    ),
    "Poisson, 200: no zeros recorded": mixed(
        200, "poisson", lambda r, d, s, g, e: r.poisson(np.exp(0.6 + e)).clip(1)
    ),
    "Poisson, 200: an identity link": mixed(
        200, "poisson", lambda r, d, s, g, e: r.poisson(5 * (e + 0.6).clip(0.02))
    ),
    "binomial of 12, 80: beta mixing": mixed(
        80, "binomial", beta_binomial, "y + failures ~ dose + size + batch"
    ),
    "logistic, 400: a peak in dose": mixed(
        400, "binomial", lambda r, d, s, g, e: r.binomial(1, special.expit(e - 1.3 * d * d))
    ),
    "logistic, 400: one batch has another slope": mixed(
        400, "binomial", lambda r, d, s, g, e: r.binomial(1, special.expit(e - 0.5 - 1.5 * d * (g == 0)))
    ),
    "negative binomial, 200: 12% more zeros": mixed(
        200,
        "negative_binomial",
        lambda r, d, s, g, e: r.poisson(np.exp(1.2 + e) * r.gamma(4, 1 / 4, 200)) * (r.random(200) > 0.12),
    ),
    "gamma, 150: lognormal errors": mixed(150, "gamma", lambda r, d, s, g, e: np.exp(r.normal(e, 0.6))),
}


def in_order(n, family, missed, ar=0.0):
    """Rows in the order of their dose, whose normal scores are an autoregression."""

    def make(rng):
        dose, other, z = np.sort(rng.uniform(-1, 1, n)), rng.normal(size=n), arma(rng, n, [ar])
        eta, u = 0.5 * dose + 0.3 * other + missed(dose, other), special.ndtr(z)
        families = {
            "poisson": stats.poisson(np.exp(1 + eta)),
            "binomial": stats.bernoulli(special.expit(eta)),
        }
        return pd.DataFrame(
            {"dose": dose, "other": other, "y": families[family].ppf(u) if family in families else eta + z}
        )

    return "y ~ dose + other", family, make


ORDERED = {
    "linear, 40: a logarithm": in_order(40, "gaussian", lambda d, o: 3 * np.log(d + 1.1)),
    "linear, 150: a threshold": in_order(150, "gaussian", lambda d, o: 2.2 * d.clip(0)),
    "linear, 150: a wave": in_order(150, "gaussian", lambda d, o: 0.7 * np.sin(6 * d)),
    "linear, 80: an interaction": in_order(80, "gaussian", lambda d, o: 0.7 * d * o),
    "Poisson, 120: a peak": in_order(120, "poisson", lambda d, o: -0.8 * d * d),
    "logistic, 300: a threshold": in_order(300, "binomial", lambda d, o: 3.5 * d.clip(0)),
    "linear, 150, AR(0.5): a threshold": in_order(150, "gaussian", lambda d, o: 4 * d.clip(0), 0.5),
    "Poisson, 120, AR(0.5): a square in the other": in_order(120, "poisson", lambda d, o: -0.2 * o * o, 0.5),
}
SORTED = {
    "linear, 30: an exponential": in_order(30, "gaussian", lambda d, o: 1.2 * np.exp(2 * d)),
    "linear, 60: a square": in_order(60, "gaussian", lambda d, o: 1.8 * d * d),
    "linear, 100: a plateau": in_order(100, "gaussian", lambda d, o: 2 * np.tanh(5 * d)),
    "linear, 300: a narrow peak": in_order(300, "gaussian", lambda d, o: np.exp(-20 * d * d)),
    "Poisson, 80: a bend": in_order(80, "poisson", lambda d, o: -1.2 * np.abs(d)),
    "logistic, 200: a square": in_order(200, "binomial", lambda d, o: 2.2 * d * d - 0.7),
}
PANELS = {"first": FIRST, "second": SECOND, "ordered": ORDERED, "sorted": SORTED}
