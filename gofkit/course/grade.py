"""Run every submission against the instructor's tests. Each run is saved as it ends, and never repeated."""

import hashlib
import json
import threading
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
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

# Compiled once for the class, since students may check their work with gofkit where the solution doesn't.
WARM_UP = "import gofkit as gk; x = [i**0.5 for i in range(50)]; gk.ceda_test(x).plot(); gk.assess(x).plot()"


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

    def own(part: str) -> list[Step]:
        return [_step(part, "own", cell.source) for cell in work.get(part, []) if cell.kind == "code"]

    steps = own("")
    for part in exercise.parts:
        if part.role == "data":
            steps.append(_step(part.id, "given", data_cell(values)))
        elif part.role == "test":
            steps.append(_step(part.id, "test", part.source) | {"values": values})
        elif part.is_code and part.role == "given":
            steps.append(_step(part.id, "given", part.source))
        steps += own(part.id)
    return steps


def _step(part: str, role: str, source: str) -> Step:
    return {"part": part, "role": role, "source": source, "values": {}}


def _run_all(course: Course, books: list[Gradebook], sandbox: Sandbox, jobs: int) -> None:
    waiting, samples = [], {}
    for book in books:
        exercise = book.exercise
        files = [(p.name, p.stat().st_mtime) for p in sorted(exercise.files.rglob("*"))]
        for entry in book.entries:
            if entry.work is None:
                continue
            steps = plan(exercise, entry.work, entry.values)
            key = hashlib.sha256(json.dumps([steps, files]).encode()).hexdigest()
            path = course.root / "runs" / exercise.name / f"{entry.student.filename}.json"
            if (saved := read_json(path)).get("key") == key and not _deserves_more(saved, sandbox):
                entry.score(exercise, steps, saved["replies"])
            else:
                samples[exercise] = entry
                waiting.append((exercise, entry, steps, key, path))

    def run(exercise: Exercise, entry: Entry, steps: list[Step], key: str, path: Path) -> None:
        replies = sandbox.run(steps, exercise.files)
        write_json(
            path, {"key": key, "timeout": sandbox.timeout, "memory": sandbox.memory, "replies": replies}
        )
        entry.score(exercise, steps, replies)

    patient = replace(sandbox, timeout=max(sandbox.timeout, 120))  # compiling takes time
    with ThreadPoolExecutor(jobs) as pool:
        try:
            first: list[Future] = [
                pool.submit(_check_solution, *sample, patient) for sample in samples.items()
            ]
            if any(
                "gofkit" in s["source"] for _, _, steps, *_ in waiting for s in steps if s["role"] != "test"
            ):
                first.append(pool.submit(patient.run, [_step("", "given", WARM_UP)], trusted=True))
            for task in first:
                task.result()
            futures = [pool.submit(run, *job) for job in waiting]
            for future in tqdm(as_completed(futures), "Grading", len(futures), leave=False, disable=None):
                future.result()
        except BaseException:
            sandbox.cancelled.set()
            pool.shutdown(cancel_futures=True)
            raise


def _deserves_more(run: dict, sandbox: Sandbox) -> bool:
    """A notebook that was stopped runs again only when a limit is raised."""
    was_stopped = any("stopped" in reply for reply in run["replies"])
    return was_stopped and (sandbox.timeout > run["timeout"] or sandbox.memory > run["memory"])


def _check_solution(exercise: Exercise, student: Entry, sandbox: Sandbox) -> None:
    """A broken test or a missing package must not become a class of zeros. This also fills the caches."""
    solved = [part for part in exercise.parts if part.is_code and part.role in ("answer", "written", "free")]
    steps = plan(exercise, {part.id: [Cell("code", part.source)] for part in solved}, student.values)
    replies = sandbox.run(steps, exercise.files, trusted=True)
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
