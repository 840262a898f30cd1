"""The class list as Canvas, Moodle or a plain file gives it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gofkit.course.sheets import TITLE_ROWS, read_sheet

CANVAS_COLUMNS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
ID_HEADING = re.compile(r"(student|user|net|login)?[ _]?(ids?|number)|students?|username|login|e-?mail")
PARTICIPANT = re.compile(r"Participant ?(\d+)")


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""
    canvas: list[str] = field(default_factory=list, hash=False)  # the student's cells under CANVAS_COLUMNS
    participant: str = ""  # their number in the Moodle assignment whose worksheet was the roster
    group: str = ""

    @property
    def filename(self) -> str:
        """The id, with whatever a file name cannot hold percent-encoded."""
        return re.sub(r"^\.", "%2E", re.sub(r"[^\w@+. -]", lambda found: quote(found[0], safe=""), self.id))


def read_roster(path: Path) -> tuple[str, list[Student]]:
    """The platform ("canvas", "moodle" or "plain") and the students."""
    rows = list(read_sheet(path, _is_heading)[0].values())
    if not rows:
        raise ValueError(f"{path} lists no students")
    rows = _without_titles(rows)
    header = [cell.casefold() for cell in rows[0]]
    records = [dict(zip(header, row, strict=False)) for row in rows[1:]]
    if any("\n" in cell for row in records for key, cell in row.items() if _is_heading(key)):
        raise ValueError(f"{path}: an id or a name runs over several lines. Look for a stray quotation mark")
    if {"id", "section"} <= set(header) and (
        header[0] in ("student", "lastname") or "sis login id" in header
    ):
        platform, students = "canvas", _canvas_students(records)
    elif "email address" in header or any(PARTICIPANT.fullmatch(r.get("identifier", "")) for r in records):
        platform, students = "moodle", list(map(_moodle_student, records))
    elif columns := sorted(filter(ID_HEADING.fullmatch, header), key=lambda heading: "id" not in heading):
        platform, students = "plain", [_student(row.get(columns[0], ""), row) for row in records]
    elif not any(cell for row in rows for cell in row[1:]) and not all(":" in row[0] for row in rows):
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


def _is_heading(cell: str) -> bool:
    return _names_ids(cell) or cell.casefold() in ("name", "full name", "first name", "last name", "surname")


def _names_ids(cell: str) -> bool:
    return cell.casefold() in ("email address", "identifier") or bool(ID_HEADING.fullmatch(cell.casefold()))


def _without_titles(rows: list[list[str]]) -> list[list[str]]:
    """From the headings on. Under bare ids, or under a row as full as its own, "student" is data."""
    for i, row in enumerate(rows[:TITLE_ROWS]):
        if any(map(_names_ids, row)):
            under_ids = any(re.fullmatch(r"[\w@.+-]+", above[0]) for above in rows[:i])
            under_table = any(all(above[: len(row)]) and len(above) >= len(row) for above in rows[:i])
            return rows if (under_table if any(row[1:]) else under_ids) else rows[i:]
    return rows


def _name(row: dict[str, str]) -> str:
    parts = ("first name", "firstname", "last name", "lastname", "surname")
    whole = row.get("full name") or row.get("name") or row.get("student")
    return whole or " ".join(row[part] for part in parts if row.get(part))


def _student(id: str, row: dict[str, str], **platform: Any) -> Student:
    group = row.get("group") or row.get("group_name") or row.get("team", "")
    no_group = group in ("Default group", "Not a member of any group")  # as Moodle puts it
    return Student(id, _name(row), group="" if no_group else group, **platform)


def _moodle_student(row: dict[str, str]) -> Student:
    """A worksheet has no email column if the site hides addresses, or the marking is anonymous."""
    participant = found[1] if (found := PARTICIPANT.fullmatch(row.get("identifier", ""))) else ""
    return _student(row.get("email address", participant), row, participant=participant)


def _canvas_students(records: list[dict[str, str]]) -> list[Student]:
    """The rows of points possible and of posting policies have no ID. Student View adds a test student."""
    return [
        _student(
            row["id"], row, canvas=[_name(row), *(row.get(c.casefold(), "") for c in CANVAS_COLUMNS[1:])]
        )
        for row in records
        if row.get("id") and _name(row) not in ("Student, Test", "Test Student")
    ]
