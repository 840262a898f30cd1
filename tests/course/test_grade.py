import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import nbgrader
import pytest

from gofkit.cli import main
from gofkit.course import isolation
from gofkit.course.sandbox import Sandbox

pytestmark = pytest.mark.usefixtures("bubblewrap")

FULL = ("graded", "2", "3")


def zipped(room, files):
    path = room.folder / "submissions.zip"
    with zipfile.ZipFile(path, "w") as archive:
        for name, notebook in files.items():
            archive.writestr(name, json.dumps(notebook))
    return path


def test_a_canvas_zip_becomes_a_canvas_import(room):
    room.assign(
        'Student,ID,SIS User ID,SIS Login ID,Section\n"Ng, Al",12,007,an,A\n"Li, Bo",34,,bl,B\nCy,56,,cy,B'
    )
    files = {
        "ngal_LATE_12_1000_sums-1.ipynb": room.solved("12"),
        "ngal_12_999_sums with a long name.ipynb": room.handout("12"),
        "libo_34_12_sums.ipynb": room.handout("12"),
        "dropped_78_5_sums.ipynb": room.solved("56"),
        "__MACOSX/._libo_34_12_sums.ipynb": "",
    }
    assert room.grade(zipped(room, files)) == 0
    assert room.report("upload.csv").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,sums",
        "Points Possible,,,,,9",
        '"Ng, Al",12,007,an,A,5',
        '"Li, Bo",34,,bl,B,0',
        "Cy,56,,cy,B,",
    ]
    assert room.row("34")["notes"] == "this notebook was handed out to 12"
    assert [row["file"] for row in room.rows()[3:]] == ["dropped_78_5_sums.ipynb"]


def test_a_moodle_zip_tells_namesakes_apart(room):
    room.assign("First name,Last name,Email address\nZoë,O'Neil,Zo@u.org\nAl,Ng,a1@u.org\nAl,Ng,a2@u.org")
    files = {
        "ONeil Zoe\u0308_71_assignsubmission_file/work.ipynb": room.solved("Zo@u.org"),
        "Al Ng_72_assignsubmission_file_/sums.ipynb": room.solved("a2@u.org"),
        "Al Ng_73_assignsubmission_file_sums.ipynb": room.handout("a1@u.org"),
    }
    assert room.grade(zipped(room, files)) == 0
    assert room.report("upload.csv").splitlines() == [
        "Email address,sums",
        "Zo@u.org,5",
        "a1@u.org,0",
        "a2@u.org,5",
    ]


def test_names_stay_text_and_zip_entries_stay_put(room):
    room.assign("id,name\nann,=1+1\n../up,<b>Bo</b>")
    escape = room.folder / "escape.ipynb"
    files = {"../../escape.ipynb": room.solved("ann"), str(escape): "", "@SUM(1)<i>.txt": ""}
    assert room.grade(zipped(room, files)) == 0
    assert room.marks("ann") == FULL
    assert {path.name for path in room.folder.iterdir()} == {
        "course",
        "inbox",
        "private",
        "roster.csv",
        "submissions.zip",
    }
    assert not (room.folder.parent / "escape.ipynb").exists() and not (room.root / "up").exists()
    assert room.row("ann")["name"] == "'=1+1" and "'@SUM(1)" in room.report("gradebook.csv")
    assert "<b>" not in room.report("summary.html") and "<i>" not in room.report("summary.html")


