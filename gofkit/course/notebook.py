"""A student's notebook, whose shape is not trusted, and how its cells match those of the exercise."""

import json
import re
from dataclasses import dataclass, field, replace

from gofkit.course.exercise import Exercise, Part

CHANCE_OVERLAP = 80  # characters: an answer may share about a line with the exercise, and is then shown whole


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
    printed: str = ""  # when the student last ran it


def parse(content: bytes) -> Notebook | None:
    """The notebook, or None if this is not one."""
    try:
        raw = json.loads(content)
        stamp = raw.get("metadata", {}).get("gofkit", {})
        cells = [_cell(cell, number) for number, cell in enumerate(raw["cells"], 1)]
        outputs = [output for cell in raw["cells"] for output in cell.get("outputs") or []]
        printed = "".join("".join(output["text"]) for output in outputs if output.get("name") == "stdout")
        return Notebook(cells, str(stamp.get("student", "")), str(stamp.get("exercise", "")), printed)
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


def _is_edited(cell: Cell, part: Part) -> bool:
    return cell.source.split() != part.released.split()


class Work:
    """What a student did to an exercise."""

    def __init__(self, notebook: Notebook, exercise: Exercise) -> None:
        self.notebook, self.exercise = notebook, exercise
        self.handed_out = {line.strip() for part in exercise.parts for line in part.released.splitlines()}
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
            if not part or (
                part.role not in ("test", "data")
                and (_is_edited(cell, part) or (part.is_code and part.role != "given" and part not in edited))
            ):
                self.cells.append(replace(cell, place=part.id if part else place))
        self.added = [cell for cell in self.cells if self._new_text(cell).strip()]
        self.written = {part.id: self._answer(part) for part in exercise.having("written", "task")}

        self.attempts = sum(map(bool, self.written.values()))  # tasks with an answer, right or wrong
        code = [c for c in self.added if c.has_code and "raise NotImplementedError" not in c.source]
        for part in exercise.having("answer"):
            defines = rf"(?m)^(def |class |[\w, ]*, *)?({'|'.join(part.assigns)}) *[(:=,]"
            self.attempts += any(
                c.place == part.id or (part.assigns and re.search(defines, c.source)) for c in code
            )

    def _new_text(self, cell: Cell) -> str:
        lines = cell.source.splitlines()
        return "\n".join(line for line in lines if not line.strip() or line.strip() not in self.handed_out)

    def _without_question(self, cell: Cell) -> Cell:
        """Prose without the lines that were handed out, as when an answer is typed under the question."""
        text = self._new_text(cell)
        is_mixed = cell.kind != "code" and text.strip() and len(cell.source) - len(text) > CHANCE_OVERLAP
        return replace(cell, source=text) if is_mixed else cell

    def _answer(self, question: Part) -> list[Cell]:
        """All that was added in a question, its prompt or below them, and any prose just above them."""
        parts, prompt = self.exercise.parts, [*self.exercise.prompt(question), question]
        inside = {part.id for part in prompt}
        above = [p.id for p in parts[: parts.index(prompt[0])][-1:] if p.role not in ("written", "task")]
        own = self.numbers.get(question.id)  # there, even a line copied from the question is an answer
        return [
            self._without_question(cell)
            for cell in self.cells
            if cell.place in inside or (cell.place in above and cell.kind != "code")
            if cell in self.added
            or (cell.number == own and cell.source.strip() and _is_edited(cell, question))
        ]

    def stray_text(self) -> list[Cell]:
        """What may be an answer in the wrong place: prose, or comments alone, near no written question."""
        taken = {cell.number for cells in self.written.values() for cell in cells}
        return [self._without_question(c) for c in self.added if c.number not in taken and not c.has_code]
