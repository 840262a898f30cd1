"""The steps of a run: the student's cells, among the instructor's read-only cells, data and tests.

A step's role is `own` or `given` (a cell of the student's or the instructor's, for the student's process),
`prepare` (the instructor's code, for the tests' process), `test`, or the closing `report`.
"""

import ast

from gofkit.course.exercise import Exercise, Part, as_python, data_cell
from gofkit.course.notebook import Cell, Notebook, Work


def plans(work: Work, values: dict) -> list[list[dict]]:
    """The steps in the student's order. If they moved cells, also in the exercise's, which may do better."""
    places = ["", *(part.id for part in work.exercise.parts)]
    theirs = _steps(work, work.cells, values)
    ours = _steps(work, sorted(work.cells, key=lambda cell: places.index(cell.place)), values)
    return [theirs] if theirs == ours else [theirs, ours]


def solution_steps(exercise: Exercise, values: dict) -> list[dict]:
    cells = [Cell("code", p.source, 0, (p.id, "")) for p in exercise.parts if p.is_code and p.is_students]
    return plans(Work(Notebook(cells), exercise), values)[0]


def read_by_solution(exercise: Exercise) -> list[str]:
    """The global names that the solution's functions read."""
    scopes = [s for part in exercise.parts if part.role != "test" for s in part.scope.get_children()]
    for scope in scopes:
        scopes += scope.get_children()
    return [symbol.get_name() for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]


def _steps(work: Work, cells: list[Cell], values: dict) -> list[dict]:
    """Each part of the instructor's comes as soon as it can: a test, once all the work above it has run."""
    steps, waiting, above = [], list(cells), {""}
    for part in work.exercise.parts:
        is_due = [cell.place in above for cell in waiting]
        if part.role == "test":
            count = max((i for i, due in enumerate(is_due, 1) if due), default=0)
        else:  # data and imports are never kept waiting by a cell that was moved down
            count = [*is_due, False].index(False)
        steps += _students(waiting[:count])
        steps += [step | {"cell": work.numbers.get(part.id)} for step in _instructors(part, values)]
        del waiting[:count]
        above.add(part.id)
    # The marker sees the names that the solution sets, and those that the text puts in backticks.
    names = [name for part in work.exercise.having("answer") for name in part.assigns]
    names += " ".join(part.source for part in work.exercise.parts if not part.is_code).split("`")[1::2]
    names = [n for n in dict.fromkeys(names) if n.isidentifier() and n[0] != "_" and n not in values]
    return [*steps, *_students(waiting), {"part": "", "role": "report", "source": "", "names": names}]


def _students(cells: list[Cell]) -> list[dict]:
    code = [cell for cell in cells if cell.kind == "code"]
    return [{"part": cell.place, "role": "own", "source": cell.source, "cell": cell.number} for cell in code]


def _instructors(part: Part, values: dict) -> list[dict]:
    def step(role: str, source: str, **details: object) -> dict:
        return {"part": part.id, "role": role, "source": source, **details}

    if not part.is_code:
        return []
    if part.role == "test":
        return [step("test", as_python(part.source), visible=_statements(part.released), values=values)]
    if (
        part.is_students
    ):  # students may change a free cell's values, but its imports and functions serve tests
        kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef) if part.role == "free" else ()
        return [step("prepare", _statements(part.source, kinds), answered=part.assigns)]
    source = data_cell(values) if part.role == "data" else part.source
    return [step("given", source), step("prepare", _statements(source), answered=[])]


def _statements(source: str, kinds: tuple = (ast.stmt,)) -> str:
    try:
        return "\n".join(ast.unparse(s) for s in ast.parse(as_python(source)).body if isinstance(s, kinds))
    except SyntaxError:  # as when a hidden region was the whole body of a loop
        return ""
