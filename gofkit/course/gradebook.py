"""Marks: from the replies of a run, from the written answers, and from the instructor."""

import builtins
import math
from dataclasses import dataclass, field

from gofkit.course.data import Values
from gofkit.course.exercise import Exercise, Part
from gofkit.course.notebook import Cell, Work
from gofkit.course.roster import Student
from gofkit.course.running.sandbox import CRASHED, CROWDED, OUT_OF_MEMORY, TIMED_OUT, Reply, Step

ADVICE = {
    TIMED_OUT: "ran out of time. Look for a loop that never ends, or for far too many simulations.",
    OUT_OF_MEMORY: "ran out of memory. Look for a huge array, or a list that grows without end.",
    CROWDED: "started too many processes. One is enough for these tasks.",
    CRASHED: "crashed Python. Restart the kernel and run all the cells to see where.",
    "NotImplementedError": "is not written yet: it still raises NotImplementedError.",
    "NameError": "leaves a name undefined. Use the names in the task, then restart and run all the cells.",
}


@dataclass(frozen=True)
class Mark:
    """A row of marks.csv."""

    value: float | None
    comment: str
    file: str


Marks = dict[tuple[str, str, str], list[Mark]]  # by exercise, student and question


@dataclass
class Standing:
    """Where one student stands in one exercise. A mark of None has not been given."""

    student: Student
    data: Values
    received: list[str] = field(default_factory=list)  # the names of all their files, oldest first
    file: str = ""  # the one that counts
    work: Work | None = None
    group: list[str] = field(default_factory=list)  # the ids of all whom this file marks, if it is a group's
    marked_with: str = ""  # the member of the group whose rows in marks.csv count for this student too
    answers: dict[str, list[Cell]] = field(default_factory=dict)  # to the questions marked by hand
    results: dict[str, str] = field(default_factory=dict)  # their variables that have short values
    stops: list[tuple[str, str]] = field(default_factory=list)  # why a cell was stopped, and which
    marks: dict[str, float | None] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # whatever deserves the instructor's look

    @property
    def status(self) -> str:
        if self.work is None:
            return "unreadable" if self.file else "missing"
        return self.stops[0][0] if self.stops else "graded"

    @property
    def so_far(self) -> float:
        return round(math.fsum(mark or 0 for mark in self.marks.values()), 4)

    @property
    def unmarked(self) -> int:
        return 0 if self.work is None else list(self.marks.values()).count(None)

    @property
    def total(self) -> float | None:
        """None until every question is marked or, with no notebook, until the instructor enters a mark."""
        return None if self.unmarked or not self.marks else self.so_far

    def score(self, steps: list[Step], replies: list[Reply]) -> None:
        assert self.work
        exercise, tests = self.work.exercise, {}
        earlier, after_test = "", False  # the first fault in the student's cells that lead up to a test
        for step, reply in zip(steps, replies, strict=True):
            if "stopped" in reply and "skipped" not in reply:
                self.stops.append((reply["stopped"], _whereabouts(step, exercise)))
            if step["role"] == "test":
                tests[step["part"]], after_test = (reply, earlier), True
            elif step["role"] in ("own", "given"):
                earlier, after_test = ("" if after_test else earlier) or _fault(reply), False
        if "skipped" in replies[-1]:
            self.stops.append((TIMED_OUT, "the rest of the notebook"))
        self.results = replies[-1].get("values", {})
        for question in exercise.questions:
            if question.role == "test":
                reply, earlier = tests[question.id]
                self.marks[question.id] = mark = credit(reply, question.points)
                if mark < question.points:
                    self.hints[question.id] = _hint(reply, earlier, exercise.hints[question.id])
            elif question.role == "task" or self.answers[question.id]:
                self.marks[question.id] = None
            else:
                self.marks[question.id], self.hints[question.id] = 0.0, "No answer was written."

    def alerts(self) -> list[str]:
        """The notes, and the reason for any mark that is missing or 0 with nobody having read the work."""
        found = [f"{where} was stopped ({why})" for why, where in self.stops[:1]]
        if self.status == "unreadable":
            found.append(f"{self.file} is not a notebook that can be read")
        elif self.work and not self.work.attempts:
            found.append("the notebook has no answers in it")
        elif self.work and (blank := [q for q in self.answers if q in self.hints and not self.marks[q]]):
            found.append(f"no answer was written to {', '.join(blank)}")
        if self.work and self.work.attempts and self.marks and not self.so_far and not self.comments:
            found.append("the notebook has answers, but has earned nothing")
        return found + self.notes


