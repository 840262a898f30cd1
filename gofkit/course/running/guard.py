"""The tests' end of the link. It trusts no object's own operators, and shows the student nothing hidden."""

import functools
import inspect
import operator
import re
import socket
import sys
import types
from contextlib import suppress
from typing import Any

import numpy as np

from gofkit.course.running.link import OPERATORS, Handle, Link
from gofkit.course.running.shared import SharedState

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
        self.is_solution, self.baseline = not baseline, baseline or new_baseline()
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
        if self._is_allowed(name, self.is_solution and (is_own_class or self._simplified(handle) is None)):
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
        if apply := getattr(operator, name, bool if name == "__bool__" else None):
            return apply(value, *args)
        return getattr(operator, name.replace("r", "", 1))(
            *args, value
        )  # a reflected one, such as `__radd__`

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
    tables = [pandas.DataFrame, pandas.Series] if (pandas := sys.modules.get("pandas")) else []
    return any(hasattr(kind, name) for kind in (np.ndarray, float, str, list, dict, set, *tables))
