"""Each student's own data. It is drawn once and kept as Python literals, so no upgrade can change it."""

import ast
import hmac
import pprint
import re
import textwrap
from typing import Any

import numpy as np

from gofkit.course.exercise import Exercise
from gofkit.course.folder import Course, read_json

Values = dict[str, str]  # a variable's name, and the source of its value


def class_data(course: Course, exercise: Exercise) -> dict[str, Any]:
    """The contents of the exercise's data file, with data drawn for the students who have none yet."""
    path = course.data_file(exercise.name)
    saved = read_json(path) or {"drawn_by": exercise.draw_source, "students": {}}
    try:
        changed = ast.dump(ast.parse(saved["drawn_by"])) != ast.dump(ast.parse(exercise.draw_source))
        for student in course.students:
            if student.id not in saved["students"]:
                seed = hmac.digest(course.secret.encode(), f"{exercise.name}/{student.id}".encode(), "sha256")
                saved["students"][student.id] = _draw(exercise.draw_source, int.from_bytes(seed))
    except Exception as error:  # the instructor's code can raise anything
        raise ValueError(f"{exercise.path}: the draw_data cell, run by itself, raised {error!r}") from None
    if changed:
        raise ValueError(
            f"the draw_data cell of {exercise.name} has changed since the students' data was drawn. "
            f"Undo the change or, if nothing has been handed out, delete {path} and assign again"
        )
    return saved


def _draw(source: str, seed: int) -> Values:
    if not source:
        return {}
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    values = namespace["draw_data"](np.random.default_rng(seed))
    return {name: _literal(name, value) for name, value in values.items()}


def _literal(name: str, value: object) -> str:
    if not name.isidentifier():
        raise ValueError(f"{name!r} cannot be the name of a variable")
    plain = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    text = pprint.pformat(plain, width=100, compact=True)
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        text = re.sub(r"nan|inf", r"np.\g<0>", text)
    else:
        try:
            ast.literal_eval(text)
        except (ValueError, SyntaxError):
            raise ValueError(f"{name} must be an array or a plain Python value") from None
    return f"np.array(\n{textwrap.indent(text, '    ')}\n)" if isinstance(value, np.ndarray) else text


def data_cell(values: Values) -> str:
    """The cell that students get. Names that start with an underscore are for the tests alone."""
    lines = [f"{name} = {value}" for name, value in values.items() if not name.startswith("_")]
    return "\n".join(
        ["# Your own data (synthetic). Leave this cell as it is.", "import numpy as np\n", *lines]
    )