def _whereabouts(step: Step, exercise: Exercise) -> str:
    """A cell as the student can find it. Only their own code is quoted."""
    where = "the check" if step["role"] == "test" else "the code"
    where += f" in cell {step['cell']}" if step.get("cell") else ""
    where += f' under "{section}"' if (section := exercise.sections.get(step["part"])) else ""
    lines = [line.strip() for line in step["source"].splitlines() if line.strip()[:1] not in "#"]
    return f'{where} that begins "{lines[0][:60]}"' if step["role"] == "own" and lines else where


def earned(exercise: Exercise, steps: list[Step], replies: list[Reply]) -> float:
    points = {question.id: question.points for question in exercise.questions}
    pairs = zip(steps, replies, strict=True)
    return sum(credit(reply, points[step["part"]]) for step, reply in pairs if step["role"] == "test")


def credit(reply: Reply, points: float) -> float:
    """As in nbgrader, a test that ends in a number earns that many points."""
    given = reply.get("credit", points)
    return 0.0 if _fault(reply) or math.isnan(given) else min(max(round(given, 4), 0.0), points)


def _fault(reply: Reply) -> str:
    """One of a fixed set of words, because a reply's own text could quote a hidden test."""
    if not reply.keys() & {"stopped", "error"}:
        return ""
    word = str(reply.get("stopped") or reply.get("error"))
    return word if word in ADVICE or hasattr(builtins, word) else "an error"


def _hint(reply: Reply, earlier: str, hints: list[str]) -> str:
    fault = _fault(reply)
    if reply.get("message") in hints:
        return reply["message"]
    if fault in ("", "AssertionError"):
        general = "Your answer did not pass every check. Compare it with the task, and try other inputs."
        return " ".join(hints) or general
    fault = earlier if earlier and fault == "NameError" else fault
    if fault in ADVICE:
        return f"Your code {ADVICE[fault]}"
    return " ".join([f"Your code raised {fault}, or its result could not be checked.", *hints[:1]])


@dataclass
class Gradebook:
    exercise: Exercise
    standings: list[Standing]

    def apply(self, marks: Marks) -> None:
        """The instructor's marks replace all others."""
        for standing in self.standings:
            for question in self.exercise.questions:
                groups = marks.get((self.exercise.name, standing.marked_with, question.id), [])
                own = marks.get((self.exercise.name, standing.student.id, question.id), [])
                _apply_rows(standing, question, groups, own)


def _apply_rows(standing: Standing, question: Part, groups: list[Mark], own: list[Mark]) -> None:
    """Of several rows for one question, the last counts, and the student's own come after their group's."""
    if comments := [row.comment for row in groups + own if row.comment]:
        standing.comments[question.id] = comments[-1]
    if not (given := [row for row in groups + own if row.value is not None]):
        return
    last = given[-1]
    standing.marks[question.id] = last.value
    if question.role == "test":
        standing.notes.append(f"{question.id} was overridden")
    elif last.value == 0 and not last.file and standing.work and question.id not in standing.hints:
        standing.notes.append(f"the 0 for {question.id} names no file, and may be from before this one came")
    if len({row.value for row in own} - {None}) > 1:
        standing.notes.append(f"{question.id} has several marks in marks.csv, and the last counts")
    if last in own and last.file not in ("", standing.file):
        standing.notes.append(f"{question.id} was marked on an earlier file")
