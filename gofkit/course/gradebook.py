"""Where each student stands: which file counts, its marks and advice, and what deserves a look."""

import builtins
import math
import re

from gofkit.course.exercise import Exercise, Part
from gofkit.course.folder import Course, Received, read_json
from gofkit.course.notebook import Work, lines_of, parse
from gofkit.course.roster import Student
from gofkit.course.running.sandbox import CRASHED, CROWDED, OUT_OF_MEMORY, TIMED_OUT
from gofkit.course.submissions import may_be, words

ADVICE = {
    TIMED_OUT: "ran out of time. Look for a loop that never ends, or for far too many simulations.",
    OUT_OF_MEMORY: "ran out of memory. Look for a huge array, or a list that grows without end.",
    CROWDED: "started too many processes. One is enough for these tasks.",
    CRASHED: "crashed Python. Restart the kernel and run all the cells to see where.",
    "NotImplementedError": "is not written yet: it still raises NotImplementedError.",
    "NameError": "leaves a name undefined. Use the names in the task, then restart and run all the cells.",
}
WRONG = "Your answer did not pass every check. Compare it with the task, and try other inputs."
MISSPELT = r"(?:has no attribute|No module named|keyword argument|name) '([\w.]+)'(?: is not defined)?"


class Standing:
    """One student in one exercise. A mark of None has not been given."""

    def __init__(self, student: Student, exercise: Exercise, data: dict, files: list[Received]) -> None:
        self.student, self.exercise, self.data = student, exercise, data
        # Canvas numbers its uploads, so there the order in which the batches were graded does not matter.
        if all(file.attachment for file in files):
            files.sort(key=lambda file: file.attachment)
        self.files = {file.name: file for file in files}  # oldest first
        self.submissions = {file.submission for file in files}
        self.group = [self]  # all for whom the same copy of the same file counts
        self.lead = self  # the member whose rows in marks.csv count for the whole group
        self.first_lead = self  # who that was, before any member had a later file
        self.marks: dict = {}  # this and the next three are by question
        self.hints: dict = {}
        self.comments: dict = {}
        self.answers: dict = {}  # the cells to be marked by hand
        self.report: dict = {}  # their short results and plots
        self.stops: list = []  # why a cell was stopped, and which
        self.notes: list = []

        # The last notebook counts, unless it attempts at most half as many tasks as another.
        works = {f.name: Work(notebook, exercise) for f in files if (notebook := parse(f.path.read_bytes()))}
        most = max((work.attempts for work in works.values()), default=0)
        worked = [name for name in works if works[name].attempts > most / 2]
        candidates = worked or list(works or self.files)
        self.file = candidates[-1] if candidates else ""
        self.work = works.get(self.file)
        if others := [name for name in self.files if name != self.file]:
            self.notes.append(f"{self.file} counts; also received: {', '.join(others)}")
        if self.work:
            self._find_answers(self.work, works)

    def _find_answers(self, work: Work, works: dict) -> None:
        """A question gets 0 unread only if no file holds any text that could be its answer."""
        for question in self.exercise.having("written", "task"):
            cells = work.written[question.id]
            names = [name for name in works if works[name].written[question.id]]
            if not cells and names:
                cells = works[names[-1]].written[question.id]
                self.notes.append(f'the answer to "{question.title}" is only in {names[-1]}')
            elif not cells and (cells := work.stray_text()):
                self.notes.append(f'the answer to "{question.title}" is misplaced, so other text is shown')
            self.answers[question.id] = cells
            self.marks[question.id] = None
            if not cells and question.role == "written":
                self.marks[question.id] = 0.0
                self.hints[question.id] = "No answer was written."

    @property
    def status(self) -> str:
        if not self.work:
            return "unreadable" if self.file else "missing"
        return self.stops[0][0] if self.stops else "graded"

    @property
    def so_far(self) -> float | None:
        return round(math.fsum(filter(None, self.marks.values())), 4) if self.marks else None

    @property
    def unmarked(self) -> int:
        return list(self.marks.values()).count(None)

    @property
    def total(self) -> float | None:
        """None until every question is marked or, with no notebook, until the instructor enters a mark."""
        return None if self.unmarked else self.so_far

    def score(self, steps: list[dict], replies: list[dict], faulty: list[str]) -> None:
        """Enter a run's marks. `faulty` are the tests that the solution fails on this student's data."""
        parts = {part.id: part for part in self.exercise.parts}
        lines = lines_of(step["source"] for step in steps if step["role"] in ("own", "given"))
        above: list = []  # the replies to the student's cells that lead up to a test
        after_test = False
        for step, reply in zip(steps[:-1], replies, strict=False):
            part = parts.get(step["part"])
            if "stopped" in reply and "skipped" not in reply:
                self.stops.append((reply["stopped"], _whereabouts(step, part)))
            if step["role"] in ("own", "given"):
                above = [reply] if after_test else [*above, reply]
                after_test = False
            elif step["role"] == "test" and part:
                after_test = True
                mark = self.marks[part.id] = credit(reply, part.points)
                if mark < part.points and part.id in faulty:
                    self.marks[part.id] = None
                    self.notes.append(
                        f'your solution also fails "{part.title}" on their data: correct the test, or mark it'
                    )
                elif mark < part.points:
                    self.hints[part.id] = _advice(reply, above, part.hints, lines)
        self.report = replies[-1]
        if "skipped" in self.report:
            self.stops.append((TIMED_OUT, "the rest of the notebook"))

    def rows(self, marks: dict, question: Part) -> list[dict]:
        """The rows of marks.csv that count, in rising order of precedence.

        A row that names a group's file counts only for those who handed that file in. The student's own rows
        come last, except those from a former group.
        """
        former: list = []
        present = []
        for member in dict.fromkeys([self.first_lead, self.lead, self]):
            for row in marks.get((self.exercise.name, member.student.id, question.id), []):
                file = member.files.get(row["file"])
                if not file or not file.group:
                    present += [row] if member in (self.lead, self) else []
                elif file.submission in self.submissions:
                    (present if file.submission in self.lead.submissions else former).append(row)
        return former + present

    def apply(self, marks: dict) -> None:
        """The instructor's marks replace all others. Of several rows for one question, the last counts."""
        for question in self.exercise.questions:
            title = f'"{question.title}"'
            rows = self.rows(marks, question)
            if comments := [row["comment"] for row in rows if row["comment"]]:
                self.comments[question.id] = comments[-1]
            given = [row for row in rows if row["mark"] is not None]
            if not given:
                continue
            mark, file = given[-1]["mark"], given[-1]["file"]
            own = {row["mark"] for row in given if row["student"] == self.student.id}
            if question.role == "test":
                self.notes.append(f"{title} was overridden")
            elif not mark and not file and self.work and question.id not in self.hints:
                self.notes.append(f"the 0 for {title} names no file, and may be from before this one came")
            if len(own) > 1:
                self.notes.append(f"{title} has several marks in marks.csv, and the last counts")
            if given[-1]["student"] == self.student.id and file not in ("", self.file):
                self.notes.append(f"{title} was marked on an earlier file")
            self.marks[question.id] = mark

    def alerts(self) -> list[str]:
        """The notes, and the reason for any mark that is missing or 0 with nobody having read the work."""
        found = [f"{where} was stopped ({why})" for why, where in self.stops[:1]]
        if self.status == "unreadable":
            found.append(f"{self.file} is not a notebook that can be read")
        elif self.work and not self.work.attempts:
            found.append("the notebook has no answers in it")
        elif self.work:
            for question in self.exercise.having("written"):
                if question.id in self.hints and not self.marks[question.id]:
                    found.append(f'no answer was written to "{question.title}"')
            if not self.so_far and not self.comments:
                found.append("the notebook has answers, but has earned nothing")
        return found + self.notes


