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
from gofkit.plots.power import plot_power
from gofkit.studies.fingerprints import fingerprint
from gofkit.studies.replication import BLOCK, replicate


def normal(rng, n):
    return rng.normal(size=n)


def shifted(rng, n):
    return rng.normal(0.5, size=n)


def z_test(x):
    return 2 * stats.norm.sf(abs(x.mean()) * np.sqrt(len(x)))


def quick(tests, alternatives=normal, sizes=10, **options):
    return gk.power(tests, alternatives, sizes, **{"replications": 60, "rng": 1, "jobs": 1} | options)


def test_power_matches_the_z_tests_formula_and_scipys_interval():
    table = quick(z_test, [normal, shifted], [10, 30], replications=1000)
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


def test_named_tests_reject_a_gross_departure_and_seldom_the_model():
    options = {"replications": 20, "simulations": 99}
    single = quick(["assess", "anderson_darling", "ceda"], ["normal", "exponential"], 150, **options)
    joint = quick(["henze_zirkler", "relative_belief"], ["mv_normal", "mv_exponential"], 400, **options)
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


def test_results_are_the_same_for_any_number_of_workers_and_on_dask():
    import distributed

    def study(jobs):
        def measure(x, rng):
            return {"noisy": x.mean() + rng.normal(), "pid": os.getpid()}

        return replicate(measure, lambda rng, n: rng.random(n), [5, 9], replications=110, rng=3, jobs=jobs)

    serial, parallel = study(1), study(2)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        workers = set(client.run(os.getpid).values())
        with joblib.parallel_config(backend="dask"):
            clustered = study(-1)
    assert len(workers) == 2 and set(clustered["pid"]) <= workers
    assert os.getpid() not in set(parallel["pid"])
    for other in (parallel, clustered):
        pd.testing.assert_frame_equal(other.drop(columns="pid"), serial.drop(columns="pid"), check_exact=True)


STUDY = """
import os, signal, sys
from scipy import stats
import gofkit as gk

def test(x):
    with open("calls", "a") as calls:
        calls.write(".")
    if os.path.getsize("calls") == 60:
        os.kill(os.getpid(), signal.SIGKILL)
    return stats.shapiro(x) if "a" in {"a", "b", "c"} else None

table = gk.power(test, stats.gamma(4), 30, replications=100, jobs=1, checkpoint="saved")
print(table.attrs["seed"], table.rejections[0])
"""


def test_a_killed_study_resumes_even_without_a_seed(tmp_path):
    run = partial(subprocess.run, [sys.executable, "-c", STUDY], cwd=tmp_path, capture_output=True, text=True)
    assert run().returncode == -9
    seed, rejections = map(int, run().stdout.split())
    assert (tmp_path / "calls").stat().st_size == 60 + 100 - 2 * BLOCK
    assert quick(stats.shapiro, stats.gamma(4), 30, replications=100, rng=seed)["rejections"][0] == rejections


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
