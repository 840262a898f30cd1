"""The class list as Canvas, Moodle or a plain file gives it, and the marks as each takes them back."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from gofkit.course.sheets import read_sheet

CANVAS_COLUMNS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
TITLE_ROWS = 10
ID_HEADING = re.compile(r"(student|user|net|login)?[ _]?(ids?|number)|students?|username|login|e-?mail")


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""
    canvas: list[str] = field(default_factory=list, hash=False)  # the student's cells under CANVAS_COLUMNS

    @property
    def filename(self) -> str:
        """The id, with whatever a file name cannot hold percent-encoded."""
        return re.sub(r"^\.", "%2E", re.sub(r"[^\w@+. -]", lambda found: quote(found[0], safe=""), self.id))


def read_roster(path: Path) -> tuple[str, list[Student]]:
    """The platform ("canvas", "moodle" or "plain") and the students."""
    rows, _ = read_sheet(path)
    if not rows:
        raise ValueError(f"{path} lists no students")
    rows = _without_titles(rows)
    header = [cell.casefold() for cell in rows[0]]
    records = [dict(zip(header, row, strict=False)) for row in rows[1:]]
    if {"id", "section"} <= set(header) and header[0] in ("student", "lastname"):
        platform, students = "canvas", _canvas_students(records)
    elif "email address" in header:
        platform, students = "moodle", [Student(row.get("email address", ""), _name(row)) for row in records]
    elif columns := sorted(filter(ID_HEADING.fullmatch, header), key=lambda heading: "id" not in heading):
        platform, students = "plain", [Student(row.get(columns[0], ""), _name(row)) for row in records]
    elif not any(cell for row in rows for cell in row[1:]):
        platform, students = "plain", [Student(row[0]) for row in rows]
    else:
        raise ValueError(f"{path} has several columns, and none is headed 'id' or 'Email address'")

    if not students:
        raise ValueError(f"{path} lists no students")
    unique: dict[str, Student] = {}
    for student in students:
        if not student.id or len(student.filename.encode()) > 150:
            raise ValueError(f"{path}: {student.name or 'a student'} needs an id of 1 to 150 characters")
        if unique.setdefault(student.id.casefold(), student) != student:
            raise ValueError(f"{path}: two students have the id {student.id!r}")
    return platform, list(unique.values())


def _without_titles(rows: list[list[str]]) -> list[list[str]]:
    """From the headings on. Under bare ids, or under a row as full as its own, "student" is data."""
    for i, row in enumerate(rows[:TITLE_ROWS]):
        if any(cell == "email address" or ID_HEADING.fullmatch(cell) for cell in map(str.casefold, row)):
            under_ids = any(re.fullmatch(r"[\w@.+-]+", above[0]) for above in rows[:i])
            under_table = any(all(above[: len(row)]) and len(above) >= len(row) for above in rows[:i])
            return rows if (under_table if any(row[1:]) else under_ids) else rows[i:]
    return rows


def _name(row: dict[str, str]) -> str:
    parts = ("first name", "firstname", "last name", "lastname", "surname")
    whole = row.get("full name") or row.get("name") or row.get("student")
    return whole or " ".join(row[part] for part in parts if row.get(part))


def _canvas_students(records: list[dict[str, str]]) -> list[Student]:
    """The rows of points possible and of posting policies have no ID. Student View adds a test student."""
    return [
        Student(row["id"], _name(row), [_name(row), *(row.get(c.casefold(), "") for c in CANVAS_COLUMNS[1:])])
        for row in records
        if row.get("id") and _name(row) not in ("Student, Test", "Test Student")
    ]


def upload_rows(
    platform: str, title: str, points: float, totals: list[tuple[Student, float | None]]
) -> list[list[object]]:
    """One assignment's marks, laid out for the platform's gradebook import."""
    if platform == "canvas":
        top: list[list[object]] = [[*CANVAS_COLUMNS, title], ["Points Possible", "", "", "", "", points]]
        return top + [[*student.canvas, total] for student, total in totals]
    top = [["Email address" if platform == "moodle" else "id", title]]
    return top + [[student.id, total] for student, total in totals]