def open_gradebook(course: Course, exercise: Exercise) -> list[Standing]:
    data = read_json(course.data_file(exercise.name)).get("students", {})
    files = course.received(exercise.name)
    book = {}
    for student in course.students:
        if student.id not in data:
            raise ValueError(f"{student.id} has no data for {exercise.name}: run `gofkit assign` again")
        own = [file for file in files if file.student is student]
        book[student.id] = Standing(student, exercise, data[student.id], own)
    for standing in book.values():
        if not standing.work:
            continue
        file, handed_to = standing.files[standing.file], standing.work.notebook.student
        # A group is led by the member who was handed the notebook, and is graded on that member's data.
        members = [other for other in book.values() if file.submission in other.submissions]
        members.sort(key=lambda member: member.student.id != handed_to)
        standing.group = [m for m in members if m.files[m.file].submission == file.submission]
        standing.first_lead, standing.lead = members[0], standing.group[0]
        if members[0].student.id == handed_to:
            standing.data = data[handed_to]
        elif handed_to:
            standing.notes.append(f"this notebook was handed out to {handed_to[:150]}")
        if file.moodle_name and not file.group and not may_be(words(file.moodle_name), standing.student):
            standing.notes.append(f"this file came from {file.moodle_name}, which is not their name")
    return list(book.values())


def credit(reply: dict, points: float) -> float:
    """As in nbgrader, a test that ends in a number earns that many points."""
    given = reply.get("credit", points)
    return 0.0 if _fault(reply) or math.isnan(given) else min(max(round(given, 4), 0.0), points)


def _fault(reply: dict) -> str:
    """One of a fixed set of words, because a reply's own text could quote a hidden test."""
    word = reply.get("stopped") or reply.get("error", "")
    return word if not word or word in ADVICE or hasattr(builtins, word) else "an error"


def _whereabouts(step: dict, part: Part | None) -> str:
    """A cell as the student can find it."""
    where = "the check" if step["role"] == "test" else "the code"
    if step.get("cell"):
        where += f" in cell {step['cell']}"
    if part and part.section:
        where += f' under "{part.section}"'
    return where


def _advice(reply: dict, above: list[dict], hints: list[str], lines: set[str]) -> str:
    """The student's own errors, in the cells above a test and during it, and then the hint that applies."""
    distinct = dict.fromkeys(filter(None, (_error(each, lines) for each in [*above, reply])))
    errors = "".join(list(distinct)[:3])  # more would mostly follow from the first
    fault = _fault(reply)
    if reply.get("message") in hints:
        return errors + reply["message"]
    if fault in ("", "AssertionError") and not reply.get("line"):
        return (errors + " ".join(hints)) or WRONG
    if fault == "NameError":  # probably because a cell above has failed
        fault = next(filter(None, map(_fault, above)), fault)
    if fault in ADVICE:
        return f"{errors}Your code {ADVICE[fault]}"
    return errors or f"Your code raised {fault}, or its result could not be checked. {''.join(hints[:1])}"


def _error(reply: dict, lines: set[str]) -> str:
    """An error, told only by what the student's notebook holds: its message could quote a hidden input."""
    line, fault = reply.get("line", "").strip(), _fault(reply)
    if line not in lines or fault == "NotImplementedError":
        return ""
    misspelt = re.search(MISSPELT, reply.get("message", ""))
    detail = f" ({misspelt[0]})" if misspelt and misspelt[1] in line else ""
    return f"Your code raised {fault}{detail} in the line `{line}`. "
