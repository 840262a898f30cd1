"""marks.csv, where the instructor enters marks. Rows are added to its end, and nothing in it is changed."""

import math

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course
from gofkit.course.gradebook import Gradebook, Mark, Marks
from gofkit.course.sheets import read_sheet
from gofkit.files import sheet_text, write

COLUMNS = ["exercise", "student", "question", "mark", "out of", "comment", "file"]


def read_marks(course: Course, exercises: list[Exercise]) -> Marks:
    path = course.root / "marks.csv"
    if not path.exists():
        return {}
    rows, _ = read_sheet(path)
    if not rows or not set(COLUMNS[:4]) <= set(rows[0]):
        raise ValueError(f"{path} must start with the headings {', '.join(COLUMNS)}")
    points = {(exercise.name, q.id): q.points for exercise in exercises for q in exercise.questions}
    marks: Marks = {}
    for cells in rows[1:]:
        row = dict.fromkeys(COLUMNS, "") | {
            k: v.removeprefix("'") for k, v in zip(rows[0], cells, strict=False)
        }
        where = f"{path}, in the row for {row['student']}, {row['exercise']}, {row['question']}"
        student, most = _student_id(course, row["student"]), points.get((row["exercise"], row["question"]))
        if student is None or most is None:
            if not (row["mark"] or row["comment"]):
                continue
            raise ValueError(f"{where}: there is no such {'question' if student else 'student'}")
        try:
            value = float(row["mark"].replace(",", ".")) if row["mark"] else None
        except ValueError:
            value = math.nan
        if value is not None and not 0 <= value <= most:
            raise ValueError(f"{where}: the mark is {row['mark']!r}, and must be from 0 to {most:g}")
        mark = Mark(value, row["comment"], row["file"])
        marks.setdefault((row["exercise"], student, row["question"]), []).append(mark)
    return marks


def _student_id(course: Course, text: str) -> str | None:
    """A spreadsheet saves 00123 as 123."""
    ids = [s.id for s in course.students if s.id.casefold().lstrip("0") == text.casefold().lstrip("0")]
    return text if text in ids else ids[0] if len(ids) == 1 else None


def add_rows_to_mark(course: Course, books: list[Gradebook], marks: Marks) -> None:
    """Add an empty row for each answer that waits for a mark and has no row yet."""
    path = course.root / "marks.csv"
    if not path.exists():
        write(path, "\ufeff" + sheet_text([COLUMNS]))
    new = [
        dict(
            zip(
                COLUMNS,
                [book.exercise.name, entry.student.id, q.id, "", q.points, "", entry.file],
                strict=True,
            )
        )
        for book in books
        for q in book.exercise.questions
        for entry in book.entries
        if entry.marks.get(q.id, 0) is None and (book.exercise.name, entry.student.id, q.id) not in marks
    ]
    if new:
        (header, *_), delimiter = read_sheet(path)
        rows = sheet_text(([row.get(column, "") for column in header] for row in new), delimiter)
        write(path, path.read_bytes().rstrip(b"\r\n") + b"\r\n" + rows.encode())
