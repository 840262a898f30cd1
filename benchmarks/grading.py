"""Time `gofkit grade` against plain `nbgrader autograde`, on the same synthetic, solved submissions.

    python benchmarks/grading.py --students 30

Each tool first grades one submission, untimed, so that both have warm caches. gofkit's time includes
isolation, its check of the instructor's solution and every report. nbgrader's has no export or feedback.
"""

import argparse
import csv
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
import nbformat
from nbgrader.api import Gradebook

from gofkit.course.assign import assign, solve
from gofkit.course.exercise import Exercise
from gofkit.files import shipped_notebooks, write


def timed(folder, *command):
    environment = os.environ | {
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, env=environment, check=True, capture_output=True
    )
    return time.perf_counter() - start


def main(folder, name, students):
    exercise = Exercise(shipped_notebooks() / "exercises" / f"{name}.ipynb")
    ids = [f"synthetic{i:02}" for i in range(students)]
    write(folder / "roster.csv", "\n".join(["first", *ids]))
    assign(folder / "roster.csv", folder / "course", [exercise.path])
    # nbgrader has no data for each student, so it grades copies of the instructor's notebook.
    for place in ["source/hw", *(f"submitted/{student}/hw" for student in ["first", *ids])]:
        write(folder / place / exercise.path.name, exercise.path.read_bytes())
    for student in ["first", *ids]:
        notebook = solve(folder / "course" / "release" / student / exercise.path.name, exercise)
        write(folder / "inbox" / student / exercise.path.name, nbformat.writes(notebook))

    timed(folder, "nbgrader", "generate_assignment", "hw")
    timed(folder, "nbgrader", "autograde", "hw", "--student", "first")
    shutil.rmtree(folder / "submitted" / "first")
    theirs = timed(folder, "nbgrader", "autograde", "hw")
    timed(folder, "gofkit", "grade", "inbox/first", "--course", "course")
    ours = timed(folder, "gofkit", "grade", "inbox", "--course", "course")

    full = sum(question.points for question in exercise.questions if question.role == "test")
    with Gradebook(f"sqlite:///{folder / 'gradebook.db'}") as book:
        assert {book.find_submission("hw", student).code_score for student in ids} == {full}
    rows = csv.DictReader((folder / "course/reports" / name / "gradebook.csv").read_text().splitlines())
    assert {float(row["so far"]) for row in rows} == {full}
    print(f"{students} submissions of {name} on {joblib.cpu_count()} cores; both tools gave full marks")
    print(f"nbgrader autograde {theirs:.1f} s, gofkit grade {ours:.1f} s: {theirs / ours:.1f}x the rate")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--exercise", default="01_classical_tests")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), args.exercise, args.students)
