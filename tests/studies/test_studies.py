import importlib
import io
import os
import subprocess
import sys
import threading
from functools import partial

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gofkit as gk
from gofkit import progress, studies
from gofkit.names import by_label, label_of
from gofkit.plots.power import plot_power
from gofkit.studies.checkpoints import fingerprint
from gofkit.studies.replication import BLOCK, replicate


def normal(rng, n):
    return rng.normal(size=n)


def shifted(rng, n):
    return rng.normal(0.5, size=n)


def z_test(x):
    return 2 * stats.norm.sf(abs(x.mean()) * np.sqrt(len(x)))


def quick(tests, alternatives=normal, sizes=10, **options):
    return gk.power(tests, alternatives, sizes, **{"replications": 60, "rng": 1, "jobs": 1} | options)


@pytest.mark.slow
def test_power_matches_the_z_tests_formula_and_scipys_interval():
    table = quick(z_test, [normal, shifted], [20], replications=1000)
    for row in table.itertuples():
        shift = 0.5 * np.sqrt(row.n) * (row.alternative == "shifted")
        exact = stats.norm.sf(1.96 - shift) + stats.norm.cdf(-1.96 - shift)
        assert row.power == pytest.approx(exact, abs=3.5 * np.sqrt(exact * (1 - exact) / 1000))
        interval = stats.binomtest(row.rejections, row.replications).proportion_ci(method="wilson")
        assert (row.low, row.high) == pytest.approx(tuple(interval))


def test_a_pvalue_a_result_and_a_bool_agree_on_the_same_samples():
    t_test = partial(stats.ttest_1samp, popmean=0)
    table = quick([t_test, lambda x: t_test(x).pvalue, lambda x: t_test(x).pvalue <= 0.05], stats.norm(0.5))
    assert table["test"].is_unique and len(table) == 3
    assert table["rejections"].nunique() == 1 and 0 < table["power"][0] < 1


@pytest.mark.slow
def test_named_tests_reject_a_gross_departure_and_seldom_the_model():
    options = {"replications": 12, "simulations": 39}
    single = quick(["assess", "anderson_darling", "ceda"], ["normal", "exponential"], 150, **options)
    joint = quick(["henze_zirkler", "relative_belief"], ["mv_normal", "mv_exponential"], 200, **options)
    table = pd.concat([single, joint])
    null = table["alternative"].str.endswith("normal")
    assert table["power"][null].max() <= 0.25 and table["power"][~null].min() >= 0.9
    assert quick("tree_pvalue", "normal", 50, **options)["failed"][0] == 0
    assert quick("assess", "exponential", 150, dist="expon", **options)["power"][0] <= 0.25


@pytest.mark.parametrize(("sizes", "axis"), [([10], 0), ([10, 20], 1)])
def test_the_plot_shows_every_power(sizes, axis):
    table = quick({"z": z_test, "$ or $^": stats.shapiro}, [normal, shifted], sizes)
    figure = plot_power(table)
    figure.canvas.draw()
    drawn = [value for ax in figure.axes for bars in ax.containers for value in bars[0].get_data()[axis]]
    plt.close(figure)
    assert sorted(drawn) == sorted(table["power"])


def test_a_sample_does_not_depend_on_the_rest_of_the_grid():
    def spoil(x):
        x[:] = 0
        return 0

    alone = replicate(np.mean, shifted, 10, replications=30, rng=1, jobs=1)
    grid = replicate([spoil, np.mean], [normal, shifted], [5, 10], replications=40, rng=1, jobs=1)
    same = grid.query("test == 'mean' and alternative == 'shifted' and n == 10 and replication < 30")
    assert list(same["value"]) == list(alone["value"])
    assert alone["value"].is_unique


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: np.nan, lambda: -1.0, lambda: None])
def test_failed_replications_are_counted_and_are_not_evidence(failure):
    with pytest.warns(UserWarning, match="failed in"):
        table = quick({"half": lambda x: failure() if x[0] > 0 else 0.0, "all": lambda x: failure()})
    half, none = table.itertuples()
    assert half.power == 1 and half.failed > 0 and half.failed + half.replications == 60
    assert np.isnan(none.power) and none.failed == 60


