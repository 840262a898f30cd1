import csv
import json
import zipfile
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gofkit.cli import main
from gofkit.course.running import isolation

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
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
        yield


@pytest.fixture(scope="session")
def bubblewrap():
    if reason := isolation.why_unavailable():
        pytest.skip(reason)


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
