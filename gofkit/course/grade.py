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
            for standing in book:
                standing.apply(sheet.marks)
            write_reports(course, book)
            sheet.add_rows(book)
    return books


class Outcome:
    """The points that the tests gave in one pass through a notebook, and the ids of those that failed."""

    def __init__(self, exercise: Exercise, steps: list, replies: list) -> None:
        tests = {test.id: test.points for test in exercise.having("test")}
        pairs = zip(steps, replies, strict=True)
        marks = {s["part"]: credit(reply, tests[s["part"]]) for s, reply in pairs if s["role"] == "test"}
        self.points = sum(marks.values())
        self.failed = [test for test in marks if marks[test] < tests[test]]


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
        """Try each order of the cells until one passes every test, and keep the best."""
        best: dict = {}
        most = -1.0
        for plan, steps in enumerate(self.plans):
            replies = sandbox.run(steps, setup)
            # A function that changed a test's data may have changed the right answer. It must pass both ways.
            if any("changed_arguments" in reply for reply in replies):
                pairs = zip(replies, sandbox.run(steps, replace(setup, keep_arguments=True)), strict=True)
                replies = [min(pair, key=lambda reply: credit(reply, math.inf)) for pair in pairs]
            outcome = Outcome(self.exercise, steps, replies)
            if outcome.points > most:
                most = outcome.points
                best = {"plan": plan, "replies": replies}
            if not outcome.failed:
                break
        best["highest"] = max(self.saved.get("highest", [0, ""]), [most, self.standing.file])
        self.saved = best | {"key": self.key, "timeout": sandbox.timeout, "memory": sandbox.memory}
        write_json(self.path, self.saved)

    def outcome(self) -> Outcome:
        return Outcome(self.exercise, self.plans[self.saved["plan"]], self.saved["replies"])

    def is_in_doubt(self) -> bool:
        """Whether it lost marks on personal data, on which the solution has not been tried yet."""
        return "faulty" not in self.saved and bool(self.standing.data and self.outcome().failed)

    def score(self) -> None:
        saved = self.saved
        self.standing.score(self.plans[saved["plan"]], saved["replies"], saved.get("faulty", []))
        highest, file = saved["highest"]
        if (points := self.outcome().points) < highest:
            self.standing.notes.append(f"the automatic mark fell from {highest:g} ({file}) to {points:g}")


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
    exercise = book[0].exercise
    setup = Setup(exercise.files, read_by_solution(exercise))
    patient = replace(sandbox, timeout=max(sandbox.timeout, COMPILING_SECONDS))
    for standing in book[: TRIES if book[0].data else 1]:
        steps = solution_steps(exercise, standing.data)
        steps.insert(-1, {"part": "", "role": "own", "source": warm_up})
        replies = patient.run(steps, setup)
        lost = Outcome(exercise, steps, replies).failed
        if not lost and "allowed" in replies[-1]:
            return replace(setup, baseline=replies[-1])
    faults = [
        f"{step['part']}: {fault} {reply.get('message', '')}"
        for step, reply in zip(steps, replies, strict=True)
        if (fault := reply.get("stopped") or reply.get("error"))
    ]
    raise ValueError(
        f"the solution in {exercise.path} does not pass {', '.join(lost)}, so this exercise was not graded. "
        f"On the data of {standing.student.id}: {'; '.join(faults[:2])}"
    )


def find_faulty_tests(runs: list[Run], sandbox: Sandbox, setup: Setup) -> None:
    """Save with each run the tests that the solution itself fails on that student's data.

    Starting Python is most of the cost, so one pair of processes serves them all. If anything goes wrong
    there for a student, it is tried again in a pair of its own.
    """
    each = {}
    for run in runs:
        steps = each[run] = solution_steps(run.exercise, run.standing.data)
        while steps[-1]["part"] not in run.outcome().failed or steps[-1]["role"] != "test":
            steps.pop()  # nothing below the student's last failed test matters
    all_replies = iter(sandbox.run(sum(each.values(), []), setup) if runs else [])
    for run, steps in each.items():
        replies = [next(all_replies) for _ in steps]
        faulty = Outcome(run.exercise, steps, replies).failed
        if faulty or any("error" in reply for reply in replies):
            faulty = Outcome(run.exercise, steps, sandbox.run(steps, setup)).failed
        run.saved["faulty"] = faulty
        write_json(run.path, run.saved)