@pytest.mark.slow
def test_results_are_the_same_for_any_number_of_workers_and_on_dask():
    import distributed

    def study(jobs):
        def measure(x, rng):
            return {"noisy": x.mean() + rng.normal(), "pid": os.getpid()}

        return replicate(measure, lambda rng, n: rng.random(n), [5, 9], replications=110, rng=3, jobs=jobs)

    serial, parallel = study(1), study(2)
    options = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        with joblib.parallel_config(backend="dask"):
            clustered = study(-1)
    assert set(clustered["pid"]) <= workers
    assert os.getpid() not in set(parallel["pid"])
    for other in (parallel, clustered):
        pd.testing.assert_frame_equal(other.drop(columns="pid"), serial.drop(columns="pid"), check_exact=True)


@pytest.mark.slow
def test_own_statistics_are_calibrated_alike_on_any_number_of_workers():
    tests = {
        "batch": gk.Statistic("top", lambda r: r.z[:, -1]),
        "plain": partial(gk.assess, tests=[lambda x: (x.max() - x.mean()) / x.std()], simulations=39),
    }
    options = {"alternatives": ["normal", stats.expon()], "sizes": 40, "simulations": 39}
    table = quick(tests, **options)
    pd.testing.assert_frame_equal(quick(tests, **options, jobs=2), table)
    size, power = table.power[::2], table.power[1::2]
    assert not table.failed.any() and (size < 0.15).all() and (power > 0.5).all()


STUDY = """
import os, signal
from scipy import stats
import gofkit as gk

def test(x):
    import helper
    with open("calls", "a") as calls:
        calls.write(".")
    if os.path.getsize("calls") == 60:
        os.kill(os.getpid(), signal.SIGKILL)
    return helper.pvalue(x) if "a" in {"a", "b", "c"} else None

table = gk.power(test, stats.gamma(4), 30, replications=100, jobs=1, checkpoint="saved")
print(table.attrs["seed"], table.rejections[0])
"""


@pytest.mark.slow
def test_a_killed_study_resumes_without_a_seed_until_a_helper_that_it_imports_is_edited(tmp_path):
    run = partial(subprocess.run, [sys.executable, "-c", STUDY], cwd=tmp_path, capture_output=True, text=True)
    (tmp_path / "helper.py").write_text("from scipy import stats\ndef pvalue(x): return stats.shapiro(x)")
    assert run().returncode == -9
    seed, rejections = map(int, run().stdout.split())
    assert (tmp_path / "calls").stat().st_size == 60 + 100 - 2 * BLOCK
    assert quick(stats.shapiro, stats.gamma(4), 30, replications=100, rng=seed)["rejections"][0] == rejections
    (tmp_path / "helper.py").write_text("def pvalue(x): return 0.001")
    assert run().stdout.split() == [str(seed), "100"]


@pytest.mark.parametrize(
    "change",
    [
        {"tests": {"t": lambda x: z_test(x) / 9}},
        {"alternatives": {"a": shifted}},
        {"sizes": 11},
        {"replications": 70},
        {"level": 0.5},
        {"rng": 2},
    ],
)
def test_a_checkpoint_never_answers_for_other_settings(tmp_path, change):
    settings = {"tests": {"t": z_test}, "alternatives": {"a": stats.norm(0.3)}}
    before = quick(**settings, checkpoint=tmp_path)
    after = quick(**settings | change, checkpoint=tmp_path)
    pd.testing.assert_frame_equal(after, quick(**settings | change))
    assert not after.equals(before)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return x + VALUE",
        "def f(x, a=VALUE): return x + a",
        "a = VALUE\ndef f(x): return [v + a for v in x]",
        "def g(x): return g(x - VALUE)\ndef f(x): return g(x)",
        "f = (lambda a: lambda x: x + a)(VALUE)",
        "from functools import partial\nf = partial(round, ndigits=VALUE)",
        "from functools import cache\n@cache\ndef g(): return VALUE\ndef f(x): return g()",
        "import numpy as np\na = np.zeros(5000)\na[2500] = VALUE\ndef f(x): return a",
        "import pandas as pd\na = pd.DataFrame({'a': [VALUE], 'b': 'x'})\ndef f(x): return a",
        "from scipy import stats\nf = stats.t(VALUE).cdf",
        "class F:\n  def __call__(self, x): return self.g()\n  def g(self): return VALUE\nf = F()",
        "class F:\n  def g(self, x): return self.a\nf = F()\nf.a = VALUE\nf = f.g",
        "def f(x): return f.a\nf.a = VALUE",
        "from dataclasses import dataclass\n@dataclass\nclass F:\n  a: int = VALUE\nf = F()",
        "class F:\n  @staticmethod\n  def __call__(x): return VALUE\nf = F()",
        "from scipy import stats\nf = stats.Normal(mu=VALUE)",
        "from scipy import stats\nf = stats.make_distribution(stats.gamma)(a=VALUE)",
        "from scipy import stats\nf = stats.Mixture([stats.Normal(), stats.Normal(mu=VALUE)])",
        "import types\nm = types.ModuleType('mine')\nm.g = lambda: VALUE\ndef f(x): return m.g()",
    ],
)
def test_a_fingerprint_follows_whatever_a_function_depends_on(source):
    def digest(value):
        namespace = {"__name__": "__main__"}
        exec(source.replace("VALUE", value), namespace)
        return fingerprint(namespace["f"])

    assert digest("1") == digest("1") != digest("2")


