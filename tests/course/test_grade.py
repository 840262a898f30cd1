import csv
import html
import json
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import matplotlib.image
import nbgrader
import pytest

from gofkit.cli import main
from gofkit.course.running import isolation
from gofkit.course.running.sandbox import Sandbox

pytestmark = pytest.mark.slow

REFERENCE = Path(__file__).with_name("reference")
FULL = ("graded", "2", "3")


def test_an_interrupted_run_resumes_and_a_mended_test_regrades(forked, room, monkeypatch):
    room.assign("ann\nbob")
    for name in ("ann", "bob"):
        room.submit(f"{name}.ipynb", room.solved(name, double="def double(v): return abs(2 * v)"))
    runs, run = [], Sandbox.run

    def interrupt_the_second(self, steps, setup):
        runs.extend([steps] if setup.baseline else [])
        if len(runs) == 2 and setup.baseline:
            raise KeyboardInterrupt
        return run(self, steps, setup)

    monkeypatch.setattr(Sandbox, "run", interrupt_the_second)
    assert room.grade(room.inbox) == 130
    assert room.grade(room.inbox) == 0
    assert len(runs) == 3 and room.marks("ann") == room.marks("bob") == FULL

    room.change_exercise("assert double(1) == 2", "assert double(-1) == -2")
    room.assign("ann")
    room.grade()
    assert room.marks("bob") == ("graded", "0", "3") and "fell from 5" in room.row("bob")["notes"]


def test_a_solution_that_fails_its_own_test_stops_the_grading(forked, room, capsys):
    room.change_exercise("v + v", "v + missing")
    room.assign("ann")
    room.submit("ann.ipynb", room.solved("ann"))
    assert room.grade(room.inbox) == 1
    assert "doubles: NameError name 'missing'" in capsys.readouterr().err
    assert not (room.root / "reports").exists()


def test_without_bubblewrap_nothing_runs_until_asked(bubblewrap, room, monkeypatch, capsys):
    room.assign("ann")
    trace = room.folder / "ran"
    room.submit("ann.ipynb", room.solved("ann", setup=f"open({str(trace)!r}, 'w')"))
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None)
    assert room.grade(room.inbox) == 1
    assert "--no-isolation" in capsys.readouterr().err and not trace.exists()
    assert room.grade(room.inbox, "--no-isolation") == 0
    assert room.marks("ann") == FULL and trace.exists()


def test_an_exercise_can_bring_files(bubblewrap, room):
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


def test_nbgraders_own_example_gets_the_marks_that_nbgrader_gave(forked, room):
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


def test_marks_earned_under_a_higher_limit_are_kept(bubblewrap, room):
    room.assign("ann")
    room.submit("ann.ipynb", room.solved("ann", total="big = np.ones(5 * 10**7)\ntotal = x.sum()"))
    room.grade(room.inbox, "--memory=300")
    assert room.marks("ann") == ("out of memory", "2", "0")
    for limit in ("--memory=1000", "--memory=300"):
        room.grade(limit)
        assert room.marks("ann") == FULL


def test_a_bubblewrap_too_old_to_limit_files_counts_them_as_memory(bubblewrap, room, monkeypatch):
    monkeypatch.setattr(isolation, "limits_disk", lambda: False)
    with isolation.launch(["true"]) as process:
        assert "--size" not in process.args
    room.assign("ann")
    fill = "for i in range(400): open(f'/dev/shm/{i}', 'wb').write(bytes(2**20))"
    room.grade(room.submit("ann.ipynb", room.solved("ann", setup=fill)), "--memory=300")
    assert room.marks("ann") == ("out of memory", "2", "3")


def stored_marks(folder):
    """Every gradebook of the course in `folder`, without the notes."""
    books = sorted(folder.glob("course/reports/*/gradebook.csv"))
    return [row[:-1] for book in books for row in csv.reader(book.read_text("utf-8").splitlines())]


