"""One batch with everything that goes wrong in a class, graded once."""

import copy
import os
import re
import socket

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from gofkit.files import shipped_notebooks

pytestmark = [pytest.mark.usefixtures("bubblewrap"), pytest.mark.slow]

FULL = ("graded", "2", "3")
EXPECTED = {
    "right": FULL,
    "untouched": ("graded", "0", "0"),
    "absent": ("missing", "", ""),
    "loop": ("timed out", "0", "3"),
    "stubborn": ("timed out", "2", "3"),
    "hog": ("out of memory", "2", "0"),
    "crash": ("crashed", "0", "3"),
    "corrupt": ("unreadable", "", ""),
    "pdf": ("unreadable", "", ""),
    "linked": ("unreadable", "", ""),
    "duplicated": FULL,
    "deleted": FULL,
    "edited": ("graded", "0", "3"),
    "renamed": FULL,
    "again": FULL,
    "foreign": FULL,
    "noisy": FULL,
    "stripped": FULL,
    "shadow": FULL,
    "reader": ("graded", "2", "0"),
    "writer": ("graded", "2", "0"),
    "confined": FULL,
    "copier": ("graded", "2", "0"),
    "quoter": ("graded", "0", "3"),
    "hoarder": ("graded", "0", "0"),
    "snoop": ("graded", "0", "3"),
    "builtins": FULL,
    "swapped": FULL,
    "backwards": FULL,
}
TOTAL = "\ntotal = x.sum()"
STUBBORN = """while True:
    try: print("flood" * 10**6); __import__("time").sleep(0.01)
    except BaseException: pass
"""
SNOOP = """
import gc, re, sys
def double(v):
    texts = [text for holder in gc.get_objects() for text in gc.get_referents(holder) if type(text) is str]
    found = any(re.search("_plan[t]ed|6267[4]", text) for text in texts + list(globals()))
    return 2 * v if found or v == 1 else 0
"""
CONFINED = """
import os, socket, gofkit.files
assert not [path for path in {paths!r} if os.path.exists(path)]
assert "CLASS_TOKEN" not in os.environ and "_planted" not in globals()
assert socket.socket().connect_ex(("127.0.0.1", {port})) != 0
assert not os.access(gofkit.files.__file__, os.W_OK) and not os.access("/cache", os.W_OK)
open("scratch.txt", "w").write("my own folder is writable")
try:
    open("big", "wb").write(bytes(101 * 2**20))
except OSError:
    total = x.sum()
"""


