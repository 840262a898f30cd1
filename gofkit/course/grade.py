"""Run every submission against the instructor's tests. Each run is saved as it ends, and never repeated."""

import json
import math
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import joblib

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, digest, read_json, write_json
from gofkit.course.gradebook import Standing, credit, open_gradebook
from gofkit.course.marks import MarkSheet
from gofkit.course.notebook import plans, read_by_solution, solution_steps
from gofkit.course.reports import write_reports
from gofkit.course.running.sandbox import Sandbox, Setup
from gofkit.course.submissions import collect
from gofkit.progress import progress

# Compiled once for the class, since students may check their work with gofkit where the solution doesn't.
WARM_UP = "import gofkit as gk; x = [i**0.5 for i in range(50)]; gk.ceda_test(x).plot(); gk.assess(x).plot()"
COMPILING_SECONDS = 120  # the least that a cell of the solution is allowed, since it fills the caches
TRIES = 10  # students' data to try the solution on. If it fails on half of all, 1 class in 1,000 is stopped.


def grade(submissions: Path | None, root: Path, sandbox: Sandbox, jobs: int | None = None) -> list[list]:
    """Take in `submissions`, run what has not been run, and write the reports. Returns the gradebooks."""
    course = Course.open(root)
    exercises = list(map(Exercise, course.sources()))
    if not exercises:
        raise ValueError(f"{root}/source holds no exercise")
    if submissions and root.resolve().is_relative_to(submissions.resolve()):
        raise ValueError(f"{submissions} contains the course: give the submissions a folder of their own")
    sandbox = replace(sandbox, private=[root, submissions or root], cancelled=threading.Event())
    sandbox.check()
    import fcntl  # after that check, because Windows has none

    with open(root / ".lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"another `gofkit grade` is at work on {root}: let it finish") from None
        if submissions:
            collect(submissions, course, exercises)
        sheet = MarkSheet(course, exercises)
        books = [open_gradebook(course, e) for e in exercises if (root / "submitted" / e.name).exists()]
        for book in books:
            _run_all(root, book, sandbox, jobs or joblib.cpu_count())
        for book in books:
            for standing in book:
                standing.apply(sheet.marks)
            write_reports(course, book)
            sheet.add_rows(book)
    return books


class Run:
    """One student's run, and the file that keeps it."""

    def __init__(self, root: Path, standing: Standing, version: str) -> None:
        assert standing.work
        self.standing, self.exercise = standing, standing.exercise
        self.plans = plans(standing.work, standing.data)
        self.key = digest(json.dumps([self.plans, version]).encode())
        self.path = root / f"runs/{self.exercise.name}/{standing.student.filename}.json"
        self.saved = read_json(self.path)

    def is_due(self, sandbox: Sandbox) -> bool:
        """A notebook that was stopped runs again only when a limit is raised."""
        saved = self.saved
        return saved.get("key") != self.key or (
            any("stopped" in reply for reply in saved["replies"])
            and (sandbox.timeout > saved["timeout"] or sandbox.memory > saved["memory"])
        )

    def execute(self, sandbox: Sandbox, setup: Setup) -> None:
        tried: list = []
        for steps in self.plans:
            replies = sandbox.run(steps, setup)
            # A function that changed a test's data may have changed the right answer. It must pass both ways.
            if any("changed_arguments" in reply for reply in replies):
                pairs = zip(replies, sandbox.run(steps, replace(setup, keep_arguments=True)), strict=True)
                replies = [min(pair, key=lambda reply: credit(reply, math.inf)) for pair in pairs]
            tried.append({"plan": len(tried), "replies": replies})
            if not _failed(self.exercise, steps, replies):
                break
        best = max(tried, key=self._points)
        highest = max(self.saved.get("highest", [0, ""]), [self._points(best), self.standing.file])
        self.saved = best | {"key": self.key, "timeout": sandbox.timeout, "memory": sandbox.memory}
        self.save(highest=highest)

    def save(self, **entries: object) -> None:
        self.saved |= entries
        write_json(self.path, self.saved)

    def failed(self) -> list[str]:
        return _failed(self.exercise, self.plans[self.saved["plan"]], self.saved["replies"])

    def is_in_doubt(self) -> bool:
        """Whether it lost marks on personal data, on which the solution has not been tried yet."""
        return "faulty" not in self.saved and bool(self.standing.data and self.failed())

    def score(self) -> None:
        saved, standing = self.saved, self.standing
        standing.score(self.plans[saved["plan"]], saved["replies"], saved.get("faulty", []))
        (highest, file), points = saved["highest"], self._points(saved)
        if points < highest:
            then = "an earlier run of this file" if file == standing.file else file
            standing.notes.append(f"the automatic mark fell from {highest:g} ({then}) to {points:g}")

    def _points(self, run: dict) -> float:
        return sum(_marks(self.exercise, self.plans[run["plan"]], run["replies"]).values())


def _marks(exercise: Exercise, steps: list, replies: list) -> dict:
    """The mark that each test gave."""
    pairs = zip(steps, replies, strict=True)
    tests = {step["part"]: reply for step, reply in pairs if step["role"] == "test"}
    return {test: credit(tests[test.id], test.points) for test in exercise.parts if test.id in tests}


def _failed(exercise: Exercise, steps: list, replies: list) -> list[str]:
    return [test.id for test, mark in _marks(exercise, steps, replies).items() if mark < test.points]


def _run_all(root: Path, book: list[Standing], sandbox: Sandbox, jobs: int) -> None:
    exercise = book[0].exercise

    def in_parallel(function: Callable, items: list) -> None:
        with ThreadPoolExecutor(jobs) as pool:
            try:
                list(progress(pool.map(function, items), label=exercise.name, total=len(items)))
            except BaseException:
                sandbox.cancelled.set()
                raise

    files = [(path.name, path.stat().st_mtime) for path in sorted(exercise.files.rglob("*"))]
    version = json.dumps([files, [part.source for part in exercise.parts if part.is_code]])
    runs = [Run(root, standing, version) for standing in book if standing.work]
    due = [run for run in runs if run.is_due(sandbox)]
    if due or any(map(Run.is_in_doubt, runs)):
        uses_gofkit = any("gofkit" in s["source"] for run in due for s in run.plans[0] if s["role"] != "test")
        setup = check_solution(book, sandbox, WARM_UP if uses_gofkit else "")
        in_parallel(lambda run: run.execute(sandbox, setup), due)
        doubtful = list(filter(Run.is_in_doubt, runs))
        in_parallel(lambda job: find_faulty_tests(doubtful[job::jobs], sandbox, setup), [*range(jobs)])
    for run in runs:
        run.score()


def check_solution(book: list[Standing], sandbox: Sandbox, warm_up: str) -> Setup:
    """A broken test or a missing package must not become a class of zeros."""
    exercise, tried = book[0].exercise, book[: TRIES if book[0].data else 1]
    setup = Setup(exercise.files, read_by_solution(exercise))
    patient = replace(sandbox, timeout=max(sandbox.timeout, COMPILING_SECONDS))
    for standing in tried:
        steps = solution_steps(exercise, standing.data)
        steps.insert(-1, {"part": "", "role": "own", "source": warm_up})
        replies = patient.run(steps, setup)
        if not (lost := _failed(exercise, steps, replies)) and "allowed" in replies[-1]:
            return replace(setup, baseline=replies[-1])
    faults = [
        f"{step['part']}: {fault} {reply.get('message', '')}"
        for step, reply in zip(steps, replies, strict=True)
        if (fault := reply.get("stopped") or reply.get("error"))
    ]
    raise ValueError(
        f"the solution in {exercise.path} does not pass {', '.join(lost)} on the data of "
        f"{', '.join(s.student.id for s in tried)}, so nothing was graded. {'; '.join(faults[:2])}"
    )


def find_faulty_tests(runs: list[Run], sandbox: Sandbox, setup: Setup) -> None:
    """Save with each run the tests that the solution itself fails on that student's data.

    Starting Python is most of the cost, so one pair of processes serves them all. If anything goes wrong
    there for a student, it is tried again in a pair of its own.
    """
    each = {}
    for run in runs:
        steps = each[run] = solution_steps(run.exercise, run.standing.data)
        while steps[-1]["part"] not in run.failed() or steps[-1]["role"] != "test":
            steps.pop()  # nothing below the student's last failed test matters
    all_replies = iter(sandbox.run(sum(each.values(), []), setup) if runs else [])
    for run, steps in each.items():
        replies = [next(all_replies) for _ in steps]
        if runs[1:] and (_failed(run.exercise, steps, replies) or any("error" in reply for reply in replies)):
            replies = sandbox.run(steps, setup)
        run.save(faulty=_failed(run.exercise, steps, replies))