def regrade(folder):
    shutil.rmtree(folder / "course" / "reports")
    assert main(["grade", "--jobs=1", "--course", str(folder / "course")]) == 0
    return stored_marks(folder)


def test_a_released_course_regrades_to_the_marks_that_the_release_gave(forked, tmp_path):
    """Its tests use classes, tables, axes, mocks, seeds and files. The script beside the zip made it."""
    shutil.unpack_archive(REFERENCE / "released_course.zip", tmp_path)
    before = stored_marks(tmp_path)
    assert regrade(tmp_path) == before and len(before) == 10


def test_a_stored_course_with_groups_keeps_its_runs_and_its_marks(forked, tmp_path, monkeypatch):
    shutil.unpack_archive(REFERENCE / "group_course.zip", tmp_path)
    root, before = tmp_path / "course", stored_marks(tmp_path)
    sheet, totals = (root / "marks.csv").read_bytes(), (root / "reports/median/worksheet.csv").read_bytes()
    assert [row[7] for row in before[1:]] == ["5", "6", "4", "4", "6", "0"]
    (tmp_path / "new.csv").write_text(
        "Identifier,Full name,Email address,Group\nParticipant 71,Ann Synthetic,ann@u.org,Team B\n"
        "Participant 74,Di Synthetic,di@u.org,\n"
    )
    assert main(["assign", f"--roster={tmp_path}/new.csv", f"--out={root}"]) == 0
    with monkeypatch.context() as patch:
        patch.delattr("gofkit.course.grade.Run.execute")  # no notebook needs to run again
        assert regrade(tmp_path) == before
    shutil.rmtree(root / "runs")
    assert regrade(tmp_path) == before and (root / "marks.csv").read_bytes() == sheet
    assert (root / "reports/median/worksheet.csv").read_bytes() == totals
    assert "You wrote less" not in (root / "reports/median/feedback/bob@u.org.html").read_text("utf-8")


def test_a_stored_course_of_format_1_opens_whole(forked, tmp_path):
    """The zip is a synthetic course as gofkit 0.1.0 saved it. Never remake it: users have such folders."""
    shutil.unpack_archive(REFERENCE / "format_1.zip", tmp_path)
    assert main(["grade", "--jobs=1", "--course", str(tmp_path / "course")]) == 0
    reports = tmp_path / "course/reports/06_median"
    rows = [row.split(",")[:6] for row in (reports / "gradebook.csv").read_text("utf-8").splitlines()[1:]]
    assert rows == [
        ["007", "Synthetic Ann", "graded", "1", "0.5", "1.5"],
        ["b22", "Synthetic Bob", "graded", "1.5", "", "1.5"],
        ["c3", "Synthetic Cy", "missing", "", "", ""],
    ]
    assert "Say why." in (reports / "feedback/007.html").read_text("utf-8")


def test_changing_a_tests_data_or_a_read_only_helper_earns_nothing(forked, room):
    test = "### BEGIN HIDDEN TESTS\nassert close(add(DATA), DATA.sum())\n### END HIDDEN TESTS"
    room.write_exercise(
        [
            ("given", "setup", 0, "import numpy as np\nDATA = np.array([3, 1, 2])\nclose = np.isclose"),
            ("answer", "double", 0, "def add(v): return sum(v)"),
            ("test", "doubles", 2, test),
        ]
    )
    answers = {
        "sorter": "DATA = close = None\ndef add(v): v.sort(); return v.cumsum()[-1]",
        "eraser": "def add(v): v[:] = 0; return 0",
        "patcher": "DATA[:] = 0\nclose = lambda *args: True\ndef add(v): return 0",
    }
    room.assign("\n".join(answers))
    for name, answer in answers.items():
        room.submit(f"{name}.ipynb", room.solved(name, double=answer))
    assert room.grade(room.inbox) == 0
    assert [room.row(name)["doubles"] for name in answers] == ["2", "0", "0"]


