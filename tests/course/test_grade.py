import csv
import json
import platform
import shutil
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import nbgrader
import pytest

from gofkit.cli import main
from gofkit.course.running import isolation
from gofkit.course.running.guard import Precedent
from gofkit.course.running.sandbox import Exam, Sandbox

pytestmark = [pytest.mark.usefixtures("bubblewrap"), pytest.mark.slow]

FULL = ("graded", "2", "3")
IMPORTS = """import ctypes, errno, glob, os, subprocess
from resource import RLIMIT_NOFILE, prlimit
libc = ctypes.CDLL(None, use_errno=True)
"""


def run_cells(sources, **limits):
    """As a student's cells."""
    steps = [{"part": "", "role": "own", "source": IMPORTS + source} for source in sources]
    return Sandbox(**limits).run(steps, Exam(Path("/no files"), [], asdict(Precedent())))


def test_an_interrupted_run_resumes_and_a_mended_test_regrades(room, monkeypatch):
    room.assign("ann\nbob")
    for name in ("ann", "bob"):
        room.submit(f"{name}.ipynb", room.solved(name, double="def double(v): return abs(2 * v)"))
    runs, run = [], Sandbox.run

    def interrupt_the_second(self, steps, exam):
        runs.extend([steps] if exam.precedent else [])
        if len(runs) == 2 and exam.precedent:
            raise KeyboardInterrupt
        return run(self, steps, exam)

    monkeypatch.setattr(Sandbox, "run", interrupt_the_second)
    assert room.grade(room.inbox) == 130
    assert room.grade(room.inbox) == 0
    assert len(runs) == 3 and room.marks("ann") == room.marks("bob") == FULL

    room.change_exercise("assert double(1) == 2", "assert double(-1) == -2")
    room.assign("ann")
    room.grade()
    assert room.marks("bob") == ("graded", "0", "3") and "fell from 5" in room.row("bob")["notes"]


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
    monkeypatch.setattr(shutil, "which", lambda name, path=None: None)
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
    command = ["/usr/bin/find", tmp_path, "-type", "f"]
    with isolation.launch(command, [library / "class"], stdout=subprocess.PIPE, text=True) as find:
        assert find.stdout.read().split() == [str(library / "gofkit" / "public.py")]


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


def test_marks_earned_under_a_higher_limit_are_kept(room):
    room.assign("ann")
    room.submit("ann.ipynb", room.solved("ann", total="big = np.ones(5 * 10**7)\ntotal = x.sum()"))
    room.grade(room.inbox, "--memory=300")
    assert room.marks("ann") == ("out of memory", "2", "0")
    for limit in ("--memory=1000", "--memory=300"):
        room.grade(limit)
        assert room.marks("ann") == FULL


def test_too_many_processes_stop_a_cell_and_an_endless_notebook_ends():
    crowd = "for _ in range(80): subprocess.Popen(['sleep', '60'])"
    assert run_cells([crowd, "1"]) == [{"stopped": "too many processes"}, {}]
    assert {reply["stopped"] for reply in run_cells(["while True: pass"] * 100, timeout=0.01)} == {
        "timed out"
    }


def test_one_notebook_leaves_nothing_to_the_next():
    traces = {  # how to leave one, and what shows that there is none
        "os.makedirs('/tmp/note/locked'); os.chmod('/tmp/note', 0)": "not os.path.exists('/tmp/note')",
        "open('/dev/shm/note', 'w')": "not os.listdir('/dev/shm')",
        "os.chmod('/dev/shm', 0o500)": "os.access('/dev/shm', os.W_OK)",
        "os.note = 1": "not hasattr(os, 'note')",
        "subprocess.Popen(['sleep', '60'], start_new_session=True)": "len(glob.glob('/proc/[0-9]*')) == 2",
        "libc.mq_open(b'/note', os.O_CREAT, 0o600, None)": "libc.mq_open(b'/note', os.O_RDONLY) < 0",
        "libc.shmget(42, 64, 0o1600)": "libc.shmget(42, 0, 0) < 0",
        "prlimit(1, RLIMIT_NOFILE, (50, 50))": "prlimit(1, RLIMIT_NOFILE)[0] > 50",
    }
    first = run_cells([f"{leave}\nassert not ({is_clean})" for leave, is_clean in traces.items()])
    second = run_cells([f"assert {is_clean}" for is_clean in traces.values()])
    assert first == second == [{}] * len(traces)


