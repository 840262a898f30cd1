"""How group_course.zip was made: a synthetic Moodle course, assigned, graded and marked by gofkit 0.2.0.

    PYTHON_WITH_THAT_RELEASE make_group_course.py group_course.zip

Team A is right, and one member has a mark of her own. Team B hands in a copy of Team A's file. Eve hands in
twice, the second time with a slip, after her first answer was marked. Fay hands in nothing, and gets a 0.
"""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import nbformat
from gofkit.course.demo import solve
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gofkit.cli import main
from gofkit.course.exercise import Exercise

GROUPS = {"Ann": "Team A", "Bob": "Team A", "Cy": "Team B", "Di": "Team B", "Eve": "", "Fay": ""}
DATA = """import numpy as np
def draw_data(rng):
    centre = rng.uniform(10, 20)
    return {"x": rng.normal(centre, size=5).round(3), "_centre": centre}"""
ANSWER = "def middle(v):\n    return (sorted(v)[len(v) // 2] + sorted(v)[(len(v) - 1) // 2]) / 2"
TEST = """assert np.ndim(middle(x)) == 0, "Hint: return one number."
### BEGIN HIDDEN TESTS
from gofkit.course.checks import calls_into, partly
assert not calls_into(lambda: middle(x), "median", "gofkit"), "Hint: write it yourself."
assert middle(x) == np.median(x), "Hint: sort the values first."
2 if middle(np.array([1, 2])) == 1.5 else partly(1, "Hint: an even count has two middle values.")
### END HIDDEN TESTS"""


def cell(make, name, source, solution=False, points=None):
    settings = {"grade": bool(points), "solution": solution, "locked": not solution, "grade_id": name}
    settings |= {"schema_version": 3} | ({"points": points} if points else {})
    return make(source, id=f"id-{name}", metadata={"nbgrader": settings})


def build(folder):
    source, root = folder / "median.ipynb", folder / "course"
    cells = [
        cell(new_code_cell, "data", DATA),
        new_markdown_cell("## The median (2 + 1 points)", id="median"),
        cell(new_code_cell, "middle", ANSWER, solution=True),
        cell(new_code_cell, "median", TEST, points=2),
        cell(new_code_cell, "m", "m = middle(x)", solution=True),
        cell(new_code_cell, "your_median", "assert m == np.median(x)", points=1),
        new_markdown_cell("## Explain (4 points)", id="explain"),
        cell(new_markdown_cell, "explain", "It resists outliers.", solution=True, points=4),
    ]
    nbformat.write(new_notebook(cells=cells), source)
    rows = [f"Participant {i},{n} Synthetic,{n.lower()}@u.org,{GROUPS[n]}" for i, n in enumerate(GROUPS, 71)]
    (folder / "roster.csv").write_text("\n".join(["Identifier,Full name,Email address,Group", *rows]))
    assert main(["assign", f"--roster={folder}/roster.csv", f"--out={root}", f"--exercises={source}"]) == 0

    def work(name):
        return nbformat.writes(solve(root / "release" / f"{name}@u.org" / source.name, Exercise(source)))

    def grade(day, files):
        with zipfile.ZipFile(folder / "batch.zip", "w") as batch:
            for name, text in files.items():
                batch.writestr(zipfile.ZipInfo(f"{name}/median.ipynb", (2027, 1, day, 0, 0, 0)), text)
        assert main(["grade", str(folder / "batch.zip"), f"--course={root}", "--jobs=1"]) == 0

    eve, team = "Eve Synthetic_75_assignsubmission_file", work("bob")
    grade(1, {"Team A_5_assignsubmission_file": team, "Team B": team, eve: work("eve")})
    sheet = (root / "marks.csv").read_text("utf-8")
    for name, entry in [("bob", '3,4,"Good, but short."'), ("cy", "1,4,"), ("eve", "4,4,")]:
        sheet = sheet.replace(f"{name}@u.org,explain,,4,", f"{name}@u.org,explain,{entry}")
    sheet += "median,ann@u.org,explain,2,,You wrote less of it.,\nmedian,fay@u.org,explain,0,,,\n"
    (root / "marks.csv").write_text(sheet, "utf-8")
    grade(2, {eve: work("eve").replace("(len(v) - 1)", "len(v)")})
    (root / "reports" / "median" / "summary.html").unlink()  # it is bulky
    shutil.make_archive(str(Path(sys.argv[1]).with_suffix("")), "zip", folder, "course")


with tempfile.TemporaryDirectory() as temporary:
    build(Path(temporary))
