import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.core.observations import Observations
from gofkit.core.ranks import Ranks
from gofkit.models.builtin import FAMILIES
from gofkit.models.likelihood import spacings
from gofkit.sampling.draws import OrderStatistics
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import find_precision

MEMBERS = {
    "norm": stats.norm(3, 2),
    "lognorm": stats.lognorm(0.7, scale=3),
    "expon": stats.expon(scale=4),
    "gamma": stats.gamma(0.8, scale=3),
    "weibull_min": stats.weibull_min(1.7, scale=3),
    "logistic": stats.logistic(3, 2),
    "laplace": stats.laplace(3, 2),
    "t": stats.t(4, 3, 2),
    "uniform": stats.uniform(3, 2),
    "poisson": stats.poisson(4.5),
    "binom": stats.binom(12, 0.3),
    "geom": stats.geom(0.2),
    "nbinom": stats.nbinom(2.5, 0.3),
}
CONTINUOUS = [name for name, truth in MEMBERS.items() if hasattr(truth, "pdf")]


def fitted(x, dist, **options):
    return gk.assess(x, dist=dist, simulations=0, tests=["anderson_darling"], **options).model


def test_every_batched_family_is_covered_here():
    assert set(MEMBERS) == set(FAMILIES)


@pytest.mark.parametrize("name", MEMBERS)
def test_functions_are_scipys(name):
    truth = MEMBERS[name]
    model = fitted(truth.rvs(50, random_state=0), truth)
    u = np.array([1e-9, 0.013, 0.31, 0.77, 0.999, 1 - 1e-9])
    x = truth.ppf(u)
    assert model.ppf(u) == approx(x, rel=1e-6)
    assert model.tails(x)[0] == approx(truth.cdf(x), rel=1e-7, abs=0)
    assert model.tails(x)[1] == approx(truth.sf(x), rel=1e-6, abs=0)
    if name in CONTINUOUS:
        assert model.log_density(x) == approx(truth.logpdf(x), abs=1e-6)
    else:
        assert model.mass(x - 0.5, x + 0.5) == approx(truth.pmf(x), rel=1e-6)


