"""Run every submission against the instructor's tests. Each run is saved as it ends, and never repeated."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

import joblib
from tqdm import tqdm

from gofkit.course.data import Values, data_cell
from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, read_json, write_json
from gofkit.course.gradebook import Entry, Gradebook
from gofkit.course.marks import add_rows_to_mark, read_marks
from gofkit.course.notebook import Cell, own_work, parse
from gofkit.course.reports import write_reports
from gofkit.course.sandbox import Sandbox, Step
from gofkit.course.submissions import collect


def grade(submissions: Path | None, root: Path, sandbox: Sandbox, jobs: int | None = None) -> list[Gradebook]:
    """Take in `submissions`, if any, run what has not been run, and write the reports again."""
    course = Course.open(root)
    exercises = [Exercise(path) for path in course.sources()]
    if not exercises:
        raise ValueError(f"{root / 'source'} holds no exercise")
    marks = read_marks(course, exercises)
    sandbox = replace(sandbox, private=[root, submissions or root], cancelled=threading.Event())
    sandbox.check()
    if submissions:
        if root.resolve().is_relative_to(submissions.resolve()):
            raise ValueError(
                f"{submissions} contains the course folder: give the submissions a folder of their own"
            )
        collect(submissions, course, exercises)

    books = [
        Gradebook(exercise, _entries(course, exercise))
        for exercise in exercises
        if (root / "submitted" / exercise.name).exists()
    ]
    _run_all(course, books, sandbox, jobs or joblib.cpu_count())
    for book in books:
        book.apply(marks)
        write_reports(course, book)
    add_rows_to_mark(course, books, marks)
    return books


def _entries(course: Course, exercise: Exercise) -> list[Entry]:
    """Each student's latest file that can be read."""
    data = read_json(course.data_file(exercise.name)).get("students", {})
    entries = []
    for student in course.students:
        if student.id not in data:
            raise ValueError(f"{student.id} has no data for {exercise.name}: run `gofkit assign` again")
        files = course.received(exercise.name, student)
        entry = Entry(student, data[student.id], files[-1].name if files else "")
        for path in reversed(files):
            if notebook := parse(path.read_bytes()):
                entry.file, entry.work = path.name, own_work(notebook, exercise)
                if notebook.student not in ("", student.id):
                    entry.notes.append(f"this notebook was handed out to {notebook.student[:150]}")
                break
        if others := [path.name for path in files if path.name != entry.file]:
            entry.notes.append(f"also received: {', '.join(others)}")
        entries.append(entry)
    return entries


def plan(exercise: Exercise, work: dict[str, list[Cell]], values: Values) -> list[Step]:
    """The cells to run: the student's work in the exercise's order, with the instructor's data and tests."""

    def step(part: str, role: str, source: str) -> Step:
        return {"part": part, "role": role, "source": source, "values": values if role == "test" else {}}

    def own(part: str) -> list[Step]:
        return [step(part, "own", cell.source) for cell in work.get(part, []) if cell.kind == "code"]

    steps = own("")
    for part in exercise.parts:
        if part.role == "data":
            steps.append(step(part.id, "given", data_cell(values)))
        elif part.role == "test":
            steps.append(step(part.id, "test", part.source))
        elif part.is_code and part.role == "given":
            steps.append(step(part.id, "given", part.source))
        steps += own(part.id)
    return steps


def _run_all(course: Course, books: list[Gradebook], sandbox: Sandbox, jobs: int) -> None:
    waiting, samples = [], {}
    for book in books:
        exercise = book.exercise
        files = [(p.name, p.stat().st_mtime) for p in sorted(exercise.files.rglob("*"))]
        for entry in book.entries:
            if entry.work is None:
                continue
            steps = plan(exercise, entry.work, entry.values)
            key = hashlib.sha256(
                json.dumps([steps, files, sandbox.timeout, sandbox.memory]).encode()
            ).hexdigest()
            path = course.root / "runs" / exercise.name / f"{entry.student.filename}.json"
            if (saved := read_json(path)).get("key") == key:
                entry.score(exercise, steps, saved["replies"])
            else:
                samples[exercise] = entry
                waiting.append((exercise, entry, steps, key, path))

    def run(exercise: Exercise, entry: Entry, steps: list[Step], key: str, path: Path) -> None:
        replies = sandbox.run(steps, exercise.files)
        write_json(path, {"key": key, "replies": replies})
        entry.score(exercise, steps, replies)

    with ThreadPoolExecutor(jobs) as pool:
        try:
            list(pool.map(lambda exercise: _check_solution(exercise, samples[exercise], sandbox), samples))
            futures = [pool.submit(run, *job) for job in waiting]
            for future in tqdm(as_completed(futures), "Grading", len(futures), leave=False, disable=None):
                future.result()
        except BaseException:
            sandbox.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise


def _check_solution(exercise: Exercise, student: Entry, sandbox: Sandbox) -> None:
    """A broken test or a missing package must not become a class of zeros. This also fills the caches."""
    solved = [part for part in exercise.parts if part.is_code and part.role in ("answer", "written", "free")]
    steps = plan(exercise, {part.id: [Cell("code", part.source)] for part in solved}, student.values)
    patient = replace(sandbox, timeout=max(sandbox.timeout, 120))  # compiling takes time
    replies = patient.run(steps, exercise.files, trusted=True)
    model = Entry(student.student, student.values, work={})
    model.score(exercise, steps, replies)
    if lost := [q.id for q in exercise.questions if q.role == "test" and model.marks[q.id] != q.points]:
        faults = [
            f"{step['part']}: {reply.get('stopped') or reply['error']} {reply.get('message', '')}"
            for step, reply in zip(steps, replies, strict=True)
            if reply.keys() & {"stopped", "error"}
        ]
        raise ValueError(
            f"the solution in {exercise.path} does not pass {', '.join(lost)} on the data of "
            f"{student.student.id}, so nothing was graded. {'; '.join(faults[:2])}"
        )
