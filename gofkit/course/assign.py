"""Make each student's notebooks. Their data is drawn once and kept as text, so no upgrade can change it.

`build_demo` does so for a small synthetic class, to show the whole flow with no students at hand.
"""

import ast
import copy
import hmac
import pprint
import re
import shutil
import textwrap
import zipfile
from collections.abc import Collection, Sequence
from pathlib import Path

import nbformat
import numpy as np

from gofkit.course.exercise import Exercise, data_cell
from gofkit.course.folder import Course, digest, read_json, write_json
from gofkit.course.roster import Student, read_roster
from gofkit.files import shipped_notebooks, write

DEMO_NOTEBOOK = "01_classical_tests.ipynb"
DEMO_ROSTER = """Student,ID,Section
Synthetic Ada,101,A
Synthetic Ben,102,A
Synthetic Chen,103,A
Synthetic Dara,104,A
Synthetic Eli,105,A
Synthetic Femi,106,A
Synthetic Gus,107,A
Synthetic Hana,108,A
"""
DEMO_MARKS = """exercise,student,question,mark,out of,comment,file
01_classical_tests,101,explain,4,4,,
01_classical_tests,102,explain,3,4,Quote your own numbers.,
"""


def assign(roster: Path, out: Path, exercises: Sequence[Path] = ()) -> tuple[Course, list[Path]]:
    """Start or extend the course in `out`. Also returns the released notebooks left alone as edited.

    `exercises` are notebooks, or folders of them, to add or update. A new course given none gets gofkit's.
    """
    course = Course.open(out, may_start=True)
    paths = {path.stem: path for path in course.sources()}
    for name in paths:
        course.received(name)  # which records their groups, before the roster changes them
    _enrol(course, *read_roster(roster, course.platform == "moodle"))
    if not paths and not exercises:
        exercises = [shipped_notebooks() / "exercises"]
    for place in exercises:
        found = [place] if place.is_file() else sorted(place.glob("*.ipynb"))
        if not found:
            raise ValueError(f"there is no notebook in {place}")
        paths |= {path.stem: path for path in found}
    # Whatever can be refused is refused before anything is changed.
    drawn = {exercise: _class_data(course, exercise) for exercise in map(Exercise, paths.values())}

    course.save()
    edited = []
    for exercise, data in drawn.items():
        _write(out / "source", exercise, exercise.path.read_bytes())
        write_json(course.data_file(exercise.name), data)
        for student in course.students:
            path = out / "release" / student.filename / f"{exercise.name}.ipynb"
            old = read_json(path)
            if old and old["metadata"].get("gofkit", {}).get("digest") != _digest(old):
                edited.append(path)
            else:
                _write(path.parent, exercise, _handout(exercise, student.id, data["students"][student.id]))
    return course, edited


def _enrol(course: Course, platform: str, roster: list) -> None:
    """Add the new students and update the others. Nobody is removed."""
    if course.platform not in ("", platform):
        raise ValueError(f"the course was made from a {course.platform} roster, and this one is {platform}")
    known = {student.id.casefold(): student for student in course.students}
    for student in roster:
        before = known.get(student.id.casefold()) or _renumbered(student, roster, course)
        if before:
            student.id, student.name = before.id, student.name or before.name
        known[student.id.casefold()] = student
    course.platform, course.students = platform, list(known.values())


def _renumbered(student: Student, roster: list, course: Course) -> Student | None:
    """Moodle numbers participants afresh in each assignment, so a new number may be a known student's."""
    ids = [other.id for other in roster]
    namesakes = [other for other in course.students if other.name == student.name and other.id not in ids]
    if student.id != student.participant or not namesakes:
        return None
    if sum(other.name == student.name for other in roster + namesakes) > 2:
        raise ValueError(f"several students are called {student.name!r}: use the same worksheet as before")
    return namesakes[0]