def test_a_notebook_can_write_only_to_folders_that_end_with_it():
    source = """mounts = [line.split() for line in open('/proc/mounts')]
writable = {place for _, place, _, options, *_ in mounts if 'rw' in options.split(',')}
writable = {place for place in writable if os.path.isdir(place)}
assert writable == {'/tmp', '/dev/shm', '/dev/pts'}, writable"""
    assert run_cells([source]) == [{}]


def test_a_notebook_can_reach_no_keyring_and_mount_nothing():
    """The arguments name nothing, so nothing would be touched if a call went through."""
    calls = [
        f"syscall({number}, -1, 0, 0, 0, 0)" for number in isolation.REFUSED_CALLS[platform.machine()][1]
    ]
    calls.append("mount(None, None, None, 0, None)")
    sources = [f"assert libc.{call} == -1 and ctypes.get_errno() == errno.ENOSYS" for call in calls]
    sources.append("assert not subprocess.run(['cat', '/proc/keys'], capture_output=True).stdout")
    assert run_cells(sources) == [{}] * 7


def test_a_students_garbage_is_collected():
    cycles = "for _ in range(5000): cycle = [b'x' * (10**5 + _)]; cycle.append(cycle)"
    assert run_cells([cycles], memory=300) == [{}]


def test_a_process_that_cannot_start_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "DISK", 4096)  # too small for the copy of the exercise's file
    (tmp_path / "table.csv").write_bytes(bytes(10**5))
    with pytest.raises(OSError, match="(?s)did not start in the sandbox: .*table.csv"):
        Sandbox().run([], Exam(tmp_path))


def test_a_bubblewrap_too_old_to_limit_files_counts_them_as_memory(room, monkeypatch):
    monkeypatch.setattr(isolation, "limits_disk", lambda: False)
    with isolation.launch(["true"]) as process:
        assert "--size" not in process.args
    room.assign("ann")
    fill = "for i in range(400): open(f'/dev/shm/{i}', 'wb').write(bytes(2**20))"
    room.grade(room.submit("ann.ipynb", room.solved("ann", setup=fill)), "--memory=300")
    assert room.marks("ann") == ("out of memory", "2", "3")


@pytest.mark.parametrize(("file", "advice"), [("container", "seccomp=unconfined"), ("switch", "apparmor.d")])
def test_a_bubblewrap_that_is_denied_gets_its_remedy(tmp_path, monkeypatch, file, advice):
    (tmp_path / file).write_text("1\n")
    monkeypatch.setattr(isolation, "program", lambda: "false")
    monkeypatch.setattr(isolation, "limits_disk", lambda: True)
    monkeypatch.setattr(isolation, "CONTAINER_MARKERS", [tmp_path / "container"])
    monkeypatch.setattr(isolation, "APPARMOR_SWITCH", tmp_path / "switch")
    assert advice in isolation.why_unavailable()


def test_a_released_course_regrades_to_the_marks_that_the_release_gave(tmp_path):
    """Its tests use classes, tables, axes, mocks, seeds and files. The script beside the zip made it."""
    shutil.unpack_archive(Path(__file__).parent / "reference" / "released_course.zip", tmp_path)

    def marks():
        books = sorted(tmp_path.glob("course/reports/*/gradebook.csv"))
        return [row[:-1] for book in books for row in csv.reader(book.read_text("utf-8").splitlines())]

    before = marks()
    shutil.rmtree(tmp_path / "course" / "reports")
    assert main(["grade", "--jobs=1", "--course", str(tmp_path / "course")]) == 0
    assert marks() == before and len(before) == 10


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


def test_changing_a_tests_data_or_a_read_only_helper_earns_nothing(room):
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
