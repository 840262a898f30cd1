"""The steps of a run: the student's cells, among the instructor's read-only cells, data and tests.

A step's role is `own` or `given` (a cell of the student's or the instructor's, for the student's process),
`prepare` (the instructor's code, for the tests' process), `test`, or the closing `report`.
"""

import ast
import symtable
from collections.abc import Iterator

from gofkit.course.data import Values, data_cell
from gofkit.course.exercise import Exercise, Part, as_python
from gofkit.course.notebook import Cell, Notebook, Work
from gofkit.course.running.sandbox import Step

Placed = tuple[str, Cell] | Part  # a student's cell under the id of its part, or a part of the instructor's


def plans(work: Work, values: Values) -> list[list[Step]]:
    """The steps in the student's order. If they moved cells, also in the exercise's, which may do better."""
    orders = [_steps(work, order, values) for order in (_students_order(work), _exercises_order(work))]
    return orders[:1] if orders[0] == orders[1] else orders


def solution(exercise: Exercise) -> Work:
    cells = [
        Cell("code", part.source, number, (part.id, ""))
        for number, part in enumerate(exercise.parts, 1)
        if part.is_code and part.is_students
    ]
    return Work(Notebook(cells, "", ""), exercise)


def shared_names(exercise: Exercise) -> list[str]:
    """The global names that the solution's functions read."""

    def read_in(scope: symtable.SymbolTable) -> Iterator[str]:
        for inner in scope.get_children():
            yield from (symbol.get_name() for symbol in inner.get_symbols() if symbol.is_global())
            yield from read_in(inner)

    return sorted({name for part in exercise.parts if part.role != "test" for name in read_in(part.scope)})


def _exercises_order(work: Work) -> list[Placed]:
    order: list[Placed] = [own for own in work.cells if not own[0]]
    for part in work.exercise.parts:
        order += [part, *(own for own in work.cells if own[0] == part.id)]
    return order


def _students_order(work: Work) -> list[Placed]:
    """Each part of the instructor's comes as soon as it can: a test, once all the work above it has run."""
    order: list[Placed] = []
    waiting = list(work.cells)
    above = {""}
    for part in work.exercise.parts:
        due = [i for i, (place, _) in enumerate(waiting) if place in above]
        count = due[-1] + 1 if due else 0
        if part.role != "test":  # data and imports are never kept waiting by a cell that was moved down
            count = next((i for i, (place, _) in enumerate(waiting) if place not in above), count)
        order += [*waiting[:count], part]
        del waiting[:count]
        above.add(part.id)
    return order + waiting


def _steps(work: Work, order: list[Placed], values: Values) -> list[Step]:
    steps: list[Step] = []
    for item in order:
        if isinstance(item, Part):
            steps += [step | {"cell": work.places.get(item.id)} for step in _instructors(item, values)]
        elif item[1].kind == "code":
            steps.append({"part": item[0], "role": "own", "source": item[1].source, "cell": item[1].number})
    results = [name for part in work.exercise.parts if part.role == "answer" for name in part.assigns]
    prose = " ".join(part.source for part in work.exercise.parts if not part.is_code)
    results += [name for name in prose.split("`")[1::2] if name.isidentifier()]
    names = [name for name in dict.fromkeys(results) if not name.startswith("_") and name not in values]
    return [*steps, {"part": "", "role": "report", "source": "", "names": names}]


def _instructors(part: Part, values: Values) -> list[Step]:
    if not part.is_code:
        return []
    if part.role == "test":
        source, visible = as_python(part.source), _statements(part.released)
        return [{"part": part.id, "role": "test", "source": source, "visible": visible, "values": values}]
    prepare = {"part": part.id, "role": "prepare", "source": "", "answered": []}
    if part.role == "free":  # students may change its values, but its imports and functions serve the tests
        kept = _statements(part.source, (ast.Import, ast.ImportFrom, ast.FunctionDef))
        return [prepare | {"source": kept, "answered": part.assigns}]
    if part.is_students:
        return [prepare | {"answered": part.assigns}]
    source = data_cell(values) if part.role == "data" else part.source
    return [{"part": part.id, "role": "given", "source": source}, prepare | {"source": _statements(source)}]


def _statements(source: str, kinds: tuple[type, ...] = (ast.stmt,)) -> str:
    try:
        return "\n".join(ast.unparse(s) for s in ast.parse(as_python(source)).body if isinstance(s, kinds))
    except SyntaxError:  # as when a hidden region was the whole body of a loop
        return ""
