"""How released_course.zip was made: a synthetic Canvas course, assigned and graded by gofkit 0.1.0.

    PYTHON_WITH_THAT_RELEASE make_released_course.py released_course.zip

It holds a shipped exercise of that release, and one whose tests use what nbgrader's authors may take for
granted in a single process. Student 11 is right, 12 is right in other ways, and 13 makes honest mistakes.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import nbformat
from gofkit.course.demo import solve
from gofkit.locations import shipped_notebooks
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gofkit.cli import main
from gofkit.course.exercise import Exercise

GIVEN = """import io, inspect, random, tempfile, unittest, warnings
from contextlib import redirect_stdout
from unittest import mock
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats
FIXED = np.array([2.0, 3.0, 7.0])
noise = np.random.default_rng().normal(size=4)
table = pd.DataFrame({"g": list("aab"), "v": [1.0, None, 4.0]})
def close(a, b):
    return abs(a - b) < 1e-9
class Node:
    def __init__(self, value, rest=None):
        self._value, self.rest = value, rest"""

# A name, the solution, the test, and for students 12 and 13 a piece of the solution and what replaces it.
QUESTIONS = [
    (
        "vector",
        """class Vector:
    '''A pair.'''
    made = 0
    def __init__(self, x, y):
        self.x, self.y = x, y
        Vector.made += 1
    def __add__(self, other): return Vector(self.x + other.x, self.y + other.y)
    def __rmul__(self, k): return Vector(k * self.x, k * self.y)
    def __eq__(self, other): return (self.x, self.y) == (other.x, other.y)
    def __bool__(self): return bool(self.x or self.y)
    def __repr__(self): return f"Vector({self.x}, {self.y})"
class Unit(Vector): pass""",
        """v = Vector(1, 2)
assert v + v == 2 * v and v != Vector(1, 3) and v and not Vector(0, 0) and v in [Vector(1, 2)]
assert isinstance(v, Vector) and type(v) is Vector and issubclass(Unit, Vector) and Vector.made > 3
v.x = 5
assert repr(v) == "Vector(5, 2)" and Vector.__doc__ and not hasattr(v, "z") and not callable(v)
assert v.__class__.__name__ == "Vector" and vars(v) == {"x": 5, "y": 2}""",
        ("bool(self.x or self.y)", "self.x != 0 or self.y != 0"),
        ("self.y + other.y", "self.y - other.y"),
    ),
    (
        "stack",
        """class Empty(IndexError): pass
class Stack(list):
    def take(self):
        if not self: raise Empty("nothing left")
        return self.pop()""",
        """s = Stack([1, 2])
assert s.take() == 2 and s == [1] and len(s) == 1 and 1 in s and s.take() == 1 and isinstance(s, list)
with unittest.TestCase().assertRaisesRegex(Empty, "nothing"):
    s.take()
try:
    s.take()
except IndexError as error:
    assert isinstance(error, Empty)""",
        ("if not self", "if len(self) == 0"),
        ("raise Empty", "raise KeyError"),
    ),
    (
        "frame",
        """table["w"] = table.v.fillna(0) * 2
def totals(frame): return frame.groupby("g").v.sum()""",
        """assert list(table.w) == [2, 0, 8] and isinstance(table, pd.DataFrame)
mine = pd.DataFrame({"g": pd.Categorical(list("xyx")), "v": pd.array([1, None, 2], "Int64")})
pd.testing.assert_series_equal(totals(mine), mine.groupby("g").v.sum())
assert totals(table).equals(pd.Series([1.0, 4.0], ["a", "b"]))""",
        ('frame.groupby("g").v.sum()', 'frame.groupby("g")["v"].agg("sum")'),
        (".v.sum()", ".v.mean()"),
    ),
    (
        "axes",
        """def draw(values, ax=None):
    ax = ax or plt.gca()
    ax.plot(values, "o")
    ax.set_xlabel("day")
    return ax""",
        """import matplotlib.axes
figure, ax = plt.subplots()
assert draw(FIXED, ax) is ax and isinstance(ax, matplotlib.axes.Axes) and ax.get_xlabel() == "day"
points = ax.lines[0].get_xydata() if ax.lines else ax.collections[0].get_offsets()
np.testing.assert_allclose(points[:, 1], FIXED)
plt.figure()
draw([1, 2])
assert plt.gca().has_data() and plt.gca().get_legend() is None""",
        ('ax.plot(values, "o")', "ax.scatter(range(len(values)), values)"),
        ('"day"', '"x"'),
    ),
    (
        "uses",
        "def squares(n): return [i * i for i in range(n)]\ndef add_squares(n): return sum(squares(n))",
        """original = squares
del squares
try:
    add_squares(2)
except NameError:
    pass
else:
    raise AssertionError
finally:
    squares = original
with mock.patch("__main__.squares", return_value=[40, 2]) as fake:
    assert add_squares(9) == 42
fake.assert_called_once_with(9)
assert add_squares(3) == 5 and "squares" in globals() and "for" in inspect.getsource(squares)
assert list(inspect.signature(squares).parameters) == ["n"]""",
        ("sum(squares(n))", "np.sum(squares(n))"),
        ("sum(squares(n))", "sum(i * i for i in range(n))"),
    ),
    (
        "lazy",
        "def mapped(f, items):\n    for item in items: yield f(item)",
        """import itertools
