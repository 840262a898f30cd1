"""Regressions, on synthetic data: the refits against statsmodels and SciPy, and what the verdict says."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import signal, special, stats
from statsmodels.miscmodels.ordinal_model import OrderedModel

import gofkit as gk
from gofkit.assessment.regression import assess_rowwise, families, fit_formula
from gofkit.assessment.regression.reading import read_result
from gofkit.core.observations import Observations
from gofkit.samples import is_regression
from gofkit.sampling.grids import Grid

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels")
N = 200
LINKS, POISSON, BINOMIAL = sm.families.links, sm.families.Poisson(), sm.families.Binomial()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def d(rng):
    columns = {name: rng.normal(size=N) for name in "abe"}
    columns |= {"g": rng.choice(list("pqr"), N), "t": rng.uniform(1, 3, N), "x": np.linspace(0, 10, N)}
    return pd.DataFrame(columns, index=[f"id{i}" for i in range(N)])


def check(result, **options):
    return gk.assess(result, **{"simulations": 199, "rng": 1} | options)


def ols(d, y, terms="a + b + g"):
    return smf.ols(f"y ~ {terms}", d.assign(y=y)).fit()


def glm(d, y, family=POISSON, terms="a + b + g", **options):
    return smf.glm(f"y ~ {terms}", d.assign(y=y), family=family, **options).fit()


def series(rng, correlation, n=N):
    """Standard normal values, in a first-order autoregression."""
    return signal.lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], rng.normal(size=n + 100))[100:]


TRIALS = np.arange(N) % 9 + 1
REFITS = {
    "WLS": lambda y, x, t: sm.WLS(y, x, t),
    "log link": lambda y, x, t: sm.GLM(y + 9, x, sm.families.Gaussian(LINKS.Log()), var_weights=t),
    "exposure": lambda y, x, t: sm.GLM(y, x, POISSON, exposure=t, offset=t / 5),
    "rates": lambda y, x, t: sm.GLM(y / t, x, POISSON, var_weights=t),
    "square root": lambda y, x, t: sm.GLM(y + 2, x, sm.families.Poisson(LINKS.Sqrt())),
    "trials": lambda y, x, t: sm.GLM(
        np.c_[y.clip(0, TRIALS), (TRIALS - y).clip(0)], x, sm.families.Binomial()
    ),
    "cloglog": lambda y, x, t: sm.GLM(y > 2, x, sm.families.Binomial(LINKS.CLogLog())),
    "inverse gamma": lambda y, x, t: sm.GLM(y + 5 * t, x, sm.families.Gamma()),
    "fixed alpha": lambda y, x, t: sm.GLM(y, x, sm.families.NegativeBinomial(alpha=0.4)),
    "frequencies": lambda y, x, t: sm.GLM(y, x, POISSON, freq_weights=TRIALS - 1),
    "Logit": lambda y, x, t: sm.Logit(y > 2, x, offset=t / 5),
    "Probit": lambda y, x, t: sm.Probit(y > 2, x),
    "Poisson": lambda y, x, t: sm.Poisson(y, x, exposure=t),
    "NegativeBinomial": lambda y, x, t: sm.NegativeBinomial(y, x, exposure=t),
}


@pytest.mark.parametrize("kind", REFITS)
def test_a_batch_of_refits_matches_statsmodels(kind, d, rng):
    x = sm.add_constant(d[["a", "b"]].to_numpy())
    counts = rng.poisson(np.exp(1 + 0.3 * d.a.to_numpy()) * rng.gamma(3, 1 / 3, (3, N)))
    fits = [REFITS[kind](y, x, d.t.to_numpy()).fit(disp=0) for y in counts]
    read = [read_result(fit) for fit in fits]
    batch = read[0].fit.model.fit(Observations(np.vstack([each.fit.response for each in read])))
    assert batch.ok.all() and not read[0].notes
    for i, fit in enumerate(fits):
        ours = [column[i] for column in batch.params.values()] + [batch.distribution.dispersion[i, 0]]
        assert np.abs((ours[: len(fit.params)] - fit.params) / fit.bse).max() < 0.01
        if not batch.model.family.discrete:
            assert ours[-1] == pytest.approx(fit.scale, rel=1e-3)


@pytest.mark.parametrize(
    "family, weights, theirs",
    [
        (families.Poisson, 1.0, stats.poisson(3)),
        (families.Binomial, np.full(4, 40.0), stats.binom(40, 3 / 40)),
        (families.NegativeBinomial, 1.0, stats.nbinom(20, 20 / 23)),
        (families.Gamma, 2.0, stats.gamma(40, scale=3 / 40)),
    ],
)
def test_each_family_has_scipys_tails_and_moments(family, weights, theirs, rng):
    y, ours = np.array([[0.0, 1, 4, 35]]), family(np.full((1, 4), 3.0), np.array([[0.05]]), weights)
    assert np.allclose(ours.tails(y), [theirs.cdf(y), theirs.sf(y)], rtol=1e-8, atol=0)
    assert np.allclose(ours.variance, theirs.var())
    drawn = ours.simulate(rng, (5_000, 4))
    assert (drawn.mean(), drawn.var()) == pytest.approx(theirs.stats(), rel=0.04)
    z = np.array([[-5, -0.4, 0.9, 5]])
    assert np.allclose(ours.quantile(z), theirs.ppf(special.ndtr(z)))
    if family.discrete:
        assert np.allclose(ours.chance_of_zero, theirs.pmf(0))


@pytest.mark.parametrize("family", [POISSON, BINOMIAL, sm.families.NegativeBinomial(alpha=0.4)])
def test_the_deviance_is_that_of_statsmodels(family, d, rng):
    theirs = glm(d, rng.poisson(1, N).clip(0, 1 if family is BINOMIAL else None), family)
    ours = read_result(theirs).fit
    assert np.allclose(ours.distribution.deviance(ours.response), theirs.resid_deviance**2, atol=1e-5)


def test_the_scores_are_raos_and_the_residuals_are_studentised(d, rng):
    fit = glm(d, rng.binomial(1, special.expit(d.a)), BINOMIAL, "a + b")
    theirs = fit.score_test(exog_extra=(d.a * d.b).to_numpy()[:, None])[1]
    assert np.exp(-check(fit, simulations=0).tests.statistic["interaction"]) == pytest.approx(
        theirs, rel=1e-3
    )
    linear, larger = ols(d, d.a + d.e, "a + b"), ols(d, d.a + d.e, "a * b")
    ours = np.exp(-check(linear, simulations=0).tests.statistic["interaction"])
    assert ours == pytest.approx(larger.compare_f_test(linear)[1], rel=1e-3)
    assert np.allclose(
        check(linear, simulations=0).residuals, linear.get_influence().resid_studentized_internal
    )


def test_a_rounded_response_is_fitted_by_its_intervals(rng):
    x = sm.add_constant(rng.normal(size=20_000))
    exact = read_result(sm.OLS(np.round(rng.normal(x @ [0.3, 0.2], 0.4)), x).fit()).fit
    fit = exact.model.fit(Grid(1.0).record(Observations(exact.response)))
    found = [*np.ravel([*fit.params.values()]), fit.distribution.dispersion.item() ** 0.5]
    assert found == pytest.approx([0.3, 0.2, 0.4], abs=0.012)


FAULTS = {
    "curve in a": lambda d, r: ols(d, d.a + 0.6 * d.a**2 + d.e),
    "curve in x": lambda d, r: ols(
        d, np.exp(d.x / 3) + d.e / 1000, "x"
    ),  # smooth residuals, but no dependence
    "missed curve in x": lambda d, r: ols(d, 4 * (d.x > 6.5) + d.e, "x"),  # a step, which is no drift
    "curve in t": lambda d, r: ols(d, 9 * d.t + d.e / 3, "np.log(t) + C(g)"),
    "curve in e": lambda d, r: smf.ols("I(y - e) ~ e", d.assign(y=d.e**2 + d.a)).fit(),
    "curve in b": lambda d, r: glm(d, 1 * (r.logistic(1.5 * d.b**2) > 1), BINOMIAL),
    "interaction of a and g": lambda d, r: ols(d, d.a * (1 + 1.5 * (d.g == "p")) + d.e),
    "spread changes with b": lambda d, r: ols(d, d.a + d.e * np.exp(d.b / 2)),
    "model's where g is q": lambda d, r: ols(d, d.a + d.e * (1 + 1.5 * (d.g == "q"))),
    "an outlier: row id7 ": lambda d, r: ols(d, d.a + d.e + 12 * (d.index == "id7")),
    "an outlier: row id5 ": lambda d, r: glm(d, r.poisson(3, N) + 40 * (d.index == "id5")),
    "skewed to the right": lambda d, r: ols(d, d.a + r.gamma(3, size=N)),
    "lighter tails": lambda d, r: ols(d, d.a + r.random(N)),
    "overdispersion": lambda d, r: glm(d, r.poisson(r.gamma(5, 4, N))),
    "underdispersion": lambda d, r: glm(d, r.binomial(12, 0.6, N)),
    "too many zeros": lambda d, r: glm(d, r.poisson(6, N) * (r.random(N) > 0.1)),
    "does not follow the offset": lambda d, r: glm(d, r.poisson(8, N), exposure=d.t),
}


@pytest.mark.parametrize("words", FAULTS)
def test_the_first_finding_names_the_fault(words, d, rng):
    result = check(FAULTS[words](d, rng))
    assert result.pvalue == result.findings.pvalue[0] < 0.05
    assert words in result.findings.text[0] and result.next_step


def test_two_faults_are_told_once_each(d):
    findings = check(ols(d, d.a**2 + d.e / 2 + 30 * (d.index == "id3"))).findings
    assert list(findings.kind) == ["outlier", "curve"]
    assert (findings.rows[0], findings["columns"][1]) == (["id3"], ["a"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        lambda d, r: ols(d, np.round(r.normal(d.g == "p", 0.6)), "g"),
        lambda d, r: glm(d, r.poisson(np.exp(d.a - 1))),
        lambda d, r: glm(d, np.sort(r.binomial(1, 0.4, N)), BINOMIAL),
        lambda d, r: ols(d, d.x + series(r, 0.7), "x"),
        lambda d, r: glm(d, stats.poisson.ppf(special.ndtr(series(r, 0.7)), 1 + d.x / 9), terms="x"),
        lambda d, r: glm(d, 1 * (series(r, 0.7) < special.ndtri(special.expit(d.x / 5 - 1))), BINOMIAL, "x"),
    ],
    ids=[
        "whole numbers",
        "rare counts",
        "sorted by the response",
        "serial errors",
        "serial counts",
        "spells",
    ],
)
def test_true_models_pass(make, d, rng):
    pvalues = np.array([check(make(d, rng), simulations=19, rng=i).pvalue for i in range(40)])
    assert (pvalues <= 0.05).sum() <= 6 and 0.35 < pvalues.mean() < 0.7


def test_groups_widen_the_intervals(d, rng):
    d = d.assign(site=np.arange(N) % 20, a=d.a.mask(d.index == "id0"))
    effects = rng.normal(size=20)[d.site]
    fit = ols(d, d.b + effects + d.e / 2, "a + b")
    result = check(fit, groups="site")
    assert (result.dependence.kind, result.n, result.n_missing) == ("groups", N - 1, 1)
    assert result.estimates.se["Intercept"] > 2 * fit.bse["Intercept"]
    for same in (d.site[::-1], d.site.to_numpy(), list(d.site[1:])):
        assert check(fit, groups=same).pvalue == result.pvalue
    binary = glm(d, 1 * (effects + d.e / 2 > 0), BINOMIAL, "a + b")
    assert check(binary, groups="site").estimates.se["Intercept"] > 2 * binary.bse["Intercept"]


@pytest.mark.slow
def test_a_short_series_is_not_taken_for_a_curve(rng):
    x = np.column_stack([np.ones(30), np.arange(30)])
    results = [check(sm.OLS(series(rng, 0.7, 30), x).fit(), simulations=39, rng=i) for i in range(200)]
    assert sum((result.pvalue_independent or 1) <= 0.05 for result in results) > 40
    assert sum(result.pvalue <= 0.05 for result in results) <= 20


def test_dependence_does_not_hide_a_curve_in_a_predictor_that_it_spares(d, rng):
    result = check(ols(d, d.x + 0.35 * d.a**2 + series(rng, 0.8), "x + a"))
    assert result.dependence.kind == "serial" and result.findings["columns"][0] == ["a"]


def test_the_groups_share_is_a_mixed_models():
    firms = sm.datasets.grunfeld.load_pandas().data
    formula = "np.log(invest) ~ np.log(value) + np.log(capital)"
    mixed, fit = smf.mixedlm(formula, firms, groups="firm").fit(), smf.ols(formula, firms).fit()
    (alone,), (serial,) = (
        check(fit, groups="firm", dependence=order, simulations=0).dependence.processes
        for order in (None, "serial")
    )
    assert alone.share == pytest.approx(
        mixed.cov_re.iat[0, 0] / (mixed.cov_re.iat[0, 0] + mixed.scale), abs=0.01
    )
    # From R's nlme: lme(formula, firms, ~ 1 | firm, correlation = corAR1()). Our candidates are 0.1 apart.
    assert (serial.share, serial.within.correlations[1]) == pytest.approx((0.733, 0.754), abs=0.05)


@pytest.mark.parametrize("lag", [1, 12])
def test_simulated_outcomes_are_as_alike_as_the_datas(lag, rng):
    z = np.column_stack([series(rng, 0.7, 6000 // lag) for _ in range(lag)]).ravel()
    result = check(sm.Logit(z > 0, sm.add_constant(rng.normal(size=6000))).fit(disp=0), simulations=1)
    drawn = result.dependence.draw(result.problem.fit, rng, 20).values
    assert drawn.mean() == pytest.approx(np.mean(z > 0), abs=0.015)
    alike = np.mean(drawn[:, lag:] == drawn[:, :-lag])
    assert alike == pytest.approx(0.5 + np.arcsin(0.7) / np.pi, abs=0.03)


def test_what_fixed_effects_take_from_the_residuals_is_no_dependence(rng):
    sites = np.arange(600) // 4
    fit = sm.OLS(rng.normal(size=600), np.eye(150)[sites]).fit()
    assert check(fit, simulations=1).dependence is None
    assert check(fit, simulations=0, groups=sites).dependence.text.startswith("0% ")


def test_aliased_columns_and_units_change_nothing(d):
    plain = check(ols(d, d.a + d.e, "a + b"))
    aliased = check(ols(d, d.a + d.e, "a + b + I(a - b)"))
    rescaled = check(ols(d.assign(a=1e9 + 1e4 * d.a, b=d.b / 1e3), 1e-8 * (d.a + d.e), "a + b"))
    assert aliased.pvalue == plain.pvalue and "I(a - b)" in aliased.notes[0]
    assert np.allclose(rescaled.tests.statistic, plain.tests.statistic, atol=1e-3)
    assert aliased.estimates.estimate.isna().tolist() == [False, False, False, True]


def test_a_far_count_shows_in_the_qq_curve(d, rng):
    qq = check(glm(d, rng.poisson(3, N) + 40 * (d.index == "id5")), simulations=39).bands[None][0]
    assert qq.value.iloc[-1] > 6 > qq.high.iloc[-1]


def test_a_separated_level_is_noted_and_the_rest_is_tested(d, rng):
    result = check(glm(d, rng.poisson(np.exp(1 - d.a**2)) * (d.g != "r")))
    assert "g[T.r] can't be estimated" in result.notes[0]
    assert result.estimates.se.isna().sum() == 1 and result.findings["columns"][0] == ["a"]


def test_an_unfinished_fit_is_finished(d, rng):
    model = smf.poisson("y ~ a", d.assign(y=rng.poisson(np.exp(3 + d.a))))
    result = check(model.fit(start_params=[0, 0], method="nm", maxiter=3, disp=0))
    assert "had not converged" in result.notes[0]
    assert np.allclose(result.estimates.estimate, model.fit(disp=0).params)


REFUSED = {
    "statsmodels's RLM": lambda d: smf.rlm("e ~ a", d).fit(),
    "statsmodels's GLS": lambda d: smf.gls("e ~ a", d).fit(),
    "statsmodels's GEE": lambda d: smf.gee("e ~ a", "g", d).fit(),
    "statsmodels's OrderedModel": lambda d: OrderedModel(d.k, d[["a"]]).fit(maxiter=1, disp=0),
    "pass what its fit": lambda d: smf.ols("e ~ a", d),
    "regularised": lambda d: smf.ols("e ~ a", d).fit_regularized(alpha=0.001, refit=True),
    "fit_regularized": lambda d: smf.poisson("k ~ a", d).fit_regularized(alpha=1, disp=0),
    "constraints": lambda d: smf.glm("k ~ a", d, family=POISSON).fit_constrained("a = 0"),
    "quasi-likelihood": lambda d: smf.glm("k ~ a", d, family=POISSON).fit(scale="X2"),
    "Tweedie": lambda d: smf.glm("k ~ a", d, family=sm.families.Tweedie()).fit(),
    "nb1": lambda d: smf.negativebinomial("k ~ a", d, loglike_method="nb1").fit(disp=0),
    "freq_weights": lambda d: glm(d, d.k, freq_weights=d.t),
    "whole counts, but y is 0.5 in row id0": lambda d: glm(d, d.k + 0.5),
    "with their trials": lambda d: glm(d, d.k / 10, BINOMIAL),
    "separate its outcomes": lambda d: glm(d, 1 * (d.a > 0), BINOMIAL),
    "no error is left": lambda d: ols(d, 2 * d.a),
    "saturated: 3 coefficients": lambda d: glm(d.drop_duplicates("g"), [2, 5, 7], terms="g"),
    "a rate of its own": lambda d: glm(d, 1 * (d.e > 0), BINOMIAL, "g"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_cannot_be_simulated_is_refused_by_name(words, d):
    result = REFUSED[words](d.assign(k=np.arange(N) % 5))
    assert is_regression(result) and not is_regression(d)
    with pytest.raises(ValueError, match=words):
        check(result)


def test_a_result_pickles_and_plots_the_predictor_at_fault(d):
    d = d.rename(columns={"a": "cost $ per $"})
    result = check(fit_formula(d.assign(y=d.iloc[:, 0] ** 2 + d.e), "y ~ `cost $ per $` + b"))
    copy = pickle.loads(pickle.dumps(result))
    assert repr(copy) == repr(result) and copy.null.shape == (199, len(result.tests))
    (band,) = [*copy.bands.values()][-1]
    assert (band.value > band.high).iloc[[0, -1]].all()
    figure = copy.plot(label="yield", figsize=(9, 3))
    assert [ax.get_xlabel() for ax in figure.axes[1:]] == ["fitted yield", r"cost \$ per \$"]


def test_a_result_with_preferred_digits_pickles(d):
    y = 50 + 10 * (d.a + d.e)
    result = check(ols(d, np.where(np.arange(N) % 2, y.round(), 5 * (y / 5).round())), simulations=19)
    assert "heaped" in result.recording and pickle.loads(pickle.dumps(result)).plot().axes


def test_a_formula_takes_offsets_and_never_evaluates_a_column_name(d, rng):
    d = d.assign(y=rng.poisson(2 * d.t), t=d.t.mask(d.index == "id4"), **{"1 / 0": d.a, "log": 1})
    fit = fit_formula(d.convert_dtypes(), "y ~ `1 / 0` + g + offset(log(t))", "Poisson")
    theirs = smf.glm("y ~ a + g", d.dropna(), family=POISSON, exposure=d.t.dropna()).fit()
    assert np.allclose(fit.params, theirs.params) and check(fit, simulations=0).n_missing == 1


@pytest.mark.parametrize(
    "formula, family, words",
    [
        ("e ~ aa", "gaussian", "did you mean 'a'"),
        ("e ~ a", "poison", "did you mean 'poisson'"),
        ("e ~ .", "gaussian", "each predictor"),
        ("e ~ a +", "gaussian", "can't be fitted"),
        ("g ~ a", "gaussian", "holds text"),
        ("e ~ log(a)", "gaussian", r"log\(a\) is nan in row id1"),
    ],
)
def test_a_bad_formula_gets_a_message(formula, family, words, d):
    with pytest.raises(ValueError, match=words):
        fit_formula(d, formula, family)


def test_a_users_own_model(d, rng):
    class Waits:
        """Exponential times, with a mean in proportion to t."""

        def fit(self, y):
            rate = 1 / np.mean(y.values / d.t.to_numpy(), axis=1)
            law = stats.expon(scale=d.t.to_numpy() / rate[:, None])
            return SimpleNamespace(
                params={"rate": rate},
                ok=rate > 0,
                simulate=lambda rng, shape: law.rvs(shape, rng),
                tails=lambda x: (law.cdf(x), law.sf(x)),
            )

    true = assess_rowwise(rng.exponential(d.t / 2), Waits(), simulations=199, rng=1)
    assert true.findings.empty and true.estimates.low["rate"] < 2 < true.estimates.high["rate"]
    wrong = assess_rowwise(rng.gamma(3, d.t), Waits(), simulations=199, rng=1)
    assert "less spread" in wrong.findings.text[0] and len(wrong.plot().axes) == 1


@pytest.mark.slow
def test_importing_does_not_load_statsmodels():
    code = "import sys, gofkit.assessment.regression; print('statsmodels' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.slow
@pytest.mark.parametrize("curve", [np.abs, lambda x: np.sin(3 * x)])
def test_a_plain_curve_along_evenly_spaced_rows_is_not_excused_as_dependence(curve):
    rng, x = np.random.default_rng(0), np.linspace(-2, 2, 150)
    fits = (sm.OLS(curve(x) + rng.normal(size=150), sm.add_constant(x)).fit() for _ in range(40))
    assert np.mean([gk.assess(fit, simulations=99, rng=rng).pvalue <= 0.05 for fit in fits]) >= 0.92


@pytest.mark.parametrize("copies", [2, 3, 4])
def test_rows_that_are_repeated_in_runs_count_once(copies):
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    once, repeated = (sm.OLS((x + noise).repeat(k), sm.add_constant(x.repeat(k))).fit() for k in (1, copies))
    result = gk.assess(repeated, rng=0)
    assert (result.dependence.kind, result.recording) == ("runs", "")
    assert result.estimates.se.iloc[1] == pytest.approx(once.bse[1], rel=0.15)
    assert "dependence" in result.to_sentence() and "dependence" in repr(result)


def subjects(rng, slope, terms):
    """Four visits by each of 50 subjects who differ much, with a response that rises over the visits."""
    subject, time = np.arange(N) // 4, np.arange(N) % 4 + rng.uniform(0, 0.3, N)
    x, effect = rng.normal(size=(2, 50))[:, subject]
    y = x + 2 * effect + np.sort((slope * time + rng.normal(0, 0.15, N)).reshape(50, 4)).ravel()
    return ols(pd.DataFrame({"x": x, "time": time}), y, terms)


def repeated_counts(rng):
    x = rng.normal(size=60)
    rows = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(1 + x / 2))})
    return smf.poisson("y ~ x", rows.loc[rows.index.repeat(rng.integers(3, 5, 60))]).fit(disp=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make", [repeated_counts, lambda r: subjects(r, 1, "x + time"), lambda r: subjects(r, 0, "x")]
)
def test_runs_of_rows_that_share_an_effect_are_not_taken_for_sorted_rows(make, rng):
    results = [check(make(rng), simulations=19, rng=i) for i in range(30)]
    assert all(result.dependence for result in results)
    assert sum(result.pvalue <= 0.05 for result in results) <= 4


@pytest.mark.parametrize("levels", [["y"], ["g", "y"]])
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial"])
def test_rows_sorted_by_the_response_are_not_dependent(family, levels, d, rng):
    mean = {"gaussian": d.a + d.e, "poisson": rng.poisson(np.exp(d.a / 2)), "binomial": 1 * (d.e < d.a)}
    rows = d.assign(y=mean[family]).sort_values(levels, kind="stable")
    for order in (rows, rows[::-1]):
        assert check(fit_formula(order, "y ~ a + g", family), simulations=19).dependence is None


def test_the_other_reading_is_what_its_option_gives(d, rng):
    fit = ols(d, d.x + series(rng, 0.9), "x")
    result = check(fit)
    assert result.unsettled and result.other_reading.pvalue == check(fit, dependence=None).pvalue


EDITS = {
    "sorted": lambda frame: frame.sort_values("b", inplace=True),
    "sorted and renumbered": lambda frame: frame.sort_values("b", inplace=True, ignore_index=True),
    "overwritten": lambda frame: frame.update(pd.DataFrame({"a": frame.e})),
    "a column dropped": lambda frame: frame.drop(columns="a", inplace=True),
    "rows dropped": lambda frame: frame.drop(index=range(9), inplace=True),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_frame_that_changes_after_the_fit_changes_no_finding(edit, d):
    frame = d.assign(y=d.a + d.a**2 / 2 + d.e).reset_index(drop=True)
    fit = smf.ols("y ~ a + b", frame).fit()
    before = check(fit)
    EDITS[edit](frame)
    assert repr(check(fit)) == repr(before) and before.findings["columns"][0] == ["a"]


def test_arrays_that_change_after_the_fit_are_refused(rng):
    y, x = rng.normal(size=N), sm.add_constant(rng.normal(size=N))
    fit = sm.OLS(y, x).fit()
    y += x[:, 1]
    with pytest.raises(ValueError, match="changed after"):
        check(fit)


@pytest.mark.parametrize(
    "model, keyword",
    [
        (smf.ols, "weights"),
        (smf.ols, "offset"),
        (smf.ols, "var_weights"),
        (smf.wls, "freq_weights"),
        (smf.glm, "weights"),
        (smf.logit, "freq_weights"),
        (smf.logit, "exposure"),
        (smf.poisson, "var_weights"),
    ],
)
def test_a_keyword_that_statsmodels_ignored_is_ignored(model, keyword, d):
    frame, options = d.assign(y=1 * (d.e < d.a)), {"disp": 0} if model in (smf.logit, smf.poisson) else {}
    plain, given = (model("y ~ a", frame, **extra).fit(**options) for extra in ({}, {keyword: TRIALS}))
    assert np.allclose(plain.params, given.params)
    assert repr(check(given, simulations=19)) == repr(check(plain, simulations=19))


@pytest.mark.parametrize(
    "response, labels, success",
    [("died", ("no", "yes"), "yes"), ("died", ("no", "Yes"), "Yes"), ("I(died > 0)", (0, 1), "True")],
)
def test_yes_is_one(response, labels, success, d):
    died = 1 * (d.e < d.a)
    result = check(fit_formula(d.assign(died=np.take(labels, died)), f"{response} ~ a", "binomial"))
    assert np.allclose(result.estimates.estimate, glm(d, died, BINOMIAL, "a").params)
    assert f"[{success}] is 1" in result.model_text


def test_a_binary_frequency_table_costs_by_its_rows(rng):
    dose = np.arange(4)
    deaths = rng.binomial(250_000, special.expit(dose - 1.0))
    table = pd.DataFrame({"dose": [*dose, *dose], "y": [1] * 4 + [0] * 4, "n": [*deaths, *250_000 - deaths]})
    fit = smf.glm("y ~ dose", table, family=BINOMIAL, freq_weights=table.n).fit()
    result = check(fit, simulations=999)
    assert (result.n, len(result.residuals)) == (1_000_000, 4) and result.findings.empty
    assert np.allclose(result.estimates.se, fit.bse, rtol=0.1)
    table.loc[1, "n"] += 9_000
    assert check(smf.glm("y ~ dose", table, family=BINOMIAL, freq_weights=table.n).fit()).pvalue < 0.01


@pytest.mark.parametrize(
    "formula, same",
    [
        ("y ~ center(a)", "y ~ center(a)"),
        ("y ~ bs(a, df=4)", "y ~ bs(a, df=4)"),
        ("y ~ offset(b) + a", "I(y - b) ~ a"),
        ("y ~ 0 + offset(b) + a + offset(2 * t)", "I(y - b - 2 * t) ~ 0 + a"),
        ("y.1 ~ a + Acid.Conc. + C(g.x)", "y ~ g + a + b"),
        ("y ~ a + np.sin(np.pi * Acid.Conc.)", "y ~ a + np.sin(np.pi * b)"),
        ("y ~ a + C + Q", "y ~ a + b + t"),
        ("y ~ C(g) + a + C + `Q` + I(I**2)", "y ~ g + a + b + t + I(x**2)"),
    ],
)
def test_formulas_with_missing_values_offsets_and_awkward_names(formula, same, d):
    d = d.assign(y=d.a + d.b + d.e, a=d.a.mask(d.index == "id4"))
    awkward = {"C": d.b, "Q": d.t, "I": d.x, "y.1": d.y, "Acid.Conc.": d.b, "g.x": d.g}
    result = check(fit_formula(d.assign(**awkward), formula), groups=list(d.g), simulations=19)
    assert np.allclose(result.estimates.estimate, smf.ols(same, d.dropna()).fit().params)
    assert result.n_missing == 1


NEXT_STEPS = {
    "I(a**2)": lambda d, r: ols(d, d.a**2 + d.e),
    "np.log(t) for t": lambda d, r: ols(d.assign(t=d.t**3), 9 * np.log(d.t) + d.e / 3, "t"),
    "bs(a, df=5)": lambda d, r: ols(d, np.sin(2 * d.a) + d.e / 4),
    "add a:C(g)": lambda d, r: ols(d, d.a * (d.g == "p") * 2 + d.e, "a + g"),
    "add an intercept": lambda d, r: ols(d, 5 + d.t + d.e, "0 + t"),
    "np.log(y)": lambda d, r: ols(d, np.exp(d.a / 2 + d.e / 3)),
    "negative binomial": lambda d, r: glm(d, r.poisson(r.gamma(1, 6, N))),
    "zero-inflated": lambda d, r: glm(d, r.poisson(20, N) * (r.random(N) > 0.3)),
}


@pytest.mark.parametrize("words", NEXT_STEPS)
def test_the_next_step_mends_the_fault(words, d, rng):
    assert words in check(NEXT_STEPS[words](d, rng)).next_step.replace("C(g):a", "a:C(g)")


SEVERAL = {
    "an outlier and a curve": lambda d, r: ols(d, d.a**2 + d.e / 2 + 30 * (d.index == "id3")),
    "an interaction and spread": lambda d, r: ols(d, 2 * d.a * (d.g == "p") + d.e * (1 + 2 * (d.g == "q"))),
    "zeros and dispersion": lambda d, r: glm(d, r.poisson(20, N) * (r.random(N) > 0.3)),
}


@pytest.mark.parametrize("faults", SEVERAL)
def test_every_finding_is_marked_with_its_number(faults, d, rng):
    result = check(SEVERAL[faults](d, rng))
    marks = {text.get_text() for ax in result.plot().axes for text in ax.texts}
    assert len(marks) > 1 and marks == {str(i + 1) for i in range(len(result.main_findings))}


def test_a_cubic_in_the_year_gets_the_least_squares_fit_that_statsmodels_misses(rng):
    frame = pd.DataFrame({"year": np.arange(1950.0, 2020)}).assign(t=lambda f: f.year - 1985)
    frame["y"] = (frame.t / 30) ** 3 + rng.normal(0, 0.1, len(frame))
    raw, centred = (check(smf.ols(f"y ~ {x} + I({x}**2) + I({x}**3)", frame).fit()) for x in ("year", "t"))
    assert raw.residuals.to_numpy() == pytest.approx(centred.residuals.to_numpy(), abs=1e-3)
    assert "rescale" in " ".join(raw.notes) and not centred.notes


@pytest.mark.parametrize(
    ("family", "values", "cause"), [("binomial", [1, 2], "needs 0 or 1"), ("gamma", [-1, 2, 3], "negative")]
)
def test_a_response_outside_the_familys_range_is_refused_for_that_cause(d, rng, family, values, cause):
    with pytest.raises(ValueError, match=cause):
        check(fit_formula(d.assign(y=rng.choice(values, N)), "y ~ a", family))


@pytest.mark.parametrize("seed", range(4))
def test_the_counts_beside_a_shape_bear_it_out(d, seed):
    rng = np.random.default_rng(seed)
    for errors, kind, sign in (
        (rng.uniform(size=N), "light_tails", -1),
        (rng.standard_t(2, N), "heavy_tails", 1),
    ):
        result = check(ols(d, errors), tests=["kurtosis"])
        (found,) = result.findings.itertuples()
        assert found.kind == kind and np.sign(found.observed - found.expected) == sign
        inner = min(abs(found.low), abs(found.high))
        assert found.observed == result.residuals.between(found.low, found.high).sum() and inner > 1.5
        assert found.expected == pytest.approx(N * stats.norm.sf(inner))


def test_the_next_step_never_adds_a_square_that_the_model_has(d, rng):
    result = check(ols(d, 0.004 * (d.x - 5) ** 3 + rng.normal(0, 0.25, N), "x + I(x**2)"), dependence=None)
    assert result.findings.kind[0] == "curve" and "bs(x" in result.next_step


def test_findings_name_the_columns_after_statsmodels_failed_and_quietly():
    program = """
import numpy as np, pandas as pd, gofkit as gk
from gofkit.assessment.regression import fit_formula
rng = np.random.default_rng(0)
d = pd.DataFrame({"gross pay": rng.uniform(5e4, 2e5, 200)})
d["y"] = rng.poisson(5 + ((d["gross pay"] - 1.2e5) / 1e4) ** 2)
print(gk.assess(fit_formula(d, "y ~ `gross pay`", "negative_binomial"), simulations=39, rng=1))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "a missed curve in gross pay" in done.stdout and not done.stderr


def test_a_quoted_binary_response_is_named_without_its_quotes(d):
    frame = d.assign(**{"my outcome": np.where(d.a + d.e > 0, "yes", "no")})
    assert check(fit_formula(frame, "`my outcome` ~ a", "binomial")).name == "my outcome[yes]"
