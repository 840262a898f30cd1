"""The general fitter, on synthetic samples: against R, against SciPy's densities, and on awkward data."""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import gofkit as gk
from gofkit.models.builtin import FAMILIES
from gofkit.models.family import FamilyDistribution
from gofkit.models.from_scipy import from_scipy

R = json.loads((Path(__file__).parent / "reference/fits.json").read_text())["cases"]


def fit(x, dist, **options):
    return gk.assess(x, dist=dist, simulations=0, dependence=None, **options)


def draw(truth, n, seed=0):
    return truth.rvs(n, random_state=seed)


@pytest.mark.parametrize("name", R)
def test_estimates_are_rs(name):
    case = R[name]
    if "x" in case:
        data = case["x"]
    else:
        low, high = (np.array(case[end], dtype=float) for end in ("low", "high"))
        data = stats.CensoredData.interval_censored(
            np.nan_to_num(low, nan=-np.inf), np.where(np.isnan(high), np.inf, high)
        )
    options = {key: case[key] for key in ("known", "counts", "truncated") if key in case}
    params = fit(data, case["dist"], **options).model.params
    assert {name: params[name] for name in case["estimate"]} == approx(case["estimate"], rel=1e-3)


@pytest.mark.parametrize(
    "truth",
    [
        stats.genextreme(-0.3),
        stats.genextreme(0.4),
        stats.skewnorm(-3),
        stats.johnsonsu(1, 1.5),
        stats.pearson3(0.8),
        stats.genpareto(-0.3),
        stats.pareto(2.5),
        stats.truncexpon(2),
        stats.genhalflogistic(0.7),
        stats.norminvgauss(1.25, 0.5),
        stats.laplace_asymmetric(2),
        stats.burr12(3, 2),
        stats.triang(0.3),
        stats.irwinhall(4),
    ],
    ids=lambda truth: truth.dist.name,
)
@pytest.mark.slow
def test_a_fit_is_as_likely_as_the_truth_in_any_units(truth):
    z = draw(truth, 80)
    likelihoods = [
        fit(scale * z, truth.dist).distribution.logpdf(scale * z).sum() + 80 * np.log(scale)
        for scale in (1e-6, 1e6)
    ]
    assert likelihoods[0] > truth.logpdf(z).sum()
    assert likelihoods[1] == approx(likelihoods[0], abs=0.02)


@pytest.mark.parametrize("name, known", [("gev", None), ("johnsonsu", None), ("weibull", {})])
def test_an_offset_moves_only_the_location(name, known):
    x = draw(stats.gamma(4), 100)
    near, far = (fit(x + shift, name, known=known, resolution=None).model for shift in (0, 1e8))
    assert far.tails(x + 1e8)[0] == approx(near.tails(x)[0], abs=1e-3)


def test_an_unbounded_likelihood_gives_way_to_scipys_product_of_spacings():
    x = draw(stats.weibull_min(0.6, 50, 10), 100)
    bounds = {"c": (0.3, 1), "loc": (49, x.min()), "scale": (5, 20)}
    theirs = stats.fit(stats.weibull_min, x, bounds, method="mse", optimizer=seeded_search).params
    assert list(fit(x, "weibull", known={}).model.params.values()) == approx(theirs, rel=5e-3)


def seeded_search(objective, bounds, **options):
    from scipy.optimize import differential_evolution

    return differential_evolution(objective, bounds, rng=0, tol=1e-7)


def test_an_end_that_the_likelihood_pushes_onto_the_data_stays_just_outside():
    x = draw(stats.pareto(2, scale=5), 200)
    truth = fit(x, "pareto").distribution
    assert 200 * truth.cdf(x.min()) == approx(0.05, rel=0.01)
    assert truth.kwds["b"] == approx(1 / np.log(x / x.min()).mean(), rel=2e-3)


@pytest.mark.parametrize(
    "truth, known",
    [
        (stats.logser(0.8), None),
        (stats.zipf(2.2), None),
        (stats.skellam(6, 2), None),
        (stats.betabinom(20, 2, 3), {"n": 20}),
        (stats.hypergeom(60, 25, 20), {"M": 60, "N": 20}),
    ],
    ids=lambda value: getattr(getattr(value, "dist", None), "name", ""),
)
def test_scipys_distributions_of_counts_are_fitted(truth, known):
    x = draw(truth, 200)
    result = gk.assess(x, dist=truth.dist, known=known, simulations=39, rng=0)
    assert result.distribution.logpmf(x).sum() == approx(result.log_likelihood)
    assert result.log_likelihood >= truth.logpmf(x).sum() - 1e-9
    assert result.failed == 0


