"""marks.csv, where the instructor enters marks. Rows are added to its end, and nothing in it is changed.

It is often typed by hand, so a row that could mean two things is refused.
"""

import re
from collections import defaultdict
from pathlib import Path

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course
from gofkit.course.gradebook import Standing
from gofkit.course.roster import read_sheet
from gofkit.files import sheet_text, write

COLUMNS = ["exercise", "student", "question", "mark", "out of", "comment", "file"]
NUMBER = r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?"
QUOTE_IT = 'Write a mark as 2.5, and put "quotes" around a comment that holds a comma or a semicolon'


class MarkSheet:
    """`marks` holds the rows, as dictionaries, by exercise, student and question."""

    def __init__(self, course: Course, exercises: list[Exercise]) -> None:
        self.path = course.root / "marks.csv"
        self.ids = [student.id for student in course.students]
        self.points = {(e.name, question.id): question.points for e in exercises for question in e.questions}
        self.senders: dict = defaultdict(set)  # of each file, by its exercise and either form of its name
        for exercise in exercises:
            files = course.received(exercise.name)
            for file in files:
                ids = {copy.student.id for copy in files if copy.submission == file.submission}
                for name in (file.name, f"{file.student.filename}/{file.name}"):
                    self.senders[exercise.name, name] |= ids
        if not self.path.exists():
            write(self.path, "\ufeff" + sheet_text([COLUMNS]))
        rows, self.delimiter = read_sheet(self.path)
        self.header: list[str] = []
        self.marks: dict = {}
        for number, cells in rows.items():
            try:
                self._read_row(cells)
            except ValueError as error:
                raise ValueError(f"{self.path}, row {number}: {error}") from None
        if not self.header:
            raise ValueError(f"{self.path} must start with the headings {', '.join(COLUMNS)}")

    def _read_row(self, cells: list[str]) -> None:
        # Headings may be in any case or plural, and may come again where two sheets were pasted together.
        names = [cell.casefold().replace("_", " ").removesuffix("s") for cell in cells]
        if {*COLUMNS[:4]} <= {*names}:
            self.header = names
            if twice := [name for name in COLUMNS if names.count(name) > 1]:
                raise ValueError(f"two columns are headed {twice[0]!r}")
            if "comment" not in names and (unknown := {*names} - {*COLUMNS, ""}):
                raise ValueError(f"if {min(unknown)!r} is for students, head it 'comment'")
        elif self.header:
            self._read_mark(cells)
        elif sum(map(bool, cells)) > 3:  # too full to be a title
            raise ValueError(f"this row is not under the headings {', '.join(COLUMNS)}")

    def _read_mark(self, cells: list[str]) -> None:
        typed = dict.fromkeys(COLUMNS, "") | dict(zip(self.header, cells, strict=False))
        row: dict = {column: cell.removeprefix("'") for column, cell in typed.items()}
        exercise, student, question, mark, _, comment, file = (row[column] for column in COLUMNS)
        for cell in cells:
            words = re.split(r"[\"' ]*[,;\t\n][\"' ]*", cell)
            if len(words) > 3 and any({*key} <= {*words} for key in self.points):
                raise ValueError("a cell holds a whole row. Look for a stray quotation mark or separator")
        if any(cells[len(self.header) :]) or row.get(""):
            raise ValueError(f"there are more cells than headings. {QUOTE_IT}")
        if file and not re.match(r"(.+/)?\d{4}_", file):
            raise ValueError(f"{file!r} is not the name of a file that was received. {QUOTE_IT}")

        ids = self._students(typed["student"], exercise, file)
        most = self.points.get((exercise, question))
        if len(ids) != 1 or most is None:
            if not mark and not comment:
                return
            if not ids:
                raise ValueError(f"there is no such student as {student!r}")
            if most is None:
                raise ValueError(f"there is no such question as {question!r} in {exercise!r}")
            raise ValueError(f"a spreadsheet drops leading zeros, so write '{ids[0]} or '{ids[1]}")

        # In a row that stops short, the 5 of 2,5 lands in the next column and nothing overflows.
        following = [*self.header, ""][self.header.index("mark") + 1]
        spilt = row.get(following, "")
        is_out_of = following == "out of" and spilt == f"{most:g}" != comment
        if self.delimiter == "," and not file and mark.isdigit() and spilt.isdigit() and not is_out_of:
            raise ValueError(f"the mark could be {mark} or {mark},{spilt}, out of {most:g}. {QUOTE_IT}")
        value = float(mark.replace(",", ".")) if re.fullmatch(NUMBER, mark) else None
        if mark and (value is None or value > most):
            raise ValueError(f"the mark is {mark!r}, and must be a number from 0 to {most:g}")
        row.update(student=ids[0], mark=value, file=Path(file).name)
        self.marks.setdefault((exercise, ids[0], question), []).append(row)

    def _students(self, cell: str, exercise: str, file: str) -> list[str]:
        """The ids that a row can mean. An apostrophe or a leading zero shows that no zeros were dropped."""
        student = cell.removeprefix("'")
        ids = [student] if cell.startswith(("'", "0")) and student in self.ids else self._alike(student)
        senders = self.senders[exercise, file]
        if ids and senders and senders.isdisjoint(ids):
            raise ValueError(
                f"{student} never sent {file}, which is from {min(senders)}. If one column was sorted "
                "without the others, undo that. If the row is right, empty its file cell"
            )
        return [id for id in ids if id in senders] or ids

    def _alike(self, text: str) -> list[str]:
        """The ids that a cell can mean, since a spreadsheet saves 00123 as 123."""
        return [id for id in self.ids if text and id.casefold().lstrip("0") == text.casefold().lstrip("0")]

    def add_rows(self, book: list[Standing]) -> None:
        """Add an empty row for each answer that waits for a mark and has no row yet."""
        exercise = book[0].exercise
        new = {}
        for question in exercise.questions:
            for standing in book:
                if standing.marks.get(question.id, 0) is None and not standing.rows(self.marks, question):
                    lead = standing.lead
                    id = lead.student.id
                    file = f"{lead.student.filename}/{lead.file}"  # so that a mix-up of rows shows
                    id = f"'{id}" if len(self._alike(id)) > 1 else id
                    cells = [exercise.name, id, question.id, "", question.points, "", file]
                    row = dict(zip(COLUMNS, cells, strict=True))
                    new[id, question] = [row.get(column, "") for column in self.header]
        if new:
            rows = sheet_text(new.values(), self.delimiter).encode()
            write(self.path, self.path.read_bytes().rstrip(b"\r\n") + b"\r\n" + rows)
