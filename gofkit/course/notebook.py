"""A student's notebook, read with no trust in its shape, and laid over the exercise that it answers."""

import json
from dataclasses import dataclass

from gofkit.course.exercise import Exercise, Part


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    names: tuple[str, str] = ("", "")  # nbgrader's id and Jupyter's, since editors drop one or the other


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
        cells = []
        for cell in raw["cells"]:
            names = str(cell.get("metadata", {}).get("nbgrader", {}).get("grade_id")), str(cell.get("id"))
            cells.append(Cell(str(cell["cell_type"]), "".join(cell["source"]), names))
        return Notebook(cells, str(stamp.get("student", "")), str(stamp.get("exercise", "")))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None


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


def own_work(notebook: Notebook, exercise: Exercise) -> dict[str, list[Cell]]:
    """The student's cells, under the id of the part that they fill in or follow ("" above the first part).

    Their copies of the tests and the data are left out, edited or not. Of a cell that they have
    duplicated, the copies that they went on to edit count.
    """
    pairs = list(zip(notebook.cells, recognise(notebook, exercise), strict=True))
    edited = {part for cell, part in pairs if part and cell.source.split() != part.released.split()}
    work: dict[str, list[Cell]] = {"": []}
    place = ""
    for cell, part in pairs:
        if part and part.id not in work:
            place, work[part.id] = part.id, []
        if not part:
            work[place].append(cell)
        elif part.role in ("test", "data"):
            continue
        elif cell.source.split() != part.released.split() or (
            part.is_code and part.role != "given" and part not in edited
        ):
            work[part.id].append(cell)
    return work
