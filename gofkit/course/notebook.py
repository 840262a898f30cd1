"""A student's notebook, read with no trust in its shape, and laid over the exercise that it answers."""

import functools
import json
import re
from dataclasses import dataclass, field, replace

from gofkit.course.exercise import Exercise, Part

CHANCE_OVERLAP = 80  # characters: an answer may share a line or two with the exercise, and then stays whole


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    number: int = 0  # from the top of the notebook, which is 1
    names: tuple[str, str] = ("", "")  # nbgrader's id and Jupyter's, since editors drop one or the other
    pictures: dict[str, str] = field(default_factory=dict)  # those pasted in, as data URLs by their links
    printed: str = ""  # when the student last ran it


@dataclass(frozen=True)
class Notebook:
    cells: list[Cell]
    student: str  # whom it was handed out to, and as which exercise; empty if the metadata is gone
    exercise: str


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
    names = str(raw.get("metadata", {}).get("nbgrader", {}).get("grade_id")), str(raw.get("id"))
    pictures = {
        f"attachment:{name}": f"data:{kind};base64,{''.join(forms[kind])}"
        for name, forms in (raw.get("attachments") or {}).items()
        for kind in ("image/png", "image/jpeg")
        if kind in forms
    }
    printed = "".join("".join(out["text"]) for out in raw.get("outputs") or [] if out.get("name") == "stdout")
    return Cell(str(raw["cell_type"]), "".join(raw["source"]), number, names, pictures, printed)


def recognise(notebook: Notebook, exercise: Exercise) -> list[Part | None]:
    """For each cell, the part of the exercise that it came from."""
    by_name = {cell.id: part for cell, part in zip(exercise.release.cells, exercise.parts, strict=True)}
    by_name |= {part.id: part for part in exercise.parts}
    released = [part.released for part in exercise.parts]
    by_text = {part.released: part for part in exercise.parts if released.count(part.released) == 1}
    by_text.pop("", None)
    return [
        by_name.get(cell.names[0]) or by_name.get(cell.names[1]) or by_text.get(cell.source)
        for cell in notebook.cells
    ]


def _is_edited(cell: Cell, part: Part) -> bool:
    return cell.source.split() != part.released.split()


class Work:
    """What a student did to an exercise."""

    def __init__(self, notebook: Notebook, exercise: Exercise) -> None:
        self.exercise, self.handed_to = exercise, notebook.student
        self.printed = "".join(cell.printed for cell in notebook.cells)
        self.places: dict[str, int] = {}  # each part's first cell
        # Their cells, each with the id of the part that it fills in or follows ("" above the first part).
        # Their copies of the tests and the data are left out, edited or not. Of a cell that they have
        # duplicated, the copies that they went on to edit count.
        self.cells: list[tuple[str, Cell]] = []
        pairs = list(zip(notebook.cells, recognise(notebook, exercise), strict=True))
        edited = {part for cell, part in pairs if part and _is_edited(cell, part)}
        place = ""
        for cell, part in pairs:
            if part and part.id not in self.places:
                place, self.places[part.id] = part.id, cell.number
            if not part:
                self.cells.append((place, cell))
            elif part.role not in ("test", "data") and (
                _is_edited(cell, part) or (part.is_code and part.role != "given" and part not in edited)
            ):
                self.cells.append((part.id, cell))
        self.handed_out = {line.strip() for part in exercise.parts for line in part.released.splitlines()}
        self.written = {q.id: self._near(q) for q in exercise.questions if q.role != "test"}

    def _adds_to(self, cell: Cell) -> bool:
        return any(line.strip() not in self.handed_out for line in cell.source.splitlines() if line.strip())

    def _additions(self, cell: Cell) -> Cell:
        """Prose without the lines that were handed out, as when an answer is typed under the question."""
        lines = [line for line in cell.source.splitlines() if line.strip() not in self.handed_out - {""}]
        text = "\n".join(lines)
        is_mixed = cell.kind != "code" and text.strip() and len(cell.source) - len(text) > CHANCE_OVERLAP
        return replace(cell, source=text) if is_mixed else cell

    def _near(self, question: Part) -> list[Cell]:
        """All that was added in a question, its prompt or below them, and any prose just above them."""
        parts, prompt = self.exercise.parts, self.exercise.prompt(question)
        inside = {part.id for part in [*prompt, question]}
        above = parts[: parts.index(question) - len(prompt)][-1:]
        before = {part.id for part in above if part.role not in ("written", "task")}
        near = [c for place, c in self.cells if place in inside or (place in before and c.kind != "code")]
        own = self.places.get(question.id)  # there, even a line copied from the question is an answer
        return [
            self._additions(cell)
            for cell in near
            if self._adds_to(cell)
            or (cell.number == own and cell.source.strip() and _is_edited(cell, question))
        ]

    def stray_text(self) -> list[Cell]:
        """What may be an answer in the wrong place: prose, or comments alone, near no written question."""
        taken = {cell.number for cells in self.written.values() for cell in cells}
        return [
            self._additions(cell)
            for _, cell in self.cells
            if cell.number not in taken and self._adds_to(cell) and not _has_code(cell)
        ]

    @functools.cached_property
    def attempts(self) -> int:
        """How many of the exercise's tasks have an answer, right or wrong."""
        code = [(place, c.source) for place, c in self.cells if _has_code(c) and self._adds_to(c)]
        code = [(place, source) for place, source in code if "raise NotImplementedError" not in source]
        count = sum(map(bool, self.written.values()))
        for part in self.exercise.parts:
            if part.role == "answer":
                defines = re.compile(rf"(?m)^(def |class |[\w, ]*, *)?({'|'.join(part.assigns)}) *[(:=,]")
                count += any(place == part.id or (part.assigns and defines.search(s)) for place, s in code)
        return count


def _has_code(cell: Cell) -> bool:
    return cell.kind == "code" and bool(re.search(r"(?m)^\s*[^#\s]", cell.source))
