"""A folder of finished blocks, named by a fingerprint of everything that computed them.

A notebook's functions have no file, and pickling names a function without its body. So the fingerprint reads
the user's code as it stands in memory. Installed libraries count by their versions, and gofkit by its files.
"""

import copyreg
import dis
import functools
import importlib.metadata
import json
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

from gofkit.files import write

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_NOT_USERS = (*_LIBRARIES, str(Path(__file__).parents[1]))
_REACH_ANYTHING = {"eval", "exec", "globals", "__main__"}
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "__dataclass_", "_abc_")
# Read on import, so that it is the code that this process runs.
_GOFKIT = sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py"))))).hexdigest()


def kept_seed(folder: Path, proposed: int) -> int:
    """An unseeded study keeps its first seed: with a new one it could never resume."""
    if not (folder / "seed.json").exists():
        write(folder / "seed.json", json.dumps(proposed))
    return json.loads((folder / "seed.json").read_text())


def fingerprint(value: object, label: str = "it") -> str:
    """The same in every process for the same code, data and libraries."""
    try:
        return _digest([_GOFKIT, _versions(), value], {})
    except (TypeError, RecursionError) as error:
        raise ValueError(f"{label!r} cannot be checkpointed, as a change could go unseen: {error}") from None


def users_file(module: Any) -> Path | None:
    """A module's file, unless the module is part of gofkit or of an installed library."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if file and not file.startswith(_NOT_USERS) else None


@functools.cache
def _versions() -> str:
    return str([sys.version, *sorted(f"{d.name} {d.version}" for d in importlib.metadata.distributions())])


def _digest(value: Any, seen: dict[int, tuple[int, Any]]) -> str:
    """`seen` numbers the objects met so far, and keeps them alive so that no id is reused."""
    if type(value) in (type(None), type(...), bool, int, float, complex, str, bytes):
        return repr(value)
    if isinstance(value, np.ndarray) and value.dtype != object:
        return joblib.hash(value)
    if id(value) in seen:
        return f"object {seen[id(value)][0]}"
    if isinstance(value, set | frozenset):  # Their order changes from one process to the next.
        return repr(sorted(_digest(item, dict(seen)) for item in value))
    if not isinstance(value, tuple):
        seen[id(value)] = len(seen), value
    parts = [_digest(part, seen) for part in _parts(value)]
    return sha256(repr([type(value).__name__, parts]).encode()).hexdigest()


def _is_installed(name: str | None) -> bool:
    return name in sys.modules and name != "__main__" and not users_file(sys.modules[name])


def _home_file(namespace: dict[str, Any]) -> Path | None:
    """A script's functions are compared one by one, as a notebook's are, so its file doesn't count."""
    name = namespace.get("__name__", "__main__")
    return None if name == "__main__" else users_file(sys.modules.get(name))


def _parts(value: Any) -> Any:
    if type(value) in (list, tuple):
        return value
    if type(value) is dict:
        return value.items()
    if value is np.random.mtrand._rand:  # Every frozen SciPy distribution holds this one, and its state.
        return []
    if isinstance(value, ModuleType):
        if _is_installed(value.__name__):
            return [value.__name__]
        file = users_file(value)  # Workers import the file, which may differ from what this process holds.
        return file and file.read_bytes(), {k: v for k, v in vars(value).items() if not k.startswith("__")}
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, FunctionType):
        home, closure = value.__globals__.get("__name__"), [c.cell_contents for c in value.__closure__ or ()]
        own = value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), closure
        if _is_installed(home):  # A lambda or a factory's function is not known by its name alone.
            return home, own if "<" in value.__code__.co_qualname else value.__qualname__
        file = _home_file(value.__globals__)
        return own, file and file.read_bytes(), list(_used(value.__code__, value.__globals__))
    if isinstance(value, type):
        if _is_installed(value.__module__):
            return value.__module__, value.__qualname__
        members = {k: v for k, v in vars(value).items() if not k.startswith(_CLASS_BOOKKEEPING)}
        return value.__qualname__, value.__bases__, members
    if isinstance(value, property | functools.cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    is_wrapper = hasattr(value, "__wrapped__") and not isinstance(value, functools.partial)
    if is_wrapper and _is_installed(type(value).__module__):  # functools.cache, staticmethod, Numba
        return [value.__wrapped__]
    reduced = copyreg.dispatch_table.get(type(value), lambda v: v.__reduce_ex__(4))(value)
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _used(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The globals that this code names, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for i, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "IMPORT_NAME") and step.argval in _REACH_ANYTHING:
            if not _home_file(namespace):
                raise TypeError(f"{code.co_name} uses {step.argval}")
            yield sys.modules[namespace["__name__"]]
        elif step.opname == "IMPORT_NAME":
            with suppress(ImportError):
                yield __import__(step.argval, namespace, None, steps[i - 1].argval, steps[i - 2].argval)
    if {"__import__", "import_module"} & set(code.co_names):
        raise TypeError(f"{code.co_name} imports a module by a name that it computes")
    yield {name: namespace[name] for name in code.co_names if name in namespace}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _used(constant, namespace)
