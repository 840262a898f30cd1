"""A folder of finished blocks, named by a fingerprint of everything that computed them.

A notebook's functions have no file, and pickling names a function without its body. So the fingerprint reads
the user's code as it stands in memory. Installed libraries count by their versions, and gofkit by its files.
"""

import dis
import functools
import importlib.metadata
import io
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gofkit.core.seeds import resolve_seed
from gofkit.files import write

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
_INSTALLED = str(_PACKAGE), *_LIBRARIES
_REACH_ANYTHING = {"eval", "exec", "globals", "__main__"}
_CLASS_BOOKKEEPING = ("__dict__", "__weakref__", "__firstlineno__", "__slotnames__", "__dataclass_", "_abc_")
_LAZY_ANNOTATIONS = ("__annotate_func__", "__annotations_cache__")  # in classes, from Python 3.14
# Read on import, so that it is the code that this process runs.
_GOFKIT = sha256(b"".join(file.read_bytes() for file in sorted(_PACKAGE.rglob("*.py")))).hexdigest()


def kept_seed(folder: Path) -> int:
    """An unseeded study keeps its first seed: with a new one it could never resume."""
    file = folder / "seed.json"
    if not file.exists():
        write(file, str(resolve_seed(None)))
    return int(file.read_text())


def fingerprint(value: object, label: str = "it") -> str:
    """The same in every process for the same code, data and libraries."""
    content = io.BytesIO()
    try:
        _Describer(content).dump([_GOFKIT, _versions(), value])
    except (TypeError, pickle.PicklingError, RecursionError) as error:
        raise ValueError(f"{label!r} cannot be checkpointed, as a change could go unseen: {error}") from None
    return sha256(content.getvalue()).hexdigest()


def users_file(name: str) -> Path | None:
    """The file of a loaded module that is neither installed nor the running script."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return Path(file) if file and name != "__main__" and not file.startswith(_INSTALLED) else None


@functools.cache
def _versions() -> str:
    return str([sys.version, *sorted(f"{d.name} {d.version}" for d in importlib.metadata.distributions())])


class _Describer(pickle.Pickler):
    """Writes the contents of what `pickle` would only name. Its output is hashed, and never loaded."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, set | frozenset):  # Their order changes from one process to the next.
            return sorted(map(fingerprint, value))
        # Every frozen SciPy distribution holds NumPy's global generator, whose state keeps changing.
        return "global generator" if value is np.random.mtrand._rand else None

    def reducer_override(self, value: Any) -> Any:
        parts = None if value is object else _parts(value)
        return NotImplemented if parts is None else (object, (), parts)


def _is_installed(name: str) -> bool:
    return name in sys.modules and name != "__main__" and not users_file(name)


def _source(name: str) -> bytes | None:
    """Workers import a module's file, which may differ from what this process holds."""
    file = users_file(name)
    return file.read_bytes() if file else None


def _parts(value: Any) -> Any:
    """What decides how this behaves, or None if `pickle` writes that anyway."""
    if isinstance(value, ModuleType):
        name = value.__name__
        return name if _is_installed(name) else (_source(name), _members(value, "__"))
    if isinstance(value, type):
        if _is_installed(value.__module__):
            return value.__module__, value.__qualname__
        return value.__qualname__, value.__bases__, _members(value, _CLASS_BOOKKEEPING + _LAZY_ANNOTATIONS)
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
    if isinstance(value, FunctionType):
        module = value.__globals__.get("__name__", "")
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        own = value.__code__, value.__defaults__, value.__kwdefaults__, vars(value), closure
        if _is_installed(module):  # A lambda or a factory's function is not known by its name alone.
            return module, own if "<" in value.__code__.co_qualname else value.__qualname__
        return own, _source(module), list(_used(value.__code__, value.__globals__))
    if isinstance(value, property | functools.cached_property):
        return value.fget if isinstance(value, property) else value.func
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if _is_installed(type(value).__module__) and not isinstance(value, functools.partial):
        return getattr(value, "__wrapped__", None)  # functools.cache, staticmethod, Numba
    return None


def _members(value: Any, ignored: str | tuple[str, ...]) -> dict[str, Any]:
    return {name: member for name, member in vars(value).items() if not name.startswith(ignored)}


def _used(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """The globals that this code names, and the modules that it imports."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for i, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "IMPORT_NAME") and step.argval in _REACH_ANYTHING:
            if not users_file(namespace.get("__name__", "")):
                raise TypeError(f"{code.co_name} uses {step.argval}")
            yield sys.modules[namespace["__name__"]]
        elif step.opname == "IMPORT_NAME":
            with suppress(ImportError):  # The two steps before hold its names and its level.
                yield __import__(step.argval, namespace, None, steps[i - 1].argval, steps[i - 2].argval)
    if {"__import__", "import_module"} & set(code.co_names):
        raise TypeError(f"{code.co_name} imports a module by a name that it computes")
    yield {name: namespace[name] for name in code.co_names if name in namespace}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _used(constant, namespace)
