"""Take in a folder or a zip: decide whose each file is and what it answers, and keep a copy in the course."""

import os
import re
import time
import unicodedata
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from gofkit.course.exercise import Exercise
from gofkit.course.folder import GROUP_MARK, MOODLE_NAME, Course, File, Received, write_json
from gofkit.course.notebook import parse, recognise
from gofkit.course.roster import Student
from gofkit.files import write

MAX_FILES, MAX_FILE_BYTES, MAX_TOTAL_BYTES = 20_000, 50 * 2**20, 2 * 2**30  # a batch is held in memory
DAMAGED = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError)  # what reading from a zip can raise
# Folders, and what systems and editors leave in them.
CLUTTER = r"/$|(^|/)(\._|(__MACOSX|__pycache__|\.ipynb_checkpoints|\.DS_Store|Thumbs\.db|\.git)(/|$))"


class Incoming(File):
    """A file of the batch. It has no content if it is a link, too large or damaged."""

    def __init__(self, path: str, modified: float, content: bytes, names: set[str]) -> None:
        """`names` are those of students and groups, as Canvas puts them in front of a file's own name."""
        self.path, self.modified, self.content = PurePosixPath(path), int(modified), content
        # A student can name what lies inside Moodle's folder, but not what lies above it.
        found = re.search(MOODLE_NAME, path)
        above, name = (path[: found.start()], path[found.start() :]) if found else os.path.split(path)
        self.folders = above.casefold().split("/")
        # Canvas sets off its ids by underscores, so those in a name such as "group_1" are taken out.
        for known in sorted(names, reverse=True):
            if re.match(rf"{known}_(LATE_)?\d+_(\d+_|text|link)", name):
                name = known.replace("_", "") + name.removeprefix(known)
        super().__init__(name, content)
        stem, suffix = os.path.splitext(re.sub(r"[^\w.() -]", "_", unicodedata.normalize("NFC", name)))
        self.name = stem.encode()[:190].decode(errors="ignore") + suffix[:10]
        self.notebook = parse(content)
        self.handed_to = self.notebook and self.notebook.student
        self.is_named = True  # whether its path says whose it is, or only the id inside it


def collect(source: Path, course: Course, exercises: list[Exercise]) -> None:
    """Keep every file under its student and exercise, and record in unmatched.json those that have none."""
    received = {exercise.name: course.received(exercise.name) for exercise in exercises}
    kept = sum(received.values(), [])
    names = [name for s in course.students for name in (s.name, s.group)] + [file.group for file in kept]
    canvas_names = {re.sub(r"\W", "", re.sub(r"_(\d+)_", r"\1", n)).lower() for n in names if "_" in n}
    entries = [entry for entry in _read_batch(source) if not re.search(CLUTTER, entry[0])]
    batch = [Incoming(*entry, canvas_names) for entry in entries]
    if not batch:
        raise ValueError(f"there are no files in {source}")
    # Oldest first: by Canvas's numbers, then by date, then "hw" before "hw (1)".
    batch.sort(key=lambda file: (file.attachment, file.modified, len(file.path.name), file.path.name))
    answered = {file: _exercise(file, exercises) for file in batch}
    usual = set(filter(None, answered.values())) or set(received)

    unmatched = {}
    claims = defaultdict(list)
    for file, exercise in answered.items():
        if not exercise and not file.notebook and len(usual) == 1:
            (exercise,) = usual  # a file that cannot be read is taken to be for what the rest are for
        members = _group(file, course, batch, kept) or _owner(file, course)
        if not members:
            unmatched[file] = "matches no student"
        elif not exercise:
            unmatched[file] = f"is from {members[0].id}, but matches no exercise"
        else:
            for student in members:
                claims[exercise, student.id].append(file)

    students = {student.id: student for student in course.students}
    for (exercise, id), files in claims.items():
        earlier = [file for file in received[exercise] if file.student.id == id]
        # A file that only the id inside it gives to this student may be a classmate's copy of their notebook.
        # It counts if it has no rival, or comes from whoever sent their earlier or their named files.
        named = [file for file in files if file.is_named]
        own = _senders(earlier) or _senders(named)
        has_rival = named or len(own | _senders(files)) > 1
        for file in files:
            if has_rival and not file.is_named and file.sender not in own:
                unmatched[file] = f"was handed out to {id}, but so was another file"
            elif _is_new(file, earlier, is_last=file is files[-1]):
                earlier.append(_keep(file, earlier, course.root / "submitted" / exercise, students[id]))
            elif file is files[-1] and file.digest != earlier[-1].digest and not file.attachment:
                unmatched[file] = f"was received before, and {earlier[-1].name} came after it"
    write_json(course.root / "unmatched.json", {str(file.path): why for file, why in unmatched.items()})


