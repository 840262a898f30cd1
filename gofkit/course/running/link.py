"""Calls between the tests' process and the student's. Plain data is copied, and the rest gets a handle.

Either end may ask while it waits for an answer, which is how a student's function calls a test's.
"""

import copy
import importlib
import inspect
import os
import socket
import threading
from collections.abc import Callable
from typing import Any

from gofkit.course.running import handles, plain
from gofkit.course.running.handles import Handle, Mirror
from gofkit.course.running.surroundings import Surroundings

MAX_MESSAGE_BYTES = 2**29


class Broken(BaseException):
    """The other process has gone, or sends nonsense. It is no `Exception`, which a test might expect."""


class Link:
    def __init__(self, connection: socket.socket, surroundings: Surroundings) -> None:
        self.connection, self.incoming = connection, connection.makefile("rb")
        self.surroundings = surroundings
        self.broken, self.process = False, os.getpid()
        self.turn = threading.RLock()
        self.lent: dict[int, Any] = {}  # our objects, by the number that the other end knows them by
        self.classes: dict[int, type] = {}  # ours that it may ask about, and that it need not hold
        self.borrowed: dict[int, Any] = {}  # our handles and mirrors, by their number at the other end
        self.numbers: dict[int, int] = {}  # those numbers, by the id of the handle
        self.operations: dict[str, Callable] = {
            "call": lambda function, /, *args, **kwargs: function(*args, **kwargs),
            "getattr": getattr,
            "setattr": setattr,
            "delattr": delattr,
            "special": _special,
            "simplify": plain.simplify,
            "deepcopy": copy.deepcopy,
            "describe": self._describe,
        }

    def attribute(self, handle: Handle, name: str) -> Any:
        return self.ask("getattr", handle, name)

    def special(self, handle: Handle, name: str, *args: Any) -> Any:
        return self.ask("special", handle, name, *args)

    def write_back(self, argument: Any, changed: Any) -> None:
        plain.overwrite(argument, changed)

    def ask(self, operation: str, /, *args: Any, **kwargs: Any) -> Any:
        """Have the other end do one of its `operations`. What it raises is raised here."""
        arguments = [*args, *kwargs.values()]
        with self.turn:
            self._send({"do": operation, "arguments": self.encode(arguments), "keywords": list(kwargs)})
            while "do" in (reply := self._receive()):
                self._answer(reply)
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

    def serve(self) -> None:
        while True:
            self._answer(self._receive())

    def _answer(self, request: dict) -> None:
        reply: dict[str, Any] = {}
        arguments, before = [], {}
        try:
            arguments = self.decode(request["arguments"])
            before = {i: self.encode(value) for i, value in enumerate(arguments) if plain.is_mutable(value)}
            count = len(arguments) - len(request["keywords"])
            keywords = dict(zip(request["keywords"], arguments[count:], strict=True))
            value = self.operations[request["do"]](*arguments[:count], **keywords)
            same = [i for i in before if arguments[i] is value]
            reply = {"same": same[0]} if same else {"value": self.encode(value)}
        except BaseException as error:
            reply = {"raised": True, "value": self.encode(error)}
        after = {i: self.encode(arguments[i]) for i in before}
        self._send(reply | {"changed": [[i, after[i]] for i in before if _differ(before[i], after[i])]})

    def _send(self, message: dict) -> None:
        if os.getpid() != self.process:  # a notebook forked, and its child has come back to us
            os._exit(0)
        try:
            self.connection.sendall(plain.to_line(message | {"news": self.surroundings.news()}))
        except OSError:
            self.broken = True
            raise Broken from None

    def _receive(self) -> dict:
        try:
            message = plain.from_line(self.incoming.readline(MAX_MESSAGE_BYTES))
            news = message["news"]
        except (OSError, ValueError, TypeError, KeyError, RecursionError):
            self.broken = True
            raise Broken from None
        self.surroundings.take(news)
        return message

    def encode(self, value: Any) -> Any:
        try:
            return plain.encode(value, self.refer)
        except RecursionError:  # a container that holds itself
            return self.refer(value)

    def decode(self, written: Any) -> Any:
        return plain.decode(written, self.resolve)

    def refer(self, value: Any) -> list:
        if id(value) in self.numbers:
            return ["yours", self.numbers[id(value)]]
        if isinstance(value, BaseException):
            return ["error", *map(self.encode, (type(value), value.args, vars(value)))]
        self.lent[id(value)] = value
        if isinstance(value, type):
            return self._refer_to_class(value)
        return ["handle", id(value), self._refer_to_class(type(value))]

    def _refer_to_class(self, kind: type) -> list:
        self.classes[id(kind)] = kind
        return ["class", id(kind), str(kind.__module__), kind.__name__]

    def _describe(self, number: int) -> dict[str, Any]:
        kind = self.classes[number]
        return handles.describe(kind) | {"bases": [self._refer_to_class(base) for base in kind.__bases__]}

    def resolve(self, form: str, *parts: Any) -> Any:
        if form == "yours":
            return self.lent[parts[0]]
        if form == "error":
            return _rebuild_error(*map(self.decode, parts))
        if form == "class":
            known = handles.loaded_class(*parts[1:])
            # Any other class of ours could be made to do harm by a test that calls it.
            if known and (plain.is_plain_type(known) or issubclass(known, BaseException)):
                return known
            return self._mirror(parts[0])
        if parts[0] not in self.borrowed:
            self._borrow(parts[0], object.__new__(self._mirror(parts[1][1])))
        return self.borrowed[parts[0]]

    def _mirror(self, number: int) -> Any:
        if number not in self.borrowed:
            description = self.ask("describe", number)
            bases = [self.resolve(*base) for base in description.pop("bases")]
            self._borrow(number, handles.mirror(self, bases, **description))
        return self.borrowed[number]

    def _borrow(self, number: int, stand_in: Handle | Mirror | type) -> None:
        self.borrowed[number], self.numbers[id(stand_in)] = stand_in, number


