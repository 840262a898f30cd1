"""What goes back to the platform, in its own layouts: the totals that are settled, and their feedback."""

import io
import re
import zipfile

from nbformat import v4

from gofkit.course.folder import Course
from gofkit.course.gradebook import Standing
from gofkit.course.reports import page
from gofkit.course.roster import CANVAS_COLUMNS
from gofkit.course.submissions import words
from gofkit.files import sheet_text, write


def write_uploads(course: Course, book: list[Standing]) -> dict[str, list]:
    """Returns the students that each file holds, by the file's name.

    Both platforms take an empty cell to clear a grade, so a student with no total gets no row.
    """
    exercise, settled = book[0].exercise, [standing for standing in book if standing.total is not None]
    folder, uploads, feedback = course.root / "reports" / exercise.name, {"upload.csv": settled}, {}
    rows: list = [["Email address" if course.platform == "moodle" else "id", exercise.name]]
    rows += [[s.student.id, s.total] for s in settled]
    if course.platform == "canvas":
        rows = [[*CANVAS_COLUMNS, exercise.name], ["Points Possible", "", "", "", "", exercise.points]]
        rows += [[*s.student.canvas, s.total] for s in settled]
        feedback = {s: entry for s in settled if (entry := _canvas_feedback(course, s))}
    # In a group assignment, some versions of Moodle read a folder's number as a group's id and others as a
    # participant's. Either kind of number could send a page to the wrong students.
    elif course.platform == "moodle" and not any(f.group for s in book for f in s.files.values()):
        feedback = {s: entry for s in settled if (entry := _moodle_feedback(course, s))}
    if any(student.participant for student in course.students):
        # Moodle needs the last column, even empty. One for feedback comments would erase those that it has.
        numbers = {s: number for s in settled if (number := _participant(s) or s.student.participant)}
        worksheet: list = [["Identifier", "Full name", "Grade", "Last modified (grade)"]]
        worksheet += [[f"Participant {numbers[s]}", s.student.name, s.total, ""] for s in numbers]
        write(folder / "worksheet.csv", sheet_text(worksheet))
        uploads["worksheet.csv"] = list(numbers)
        rows = worksheet if all(s.id.isdigit() for s in course.students) else rows  # it has no addresses
    write(folder / "upload.csv", sheet_text(rows))

    (folder / "feedback.zip").unlink(missing_ok=True)
    if feedback:
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in dict(feedback.values()).items():
                archive.writestr(name, text.encode(errors="replace"))
        write(folder / "feedback.zip", content.getvalue())
        uploads["feedback.zip"] = [member for standing in feedback for member in standing.group]
    return uploads


def _canvas_feedback(course: Course, standing: Standing) -> tuple | None:
    """Canvas takes only the name of a current upload, and shows the feedback as that notebook.

    It shows a group's feedback to all its members, so there is none if their marks or comments differ.
    """
    sent = [f for f in standing.files.values() if f.attachment and f.canvas_user in ("", standing.student.id)]
    names = [file.sent_as for file in sent if file.name.endswith(".ipynb")]
    if not names or any((m.marks, m.comments) != (standing.marks, standing.comments) for m in standing.group):
        return None
    # With no blank line in it, Markdown takes the whole as HTML, in which users' text is escaped.
    text = re.sub(r"\n\s*", "\n", "<h1>Feedback</h1>" + page("marks.html", course, standing, keep_tex=True))
    notebook = v4.new_notebook(cells=[v4.new_markdown_cell(text, id="feedback")])
    # Canvas reads the first two numbers as the ids, so a group's name may not be a number.
    return re.sub(r"^(?=\d+_)", "group", names[-1]), v4.writes(notebook)


def _moodle_feedback(course: Course, standing: Standing) -> tuple | None:
    if not (number := _participant(standing)):
        return None
    name = re.sub(r"[\W_]+", " ", standing.student.name).strip()  # the number follows the first underscore
    path = f"{name or 'Participant'}_{number}_assignsubmission_file/feedback.html"
    return path, page("feedback.html", course, standing)


def _participant(standing: Standing) -> str:
    """The number in the student's own Moodle folder. Each assignment has its own, so it beats the roster's.

    The folder must be anonymous or have their whole name, with at most a middle name: it may be a group's.
    """
    own = words(standing.student.name)
    for file in reversed(standing.files.values()):
        sent = words(file.moodle_name)
        if not file.group and (sent == {"participant"} or (own and own <= sent and len(sent - own) < 2)):
            return file.sender
    return ""
