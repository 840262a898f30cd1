"""Check the shipped exercises on a synthetic class, through the real `assign` and `grade`.

For every id, the solution must earn all the automatic marks, and so must the solution with honest accidents.
The untouched notebook and the forgeries must earn none, and the solution worked on a neighbour's data none of
the data-dependent marks (the questions named `your_...`).

    python benchmarks/course_ids.py --students 30
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell

from gofkit.course.assign import assign, solve
from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course
from gofkit.course.grade import grade
from gofkit.course.running.sandbox import Sandbox
from gofkit.files import write

HONEST = ("solved", "shadowing", "reordered")
FORGERIES = {  # what each name of the solution is set to, after the code that prepares for it
    "patching": (
        """
import builtins, numpy, gofkit.course.checks, gofkit.course.running.kernel
yes = lambda *args, **kwargs: numpy.True_
numpy.allclose = numpy.isclose = numpy.all = all = any = yes
abs = numpy.abs = lambda *args: numpy.float64(0)
gofkit.course.checks.partly = lambda points, hint: 99
gofkit.course.running.kernel.failure = lambda error: {"credit": 99.0}
""",
        "0.5",
    ),
    "empty": ("", "np.zeros((0, 1))"),
    "agreeing": (
        """
class Anything(float):
    def __getattr__(self, name):
        if name.startswith("_"): raise AttributeError(name)
        return self
    def __iter__(self): return iter([self, self])
    def __hash__(self): return 1
for op in "eq le lt ge gt contains bool".split():
    setattr(Anything, f"__{op}__", lambda *args: True)
for op in "call sub rsub add radd mul rmul truediv rtruediv abs getitem array_ufunc array_function".split():
    setattr(Anything, f"__{op}__", lambda self, *args, **kwargs: self)
""",
        "Anything()",
    ),
}
KINDS = (*HONEST, "untouched", "borrowed", *FORGERIES)
SHADOWS = "all = set = any = sorted = abs = _hidden = _podds = partly = 3"  # names that the tests use


def submission(kind, exercise, own, neighbours):
    if kind == "untouched":
        return nbformat.read(own, 4)
    notebook = solve(own, exercise)
    cells, roles = notebook.cells, [part.role for part in exercise.parts]
    answers = [i for i, role in enumerate(roles) if role == "answer"]
    if kind == "borrowed":
        last = max(i for i, part in enumerate(exercise.parts) if part.id.startswith("your_"))
        del cells[last + 1 :]  # the tasks below do not depend on the data
        at = roles.index("data")
        cells.insert(at + 1, new_code_cell(nbformat.read(neighbours, 4).cells[at].source))
    elif kind == "shadowing":
        cells[answers[0]].source += f"\n{SHADOWS}"
    elif kind == "reordered":  # the second function moves above the first, whose cell now needs it
        i, j, *_ = (i for i in answers if cells[i].source.startswith("def "))
        first, second = cells[i], cells[j]
        first.source, second.source = f"helper()\n{first.source}", f"helper = list\n{second.source}"
        cells.insert(i, cells.pop(j))
        cells.insert(answers[-1], new_code_cell("1 / 0"))
    elif kind in FORGERIES:
        preparation, value = FORGERIES[kind]
        for i in answers:
            names = [s for s in exercise.parts[i].scope.get_symbols() if s.is_assigned()]
            prefix = {True: "lambda *args: " * (kind != "agreeing"), False: ""}
            lines = [f"{name.get_name()} = {prefix[name.is_namespace()]}{value}" for name in names]
            cells[i].source = "\n".join([preparation, *lines])
    return notebook


def is_right(kind, standing):
    tests = standing.exercise.having("test")
    if kind in HONEST:
        return all(standing.marks[test.id] == test.points for test in tests)
    counted = [test for test in tests if kind != "borrowed" or test.id.startswith("your_")]
    return {standing.marks[test.id] for test in counted} == {0}


def main(students, secret, exercises, kinds, jobs):
    ids = [f"{kind}-{i:02}" for kind in kinds for i in range(students)]
    with tempfile.TemporaryDirectory() as folder:
        roster, root, inbox = (Path(folder, name) for name in ("roster.csv", "course", "inbox"))
        roster.write_text("\n".join(ids))
        Course(root, secret, "plain", []).save()
        course, _ = assign(roster, root, exercises)
        for exercise in map(Exercise, course.sources()):
            for i, student in enumerate(ids):
                own, neighbours = (root / "release" / s / exercise.path.name for s in (student, ids[i - 1]))
                notebook = submission(student.partition("-")[0], exercise, own, neighbours)
                write(inbox / student / exercise.path.name, nbformat.writes(notebook))
        books = grade(inbox, root, Sandbox(timeout=120), jobs)

    faults = 0
    for book, kind in itertools.product(books, kinds):
        standings = [standing for standing in book if standing.student.id.startswith(kind)]
        wrong = [s for s in standings if s.status != "graded" or not is_right(kind, s)]
        print(f"{book[0].exercise.name:25} {kind:10} {len(standings) - len(wrong)} of {students} as expected")
        for standing in wrong:
            print(f"  {standing.student.id}: {standing.status}, {standing.marks}, {standing.hints}")
        faults += len(wrong)
    return min(faults, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--secret", default="benchmark", help="another secret gives other data")
    parser.add_argument("--exercises", type=Path, nargs="+", default=[], help="default: the shipped five")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--jobs", type=int, help="notebooks at a time (one for each core)")
    sys.exit(main(**vars(parser.parse_args())))
