"""Run every submission against the instructor's tests. Each run is saved as it ends, and never repeated."""

import hashlib
import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from pathlib import Path

import joblib

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, read_json, write_json
from gofkit.course.gradebook import Gradebook, Standing, credit, earned
from gofkit.course.marks import add_rows_to_mark, read_marks
from gofkit.course.plan import plans, shared_names, solution
from gofkit.course.reports import write_reports
from gofkit.course.running.sandbox import Exam, Reply, Sandbox, Step
from gofkit.course.selection import open_gradebook
from gofkit.course.submissions import collect
from gofkit.course.uploads import write_uploads
from gofkit.progress import progress

# Compiled once for the class, since students may check their work with gofkit where the solution doesn't.
WARM_UP = "import gofkit as gk; x = [i**0.5 for i in range(50)]; gk.ceda_test(x).plot(); gk.assess(x).plot()"
COMPILING_SECONDS = 120  # the least that a cell of the solution is allowed


def grade(submissions: Path | None, root: Path, sandbox: Sandbox, jobs: int | None = None) -> list[Gradebook]:
    """Take in `submissions`, if any, run what has not been run, and write the reports again."""
    course = Course.open(root)
    exercises = [Exercise(path) for path in course.sources()]
    if not exercises:
        raise ValueError(f"{root / 'source'} holds no exercise")
    if submissions and root.resolve().is_relative_to(submissions.resolve()):
        raise ValueError(
            f"{submissions} contains the course folder: give the submissions a folder of their own"
        )
    sandbox = replace(sandbox, private=[root, submissions or root], cancelled=threading.Event())
    sandbox.check()
    with course.locked():
        marks = read_marks(course, exercises)
        if submissions:
            collect(submissions, course, exercises)
        books = [open_gradebook(course, e) for e in exercises if (root / "submitted" / e.name).exists()]
        for book in books:
            _run_all(course, book, sandbox, jobs or joblib.cpu_count())
        for book in books:
            book.apply(marks)
            write_uploads(course, book)  # first, because it adds to the notes
            write_reports(course, book)
        add_rows_to_mark(course, books, marks)
    return books


class Run:
    """One student's run, and the file that keeps it."""

    def __init__(self, course: Course, standing: Standing, version: str) -> None:
        assert standing.work
        self.standing, self.exercise = standing, standing.work.exercise
        self.plans = plans(standing.work, standing.data)
        self.key = hashlib.sha256(json.dumps([self.plans, version]).encode()).hexdigest()
        self.path = course.root / "runs" / self.exercise.name / f"{standing.student.filename}.json"
        self.saved = read_json(self.path)

    def is_due(self, sandbox: Sandbox) -> bool:
        """A notebook that was stopped runs again only when a limit is raised."""
        if self.saved.get("key") != self.key:
            return True
        was_stopped = any("stopped" in reply for reply in self.saved["replies"])
        return was_stopped and (
            sandbox.timeout > self.saved["timeout"] or sandbox.memory > self.saved["memory"]
        )

    def execute(self, sandbox: Sandbox, exam: Exam) -> None:
        full, tried = sum(q.points for q in self.exercise.questions if q.role == "test"), []
        for steps in self.plans:
            replies = _replies(sandbox, steps, exam)
            tried.append((earned(self.exercise, steps, replies), replies))
            if tried[-1][0] == full:
                break
        points, replies = best = max(tried, key=lambda attempt: attempt[0])
        self.saved = {
            "key": self.key,
            "timeout": sandbox.timeout,
            "memory": sandbox.memory,
            "plan": tried.index(best),
            "replies": replies,
            "highest": max(self.saved.get("highest", [0, ""]), [points, self.standing.file]),
        }
        write_json(self.path, self.saved)

    def score(self) -> None:
        steps, replies = self.plans[self.saved["plan"]], self.saved["replies"]
        self.standing.score(steps, replies)
        (highest, file), points = self.saved["highest"], earned(self.exercise, steps, replies)
        if points < highest:
            then = "an earlier run of this file" if file == self.standing.file else file
            self.standing.notes.append(f"the automatic mark fell from {highest:g} ({then}) to {points:g}")


def _replies(sandbox: Sandbox, steps: list[Step], exam: Exam) -> list[Reply]:
    """A function that changed a test's data may have changed the right answer. It must pass both ways."""
    replies = sandbox.run(steps, exam)
    if not any(reply.get("changed_arguments") for reply in replies):
        return replies
    pairs = zip(replies, sandbox.run(steps, replace(exam, keep_arguments=True)), strict=True)
    return [min(pair, key=lambda reply: credit(reply, float("inf"))) for pair in pairs]


def _run_all(course: Course, book: Gradebook, sandbox: Sandbox, jobs: int) -> None:
    exercise = book.exercise
    files = [(p.name, p.stat().st_mtime) for p in sorted(exercise.files.rglob("*"))]
    version = json.dumps([files, [part.source for part in exercise.parts if part.is_code]])
    runs = [Run(course, standing, version) for standing in book.standings if standing.work]
    if due := [run for run in runs if run.is_due(sandbox)]:
        uses_gofkit = any("gofkit" in s["source"] for r in due for s in r.plans[0] if s["role"] != "test")
        precedent = check_solution(exercise, due[0].standing, sandbox, WARM_UP if uses_gofkit else "")
        exam = Exam(exercise.files, shared_names(exercise), precedent)
        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(run.execute, sandbox, exam) for run in due]
                for future in progress(as_completed(futures), label=exercise.name, total=len(futures)):
                    future.result()
            except BaseException:
                sandbox.cancelled.set()
                pool.shutdown(cancel_futures=True)
                raise
    for run in runs:
        run.score()


def check_solution(exercise: Exercise, student: Standing, sandbox: Sandbox, warm_up: str = "") -> dict:
    """A broken test or a missing package must not become a class of zeros. Returns the precedent."""
    *steps, report = plans(solution(exercise), student.data)[0]
    steps += [{"part": "", "role": "own", "source": warm_up}, report]
    patient = replace(sandbox, timeout=max(sandbox.timeout, COMPILING_SECONDS))
    replies = patient.run(steps, Exam(exercise.files, shared_names(exercise)))
    tests = {
        step["part"]: reply for step, reply in zip(steps, replies, strict=True) if step["role"] == "test"
    }
    lost = [q.id for q in exercise.questions if q.id in tests and credit(tests[q.id], q.points) != q.points]
    if lost or "precedent" not in replies[-1]:
        faults = [
            f"{step['part']}: {reply.get('stopped') or reply['error']} {reply.get('message', '')}"
            for step, reply in zip(steps, replies, strict=True)
            if reply.keys() & {"stopped", "error"}
        ]
        raise ValueError(
            f"the solution in {exercise.path} does not pass {', '.join(lost)} on the data of "
            f"{student.student.id}, so nothing was graded. {'; '.join(faults[:2])}"
        )
    return replies[-1]["precedent"]
