"""Regressions, on synthetic data: the refits against statsmodels and SciPy, and what the verdict says."""

import pickle
import subprocess
import sys
from dataclasses import replace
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
    studies = [read_result(fit) for fit in fits]
    batch = studies[0].model.fit(Observations(np.stack([study.y for study in studies])))
    assert batch.ok.all() and not studies[0].notes
    for i, fit in enumerate(fits):
        ours = [column[i] for column in batch.params.values()] + [batch.dispersion[i, 0]]
        assert np.abs((ours[: len(fit.params)] - fit.params) / fit.bse).max() < 0.01
        if not batch.model.family.discrete:
            assert ours[-1] == pytest.approx(fit.scale, rel=1e-3)


@pytest.mark.parametrize(
    "family, law",
    [
        (families.Poisson(), stats.poisson(3)),
        (families.Binomial(40.0), stats.binom(40, 3 / 40)),
        (families.NegativeBinomial(), stats.nbinom(20, 20 / 23)),
        (families.Gamma(2.0), stats.gamma(40, scale=3 / 40)),
    ],
)
def test_each_family_has_scipys_tails_and_moments(family, law, rng):
    y, mean, dispersion = np.array([[0.0, 1, 4, 35]]), np.full((1, 4), 3.0), np.array([[0.05]])
    assert np.allclose(family.tails(y, mean, dispersion), [law.cdf(y), law.sf(y)], rtol=1e-8, atol=0)
    assert np.allclose(family.variance(mean, dispersion), law.var())
    drawn = family.draw(rng, 3.0, 0.05, (20_000,))
    assert (drawn.mean(), drawn.var()) == pytest.approx(law.stats(), rel=0.04)
    z = np.array([[-5, -0.4, 0.9, 5]])
    assert np.allclose(family.quantile(z, mean, dispersion), law.ppf(special.ndtr(z)))
    if family.discrete:
        assert np.allclose(family.around(y, mean, dispersion)[0], [law.cdf(y - 1), law.sf(y - 1)], atol=1e-14)
        assert np.allclose(family.mass(0, mean, dispersion), law.pmf(0))


def test_the_scores_are_raos_and_the_residuals_are_studentised(d, rng):
    fit = glm(d, rng.binomial(1, special.expit(d.a)), BINOMIAL, "a + b")
    theirs = fit.score_test(exog_extra=(d.a * d.b).to_numpy()[:, None])[1]
    assert np.exp(-check(fit, simulations=0).tests.statistic["interaction"]) == pytest.approx(
        theirs, rel=1e-3
    )
    linear = ols(d, d.a + d.e)
    assert np.allclose(
        check(linear, simulations=0).residuals, linear.get_influence().resid_studentized_internal
    )


def test_a_rounded_response_is_fitted_by_its_intervals(rng):
    x = sm.add_constant(rng.normal(size=20_000))
    study = read_result(sm.OLS(np.round(rng.normal(x @ [0.3, 0.2], 0.4)), x).fit())
    fit = study.model.fit(Grid(1.0).record(Observations(study.y[None])))
    assert [*np.ravel([*fit.params.values()]), fit.dispersion.item() ** 0.5] == pytest.approx(
        [0.3, 0.2, 0.4], abs=0.012
    )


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
    "light tails": lambda d, r: ols(d, d.a + r.random(N)),
    "overdispersion": lambda d, r: glm(d, r.poisson(r.gamma(5, 4, N))),
    "underdispersion": lambda d, r: glm(d, r.binomial(12, 0.6, N)),
    "too many zeros": lambda d, r: glm(d, r.poisson(6, N) * (r.random(N) > 0.1)),
    "does not follow the offset": lambda d, r: glm(d, r.poisson(8, N), exposure=d.t),
}


@pytest.mark.parametrize("words", FAULTS)
def test_the_first_finding_names_the_fault(words, d, rng):
    result = check(FAULTS[words](d, rng))
    assert result.pvalue == result.findings.pvalue[0] < 0.05
    assert words in result.findings.text[0]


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
    drawn = result.dependence.draw(result.trial.fit, rng, 20).values
    assert drawn.mean() == pytest.approx(np.mean(z > 0), abs=0.015)
    alike = np.mean(drawn[:, lag:] == drawn[:, :-lag])
    assert alike == pytest.approx(0.5 + np.arcsin(0.7) / np.pi, abs=0.03)


def test_what_fixed_effects_take_from_the_residuals_is_no_dependence(rng):
    sites = np.arange(600) // 4
    fit = sm.OLS(rng.normal(size=600), np.eye(150)[sites]).fit()
    assert check(fit, simulations=1).dependence is None
    assert check(fit, simulations=0, groups=sites).dependence.text.startswith("about 0% ")


def test_a_shift_in_the_residuals_is_a_missing_term(d):
    text = check(ols(d, d.a + d.e + 3 * (d.x > 5))).verdict_text
    assert "shifts at row id100, so the model lacks a term" in text and "distribution" not in text


def test_only_the_main_findings_are_printed(d):
    result = check(ols(d, d.a**2 + d.e))
    many = replace(result, findings=result.findings.iloc[[0] * 5].assign(text=list("vwxyz")).reset_index())
    assert repr(many).endswith("- v\n- w\n- x\nThe table of findings has 2 more.")


def test_aliased_columns_and_units_change_nothing(d):
    plain = check(ols(d, d.a + d.e, "a + b"))
    aliased = check(ols(d, d.a + d.e, "a + b + I(a - b)"))
    rescaled = check(ols(d.assign(a=1e9 + 1e4 * d.a, b=d.b / 1e3), 1e-8 * (d.a + d.e), "a + b"))
    assert aliased.pvalue == plain.pvalue and "I(a - b)" in aliased.notes[0]
    assert np.allclose(rescaled.tests.statistic, plain.tests.statistic, atol=1e-3)
    assert aliased.estimates.estimate.isna().tolist() == [False, False, False, True]


def test_rows_entered_twice_are_no_rounding(d):
    twice = pd.concat([d, d[:8]]).sample(frac=1, random_state=0)
    assert not check(ols(twice, twice.a + twice.e)).recording


def test_a_far_count_shows_in_the_qq_curve(d, rng):
    qq = check(glm(d, rng.poisson(3, N) + 40 * (d.index == "id5")), simulations=39).bands.qq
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
    "separate its outcomes completely": lambda d: glm(d, 1 * (d.a > 0), BINOMIAL),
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
    bins = copy.bands.trends[1].bins
    assert (bins.value > bins.high).iloc[[0, -1]].all()
    figure = copy.plot(label="yield", figsize=(9, 3))
    assert [ax.get_xlabel() for ax in figure.axes[1:]] == ["fitted yield", r"cost \$ per \$"]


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


@pytest.mark.parametrize("groups", [None, np.arange(160) // 16])
def test_rows_that_were_entered_twice_count_once(groups):
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    once, twice = (sm.OLS((x + noise).repeat(k), sm.add_constant(x.repeat(k))).fit() for k in (1, 2))
    result = gk.assess(twice, groups=groups, rng=0)
    assert result.dependence.text.startswith("80 rows repeat") and result.recording == ""
    assert result.estimates.se.iloc[1] == pytest.approx(once.bse[1], rel=0.15)