def test_beta_lies_on_0_to_1_only_for_proportions():
    x = draw(stats.beta(3, 5), 100)
    assert fit(x, "beta").model.free == ["a", "b"]
    assert fit(x, "beta", known={"a": 3}).model.free == ["b"]
    assert len(fit(x, "beta", known={}).model.free) == len(fit(10 + x, "beta").model.free) == 4
    with pytest.raises(ValueError, match=r"such as 1, outside the support .*\(0 to 1\)"):
        fit(np.r_[x, 1], "beta")


def test_a_shape_can_be_fixed_while_the_location_is_free():
    x = draw(stats.gamma(4, 20, 3), 200)
    params = fit(x, "gamma", known={"a": 4, "loc": None}).model.params
    assert list(params.values()) == approx(stats.gamma.fit(x, fa=4, loc=19, scale=3), rel=1e-3)


def test_angles_give_one_verdict_wherever_the_circle_starts():
    x = np.random.default_rng(0).vonmises(0.2, 2, 150)
    kappa, loc, _ = stats.vonmises.fit(x, fscale=1)
    forms = [(x, 1), (x % (2 * np.pi), 1), (np.degrees(x) % 360, 180 / np.pi)]
    results = [
        gk.assess(a, dist="vonmises", known={"scale": unit}, simulations=99, rng=0) for a, unit in forms
    ]
    for result, (_, unit) in zip(results, forms, strict=True):
        assert (result.model.params["kappa"], result.model.params["loc"] / unit) == approx((kappa, loc))
        assert result.pvalue == results[0].pvalue > 0.05
    with pytest.raises(ValueError, match="more than a full circle"):
        fit(forms[2][0], "vonmises")


@pytest.mark.parametrize(
    "usual, title",
    [
        ("loglogistic", "fisk"),
        ("Log-Logistic", "fisk"),
        ("GEV", "genextreme"),
        ("weibull", "Weibull"),
        ("gumbel", "gumbel_r"),
    ],
)
def test_the_usual_names_are_taken(usual, title):
    assert fit(draw(stats.gamma(4), 50), usual).model.title == title


@pytest.mark.parametrize("name", ["logitnormal", "logpearson3", "tweedie", "loggumbel"])
def test_another_distribution_is_never_suggested(name):
    with pytest.raises(ValueError, match="use a name from scipy.stats"):
        fit(draw(stats.gamma(4), 50), name)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"dist": "levy_stable"}, "too slow"),
        ({"dist": "betabinom"}, "number of trials"),
        ({"dist": "hypergeom"}, "only one of"),
        ({"dist": "poisson", "known": {"loc": None}}, "can't be fitted"),
        ({"dist": "normal_mixture", "known": {"components": 30}}, "components must be"),
        ({"dist": "normal_mixture", "known": {"components": 4}}, "too many for"),
        ({"dist": "zip", "truncated": (1, None)}, "use 'poisson'"),
        ({"dist": "poisson", "truncated": (3, None)}, "outside the support"),
        ({"truncated": (5, 2)}, "low below high"),
        ({"truncated": 5}, "two numbers"),
        ({"dist": stats.Normal}, "call it"),
    ],
)
def test_what_cannot_be_fitted_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        gk.assess(1 + draw(stats.poisson(2), 60), **options)


class Lindley(stats.rv_continuous):
    def _pdf(self, x, theta):
        return theta**2 / (1 + theta) * (1 + x) * np.exp(-theta * x)


class ScalarLindley(stats.rv_continuous):
    def _pdf(self, x, theta):
        return theta.item() ** 2 / (1 + theta.item()) * (1 + x.item()) * math.exp(-theta.item() * x.item())


