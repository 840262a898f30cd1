"""`gofkit assign` and `gofkit grade`."""

import argparse
import shlex
from collections import Counter
from importlib.util import find_spec
from pathlib import Path


def add_commands(commands: "argparse._SubParsersAction") -> None:
    assign = commands.add_parser("assign", help="make each student's exercise notebooks")
    assign.add_argument("--roster", type=Path, required=True, help="a list of ids, or a Canvas or Moodle CSV")
    assign.add_argument("--out", type=Path, required=True, metavar="DIR", help="the course folder")
    assign.add_argument(
        "--exercises",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="folders or notebooks to add or update (default: gofkit's five, whose solutions are public)",
    )
    assign.set_defaults(handler=_assign)

    grade = commands.add_parser("grade", help="grade submissions, and write the gradebook and feedback")
    grade.add_argument(
        "submissions", type=Path, nargs="?", help="a folder or zip; omit it to apply marks.csv"
    )
    where = grade.add_mutually_exclusive_group(required=True)
    where.add_argument("--course", type=Path, metavar="DIR", help="the folder that `gofkit assign` made")
    where.add_argument("--demo", type=Path, metavar="DIR", help="build a synthetic class here, and grade it")
    grade.add_argument("--timeout", type=_positive, default=30, metavar="SECONDS", help="for a cell (30)")
    grade.add_argument("--memory", type=_positive, default=2048, metavar="MB", help="for a notebook (2048)")
    grade.add_argument("--jobs", type=_positive, metavar="N", help="notebooks at a time (one for each core)")
    grade.add_argument("--no-isolation", action="store_true", help="give students' code access to your files")
    grade.set_defaults(handler=_grade)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _need_packages() -> None:
    if missing := [name for name in ("nbgrader", "latex2mathml") if not find_spec(name)]:
        raise ValueError(f"the course needs more packages: pip install {' '.join(missing)}")


def _printable(text: str) -> str:
    """A student's words must not send control codes to the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _assign(args: argparse.Namespace) -> None:
    _need_packages()
    from gofkit.course.assign import assign

    is_new = not (args.out / "course.json").exists()
    course, edited = assign(args.roster, args.out, args.exercises)
    print(f"Students: {len(course.students)}, from a {course.platform} roster")
    print(f"Exercises: {', '.join(path.stem for path in course.sources())}")
    print(f"Give each student their own folder in {args.out / 'release'}. Keep the rest private.")
    for path in edited:
        print(f"Left {path} as it is, because it has been edited.")
    if is_new and not args.exercises:
        print("The solutions to these exercises are public, as gofkit is. Use --exercises for private ones.")


def _grade(args: argparse.Namespace) -> None:
    _need_packages()
    from gofkit.course.assign import build_demo
    from gofkit.course.folder import read_json
    from gofkit.course.grade import grade
    from gofkit.course.running.sandbox import Sandbox

    submissions, root = args.submissions, args.course
    if args.demo:
        if submissions:
            raise ValueError("--demo makes its own submissions: use --course to grade yours")
        submissions, root = build_demo(args.demo)
        print(f"Built a synthetic class. Grading it as by: gofkit grade {submissions} --course {root}")
    books = grade(submissions, root, Sandbox(args.timeout, args.memory, not args.no_isolation), args.jobs)

    for book in books:
        name = book[0].exercise.name
        statuses = Counter(standing.status for standing in book)
        print(f"{name}: {', '.join(f'{count} {status}' for status, count in statuses.most_common())}")
        for standing in book:
            if alerts := standing.alerts():
                print(_printable(f"  Look at {standing.student.id}: {'; '.join(alerts)}"))
        settled = sum(standing.total is not None for standing in book)
        print(f"  Totals settled: {settled} of {len(book)}. Only those can be uploaded.")
        print(f"  Open {root / 'reports' / name / 'summary.html'}, which says what to upload where.")
    for name, reason in read_json(root / "unmatched.json").items():
        print(f"Not graded: {name!r} {reason}")
    if any(standing.unmarked for book in books for standing in book):
        print("There are marks to enter. The written answers are in answers.html, beside the summary.")
        print(f"  Fill in {root / 'marks.csv'}, then run: gofkit grade --course {shlex.quote(str(root))}")
    if not books:
        raise ValueError("no submission has been matched to a student and an exercise")
