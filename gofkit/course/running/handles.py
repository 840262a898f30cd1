"""Stand-ins for the objects and classes that stay in the other process."""

import sys
import types
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from gofkit.course.running.link import Link

_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
# These give a verdict, or are shown a test's expected value, so an object could use them to vouch for itself.
OPERATORS = {
    *(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge", "bool", "contains")),
    *(f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r")),
}
SPECIAL_METHODS = OPERATORS | {
    *(f"__i{name}__" for name in _ARITHMETIC),
    *(f"__{name}__" for name in ("call", "len", "iter", "next", "reversed", "getitem", "setitem", "delitem")),
    *(f"__{name}__" for name in ("str", "repr", "format", "hash", "dir", "enter", "exit", "array")),
    *(f"__{name}__" for name in ("int", "float", "complex", "index", "abs", "neg", "pos", "invert", "round")),
}

UNNAMED_BUILTINS = {("builtins", k.__name__): k for k in vars(types).values() if isinstance(k, type)}


def loaded_class(module: str, name: str) -> type | None:
    """A library's class, if this process has imported it. Looking runs no code."""
    found = vars(sys.modules[module]).get(name) if module in sys.modules and module != "__main__" else None
    return found if isinstance(found, type) else UNNAMED_BUILTINS.get((module, name))


class Mirror(type):
    """A class of the other process. Its handles are its instances, so `type` and `isinstance` work."""

    _link: "Link"
    _ancestors: list[tuple[str, str]]  # the module and name of the class itself, and of each base

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return cls._link.ask("call", cls, *args, **kwargs)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__array"):
            raise AttributeError(name)
        return cls._link.ask("getattr", cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        cls._link.ask("setattr", cls, name, value)

    def __eq__(cls, other: object) -> bool:
        return other is cls or (other is not None and other is loaded_class(*cls._ancestors[0]))

    __hash__ = type.__hash__


class Handle:
    def __getattribute__(self, name: str) -> Any:
        mirror: Any = type(self)
        if name == "__class__":  # `isinstance` asks this, when it is given a library's class
            known = (loaded_class(*ancestor) for ancestor in mirror._ancestors)
            return next((k for k in known if k and k is not object and k.__module__ != "abc"), mirror)
        if name.startswith("__array"):  # NumPy would take `__array_interface__` for an address in memory
            return object.__getattribute__(self, name)
        return mirror._link.attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        _link(self).ask("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        _link(self).ask("delattr", self, name)

    def __deepcopy__(self, memo: dict) -> Any:
        return _link(self).ask("deepcopy", self)


def _link(handle: Any) -> "Link":
    return type(handle)._link


def _forwarder(name: str) -> Any:
    def forward(self: Handle, /, *args: Any, **kwargs: Any) -> Any:
        if name == "__array__":
            return np.array(_link(self).ask("simplify", self), *args[:1])
        if name == "__call__":
            return _link(self).ask("call", self, *args, **kwargs)
        if name == "__exit__":
            args = (*args[:2], None)  # a traceback leads to every variable of its process
        return _link(self).special(self, name, *args)

    return forward


def describe(kind: type) -> dict[str, Any]:
    """What `mirror` needs to know of a class."""
    defined = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {
        "ancestors": [(str(base.__module__), base.__name__) for base in kind.__mro__],
        "methods": [name for name in SPECIAL_METHODS if defined.get(name) is not None],
        "doc": kind.__doc__ if isinstance(kind.__doc__, str) else None,
    }


def mirror(link: "Link", bases: list[type], ancestors: list, methods: list[str], doc: str | None) -> type:
    name = ancestors[0][1]
    if errors := tuple(base for base in bases if issubclass(base, BaseException)):
        return type(name, errors, {})  # `except` takes only a real exception class
    members = {method: _forwarder(method) for method in SPECIAL_METHODS & {*methods, "__bool__", "__eq__"}}
    members |= {"_link": link, "_ancestors": ancestors, "__doc__": doc, "__module__": "__main__"}
    return Mirror(name, tuple(base for base in bases if type(base) is Mirror) or (Handle,), members)
