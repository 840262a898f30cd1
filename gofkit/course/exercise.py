"""An instructor's notebook: its questions, its hints, and the version that students may see."""

import ast
import contextlib
import copy
import functools
import logging
import re
import symtable
from pathlib import Path

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from nbgrader import preprocessors, utils
from nbgrader.nbgraderformat import MetadataValidator, ValidationError
from nbgrader.nbgraderformat.common import SchemaMismatchError

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
SILENT = logging.Logger("nbgrader", logging.CRITICAL)  # it logs each fault before it raises it
HEADING = r"(?im)^#{1,6} +(.+?)(?: *\([^()]*(?:points?|marks?|pts?)\))?[ #]*$"  # without its points
MARKER = r"(?im)^\s*[#=]+\s*(BEGIN|END)[ _]+(SOLUTION|HIDDEN|MARK SCHEME).*"  # also if misspelt

as_python = functools.cache(TransformerManager().transform_cell)  # with calls in place of IPython's magics


def data_cell(values: dict) -> str:
    """The cell that students get. Names that start with an underscore are for the tests alone."""
    lines = "".join(f"\n{name} = {values[name]}" for name in values if not name.startswith("_"))
    return f"# Your own data (synthetic). Leave this cell as it is.\nimport numpy as np\n{lines}"


class Part:
    """One cell of an exercise. Its `role` is data, given, answer, test, written, task or free."""

    def __init__(self, cell: NotebookNode, released: NotebookNode) -> None:
        settings = cell.metadata.get("nbgrader", {})
        self.id, self.cell_id = settings.get("grade_id") or cell.id, cell.id
        self.source, self.released = cell.source, released.source
        self.is_code, self.points = cell.cell_type == "code", float(settings.get("points", 0))
        if self.is_code and re.search(r"(?m)^def draw_data\(", cell.source):
            self.role = "data"
        elif utils.is_task(cell):
            self.role = "task"
        elif utils.is_grade(cell):
            self.role = "written" if utils.is_solution(cell) else "test"
        elif utils.is_solution(cell):
            self.role = "answer"
        else:
            self.role = "given" if utils.is_locked(cell) else "free"
        self.is_students = self.role in ("answer", "written", "free")

        self.scope = symtable.symtable("", "", "exec")  # for prose, and code that is broken on purpose
        with contextlib.suppress(SyntaxError):
            self.scope = symtable.symtable(as_python(cell.source) if self.is_code else "", "", "exec")
        self.assigns = [symbol.get_name() for symbol in self.scope.get_symbols() if symbol.is_assigned()]
        self.hints = _hints(cell.source) if self.role == "test" else []
        prose = "" if self.is_code else re.sub(r"(?s)```.*?```|[*`$]", "", self.released)
        self.headings = re.findall(HEADING, prose)
        self.section = ""  # the last heading in it or above it
        self.title = ""  # what the pages call a question, since students never see the ids


def _hints(source: str) -> list[str]:
    """The literal strings in a test that start with "Hint:". Feedback quotes nothing else of a test."""
    nodes = ast.walk(ast.parse(as_python(source)))
    found = [n for n in nodes if isinstance(n, ast.Constant) and str(n.value).startswith("Hint:")]
    return [str(node.value) for node in sorted(found, key=lambda node: node.lineno)]


class Exercise:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        self.files = path.with_suffix("")  # an optional folder that goes out with the notebook
        try:
            master = _read(path)
            self.release = _strip(master)
            self.parts = list(map(Part, master.cells, self.release.cells))
        except (ValueError, RuntimeError, SyntaxError, ValidationError, SchemaMismatchError) as error:
            raise ValueError(f"{path}: {getattr(error, 'message', error)}") from None
        self.questions = self.having("test", "written", "task")
        self.points = sum(question.points for question in self.questions)
        drawing = [part.source for part in self.having("data")]
        self.draw_source = "".join(drawing)
        if not self.questions:
            raise ValueError(f"{path} has no graded cell: give its tests nbgrader's metadata")
        if len(drawing) > 1:
            raise ValueError(f"{path} defines draw_data in more than one cell")
        headings = [""]
        for part in self.parts:
            headings += part.headings
            part.section = headings[-1]
        for question in self.questions:
            under = [other for other in self.questions if other.section == question.section]
            place = f"{under.index(question) + 1} of {len(under)}"
            if not question.section:
                question.title = f"Question {place}"
            else:
                question.title = f"{question.section} ({place})" if len(under) > 1 else question.section

    def having(self, *roles: str) -> list[Part]:
        return [part for part in self.parts if part.role in roles]

    def prompt(self, question: Part) -> list[Part]:
        """The prose that leads up to a question, back to its heading or to a cell of another kind."""
        found: list = []
        for part in self.parts[: self.parts.index(question)]:
            if part.is_code or part.role not in ("free", "given"):
                found = []
            else:
                found = [part] if part.headings else [*found, part]
        return found


def _read(path: Path) -> NotebookNode:
    try:
        notebook = nbformat.read(path, 4)
    except (AttributeError, nbformat.ValidationError):
        raise ValueError("this is not a notebook") from None
    notebook.nbformat_minor = 5
    for index, cell in enumerate(notebook.cells):
        cell.setdefault("id", f"cell-{index}")
        if re.search(r"(?m)^\s*###\s*(HASHED )?AUTOTEST", cell.source):
            raise ValueError("AUTOTEST lines are not supported: write the assertions out")
        for region in ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME"):
            if cell.source.count(f"BEGIN {region}") != cell.source.count(f"END {region}"):
                raise ValueError(f"in cell {index + 1}, BEGIN {region} and END {region} do not pair up")
    MetadataValidator().validate_nb(notebook)
    return notebook


def _strip(master: NotebookNode) -> NotebookNode:
    """The notebook without its solutions, hidden tests and outputs."""
    notebook = copy.deepcopy(master)
    notebook.metadata = {"kernelspec": KERNEL}  # saved widget state can hold answers
    for step in ("LockCells", "ClearSolutions", "ClearOutput", "ClearHiddenTests", "ClearMarkScheme"):
        notebook, _ = getattr(preprocessors, step)(log=SILENT).preprocess(notebook, {})
    for number, cell in enumerate(notebook.cells, 1):
        if left := re.search(MARKER, cell.source):
            raise ValueError(f"cell {number} has a misspelt marker, {left[0].strip()!r}")
        if utils.is_solution(cell):
            cell.pop("attachments", None)
    return notebook
