"""Files in and files out: whose work counts, the instructor's marks, and what goes back to the platform."""

import fcntl
import html
import itertools
import json
import random
import re
import zipfile

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from gofkit.course.folder import Course
from gofkit.course.reports import render
from gofkit.course.running.sandbox import Sandbox

FULL = ("graded", "2", "3")
WRONG = "def double(v): return v"
CANVAS = "Student,ID,SIS User ID,SIS Login ID,Section,Group\nAl,12,,,A,Team A\nBo,34,,,A,Team A\nCy,56,,,A,"
WORKSHEET = """Identifier,Full name,Email address,Status,Group,Grade,Last modified (grade),Feedback comments
Participant 71,Al Ng,al@u.org,Submitted,Team A,,-,Seen
Participant 72,Bo O'Li,bo@u.org,Submitted,Team A,,-,
Participant 73,Robert Wu,rw@u.org,Submitted,Default group,,-,
"""
HEADINGS = "exercise,student,question,mark,out of,comment,file\n"


@pytest.fixture
def room(room, monkeypatch):
    """Nothing runs: a test passes if the solution above it was copied out."""

    def run(self, steps, setup):
        replies, solutions = [], {"doubles": "v + v", "your_total": "float(x.sum())"}
        code = "".join(step["source"] for step in steps if step["role"] == "own")
        for step in steps:
            is_wrong = step["role"] == "test" and solutions[step["part"]] not in code
            replies.append({"error": "AssertionError"} if is_wrong else {})
        return replies

    monkeypatch.setattr(Sandbox, "check", lambda self: None)
    monkeypatch.setattr(Sandbox, "run", run)
    monkeypatch.setattr("gofkit.course.grade.check_solution", lambda *args: {})
    return room


def feedback(room):
    if not (path := room.root / "reports" / "sums" / "feedback.zip").exists():
        return {}
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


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
    assert room.grade(room.zipped(files)) == 0
    assert room.report("upload.csv").splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,sums",
        "Points Possible,,,,,9",
        '"Ng, Al",12,007,an,A,5',
        '"Li, Bo",34,,bl,B,0',
    ]
    assert "this notebook was handed out to 12" in room.row("34")["notes"]
    assert [row["file"] for row in room.rows()[3:]] == ["dropped_78_5_sums.ipynb"]
    sent = feedback(room)
    assert list(sent) == ["ngal_LATE_12_1000_sums-1.ipynb", "libo_34_12_sums.ipynb"]
    notebook = nbformat.reads(sent["ngal_LATE_12_1000_sums-1.ipynb"], 4)
    nbformat.validate(notebook)
    assert "5 out of 9" in notebook.cells[0].source and "\n\n" not in notebook.cells[0].source


def test_a_moodle_zip_tells_namesakes_apart(room):
    room.assign("First name,Last name,Email address\nZoë,O'Neil,Zo@u.org\nAl,Ng,a1@u.org\nAl,Ng,a2@u.org")
    files = {
        "ONeil Zoe\u0308_71_assignsubmission_file/work.ipynb": room.solved("Zo@u.org"),
        "Al Ng_72_assignsubmission_file_/sums.ipynb": room.solved("a2@u.org"),
        "Al Ng_73_assignsubmission_file_sums.ipynb": room.handout("a1@u.org"),
    }
    assert room.grade(room.zipped(files)) == 0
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
    assert room.grade(room.zipped(files)) == 0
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
    assert "<b>Bo" not in room.report("summary.html") and "<i>" not in room.report("summary.html")


def test_marks_and_overrides_outlast_regrading_and_spreadsheets(room, capsys):
    room.assign("007\nbob\ncy")
    room.submit("007.ipynb", room.solved("007", explain="Because."))
    room.grade(room.inbox)
    sheet = room.root / "marks.csv"
    assert "sums,007,explain,,4,,007/0001_007.ipynb" in sheet.read_text()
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
    room.grade(room.zipped(late))
    room.grade(room.inbox)  # the first batch again
    assert room.row("007")["total"] == "6.5" and "was marked on an earlier file" in room.row("007")["notes"]
    assert room.row("007")["file"] == "0002_007.ipynb" and room.marks("bob") == FULL
    assert sheet.read_bytes() == (entered + "\r\nbob;sums;explain;;;bob/0001_bob.ipynb\r\n").encode()

    for row, cause in [("bob;sums;explain;5", "from 0 to 4"), ("rob;sums;explain;1", "no such student")]:
        sheet.write_text(f"{entered}\n{row}")
        assert room.grade() == 1
        assert cause in capsys.readouterr().err


