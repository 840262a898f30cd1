"""Take in a folder or a zip: decide whose each file is and what it answers, and keep a copy in the course."""

import itertools
import re
import time
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, write_json
from gofkit.course.notebook import Notebook, parse, recognise
from gofkit.course.roster import Student
from gofkit.files import write

MAX_FILES, MAX_FILE_BYTES, MAX_TOTAL_BYTES = 20_000, 50 * 2**20, 2 * 2**30
CANVAS_NAME = re.compile(r"[^_/]*_(?:LATE_)?(\d+)_(?:(\d+)_|text\.html|link\.html)", re.IGNORECASE)
MOODLE_NAME = re.compile(r"([^/]+)_\d+_assignsubmission_")


@dataclass
class Upload:
    path: PurePosixPath
    modified: float
    content: bytes  # empty for a link, or a file that is too large or damaged

    def __post_init__(self) -> None:
        self.notebook = parse(self.content)
        self.canvas = CANVAS_NAME.match(self.path.name)
        self.moodle = MOODLE_NAME.search(str(self.path))
        name = str(self.path)[self.moodle.start() :] if self.moodle else self.path.name
        self.name = re.sub(r"[^\w.() -]", "_", name).encode()[:200].decode(errors="ignore")  # safe to save as

    def age_order(self) -> tuple:
        """Canvas numbers its uploads. Failing that go by the date, then put "hw" before "hw (1)"."""
        number = int(self.canvas[2] or 0) if self.canvas else 0
        return number, int(self.modified), len(self.path.name), self.path.name


def collect(source: Path, course: Course, exercises: list[Exercise]) -> None:
    """File every upload under its student and exercise, and record in unmatched.json those that have none."""
    uploads = sorted(_uploads(source), key=Upload.age_order)
    if not uploads:
        raise ValueError(f"there are no files in {source}")
    answered = [_exercise(upload, exercises) for upload in uploads]
    only = set(filter(None, answered)) or {exercise.name for exercise in exercises}
    unmatched = {}
    claims = defaultdict(list)
    for upload, exercise in zip(uploads, answered, strict=True):
        if not exercise and not upload.notebook and len(only) == 1:
            (exercise,) = only  # a file that cannot be read is taken to be for what the rest are for
        student, by_name = _owner(upload, course)
        if not student:
            unmatched[str(upload.path)] = "matches no student"
        elif not exercise:
            unmatched[str(upload.path)] = f"is from {student.id}, but matches no exercise"
        else:
            claims[exercise, student].append((upload, by_name))

    for (exercise, student), rivals in claims.items():
        earlier = [path.name[5:] for path in course.received(exercise, student)]
        senders = {_sender(name) for name in earlier + [upload.name for upload, _ in rivals]} - {""}
        contested = len(senders) > 1 or any(by_name for _, by_name in rivals)
        for upload, by_name in rivals:
            if contested and not by_name:  # perhaps a classmate's copy, which must not replace the owner's
                unmatched[str(upload.path)] = f"was handed out to {student.id}, but so was another file"
            else:
                _keep(upload, course, exercise, student)
    write_json(course.root / "unmatched.json", unmatched)


def _sender(name: str) -> str:
    """Who the platform says uploaded the file, whether or not the roster knows them."""
    if found := MOODLE_NAME.match(name):
        return found[0]
    return found[1] if (found := CANVAS_NAME.match(name)) else ""


def _keep(upload: Upload, course: Course, exercise: str, student: Student) -> None:
    """A file seen before is not filed again, so grading an old batch never undoes a resubmission."""
    earlier = course.received(exercise, student)
    if not any(path.read_bytes() == upload.content for path in earlier):
        number = int(earlier[-1].name[:4]) + 1 if earlier else 1
        write(course.inbox(exercise, student) / f"{number:04}_{upload.name}", upload.content)


