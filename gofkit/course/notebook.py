"""A student's notebook: reading it with no trust in its shape, and the steps by which it is run.

The steps are the student's cells, among the instructor's read-only cells, data and tests. A step's role is
`own` or `given` (a cell of the student's or the instructor's, for the student's process), `prepare` (the
instructor's code, for the tests' process), `test`, or the closing `report`.
"""

import ast
import functools
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from gofkit.course.exercise import Exercise, Part, as_python, data_cell


@dataclass
class Cell:
    kind: str
    source: str
    number: int  # from the top of the notebook, which is 1
    ids: tuple  # nbgrader's and Jupyter's, since editors drop one or the other
    pictures: dict = field(default_factory=dict)  # those pasted in, as data URLs by their links
    place: str = ""  # the id of the part that it fills in or follows; empty above the first part

    @property
    def has_code(self) -> bool:
        return self.kind == "code" and bool(re.search(r"(?m)^\s*[^#\s]", self.source))


@dataclass
class Notebook:
    cells: list[Cell]
    student: str = ""  # whom it was handed out to, and as which exercise; empty if the metadata is gone
    exercise: str = ""


def parse(content: bytes) -> Notebook | None:
    """The notebook, or None if this is not one."""
    try:
        raw = json.loads(content)
        stamp = raw.get("metadata", {}).get("gofkit", {})
        cells = [_cell(cell, number) for number, cell in enumerate(raw["cells"], 1)]
        return Notebook(cells, str(stamp.get("student", "")), str(stamp.get("exercise", "")))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


def _cell(raw: dict, number: int) -> Cell:
    ids = str(raw.get("metadata", {}).get("nbgrader", {}).get("grade_id")), str(raw.get("id"))
    pictures = {
        f"attachment:{name}": f"data:{kind};base64,{''.join(forms[kind])}"
        for name, forms in (raw.get("attachments") or {}).items()
        for kind in ("image/png", "image/jpeg")
        if kind in forms
    }
    return Cell(str(raw["cell_type"]), "".join(raw["source"]), number, ids, pictures)


def recognise(notebook: Notebook, exercise: Exercise) -> list[Part | None]:
    """For each cell, the part of the exercise that it came from."""
    parts = exercise.parts
    by_id = {part.cell_id: part for part in parts} | {part.id: part for part in parts}
    texts = [part.released for part in parts if part.released]
    by_text = {part.released: part for part in parts if texts.count(part.released) == 1}
    return [by_id.get(c.ids[0]) or by_id.get(c.ids[1]) or by_text.get(c.source) for c in notebook.cells]


def lines_of(sources: Iterable[str]) -> set[str]:
    return {line.strip() for source in sources for line in source.splitlines()} - {""}


def _is_edited(cell: Cell, part: Part) -> bool:
    return cell.source.split() != part.released.split()


class Work:
    """What a student did to an exercise."""

    def __init__(self, notebook: Notebook, exercise: Exercise) -> None:
        self.notebook, self.exercise = notebook, exercise
        self.numbers: dict = {}  # of each part's first cell
        # Their copies of the tests and the data are left out, edited or not. Of a cell that they have
        # duplicated, the copies that they went on to edit count.
        self.cells: list[Cell] = []
        pairs = list(zip(notebook.cells, recognise(notebook, exercise), strict=True))
        edited = {part for cell, part in pairs if part and _is_edited(cell, part)}
        place = ""
        for cell, part in pairs:
            if part and part.id not in self.numbers:
                place, self.numbers[part.id] = part.id, cell.number
            if not part:
                cell.place = place
                self.cells.append(cell)
            elif part.role not in ("test", "data"):
                is_only_version = part.is_code and part.role != "given" and part not in edited
                if is_only_version or _is_edited(cell, part):
                    cell.place = part.id
                    self.cells.append(cell)
        handed_out = lines_of(part.released for part in exercise.parts)
        self.added = [cell for cell in self.cells if lines_of([cell.source]) - handed_out]
        self.written = {part.id: self._answer(part) for part in exercise.having("written", "task")}

        self.attempts = sum(map(bool, self.written.values()))  # tasks with an answer, right or wrong
        code = [c for c in self.added if c.has_code and "raise NotImplementedError" not in c.source]
        for part in exercise.having("answer"):
            defines = rf"(?m)^(def |class |[\w, ]*, *)?({'|'.join(part.assigns)}) *[(:=,]"
            self.attempts += any(
                c.place == part.id or (part.assigns and re.search(defines, c.source)) for c in code
            )

    def _answer(self, question: Part) -> list[Cell]:
        """All that was added in a question, its prompt or below them, and any prose just above them."""
        parts, prompt = self.exercise.parts, [*self.exercise.prompt(question), question]
        inside = {part.id for part in prompt}
        above = [p.id for p in parts[: parts.index(prompt[0])][-1:] if p.role not in ("written", "task")]
        own = self.numbers.get(question.id)  # there, even a line copied from the question is an answer
        return [
            cell
            for cell in self.cells
            if cell.place in inside or (cell.place in above and cell.kind != "code")
            if cell in self.added
            or (cell.number == own and cell.source.strip() and _is_edited(cell, question))
        ]

    def stray_text(self) -> list[Cell]:
        """What may be an answer in the wrong place: prose, or comments alone, near no written question."""
        taken = sum(self.written.values(), [])
        return [cell for cell in self.added if cell not in taken and not cell.has_code]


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
    steps = []
    waiting = list(cells)
    above = {""}  # the places that have been passed
    for part in work.exercise.parts:
        if part.role == "test":
            count = max((i for i, cell in enumerate(waiting, 1) if cell.place in above), default=0)
        else:  # data and imports are never kept waiting by a cell that was moved down
            count = next((i for i, cell in enumerate(waiting) if cell.place not in above), len(waiting))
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
    if part.is_students:
        # Students may change a free cell's values, but its imports and functions serve the tests.
        kinds = (ast.Import, ast.ImportFrom, ast.FunctionDef) if part.role == "free" else ()
        return [step("prepare", _statements(part.source, kinds), answered=part.assigns)]
    source = data_cell(values) if part.role == "data" else part.source
    return [step("given", source), step("prepare", _statements(source), answered=[])]


@functools.cache
def _statements(source: str, kinds: tuple = (ast.stmt,)) -> str:
    try:
        return "\n".join(ast.unparse(s) for s in ast.parse(as_python(source)).body if isinstance(s, kinds))
    except SyntaxError:  # as when a hidden region was the whole body of a loop
        return ""
