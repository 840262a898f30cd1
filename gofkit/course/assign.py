"""Make each student's notebooks."""

import copy
import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import nbformat

from gofkit.course.data import Values, class_data, data_cell
from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, read_json, write_json
from gofkit.course.roster import Student, read_roster
from gofkit.files import write
from gofkit.locations import shipped_notebooks


def assign(roster: Path, out: Path, exercises: Sequence[Path] = ()) -> tuple[Course, list[Path]]:
    """Start or extend the course in `out`. Also returns the released notebooks left alone as edited.

    `exercises` are notebooks, or folders of them, to add or update. A new course given none gets gofkit's.
    """
    platform, students = read_roster(roster)
    course = Course.open_or_start(out, platform)
    course.enrol(platform, students)
    paths = {path.name: path for path in course.sources()}
    for place in exercises or ([] if paths else [shipped_notebooks() / "exercises"]):
        found = [place] if place.is_file() else sorted(place.glob("*.ipynb"))
        if not found:
            raise ValueError(f"there is no notebook in {place}")
        paths |= {path.name: path for path in found}
    # Whatever can be refused is refused before anything is written.
    drawn = [(exercise, class_data(course, exercise)) for exercise in map(Exercise, paths.values())]
    for exercise, data in drawn:
        _record_import(exercise, data, out / "source" / exercise.path.name)

    course.save()
    edited = []
    for exercise, data in drawn:
        write(out / "source" / f"{exercise.name}.ipynb", exercise.path.read_bytes())
        _copy_files(exercise, out / "source")
        write_json(course.data_file(exercise.name), data)
        for student in course.students:
            path = out / "release" / student.filename / f"{exercise.name}.ipynb"
            if _was_edited(path):
                edited.append(path)
                continue
            write(path, nbformat.writes(_handout(exercise, student, data["students"][student.id])))
            _copy_files(exercise, path.parent)
    return course, edited


def _record_import(exercise: Exercise, data: dict, kept: Path) -> None:
    """Note which version came from outside, so that it never overwrites a test mended in the course."""
    if exercise.path.resolve() == kept.resolve():
        return
    new, old = (
        hashlib.sha256(p.read_bytes()).hexdigest() if p.exists() else None for p in (exercise.path, kept)
    )
    if old not in (None, new, data.get("imported")):
        raise ValueError(
            f"{kept} has been edited: leave out --exercises to keep it, or delete it to replace it"
        )
    data["imported"] = new


def _handout(exercise: Exercise, student: Student, values: Values) -> nbformat.NotebookNode:
    notebook = copy.deepcopy(exercise.release)
    for part, cell in zip(exercise.parts, notebook.cells, strict=True):
        if part.role == "data":
            cell.source = data_cell(values)
            cell.metadata.update(editable=False, deletable=False)
    notebook.metadata.gofkit = {"exercise": exercise.name, "student": student.id, "digest": _digest(notebook)}
    return notebook


def _digest(notebook: dict) -> str:
    return hashlib.sha256("".join("".join(cell["source"]) for cell in notebook["cells"]).encode()).hexdigest()


def _was_edited(path: Path) -> bool:
    notebook = read_json(path)
    return bool(notebook) and notebook["metadata"].get("gofkit", {}).get("digest") != _digest(notebook)


def _copy_files(exercise: Exercise, parent: Path) -> None:
    target = parent / exercise.name
    if exercise.files.is_dir() and exercise.files.resolve() != target.resolve():
        shutil.copytree(exercise.files, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