def test_a_0_entered_for_a_missing_notebook_is_pointed_out_when_it_comes(room):
    room.assign("ann\nbob")
    (room.root / "marks.csv").write_text(HEADINGS + "sums,bob,explain,0")
    room.grade(room.zipped({"ann.ipynb": room.solved("ann")}))
    assert (room.row("bob")["total"], room.row("bob")["notes"]) == ("0", "")
    room.grade(room.zipped({"bob.ipynb": room.solved("bob", explain="Late, but right.")}))
    assert 'the 0 for "Question 3 of 3" names no file' in room.row("bob")["notes"]


def test_a_classmates_copy_never_replaces_the_owners_file(room):
    room.assign("1\nann\nbob")
    room.grade(
        room.zipped({"ann-ng_71_5_homework_1.ipynb": "", "ng_72_6_homework_1.ipynb": room.solved("bob")})
    )
    room.grade(room.zipped({"wu_73_7_sums.ipynb": room.handout("bob")}))
    assert [room.row(name)["status"] for name in ("1", "ann")] == ["missing", "unreadable"]
    assert room.marks("bob") == FULL and room.rows()[-1]["status"] == "unmatched"
    room.grade(room.zipped({"1/wu_73_7_sums.ipynb": room.handout("bob")}))
    assert room.marks("1") == ("graded", "0", "0")


def test_an_anonymous_canvas_token_is_the_sender(room):
    room.assign(CANVAS)
    own = {"anon_aB3x9_7_sums.ipynb": room.solved("12")}
    copied = {"LATE_anon_Zq881_9_sums 34.ipynb": room.solved("12", double=WRONG)}
    room.grade(room.zipped(own))
    room.grade(room.zipped(own | copied))
    assert room.marks("12") == FULL and room.row("34")["status"] == "missing"
    assert room.rows()[-1]["file"] == "LATE_anon_Zq881_9_sums 34.ipynb"
    assert list(feedback(room)) == ["anon_aB3x9_7_sums.ipynb"]


def test_moodle_folders_that_name_nobody_exactly_go_by_the_id_inside(room):
    room.assign(
        "First name:Last name:Email address\n" + "\n".join(f"N{i}:Sur{i}:s{i}@u.org" for i in range(5))
    )
    folders = ["Participant_70", "N1 Q. Sur1_71", "Bobby Sur2_72", "Team A_70", "N0 Q. Sur0_74"]
    files = {f"{f}_assignsubmission_file/a.ipynb": room.solved(f"s{i}@u.org") for i, f in enumerate(folders)}
    room.grade(room.zipped(files))
    assert [row["total"] for row in room.rows()[:5]] == ["5", "5", "5", "5", ""]  # the last sent another's
    # A folder without the student's whole name may be a group's, whose number could reach a stranger.
    assert list(feedback(room)) == [f"N{i} Sur{i}_7{i}_assignsubmission_file/feedback.html" for i in range(2)]
    assert "also leaves out N2 Sur2; N3 Sur3." in room.report("summary.html")


def test_a_moodle_worksheet_is_filled_in_and_a_groups_file_marks_its_members(room):
    room.assign(WORKSHEET)
    files = {
        "Team A_73_assignsubmission_file/sums.ipynb": room.solved("bo@u.org", explain="Ours."),
        "Participant_73_assignsubmission_file/sums.ipynb": room.solved("al@u.org", double=WRONG),
    }
    room.grade(room.zipped(files))
    assert room.report("worksheet.csv").splitlines()[1:] == ["Participant 73,Robert Wu,3,"]
    sheet = room.root / "marks.csv"
    (row,) = sheet.read_text().splitlines()[1:]
    sheet.write_text(HEADINGS + row.replace("explain,", "explain,4"))
    room.grade()
    assert room.report("worksheet.csv").splitlines() == [
        "Identifier,Full name,Grade,Last modified (grade)",
        "Participant 71,Al Ng,9,",
        "Participant 72,Bo O'Li,9,",
        "Participant 73,Robert Wu,3,",
    ]
    # Moodle may read a folder's number as a group's id, and here 73 is both Team A's and Robert's.
    assert not feedback(room) and "al@u.org" in room.report("feedback/al@u.org.html")
    assert all(
        text in room.report("summary.html") for text in ("no feedback.zip for group", "Allow updating")
    )
    assert "handed out" not in room.row("al@u.org")["notes"]