@pytest.mark.parametrize("name", MEMBERS)
@pytest.mark.parametrize("n", [40, 5000])
def test_drawn_order_statistics_follow_their_distribution(name, n):
    truth, ranks = MEMBERS[name], Ranks.thinned(n)
    model = fitted(truth.rvs(50, random_state=0), truth)
    draws = OrderStatistics(ranks).draw(model, np.random.default_rng(0), 400).values
    for column in (0, len(ranks.ranks) // 3, -1):
        point = np.median(draws[:, column])
        exact = stats.binom.sf(ranks.ranks[column] - 1, n, truth.cdf(point))
        assert np.mean(draws[:, column] <= point) == approx(exact, abs=0.1)


@pytest.mark.parametrize("name", ["lognorm", "expon", "gamma", "weibull_min", "logistic", "laplace", "t"])
def test_fits_reach_scipys_maximum_likelihood(name):
    truth = MEMBERS[name].dist
    x = MEMBERS[name].rvs(301, random_state=1)
    theirs = truth.fit(x, **({"floc": 0} if FAMILIES[name].positive else {}))
    assert list(fitted(x, name).params.values()) == approx(theirs, rel=2e-3)


@pytest.mark.parametrize(
    "name, known",
    [
        ("gamma", {"a": 2}),
        ("gamma", {"scale": 2}),
        ("weibull_min", {"c": 2}),
        ("weibull_min", {"scale": 2}),
        ("lognorm", {"scale": 2}),
        ("t", {"df": 3}),
        ("logistic", {"loc": 0}),
        ("laplace", {"loc": 1}),
        ("norm", {"loc": 0}),
    ],
)
def test_known_parameters_stay_fixed_and_the_rest_are_fitted(name, known):
    x = MEMBERS[name].rvs(200, random_state=1)
    fixed = ({"loc": 0} if FAMILIES[name].positive else {}) | known
    theirs = MEMBERS[name].dist.fit(x, **{f"f{key}": value for key, value in fixed.items()})
    assert list(fitted(x, name, known=known).params.values()) == approx(theirs, rel=2e-3)


def test_empty_known_frees_the_location():
    x = 50 + MEMBERS["weibull_min"].rvs(200, random_state=1)
    assert fitted(x, "expon").params["loc"] == 0
    assert fitted(x, "expon", known={}).params["loc"] == approx(50, abs=0.3)
    assert fitted(x, "weibull_min", known={}).params["loc"] == approx(50, abs=0.5)


@pytest.mark.parametrize("name", ["poisson", "binom", "geom", "nbinom"])
def test_count_fits_are_a_likelihood_maximum(name):
    x = MEMBERS[name].rvs(400, random_state=1)
    model = fitted(x, name, known={"n": 12} if name == "binom" else None)
    truth = MEMBERS[name].dist
    for free in model.free:
        for factor in (0.995, 1.005):
            moved = model.params | {free: factor * model.params[free]}
            assert truth.logpmf(x, **moved).sum() < truth.logpmf(x, **model.params).sum()


@pytest.mark.parametrize("name", CONTINUOUS)
def test_rounding_does_not_bias_the_fit(name):
    truth = MEMBERS[name]
    step = 0.9 * truth.std()
    x = step * np.rint(truth.ppf((np.arange(20_000) + 0.5) / 20_000) / step)
    assert truth.dist(**fitted(x, name).params).ppf([0.1, 0.5, 0.9]) == approx(
        truth.ppf([0.1, 0.5, 0.9]), rel=0.01
    )


def test_other_scipy_families_go_through_the_general_fitter():
    x = stats.gumbel_r(5, 2).rvs(80, random_state=0)
    result = gk.assess(x, dist=stats.gumbel_r, simulations=39, rng=0)
    assert list(result.model.params.values()) == approx(stats.gumbel_r.fit(x), rel=1e-5)
    assert result.pvalue > 0.05
    assert gk.assess(-x, dist="gumbel_r", simulations=39, rng=0).pvalue <= 0.05


@pytest.mark.parametrize("n", [1501, 2432, 100_003])
def test_thinning_keeps_the_tails_whole_and_the_weights_sum_to_n(n):
    ranks = Ranks.thinned(n)
    assert ranks.ranks[:64].tolist() == list(range(1, 65))
    assert ranks.ranks[-64:].tolist() == list(range(n - 63, n + 1))
    assert ranks.weights.sum() == n
    assert len(ranks.ranks) < 22 * np.sqrt(n)


def detect(x):
    return find_precision(np.sort(np.asarray(x, dtype=float)), "auto").grid


@pytest.mark.parametrize("n", [20, 300, 50_000])
@pytest.mark.parametrize("step, shift", [(0.1, 0), (0.25, 1e8), (1 / 3, 0.07), (2.54e-7, 0), (500, 250)])
def test_resolution_is_detected_in_any_units(n, step, shift):
    for seed, steps_per_sd in enumerate((2, 15, 200)):
        grid = detect(shift + step * np.rint(np.random.default_rng(seed).normal(0, steps_per_sd, n)))
        assert grid.step == approx(step, rel=1e-6)


def test_unrounded_values_have_no_resolution():
    rng = np.random.default_rng(0)
    assert not any(detect(rng.standard_t(3, n)) for n in [5, 6, 8, 12, 30, 1000] * 100)


def test_resolution_survives_how_people_store_numbers():
    rng = np.random.default_rng(0)
    tenths = rng.normal(95, 1.4, 800).round(1)
    assert detect(tenths.astype(np.float32)).step == 0.1
    assert detect(tenths - rng.permutation(tenths)).step == 0.1
    assert detect(np.round(2.54 * np.rint(rng.normal(68, 3, 500)), 1)).step == approx(2.54, abs=0.01)
    assert detect([float(f"{value:.3g}") for value in rng.lognormal(4, 1, 500)]).digits == 3


def test_a_shifted_exponential_is_fitted_without_bias():
    x = np.sort(3 + np.random.default_rng(0).exponential(2, (20_000, 5)))
    fit = FAMILIES["expon"].estimate(Observations(x), {})
    assert (fit["loc"].mean(), fit["scale"].mean()) == approx((3, 2), abs=0.02)


def test_thinned_ranks_weigh_a_straight_line_to_its_mean():
    ranks = Ranks.thinned(100_001)
    assert (ranks.weights.sum(), ranks.weights @ ranks.ranks) == approx((100_001, 100_001 * 50_001), rel=1e-9)


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
@pytest.mark.parametrize(
    "truth", [stats.hypergeom(60, 30, 30), stats.betabinom(20, 2, 3), stats.randint(1, 7)]
)
def test_frozen_count_distributions_with_whole_parameters_fit_their_own_draws(function, truth):
    assert function(truth.rvs(200, random_state=0), dist=truth, simulations=199, rng=0).pvalue > 0.01


@pytest.mark.parametrize("function", [gk.assess, gk.ceda_test])
def test_a_frozen_model_whose_samples_are_mostly_constant_is_rejected(function):
    result = function([0, 1, 2, 2, 3, 5, 6, 4], dist=stats.poisson(0.001), simulations=99, rng=0)
    assert result.pvalue < 0.05 and result.failed == 0


@pytest.mark.parametrize("dist", ["skewnorm", stats.skewnorm(4)])
def test_ceda_takes_a_distribution_whose_cdf_cannot_broadcast(dist):
    result = gk.ceda_test(stats.skewnorm(4).rvs(80, random_state=0), dist=dist, simulations=19, rng=0)
    assert result.pvalue > 0.05 and result.expected.sum() == approx(80)


@pytest.mark.parametrize("a", [-5, 0.5, 2, 30])
def test_the_skew_normals_tails_are_scipys_far_into_the_short_one(a):
    z, frozen = np.linspace(-6, 6, 49), stats.skewnorm(a)
    fit = gk.assess(frozen.rvs(20, 0), dist=frozen, simulations=0).model
    for ours, theirs in zip(fit.exact_tails(z), (frozen.cdf(z), frozen.sf(z)), strict=True):
        assert ours[theirs > 1e-10] == approx(theirs[theirs > 1e-10], rel=1e-4)
        assert np.log(ours[theirs > 1e-100]) == approx(np.log(theirs[theirs > 1e-100]), abs=0.1)


def test_rounded_values_keep_their_cells_where_exact_ones_would_get_spacings():
    values = np.array([[1.0, 1, 2, 3, 3, 1e17]])  # The last cell is too narrow for floating point.
    y = Grid(1.0).record(Observations(values, Ranks.every(6)))
    assert spacings(y) is y
