"""Calls between the tests' process and the student's. Plain data is copied, and the rest gets a handle.

Either end may ask while it waits for an answer, which is how a student's function calls a test's.
"""

import copy
import os
import socket
import sys
import threading
import types
from typing import Any

import numpy as np

from gofkit.course.running import plain
from gofkit.course.running.plain import SharedState, builtin_base

MAX_MESSAGE_BYTES = 2**29  # a quarter of the default limit on memory
# An operator gives a verdict or is shown a test's expected value, so an object could use it to pass any test.
OPERATORS = """eq ne lt le gt ge bool contains add sub mul matmul truediv floordiv mod pow and or xor lshift
rshift radd rsub rmul rmatmul rtruediv rfloordiv rmod rpow rand ror rxor rlshift rrshift"""
OTHER_METHODS = """call len iter next reversed getitem setitem delitem str repr format hash dir enter exit
array int float complex index abs neg pos invert round iadd isub imul itruediv imod ipow iand ior ixor"""
SPECIAL_METHODS = {f"__{name}__" for name in f"{OPERATORS} {OTHER_METHODS}".split()}
UNNAMED_BUILTINS = {("builtins", k.__name__): k for k in vars(types).values() if isinstance(k, type)}


class Broken(BaseException):
    """The other process has gone, or sends nonsense. It is no `Exception`, which a test might expect."""