def test_a_worksheet_with_no_addresses_serves_every_assignment(room):
    for first in (71, 91):
        room.assign(f"Identifier,Full name,Grade\nParticipant {first},Al Ng,\nParticipant {first + 1},Bo Li,")
    assert [student.id for student in Course.open(room.root).students] == ["71", "72"]
    room.grade(room.zipped({"Bo Li_112_assignsubmission_file/a.ipynb": room.solved("72")}))
    assert room.report("upload.csv").splitlines()[1:] == ["Participant 112,Bo Li,5,"]


def test_canvas_shows_a_groups_feedback_to_all_so_it_holds_no_private_comment(room):
    room.assign(CANVAS)
    room.grade(room.zipped({"teama_34_7_sums.ipynb": room.solved("12")}))
    assert room.marks("12") == room.marks("34") == FULL and list(feedback(room)) == ["teama_34_7_sums.ipynb"]
    (room.root / "marks.csv").write_text(HEADINGS + "sums,34,doubles,0,,You did none of it.")
    room.grade()
    assert room.marks("12") == FULL and not feedback(room)


def test_a_lab_section_is_no_group_that_shares_marks(room):
    room.assign("id,group\nann,Monday\nbob,Monday")
    room.grade(room.zipped({"Monday/ann.ipynb": room.solved("ann")}))
    assert room.marks("ann") == FULL and room.row("bob")["status"] == "missing"


@pytest.mark.parametrize(
    ("history", "counts"),
    [
        ("solved blank solved", "solved"),
        ("solved blank", "solved"),
        ("solved scratch", "solved"),
        ("solved wrong", "wrong"),
        ("solved wrong solved", "solved"),
        ("blank scratch", "scratch"),
    ],
)
@pytest.mark.parametrize("together", [False, True])
def test_the_last_worked_file_counts_and_the_others_are_pointed_out(room, capsys, history, counts, together):
    room.assign("ann")
    scratch = room.handout("ann")
    scratch["cells"].insert(2, new_code_cell("def double(v): pass"))
    notebooks = {"solved": room.solved("ann"), "wrong": room.solved("ann", double=WRONG), "scratch": scratch}
    versions = [notebooks.get(name, room.handout("ann")) for name in history.split()]
    if together:
        room.grade(room.zipped({f"ann/sums ({i}).ipynb": notebook for i, notebook in enumerate(versions)}))
    for day, notebook in enumerate([] if together else versions, 1):
        room.grade(room.zipped({"ann.ipynb": notebook}, (2027, 1, day, 0, 0, 0)))
    assert room.row("ann")["total"] == {"solved": "5", "wrong": "3", "scratch": "0"}[counts]
    assert (
        json.loads((room.root / "submitted/sums/ann" / room.row("ann")["file"]).read_text())
        == notebooks[counts]
    )
    fell = counts == "wrong" and not together
    for shown in (capsys.readouterr().out, room.report("summary.html"), room.report("answers.html")):
        assert ("fell from 5 (0001_ann.ipynb) to 3" if fell else "also received") in shown


@pytest.mark.parametrize("stripped", [False, True])
@pytest.mark.parametrize("place", ["own cell", "above", "below", "code", "question", "top", "replaced"])
def test_a_written_answer_reaches_the_marker_wherever_it_is(room, place, stripped):
    prompt = "## Explain (4 points)\n\n" + "Why is that so? " * 8
    master = nbformat.read(room.source, 4)
    master.cells.insert(-1, new_markdown_cell(prompt))
    nbformat.write(master, room.source)
    room.assign("ann\nbob")
    notebooks = {name: room.solved(name) for name in ("ann", "bob")}
    cells, text = notebooks["ann"]["cells"], "Because of the fit."
    if place in ("own cell", "question"):
        cell = cells[-1 if place == "own cell" else -2]
        cell["source"] = "".join(cell["source"]) + "\n" + text
    elif place == "replaced":
        cells[-1] = new_markdown_cell(text)
    else:
        new = new_code_cell(f"# {text}") if place == "code" else new_markdown_cell(text)
        cells.insert({"above": -1, "top": 0}.get(place, 99), new)
    for name, notebook in notebooks.items():
        for cell in notebook["cells"] if stripped else []:
            cell["metadata"], cell["id"] = {}, None
        room.submit(f"{name}.ipynb", notebook)
    room.grade(room.inbox)
    page = room.report("answers.html")
    assert text in page and page.count("Why is that so?") == (16 if place == "question" else 8)
    assert room.report("upload.csv").splitlines() == ["id,sums", "bob,5"]
    assert room.row("bob")["notes"] == 'no answer was written to "Explain"'


