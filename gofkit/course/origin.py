"""How Canvas and Moodle name the files that they hand over, and how the course folder keeps those names."""

import re
import unicodedata
from dataclasses import dataclass, replace

from gofkit.course.roster import Student

CANVAS_NAME = re.compile(
    r"(?:(?:LATE_)?anon_(?P<token>[^\W_]+)|(?P<name>[^_/]*)_(?:LATE_)?(?P<user>\d+))"
    r"_(?:(?P<attachment>\d+)_|text\.html|link\.html)",
    re.IGNORECASE,
)
MOODLE_NAME = re.compile(r"([^/]+)_(\d+)_assignsubmission_")
GROUP_MARK = "[group] "  # starts the kept name of a group's file; brackets never survive in a student's own


@dataclass(frozen=True)
class Origin:
    """What the name of a file says of who sent it. Students cannot choose that part."""

    name: str  # as it was sent
    sender: str = ""  # tells senders apart, whether or not the roster knows them
    canvas_name: str = ""
    canvas_user: str = ""  # empty if the marking is anonymous
    attachment: int = 0  # Canvas numbers its uploads in order
    moodle_name: str = ""  # a student's, a group's, or "Participant"
    moodle_number: str = ""  # the participant's or the group's
    is_groups: bool = False  # whether it was kept as a whole group's work


def read_origin(name: str) -> Origin:
    if found := MOODLE_NAME.match(name):
        return Origin(name, found[2], moodle_name=found[1], moodle_number=found[2])
    if found := CANVAS_NAME.match(name):
        sender, attachment = found["token"] or found["user"], int(found["attachment"] or 0)
        return Origin(name, sender, found["name"] or "", found["user"] or "", attachment)
    return Origin(name)


def kept_origin(kept: str) -> Origin:
    """Of a file in the course folder, whose name has gained a number, as in `0001_sums.ipynb`."""
    name = kept.partition("_")[2]
    return replace(read_origin(name.removeprefix(GROUP_MARK)), is_groups=name.startswith(GROUP_MARK))


def words(name: str) -> list[str]:
    """A name as it survives in a file name: in any order, with no punctuation or accents."""
    return sorted(re.sub(r"[^\w\s]|_", "", unicodedata.normalize("NFKD", name).casefold()).split())


def shares_a_word(moodle_name: str, student: Student) -> bool:
    """Whether a Moodle folder can be this student's own, give or take an initial or a nickname."""
    folder, own = words(moodle_name), words(student.name)
    return folder in (["participant"], own) or any(len(word) > 1 and word in own for word in folder)
