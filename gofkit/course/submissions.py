"""Take in a folder or a zip: decide whose each file is and what it answers, and keep a copy in the course."""

import itertools
import os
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
from gofkit.course.origin import GROUP_MARK, MOODLE_NAME, kept_origin, read_origin, shares_a_word, words
from gofkit.course.roster import Student
from gofkit.files import write

MAX_FILES, MAX_FILE_BYTES, MAX_TOTAL_BYTES = 20_000, 50 * 2**20, 2 * 2**30


@dataclass(eq=False)
class Submission:
    path: PurePosixPath
    modified: float
    content: bytes  # empty for a link, or a file that is too large or damaged
    is_groups: bool = False
    path_decided: bool = False  # whether its path says whose it is, or only the id inside it

    def __post_init__(self) -> None:
        self.notebook = parse(self.content)
        in_moodle = MOODLE_NAME.search(str(self.path))
        name = str(self.path)[in_moodle.start() :] if in_moodle else self.path.name
        self.origin = read_origin(name)
        safe = re.sub(r"[^\w.() -]", "_", unicodedata.normalize("NFC", name))
        stem, suffix = os.path.splitext(safe)
        self.name = stem.encode()[:190].decode(errors="ignore") + suffix[:10]
        # A student can name what lies inside Moodle's folder, but not what lies above it.
        above = itertools.takewhile(lambda part: not MOODLE_NAME.match(part), self.path.parent.parts)
        self.folders = {folder.casefold() for folder in above}

    def age_order(self) -> tuple:
        """Canvas numbers its uploads. Failing that go by the date, then put "hw" before "hw (1)"."""
        return self.origin.attachment, int(self.modified), len(self.path.name), self.path.name


def collect(source: Path, course: Course, exercises: list[Exercise]) -> None:
    """Keep every file under its student and exercise, and record in unmatched.json those that have none."""
    batch = sorted(_read_batch(source), key=Submission.age_order)
    if not batch:
        raise ValueError(f"there are no files in {source}")
    answered = [_exercise(file, exercises) for file in batch]
    usual = set(filter(None, answered)) or {exercise.name for exercise in exercises}
    handed_to: dict[PurePosixPath, set[str]] = defaultdict(set)  # whose notebooks each folder holds
    for file in batch:
        handed_to[file.path.parent] |= {file.notebook.student} if file.notebook else set()

    unmatched, claims = {}, defaultdict(list)
    for file, exercise in zip(batch, answered, strict=True):
        if not exercise and not file.notebook and len(usual) == 1:
            (exercise,) = usual  # a file that cannot be read is taken to be for what the rest are for
        if members := _group(file, course, handed_to):
            file.is_groups = file.path_decided = True
        else:
            members, file.path_decided = _owner(file, course)
        if not members:
            unmatched[str(file.path)] = "matches no student"
        elif not exercise:
            unmatched[str(file.path)] = f"is from {members[0].id}, but matches no exercise"
        else:
            for student in members:
                claims[exercise, student].append(file)

    for (exercise, student), rivals in claims.items():
        doubtful = _doubtful(rivals, course.received(exercise, student))
        for file in rivals:
            if file in doubtful:
                unmatched[str(file.path)] = f"was handed out to {student.id}, but so was another file"
            elif later := _keep(file, course, exercise, student, is_last=file is rivals[-1]):
                unmatched[str(file.path)] = f"was received before, and {later} came after it"
    write_json(course.root / "unmatched.json", unmatched)


def _doubtful(rivals: list[Submission], earlier: list[Path]) -> list[Submission]:
    """Of the files for one student, those that may be a classmate's copy of that student's notebook."""
    named = [file for file in rivals if file.path_decided]
    # Whoever sent this student's earlier files is taken to be the student.
    own = {kept_origin(path.name).sender for path in earlier} - {""}
    own = own or {file.origin.sender for file in named} - {""}
    if not named and len(own | {file.origin.sender for file in rivals} - {""}) < 2:
        return []
    return [file for file in rivals if not file.path_decided and file.origin.sender not in own]


def _keep(file: Submission, course: Course, exercise: str, student: Student, is_last: bool) -> str | None:
    """A file seen before is kept again only if it is the newest, so an old batch undoes no resubmission.

    Returns the name of the later file, if this one is passed over for it.
    """
    earlier = course.received(exercise, student)
    name = GROUP_MARK + file.name if file.is_groups else file.name
    same = [path for path in earlier if path.read_bytes() == file.content]
    if same and file.origin.attachment:
        if file.origin.attachment in [kept_origin(path.name).attachment for path in same]:
            return None
    elif same and (same[-1] == earlier[-1] or not is_last):
        if file.is_groups == kept_origin(same[-1].name).is_groups:
            return None
    elif same:
        date, dates = int(file.modified), {path: int(path.stat().st_mtime) for path in earlier}
        was_sent_once = any(path.name.partition("_")[2] == name and date <= dates[path] for path in same)
        if was_sent_once or date < dates[earlier[-1]]:
            return earlier[-1].name
    number = int(earlier[-1].name[:4]) + 1 if earlier else 1
    path = course.inbox(exercise, student) / f"{number:04}_{name}"
    write(path, file.content)
    os.utime(path, (file.modified, file.modified))
    return None


