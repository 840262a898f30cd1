"""A digest of what a function computes, so that a study never resumes from other settings.

Pickling names a function without its body, and `joblib.Memory` misses closures and globals. So this walks the
user's code and whatever it refers to, and stops at installed libraries, which their versions stand for.
"""

import copyreg
import functools
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np
import scipy

_PACKAGE = Path(__file__).parents[1]
_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_COMPUTE_NOTHING = {"cli", "compendium", "course", "plots"}
_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)


def fingerprint(value: object) -> str:
    """The same in every process for the same code and data. Raises TypeError for what cannot be compared."""
    return joblib.hash([_own_version(), _describe(value, {})])


@functools.cache
def _own_version() -> str:
    paths = sorted(_PACKAGE.rglob("*.py"))
    sources = [path.read_bytes() for path in paths if path.parent.name not in _COMPUTE_NOTHING]
    return joblib.hash([sources, np.__version__, scipy.__version__])


def _is_installed(module_name: str | None) -> bool:
    if module_name not in sys.modules or module_name == "__main__":
        return False
    file = getattr(sys.modules[module_name], "__file__", None)
    return file is None or file.startswith(_INSTALLED) or Path(file).is_relative_to(_PACKAGE)


def _version(module_name: str) -> str:
    return str(getattr(sys.modules.get(module_name.partition(".")[0]), "__version__", ""))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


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
        return value.__name__, _version(value.__name__)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames
    if isinstance(value, FunctionType):
        state = value.__defaults__, value.__kwdefaults__
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        home = value.__globals__.get("__name__")
        if not _is_installed(home):
            code = value.__code__
            scope = value.__globals__ | dict(zip(code.co_freevars, closure, strict=True))
            return code, state, _referred_to(scope, sorted({*_names(code), *code.co_freevars}))
        if "<" in value.__code__.co_qualname:  # a lambda, or made by a factory or a decorator
            return home, _version(str(home)), value.__code__, state, closure
        return home, _version(str(home)), value.__qualname__
    if isinstance(value, type):
        if _is_installed(value.__module__):
            return value.__module__, _version(value.__module__), value.__qualname__
        members = {
            name: member
            for name, member in vars(value).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return value.__qualname__, value.__bases__, members
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if hasattr(value, "__wrapped__") and not isinstance(value, functools.partial):  # functools.cache, Numba
        return [value.__wrapped__]
    reduced = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))(value)
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
