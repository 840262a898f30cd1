"""What goes back to the platform, in its own layouts: the totals that are settled, and their feedback."""

import io
import re
import zipfile
from pathlib import Path

import nbformat

from gofkit.course.folder import Course
from gofkit.course.gradebook import Gradebook, Standing
from gofkit.course.origin import kept_origin, shares_a_word, words
from gofkit.course.reports import feedback_page, page
from gofkit.course.roster import CANVAS_COLUMNS
from gofkit.files import sheet_text, write

Rows = list[list[object]]


def write_uploads(course: Course, book: Gradebook) -> None:
    """Both platforms take an empty cell to clear a grade, so a student with no total gets no row."""
    folder, title = course.reports(book.exercise.name), book.exercise.name
    settled = [standing for standing in book.standings if standing.total is not None]
    upload: Rows = [["Email address" if course.platform == "moodle" else "id", title]]
    upload += [[s.student.id, s.total] for s in settled]
    if course.platform == "canvas":
        upload = [[*CANVAS_COLUMNS, title], ["Points Possible", "", "", "", "", book.exercise.points]]
        upload += [[*s.student.canvas, s.total] for s in settled]
        _write_zip(folder / "feedback.zip", _canvas_feedback(book, settled))
    elif course.platform == "moodle":
        _write_zip(folder / "feedback.zip", _moodle_feedback(course, book, settled))
        if any(student.participant for student in course.students):
            worksheet = _worksheet(settled)
            write(folder / "worksheet.csv", sheet_text(worksheet))
            upload = worksheet if all(s.id.isdigit() for s in course.students) else upload  # no addresses
    write(folder / "upload.csv", sheet_text(upload))


def _write_zip(path: Path, files: dict[str, str]) -> None:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text.encode(errors="replace"))
    write(path, content.getvalue())


def _canvas_feedback(book: Gradebook, settled: list[Standing]) -> dict[str, str]:
    """Canvas takes only the name of a current attachment, and shows the feedback as that notebook."""
    feedback = {}
    for standing in settled:
        group = [other for other in book.standings if other.student.id in standing.group]
        sent = [o for o in map(kept_origin, standing.received) if o.attachment and o.name.endswith(".ipynb")]
        names = [origin.name for origin in sent if origin.canvas_user in ("", standing.student.id)]
        if any((other.marks, other.comments) != (standing.marks, standing.comments) for other in group):
            standing.notes.append("the group's marks differ, so feedback.zip, which all would see, has none")
        elif names:
            text = page("marks.html", exercise=book.exercise, standing=standing)
            # With no blank line in it, Markdown takes the whole as HTML, in which users' text is escaped.
            lines = ["<h1>Feedback</h1>", *filter(str.strip, text.splitlines())]
            cell = nbformat.v4.new_markdown_cell("\n".join(lines), id="feedback")
            feedback[names[-1]] = nbformat.writes(nbformat.v4.new_notebook(cells=[cell]))
        elif standing.received and not group:
            standing.notes.append(
                "no notebook of theirs came through Canvas, so feedback.zip leaves them out"
            )
    return feedback


def _moodle_feedback(course: Course, book: Gradebook, settled: list[Standing]) -> dict[str, str]:
    feedback = {}
    for standing in settled:
        if number := _participant_number(standing):
            # Moodle finds the number after the first underscore.
            name = re.sub(r"[\W_]+", " ", standing.student.name).strip() or "Participant"
            path = f"{name}_{number}_assignsubmission_file/feedback.html"
            feedback[path] = feedback_page(course, book, standing)
        elif standing.received:
            standing.notes.append("no Moodle participant number is known, so feedback.zip leaves them out")
    return feedback


def _worksheet(settled: list[Standing]) -> Rows:
    """Moodle needs the last column, even empty. One for feedback comments would erase those that it has."""
    rows: Rows = [["Identifier", "Full name", "Grade", "Last modified (grade)"]]
    for standing in settled:
        if number := _participant_number(standing):
            rows.append([f"Participant {number}", standing.student.name, standing.total, ""])
    return rows


def _participant_number(standing: Standing) -> str:
    """Each Moodle assignment has its own numbers, so a file's beats the roster's, unless it is a group's."""
    student = standing.student
    for origin in map(kept_origin, reversed(standing.received)):
        is_groups = origin.is_groups or (student.group and words(origin.moodle_name) == words(student.group))
        if origin.moodle_name and shares_a_word(origin.moodle_name, student) and not is_groups:
            return origin.moodle_number
    return student.participant
