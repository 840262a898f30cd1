"""The course folder, which holds all that is known about a class. docs/teaching.md describes its format."""

import contextlib
import json
import secrets
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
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
            first = known.get(student.id.casefold()) or self._renumbered(student, students) or student
            known[first.id.casefold()] = replace(student, id=first.id, name=student.name or first.name)
        self.students = list(known.values())

    def _renumbered(self, student: Student, roster: list[Student]) -> Student | None:
        """Moodle numbers participants afresh in each assignment, so a new number may be no new student."""
        if student.id != student.participant:
            return None
        listed = {other.id for other in roster}
        namesakes = [s for s in self.students if s.name == student.name and s.id not in listed]
        if namesakes and (len(namesakes) > 1 or [s.name for s in roster].count(student.name) > 1):
            raise ValueError(
                f"participant {student.id} cannot be told from the students who are already in {self.root}: "
                "use a worksheet of the same assignment as before"
            )
        return namesakes[0] if namesakes else None

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        import fcntl  # here, because `assign` also runs on Windows

        with open(self.root / ".lock", "w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ValueError(f"another `gofkit grade` is at work on {self.root}: let it finish") from None
            yield

    def save(self) -> None:
        settings = {"format": FORMAT, "secret": self.secret, "platform": self.platform}
        students = [{key: value for key, value in asdict(s).items() if value} for s in self.students]
        write_json(self.root / "course.json", settings | {"students": students})
        (self.root / "course.json").chmod(0o600)

    def sources(self) -> list[Path]:
        return sorted((self.root / "source").glob("*.ipynb"))

    def data_file(self, exercise: str) -> Path:
        return self.root / "data" / f"{exercise}.json"

    def reports(self, exercise: str) -> Path:
        return self.root / "reports" / exercise

    def inbox(self, exercise: str, student: Student) -> Path:
        return self.root / "submitted" / exercise / student.filename

    def received(self, exercise: str, student: Student) -> list[Path]:
        """Every file that the student has handed in for the exercise, oldest first."""
        return sorted(self.inbox(exercise, student).glob("[0-9][0-9][0-9][0-9]_*"))
