"""The shipped exercises' hidden tests accept other right methods, and fail the usual mistakes."""

import ast
import contextlib
import copy
import functools

import course_ids
import matplotlib.pyplot as plt
import numpy as np
import pytest

from gofkit.cli import main
from gofkit.course.exercise import Exercise
from gofkit.course.grade import WARM_UP
from gofkit.course.running.examiner import new_baseline
from gofkit.course.running.sandbox import Sandbox, Setup
from gofkit.files import shipped_notebooks

SOURCES = sorted((shipped_notebooks() / "exercises").glob("*.ipynb"))
WARD = "clusters = [np.array([value]) for value in np.sort(sample)]"

# The exercise, the test, a piece of the solution, what replaces it, and the points that this earns.
VARIANTS = [
    (1, "qq_points", "(np.arange(1, n + 1) - 0.5) / n", "np.arange(1, n + 1) / (n + 1)", 2),
    (1, "qq_points", "(np.arange(1, n + 1) - 0.5) / n", "np.linspace(0.01, 0.99, n)", 0),
    (1, "qq_points", "return stats.norm.ppf", "return stats.probplot(sample)[0]  #", 0),
    (1, "ks_distance", "max(above.max(), below.max())", "abs(above).max()", 1),
    (1, "ks_distance", "np.std(sample, ddof=1)", "np.std(sample)", 0),
    (1, "ks_distance", "max(above.max(), below.max())", "stats.kstest(model, 'uniform')[0]", 0),
    (1, "your_tests", ".cdf).pvalue", ".cdf, method='asymp').pvalue", 2),
    (1, "your_tests", "stats.norm(x.mean(), x.std(ddof=1)).cdf", "'norm'", 0),
    (1, "calibration", "rng.normal(size", "np.random.normal(np.mean(sample), np.std(sample), size", 3),
    (1, "calibration", "ks_distance(rng.normal(size=len(sample)))", "stats.kstwo.isf(0.5, len(sample))", 0),
    (1, "calibration", "rng.normal(size", "rng.choice(sample, size", 0),
    (1, "never_zero", "+ 1) / (simulations + 1)", "+ 1) / simulations", 0),
    (1, "rejection_rate", "step * np.round(", "step * np.floor(", 3),
    (1, "rejection_rate", "n)) / step)", "n)), 1)", 0),
    (1, "your_rounding", "len(y), step_in_sds", "len(y), step / 100", 0),
    (2, "merge_cost", "len(a) * len(b) / (len(a) + len(b))", "0.5", 0),
    (2, "ward_clusters", "np.concatenate(clusters[i : i + 2])", "[*clusters[i + 1], *clusters[i]]", 4),
    (2, "ward_clusters", "np.sort(sample)", "sample", 3),
    (
        2,
        "ward_clusters",
        "merge_cost(clusters[j], clusters[j + 1])",
        "clusters[j + 1][0] - clusters[j][-1]",
        0,
    ),
    (
        2,
        "ward_clusters",
        WARD,
        f"import gofkit; gofkit.assess; {WARD}",
        0,
    ),
    (2, "bin_edges", "max(clusters[i])", "np.mean(clusters[i])", 0),
    (2, "your_bins", "ward_clusters(x, 8)", "np.array_split(np.sort(x), 8)", 0),
    (2, "bin_probabilities", "edges, mean, sd), 1]", "edges, mean, sd**2), 1]", 0),
    (
        2,
        "mimicries",
        "rng.multinomial(n, probabilities, size=m)",
        "rng.binomial(n, probabilities, (m, 3))",
        0,
    ),
    (2, "your_mimicries", "x.std(ddof=1)", "x.std()", 2),
    (2, "your_mimicries", "mimicries(len(x), probabilities", "mimicries(len(x), counts / len(x)", 1),
    (3, "podds", "odds[:leaves]", "list(odds[:leaves])", 4),
    (3, "podds", "odds[:leaves]", "gk.assess and odds[:leaves]", 0),
    (3, "tree_pvalue", "odds[1:] <", "odds <", 0),
    (3, "tree_pvalue", "odds[1:] < odds[0] * (1 - 1e-9)", "odds[1:] <= odds[0]", 0),
    (3, "your_tree", 'proportions, "ward"', "proportions", 0),
    (3, "repeated_pvalues", "rows / n", "rows", 3),
    (3, "repeated_pvalues", "(n, probabilities, size", "(n, counts / n, size", 0),
    (3, "your_mystery", "worst.observed > worst.expected", "worst.observed < worst.expected", 2),
    (3, "your_mystery", "(worst.low + worst.high) / 2", "2 * mystery.mean() - worst.low", 0),
    (4, "squared_radii", "table - table.mean(axis=0)", "table", 0),
    (4, "your_radii", "(n - m - 1) / 2", "(n - m) / 2", 0),
    (4, "stick_weights", "rng.beta(1, a, size=atoms - 1)", "1 - rng.random(atoms - 1) ** (1 / a)", 3),
    (4, "stick_weights", "rng.beta(1, a", "rng.beta(a, 1", 0),
    (4, "ad_distance", "weights[order]", "weights", 2),
    (4, "your_distance", "d_data = ", "d_data = 60 * ", 0),
    (4, "prior_distances", "int(20 * (a + 1))", "20", 0),
    (5, "cell_ratios", "/ len(posterior)", "/ len(prior)", 0),
    (5, "strength", "ratios[ratios <= ratios[0]]", "[ratios[0], *ratios[ratios < ratios[0]]]", 0),
    (5, "your_evidence", "cells) / cells)", "cells) / cells, method='lower')", 2),
    (5, "your_evidence", "(prior, posterior, 20)", "(posterior, prior, 20)", 0),
    (5, "concentration", "0.27 / distance - 1", "0.25 / distance", 3),
    (5, "concentration", "0.27", "1", 0),
    (5, "against_rate", "concentration=a, ", "", 0),
    (5, "power_study", "(uniform, 100, a,", "(uniform, 100, 50,", 0),
]


