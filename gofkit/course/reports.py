"""What grading leaves in reports/: the pages, the gradebook, and the files to upload to the platform."""

import base64
import html
import re
import zipfile
from collections import Counter
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import jinja2
import mistune
from latex2mathml.converter import convert_to_element
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import MarkdownWithMath
from nbformat import v4

from gofkit.course.folder import Course, read_json
from gofkit.course.gradebook import Standing
from gofkit.course.roster import CANVAS_COLUMNS
from gofkit.course.submissions import words
from gofkit.files import sheet_text, write

MAX_CHARACTERS = 20_000  # of one cell; some malformed Markdown takes a time that grows as their square
MATH_ATTRIBUTES = "display mathvariant stretchy fence form accent linethickness width columnalign"
ALIGNED = r"\\(begin|end)\{(align|aligned|eqnarray|gather|gathered|multline|split)\*?\}"


class Renderer(mistune.HTMLRenderer):
    """Markdown and TeX, by Jupyter's rules. HTML in the source stays text."""

    def __init__(self, pictures: dict, keep_tex: bool) -> None:
        super().__init__(escape=True)
        self.pictures, self.keep_tex = pictures, keep_tex

    def heading(self, text: str, level: int, **attributes: object) -> str:
        """Not as a heading, or an answer could pass for the start of the next student's."""
        return f"<p><strong>{text}</strong></p>"

    def image(self, text: str, url: str, title: str | None = None) -> str:
        if picture := self.pictures.get(unquote(url)):
            return f'<img src="{html.escape(picture)}" alt="a picture in the answer">'
        return f"[a picture that is not shown: {html.escape(url[:100])}]"

    def latex_environment(self, name: str, body: str) -> str:
        return self.block_math(rf"\begin{{{name}}}{body}\end{{{name}}}")

    def block_math(self, body: str) -> str:
        return self.inline_math(body, "block")

    def inline_math(self, body: str, display: str = "inline") -> str:
        if self.keep_tex:
            return f"${html.escape(body, quote=False)}$"
        try:  # of the environments with several lines, the converter lays out only align*
            formula = convert_to_element(re.sub(ALIGNED, r"\\\1{align*}", body), display=display)
        except Exception:  # it has no common class for its errors
            return f"<code>{html.escape(body)}</code>"
        for element in formula.iter():  # its own serialiser would let the HTML in a \text{} through
            element.text = html.unescape(element.text or "")
            element.attrib = {k: v for k, v in element.items() if k in MATH_ATTRIBUTES.split()}
        return ElementTree.tostring(formula, encoding="unicode", short_empty_elements=False)


def render(source: str, kind: str = "markdown", pictures: dict | None = None, keep_tex: bool = False) -> str:
    """A cell or a comment as HTML. In a comment, each line break is kept."""
    if len(source) > MAX_CHARACTERS:
        source = source[:MAX_CHARACTERS] + "\n\n[Cut short here. The rest is in the notebook.]"
    if kind not in ("markdown", "comment"):
        return Markup("<pre>{}</pre>").format(source)
    source = source.replace("\n", "  \n") if kind == "comment" else source
    return Markup(MarkdownWithMath(Renderer(pictures or {}, keep_tex))(source))


PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("gofkit.course"),
    autoescape=True,
    extensions=["jinja2.ext.do"],
    undefined=jinja2.StrictUndefined,
)
PAGES.filters["render"] = render
PAGES.filters["mark"] = lambda value: "–" if value is None else f"{round(value, 2):g}"
PAGES.filters["commonest"] = lambda values: Counter(values).most_common()


def page(template: str, course: Course, standing: Standing, **values: object) -> str:
    values.update(course=course, standing=standing, exercise=standing.exercise)
    return PAGES.get_template(template).render(values)


def write_reports(course: Course, book: list[Standing]) -> None:
    exercise = book[0].exercise
    folder = course.root / "reports" / exercise.name
    unmatched = read_json(course.root / "unmatched.json")
    questions = [question.id for question in exercise.questions]
    rows: list = [["student", "name", "status", *questions, "so far", "total", "out of", "file", "notes"]]
    for s in book:
        marks = [*map(s.marks.get, questions), s.so_far, s.total, exercise.points]
        rows.append([s.student.id, s.student.name, s.status, *marks, s.file, "; ".join(s.alerts())])
        write(folder / f"feedback/{s.student.filename}.html", page("feedback.html", course, s))
        for number, plot in enumerate(s.report.get("plots", []), 1):
            write(folder / f"plots/{s.student.filename} {number}.png", base64.b64decode(plot))
    rows += [["", "", "unmatched", *[""] * (len(questions) + 3), *row] for row in unmatched.items()]
    write(folder / "gradebook.csv", "\ufeff" + sheet_text(rows))
    uploads = _write_uploads(course, book, folder)
    for name in ("answers.html", "summary.html"):
        write(folder / name, page(name, course, book[0], book=book, unmatched=unmatched, uploads=uploads))


def _write_uploads(course: Course, book: list[Standing], folder: Path) -> dict:
    """Returns the students that each file holds, by the file's name.

    Both platforms take an empty cell to clear a grade, so a student with no total gets no row.
    """
    exercise = book[0].exercise
    settled = [standing for standing in book if standing.total is not None]
    uploads = {"upload.csv": settled}
    feedback = {}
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
        with zipfile.ZipFile(folder / "feedback.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in dict(feedback.values()).items():
                archive.writestr(name, text.encode(errors="replace"))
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
