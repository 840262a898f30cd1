"""The pages and the gradebook in reports/. The pages need no script and no network."""

import base64
import html
import re
from collections import Counter
from urllib.parse import unquote
from xml.etree import ElementTree

import jinja2
import mistune
from latex2mathml.converter import convert_to_element
from markupsafe import Markup
from nbconvert.filters.markdown_mistune import MarkdownWithMath

from gofkit.course.folder import Course, read_json
from gofkit.course.gradebook import Standing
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
    return PAGES.get_template(template).render(
        values, course=course, standing=standing, exercise=standing.exercise
    )


def write_reports(course: Course, book: list[Standing], uploads: dict) -> None:
    """`uploads` are the ids of the students in each file for the platform."""
    exercise, unmatched = book[0].exercise, read_json(course.root / "unmatched.json")
    folder, questions = course.root / "reports" / exercise.name, [q.id for q in exercise.questions]
    rows: list = [["student", "name", "status", *questions, "so far", "total", "out of", "file", "notes"]]
    for s in book:
        marks = [*map(s.marks.get, questions), s.so_far, s.total, exercise.points]
        rows.append([s.student.id, s.student.name, s.status, *marks, s.file, "; ".join(s.alerts())])
        write(folder / f"feedback/{s.student.filename}.html", page("feedback.html", course, s))
        for number, plot in enumerate(s.report.get("plots", []), 1):
            write(folder / f"plots/{s.student.filename} {number}.png", base64.b64decode(plot))
    rows += [["", "", "unmatched", *[""] * (len(questions) + 3), *row] for row in unmatched.items()]
    write(folder / "gradebook.csv", "\ufeff" + sheet_text(rows))
    for name in ("answers.html", "summary.html"):
        write(folder / name, page(name, course, book[0], book=book, unmatched=unmatched, uploads=uploads))
