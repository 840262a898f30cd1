"""The class list as Canvas, Moodle or a plain file gives it, and CSV files as spreadsheets save them."""

import csv
import io
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

CANVAS_COLUMNS = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section"]
ID = r"(student|user|net|login)?[ _]?(ids?|number)|username|login"  # headings of a column of ids
ID_OR_NAME = rf"{ID}|students?|e-?mail"  # a column that serves as ids if there is no other
IDENTIFIES = re.compile(rf"{ID_OR_NAME}|email address|identifier", re.IGNORECASE)
HEADING = re.compile(rf"{IDENTIFIES.pattern}|(full |first |last |sur)?name|exercise|question", re.IGNORECASE)


@dataclass
class Student:
    id: str
    name: str = ""
    canvas: list = field(default_factory=list)  # their cells under CANVAS_COLUMNS
    participant: str = ""  # their number in the Moodle assignment whose worksheet was the roster
    group: str = ""

    @property
    def filename(self) -> str:
        """The id, with whatever a file name cannot hold percent-encoded."""
        return re.sub(r"^\.", "%2E", re.sub(r"[^\w@+. -]", lambda found: quote(found[0], safe=""), self.id))


def read_sheet(path: Path) -> tuple[dict, str]:
    """The rows that hold anything, by their number in a spreadsheet; and the delimiter. Cells stay text."""
    text = path.read_text("utf-8-sig", "replace")
    if "\0" in text or "\ufffd" in text:
        raise ValueError(f"{path} is not a CSV file in UTF-8: save it as 'CSV UTF-8'")

    def merit(delimiter: str) -> tuple:
        """The most headings that it sets off in a line; then, except for Moodle's colon, the most cells."""
        lines = [[cell.strip('" ') for cell in line.split(delimiter)] for line in text.split("\n")]
        counts = [(len(list(filter(HEADING.fullmatch, line))), len(line)) for line in lines]
        headings, cells = max(counts)
        return headings, 0 if delimiter == ":" else cells

    delimiter = max(",;\t:", key=merit)
    rows = {}
    number = 0
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for number, row in enumerate(reader, 1):
            if any(cells := [cell.strip() for cell in row]):
                rows[number] = cells
    except csv.Error:
        raise ValueError(f'{path}, row {number + 1}: a quotation mark (") is not closed') from None
    return rows, delimiter


def read_roster(path: Path, is_moodle: bool = False) -> tuple[str, list[Student]]:
    """The platform ("canvas", "moodle" or "plain") and the students. `is_moodle` says what a course has."""
    rows = _without_titles(list(read_sheet(path)[0].values()))
    header = [cell.casefold() for cell in rows[0]] if rows else []
    records = [dict(zip(header, row, strict=False)) for row in rows[1:]]
    if any("\n" in row[key] and HEADING.fullmatch(key) for row in records for key in row):
        raise ValueError(f"{path}: an id or a name runs over several lines. Look for a stray quotation mark")
    columns = [h for h in sorted(header, key=lambda h: "id" not in h) if re.fullmatch(ID_OR_NAME, h)]
    # A Moodle export may have a column of ids too, but it is known by headings of its own.
    is_moodle |= "id number" in header or "last downloaded from this course" in header
    has_own_ids = not is_moodle and any(re.fullmatch(ID, heading) for heading in header)
    if {"id", "section"} <= {*header} and (header[0] in ("student", "lastname") or "sis login id" in header):
        # The rows of points possible and of posting policies have no ID. Student View adds a test student.
        records = [r for r in records if r.get("id") and _name(r) not in ("Student, Test", "Test Student")]
        platform, column = "canvas", "id"
    elif any(map(_participant, records)) or ("email address" in header and not has_own_ids):
        platform, column = "moodle", "email address"
    elif columns:
        platform, column = "plain", columns[0]
    elif any(any(row[1:]) for row in rows) or (rows and all(":" in row[0] for row in rows)):
        raise ValueError(f"{path} has several columns, and none is headed 'id' or 'Email address'")
    else:
        platform, column, records = "plain", "id", [{"id": row[0]} for row in rows]

    students: dict = {}
    for row in records:
        # A Moodle worksheet has no addresses if the site hides them, or the marking is anonymous.
        student = Student(row.get(column, _participant(row)), _name(row), [], _participant(row), _group(row))
        if platform == "canvas":
            student.canvas = [student.name, *(row.get(c.casefold(), "") for c in CANVAS_COLUMNS[1:])]
        if not 0 < len(student.filename.encode()) <= 150:
            raise ValueError(f"{path}: {student.name or 'a student'} needs an id of 1 to 150 characters")
        if students.setdefault(student.id.casefold(), student) != student:
            raise ValueError(f"{path}: two students have the id {student.id!r}")
    if not students:
        raise ValueError(f"{path} lists no students")
    return platform, list(students.values())


def _without_titles(rows: list) -> list:
    """From the headings on. Under bare ids, or under a row as full as its own, "student" is data."""
    for i, row in enumerate(rows):
        if any(map(IDENTIFIES.fullmatch, row)):
            if any(row[1:]):
                is_data = any(len(list(filter(None, above))) >= len(row) for above in rows[:i])
            else:
                is_data = any(re.fullmatch(r"[\w@.+-]+", above[0]) for above in rows[:i])
            return rows if is_data else rows[i:]
    return rows


def _name(row: dict) -> str:
    parts = map(row.get, ("first name", "firstname", "last name", "lastname", "surname"))
    return row.get("full name") or row.get("name") or row.get("student") or " ".join(filter(None, parts))


def _group(row: dict) -> str:
    group = row.get("group") or row.get("group_name") or row.get("team", "")
    return "" if group in ("Default group", "Not a member of any group") else group  # as Moodle puts it


def _participant(row: dict) -> str:
    return "".join(re.findall(r"^Participant ?(\d+)$", row.get("identifier", "")))
