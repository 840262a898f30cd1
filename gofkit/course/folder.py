"""The course folder, which holds all that is known about a class. docs/teaching.md describes its format."""

import hashlib
import json
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from gofkit.course.roster import Student
from gofkit.files import write

FORMAT = 1
CONTENTS = "source data release submitted groups runs reports marks.csv unmatched.json"
GROUP_MARK = "[group] "  # starts the name of a group's file; brackets never survive in a student's own
# How the platforms name files. Canvas's has an anonymous token, or a name and a user id; then an upload's id.
CANVAS_NAME = r"(?i)(?:(?:LATE_)?anon_([^\W_]+)|([^_/]*)_(?:LATE_)?(\d+))_(?:(\d+)_|text\.html|link\.html)"
MOODLE_NAME = r"([^/]+)_(\d+)_assignsubmission_"


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value, indent=1, default=vars) + "\n")


def read_json(path: Path) -> dict:
    """The file's object, or an empty one if there is no file yet."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class File:
    """A file that was handed in, with what the platform's part of its name says of who sent it."""

    sender = ""  # tells senders apart, whether or not the roster knows them
    moodle_name = ""  # a student's, a group's, or "Participant"; the sender is their number
    canvas_name = canvas_user = ""  # empty if the marking is anonymous
    attachment = 0  # Canvas numbers its uploads in order
    group = ""  # the name of the group, if the file is a group's work

    def __init__(self, sent_as: str, content: bytes) -> None:
        self.sent_as, self.digest = sent_as, digest(content)
        if found := re.match(MOODLE_NAME, sent_as):
            self.moodle_name, self.sender = found.groups()
        elif found := re.match(CANVAS_NAME, sent_as):
            token, self.canvas_name, self.canvas_user, attachment = found.groups("")
            self.sender, self.attachment = token or self.canvas_user, int(attachment or 0)


class Received(File):
    """A student's copy of a file, in the course folder. Its name has gained a number: `0001_sums.ipynb`."""

    def __init__(self, path: Path, student: Student) -> None:
        super().__init__(path.name[5:].removeprefix(GROUP_MARK), path.read_bytes())
        self.path, self.name, self.student = path, path.name, student

    @property
    def submission(self) -> tuple:
        """Equal for the copies that the members of a group have of one file."""
        return self.digest, self.group, "" if self.group else self.student.id


@dataclass
class Course:
    root: Path
    secret: str
    platform: str
    students: list[Student]

    @classmethod
    def open(cls, root: Path, may_start: bool = False) -> "Course":
        saved = read_json(root / "course.json")
        if not saved and not may_start:
            raise ValueError(f"{root} is not a course folder: `gofkit assign --out` makes one")
        if not saved:
            for name in CONTENTS.split():
                if (root / name).exists():
                    raise ValueError(f"{root} holds {name} but no course.json: choose another folder")
            return cls(root, secrets.token_hex(32), "", [])
        if (found := saved.get("format")) != FORMAT:
            raise ValueError(f"{root} has format {found}, and this gofkit reads format {FORMAT}")
        return cls(root, saved["secret"], saved["platform"], [Student(**row) for row in saved["students"]])

    def save(self) -> None:
        path = self.root / "course.json"
        settings = {"format": FORMAT, "secret": self.secret, "platform": self.platform}
        write_json(path, settings | {"students": self.students})
        path.chmod(0o600)

    def sources(self) -> list[Path]:
        return sorted(self.root.glob("source/*.ipynb"))

    def data_file(self, exercise: str) -> Path:
        return self.root / f"data/{exercise}.json"

    def received(self, exercise: str) -> list[Received]:
        """All the files that were handed in for an exercise, by student and oldest first.

        The first time that a group's file is seen, its students' present group is recorded. So the file
        keeps its members, whatever a later roster says.
        """
        record = self.root / f"groups/{exercise}.json"
        recorded = read_json(record)
        groups, files = {}, []
        for student in self.students:
            folder = self.root / "submitted" / exercise / student.filename
            for path in sorted(folder.glob("[0-9][0-9][0-9][0-9]_*")):
                file = Received(path, student)
                files.append(file)
                if GROUP_MARK in path.name:
                    key = f"{student.id} {file.digest}"
                    file.group = groups[key] = recorded.get(key, student.group or "no group")
        if groups != recorded:
            write_json(record, groups)
        return files