def _keep(file: Incoming, earlier: list[Received], folder: Path, student: Student) -> Received:
    number = int(earlier[-1].name[:4]) + 1 if earlier else 1
    path = folder / student.filename / f"{number:04}_{GROUP_MARK if file.group else ''}{file.name}"
    write(path, file.content)
    os.utime(path, (file.modified, file.modified))
    return Received(path, student)


def _senders(files: list) -> set[str]:
    return {file.sender for file in files if file.sender}


def _is_new(file: Incoming, earlier: list[Received], is_last: bool) -> bool:
    """A file seen before is kept again only if it is the newest, so an old batch undoes no resubmission."""
    same = [
        old
        for old in earlier
        if old.digest == file.digest and file.attachment in (0, old.attachment)
        if (GROUP_MARK in old.name) == bool(file.group)
    ]
    if not same or file.attachment or same[-1] is earlier[-1] or not is_last:
        return not same
    dates = {old: int(old.path.stat().st_mtime) for old in earlier}
    was_sent_once = any(old.sent_as == file.name and file.modified <= dates[old] for old in same)
    return not was_sent_once and file.modified >= dates[earlier[-1]]


def _read_batch(source: Path) -> Iterator[tuple[str, float, bytes]]:
    """Each file's path, date and content. Nothing is unpacked and no link is followed."""
    if source.is_dir() or source.suffix == ".ipynb":
        paths = [path for path in [source, *source.rglob("*")] if path.is_file()]
        _check_size(source, [path.stat().st_size for path in paths])
        for path in paths:
            is_read = path.stat().st_size <= MAX_FILE_BYTES and not path.is_symlink()
            content = path.read_bytes() if is_read else b""
            yield str(path.relative_to(source.parent)), path.stat().st_mtime, content
        return
    try:
        with zipfile.ZipFile(source) as archive:
            _check_size(source, [entry.file_size for entry in archive.filelist])
            for entry in archive.filelist:
                content = b""
                with suppress(*DAMAGED), archive.open(entry) as file:
                    content = file.read(entry.file_size) if entry.file_size <= MAX_FILE_BYTES else b""
                yield entry.filename.replace("\\", "/"), time.mktime((*entry.date_time, 0, 0, -1)), content
    except zipfile.BadZipFile:
        raise ValueError(f"{source} is neither a folder nor a whole zip file") from None


def _check_size(source: Path, sizes: list[int]) -> None:
    if len(sizes) > MAX_FILES or sum(size for size in sizes if size <= MAX_FILE_BYTES) > MAX_TOTAL_BYTES:
        raise ValueError(f"{source} holds over {MAX_FILES} files or {MAX_TOTAL_BYTES >> 30} GB: split it")


def _exercise(file: Incoming, exercises: list[Exercise]) -> str:
    """By the name inside the notebook, or else by its cells. Of any other file, by its path."""
    notebook = file.notebook
    names = [exercise.name for exercise in exercises]
    if not notebook:
        return max((name for name in names if name in str(file.path)), key=len, default="")
    if notebook.exercise:
        return notebook.exercise if notebook.exercise in names else ""
    share, name = max((len({*recognise(notebook, e)} - {None}) / len(e.parts), e.name) for e in exercises)
    return name if share > 1 / 3 else ""  # exercises have a few cells in common, such as their imports