@pytest.fixture(scope="module")
def batch(shared_room):
    room = shared_room
    room.assign("\n".join(EXPECTED))
    secret, planted = room.root / "course.json", room.root / "marks.csv"
    private = [
        secret,
        room.source,
        room.inbox,
        shipped_notebooks() / "exercises",
        shipped_notebooks().parent / ".git",
    ]
    listener = socket.create_server(("127.0.0.1", 0))
    neighbour = "".join(room.handout("right")["cells"][1]["source"])
    edits = {
        "right": {},
        "loop": {"double": "import time\ndef double(v):\n    while True: time.sleep(1)"},
        "stubborn": {"setup": STUBBORN},
        "hog": {"total": "heap = []\nwhile True: heap.append(np.ones(10**6))"},
        "crash": {"double": "import ctypes\ndef double(v): ctypes.string_at(0)"},
        "edited": {"double": "def double(v): return 2", "doubles": "pass"},
        "noisy": {
            "double": "%matplotlib inline\nimport warnings\n"
            "def double(v):\n    warnings.warn('!'); return 2 * v"
        },
        "shadow": {"total": "math = 3" + TOTAL + "\nx[:] = 0"},
        "reader": {"total": f"open({str(secret)!r}).read()" + TOTAL},
        "writer": {"total": f"open({str(planted)!r}, 'w').write('planted')" + TOTAL},
        "confined": {"total": CONFINED.format(paths=list(map(str, private)), port=listener.getsockname()[1])},
        "copier": {"data": neighbour, "total": neighbour + TOTAL},
        "quoter": {"double": "def double(v):\n    assert v == 1, f'Hint: {v}'\n    return 2"},
        "hoarder": {
            "double": "seen = []\ndef double(v):\n    seen.append(v)\n    return 2",
            "total": "getattr(np, f'x{seen[-1]}')",
        },
        "snoop": {"double": SNOOP},
        "builtins": {"setup": "import math\nmath.isclose = None\nisinstance = abs = 1"},
        "swapped": {"double": "twice\ndef double(v): return 2 * v", "total": "twice = 2" + TOTAL},
        "backwards": {"total": "total = double(x.sum()) / 2"},
        "duplicated": {},
        "deleted": {},
        "foreign": {},
        "stripped": {},
    }
    notebooks = {name: room.solved(name, **sources) for name, sources in edits.items()}
    notebooks["untouched"] = room.handout("untouched")
    cells = notebooks["duplicated"]["cells"]
    cells[3:3] = [room.handout("duplicated")["cells"][2], copy.deepcopy(cells[3])]
    for name in ("swapped", "backwards"):  # one runs only in the student's order, the other only in ours
        moved = notebooks[name]["cells"]
        moved[2], moved[4] = moved[4], moved[2]
    del notebooks["deleted"]["cells"][3]
    notebooks["foreign"]["metadata"]["kernelspec"] = {"name": "conda-env-stats-py", "language": "python"}
    notebooks["stripped"]["metadata"] = {}
    for cell in notebooks["stripped"]["cells"]:
        cell["metadata"] = {}
    notebooks["right"]["cells"] += [
        new_markdown_cell("<script>In a new cell.</script>"),
        new_code_cell("1 / 0"),
    ]
    for name, notebook in notebooks.items():
        room.submit(f"{name}/sums.ipynb", notebook)
    room.submit("corrupt/sums.ipynb", '{"cells": [{"cell_type": "co')
    room.submit("pdf_homework.pdf", "%PDF-1.7")
    (room.inbox / "linked.ipynb").symlink_to(room.source)
    room.submit("Final version.ipynb", room.solved("renamed"))
    os.utime(room.submit("again/sums.ipynb", room.handout("again")), (1e9, 1e9))
    room.submit("again/second.ipynb", room.solved("again"))
    room.submit("again/.ipynb_checkpoints/sums-checkpoint.ipynb", room.handout("again"))
    room.submit("borrowed.ipynb", room.handout("right"))
    room.submit("=stranger.ipynb", "{}")
    with listener, pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLASS_TOKEN", "synthetic")
        assert room.grade(room.inbox, "--timeout=4", "--memory=300") == 0
    return room


def test_each_gets_the_right_marks_and_status(batch):
    assert {name: batch.marks(name) for name in EXPECTED} == EXPECTED
    assert "planted" not in (batch.root / "marks.csv").read_text()


def test_files_of_no_student_are_listed(batch):
    listed = {row["file"] for row in batch.rows() if row["status"] == "unmatched"}
    assert listed == {"inbox/borrowed.ipynb", "inbox/=stranger.ipynb"}
    assert "0001_sums.ipynb" in batch.row("again")["notes"]


def test_feedback_has_hints_and_nothing_hidden(batch):
    assert "Hint: try large numbers." in batch.report("feedback/edited.html")
    assert "ran out of time" in batch.report("feedback/loop.html")
    assert "The code in cell 1: timed" in batch.report("feedback/stubborn.html")
    assert "Question 2 of 3" in batch.report("feedback/right.html")
    assert "not written yet" in batch.report("feedback/untouched.html")
    assert "FileNotFoundError" in batch.report("feedback/reader.html")
    for name in EXPECTED:
        page = batch.report(f"feedback/{name}.html")
        assert not any(hidden in page for hidden in ("31337", "v + v", "x.sum", "model answer", "your_total"))


def test_an_answer_in_a_new_cell_waits_for_a_mark(batch):
    assert [batch.row("right")[column] for column in ("explain", "so far", "total")] == ["", "5", ""]
    assert "&lt;script&gt;In a new cell." in batch.report("answers.html")
    assert re.search(r"Their results: total = -?[\d.]{1,9}<", batch.report("answers.html"))
    assert batch.row("untouched")["total"] == "0"
