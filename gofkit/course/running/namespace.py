"""The tests' variables. A name is the instructor's own if it can be, and otherwise the student's."""

import builtins
import hashlib
import importlib.util
import pickle
import secrets
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from gofkit.course.running import plain

if TYPE_CHECKING:
    from gofkit.course.running.guard import LinkToStudent

# A test that draws means to draw on the student's figures.
STUDENTS_PACKAGES = ("matplotlib", "mpl_toolkits", "seaborn", "__main__")


def fingerprint(value: Any) -> str:
    """Equal in two processes only if either's value would serve a test as well as the other's."""
    if isinstance(value, ModuleType | FunctionType):
        return value.__name__
    if isinstance(value, np.random.Generator):
        return "a generator"
    try:
        return hashlib.sha256(repr(plain.encode(value, _library_object)).encode()).hexdigest()
    except Exception:
        return secrets.token_hex()


def _library_object(value: Any) -> list:
    if value.__module__ == "__main__":  # a class and its instances must live where the student's code does
        raise TypeError
    return [pickle.dumps(value)]  # only to be hashed


class Namespace(dict):
    def __init__(self, student: "LinkToStudent", shared: list[str]) -> None:
        """`shared` are the global names that the solution's functions read, which a test may set for them."""
        super().__init__(__name__="__main__", __builtins__=vars(builtins) | {"__import__": self._import})
        self.student, self.shared = student, shared
        self.in_test = False  # outside one, the student's process is out of reach
        self.given: set[str] = set()  # set by read-only cells, which both processes run
        self.answered: set[str] = set()  # set by the solution, perhaps in place of a builtin
        self.assigned: list[str] = []
        self.fetched: dict[str, tuple[Any, Any]] = {}  # a value, and how it was encoded when it came
        student.before_call = self._send_changes

    def __getitem__(self, name: str) -> Any:
        changed = self.student.precedent.changed
        if self.in_test and name in self.given:
            if self.student.is_solution and name not in changed and self._differs(name):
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
        self.assigned.append(name)
        (self.given.discard if self.in_test else self.given.add)(name)
        if self.in_test and name in self.shared:
            self.student.ask("set", name, value)

    def __delitem__(self, name: str) -> None:
        if self.in_test and (name in self.shared or not super().__contains__(name)):
            self.student.ask("delete", name)
        self.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def keys(self) -> Any:
        return dict.fromkeys([*super().keys(), *(self.student.ask("names") if self.in_test else [])]).keys()

    def get(self, name: str, default: object = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def leave_to_student(self, names: list[str]) -> None:
        self.answered.update(names)
        self.given.difference_update(names)
        for name in names:
            self.pop(name, None)

    def _differs(self, name: str) -> bool:
        return fingerprint(dict.get(self, name)) != self.student.ask("fingerprint", name)

    def _fetch(self, name: str) -> Any:
        self._send_changes()
        value, modules = self.student.ask("get", name), self.student.precedent.modules
        is_module = self.student.is_solution and isinstance(value, ModuleType)
        if is_module and self._may_import(value.__name__):
            modules[name] = value.__name__
        if name in modules:
            return importlib.import_module(modules[name])
        written = self.student.encode(value)
        if name not in self.fetched or self.fetched[name][1] != written:
            self.fetched[name] = value, written
        return self.fetched[name][0]

    def _send_changes(self) -> None:
        """A test may fill a student's list or dictionary, for their function to read."""
        for name, (value, written) in list(self.fetched.items()):
            if name in self.shared and plain.is_mutable(value) and self.student.encode(value) != written:
                self.fetched[name] = value, self.student.encode(value)
                self.student.ask("set", name, value)

    def _may_import(self, module: str) -> bool:
        """False too for a module that only the student's process has, because one of their cells wrote it."""
        package = module.partition(".")[0]
        return package not in STUDENTS_PACKAGES and importlib.util.find_spec(package) is not None

    def _import(self, name: str, _: object = None, __: object = None, items: Any = (), level: int = 0) -> Any:
        if self._may_import(name):
            return __import__(name, fromlist=items)
        if not self.in_test:
            raise ImportError(name)
        return self.student.ask("import", name, items)