def test_answers_are_rendered_and_a_students_html_stays_text(room):
    room.assign("ann")
    answer = r"**So** $\frac{a}{b}$ <script>x</script>"
    answer += r" $\text{<img src=x>}$ $\href{http://x}{y}$ ![](attachment:a.png)"
    notebook = room.solved("ann", explain=answer)
    notebook["cells"][-1]["attachments"] = {"a.png": {"image/png": 'AAAA" onload="x'}}
    room.grade(room.submit("ann.ipynb", notebook))
    page = room.report("answers.html")
    assert "<strong>So</strong>" in page and "<mfrac>" in page and "Model answer" in page
    assert '<img src="data:image/png;base64,AAAA&quot;' in page
    assert not any(live in page for live in ("<script", "<img src=x", 'href="http', ' onload="'))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('sums,ann,explain,2,4,"Good,\nsums,bob,explain,1,4,Poor,', "row 2: a quotation mark"),
        ('sums,ann,explain,2,4,"Good,\nsums,bob,explain,1,4,"Poor,', "row 2: a quotation mark"),
        ('sums,ann,explain,2,4,"Good,\nsums,bob,explain,1,4,Poor",', "row 2: a cell holds a whole row"),
        ("sums,ann,explain,2\n\nsums;bob;explain;1", "row 4: a cell holds a whole row"),
        ("sums,ann,explain,2,5", "row 2: the mark could be 2 or 2,5"),
        ("sums,ann,explain,2,5,4,,", "row 2: the mark could be 2 or 2,5"),
        ("sums,ann,explain,2,4,4,", "row 2: the mark could be 2 or 2,4"),
        ("sums,ann,explain,2,5,4,,0001_a.ipynb", "row 2: there are more cells"),
        ("sums,ann,explain,2,4,Good, but short", "row 2: 'but short' is not the name of a file"),
        ("sums,ann,explain,3/4", "row 2: the mark is '3/4'"),
        ("sums,7,explain,2", "row 2: a spreadsheet drops leading zeros"),
        ("exercise,student,question,mark,comment\nsums,ann,explain,2,5", "the mark could be 2 or 2,5"),
        ("exercise,student,question,mark,Feedback\nsums,ann,explain,2,Good", "head it 'comment'"),
        ("exercise,student,question,mark,Mark\nsums,ann,explain,2,3", "two columns"),
    ],
)
def test_a_doubtful_row_of_marks_is_refused(room, capsys, rows, cause):
    room.assign("ann\nbob\n7\n007")
    (room.root / "marks.csv").write_text(rows if rows.startswith("exercise") else HEADINGS + rows)
    assert room.grade(room.submit("ann.ipynb", room.solved("ann"))) == 1
    assert cause in capsys.readouterr().err and not (room.root / "reports").exists()


def test_marks_under_other_headings_reach_ids_that_differ_by_zeros(room):
    room.assign("7\n007")
    room.grade(room.zipped({f"{id}/sums.ipynb": room.solved(id, explain="So.") for id in ("7", "007")}))
    sheet = room.root / "marks.csv"
    _, seven, bond = sheet.read_text().splitlines()
    rows = [seven.replace(",,4,", ',"2,5",4,"One,\ntwo"'), bond.replace(",,4", ",1,4")]
    sheet.write_text("\n".join(["Week 1", "", HEADINGS.title().replace("Comment", "Comments"), *rows]))
    room.grade()
    assert [room.row(id)["explain"] for id in ("7", "007")] == ["2.5", "1"]
    assert "One,<br />\ntwo" in room.report("feedback/7.html")


