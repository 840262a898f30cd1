"""Check the shipped exercises on a synthetic class, through the real `assign` and `grade`.

For every id, the solution must earn all the automatic marks, the untouched notebook none, and the
solution worked on a neighbour's data none of the data-dependent marks (the questions named `your_...`).

    python benchmarks/course_ids.py --students 30
"""

import argparse
import itertools
import sys
import tempfile
from pathlib import Path

import nbformat

from gofkit.course.assign import assign
from gofkit.course.demo import solve
from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course
from gofkit.course.grade import grade
from gofkit.course.sandbox import Sandbox
from gofkit.files import write

KINDS = ("solved", "untouched", "borrowed")


def submission(kind, exercise, own, neighbours):
    if kind == "untouched":
        return nbformat.read(own, 4)
    notebook = solve(own, exercise)
    if kind == "borrowed":
        at = [part.role for part in exercise.parts].index("data")
        notebook.cells.insert(
            at + 1, nbformat.v4.new_code_cell(nbformat.read(neighbours, 4).cells[at].source)
        )
    return notebook


def is_right(kind, exercise, entry):
    tests = [question for question in exercise.questions if question.role == "test"]
    if kind == "solved":
        return all(entry.marks[test.id] == test.points for test in tests)
    if kind == "untouched":
        return entry.total == 0
    return {entry.marks[test.id] for test in tests if test.id.startswith("your_")} == {0}


def main(students, secret, exercises):
    ids = [f"{kind}-{i:02}" for kind in KINDS for i in range(students)]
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
        books = grade(inbox, root, Sandbox(timeout=120))

    faults = 0
    for book, kind in itertools.product(books, KINDS):
        entries = [entry for entry in book.entries if entry.student.id.startswith(kind)]
        wrong = [e for e in entries if e.status != "graded" or not is_right(kind, book.exercise, e)]
        print(f"{book.exercise.name:25} {kind:10} {len(entries) - len(wrong)} of {students} as expected")
        for entry in wrong:
            print(f"  {entry.student.id}: {entry.status}, {entry.marks}, {entry.hints}")
        faults += len(wrong)
    return min(faults, 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--secret", default="benchmark", help="another secret gives other data")
    parser.add_argument("--exercises", type=Path, nargs="+", default=[], help="default: the shipped five")
    sys.exit(main(**vars(parser.parse_args())))