def test_a_function_that_cannot_be_compared_is_not_checkpointed(tmp_path):
    lock = threading.Lock()
    with pytest.raises(ValueError, match="'locked' cannot be checkpointed"):
        quick({"locked": lambda x: lock.locked()}, checkpoint=tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"alternatives": lambda rng, n: np.random.default_rng().random(n)}, "only from the rng"),
        ({"sizes": [10.5]}, "whole number"),
        ({"tests": "shapiro"}, "did you mean 'shapiro_wilk'"),
        ({"alternatives": "laplase"}, "did you mean 'laplace'"),
        ({"replications": 10**9}, "1,000,000"),
        ({"level": 5}, "between 0 and 1"),
        ({"tests": []}, "no tests"),
    ],
)
def test_bad_settings_are_refused_before_any_work(settings, message):
    with pytest.raises(ValueError, match=message):
        quick(**{"tests": z_test} | settings)


def test_a_pvalue_equal_to_the_level_rejects():
    assert quick({"at": lambda x: 0.05, "above": lambda x: 0.0501}, normal)["power"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("thing", "label"),
    [
        ("norm", "norm"),
        (z_test, "z_test"),
        (stats.gamma, "gamma"),
        (stats.norm(), "norm"),
        (stats.t(np.float64(2), scale=0.5), "t(2, scale=0.5)"),
        (partial(gk.assess, dist=stats.t(3), tests=["a", z_test]), "assess(dist=t(3), tests=[a, z_test])"),
        ((stats.gamma, {"loc": 0}), "gamma(loc=0)"),
        (stats.Normal(mu=1, sigma=2), "Normal(mu=1, sigma=2)"),
        (
            stats.Mixture([stats.Normal(), stats.Normal(mu=4.05)]),
            "Mixture(0.5 Normal(), 0.5 Normal(mu=4.05, sigma=1))",
        ),
        (stats.multivariate_normal([0, 0]), "multivariate_normal"),
        (type("Model", (), {"name": "mine"})(), "mine"),
    ],
)
def test_a_label_shows_the_parameters(thing, label):
    assert label_of(thing) == label


def test_no_item_is_lost_to_a_repeated_label():
    assert list(by_label(["a", "a 3", "a", "a", "a 2"], "").values()) == ["a", "a 3", "a", "a", "a 2"]
    assert list(by_label({1: "x", "1": "y"}, "").values()) == ["x", "y"]
    assert list(by_label(("t", {"df": 3}), "")) == ["t(df=3)"]
    assert list(quick(z_test, [stats.t(2), stats.t(30)])["alternative"]) == ["t(2)", "t(30)"]


def test_scipys_newer_distributions_are_alternatives():
    distributions = [
        stats.Normal(),
        stats.Mixture([stats.Normal(), stats.Normal(mu=4)], weights=[0.75, 0.25]),
        stats.truncate(stats.Normal(), lb=0),
        stats.make_distribution(stats.gamma)(a=3),
    ]
    means = replicate(np.mean, distributions, 2000, replications=2, rng=0, jobs=1).groupby(
        "alternative", sort=False
    )
    assert list(means["value"].mean()) == pytest.approx([0, 1, np.sqrt(2 / np.pi), 3], abs=0.12)


@pytest.mark.parametrize("key", ["n", "test", "alternative", "replication", "error"])
def test_a_returned_key_never_overwrites_a_column(key):
    with pytest.raises(ValueError, match=f"returns the key '{key}'"):
        replicate(lambda x: {key: 3}, normal, 10, replications=2, jobs=1)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_helper_edited_during_a_session_is_never_answered_by_its_old_code(tmp_path, monkeypatch, jobs):
    def test(x):
        if str(tmp_path) not in sys.path:
            sys.path.append(str(tmp_path))
        import edited

        return edited.PVALUE

    monkeypatch.syspath_prepend(tmp_path)
    study = partial(quick, test, "normal", checkpoint=tmp_path / "saved", jobs=jobs)
    (tmp_path / "edited.py").write_text("PVALUE = 0.5")
    assert study()["power"][0] == 0
    (tmp_path / "edited.py").write_text("PVALUE = 0.001")
    study()  # This process still holds the old module, and that must not be saved as the new one's work.
    importlib.reload(sys.modules["edited"])
    assert study()["power"][0] == 1
    (tmp_path / "edited.py").write_text("PVALUE = 0.5")
    importlib.reload(sys.modules["edited"])
    assert study(jobs=1)["power"][0] == 0
    sys.modules.pop("edited", None)