def test_marks_and_overrides_outlast_regrading_and_spreadsheets(room, capsys):
    room.assign("007\nbob\ncy")
    room.submit("007.ipynb", room.solved("007", explain="Because."))
    room.grade(room.inbox)
    sheet = room.root / "marks.csv"
    assert "sums,007,explain,,4,,0001_007.ipynb" in sheet.read_text()
    entered = (
        "student;exercise;question;mark;comment;file\r\n"
        "7;sums;explain;2,5;Say <why>.;0001_007.ipynb\r\n7;sums;doubles;1\r\ncy;sums;explain;4"
    )
    sheet.write_bytes(entered.encode())
    assert room.grade() == 0
    assert [room.row(name)["total"] for name in ("007", "bob", "cy")] == ["6.5", "", "4"]
    assert "Say &lt;why&gt;." in room.report("feedback/007.html")

    late = {
        "007.ipynb": room.solved("007", explain="Better."),
        "bob.ipynb": room.solved("bob", explain="So."),
    }
    room.grade(zipped(room, late))
    room.grade(room.inbox)  # the first batch again
    assert (
        room.row("007")["total"] == "6.5"
        and "explain was marked on an earlier file" in room.row("007")["notes"]
    )
    assert room.row("007")["file"] == "0002_007.ipynb" and room.marks("bob") == FULL
    assert sheet.read_bytes() == (entered + "\r\nbob;sums;explain;;;0001_bob.ipynb\r\n").encode()

    for row, cause in [("bob;sums;explain;5", "from 0 to 4"), ("rob;sums;explain;1", "no such student")]:
        sheet.write_text(f"{entered}\n{row}")
        assert room.grade() == 1
        assert cause in capsys.readouterr().err


def test_an_interrupted_run_resumes_and_a_mended_test_regrades(room, monkeypatch):
    room.assign("ann\nbob")
    for name in ("ann", "bob"):
        room.submit(f"{name}.ipynb", room.solved(name, double="def double(v): return abs(2 * v)"))
    runs, run = [], Sandbox.run

    def interrupt_the_second(self, steps, files, trusted=False):
        runs.extend([] if trusted else [steps])
        if len(runs) == 2 and not trusted:
            raise KeyboardInterrupt
        return run(self, steps, files, trusted=trusted)

    monkeypatch.setattr(Sandbox, "run", interrupt_the_second)
    assert room.grade(room.inbox, "--jobs=1") == 130
    assert room.grade(room.inbox) == 0
    assert len(runs) == 3 and room.marks("ann") == room.marks("bob") == FULL

    room.change_exercise("assert double(1) == 2", "assert double(-1) == -2")
    room.assign("ann")
    room.grade()
    assert room.marks("bob") == ("graded", "0", "3")


def test_a_solution_that_fails_its_own_test_stops_the_grading(room, capsys):
    room.change_exercise("v + v", "v + missing")
    room.assign("ann")
    room.submit("ann.ipynb", room.solved("ann"))
    assert room.grade(room.inbox) == 1
    assert "doubles: NameError name 'missing'" in capsys.readouterr().err
    assert not (room.root / "reports").exists()


def test_without_bubblewrap_nothing_runs_until_asked(room, monkeypatch, capsys):
    room.assign("ann")
    trace = room.folder / "ran"
    room.submit("ann.ipynb", room.solved("ann", setup=f"open({str(trace)!r}, 'w')"))
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert room.grade(room.inbox) == 1
    assert "--no-isolation" in capsys.readouterr().err and not trace.exists()
    assert room.grade(room.inbox, "--no-isolation") == 0
    assert room.marks("ann") == FULL and trace.exists()


def test_an_exercise_can_bring_files(room):
    (room.source.parent / "sums").mkdir()
    (room.source.parent / "sums" / "two.txt").write_text("2")
    room.change_exercise("v + v", "v * int(open('sums/two.txt').read())")
    room.assign("ann")
    assert (room.root / "release" / "ann" / "sums" / "two.txt").exists()
    room.submit(
        "ann.ipynb", room.solved("ann", double="def double(v): return v * int(open('sums/two.txt').read())")
    )
    room.grade(room.inbox)
    assert room.marks("ann") == FULL


def test_solutions_inside_an_installed_package_are_covered(tmp_path, monkeypatch):
    library = tmp_path / "home" / "venv" / "lib" / "python3" / "site-packages"
    files = [
        library / "gofkit/bundled/notebooks/a.ipynb",
        library / "class/course.json",
        tmp_path / "home/diary",
    ]
    for path in [*files, library / "gofkit" / "public.py"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "home" / "venv"))
    command = [
        *isolation.bubblewrap([library / "class"]),
        *isolation.SEAL,
        "/usr/bin/find",
        tmp_path,
        "-type",
        "f",
    ]
    assert subprocess.check_output(command, text=True).split() == [str(library / "gofkit" / "public.py")]


