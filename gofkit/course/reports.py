"""What grading leaves in reports/: the gradebook, the feedback, the summary and the answers."""

import base64
import io
import statistics
from collections import Counter

import jinja2
from matplotlib.figure import Figure

from gofkit.course.folder import Course, read_json
from gofkit.course.gradebook import Gradebook, Standing
from gofkit.course.markup import render
from gofkit.files import sheet_text, write

PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("gofkit.course"), autoescape=True, undefined=jinja2.StrictUndefined
)
PAGES.filters["mark"] = lambda value: "–" if value is None else f"{round(value, 2):g}"
PAGES.filters["render"] = render


def page(template: str, **values: object) -> str:
    return PAGES.get_template(template).render(**values)


def feedback_page(course: Course, book: Gradebook, standing: Standing) -> str:
    return page("feedback.html", course=course, exercise=book.exercise, standing=standing)


def write_reports(course: Course, book: Gradebook) -> None:
    exercise, folder = book.exercise, course.reports(book.exercise.name)
    unmatched = read_json(course.root / "unmatched.json")
    for standing in book.standings:
        write(
            folder / "feedback" / f"{standing.student.filename}.html", feedback_page(course, book, standing)
        )
    write(folder / "gradebook.csv", "\ufeff" + sheet_text(_gradebook_rows(book, unmatched)))
    read = [standing for standing in book.standings if standing.work]
    write(folder / "answers.html", page("answers.html", course=course, exercise=exercise, standings=read))

    marks = {q.id: [m for s in read if (m := s.marks[q.id]) is not None] for q in exercise.questions}
    summary = page(
        "summary.html",
        course=course,
        exercise=exercise,
        standings=book.standings,
        statuses=Counter(standing.status for standing in book.standings),
        means={name: statistics.mean(given) if given else None for name, given in marks.items()},
        hints={
            name: Counter(s.hints[name] for s in read if name in s.hints).most_common(1) for name in marks
        },
        plot=_plot(book, marks, len(read)),
        unmatched=unmatched,
    )
    write(folder / "summary.html", summary)


def _gradebook_rows(book: Gradebook, unmatched: dict[str, str]) -> list[list[object]]:
    questions = [question.id for question in book.exercise.questions]
    rows: list[list[object]] = [
        ["student", "name", "status", *questions, "so far", "total", "out of", "file", "notes"]
    ]
    for s in book.standings:
        marks = [*map(s.marks.get, questions), s.so_far if s.marks else None, s.total, book.exercise.points]
        rows.append([s.student.id, s.student.name, s.status, *marks, s.file, "; ".join(s.alerts())])
    return rows + [["", "", "unmatched", *[""] * (len(questions) + 3), *row] for row in unmatched.items()]


def _plot(book: Gradebook, marks: dict[str, list[float]], students: int) -> str:
    """A PNG in base64, with a bar for each question."""
    questions = book.exercise.questions
    full = [marks[q.id].count(q.points) for q in questions]
    part = [sum(0 < mark < q.points for mark in marks[q.id]) for q in questions]
    none = [len(marks[q.id]) - a - b for q, a, b in zip(questions, full, part, strict=True)]
    waiting = [students - len(marks[q.id]) for q in questions]

    figure = Figure(figsize=(7.5, 1.1 + 0.3 * len(questions)), layout="constrained")
    ax = figure.subplots()
    left = [0] * len(questions)
    for label, counts, colour in [
        ("full marks", full, "#0072b2"),
        ("some marks", part, "#56b4e9"),
        ("no marks", none, "#e69f00"),
        ("to be marked", waiting, "#cccccc"),
    ]:
        ax.barh(list(marks), counts, left=left, label=label, color=colour)
        left = [a + b for a, b in zip(left, counts, strict=True)]
    ax.set(xlabel="students", xlim=(0, max(students, 1)), ylim=(len(questions) - 0.5, -0.5))
    ax.locator_params(axis="x", integer=True)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=150)
    return base64.b64encode(image.getvalue()).decode()