def _class_data(course: Course, exercise: Exercise) -> dict:
    """The contents of the exercise's data file, with data drawn for the students who have none yet."""
    path = course.data_file(exercise.name)
    source = exercise.draw_source
    data = read_json(path) or {"drawn_by": source, "students": {}}
    try:
        changed = ast.dump(ast.parse(data["drawn_by"])) != ast.dump(ast.parse(source))
        for student in course.students:
            if student.id not in data["students"]:
                seed = hmac.digest(course.secret.encode(), f"{exercise.name}/{student.id}".encode(), "sha256")
                names: dict = {"draw_data": lambda rng: {}}
                exec(source, names)
                values = names["draw_data"](np.random.default_rng(int.from_bytes(seed)))
                data["students"][student.id] = {name: _literal(name, values[name]) for name in values}
    except Exception as error:  # the instructor's code can raise anything
        raise ValueError(f"{exercise.path}: the draw_data cell, run by itself, raised {error!r}") from None
    if changed:
        raise ValueError(
            f"the draw_data cell of {exercise.name} has changed since the students' data was drawn. "
            f"Undo the change or, if nothing has been handed out, delete {path} and assign again"
        )
    # Note which version came from outside, so that it never overwrites a test corrected in the course.
    kept = course.root / f"source/{exercise.name}.ipynb"
    if exercise.path.resolve() != kept.resolve():
        new = digest(exercise.path.read_bytes())
        if kept.exists() and digest(kept.read_bytes()) not in (new, data.get("imported")):
            raise ValueError(f"{kept} has been edited: leave out --exercises to keep it, or delete it")
        data["imported"] = new
    return data


def _literal(name: str, value: object) -> str:
    """Python's source for a value."""
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    text = pprint.pformat(plain, width=100, compact=True)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        text = re.sub(r"nan|inf", r"np.\g<0>", text)
    else:
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise ValueError(f"{name} must be an array or a plain Python value") from None
    if not name.isidentifier():
        raise ValueError(f"{name!r} cannot be the name of a variable")
    return f"np.array(\n{textwrap.indent(text, '    ')}\n)" if isinstance(value, np.ndarray) else text


def _handout(exercise: Exercise, student: str, values: dict) -> str:
    notebook = copy.deepcopy(exercise.release)
    for part, cell in zip(exercise.parts, notebook.cells, strict=True):
        if part.role == "data":
            cell.source = data_cell(values)
            cell.metadata.update(editable=False, deletable=False)
    notebook.metadata.gofkit = {"exercise": exercise.name, "student": student, "digest": _digest(notebook)}
    return nbformat.writes(notebook)


def _digest(notebook: dict) -> str:
    return digest("".join("".join(cell["source"]) for cell in notebook["cells"]).encode())


def _write(folder: Path, exercise: Exercise, notebook: str | bytes) -> None:
    """Write a version of the exercise's notebook, and copy its files beside it."""
    target = folder / exercise.name
    write(folder / f"{exercise.name}.ipynb", notebook)
    if exercise.files.is_dir() and exercise.files.resolve() != target.resolve():
        shutil.copytree(exercise.files, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))


def solve(handout: Path, exercise: Exercise, skip: Collection[str] = ()) -> nbformat.NotebookNode:
    """A student's notebook, filled in with the instructor's answers."""
    notebook = nbformat.read(handout, 4)
    for part, cell in zip(exercise.parts, notebook.cells, strict=True):
        if part.role in ("answer", "written") and part.id not in skip:
            cell.source = part.source.partition("Marking:")[0].strip()
    return notebook


def build_demo(folder: Path) -> tuple[Path, Path]:
    """Write a Canvas roster, a course and a Canvas zip into `folder`. Returns the zip and the course."""
    roster = folder / "synthetic-roster.csv"
    archive = folder / "synthetic-submissions.zip"
    root = folder / "synthetic-course"
    write(roster, DEMO_ROSTER)
    exercise = Exercise(shipped_notebooks() / "exercises" / DEMO_NOTEBOOK)
    assign(roster, root, [exercise.path])

    def work(student: int, *skip: str) -> str:
        return nbformat.writes(solve(root / f"release/{student}/{DEMO_NOTEBOOK}", exercise, skip))

    files: dict = {
        101: work(101),
        102: work(102).replace("ddof=1", "ddof=0"),
        103: work(103, "rounding", "explain"),
        104: (root / f"release/104/{DEMO_NOTEBOOK}").read_bytes(),
        105: work(105).replace("below = ", "import os; os._exit(1); below = "),
        106: work(106)[:1000],
        107: work(101),
        999: work(101),  # not on the roster; and Hana hands in nothing
    }
    with zipfile.ZipFile(archive, "w") as batch:
        for student, text in files.items():
            batch.writestr(f"synthetic_{student}_5{student}_{DEMO_NOTEBOOK}", text)
    if not (root / "marks.csv").exists():
        write(root / "marks.csv", DEMO_MARKS)
    return archive, root
