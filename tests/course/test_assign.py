import json
import random

import nbformat
import numpy as np
import pytest

from gofkit.course.assign import _literal
from gofkit.course.folder import Course
from gofkit.course.roster import Student, read_roster

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Integration ID,Section,Quiz (77),Current Score
,,,,,,Manual Posting,
    Points Possible,,,,,,10.00,(read only)
"Núñez, Zoë",12,007,zn,,A,9,90
"Student, Test",99,,5f2a,,A,,
"""


@pytest.mark.parametrize(
    ("text", "platform", "students"),
    [
        ("007\n\nNA\n007\n", "plain", [("007", ""), ("NA", "")]),
        ("\ufeffStudent ID;Name\r\n007;Zoë\r\n;\r\n", "plain", [("007", "Zoë")]),
        ("name,email,id\nAl,a@b.org,7\n", "plain", [("7", "Al")]),
        ("id;note\n7;late, but in, and right\n", "plain", [("7", "")]),
        ("Roster\n\nid;name\n7;Al\n", "plain", [("7", "Al")]),
        ("Class of 2027\nid\n7\n", "plain", [("7", "")]),
        ("al\nstudent\n", "plain", [("al", ""), ("student", "")]),
        ("Identifier,Full name,Grade\nParticipant 4,Al Ng,\n", "moodle", [("4", "Al Ng")]),
        (
            '"First name":"Last name":"Email address":"Quiz: a, b"\nAl:Ng:a@b.org:-',
            "moodle",
            [("a@b.org", "Al Ng")],
        ),
        (
            "First name,Last name,Email address,Quiz: 1: a: b: c\nAl,Ng,a@b.org,-",
            "moodle",
            [("a@b.org", "Al Ng")],
        ),
        ("ID,Section,SIS Login ID,Student\n,,,Points Possible\n5,A,an,Al", "canvas", [("5", "Al")]),
        ("id,name,Email address\n7,Al,a@b.org\n", "plain", [("7", "Al")]),
        ("First name,Last name,Student ID,Email address\nAl,Ng,7,a@b.org\n", "plain", [("7", "Al Ng")]),
        (
            "First name,Last name,Username,Email address,Last downloaded from this course\nAl,Ng,a,a@b.org",
            "moodle",
            [("a@b.org", "Al Ng")],
        ),
        (CANVAS, "canvas", [("12", "Núñez, Zoë")]),
        ("LastName,FirstName,ID,Section\nNg,Al,5,A\n", "canvas", [("5", "Al Ng")]),
        (
            '"First name","Last name","ID number","Email address"\nAl,Ng,,A@b.org\n',
            "moodle",
            [("A@b.org", "Al Ng")],
        ),
        (
            'Identifier,"Full name","Email address"\nParticipant 4,Al Ng,a@b.org\n',
            "moodle",
            [("a@b.org", "Al Ng")],
        ),
    ],
)
def test_rosters_are_read_as_saved(tmp_path, text, platform, students):
    (tmp_path / "r.csv").write_bytes(text.encode())
    found, read = read_roster(tmp_path / "r.csv")
    assert (found, [(s.id, s.name) for s in read]) == (platform, students)


@pytest.mark.parametrize(
    ("roster", "cause"),
    [
        (b"", "no students"),
        (b"id\n", "no students"),
        (b"bob\nBob\n", "two students have the id"),
        (b"a,b\n1,2\n", "none is headed"),
        (b"Vorname:Nachname:E-Mail-Adresse\nAl:Ng:a@b.org\n", "none is headed"),
        (b'id,name\n1,"Al\n2,Bo\n', "row 2: a quotation mark"),
        (b'id,name\n1,"Al\n2,Bo"\n', "stray quotation mark"),
        (b"id,name\n,Al\n", "Al needs an id"),
        ("id\nZoë\n".encode("cp1252"), "UTF-8"),
    ],
)
def test_a_doubtful_roster_is_refused_and_nothing_is_written(room, capsys, roster, cause):
    assert room.assign(roster) == 1
    assert cause in capsys.readouterr().err
    assert not room.root.exists()


def test_every_id_has_a_file_name_of_its_own():
    rng = random.Random(0)
    ids = {"".join(rng.choices("./\\%2EFa :é\0", k=rng.randint(1, 4))) for _ in range(3000)}
    names = {Student(id).filename for id in ids}
    assert len(names) == len(ids)
    assert not any(name.startswith(".") or set(name) & set("/\\:\0") for name in names)


def test_the_release_holds_no_solution_hidden_test_or_secret(room):
    assert room.assign("ann") == 0
    (path,) = (path for path in (room.root / "release").rglob("*") if path.is_file())
    planted = json.loads((room.root / "data" / "sums.json").read_text())["students"]["ann"]["_planted"]
    for private in (
        "v + v",
        "x.sum",
        "31337",
        "model answer",
        "draw_data",
        planted,
        Course.open(room.root).secret,
    ):
        assert private not in path.read_text()
    nbformat.validate(nbformat.read(path, 4))


def test_data_is_personal_and_survives_a_late_student(room):
    room.assign("ann\nbob")
    before = {name: room.handout(name) for name in ("ann", "bob")}
    assert before["ann"]["cells"][1] != before["bob"]["cells"][1]
    room.assign("late")
    assert {name: room.handout(name) for name in before} == before
    (room.root / "data" / "sums.json").unlink()
    room.assign("bob\nann")
    assert {name: room.handout(name) for name in before} == before
    assert [s.id for s in Course.open(room.root).students] == ["ann", "bob", "late"]

    room.root = room.folder / "another"
    room.assign("ann")
    assert room.handout("ann")["cells"][1] != before["ann"]["cells"][1]


def test_assigning_again_keeps_work_done_in_the_release(room):
    room.assign("ann")
    work = room.solved("ann")
    (room.root / "release" / "ann" / "sums.ipynb").write_text(json.dumps(work))
    assert room.assign("ann") == 0
    assert room.handout("ann") == work


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("size=5", "size=6", "has changed since"),
        ("### BEGIN HIDDEN TESTS\n", "", "do not pair up"),
        ("HIDDEN TESTS", "hidden tests", "misspelt marker"),
        ("import math", "### BEGIN SOLUTION\n1\n### END SOLUTION", "non-solution cell"),
        ("import numpy as np", "import nothing_of_the_kind", "run by itself"),
    ],
)
def test_a_faulty_exercise_is_refused_and_the_course_is_unchanged(room, capsys, old, new, cause):
    room.assign("ann")
    before = {path: path.read_bytes() for path in room.root.rglob("*") if path.is_file()}
    room.change_exercise(old, new)
    assert room.assign("ann\nbob") == 1
    assert cause in capsys.readouterr().err
    assert {path: path.read_bytes() for path in room.root.rglob("*") if path.is_file()} == before


def test_a_newer_course_format_is_refused(room, capsys):
    room.assign("ann")
    (room.root / "course.json").write_text('{"format": 2}')
    assert room.grade() == 1
    assert "format 2" in capsys.readouterr().err


def test_data_reaches_the_student_exactly():
    values = np.random.default_rng(0).standard_cauchy((30, 3))
    values[0] = np.nan, np.inf, -np.inf
    for value in (values, np.arange(200), np.array(["nan", "it's"]), np.float64(0.1), "a 'b'\n" * 40):
        np.testing.assert_array_equal(eval(_literal("v", value)), value, strict=True)


def test_a_test_mended_in_the_course_is_not_overwritten(room, capsys):
    room.assign("ann")
    kept = room.root / "source" / "sums.ipynb"
    kept.write_text(mended := kept.read_text().replace("large", "big"))
    assert room.assign("late") == 1
    assert "has been edited" in capsys.readouterr().err and kept.read_text() == mended


def test_a_cell_that_says_student_is_no_heading_under_unknown_headings(tmp_path):
    (tmp_path / "r.csv").write_text("matricula,role\nab12,student\ncd34,student\n")
    with pytest.raises(ValueError, match="none is headed 'id'"):
        read_roster(tmp_path / "r.csv")


def test_a_course_that_has_addresses_as_ids_keeps_them(room):
    room.assign("name,Email address\nAl,al@u.org")
    assert room.assign("id,name,Email address\n7,Al,al@u.org\n8,Bo,bo@u.org") == 0
    assert [s.id for s in Course.open(room.root).students] == ["al@u.org", "bo@u.org"]
