"""A small synthetic class, to show the whole flow with no students at hand."""

import zipfile
from collections.abc import Collection
from pathlib import Path

import nbformat

from gofkit.course.assign import assign
from gofkit.course.exercise import Exercise
from gofkit.course.marks import COLUMNS
from gofkit.course.roster import CANVAS_COLUMNS
from gofkit.files import sheet_text, write
from gofkit.locations import shipped_notebooks

EXERCISE = "01_classical_tests"
NAMES = ["Ada", "Ben", "Chen", "Dara", "Eli", "Femi", "Gus", "Hana"]


def solve(handout: Path, exercise: Exercise, skip: Collection[str] = ()) -> nbformat.NotebookNode:
    """A student's notebook, filled in with the instructor's answers."""
    notebook = nbformat.read(handout, 4)
    for part, cell in zip(exercise.parts, notebook.cells, strict=True):
        if part.role in ("answer", "written") and part.id not in skip:
            cell.source = part.source.partition("Marking:")[0].strip()
    return notebook


def build_demo(folder: Path) -> tuple[Path, Path]:
    """Write a Canvas roster, a course and a Canvas zip into `folder`. Returns the zip and the course."""
    roster, archive, root = (
        folder / f"synthetic-{name}" for name in ("roster.csv", "submissions.zip", "course")
    )
    students = [[f"Synthetic, {name}", 101 + i, "", name.lower(), "A"] for i, name in enumerate(NAMES)]
    write(roster, sheet_text([CANVAS_COLUMNS, *students]))
    exercise = Exercise(shipped_notebooks() / "exercises" / f"{EXERCISE}.ipynb")
    assign(roster, root, [exercise.path])

    def work(student: int, skip: Collection[str] = ()) -> str:
        return nbformat.writes(solve(root / "release" / str(student) / exercise.path.name, exercise, skip))

    files = {
        101: work(101),
        102: work(102).replace("ddof=1", "ddof=0"),
        103: work(103, skip=["rounding", "explain"]),
        104: work(104, skip=[part.id for part in exercise.parts]),
        105: work(105).replace("below = ", "import os; os._exit(1); below = "),
        106: work(106)[:1000],
        107: work(101),
        999: work(101),  # not on the roster; and Hana hands in nothing
    }
    with zipfile.ZipFile(archive, "w") as batch:
        for student, text in files.items():
            batch.writestr(f"synthetic_{student}_5{student}_{EXERCISE}.ipynb", text)
    if not (root / "marks.csv").exists():
        marks = [[EXERCISE, 101, "explain", 4], [EXERCISE, 102, "explain", 3, 4, "Quote your own numbers."]]
        write(root / "marks.csv", sheet_text([COLUMNS, *marks]))
    return archive, root