def test_a_second_grade_command_is_refused(room, capsys):
    room.assign("ann")
    room.submit("ann.ipynb", room.solved("ann"))
    with open(room.root / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert room.grade(room.inbox) == 1
    assert "another `gofkit grade`" in capsys.readouterr().err
    assert room.grade(room.inbox) == 0


def test_a_moodle_zip_has_only_the_numbers_that_came_and_goes_when_group_work_does(room):
    room.assign(WORKSHEET)
    (room.root / "marks.csv").write_text(HEADINGS + "sums,bo@u.org,explain,0")
    room.grade(room.zipped({"Robert Wu_93_assignsubmission_file/a.ipynb": room.solved("rw@u.org")}))
    ((name, page),) = feedback(room).items()
    assert name == "Robert Wu_93_assignsubmission_file/feedback.html" and "rw@u.org" in page
    summary = html.unescape(room.report("summary.html"))
    assert "Every upload leaves out Al Ng." in summary and "also leaves out Bo O'Li." in summary
    room.grade(room.zipped({"Team A_93_assignsubmission_file/a.ipynb": room.solved("al@u.org")}))
    assert not feedback(room)


@pytest.mark.parametrize(
    ("group", "prefix"),
    [
        ("group_1", "group_1"),
        ("group_56", "group_56_LATE"),
        ("Lab_A", "lab_a"),
        ("b_2_c 3", "b2c3"),
        ("7", "7"),
    ],
)
def test_canvas_groups_are_found_whatever_their_names_and_canvas_can_read_the_feedbacks_name(
    room, group, prefix
):
    room.assign(CANVAS.replace("Team A", group))
    room.grade(room.zipped({f"{prefix}_34_900_01_sums.ipynb": room.solved("12")}))
    assert room.totals() == {"12": "5", "34": "5", "56": ""}
    (name,) = feedback(room)
    assert [word for word in name.split("_") if word.isdigit()][:2] == [
        "34",
        "900",
    ]  # the user and the upload
    assert "anonymously" in room.report("summary.html") and "also leaves" not in room.report("summary.html")


@pytest.fixture
def regrouped(room):
    """Two groups have been marked, and then mixed."""
    room.assign("id,group\nann,A\nbob,A\ncy,B\ndi,B\neve,")
    room.first = {
        "A/sums.ipynb": room.solved("ann", explain="Ours."),
        "B/sums.ipynb": room.solved("cy", explain="And ours.", double=WRONG),
    }
    room.grade(room.zipped(room.first))
    room.enter("ann", 4, "For the first A.")
    room.enter("cy", 1)
    room.assign("id,group\nann,A\nbob,C\ncy,C\ndi,A\neve,A")
    return room


def test_a_submission_keeps_its_members_when_the_groups_change(regrouped):
    for batch in ([], [regrouped.zipped(regrouped.first, (2027, 2, 1, 0, 0, 0))]):
        assert regrouped.grade(*batch) == 0
        assert regrouped.totals() == {"ann": "9", "bob": "9", "cy": "4", "di": "4", "eve": ""}
        assert not any(row["notes"] for row in regrouped.rows())


def test_a_new_groups_file_is_marked_anew_and_leaves_the_old_members_their_marks(regrouped):
    room = regrouped
    room.grade(room.zipped({"A/sums.ipynb": room.solved("ann", explain="New.")}, (2027, 2, 1, 0, 0, 0)))
    assert [room.totals()[name] for name in ("bob", "cy", "di", "eve")] == ["9", "4", "", ""]
    assert "For the first A." not in room.report("feedback/eve.html")
    room.enter("ann", 2, "For the second A.")
    room.grade()
    assert room.totals() == {"ann": "7", "bob": "9", "cy": "4", "di": "7", "eve": "7"}
    assert "For the first A." in room.report("feedback/bob.html")


@pytest.mark.parametrize("path", ["{}.ipynb", "{}/sums.ipynb"])
def test_a_column_of_students_that_was_sorted_alone_is_refused(room, capsys, path):
    names = ["di", "bob", "cy", "ann"]
    room.assign("\n".join(names))
    room.grade(room.zipped({path.format(name): room.solved(name, explain="So.") for name in names}))
    for mark, name in enumerate(names):
        room.enter(name, mark, f"For {name}.")
    sheet = room.root / "marks.csv"
    headings, *rows = sheet.read_text("utf-8").splitlines()
    for order in itertools.islice(itertools.permutations(names), 1, None):
        mixed = [
            row.replace(f",{old},", f",{new},") for row, old, new in zip(rows, names, order, strict=True)
        ]
        sheet.write_text("\n".join([headings, *mixed]), "utf-8")
        assert room.grade() == 1 and "never sent" in capsys.readouterr().err
    sheet.write_text("\n".join([headings, *sorted(rows)]), "utf-8")
    assert room.grade() == 0 and room.totals() == {"di": "5", "bob": "6", "cy": "7", "ann": "8"}
    assert not any(row["notes"] for row in room.rows())


@pytest.mark.parametrize(
    ("source", "rows"),
    [
        ("so $ p = 0.03 $ here", 0),
        ("$p_1 * a_2$ and $$ b *\n- c $$", 0),
        ("$$\\begin{aligned} a &= b \\\\ c &= d \\end{aligned}$$", 2),
        ("Thus\n\\begin{align}\na &= b \\\\\n- c &= d\n\\end{align}\nfollows", 2),
        ("- then $\\begin{gathered} a \\\\ c \\end{gathered}$", 2),
        ("\\begin{equation} a = b \\end{equation}", 0),
    ],
)
@pytest.mark.parametrize("kind", ["markdown", "comment"])
def test_formulas_are_rendered_as_jupyter_takes_them(source, rows, kind):
    page = render(source, kind)
    assert "<math" in page and page.count("<mtr>") == rows
    assert not any(raw in page for raw in ("$", "\\", "&amp;", "<em>"))


def test_no_text_becomes_live_html():
    pieces = [
        "$",
        "$$",
        "`",
        "\n",
        "\\text{",
        "}",
        "<b>",
        '"',
        "[a](",
        ")",
        "\\begin{align}",
        "\\end{align}",
        "|",
    ]
    rng = random.Random(0)
    for _ in range(300):
        source = "".join(rng.choices(pieces, k=8))
        assert "<b>" not in render(source) + render(source, "comment", keep_tex=True), source


def test_a_comment_is_markdown_on_the_page_and_in_canvass_notebook(room):
    room.assign(CANVAS)
    room.grade(room.zipped({"cy_56_7_sums.ipynb": room.solved("56", explain="So.")}))
    room.enter("56", 3, "**Good**, but $p < 0.05$.\n\n- See `x`\n- <i>this</i>")
    room.grade()
    cell = json.loads(feedback(room)["cy_56_7_sums.ipynb"])["cells"][0]
    page, notebook = room.report("feedback/56.html"), "".join(cell["source"])
    assert "<math" in page and "$p &lt; 0.05$" in notebook and "\n\n" not in notebook
    for text in (page, notebook):
        assert "<strong>Good</strong>" in text and "<code>x</code>" in text and "&lt;i&gt;this" in text


def test_the_summary_calls_questions_by_their_headings_and_counts_their_marks(room):
    master = nbformat.read(room.source, 4)
    master.cells.insert(2, new_markdown_cell("## Doubling (2 points)"))
    master.cells.insert(5, new_markdown_cell("## Adding up"))
    nbformat.write(master, room.source)
    room.assign("ann\nbob\ncy")
    (room.root / "marks.csv").write_text(HEADINGS + "sums,cy,doubles,0.5")
    files = {"ann.ipynb": room.solved("ann", explain="So."), "bob.ipynb": room.solved("bob", double=WRONG)}
    room.grade(room.zipped(files | {"cy.ipynb": room.solved("cy")}))
    page = room.report("summary.html")
    assert "Doubling" in page and "Adding up (2 of 2)" in page and "0.83 / 2" in page
    assert not any(id in page for id in ("doubles", "your_total", "explain"))
    bars = re.findall(r'class="(\w+)" style="flex: (\d)', page)
    assert bars == [
        ("full", "1"),
        ("some", "1"),
        ("none", "1"),
        ("full", "3"),
        ("none", "2"),
        ("waiting", "1"),
    ]


def test_a_mark_from_a_former_group_gives_way_to_that_of_the_new_one(regrouped):
    room = regrouped
    room.assign("id,group\nbob,C\ncy,C")
    room.grade(room.zipped({"C/sums.ipynb": room.solved("bob", explain="New.")}, (2027, 2, 1, 0, 0, 0)))
    room.enter("bob", 3)
    room.grade()
    assert room.totals() == {"ann": "9", "bob": "8", "cy": "8", "di": "4", "eve": ""}
