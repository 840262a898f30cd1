"""Users' own models, and SciPy's newer distributions, on synthetic samples."""

import pickle
import time
from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.models.custom import custom_model

WAITS = np.random.default_rng(0).exponential(2, 150)
OPTIONS = {"simulations": 99, "rng": 0}


class ExponentialFit:
    def __init__(self, mean):
        self.params, self.ok = {"mean": mean}, mean > 0

    def simulate(self, rng, shape):
        return -self.params["mean"] * np.log1p(-rng.random(shape))

    def tails(self, x):
        above = np.exp(-x / self.params["mean"][:, None])
        return 1 - above, above


class Exponential:
    def fit(self, y):
        return ExponentialFit(y.values.mean(axis=1))


def exponential(fit=np.mean):
    return custom_model(
        fit, lambda mean, rng, n: -mean * np.log1p(-rng.random(n)), lambda mean, x: 1 - np.exp(-x / mean)
    )


@pytest.mark.parametrize("model", [Exponential(), exponential()])
def test_an_own_model_gives_the_built_in_ones_result(model):
    options = OPTIONS | {"tests": ["anderson_darling", "outlier"]}
    own, built_in = (gk.assess(WAITS, dist=dist, **options) for dist in (model, "expon"))
    own = pickle.loads(pickle.dumps(own))
    assert own.pvalue == built_in.pvalue
    assert own.refits.to_numpy() == approx(built_in.refits.to_numpy())
    assert own.log_likelihood == approx(built_in.log_likelihood, abs=1e-4)
    assert own.band.to_numpy() == approx(built_in.band.to_numpy(), rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("model", [Exponential(), exponential()])
def test_an_own_model_is_rejected_with_a_finding(model):
    result = gk.assess(np.sqrt(WAITS), dist=model, **OPTIONS)
    assert result.pvalue <= 0.05 and len(result.findings)


@pytest.mark.parametrize("model", [Exponential(), exponential()])
def test_an_own_fit_gets_every_value_of_a_frequency_table(model):
    values, counts = np.unique(WAITS.round(1), return_counts=True)
    tallied, whole = (
        gk.assess(values, counts=counts, dist=model, **OPTIONS),
        gk.assess(WAITS.round(1), dist=model, **OPTIONS),
    )
    assert tallied.model.params == approx(whole.model.params)


def test_plain_functions_are_fitted_to_censored_and_truncated_values():
    seen = WAITS[WAITS > 0.5]
    data = stats.CensoredData.right_censored(np.minimum(seen, 3), seen > 3)
    result = gk.assess(data, dist=exponential(), truncated=(0.5, None), simulations=19)
    assert result.model.params["theta1"] == approx(
        (np.minimum(seen, 3) - 0.5).sum() / (seen <= 3).sum(), rel=1e-3
    )


def test_a_fit_that_follows_its_params_can_be_truncated_and_has_intervals_for_quantiles():
    seen, options = WAITS[WAITS > 0.5], OPTIONS | {"truncated": (0.5, None)}
    own, built_in = (gk.assess(seen, dist=dist, **options) for dist in (Exponential(), "expon"))
    assert own.model.params["mean"] == approx(seen.mean() - 0.5, rel=1e-3)
    assert own.quantiles(0.9).to_numpy() == approx(built_in.quantiles(0.9).to_numpy(), rel=1e-2)


def test_a_fit_that_ignores_its_params_is_never_moved():
    class Closed:
        def fit(self, y):
            fit = ExponentialFit(y.values.mean(axis=1))
            return SimpleNamespace(params=fit.params, simulate=fit.simulate, tails=fit.tails)

    assert gk.assess(WAITS, dist=Closed(), **OPTIONS).quantiles(0.9).low.isna().all()
    with pytest.raises(ValueError, match="don't follow its params"):
        gk.assess(WAITS[WAITS > 0.5], dist=Closed(), truncated=(0.5, None))


def test_plain_functions_of_counts_and_with_a_fixed_parameter():
    model = custom_model(
        lambda k: {"n": 12, "p": k.mean() / 12},
        lambda params, rng, n: rng.binomial(int(params["n"]), params["p"], n),
        lambda params, k: stats.binom.cdf(k, params["n"], params["p"]),
    )
    k = stats.binom(12, 0.4).rvs(200, random_state=0)
    own = gk.assess(k, dist=model, **OPTIONS)
    assert own.model.discrete and own.model.free == ["p"] and own.pvalue > 0.05
    assert own.log_likelihood == approx(stats.binom.logpmf(k, 12, k.mean() / 12).sum())


def test_a_users_functions_never_run_at_the_same_time(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    running, most = [], []

    def fit(x):
        running.append(1)
        time.sleep(1e-4)
        most.append(len(running))
        running.pop()
        return x.mean()

    gk.assess(WAITS, dist=exponential(fit), **OPTIONS)
    assert max(most) == 1


def test_refits_that_raise_are_counted():
    def fit(x):
        if x[-1] > 1.2 * WAITS.max():
            raise RuntimeError("no convergence")
        return x.mean()

    assert 0 < gk.assess(WAITS, dist=exponential(fit), **OPTIONS).failed < 50


@pytest.mark.parametrize(
    "make, old",
    [
        (lambda: stats.Normal(mu=3, sigma=2), stats.norm(3, 2)),
        (lambda: stats.make_distribution(stats.gamma)(a=2.5), stats.gamma(2.5)),
        (lambda: stats.truncate(stats.Normal(), lb=-1, ub=2), stats.truncnorm(-1, 2)),
        (lambda: stats.Mixture([stats.Uniform(a=0, b=1), stats.Uniform(a=1, b=2)]), stats.uniform(0, 2)),
    ],
)
def test_scipys_newer_distributions_are_frozen_distributions(make, old):
    x, options = old.rvs(60, random_state=0), {"simulations": 19, "rng": 0}
    new, same = (
        pickle.loads(pickle.dumps(gk.assess(x, dist=make(), **options))),
        gk.assess(x, dist=old, **options),
    )
    assert new.observed.to_dict() == approx(same.observed.to_dict(), rel=1e-6)
    assert new.log_likelihood == approx(same.log_likelihood)
    assert new.estimates.empty and new.distribution.cdf(x) == approx(old.cdf(x))