@pytest.mark.parametrize("kind", [Lindley, pytest.param(ScalarLindley, marks=pytest.mark.slow)])
def test_a_subclass_with_only_a_density_is_fitted_and_drawn_from(kind):
    x = draw(stats.gamma(1.5, scale=2), 40)
    truth, mean = fit(x, kind(a=0), known={"scale": 1}).model, x.mean()
    theta = (1 - mean + np.sqrt((mean - 1) ** 2 + 8 * mean)) / (2 * mean)
    assert truth.params["theta"] == approx(theta, rel=1e-4)
    theta = truth.params["theta"]
    assert truth.tails(x)[1] == approx((1 + theta * x / (1 + theta)) * np.exp(-theta * x), rel=1e-7)
    if kind is Lindley:
        assert truth.ppf(truth.tails(x)[0]) == approx(x, rel=1e-7)


@pytest.mark.parametrize(
    "truth, shapes",
    [(stats.gamma, [0.2]), (stats.gamma, [3]), (stats.beta, [0.6, 2]), (stats.skewnorm, [5]), (stats.t, [3])],
)
def test_a_batchs_interpolated_cdf_is_scipys(truth, shapes):
    family = FAMILIES.get(truth.name) or from_scipy(truth)
    columns = np.array(shapes)[:, None, None] * np.linspace(0.8, 1.2, 6)[:, None]
    x = np.sort(truth.rvs(*columns, size=(6, 300), random_state=0))
    params = dict(zip(family.shapes, columns, strict=True)) | {"loc": 0.0, "scale": 1.0}
    lower, upper = FamilyDistribution(family, params, []).tails(x)
    assert lower == approx(truth.cdf(x, *columns), rel=3e-5)
    assert upper == approx(truth.sf(x, *columns), rel=3e-5)


def test_a_truncated_distribution_is_scipys():
    x = draw(stats.truncnorm(-0.5, 2, 10, 2), 100)
    truth, theirs = fit(x, stats.norm(10, 2), truncated=(9, 14)).model, stats.truncnorm(-0.5, 2, 10, 2)
    assert truth.tails(x)[0] == approx(theirs.cdf(x))
    assert truth.log_density(x) == approx(theirs.logpdf(x))
    assert truth.ppf(theirs.cdf(x)) == approx(x)
    far = draw(stats.truncnorm(8, np.inf), 100)
    assert fit(far, stats.norm(), truncated=(8, None)).model.ppf(np.array([0.3])) == approx(
        stats.truncnorm.ppf(0.3, 8, np.inf)
    )


def test_truncation_and_censoring_go_together():
    x = draw(stats.expon(5, 3), 200)  # An exponential distribution forgets where it was cut.
    data = stats.CensoredData.right_censored(np.minimum(x, 9), x > 9)
    scale = fit(data, "expon", truncated=(5, None)).model.params["scale"]
    assert scale == approx((np.minimum(x, 9) - 5).sum() / (x <= 9).sum(), rel=1e-4)


@pytest.mark.parametrize("cut_first", [True, False])
def test_rounded_values_may_be_cut_before_or_after_the_rounding(cut_first):
    x = stats.norm(10, 3).ppf((np.arange(6000) + 0.5) / 6000)
    x = x[(x >= 8) & (x <= 13)].round() if cut_first else x.round()[(x.round() >= 8) & (x.round() <= 13)]
    assert list(fit(x, "norm", truncated=(8, 13)).model.params.values()) == approx([10, 3], rel=0.01)


def test_a_limit_that_was_read_off_the_data_makes_no_outlier():
    x = draw(stats.truncnorm(0, np.inf), 200)
    assert gk.assess(x, truncated=(x.min(), None), simulations=99, rng=0).pvalue > 0.05


def test_counts_truncated_at_0_have_no_zeros():
    k = draw(stats.poisson(1.5), 200)
    assert str(fit(k[k > 0], "poisson", truncated=(0, None)).model) == str(
        fit(k[k > 0], "poisson", truncated=(1, None)).model
    )


@pytest.mark.parametrize(
    "x, wrong, right",
    [
        (
            draw(stats.poisson(4), 300) * draw(stats.bernoulli(0.8), 300, 1),
            "poisson",
            "zero_inflated_poisson",
        ),
        (draw(stats.nbinom(3, 0.3), 400) * draw(stats.bernoulli(0.7), 400, 1), "zip", "zero_inflated_nbinom"),
        (draw(stats.norm(), 300) + 5 * draw(stats.bernoulli(0.3), 300, 1), "norm", "normal_mixture"),
        (draw(stats.genextreme(-0.4), 300), "gumbel", "gev"),
    ],
)
def test_the_right_model_passes_where_a_simpler_one_fails(x, wrong, right):
    simpler, true = (gk.assess(x, dist=dist, simulations=99, rng=0) for dist in (wrong, right))
    assert simpler.pvalue <= 0.05 < true.pvalue
    again = pickle.loads(pickle.dumps(true))
    assert again.quantiles(0.9).equals(true.quantiles(0.9))
    assert true.distribution.cdf(x[:5]) == approx(true.model.tails(x[:5])[0])