def _read_batch(source: Path) -> Iterator[Submission]:
    """Nothing is unpacked and no link is followed, so a name can never lead anywhere."""
    if source.is_dir() or source.suffix == ".ipynb":
        files = [p for p in source.rglob("*") if p.is_file()] if source.is_dir() else [source]
        _check_size(source, [path.stat().st_size for path in files])
        for path in files:
            name, status = PurePosixPath(path.relative_to(source.parent)), path.stat()
            if not _is_clutter(name.parts[1:]):
                wanted = status.st_size <= MAX_FILE_BYTES and not path.is_symlink()
                yield Submission(name, status.st_mtime, path.read_bytes() if wanted else b"")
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
                yield Submission(name, time.mktime((*entry.date_time, 0, 0, -1)), _unzip(archive, entry))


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


def _exercise(file: Submission, exercises: list[Exercise]) -> str | None:
    notebook = file.notebook
    if not notebook:
        named = [exercise.name for exercise in exercises if exercise.name in str(file.path)]
        return max(named, key=len, default=None)
    if any(exercise.name == notebook.exercise for exercise in exercises):
        return notebook.exercise
    best = max(exercises, key=lambda exercise: _likeness(notebook, exercise))
    return best.name if _likeness(notebook, best) > 1 / 3 and not notebook.exercise else None


def _likeness(notebook: Notebook, exercise: Exercise) -> float:
    return len(set(filter(None, recognise(notebook, exercise)))) / len(exercise.parts)


def _group(file: Submission, course: Course, handed_to: dict[PurePosixPath, set[str]]) -> list[Student]:
    """The members of the group that the path names. A roster's groups alone may be mere lab sections."""
    if any(student.filename.casefold() in file.folders for student in course.students):
        return []
    for group in sorted({student.group for student in course.students} - {""}):
        members = [student for student in course.students if student.group == group]
        origin, parent = file.origin, file.path.parent.name
        names = [group, *(f"{group}-{member.name}" for member in members)]  # the second until Moodle 4.1
        if origin.moodle_name:
            is_named = _squeezed(origin.moodle_name) in map(_squeezed, names)
        elif origin.canvas_user and course.platform == "canvas":
            is_member = origin.canvas_user in [member.id for member in members]
            is_named = is_member and _squeezed(origin.canvas_name) == _squeezed(group)
        else:  # a folder for a whole section holds several students' notebooks, or one named for its student
            is_named = parent.casefold() == group.casefold() and len(handed_to[file.path.parent]) < 2
            is_named = is_named and not _in_file_name(file, members)
        if is_named:
            return members
    return []


def _squeezed(name: str) -> str:
    return "".join(words(re.sub(r"\s", "", name)))


def _owner(file: Submission, course: Course) -> tuple[list[Student], bool]:
    """The student, if any, and whether the path says so. The contents count only if the path is unclear."""
    origin, students = file.origin, course.students
    if named := [s for s in students if s.filename.casefold() in file.folders]:
        candidates = named
    elif origin.canvas_user and course.platform == "canvas":
        candidates = named = [s for s in students if s.id == origin.canvas_user]
    elif origin.sender and not origin.canvas_user and not origin.moodle_name:  # anonymous, on Canvas
        candidates = students
    else:
        if origin.moodle_name and course.platform == "moodle":
            numbered = [s for s in students if s.participant == origin.moodle_number]
            named = [s for s in numbered if shares_a_word(origin.moodle_name, s) or not s.name]
            folder = words(origin.moodle_name)
            named = named or [s for s in students if words(s.name) == folder]
            # With a middle name added, the sender is still known well enough to rule out a classmate's id.
            students = [s for s in students if words(s.name)[1:] and {*words(s.name)} < {*folder}] or students
        else:
            named = _in_file_name(file, students)
        candidates = named or students
    if len(named) == 1:
        return named, True
    return [s for s in candidates if file.notebook and s.id == file.notebook.student], False


def _in_file_name(file: Submission, students: list[Student]) -> list[Student]:
    name = f"{file.origin.moodle_name} {file.path.stem}".strip().casefold()
    if file.notebook and file.notebook.exercise:  # or student 01 would own every 01_classical_tests
        name = name.replace(file.notebook.exercise.casefold(), "")
    found = []
    for student in students:
        start = "^" if len(student.id) < 3 else "(^|[_ -])"  # homework_1 is not student 1's
        id = student.id.casefold()
        if id in name and re.search(rf"{start}{re.escape(id)}($|[_ -])", name):
            found.append(student)
    return [s for s in found if not any(s.id in other.id and s is not other for other in found)]
