"""The tests' process, which alone holds the hidden tests and values, and alone reports credit."""

import ast
import contextlib
import functools
import inspect
import numbers
import os
import pkgutil
import random
import socket
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gofkit.course import checks
from gofkit.course.running import plain
from gofkit.course.running.guard import LinkToStudent, Precedent
from gofkit.course.running.link import failure
from gofkit.course.running.namespace import Namespace
from gofkit.course.running.start import end_imports
from gofkit.course.running.surroundings import Surroundings

DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)
MAX_SHOWN = 10  # items in a container that the marker is shown


class Examiner:
    """Each role of a step in plan.py is a method here."""

    def __init__(self, student: LinkToStudent, shared: list[str]) -> None:
        self.student, self.names = student, Namespace(student, shared)
        self.names.update(get_ipython=self._shell)

    def own(self, step: dict) -> dict:
        reply = self.student.ask("run_cell", step["source"], step["role"] == "given")
        return {key: str(reply[key])[:1000] for key in ("error", "message") if key in reply}

    given = own

    def prepare(self, step: dict) -> dict:
        """Run the instructor's code here too. A statement that needs the student's work is left to them."""
        self.names.leave_to_student(step["answered"])
        for statement in ast.parse(step["source"]).body:
            with contextlib.suppress(Exception):
                self._execute(statement)
        return {}

    def test(self, step: dict) -> dict:
        end_imports()
        self.student.test, self.student.arguments_changed = step["part"], False
        self.student.ask("begin_test", {k: v for k, v in step["values"].items() if not k.startswith("_")})
        self.names.update({name: eval(source, {"np": np}) for name, source in step["values"].items()})
        self.names.given.difference_update(step["values"])
        self.names.fetched.clear()
        visible = set(map(ast.dump, ast.parse(step["visible"]).body))
        value, self.names.in_test = None, True
        try:
            for statement in ast.parse(step["source"]).body:
                self.names.assigned.clear()
                value = self._execute(statement)
                if ast.dump(statement) in visible:
                    self._repeat_for_student(statement)
        finally:
            self.names.in_test = False
            self.student.ask("end_test")
        reply: dict[str, Any] = {"changed_arguments": True} if self.student.arguments_changed else {}
        if issubclass(type(value), numbers.Real) and type(value) is not bool:
            reply |= {"credit": float(value), "message": getattr(value, "hint", "")}  # type: ignore[arg-type]
        return reply

    def report(self, step: dict) -> dict:
        """The solution's precedent, or a student's short results for whoever marks their written answers."""
        if self.student.is_solution:
            return {"precedent": asdict(self.student.precedent)}
        values = {}
        for name in step["names"]:
            with contextlib.suppress(Exception):
                values[name] = _short(self.student.ask("get", name))
        return {"values": values}

    def _execute(self, statement: ast.stmt) -> Any:
        if isinstance(statement, ast.Expr):
            return eval(compile(ast.Expression(statement.value), "<test>", "eval"), self.names)
        return exec(compile(ast.Module([statement], []), "<test>", "exec"), self.names)

    def _repeat_for_student(self, statement: ast.stmt) -> None:
        """Their later cells may use what the visible part of a test defines."""
        if isinstance(statement, DEFINITIONS):
            self.student.ask("define", ast.unparse(statement))
        else:
            for name in set(self.names.assigned) & set(self.names):
                self.student.ask("set", name, self.names[name])

    @functools.cache  # noqa: B019
    def _shell(self) -> Any:
        from traitlets.config import Config

        from gofkit.course.running.kernel import Shell

        return Shell.instance(user_ns=self.names, config=Config(HistoryManager={"enabled": False}))


def _short(value: Any, nested: bool = False) -> str:
    value = value.tolist() if type(value) is np.ndarray or issubclass(type(value), np.generic) else value
    if type(value) in (bool, int, float, str):
        return f"{value:.5g}" if type(value) is float else repr(value)[:80]
    if nested or type(value) not in (list, tuple, dict) or len(value) > MAX_SHOWN:
        raise ValueError("too long to show")
    if type(value) is dict:
        return ", ".join(f"{_short(key, True)}: {_short(item, True)}" for key, item in value.items())
    return ", ".join(_short(item, True) for item in value)


def _reach_student(student: LinkToStudent, names: Namespace) -> None:
    """A test that seeds, traces, patches or reads source means to do it to the student's code."""

    def seed_both(module: Any, seed: Any, *args: Any, **kwargs: Any) -> None:
        seed(*args, **kwargs)
        if names.in_test:
            student.ask("seed", module.__name__, *args, **kwargs)

    module: Any
    for module in (random, np.random):
        module.seed = functools.partial(seed_both, module, module.seed)
    checks.start_tracer = functools.partial(student.ask, "trace")
    pkgutil.resolve_name = functools.partial(student.ask, "resolve_name")  # how `mock.patch` finds a target
    inspect.getsource = functools.partial(student.ask, "getsource")


def _allclose(a: Any, b: Any, *args: Any, **kwargs: Any) -> bool:
    """NumPy's own finds an empty or a masked array close to anything."""
    a, b = np.asarray(a), np.asarray(b)
    return (a.size == 0) == (b.size == 0) and bool(np.isclose(a, b, *args, **kwargs).all())


def main(files: Path, grader: socket.socket, kernel: socket.socket) -> None:
    """One student: answer each of the grader's steps with a line of JSON."""
    tempfile.tempdir = os.getcwd()  # so that a test's temporary files reach the student
    sys.path.append(str(files.parent))  # for the exercise's own modules; never the working folder
    steps = grader.makefile("rb")
    setup = plain.from_line(steps.readline())
    precedent = setup["precedent"] and Precedent(**setup["precedent"])
    student = LinkToStudent(kernel, Surroundings(files.name), precedent)
    student.keep_arguments = setup["keep_arguments"]
    examiner = Examiner(student, setup["shared"])
    _reach_student(student, examiner.names)
    np.allclose = _allclose
    student.ask("names")  # wait until the kernel is ready
    grader.sendall(plain.to_line({}))
    for step in map(plain.from_line, steps):
        try:
            reply = getattr(examiner, step["role"])(step)
        except BaseException as error:
            reply = failure(error)
        if student.broken:
            return
        grader.sendall(plain.to_line(reply))