def test_no_component_of_a_mixture_shrinks_onto_an_outlier():
    params = fit(np.r_[draw(stats.norm(), 60), 9], "normal_mixture").model.params
    assert params["scale2"] > params["scale1"] / 5


def test_a_shape_that_is_stopped_short_of_the_maximum_gives_no_verdict():
    with pytest.raises(ValueError, match="did not converge"):
        fit(1e8 + draw(stats.norm(), 50), "invgamma")


@pytest.mark.slow
def test_no_distribution_shrinks_onto_one_value_of_a_small_sample():
    for seed in range(12):
        x = draw(stats.johnsonsu(-0.3, 4), 10, seed)
        assert fit(x, "johnsonsu").distribution.pdf(x).max() * np.diff(np.sort(x)).min() < 1


def test_a_truncated_generalised_pareto_is_rs_threshold_model():
    case = R["peaks over a threshold"]
    result = fit(case["x"], "gpd", truncated=(30, None))
    assert result.model.params == approx(case["estimate"] | {"loc": 30}, rel=1e-3)
    assert result.quantiles(0.99).estimate.item() > np.median(case["x"])


def test_a_truncated_pareto_starts_at_its_threshold():
    x = draw(stats.pareto(2, scale=5), 100)
    params = fit(x, "pareto", truncated=np.array([5, np.inf])).model.params
    assert (params["b"], params["scale"]) == approx((1 / np.log(x / 5).mean(), 5), rel=1e-4)


def test_a_count_model_refuses_a_coarser_resolution():
    with pytest.raises(ValueError, match="resolution"):
        fit(5 * draw(stats.poisson(4), 50), "poisson", resolution=5)


@pytest.mark.parametrize("recorded", ["rounded", "tied", "censored"])
def test_no_distribution_shrinks_onto_one_rounded_tied_or_censored_samples_value(recorded):
    rng = np.random.default_rng(0)
    for _ in range(12):
        x = rng.lognormal(3, 1, 20)
        data = {
            "rounded": x.round(2),
            "tied": np.r_[x, x.min()],
            "censored": stats.CensoredData(x[1:], right=x[:1]),
        }[recorded]
        fit = gk.assess(data, dist="johnsonsu", simulations=0).distribution
        assert 0.3 < np.ptp(fit.ppf([0.25, 0.75])) / stats.iqr(x) < 3


@pytest.mark.parametrize("mu", [1e-6, 1e-3, 0.5, 30])
@pytest.mark.parametrize("fixed", [False, True])
@pytest.mark.filterwarnings("error")
def test_the_inverse_gaussian_is_at_its_maximum_at_any_shape(mu, fixed):
    x = np.random.default_rng(0).wald(3, 3 / mu, 100)
    result = gk.assess(x, dist="invgauss", known={"mu": mu} if fixed else None, simulations=39, rng=0)
    params = result.model.params
    for shape, scale in [(1, 1.0001), (1, 0.9999), *([] if fixed else [(1.01, 1 / 1.01), (1 / 1.01, 1.01)])]:
        nearby = stats.invgauss.logpdf(x, shape * params["mu"], scale=scale * params["scale"]).sum()
        assert nearby < result.log_likelihood
    assert result.model.ppf(np.array([0.5])) == approx(result.distribution.median())


def test_a_value_below_a_known_location_is_outside_the_support_even_if_its_start_moves():
    with pytest.raises(ValueError, match="outside the support"):
        gk.assess(np.random.default_rng(0).normal(size=50), dist="pareto")


def test_a_truncated_sample_is_refitted_where_most_of_its_distribution_is_unseen():
    truth, seen = stats.genextreme(-0.1, 100, 20), []
    for seed in range(20):
        x = truth.rvs(200, seed)
        result = gk.assess(x[x >= 91][:40], dist="gev", truncated=(91, None), simulations=19, rng=0)
        seen.append(result.distribution.sf(91))
        assert result.failed <= 2
    assert min(seen) < 0.01