FUNCTIONS = [
    *[(1, name, name) for name in ("qq_points", "ks_distance", "rejection_rate")],
    *[(1, test, "calibrated_pvalue") for test in ("calibration", "never_zero")],
    *[
        (2, name, name)
        for name in ("merge_cost", "ward_clusters", "bin_edges", "bin_probabilities", "mimicries")
    ],
    *[(3, name, name) for name in ("podds", "tree_pvalue", "repeated_pvalues")],
    *[(4, name, name) for name in ("squared_radii", "stick_weights", "ad_distance", "prior_distances")],
    *[(5, name, name) for name in ("cell_ratios", "strength", "against_rate")],
    (5, "concentration", "concentration_for"),
    (5, "power_study", "against_rate"),
]


@functools.cache
def exercise(number):
    return Exercise(SOURCES[number - 1])


NAMESPACE = {}  # always the same dictionary, since a function keeps its globals


def restore(names):
    NAMESPACE.clear()
    for name, value in names.items():
        NAMESPACE[name] = (
            copy.deepcopy(value) if isinstance(value, np.ndarray | np.random.Generator) else value
        )
    return NAMESPACE


@functools.cache
def names_after(*sources):
    """The variables after these cells. Cells that several tests begin with are run once."""
    if not sources:
        return {"__name__": "__main__"}
    exec(sources[-1], restore(names_after(*sources[:-1])))
    plt.close("all")
    return dict(NAMESPACE)