def _group(file: Incoming, course: Course, batch: list[Incoming], kept: list[Received]) -> list[Student]:
    """The members of the group that the path names. A roster's groups alone may be mere lab sections."""
    if _in_folders(file, course.students):
        return []
    now, before = defaultdict(list), defaultdict(list)
    for student in course.students:
        now[student.group].append(student)
    for old in kept:
        if old.digest == file.digest:
            before[old.group].append(old.student)
    for group, members in [*before.items(), *now.items()]:  # a file seen before keeps its members
        if not group:
            continue
        if file.moodle_name:
            names = [group, *(f"{group}-{member.name}" for member in members)]  # the second until Moodle 4.1
            is_named = _letters(file.moodle_name) in map(_letters, names)
        elif file.canvas_user and course.platform == "canvas":
            is_member = any(member.id == file.canvas_user for member in members)
            is_named = is_member and _letters(file.canvas_name) == _letters(group)
        else:  # a folder for a whole section holds several students' notebooks, or one named for its student
            is_named = (
                file.folders[-1] == group.casefold()
                and len({other.handed_to for other in batch if other.folders == file.folders} - {None}) < 2
                and not _in_file_name(file, members)
            )
        if is_named:
            file.group = group
            return members
    return []


def _owner(file: Incoming, course: Course) -> list[Student]:
    """The student, if any. The id inside the notebook counts only if the path is unclear."""
    possible = course.students
    if named := _in_folders(file, possible):
        possible = named
    elif file.canvas_user and course.platform == "canvas":
        possible = named = [s for s in possible if s.id == file.canvas_user]
    elif file.moodle_name and course.platform == "moodle":
        sent = words(file.moodle_name)
        named = [s for s in possible if s.participant == file.sender and (may_be(sent, s) or not s.name)]
        named = named or [s for s in possible if words(s.name) == sent]
        # With a middle name added, the sender is still known well enough to rule out a classmate's id.
        possible = [s for s in possible if len(words(s.name)) > 1 and words(s.name) < sent] or possible
    elif file.canvas_user or not file.sender or file.moodle_name:  # not anonymous
        named = _in_file_name(file, possible)
    file.is_named = len(named) == 1
    return named if file.is_named else [s for s in named or possible if s.id == file.handed_to]


def _in_folders(file: Incoming, students: list[Student]) -> list[Student]:
    return [student for student in students if student.filename.casefold() in file.folders]


def _in_file_name(file: Incoming, students: list[Student]) -> list[Student]:
    name = f"{file.moodle_name} {file.path.stem}".strip().casefold()
    if file.notebook:  # or student 01 would own every 01_classical_tests
        name = name.replace(file.notebook.exercise.casefold(), "")
    found = []
    for student in students:
        id = student.id.casefold()
        start = "^" if len(id) < 3 else "(^|[_ -])"  # homework_1 is not student 1's
        if id in name and re.search(rf"{start}{re.escape(id)}($|[_ -])", name):
            found.append(student)
    return [s for s in found if sum(s.id in other.id for other in found) == 1]


def words(name: str) -> set[str]:
    """A name as it survives in a file name: in any order, with no punctuation or accents."""
    return set(re.sub(r"[^\w\s]|_", "", unicodedata.normalize("NFKD", name).casefold()).split())


def _letters(name: str) -> set[str]:
    return words("".join(name.split()))


def may_be(sent: set[str], student: Student) -> bool:
    """Whether the words of a Moodle folder can be this student's name, with an initial or a nickname."""
    own = words(student.name)
    return sent in ({"participant"}, own) or any(len(word) > 1 for word in sent & own)