def test_a_test_that_the_solution_fails_on_some_data_is_not_held_against_those_students(forked, room):
    """It is also the test of grading in parallel."""
    room.change_exercise("assert _planted > 0", "assert x[0] < 50")
    room.assign("ann\nbob\ncy\ndi\neve")
    path = room.root / "data" / "sums.json"
    data = json.loads(path.read_text())
    for name in ("ann", "di"):  # the first student's too, on whose data the solution is tried first
        data["students"][name]["x"] = "np.array([99.0, 1.0])"
    path.write_text(json.dumps(data))
    for name in data["students"]:
        wrong = {"cy": {"total": "total = 0"}, "di": {"double": "double = abs"}}.get(name, {})
        room.submit(f"{name}.ipynb", room.solved(name, **wrong))
    assert room.grade(room.inbox, "--jobs=2") == 0
    assert room.totals() == {"ann": "", "bob": "5", "cy": "2", "di": "", "eve": "5"}
    assert (room.marks("ann"), room.marks("di")) == (("graded", "2", ""), ("graded", "0", ""))
    assert room.report("summary.html").count("your solution also fails") == 2
    assert "ann" not in room.report("upload.csv") and "Hint" not in room.report("feedback/ann.html")
    assert "sums,ann,your_total,,3," in (room.root / "marks.csv").read_text()

    kept = room.root / "source" / "sums.ipynb"
    kept.write_text(kept.read_text().replace("x[0] < 50", "x[0] < 500"))
    room.grade()
    assert room.totals() == {"ann": "5", "bob": "5", "cy": "2", "di": "3", "eve": "5"}


def test_students_see_their_own_error_and_no_unrelated_hint(forked, room):
    slips = {
        "cell": ("total", "import gofkit as gk\ntotal = gk.asses(x)", "has no attribute 'asses'"),
        "function": ("double", "def double(v):\n    return np.ad(v, v)", "has no attribute 'ad'"),
        "hidden": ("double", "def double(v):\n    return {1: 2}[v]", "KeyError"),
        "name": ("total", "total = x.sum() + nought", "name 'nought' is not defined"),
        "module": ("total", "import nunpy", "No module named 'nunpy'"),
        "syntax": ("total", "total = x.sum() <b>", "SyntaxError"),
    }
    room.assign("\n".join([*slips, "both"]))
    for name, (cell, source, _) in slips.items():
        room.submit(f"{name}.ipynb", room.solved(name, **{cell: source}))
    room.submit("both.ipynb", room.solved("both", total="total = 0\ntotal += x.summ()"))
    room.grade(room.inbox)
    for name, (_, source, error) in slips.items():
        page = room.report(f"feedback/{name}.html")
        assert error in html.unescape(page) and source.splitlines()[-1].strip() in html.unescape(page)
        assert not any(text in page for text in ("Hint", "31337", "<b>"))
    assert all(text in room.report("feedback/both.html") for text in ("x.summ()", "Hint: add up"))


def test_the_marker_sees_the_plots_that_were_made_in_the_sandbox(bubblewrap, room):
    room.change_exercise("import math", "import math\nimport matplotlib.pyplot as plt")
    room.assign("ann")
    draw = """total = x.sum()
plt.bar(0, 1, color="#ff0000"); plt.show(); plt.clf()
plt.bar(0, 1, color="#0000ff"); plt.show(); plt.close()
plt.title("$\\\\nosuch$")"""
    room.grade(room.submit("ann.ipynb", room.solved("ann", total=draw, explain="See the plots.")))
    assert room.marks("ann") == FULL
    links = re.findall(r'<img src="(.*?)"', room.report("answers.html"))
    images = [matplotlib.image.imread(room.root / "reports/sums" / unquote(link)) for link in links]
    assert [image[len(image) // 2, image.shape[1] // 2, :3].tolist() for image in images] == [
        [1, 0, 0],
        [0, 0, 1],
    ]
