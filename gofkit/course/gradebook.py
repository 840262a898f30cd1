"""Marks: from the replies of a run, from the written answers, and from the instructor."""

import builtins
import math
from dataclasses import dataclass, field

from gofkit.course.data import Values
from gofkit.course.exercise import Exercise, Part
from gofkit.course.notebook import Cell
from gofkit.course.roster import Student
from gofkit.course.sandbox import CRASHED, OUT_OF_MEMORY, TIMED_OUT, Reply, Step

ADVICE = {
    TIMED_OUT: "ran out of time. Look for a loop that never ends, or for far too many simulations.",
    OUT_OF_MEMORY: "ran out of memory. Look for a huge array, or a list that grows without end.",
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
class Entry:
    """One student's standing in one exercise. A mark of None has not been given."""

    student: Student
    values: Values
    file: str = ""
    work: dict[str, list[Cell]] | None = None
    stopped: str = ""
    marks: dict[str, float | None] = field(default_factory=dict)
    hints: dict[str, str] = field(default_factory=dict)
    comments: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.work is None:
            return "unreadable" if self.file else "missing"
        return self.stopped or "graded"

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

    def answer(self, question: Part) -> str:
        """The text for a question marked by hand, with the cells added beneath it."""
        cells = (self.work or {}).get(question.id, [])
        return "\n\n".join(c.source for c in cells if c.source.split() != question.released.split()).strip()

    def score(self, exercise: Exercise, steps: list[Step], replies: list[Reply]) -> None:
        tests = {}
        earlier, after_test = "", False  # the first fault in the student's cells that lead up to a test
        for step, reply in zip(steps, replies, strict=True):
            if reply.get("stopped") in (TIMED_OUT, OUT_OF_MEMORY, CRASHED):
                self.stopped = self.stopped or reply["stopped"]
            if step["role"] == "test":
                tests[step["part"]], after_test = (reply, earlier), True
            else:
                earlier, after_test = ("" if after_test else earlier) or _fault(reply), False
        for question in exercise.questions:
            if question.role == "test":
                reply, earlier = tests[question.id]
                self.marks[question.id] = mark = _credit(reply, question.points)
                if mark < question.points:
                    self.hints[question.id] = _hint(reply, earlier, exercise.hints[question.id])
            elif question.role == "task" or self.answer(question):
                self.marks[question.id] = None
            else:
                self.marks[question.id], self.hints[question.id] = 0.0, "No answer was written."


def _credit(reply: Reply, points: float) -> float:
    """As in nbgrader, a test that ends in a number earns that many points."""
    credit = reply.get("credit", points)
    if _fault(reply) or not isinstance(credit, float) or math.isnan(credit):
        return 0.0
    return round(min(max(credit, 0.0), points), 4)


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
    entries: list[Entry]

    def apply(self, marks: Marks) -> None:
        """The instructor's marks replace all others. Of several for one question, the last counts."""
        for entry in self.entries:
            for question in self.exercise.questions:
                rows = marks.get((self.exercise.name, entry.student.id, question.id), [])
                if comments := [row.comment for row in rows if row.comment]:
                    entry.comments[question.id] = comments[-1]
                if not (given := [row for row in rows if row.value is not None]):
                    continue
                if question.role == "test":
                    entry.notes.append(f"{question.id} was overridden")
                if given[-1].file not in ("", entry.file):
                    entry.notes.append(f"{question.id} was marked on an earlier file")
                entry.marks[question.id] = given[-1].value
