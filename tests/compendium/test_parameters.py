import numpy as np
import pytest

from gofkit.cli import main
from gofkit.compendium import parameters

CELL = """
k: int | None = 8  # bins; try k=14
level: float = 0.05
sizes: list[int] = [
    20,
    50,
]  # sample sizes
laws: list[str] | None = None
joint: bool = True
name: str = "né # 1"  # a label
plain = 3
older: Optional[List[float]] = None
alternatives: list[str] | None = (
    None  # names in gofkit.alternatives
)
where: str | Path = "here"
"""


@pytest.fixture
def notebook(write_notebook):
    return write_notebook("01_toy_model", CELL)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("k=14", 14),
        ("k = 1e3", 1000),
        ("k=None", None),
        ("level=1e-3", 0.001),
        ("level=1", 1.0),
        ("sizes=[5,6]", [5, 6]),
        ("sizes=5, 6", [5, 6]),
        ("sizes=5", [5]),
        ("laws=[normal, beta(2,2), 'a, b', \"7\"]", ["normal", "beta(2,2)", "a, b", "7"]),
        ("laws=none", None),
        ("joint=false", False),
        ("name=it's a=b, c", "it's a=b, c"),
        ("name='12'", "12"),
        ("plain=4", 4),
        ("name=nan", "nan"),
        ("older=1,2", [1.0, 2.0]),
        ("alternatives=t5, laplace", ["t5", "laplace"]),
        ("alternatives=None", None),
        ("where=a/b.csv", "a/b.csv"),
    ],
)
def test_values_mean_what_they_look_like(notebook, text, expected):
    [changed] = parameters.settings(notebook, [text])
    assert [repr(value) for value in changed.values()] == [repr(expected)]


def test_any_number_or_list_survives_being_typed():
    rng = np.random.default_rng(0)
    for _ in range(200):
        value = [int(rng.integers(-1e9, 1e9)), float(rng.normal() * 10.0 ** rng.integers(-200, 200))]
        assert parameters.parse(repr(value)) == value


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["toy_modle"], "did you mean 'toy_model'"),
        (["toy_model", "-p", "K=3"], "did you mean 'k'"),
        (["toy_model", "-p", "size=3"], "did you mean 'sizes'"),
        (["toy_model", "-p", "k=2.5"], "k takes int | None, not 2.5"),
        (["toy_model", "-p", "k=true"], "k takes int | None, not True"),
        (["toy_model", "-p", "k=1e999"], "k takes int | None"),
        (["toy_model", "-p", "k=[5,6]"], "Use --sweep"),
        (["toy_model", "-p", "sizes=[5,x]"], "sizes takes list[int]"),
        (["toy_model", "-p", "level=None"], "level takes float"),
        (["toy_model", "-p", "joint=1"], "joint takes bool"),
        (["toy_model", "-p", "name=12"], "quotes"),
        (["toy_model", "-p", "plain=x"], "plain takes int"),
        (["toy_model", "-p", "alternatives=t5,laplase"], "did you mean 'laplace'"),
        (["toy_model", "-s", "alternatives=t5,[normal,laplase]"], "did you mean 'laplace'"),
        (["toy_model", "--format", "jpeg"], "png, pdf, svg"),
        (["toy_model", "-p", "k"], "k needs a value"),
        (["toy_model", "-p", "k=3", "-s", "k=4,5"], "given twice"),
        (["toy_model", "-s", "k=" + "1," * 40, "-s", "plain=" + "1," * 40], "the limit is 1,000"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(notebook, empty_project, capsys, arguments, message):
    assert main(["run", *arguments]) == 1
    assert message in capsys.readouterr().err
    assert not (empty_project / "results").exists()


def test_a_sweep_is_every_combination(notebook):
    runs = parameters.settings(notebook, ["joint=false"], ["k=5,None", "sizes=[1,2],[3]"])
    assert runs == [{"joint": False, "k": k, "sizes": sizes} for k in (5, None) for sizes in ([1, 2], [3])]


def test_parameters_are_listed_with_their_meanings(notebook, capsys):
    assert main(["run", "toy-model", "--list"]) == 0
    listing = capsys.readouterr().out
    assert "k: int | None = 8\n    bins; try k=14" in listing
    assert "[20, 50]\n    sample sizes" in listing
    assert "'né # 1'\n    a label" in listing