def test_nbgraders_own_example_gets_the_marks_that_nbgrader_gave(room):
    guide = Path(nbgrader.__file__).parent / "docs" / "source" / "user_guide"
    shutil.copy(guide / "source" / "ps1" / "problem1.ipynb", room.source)
    room.assign("bitdiddle\nhacker")
    for name in ("bitdiddle", "hacker"):
        room.submit(f"{name}.ipynb", (guide / "submitted" / name / "ps1" / "problem1.ipynb").read_text())
    assert room.grade(room.inbox) == 0
    for name in ("bitdiddle", "hacker"):
        theirs = json.loads((guide / "autograded" / name / "ps1" / "problem1.ipynb").read_text())
        tests = [
            c
            for c in theirs["cells"]
            if (m := c["metadata"].get("nbgrader")) and m["grade"] and not m["solution"]
        ]
        assert len(tests) == 4
        for cell in tests:
            settings, failed = (
                cell["metadata"]["nbgrader"],
                any(o["output_type"] == "error" for o in cell["outputs"]),
            )
            assert float(room.row(name)[settings["grade_id"]]) == pytest.approx(
                0 if failed else settings["points"]
            )


def test_a_classmates_copy_never_replaces_the_owners_file(room):
    room.assign("1\nann\nbob")
    room.grade(
        zipped(room, {"ann-ng_71_5_homework_1.ipynb": "", "ng_72_6_homework_1.ipynb": room.solved("bob")})
    )
    room.grade(zipped(room, {"wu_73_7_sums.ipynb": room.handout("bob")}))
    assert [room.row(name)["status"] for name in ("1", "ann")] == ["missing", "unreadable"]
    assert room.marks("bob") == FULL and room.rows()[-1]["status"] == "unmatched"
    room.grade(zipped(room, {"1/wu_73_7_sums.ipynb": room.handout("bob")}))
    assert room.marks("1") == ("graded", "0", "0")


def test_marks_earned_under_a_higher_limit_are_kept(room):
    room.assign("ann")
    room.submit("ann.ipynb", room.solved("ann", total="big = np.ones(5 * 10**7)\ntotal = x.sum()"))
    room.grade(room.inbox, "--memory=300")
    assert room.marks("ann") == ("out of memory", "2", "0")
    for limit in ("--memory=1000", "--memory=300"):
        room.grade(limit)
        assert room.marks("ann") == FULL


def test_too_many_processes_stop_a_cell_and_an_endless_notebook_ends():
    crowd = "import subprocess\nfor _ in range(80): subprocess.Popen(['sleep', '60'])"
    steps = [{"role": "own", "source": source, "values": {}} for source in (crowd, "1")]
    assert Sandbox().run(steps) == [{"stopped": "out of memory"}, {}]
    steps = [{"role": "own", "source": "while True: pass", "values": {}}] * 100
    assert Sandbox(timeout=0.01).run(steps) == [{"stopped": "timed out"}] * 100


def test_a_stored_course_of_format_1_opens_whole(tmp_path):
    """The zip is a synthetic course as gofkit 0.1.0 saved it. Never remake it: users have such folders."""
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path)
    assert main(["grade", "--course", str(tmp_path / "course")]) == 0
    reports = tmp_path / "course/reports/06_median"
    rows = [row.split(",")[:6] for row in (reports / "gradebook.csv").read_text("utf-8").splitlines()[1:]]
    assert rows == [
        ["007", "Synthetic Ann", "graded", "1", "0.5", "1.5"],
        ["b22", "Synthetic Bob", "graded", "1.5", "", "1.5"],
        ["c3", "Synthetic Cy", "missing", "", "", ""],
    ]
    assert "Say why." in (reports / "feedback/007.html").read_text("utf-8")