def test_a_notebooks_function_that_can_reach_anything_is_not_checkpointed(tmp_path):
    notebook = {"__name__": "__main__"}
    exec("def f(x): return globals()['g'](x)", notebook)
    with pytest.raises(ValueError, match="f uses globals"):
        quick(notebook["f"], checkpoint=tmp_path)


@pytest.mark.parametrize(
    ("module", "terminal", "delay", "shown"),
    [
        ("io", False, 0, False),
        ("io", True, 0, True),
        ("ipykernel.iostream", False, 0, True),
        ("io", True, 60, False),
    ],
)
def test_a_bar_is_shown_only_to_someone_who_waits(monkeypatch, module, terminal, delay, shown):
    stream = type("Stream", (io.StringIO,), {"__module__": module, "isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY", delay)
    assert list(progress.progress(range(3), label="Work")) == [0, 1, 2]
    assert bool(stream.getvalue()) == shown
    monkeypatch.setenv(
        "GOFKIT_OUTPUT", "results"
    )  # A stored notebook must not depend on the machine's speed.
    assert progress.progress(range(3), label="Work") == range(3)


def test_a_module_imported_by_a_computed_name_is_not_checkpointed(tmp_path):
    with pytest.raises(ValueError, match="by a name that it computes"):
        quick(lambda x: importlib.import_module("helper").pvalue(x), checkpoint=tmp_path)


def test_a_sampler_can_give_censored_data():
    def lifetimes(rng, n):
        times = rng.exponential(size=n)
        return stats.CensoredData.right_censored(times.clip(max=1.5), times > 1.5)

    table = quick("assess", lifetimes, 40, dist="expon", replications=10, simulations=19)
    assert table["replications"][0] == 10 and table["power"][0] < 0.4


@pytest.fixture(scope="module")
def by_effect():
    shifts = {shift: stats.norm(shift) for shift in (1, 0, 0.25)}
    return quick({"z": z_test, "5% sign": lambda x: (x > 0).sum() > 7}, shifts, [10, 20], replications=20)


@pytest.mark.parametrize("x", ["alternative", "shift"])
def test_power_is_plotted_against_an_effect_size(by_effect, x):
    table = by_effect.assign(shift=by_effect["alternative"].astype(float))
    figure = plot_power(table, x, label="shift (SD)", figsize=(5, 3))
    plt.close(figure)
    assert [ax.get_title() for ax in figure.axes] == ["n = 10", "n = 20"]
    assert (tuple(figure.get_size_inches()), figure.axes[0].get_xlabel()) == ((5, 3), "shift (SD)")
    curve = table.query("test == 'z' and n == 20").sort_values("shift")[["shift", "power"]]
    assert figure.axes[1].containers[0][0].get_xydata().tolist() == curve.to_numpy().tolist()


def test_power_is_plotted_against_a_setting_only_if_that_is_a_number(by_effect):
    table = quick({cut: lambda x, cut=cut: x.mean() > cut for cut in (0.1, 0.5)}, [normal, shifted])
    figure = plot_power(table, "test")
    plt.close(figure)
    lines = {bars.get_label(): list(bars[0].get_ydata()) for bars in figure.axes[0].containers}
    assert lines == table.groupby("alternative")["power"].agg(list).to_dict()
    with pytest.raises(ValueError, match="label each with a number"):
        plot_power(by_effect, "test")


def test_a_published_table_has_every_power_in_its_place(by_effect):
    caption, _, head, _, *lines = studies.to_markdown(by_effect).splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines]
    shown = {
        (test, row[0], int(row[1])): float(row[j]) for row in rows for j, test in ((2, "z"), (3, "5% sign"))
    }
    assert shown == pytest.approx(
        (100 * by_effect.set_index(["test", "alternative", "n"])["power"]).to_dict()
    )
    assert (
        head == "| alternative | n | z | 5% sign |" and "5% level" in caption and "of 20 synthetic" in caption
    )
    assert r"z & 5\% sign" in studies.to_latex(by_effect)
