"""The course folder, which holds all that is known about a class. docs/teaching.md describes its format."""

import json
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from gofkit.course.roster import Student
from gofkit.files import write

FORMAT = 1
CONTENTS = ("source", "data", "release", "submitted", "runs", "reports", "marks.csv", "unmatched.json")


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value, indent=1) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    """The file's object, or an empty one if there is no file yet."""
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise ValueError(f"{path} is damaged: {error}") from None


@dataclass
class Course:
    root: Path
    secret: str
    platform: str
    students: list[Student]

    @classmethod
    def open(cls, root: Path) -> "Course":
        saved = read_json(root / "course.json")
        if not saved:
            raise ValueError(f"{root} is not a course folder: `gofkit assign --out` makes one")
        if saved.get("format") != FORMAT:
            raise ValueError(
                f"{root} has format {saved.get('format')}, and this gofkit reads format {FORMAT}"
            )
        return cls(root, saved["secret"], saved["platform"], [Student(**row) for row in saved["students"]])

    @classmethod
    def open_or_start(cls, root: Path, platform: str) -> "Course":
        if (root / "course.json").exists():
            return cls.open(root)
        for name in CONTENTS:
            if (root / name).exists():
                raise ValueError(f"{root} holds {name} but no course.json: choose another folder")
        return cls(root, secrets.token_hex(32), platform, [])

    def enrol(self, platform: str, students: list[Student]) -> None:
        """Add the new students and update the others. Nobody is removed."""
        if platform != self.platform:
            raise ValueError(
                f"{self.root} was made from a {self.platform} roster, and this one is {platform}"
            )
        known = {student.id.casefold(): student for student in self.students}
        for student in students:
            first = known.get(student.id.casefold(), student)
            known[student.id.casefold()] = Student(first.id, student.name or first.name, student.canvas)
        self.students = list(known.values())

    def save(self) -> None:
        settings = {"format": FORMAT, "secret": self.secret, "platform": self.platform}
        write_json(self.root / "course.json", settings | {"students": [asdict(s) for s in self.students]})
        (self.root / "course.json").chmod(0o600)

    def sources(self) -> list[Path]:
        return sorted((self.root / "source").glob("*.ipynb"))

    def data_file(self, exercise: str) -> Path:
        return self.root / "data" / f"{exercise}.json"

    def inbox(self, exercise: str, student: Student) -> Path:
        return self.root / "submitted" / exercise / student.filename

    def received(self, exercise: str, student: Student) -> list[Path]:
        """Every file that the student has handed in for the exercise, oldest first."""
        return sorted(self.inbox(exercise, student).glob("[0-9][0-9][0-9][0-9]_*"))