class LinkToTests(Link):
    """The student's end, which has nothing to hide and trusts what it is sent."""

    def attribute(self, handle: Handle, name: str) -> Any:
        if name != "__signature__" or not callable(handle):
            return super().attribute(handle, name)
        return inspect.Signature(  # SciPy's `curve_fit` and others count a function's parameters
            [inspect.Parameter(parameter, kind) for parameter, kind in self.ask("parameters", handle)]
        )

    def _refer_to_class(self, kind: type) -> list:
        self.lent[id(kind)] = kind
        return super()._refer_to_class(kind)

    def resolve(self, form: str, *parts: Any) -> Any:
        if form == "library":
            module = importlib.import_module(parts[0])
            return getattr(module, parts[1]) if parts[1] else module
        return super().resolve(form, *parts)


def failure(error: BaseException) -> dict[str, str]:
    """An exception as a step's reply."""
    try:
        message = str(error)[:1000]
    except Exception:  # a library's exception may lack what its `__str__` needs, once it has been copied
        message = ""
    return {"error": _builtin_base(type(error)).__name__, "message": message}


def _builtin_base(kind: type) -> Any:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")


def _special(value: Any, name: str, *args: Any) -> Any:
    if name not in handles.SPECIAL_METHODS:
        raise AttributeError(name)
    return bool(value) if name == "__bool__" else getattr(type(value), name)(value, *args)


def _rebuild_error(kind: type, args: tuple, attributes: dict) -> BaseException:
    """Without its own class's constructor, which may want other arguments."""
    builtin = _builtin_base(kind)
    if not issubclass(builtin, BaseException):
        raise TypeError(f"{kind} is no exception")
    error = builtin.__new__(kind, *args)
    builtin.__init__(error, *args)
    vars(error).update(attributes)
    return error


def _differ(before: Any, after: Any) -> bool:
    return before != after and str(before) != str(after)  # as text, NaN equals itself
