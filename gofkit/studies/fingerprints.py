"""A digest of a function as it stands in memory: its code, and the values and helpers that it names.

A notebook's functions have no file, and pickling names a function without its body. The digest stops at
installed libraries. Whatever a function imports as it runs is the business of `sources`.
"""

import copyreg
import dis
import functools
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

from gofkit.studies.sources import is_library

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
_REACH_ANYTHING = {"eval", "exec", "globals", "__main__"}
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "__dataclass_", "_abc_")


def fingerprint(value: object) -> str:
    """The same in every process for the same code and data. Raises TypeError for what cannot be compared."""
    return _describe(value, {})


def _is_installed(module_name: str | None) -> bool:
    if module_name not in sys.modules or module_name == "__main__":
        return False
    file = getattr(sys.modules[module_name], "__file__", None)
    return file is None or is_library(file) or module_name.partition(".")[0] == "gofkit"


def _names(code: CodeType, in_notebook: bool) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if in_notebook and step.opname in ("LOAD_GLOBAL", "IMPORT_NAME") and step.argval in _REACH_ANYTHING:
            raise TypeError(f"{code.co_name} uses {step.argval}")
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, in_notebook)


def _referred_to(namespace: dict[str, Any], names: list[str], depth: int = 3) -> dict[str, Any]:
    """The globals that code with these names can reach, those in the user's own modules included."""
    found = {name: namespace[name] for name in names if name in namespace}
    for name, value in found.items():
        if depth and isinstance(value, ModuleType) and not _is_installed(value.__name__):
            found[name] = _referred_to(vars(value), names, depth - 1)
    return found


def _describe(value: Any, enclosing: dict[int, int]) -> str:
    if type(value) in _PLAIN:
        return repr(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return joblib.hash(value)
    if id(value) in enclosing:
        return f"cycle {enclosing[id(value)]}"
    inner = {**enclosing, id(value): len(enclosing)}
    parts = [_describe(part, inner) for part in _parts(value)]
    if isinstance(value, set | frozenset):
        parts.sort()
    return hashlib.sha256(repr([type(value).__name__, parts]).encode()).hexdigest()


def _parts(value: Any) -> Any:
    if type(value) in (list, tuple, set, frozenset):
        return value
    if type(value) is dict:
        return value.items()
    if value is np.random.mtrand._rand:  # every frozen SciPy distribution holds this one, and its state
        return []
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, FunctionType):
        state = value.__defaults__, value.__kwdefaults__, vars(value)
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        home = value.__globals__.get("__name__")
        if not _is_installed(home):
            code = value.__code__
            scope = value.__globals__ | dict(zip(code.co_freevars, closure, strict=True))
            names = {*_names(code, in_notebook=home == "__main__"), *code.co_freevars}
            return code, state, _referred_to(scope, sorted(names))
        if "<" in value.__code__.co_qualname:  # a lambda, or made by a factory or a decorator
            return home, value.__code__, state, closure
        return home, value.__qualname__
    if isinstance(value, type):
        if _is_installed(value.__module__):
            return value.__module__, value.__qualname__
        members = {
            name: item for name, item in vars(value).items() if not name.startswith(_CLASS_BOOKKEEPING)
        }
        return value.__qualname__, value.__bases__, members
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    is_wrapper = hasattr(value, "__wrapped__") and not isinstance(value, functools.partial)
    if is_wrapper and _is_installed(type(value).__module__):  # functools.cache, staticmethod, Numba
        return [value.__wrapped__]
    reduced = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))(value)
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
