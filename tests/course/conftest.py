import csv
import json
import os
import sys
import sysconfig
import tempfile
import traceback
import warnings
import zipfile
from pathlib import Path

import nbformat
import psutil
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gofkit.cli import main
from gofkit.course.running import isolation, sandbox, start

DATA = """import numpy as np
def draw_data(rng):
    return {"x": rng.normal(size=5).round(6), "_planted": int(rng.integers(10**8, 10**9))}
"""
CELLS = [
    ("given", "setup", 0, "import math"),
    ("given", "data", 0, DATA),
    ("answer", "double", 0, "def double(v):\n    ### BEGIN SOLUTION\n    return v + v\n    ### END SOLUTION"),
    (
        "test",
        "doubles",
        2,
        "assert double(1) == 2\n### BEGIN HIDDEN TESTS\n"
        'assert double(31337) == 62674, "Hint: try " "large numbers."\n### END HIDDEN TESTS',
    ),
    ("answer", "total", 0, "total = float(x.sum())"),
    (
        "test",
        "your_total",
        3,
        "### BEGIN HIDDEN TESTS\nassert _planted > 0\n"
        'assert math.isclose(total, x.sum()), "Hint: add up your own x."\n### END HIDDEN TESTS',
    ),
    ("written", "explain", 4, "The model answer."),
]


@pytest.fixture(scope="session", autouse=True)
def grading_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder / "gofkit" / "grading"


@pytest.fixture(scope="session")
def bubblewrap(grading_cache):
    """Also links the libraries' compiled code into the new cache, which saves compiling them all again."""
    if reason := isolation.why_unavailable():
        pytest.skip(reason)
    for library in {sysconfig.get_path("stdlib"), *isolation.library_folders()}:
        for folder, inner, files in os.walk(library):
            inner[:] = set(inner) - {"test", "tests", "site-packages"}
            if folder.endswith("__pycache__"):
                target = Path(f"{grading_cache}/python{folder}").parent
                target.mkdir(parents=True, exist_ok=True)
                for name in files:
                    os.symlink(f"{folder}/{name}", f"{target}/{name}")


@pytest.fixture
def forked(monkeypatch):
    """The student's process and the tests' are forks of this one, with its libraries loaded and compiled.

    Starting Python is most of the cost of a run, so tests that are not about isolation use this.
    """
    import matplotlib.pyplot as plt
    import scipy.stats  # noqa: F401

    from gofkit.course.running import examiner, kernel  # noqa: F401

    def fork(session, program, *sockets):
        folder, files = session.cleanup.enter_context(tempfile.TemporaryDirectory()), session.setup.files
        with warnings.catch_warnings(action="ignore"):  # of threads, which are idle
            pid = os.fork()
        if not pid:
            try:
                os.setsid()
                os.chdir(folder)
                os.environ["IPYTHONDIR"] = folder
                sys.stdout = open(os.devnull, "w")  # noqa: SIM115
                for number in {*map(int, os.listdir("/dev/fd"))} - {2, *sockets}:
                    os.dup2(sys.stdout.fileno(), number)
                warnings.resetwarnings()
                plt.close("all")
                kernel.InteractiveShell.clear_instance()
                start(program, sockets, {str(files): files.name}, str(files), isolation.DISK)
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        session.cleanup.callback(os.waitpid, pid, 0)
        session.cleanup.callback(sandbox._kill, process := psutil.Process(pid))
        return process

    monkeypatch.setattr(sandbox.Session, "start", fork)
    monkeypatch.setattr(sandbox.Sandbox, "check", lambda self: None)
    monkeypatch.setattr(isolation, "limits_disk", lambda: True)
    monkeypatch.setattr("gofkit.course.grade.WARM_UP", "")


class Classroom:
    """A course with one small exercise, `sums`, driven through the command line."""

    def __init__(self, folder):
        self.folder, self.root, self.inbox = folder, folder / "course", folder / "inbox"
        self.source = folder / "private" / "sums.ipynb"
        self.source.parent.mkdir()
        self.inbox.mkdir()
        self.write_exercise(CELLS)

    def write_exercise(self, rows):
        cells = []
        for role, name, points, source in rows:
            if role == "text":
                cells.append(new_markdown_cell(source, id=f"id-{name}"))
                continue
            settings = {"grade": role in ("test", "written"), "solution": role in ("answer", "written")}
            settings |= {"locked": role in ("given", "test"), "grade_id": name, "schema_version": 3}
            settings |= {"points": points} if points else {}
            make = new_markdown_cell if role == "written" else new_code_cell
            cells.append(make(source, id=f"id-{name}", metadata={"nbgrader": settings}))
        nbformat.write(new_notebook(cells=cells), self.source)

    def change_exercise(self, old, new):
        self.write_exercise([(*row[:3], row[3].replace(old, new)) for row in CELLS])

    def assign(self, roster):
        path = self.folder / "roster.csv"
        path.write_bytes(roster if isinstance(roster, bytes) else roster.encode())
        return main(["assign", f"--roster={path}", f"--out={self.root}", f"--exercises={self.source.parent}"])

    def handout(self, student):
        return json.loads((self.root / "release" / student / "sums.ipynb").read_text())

    def solved(self, student, **sources):
        """The student's notebook with the right code, and then `sources` by nbgrader id."""
        notebook = self.handout(student)
        sources = {name: source for role, name, _, source in CELLS if role == "answer"} | sources
        for cell in notebook["cells"]:
            cell["source"] = sources.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), cell["source"])
        return notebook

    def submit(self, name, notebook):
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(notebook if isinstance(notebook, str) else json.dumps(notebook))
        return path

    def zipped(self, files, date=(2027, 1, 1, 0, 0, 0)):
        path = self.folder / "submissions.zip"
        with zipfile.ZipFile(path, "w") as archive:
            for name, notebook in files.items():
                archive.writestr(zipfile.ZipInfo(name, date), json.dumps(notebook))
        return path

    def grade(self, *arguments):
        return main(["grade", "--jobs=1", *map(str, arguments), "--course", str(self.root)])

    def enter(self, student, mark, comment=""):
        """Fill in the student's empty row of marks.csv."""
        sheet = self.root / "marks.csv"
        empty, text = f",{student},explain,,4,,", sheet.read_text("utf-8")
        assert empty in text
        sheet.write_text(text.replace(empty, f',{student},explain,{mark},4,"{comment}",'), "utf-8")

    def totals(self):
        return {row["student"]: row["total"] for row in self.rows() if row["student"]}

    def report(self, name):
        return Path(self.root, "reports", "sums", name).read_text(encoding="utf-8-sig")

    def rows(self):
        return list(csv.DictReader(self.report("gradebook.csv").splitlines()))

    def row(self, student):
        return next(row for row in self.rows() if row["student"] == student)

    def marks(self, student):
        row = self.row(student)
        return row["status"], row["doubles"], row["your_total"]


@pytest.fixture
def room(tmp_path):
    return Classroom(tmp_path)


@pytest.fixture(scope="module")
def shared_room(tmp_path_factory):
    return Classroom(tmp_path_factory.mktemp("class"))
