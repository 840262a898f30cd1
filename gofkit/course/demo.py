"""A small synthetic class, to show the whole flow with no students at hand."""

import zipfile
from collections.abc import Collection
from pathlib import Path

import nbformat

from gofkit.course.assign import assign
from gofkit.course.exercise import Exercise
from gofkit.files import shipped_notebooks, write

NOTEBOOK = "01_classical_tests.ipynb"
ROSTER = """Student,ID,Section
Synthetic Ada,101,A
Synthetic Ben,102,A
Synthetic Chen,103,A
Synthetic Dara,104,A
Synthetic Eli,105,A
Synthetic Femi,106,A
Synthetic Gus,107,A
Synthetic Hana,108,A
"""
MARKS = """exercise,student,question,mark,out of,comment,file
01_classical_tests,101,explain,4,4,,
01_classical_tests,102,explain,3,4,Quote your own numbers.,
"""


def solve(handout: Path, exercise: Exercise, skip: Collection[str] = ()) -> nbformat.NotebookNode:
    """A student's notebook, filled in with the instructor's answers."""
    notebook = nbformat.read(handout, 4)
    for part, cell in zip(exercise.parts, notebook.cells, strict=True):
        if part.role in ("answer", "written") and part.id not in skip:
            cell.source = part.source.partition("Marking:")[0].strip()
    return notebook


def build_demo(folder: Path) -> tuple[Path, Path]:
    """Write a Canvas roster, a course and a Canvas zip into `folder`. Returns the zip and the course."""
    roster, archive = folder / "synthetic-roster.csv", folder / "synthetic-submissions.zip"
    root = folder / "synthetic-course"
    write(roster, ROSTER)
    exercise = Exercise(shipped_notebooks() / "exercises" / NOTEBOOK)
    assign(roster, root, [exercise.path])

    def work(student: int, *skip: str) -> str:
        return nbformat.writes(solve(root / f"release/{student}/{NOTEBOOK}", exercise, skip))

    files = {
        101: work(101),
        102: work(102).replace("ddof=1", "ddof=0"),
        103: work(103, "rounding", "explain"),
        104: (root / "release/104" / NOTEBOOK).read_text("utf-8"),
        105: work(105).replace("below = ", "import os; os._exit(1); below = "),
        106: work(106)[:1000],
        107: work(101),
        999: work(101),  # not on the roster; and Hana hands in nothing
    }
    with zipfile.ZipFile(archive, "w") as batch:
        for student, text in files.items():
            batch.writestr(f"synthetic_{student}_5{student}_{NOTEBOOK}", text)
    if not (root / "marks.csv").exists():
        write(root / "marks.csv", MARKS)
    return archive, root
