"""The tests' process, which alone holds the hidden tests and values, and alone reports marks.

Its end of the link trusts no object's own operators, and shows the student nothing hidden.
"""

import ast
import base64
import builtins
import functools
import importlib.util
import inspect
import numbers
import operator
import os
import pkgutil
import random
import re
import socket
import sys
import tempfile
import types
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from gofkit.course import checks
from gofkit.course.running import end_imports, plain
from gofkit.course.running.link import OPERATORS, Handle, Link, failure
from gofkit.course.running.plain import MAX_FILE_BYTES, MAX_PLOTS, SharedState

STUDENTS_PACKAGES = ("matplotlib", "mpl_toolkits", "seaborn", "__main__")  # a test draws on their figures
PUBLIC = re.compile(r"[^\W_]\w*|__name__|__doc__")
INTERNALS = (types.FrameType, types.TracebackType, types.CodeType)  # these lead to the tests' variables


def new_baseline() -> dict:
    """A record of what the tests needed from the solution. A student's work is trusted with no more."""
    return {
        "allowed": {},  # its keys are a test and a need, as in "vector __eq__"
        "changed": [],  # names from read-only cells, which the solution alters
        "modules": {},  # by the names under which it imports them
        "calls": {},  # the number between the two processes, in each test
    }


class LinkToStudent(Link):
    def __init__(self, connection: socket.socket, shared: SharedState, baseline: dict | None) -> None:
        """With no `baseline`, the other end is the solution, and one is recorded."""
        super().__init__(connection, shared)
        self.is_solution = not baseline
        self.baseline = baseline or new_baseline()
        self.test = ""
        self.keep_arguments = False  # whether to ignore changes to them that the solution does not make
        self.arguments_changed = False
        self.before_call = lambda: None
        self.operations["parameters"] = _parameters
        for name in self.operations.keys() - {"describe"}:
            self.operations[name] = functools.partial(self._guarded, self.operations[name])

    def _guarded(self, operation: Any, subject: object, /, *args: Any, **kwargs: Any) -> Any:
        """The student may use only what a test gave them, and only by its public attributes.

        Data of their own would arrive here with methods, such as `str.format`, that can read anything.
        """
        if id(subject) not in self.lent:
            raise TypeError("this is not an object that a test gave")
        if operation in (getattr, setattr, delattr) and not PUBLIC.fullmatch(args[0]):
            raise AttributeError("a test's objects show only their public attributes")
        return operation(subject, *args, **kwargs)

    def _is_allowed(self, need: str, record: bool = True) -> bool:
        """Whether the solution had this need in the present test. While it runs, its needs are recorded."""
        key = f"{self.test} {need}"
        if self.is_solution and record:
            self.baseline["allowed"][key] = True
        return key in self.baseline["allowed"]

    def _simplified(self, handle: Handle) -> Any:
        """The plain data that the student's object amounts to, or None."""
        value = self.ask("simplify", handle)
        return None if isinstance(value, Handle) else value

    def ask(self, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        calls = self.baseline["calls"]
        calls[self.test] = calls.get(self.test, 0) + 1
        if operation == "call":
            self.before_call()
        try:
            return super().ask(operation, *args, **kwargs)
        except StopIteration:  # from a function, it would end `all(map(check, cases))` early, with success
            if operation != "call" or self._is_allowed("StopIteration"):
                raise
            raise RuntimeError("a function raised StopIteration") from None

    def attribute(self, handle: Handle, name: str) -> Any:
        """Where the solution gave plain data, a method such as `equals` is that of plain data."""
        if name.startswith("_") or not _is_plain_attribute(name) or self._is_allowed(name):
            return super().attribute(handle, name)
        return getattr(self._simplified(handle), name)

    def special(self, handle: Handle, name: str, *args: Any) -> Any:
        """An operator is applied here, to the object's plain data, unless the solution needed its own."""
        if name.strip("_") not in OPERATORS.split():
            return super().special(handle, name, *args)
        is_own_class = type(handle)._ancestors[0][0] == "__main__"
        is_needed = self.is_solution and (is_own_class or self._simplified(handle) is None)
        if self._is_allowed(name, record=is_needed):
            if name == "__eq__" and not self.is_solution:
                with suppress(Exception):  # many an honest `__eq__` fails on another class
                    if super().special(handle, name, "a value that no answer equals") is True:
                        return False
            return super().special(handle, name, *args)
        value = self._simplified(handle)
        if value is None:
            if name == "__bool__":
                raise TypeError("this object is neither true nor false")
            return args[0] in iter(handle) if name == "__contains__" else NotImplemented
        if name == "__bool__":
            return bool(value)
        if hasattr(operator, name):
            return getattr(operator, name)(value, *args)
        reflected = getattr(operator, name.replace("r", "", 1))  # `__radd__` is `__add__`, with sides swapped
        return reflected(*args, value)

    def write_back(self, argument: Any, changed: Any) -> None:
        if type(argument) is not np.random.Generator and not self._is_allowed("changes an argument"):
            self.arguments_changed = True
            if self.keep_arguments:
                return
        super().write_back(argument, changed)

    def refer(self, value: Any) -> list:
        """A library's functions, classes and modules are named, and the student's process uses its own."""
        if id(value) in self.remote_ids:
            return super().refer(value)
        if isinstance(value, INTERNALS):
            raise TypeError("the tests' internals stay with the tests")
        if isinstance(value, types.ModuleType):
            return ["library", value.__name__, ""]
        module, name = str(getattr(value, "__module__", "numpy")), str(getattr(value, "__name__", ""))
        if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
            return ["library", module, name]
        return super().refer(value)


def _parameters(function: Any) -> list:
    """Without their defaults, which may be hidden values."""
    return [(p.name, int(p.kind)) for p in inspect.signature(function).parameters.values()]


def _is_plain_attribute(name: str) -> bool:
    kinds = (np.ndarray, float, str, list, dict, set, *plain.table_types())
    return any(hasattr(kind, name) for kind in kinds)


class Namespace(dict):
    """The tests' variables. A name is the instructor's own if it can be, and otherwise the student's."""

    def __init__(self, student: LinkToStudent, read_by_solution: list[str]) -> None:
        """A test may set, for the student's functions, the global names that the solution's read."""
        super().__init__(__name__="__main__", __builtins__=vars(builtins) | {"__import__": self._import})
        self.student, self.read_by_solution = student, read_by_solution
        self.in_test = False  # outside one, the student's process is out of reach
        self.given: set = set()  # set by read-only cells, which both processes run
        self.answered: set = set()  # set by the solution, perhaps in place of a builtin
        self.assigned: set = set()  # set by the present statement
        self.fetched: dict = {}  # the student's values, each with its encoding at the time
        student.before_call = self._send_changes

    def __getitem__(self, name: str) -> Any:
        student, changed = self.student, self.student.baseline["changed"]
        if self.in_test and name in self.given:
            is_unchecked = student.is_solution and name not in changed
            if is_unchecked and plain.fingerprint(super().get(name)) != student.ask("fingerprint", name):
                changed.append(name)
            if name in changed:
                return self._fetch(name)
        return super().__getitem__(name)

    def __missing__(self, name: str) -> Any:
        if not self.in_test or (hasattr(builtins, name) and name not in self.answered):
            raise KeyError(name)
        return self._fetch(name)

    def __setitem__(self, name: str, value: object) -> None:
        super().__setitem__(name, value)
        self.assigned.add(name)
        (self.given.discard if self.in_test else self.given.add)(name)
        if self.in_test and name in self.read_by_solution:
            self.student.ask("set", name, value)

    def __delitem__(self, name: str) -> None:
        if self.in_test and (name in self.read_by_solution or not super().__contains__(name)):
            self.student.ask("delete", name)
        self.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def keys(self) -> Any:
        return super().keys() | (self.student.ask("names") if self.in_test else [])

    def get(self, name: str, default: object = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def _fetch(self, name: str) -> Any:
        self._send_changes()
        value, modules = self.student.ask("get", name), self.student.baseline["modules"]
        if self.student.is_solution and isinstance(value, ModuleType) and _may_import(value.__name__):
            modules[name] = value.__name__
        if name in modules:
            return importlib.import_module(modules[name])
        written = self.student.encode(value)
        if name not in self.fetched or self.fetched[name][1] != written:
            self.fetched[name] = value, written
        return self.fetched[name][0]

    def _send_changes(self) -> None:
        """A test may fill a student's list or dictionary, for their function to read."""
        for name in self.fetched.keys() & self.read_by_solution:
            value, written = self.fetched[name]
            if plain.is_mutable(value) and (now := self.student.encode(value)) != written:
                self.fetched[name] = value, now
                self.student.ask("set", name, value)

    def _import(self, name: str, _: object = None, __: object = None, items: Any = (), level: int = 0) -> Any:
        if _may_import(name):
            return __import__(name, fromlist=items)
        if not self.in_test:
            raise ImportError(name)
        return self.student.ask("import", name, fromlist=items)


def _may_import(module: str) -> bool:
    """False too for a module that only the student's process has, because one of their cells wrote it."""
    package = module.partition(".")[0]
    return package not in STUDENTS_PACKAGES and importlib.util.find_spec(package) is not None


class Examiner(Namespace):
    """Each role of a step in notebook.py is a method here, which returns the reply."""

    def own(self, step: dict) -> dict:
        reply = self.student.ask("run_cell", step["source"], step["role"] == "given")
        return {key: str(reply[key])[:1000] for key in ("error", "message", "line") if key in reply}

    def prepare(self, step: dict) -> dict:
        """Run the instructor's code here too. A statement that needs the student's work is left to them."""
        for name in step["answered"]:
            self.answered.add(name)
            self.given.discard(name)
            self.pop(name, None)
        for statement in ast.parse(step["source"]).body:
            with suppress(Exception):
                self._execute(statement)
        return {}

    def test(self, step: dict) -> dict:
        end_imports()
        student, values = self.student, step["values"]
        student.test, student.arguments_changed = step["part"], False
        student.ask("begin_test", {name: values[name] for name in values if not name.startswith("_")})
        self.update({name: eval(values[name], {"np": np}) for name in values})
        self.given.difference_update(values)
        self.fetched.clear()
        visible = set(map(ast.dump, ast.parse(step["visible"]).body))
        value: Any = None
        self.in_test = True
        try:
            for statement in ast.parse(step["source"]).body:
                self.assigned.clear()
                value = self._execute(statement)
                if ast.dump(statement) in visible:
                    self._repeat_for_student(statement)
        finally:
            self.in_test = False
            student.ask("end_test")
        reply: dict = {"changed_arguments": True} if student.arguments_changed else {}
        if issubclass(type(value), numbers.Real) and type(value) is not bool:
            reply.update(credit=float(value), message=getattr(value, "hint", ""))
        return reply

    def report(self, step: dict) -> dict:
        """The student's short results and plots, for the marker; or the solution's baseline."""
        values, images = self.student.ask("results", step["names"]), self.student.ask("plots")
        if self.student.is_solution:
            return self.student.baseline
        report = {
            "values": {name: str(values[name]) for name in step["names"] if name in values},
            "plots": [base64.b64encode(image).decode() for image in images],
        }
        return report if len(images) <= MAX_PLOTS and len(str(report)) <= MAX_FILE_BYTES else {}

    def _execute(self, statement: ast.stmt) -> Any:
        if isinstance(statement, ast.Expr):
            return eval(compile(ast.Expression(statement.value), "<test>", "eval"), self)
        return exec(compile(ast.Module([statement], []), "<test>", "exec"), self)

    def _repeat_for_student(self, statement: ast.stmt) -> None:
        """Their later cells may use what the visible part of a test defines."""
        if isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef):
            self.student.ask("define", ast.unparse(statement))
        else:
            for name in self.assigned & set(self):
                self.student.ask("set", name, self[name])

    def shell(self) -> Any:
        """For a test that uses IPython's magics."""
        from gofkit.course.running.kernel import Shell

        return Shell.instance(user_ns=self)

    def seed_both(self, module: Any, seed: Any, *args: Any, **kwargs: Any) -> None:
        seed(*args, **kwargs)
        if self.in_test:
            self.student.ask("seed", module, *args, **kwargs)


def _allclose(a: Any, b: Any, *args: Any, **kwargs: Any) -> bool:
    """NumPy's own finds an empty or a masked array close to anything."""
    a, b = np.asarray(a), np.asarray(b)
    return (a.size == 0) == (b.size == 0) and bool(np.isclose(a, b, *args, **kwargs).all())


def main(files: Path, grader: socket.socket, kernel: socket.socket) -> None:
    """Answer each of the grader's steps with a line of JSON."""
    tempfile.tempdir = os.getcwd()  # so that a test's temporary files reach the student
    sys.path.append(str(files.parent))  # for the exercise's own modules; never the working folder
    steps = map(plain.from_line, grader.makefile("rb"))
    setup = next(steps)
    student = LinkToStudent(kernel, SharedState(files.name), setup["baseline"])
    student.keep_arguments = setup["keep_arguments"]
    examiner = Examiner(student, setup["read_by_solution"])
    examiner.update(get_ipython=examiner.shell)

    # A test that seeds, traces, patches or reads source means to do it to the student's code.
    module: Any
    for module in (random, np.random):
        module.seed = functools.partial(examiner.seed_both, module, module.seed)
    checks.start_tracer = functools.partial(student.ask, "trace")
    pkgutil.resolve_name = functools.partial(student.ask, "resolve_name")  # how `mock.patch` finds a target
    inspect.getsource = functools.partial(student.ask, "getsource")
    np.allclose = _allclose

    student.ask("names")  # wait until the kernel is ready
    grader.sendall(plain.to_line({}))
    for step in steps:
        try:
            reply = getattr(examiner, step["role"].replace("given", "own"))(step)
        except BaseException as error:
            reply = failure(error)
        if student.broken:
            return
        grader.sendall(plain.to_line(reply))
