"""Fitted regressions. Unless a label says otherwise, a predictor is skewed and one row has high leverage."""

from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import special, stats

from true_models.dependence import arma, grouped

LOG = sm.families.links.Log()
QUICK = {"simulations": 39}


def design(rng, n):
    """The columns, and a linear predictor around 0."""
    skewed = rng.lognormal(0, 0.6, n)
    skewed[rng.integers(n)] = 8
    columns = np.column_stack([np.ones(n), rng.normal(size=n), skewed, rng.random(n) < 0.4])
    return columns, columns @ [-0.4, 0.5, 0.25, 0.3]


def ols(rng, n, record=np.asarray):
    x, eta = design(rng, n)
    return sm.OLS(record(rng.normal(2 * eta, 0.7)), x).fit()


def wls(rng, n, record=np.asarray):
    (x, eta), weights = design(rng, n), rng.uniform(0.3, 3, n)
    return sm.WLS(record(rng.normal(2 * eta, weights**-0.5)), x, weights).fit()


def anova(rng, n, record=np.asarray):
    x = np.eye(5)[np.arange(n) * 5 // n]
    return sm.OLS(record(rng.normal(x @ rng.normal(size=5), 0.6)), x).fit()


def gaussian(rng, n):
    x, eta = design(rng, n)
    return sm.GLM(rng.normal(np.exp(2.5 + eta / 2)), x, sm.families.Gaussian(LOG)).fit()


def poisson(rng, n):
    (x, eta), exposure = design(rng, n), rng.uniform(1, 5, n)
    return sm.GLM(rng.poisson(exposure * np.exp(eta)), x, sm.families.Poisson(), exposure=exposure).fit()


def rare_counts(rng, n):
    x, eta = design(rng, n)
    return sm.Poisson(rng.poisson(np.exp(eta - 0.5)), x).fit(disp=0)


def binomial(rng, n):
    (x, eta), trials = design(rng, n), rng.integers(1, 20, n)
    y = rng.binomial(trials, special.expit(eta))
    return sm.GLM(np.column_stack([y, trials - y]), x, sm.families.Binomial()).fit()


def logit(rng, n):
    x, eta = design(rng, n)
    return sm.Logit(rng.logistic(eta) > 0, x).fit(method="bfgs", disp=0)


def probit(rng, n):
    x, eta = design(rng, n)
    return sm.Probit(rng.normal(eta) > 0, x).fit(method="bfgs", disp=0)


def negative_binomial(rng, n, fitted=True):
    x, eta = design(rng, n)
    y = rng.poisson(np.exp(1 + eta) * rng.gamma(2, 0.5, n))
    if fitted:
        return sm.NegativeBinomial(y, x).fit(disp=0)
    return sm.GLM(y, x, sm.families.NegativeBinomial(alpha=0.5)).fit()


def gamma(rng, n, shape=2, record=np.asarray):
    x, eta = design(rng, n)
    return sm.GLM(record(rng.gamma(shape, np.exp(2 + eta) / shape)), x, sm.families.Gamma(LOG)).fit()


def in_time(rng, n, ar):
    x = np.column_stack([np.ones(n), np.linspace(-1, 1, n), arma(rng, n, [0.5])])
    return sm.OLS(x.sum(axis=1) + arma(rng, n, [ar]), x).fit(), QUICK


def in_groups(rng):
    errors, labels = grouped(rng, (10,) * 30, 0.5)
    x = np.column_stack([np.ones(300), rng.normal(size=300), rng.normal(size=30)[labels]])
    return sm.OLS(x.sum(axis=1) + errors, x).fit(), QUICK | {"groups": labels}


def through_copula(kind, x, z):
    """A fit to responses whose normal scores are z, so that each row's own law is the model's."""
    u, eta = special.ndtr(z), x[:, 1:].sum(axis=1) / 2
    if kind == "OLS":
        return sm.OLS(eta + z, x).fit()
    y, family = {
        "Poisson": lambda: (stats.poisson.ppf(u, np.exp(1 + eta)), sm.families.Poisson()),
        "logistic": lambda: (1.0 * (u < special.expit(eta - 0.5)), sm.families.Binomial()),
        "gamma": lambda: (stats.gamma.ppf(u, 2) * np.exp(eta), sm.families.Gamma(LOG)),
    }[kind]()
    return sm.GLM(y, x, family).fit()


def monthly(rng, kind, n, ar, ma=()):
    """A trend, a yearly wave, and an intervention two thirds of the way through."""
    months = np.arange(n)
    x = np.column_stack([np.ones(n), months / n, np.sin(months * np.pi / 6), months > 2 * n / 3])
    return through_copula(kind, x, arma(rng, n, ar, ma)), QUICK


def clinics(rng, kind, count, share, within=0.0):
    """Groups of 3 to 15 rows, with a predictor for each row and one for each group."""
    z, labels = grouped(rng, rng.integers(3, 16, count), share, within)
    x = np.column_stack([np.ones(len(z)), rng.normal(size=len(z)), rng.uniform(-1, 1, count)[labels]])
    return through_copula(kind, x, z), QUICK | {"groups": labels}


def by_predictor(rng, make):
    model = make(rng, 50).model
    order = model.exog[:, 1].argsort()
    return type(model)(model.endog[order], model.exog[order]).fit(disp=0), QUICK


def by_response(rng, make):
    model = make(rng, 100).model
    order = model.endog.argsort(kind="stable")
    return type(model)(model.endog[order], model.exog[order]).fit(disp=0), QUICK


def with_season(rng, kind, n, ar, ma=()):
    """A dose that rises along the rows, a predictor that drifts, and a factor that takes turns."""
    x = np.column_stack([np.ones(n), np.sort(rng.random(n)), arma(rng, n, [0.8]), np.arange(n) % 2])
    return through_copula(kind, x, arma(rng, n, ar, ma)), QUICK


def in_runs(rng, make, n=70):
    """Each row from two to five times in a run."""
    model = make(rng, n).model
    rows = np.arange(n).repeat(rng.integers(2, 6, n))
    return type(model)(model.endog[rows], model.exog[rows]).fit(disp=0), QUICK


def visits(rng, with_time):
    """Unlabelled subjects with three to six visits, over which the response rises."""
    subject = np.arange(40).repeat(sizes := rng.integers(3, 7, 40))
    time = np.concatenate([np.sort(rng.uniform(0, 4, size)) for size in sizes])
    age, effect = rng.normal(size=(2, 40))[:, subject]
    y = age + 1.5 * effect + rng.normal(with_time * time, 0.4)
    if with_time:
        return sm.OLS(y, sm.add_constant(np.column_stack([age, time]))).fit(), QUICK
    return sm.OLS(y[np.lexsort([y, subject])], sm.add_constant(age)).fit(), QUICK


def sorted_in_levels(rng, make):
    model = make(rng, 120).model
    order = np.lexsort([model.endog, model.exog[:, 3]])
    return type(model)(model.endog[order], model.exog[order]).fit(disp=0), QUICK


def frequency_table(rng):
    x = sm.add_constant(np.tile([[dose, sex] for dose in range(4) for sex in (0, 1)], (2, 1)))
    ones = rng.binomial(50_000, special.expit(x[:8] @ [-1, 0.4, 0.3]))
    times = np.r_[ones, 50_000 - ones]
    return sm.GLM(np.repeat([1, 0], 8), x, sm.families.Binomial(), freq_weights=times).fit(), QUICK


def heaped(y):
    return np.where(np.arange(len(y)) % 2, np.round(y, 1), np.round(2 * y) / 2)


def mixed_precision(y):
    return np.where(np.arange(len(y)) % 3, np.round(y, 1), np.round(y))


KINDS = {
    "OLS": ols,
    "WLS": wls,
    "ANOVA, five equal groups": anova,
    "Gaussian GLM, log link": gaussian,
    "Poisson GLM with exposure": poisson,
    "Poisson, rare events": rare_counts,
    "binomial GLM with trials": binomial,
    "Logit": logit,
    "Probit": probit,
    "NegativeBinomial": negative_binomial,
    "negative binomial GLM": partial(negative_binomial, fitted=False),
    "gamma GLM": gamma,
    "OLS, whole numbers": partial(ols, record=np.round),
    "WLS, whole numbers": partial(wls, record=np.round),
    "ANOVA, whole numbers": partial(anova, record=np.round),
    "gamma GLM, whole numbers": partial(gamma, shape=5, record=np.round),
}
CASES = {
    f"{label}, n = {n}": lambda rng, make=make, n=n: (make(rng, n), QUICK)
    for label, make in KINDS.items()
    for n in (30, 300)
} | {
    # One separated refit among 39 would halve the level that can be reached.
    "Logit, n = 30": lambda rng: (logit(rng, 30), {"simulations": 199}),
    "Probit, n = 30": lambda rng: (probit(rng, 30), {"simulations": 199}),
    "OLS, mixed precisions, n = 300": lambda rng: (ols(rng, 300, mixed_precision), QUICK),
    "OLS in time, AR(0.7) errors, n = 300": partial(in_time, n=300, ar=0.7),
    "OLS in time, AR(0.5) errors, n = 100": partial(in_time, n=100, ar=0.5),
    "OLS in time, AR(0.7) errors, n = 30": partial(in_time, n=30, ar=0.7),
    "OLS, 30 groups of 10 with their labels": in_groups,
    "OLS by month, AR(0.5), n = 48": partial(monthly, kind="OLS", n=48, ar=[0.5]),
    "OLS by month, AR(0.9), n = 48": partial(monthly, kind="OLS", n=48, ar=[0.9]),
    "OLS by month, ARMA(0.93, -0.5), n = 180": partial(monthly, kind="OLS", n=180, ar=[0.93], ma=[-0.5]),
    "Poisson by month, AR(0.6), n = 72": partial(monthly, kind="Poisson", n=72, ar=[0.6]),
    "logistic by month, AR(0.7), n = 240": partial(monthly, kind="logistic", n=240, ar=[0.7]),
    "gamma by month, AR(0.4), n = 96": partial(monthly, kind="gamma", n=96, ar=[0.4]),
    "OLS, 15 groups, each a series": partial(clinics, kind="OLS", count=15, share=0.3, within=0.5),
    "Poisson, 25 groups": partial(clinics, kind="Poisson", count=25, share=0.3),
    "logistic, 40 groups": partial(clinics, kind="logistic", count=40, share=0.4),
    "gamma, 12 groups": partial(clinics, kind="gamma", count=12, share=0.5),
    "OLS, sorted by a predictor, n = 50": partial(by_predictor, make=ols),
    "OLS, sorted by the response, n = 100": partial(by_response, make=ols),
    "Logit, sorted by the response, n = 100": partial(by_response, make=logit),
}
CASES |= {
    "OLS by dose, AR(0.4), n = 40": partial(with_season, kind="OLS", n=40, ar=[0.4]),
    "OLS by dose, AR(0.6), n = 80": partial(with_season, kind="OLS", n=80, ar=[0.6]),
    "OLS by dose, AR(0.95), n = 200": partial(with_season, kind="OLS", n=200, ar=[0.95]),
    "OLS by dose, ARMA(0.9, -0.6), n = 150": partial(with_season, kind="OLS", n=150, ar=[0.9], ma=[-0.6]),
    "OLS by dose, a season of 7, n = 140": partial(with_season, kind="OLS", n=140, ar=[0] * 6 + [0.6]),
    "Poisson by dose, AR(0.5), n = 100": partial(with_season, kind="Poisson", n=100, ar=[0.5]),
    "OLS, rows repeated in runs": partial(in_runs, make=ols),
    "Poisson, rows repeated in runs": partial(in_runs, make=rare_counts),
    "OLS, unlabelled visits in time": partial(visits, with_time=True),
    "OLS, unlabelled visits in rising order": partial(visits, with_time=False),
    "OLS, sorted within a factor": partial(sorted_in_levels, make=ols),
    "Poisson, sorted within a factor": partial(sorted_in_levels, make=rare_counts),
    "Logit, sorted within a factor": partial(sorted_in_levels, make=logit),
    "binary frequency table of 400,000": frequency_table,
    "ANOVA, preferred digits, n = 300": lambda rng: (anova(rng, 300, heaped), QUICK),
    "ANOVA, steps of three SDs, n = 300": lambda rng: (
        anova(rng, 300, lambda y: np.round(y / 1.8)),
        QUICK,
    ),
}