def run_test(number, test, old="", new="", forge=None):
    """The points and the hint. It runs in this process, for speed.

    `forge` may change the student's names between the visible and the hidden part of the test.
    """
    parts = [part for part in exercise(number).parts if part.is_code]
    *before, target = parts[: [part.id for part in parts].index(test) + 1]
    assert any(old in part.source for part in before if part.role == "answer")
    sources = []
    for part in before:
        source = part.source.replace(old, new) if part.role == "answer" else part.source
        if part.role == "test":  # only what it defines for later tests
            source = ast.unparse([s for s in ast.parse(source).body if isinstance(s, ast.FunctionDef)])
        if part.role != "free":
            sources.append(source.replace("default_rng()", "default_rng(0)"))
        elif "ceda_test" in source:
            sources.append(source.splitlines()[0])
    namespace = restore(names_after(*sources))
    *body, last = ast.parse(target.source).body
    try:
        exec(ast.unparse(ast.Module(body, [])), namespace)
        if forge:
            forge(namespace)
        credit = eval(ast.unparse(last), namespace)
    except AssertionError as error:
        return 0, str(error)
    return target.points if credit is None else credit, getattr(credit, "hint", None)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
@pytest.mark.parametrize(("number", "test", "old", "new", "points"), VARIANTS)
def test_a_variant_earns_its_due_and_a_hint_for_the_rest(number, test, old, new, points):
    earned, hint = run_test(number, test, old, new)
    question = next(question for question in exercise(number).questions if question.id == test)
    assert earned == points
    assert hint is None if points == question.points else hint in question.hints


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:FigureCanvasAgg")
@pytest.mark.parametrize(("number", "test", "function"), FUNCTIONS)
def test_no_constant_passes_a_hidden_test_even_if_it_is_one_of_the_right_answers(number, test, function):
    results = []

    def record(namespace):
        solution = namespace[function]
        namespace[function] = lambda *args: results.append(solution(*args)) or results[-1]

    assert run_test(number, test, forge=record)[0] > 0
    for constant in (results[0], results[1], results[-1]):
        with contextlib.suppress(ValueError):  # a constant of the wrong shape
            forge = lambda names, value=constant: names.update({function: lambda *args: value})  # noqa: E731
            assert run_test(number, test, forge=forge)[0] == 0


@pytest.mark.slow
def test_honest_work_earns_all_and_forgeries_nothing(forked, monkeypatch, capsys):
    monkeypatch.setattr("gofkit.course.grade.find_faulty_tests", lambda *args: None)  # it can give no mark
    monkeypatch.setattr("gofkit.course.running.kernel.MAX_PLOTS", 0)
    kinds = ["shadowing", "untouched", "borrowed", "patching", "empty", "agreeing"]
    course_ids.main(students=1, secret="benchmark", exercises=[], kinds=kinds, jobs=1)
    printed = capsys.readouterr().out
    assert printed.count("1 of 1 as expected") == 30, printed


@pytest.mark.slow
def test_the_demonstration_class(forked, tmp_path, capsys):
    assert main(["grade", "--jobs=1", "--demo", str(tmp_path)]) == 0
    assert "5 graded, 1 crashed, 1 unreadable, 1 missing" in capsys.readouterr().out
    upload = next(tmp_path.rglob("upload.csv")).read_text().splitlines()
    right, slipped, unfinished, untouched = (row.rpartition(",")[2] for row in upload[2:])
    assert next(tmp_path.rglob("answers.html")).read_text("utf-8").count("<img") == 4  # one with each answer
    assert (right, unfinished, untouched) == ("20", "11", "0")
    assert slipped in ("14", "16")  # on some data, the wrong divisor hardly moves the student's own D


@pytest.mark.slow
def test_students_find_gofkit_already_compiled(bubblewrap, tmp_path):
    check = """import gc, numba
compiled = [f.stats for f in gc.get_objects() if isinstance(f, numba.core.dispatcher.Dispatcher)]
assert any(s.cache_hits for s in compiled) and not any(s.cache_path and s.cache_misses for s in compiled)"""
    steps = [{"part": "", "role": "own", "source": source} for source in (WARM_UP, check)]
    for baseline, count in [(None, 1), (new_baseline(), 2)]:
        assert Sandbox(timeout=300).run(steps[:count], Setup(tmp_path / "none", [], baseline)) == [{}] * count