seen = []
g = mapped(lambda v: seen.append(v) or v + 1, itertools.count())
assert inspect.isgenerator(g) and next(g) == 1 and next(g) == 2 and seen == [0, 1]
assert list(mapped(np.sqrt, (v for v in [4, 9]))) == [2, 3]
assert list(mapped(stats.norm(1).cdf, [1])) == [0.5]
with unittest.TestCase().assertRaises(ZeroDivisionError):
    list(mapped(lambda v: 1 / v, [0]))""",
        ("for item in items: yield f(item)", "yield from map(f, items)"),
        ("for item in items: yield f(item)", "yield from map(f, reversed(items))"),
    ),
    (
        "in_place",
        "def tidy(items): items.sort()\ndef low(values): return np.sort(values)[0]",
        """items, values = [3, 1, 2], np.array([5, 4])
assert tidy(items) is None and items == [1, 2, 3]
assert low(values) == 4 and list(values) == [5, 4]""",
        ("items.sort()", "items[:] = sorted(items)"),
        ("return np.sort(values)[0]", "values.sort(); return values[0]"),
    ),
    (
        "talk",
        "def greet():\n    warnings.warn('old', DeprecationWarning)\n    print('Hello', input())",
        """with mock.patch("builtins.input", return_value="Al"), redirect_stdout(io.StringIO()) as out:
    with unittest.TestCase().assertWarns(DeprecationWarning):
        greet()
assert out.getvalue() == "Hello Al\\n"
with mock.patch("builtins.input", lambda: "Bo"), mock.patch("sys.stdout", new=io.StringIO()) as out:
    greet()
assert out.getvalue() == "Hello Bo\\n" """,
        ("'Hello', input()", "f'Hello {input()}'"),
        ("'Hello'", "'Hi'"),
    ),
    (
        "chance",
        "def roll(): return np.random.randint(999), random.random()\ndef one(rng): return rng.random()",
        """np.random.seed(1); random.seed(1); first = roll()
np.random.seed(1); random.seed(1); assert roll() == first != roll()
ours, twin = np.random.default_rng(1), np.random.default_rng(1)
assert [one(ours), one(ours), ours.random()] == list(twin.random(3))
assert one(np.random.RandomState(2)) == np.random.RandomState(2).random()""",
        ("rng.random()", "rng.uniform()"),
        ("rng.random()", "np.random.random()"),
    ),
    (
        "files",
        "def shout(path): return open(path).read().upper()\ntable.to_csv('out.csv')",
        """assert len(pd.read_csv("out.csv")) == 3
with tempfile.NamedTemporaryFile("w") as file:
    file.write("abc"); file.flush()
    assert shout(file.name) == "ABC" """,
        ("open(path).read()", "__import__('pathlib').Path(path).read_text()"),
        ("out.csv", "other.csv"),
    ),
    (
        "given",
        """mean, top = noise.mean(), FIXED.max()
def length(node): return 1 + length(node.rest) if isinstance(node, Node) and node._value else 0
def ends(values): return values.min(), values.max()
def max(a, b): return "mine" """,
        """%time assert close(mean, noise.mean()) and close(top, FIXED.max())
assert length(Node(1, Node(2))) == 2 and ends(FIXED) == (2, 7) and max(1, 2) == "mine" """,
        (
            "return values.min(), values.max()",
            "return __import__('collections').namedtuple('E', 'a b')(2, 7)",
        ),
        ("noise.mean()", "noise.sum()"),
    ),
]


def cell(make, role, name, source, points=None):
    settings = {"grade": bool(points), "solution": role == "answer", "locked": role != "answer"}
    settings |= {"grade_id": name, "schema_version": 3} | ({"points": points} if points else {})
    return make(source, id=f"id-{name}", metadata={"nbgrader": settings})


def build(folder):
    cells = [cell(new_code_cell, "given", "setup", GIVEN)]
    for name, answer, test, *_ in QUESTIONS:
        cells.append(cell(new_code_cell, "answer", f"{name}_answer", answer))
        hidden = f"### BEGIN HIDDEN TESTS\n{test}\n### END HIDDEN TESTS"
        cells.append(cell(new_code_cell, "test", name, hidden, 1))
    cells.append(cell(new_markdown_cell, "answer", "explain", "A model answer.", 2))
    nbformat.write(new_notebook(cells=cells), folder / "objects.ipynb")
    (folder / "roster.csv").write_text(
        "Student,ID,SIS User ID,SIS Login ID,Section\n"
        + "".join(f'"Synthetic, S{i}",{i},,s{i},A\n' for i in (11, 12, 13, 14))
    )
    root, inbox = folder / "course", folder / "inbox"
    paths = [folder / "objects.ipynb", shipped_notebooks() / "exercises" / "03_podds_and_heat_maps.ipynb"]
    main(["assign", f"--roster={folder}/roster.csv", f"--out={root}", "--exercises", *map(str, paths)])
    inbox.mkdir()
    for number, (student, path) in enumerate([(11, paths[1]), *((i, paths[0]) for i in (11, 12, 13))], 1):
        notebook = solve(root / "release" / str(student) / path.name, Exercise(path))
        for question, answer in zip(QUESTIONS, notebook.cells[1::2], strict=False) if student > 11 else []:
            answer.source = answer.source.replace(*question[student - 9])
        nbformat.write(notebook, inbox / f"synthetic_{student}_{number}_{path.name}")
    (root / "marks.csv").write_text(
        "exercise,student,question,mark,comment\n"
        'objects,11,explain,1.5,"Good, but short."\nobjects,14,axes,1,'
    )
    assert main(["grade", str(inbox), f"--course={root}", "--jobs=1", "--timeout=120"]) == 0
    for bulky in [*root.glob("reports/*/summary.html"), *root.glob("release/1[234]/03*")]:
        bulky.unlink()
    shutil.make_archive(str(Path(sys.argv[1]).with_suffix("")), "zip", folder, "course")


with tempfile.TemporaryDirectory() as temporary:
    build(Path(temporary))