class Link:
    def __init__(self, connection: socket.socket, shared: SharedState) -> None:
        self.connection, self.incoming, self.shared = connection, connection.makefile("rb"), shared
        self.broken, self.process = False, os.getpid()
        self.lock = threading.RLock()
        self.lent: dict = {}  # our objects that the other end may use, by their ids
        self.classes: dict = {}  # our classes that it may ask to have described, by their ids
        self.borrowed: dict = {}  # our handles, by the ids of their objects at the other end
        self.remote_ids: dict = {}  # the reverse: those ids, by the ids of the handles
        self.operations: dict = {
            "call": lambda function, /, *args, **kwargs: function(*args, **kwargs),
            "getattr": getattr,
            "setattr": setattr,
            "delattr": delattr,
            "special": _special,
            "simplify": plain.simplify,
            "deepcopy": copy.deepcopy,
            "describe": self._describe,
        }

    def attribute(self, handle: "Handle", name: str) -> Any:
        return self.ask("getattr", handle, name)

    def special(self, handle: "Handle", name: str, *args: Any) -> Any:
        return self.ask("special", handle, name, *args)

    def write_back(self, argument: Any, changed: Any) -> None:
        plain.overwrite(argument, changed)

    def ask(self, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        """Have the other end do one of its `operations`. What it raises is raised here."""
        arguments = [*args, *kwargs.values()]
        with self.lock:
            self._send(do=operation, arguments=self.encode(arguments), keywords=list(kwargs))
            while "do" in (reply := self.receive()):
                self.answer(**reply)
            try:
                for place, changed in reply["changed"]:
                    if plain.is_mutable(arguments[place]):
                        self.write_back(arguments[place], self.decode(changed))
                value = arguments[reply["same"]] if "same" in reply else self.decode(reply["value"])
            except Exception as error:
                raise TypeError(f"the result could not be read: {error!r}") from None
        if "raised" in reply:
            raise value
        return value

    def answer(self, do: str, arguments: list, keywords: list) -> None:
        """Reply with the result or the exception, and with each argument that the operation changed."""
        before = {}
        try:
            arguments = self.decode(arguments)
            before = {i: self.encode(value) for i, value in enumerate(arguments) if plain.is_mutable(value)}
            count = len(arguments) - len(keywords)
            named = dict(zip(keywords, arguments[count:], strict=True))
            value = self.operations[do](*arguments[:count], **named)
            same = [i for i in before if arguments[i] is value]
            reply = {"same": same[0]} if same else {"value": self.encode(value)}
        except BaseException as error:
            reply = {"raised": True, "value": self.encode(error)}
        after = {i: self.encode(arguments[i]) for i in before}
        # Unequal values are compared again as text, where NaN equals itself.
        changed = [(i, new) for i, new in after.items() if new != before[i] and str(new) != str(before[i])]
        self._send(changed=changed, **reply)

    def _send(self, **message: Any) -> None:
        if os.getpid() != self.process:  # a notebook forked, and its child has come back here
            os._exit(0)
        try:
            self.connection.sendall(plain.to_line(message | {"shared": self.shared.changes()}))
        except OSError:
            self.broken = True
            raise Broken from None

    def receive(self) -> dict:
        try:
            message = plain.from_line(self.incoming.readline(MAX_MESSAGE_BYTES))
            changes = message.pop("shared")
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            self.broken = True
            raise Broken from None
        self.shared.apply(**changes)
        return message

    def encode(self, value: Any) -> Any:
        try:
            return plain.encode(value, self.refer)
        except RecursionError:  # a container that holds itself
            return self.refer(value)

    def decode(self, written: Any) -> Any:
        return plain.decode(written, self.resolve)

    def refer(self, value: Any) -> list:
        """How a value that is not plain data is written."""
        if id(value) in self.remote_ids:
            return ["yours", self.remote_ids[id(value)]]
        if isinstance(value, BaseException):
            return ["error", self.encode([type(value), value.args, vars(value)])]
        self.lent[id(value)] = value
        if isinstance(value, type):
            return self._refer_to_class(value)
        return ["handle", id(value), self._refer_to_class(type(value))]

    def _refer_to_class(self, kind: type) -> list:
        self.classes[id(kind)] = kind
        return ["class", id(kind), str(kind.__module__), kind.__name__]

    def resolve(self, form: str, key: Any, *details: Any) -> Any:
        """The reverse of `refer`."""
        if form == "yours":
            return self.lent[key]
        if form == "error":
            return _rebuild_error(*self.decode(key))
        if form == "class":
            known = _loaded_class(*details)
            # Any other class of ours could be made to do harm by a test that calls it.
            if known and (plain.is_plain_type(known) or issubclass(known, BaseException)):
                return known
        return self._stand_in(key, details[0][1] if form == "handle" else None)

    def _stand_in(self, remote_id: int, class_id: int | None = None) -> Any:
        """The handle of an object of the given class or, without one, the stand-in for a class."""
        if remote_id not in self.borrowed:
            if class_id:
                made = object.__new__(self._stand_in(class_id))
            else:
                made = self._remote_class(*self.ask("describe", remote_id))
            self.borrowed[remote_id], self.remote_ids[id(made)] = made, remote_id
        return self.borrowed[remote_id]

    def _describe(self, class_id: int) -> list:
        """The arguments of `_remote_class`."""
        kind = self.classes[class_id]
        defined = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
        return [
            list(map(self._refer_to_class, kind.__bases__)),
            [(str(base.__module__), base.__name__) for base in kind.__mro__],
            [name for name in SPECIAL_METHODS if defined.get(name) is not None],
            kind.__doc__ if isinstance(kind.__doc__, str) else None,
        ]

    def _remote_class(self, bases: list, ancestors: list, methods: list, doc: str | None) -> type:
        name, bases = ancestors[0][1], [self.resolve(*base) for base in bases]
        if errors := tuple(base for base in bases if issubclass(base, BaseException)):
            return type(name, errors, {})  # `except` takes only a real exception class
        members = {name: _forward(self, name) for name in SPECIAL_METHODS & {*methods, "__bool__", "__eq__"}}
        members |= {"_link": self, "_ancestors": ancestors, "__doc__": doc, "__module__": "__main__"}
        return RemoteClass(name, tuple(b for b in bases if type(b) is RemoteClass) or (Handle,), members)


class RemoteClass(type):
    """Stands for a class of the other process. Handles are its instances, so `type` and `isinstance` work.

    Its `_ancestors` are the module and name of that class, and then of each base.
    """

    def __call__(cls, /, *args: Any, **kwargs: Any) -> Any:
        return cls._link.ask("call", cls, *args, **kwargs)

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("__array"):
            raise AttributeError(name)
        return cls._link.ask("getattr", cls, name)

    def __setattr__(cls, name: str, value: object) -> None:
        cls._link.ask("setattr", cls, name, value)

    def __eq__(cls, other: object) -> bool:
        return other is cls or (other is not None and other is _loaded_class(*cls._ancestors[0]))

    __hash__ = type.__hash__


class Handle:
    """Stands for an object that stays in the other process."""

    _link: Link
    _ancestors: list

    def __getattribute__(self, name: str) -> Any:
        kind = type(self)
        if name == "__class__":  # `isinstance` asks this, when it is given a library's class
            known = (_loaded_class(*ancestor) for ancestor in kind._ancestors)
            return next((k for k in known if k and k is not object and k.__module__ != "abc"), kind)
        if name.startswith("__array"):  # NumPy would take `__array_interface__` for an address in memory
            return object.__getattribute__(self, name)
        if name == "__deepcopy__":
            return lambda memo: kind._link.ask("deepcopy", self)
        return kind._link.attribute(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        type(self)._link.ask("setattr", self, name, value)

    def __delattr__(self, name: str) -> None:
        type(self)._link.ask("delattr", self, name)


def _forward(link: Link, name: str) -> Any:
    """A special method for a handle, which calls that of its object."""

    def method(handle: Handle, /, *args: Any, **kwargs: Any) -> Any:
        if name == "__array__":
            return np.array(link.ask("simplify", handle), *args[:1])
        if name == "__call__":
            return link.ask("call", handle, *args, **kwargs)
        if name == "__exit__":
            args = (*args[:2], None)  # a traceback leads to every variable of its process
        return link.special(handle, name, *args)

    return method


def _special(value: Any, name: str, *args: Any) -> Any:
    if name not in SPECIAL_METHODS:
        raise AttributeError(name)
    return bool(value) if name == "__bool__" else getattr(type(value), name)(value, *args)


def _loaded_class(module: str, name: str) -> type | None:
    """A library's class, if this process has imported it. Looking runs no code."""
    found = vars(sys.modules[module]).get(name) if module in sys.modules and module != "__main__" else None
    return found if isinstance(found, type) else UNNAMED_BUILTINS.get((module, name))


def _rebuild_error(kind: type, args: tuple, attributes: dict) -> BaseException:
    """Without its own class's constructor, which may want other arguments."""
    builtin: Any = builtin_base(kind)
    if not issubclass(builtin, BaseException):
        raise TypeError(f"{kind} is no exception")
    error = builtin.__new__(kind, *args)
    builtin.__init__(error, *args)
    vars(error).update(attributes)
    return error


def failure(error: BaseException) -> dict[str, str]:
    """An exception as a step's reply. The kernel notes the line of the notebook that raised it."""
    try:
        message = str(error)[:1000]
    except Exception:  # a library's exception may lack what its `__str__` needs, once it has been copied
        message = ""
    line = str(vars(error).get("notebook_line", ""))[:1000]
    return {"error": builtin_base(type(error)).__name__, "message": message, "line": line}