def _uploads(source: Path) -> Iterator[Upload]:
    """Nothing is unpacked and no link is followed, so a name can never lead anywhere."""
    if source.is_dir() or source.suffix == ".ipynb":
        files = [p for p in source.rglob("*") if p.is_file()] if source.is_dir() else [source]
        _check_size(source, [path.stat().st_size for path in files])
        for path in files:
            name, status = PurePosixPath(path.relative_to(source.parent)), path.stat()
            if not _is_clutter(name.parts[1:]):
                wanted = status.st_size <= MAX_FILE_BYTES and not path.is_symlink()
                yield Upload(name, status.st_mtime, path.read_bytes() if wanted else b"")
        return
    try:
        archive = zipfile.ZipFile(source)
    except zipfile.BadZipFile:
        raise ValueError(f"{source} is neither a folder nor a whole zip file") from None
    with archive:
        _check_size(source, [entry.file_size for entry in archive.infolist()])
        for entry in archive.infolist():
            name = PurePosixPath(entry.filename.replace("\\", "/"))
            if not entry.is_dir() and not _is_clutter(name.parts):
                yield Upload(name, time.mktime((*entry.date_time, 0, 0, -1)), _unzip(archive, entry))


def _unzip(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(entry) as stream:
            return stream.read(entry.file_size) if entry.file_size <= MAX_FILE_BYTES else b""
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError):
        return b""


def _check_size(source: Path, sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(size for size in sizes if size <= MAX_FILE_BYTES) > MAX_TOTAL_BYTES:
        raise ValueError(f"{source} holds over {MAX_FILES} files or {MAX_TOTAL_BYTES >> 30} GB: split it")


def _is_clutter(parts: tuple[str, ...]) -> bool:
    clutter = ("__MACOSX", "__pycache__", ".ipynb_checkpoints", ".DS_Store", "Thumbs.db", ".git")
    return any(part in clutter or part.startswith("._") for part in parts)


def _exercise(upload: Upload, exercises: list[Exercise]) -> str | None:
    notebook = upload.notebook
    if not notebook:
        named = [exercise.name for exercise in exercises if exercise.name in str(upload.path)]
        return max(named, key=len, default=None)
    if any(exercise.name == notebook.exercise for exercise in exercises):
        return notebook.exercise
    best = max(exercises, key=lambda exercise: _likeness(notebook, exercise))
    return best.name if _likeness(notebook, best) > 1 / 3 and not notebook.exercise else None


def _likeness(notebook: Notebook, exercise: Exercise) -> float:
    return len(set(filter(None, recognise(notebook, exercise)))) / len(exercise.parts)


def _owner(upload: Upload, course: Course) -> tuple[Student | None, bool]:
    """The student, and whether the file's path says so. Its contents count only where the path is unclear."""
    folders = itertools.takewhile(lambda part: not MOODLE_NAME.match(part), upload.path.parent.parts)
    places = {folder.casefold() for folder in folders}
    if named := [s for s in course.students if s.filename.casefold() in places]:
        candidates = named
    elif upload.canvas and course.platform == "canvas":
        candidates = named = [s for s in course.students if s.id == upload.canvas[1]]
    elif upload.moodle and course.platform == "moodle":
        candidates = named = [s for s in course.students if _words(s.name) == _words(upload.moodle[1])]
    else:
        named = _in_file_name(upload, course.students)
        candidates = named or course.students
    if len(named) == 1:
        return named[0], True
    return next((s for s in candidates if upload.notebook and s.id == upload.notebook.student), None), False


def _in_file_name(upload: Upload, students: list[Student]) -> list[Student]:
    name = f"{upload.moodle[1] if upload.moodle else ''} {upload.path.stem}".strip().casefold()
    if upload.notebook and upload.notebook.exercise:  # or student 01 would own every 01_classical_tests
        name = name.replace(upload.notebook.exercise.casefold(), "")
    found = []
    for student in students:
        start = "^" if len(student.id) < 3 else "(^|[_ -])"  # homework_1 is not student 1's
        if student.id.casefold() in name and re.search(
            rf"{start}{re.escape(student.id)}($|[_ -])", name, re.I
        ):
            found.append(student)
    return [s for s in found if not any(s.id in other.id and s is not other for other in found)]


def _words(name: str) -> list[str]:
    """A name as it survives in a file name: in any order, with no punctuation or accents."""
    return sorted(re.sub(r"[^\w\s]", "", unicodedata.normalize("NFKD", name).casefold()).split())
