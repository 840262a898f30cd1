"""The tests' end of the link, which takes no object's word for itself and lets the student see no secret."""

import inspect
import operator
import re
import socket
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gofkit.course.running.handles import OPERATORS, Handle
from gofkit.course.running.link import Link
from gofkit.course.running.surroundings import Surroundings

PUBLIC = re.compile(r"[^\W_]\w*|__name__|__doc__")
INTERNALS = (types.FrameType, types.TracebackType, types.CodeType)  # these lead to the tests' variables


@dataclass
class Precedent:
    """What the tests needed from the instructor's solution. A student's work is trusted with no more."""

    allowed: list[str] = field(default_factory=list)  # "TEST WHAT", as in "vector __eq__": see `_is_allowed`
    changed: list[str] = field(default_factory=list)  # names from read-only cells, which the solution alters
    modules: dict[str, str] = field(default_factory=dict)  # names under which it imports modules
    exchanges: dict[str, int] = field(default_factory=dict)  # between the two processes, in each test


class LinkToStudent(Link):
    def __init__(
        self, connection: socket.socket, surroundings: Surroundings, precedent: Precedent | None
    ) -> None:
        """With no `precedent`, the other end is the solution, and sets one."""
        super().__init__(connection, surroundings)
        self.is_solution, self.precedent = precedent is None, precedent or Precedent()
        self.test = ""
        self.keep_arguments = False  # whether to ignore changes to them that the solution does not make
        self.arguments_changed = False
        self.before_call = lambda: None
        self.operations["parameters"] = _parameters
        self.operations |= {name: self._guarded(name) for name in self.operations if name != "describe"}

    def _guarded(self, name: str) -> Callable:
        """The student may use only what a test gave them, and only by its public attributes.

        Data of their own would arrive here with methods, such as `str.format`, that can read anything.
        """
        operation = self.operations[name]

        def guarded(subject: object, /, *args: Any, **kwargs: Any) -> Any:
            if id(subject) not in self.lent:
                raise TypeError("this is not an object that a test gave")
            if name.endswith("attr") and not (type(args[0]) is str and PUBLIC.fullmatch(args[0])):
                raise AttributeError("a test's objects show only their public attributes")
            return operation(subject, *args, **kwargs)

        return guarded

    def _is_allowed(self, what: str, needed: bool = True) -> bool:
        """Whether the solution needed this in the present test. While it runs, what it needs is noted."""
        entry = f"{self.test} {what}"
        if self.is_solution and needed and entry not in self.precedent.allowed:
            self.precedent.allowed.append(entry)
        return entry in self.precedent.allowed

    def _simplified(self, handle: Handle) -> Any:
        value = self.ask("simplify", handle)
        return None if issubclass(type(value), Handle) else value

    def ask(self, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        if self.is_solution:
            self.precedent.exchanges[self.test] = self.precedent.exchanges.get(self.test, 0) + 1
        if operation != "call":
            return super().ask(operation, *args, **kwargs)
        self.before_call()
        try:
            return super().ask(operation, *args, **kwargs)
        except StopIteration:  # it would end `all(map(check, cases))` early, with success
            if self._is_allowed("StopIteration"):
                raise
            raise RuntimeError("a function raised StopIteration") from None

    def attribute(self, handle: Handle, name: str) -> Any:
        """Where the solution gave plain data, a method such as `equals` is that of plain data."""
        if name.startswith("_") or not _is_plain_attribute(name) or self._is_allowed(name):
            return super().attribute(handle, name)
        return getattr(self._simplified(handle), name)

    def special(self, handle: Handle, name: str, *args: Any) -> Any:
        """An operator works here, on the data that an object amounts to, unless it is what is tested."""
        if name not in OPERATORS:
            return super().special(handle, name, *args)
        mirror: Any = type(handle)
        is_own_class = mirror._ancestors[0][0] == "__main__"
        if self._is_allowed(name, self.is_solution and (is_own_class or self._simplified(handle) is None)):
            if name == "__eq__" and not self.is_solution and self._equals_anything(handle):
                return False
            return super().special(handle, name, *args)
        value = self._simplified(handle)
        if value is None and name == "__bool__":
            raise TypeError(f"a {mirror.__name__} is neither true nor false")
        if value is None:
            return args[0] in iter(handle) if name == "__contains__" else NotImplemented
        if name == "__bool__":
            return bool(value)
        if hasattr(operator, name):
            return getattr(operator, name)(value, *args)
        return getattr(operator, name.replace("__r", "__", 1))(*args, value)

    def _equals_anything(self, handle: Handle) -> bool:
        try:
            return super().special(handle, "__eq__", "a value that no answer equals") is True
        except Exception:  # many an honest `__eq__` takes its own class for granted
            return False

    def write_back(self, argument: Any, changed: Any) -> None:
        if type(argument) is not np.random.Generator and not self._is_allowed("changes an argument"):
            self.arguments_changed = True
            if self.keep_arguments:
                return
        super().write_back(argument, changed)

    def refer(self, value: Any) -> list:
        """A library's functions, classes and modules are named, and the student's process uses its own."""
        if id(value) in self.numbers:
            return super().refer(value)
        if isinstance(value, INTERNALS):
            raise TypeError("the tests' internals stay with the tests")
        if isinstance(value, types.ModuleType):
            return ["library", value.__name__, ""]
        module, name = getattr(value, "__module__", "numpy"), getattr(value, "__name__", None)
        is_named = isinstance(module, str) and module != "__main__" and isinstance(name, str)
        if is_named and getattr(sys.modules.get(module), str(name), None) is value:
            return ["library", module, name]
        return super().refer(value)


def _parameters(function: Any) -> list[tuple[str, int]]:
    """Without their defaults, which may be hidden values."""
    return [(p.name, int(p.kind)) for p in inspect.signature(function).parameters.values()]


def _is_plain_attribute(name: str) -> bool:
    tables = [pandas.DataFrame, pandas.Series] if (pandas := sys.modules.get("pandas")) else []
    return any(hasattr(kind, name) for kind in (np.ndarray, float, str, list, dict, set, *tables))
