"""The student's process. It runs the cells that the examiner sends, and never holds a hidden test.

It is IPython without Jupyter around it: magics work, and there is no port to open or figure to render.
"""

import contextlib
import importlib
import inspect
import pkgutil
import socket
import sys
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from gofkit.course.checks import Tracer
from gofkit.course.running.link import LinkToTests, failure
from gofkit.course.running.namespace import fingerprint
from gofkit.course.running.start import end_imports
from gofkit.course.running.surroundings import Surroundings


class Shell(InteractiveShell):
    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "agg"

    def showtraceback(self, *args: object, **kwargs: object) -> None:
        pass

    def _tee(self, channel: str) -> Any:
        return contextlib.nullcontext()  # or IPython would keep all that is printed


class Kernel:
    def __init__(self, surroundings: Surroundings) -> None:
        self.shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
        self.names = self.shell.user_ns
        self.surroundings = surroundings
        self.modules: dict[str, ModuleType] = {}  # as the read-only cells imported them
        self.test = contextlib.ExitStack()

    def run_cell(self, source: str, is_given: bool) -> dict[str, str]:
        if not is_given:
            end_imports()
        before = dict(self.names)
        result = self.shell.run_cell(source)
        if is_given:
            new = {name: value for name, value in self.names.items() if before.get(name) is not value}
            self.modules |= {name: value for name, value in new.items() if isinstance(value, ModuleType)}
        _close_figures()
        error = result.error_before_exec or result.error_in_exec
        return {} if error is None else failure(error)

    def begin_test(self, data: dict[str, str]) -> None:
        """Functions under test see the data and modules as handed out, whatever has become of them since."""
        lent = {name: eval(source, {"np": np}) for name, source in data.items()} | self.modules
        self.test.callback(self.names.update, {name: self.names[name] for name in lent if name in self.names})
        self.test.callback(_close_figures)
        self.test.callback(setattr, self.surroundings, "listening", False)
        self.test.enter_context(warnings.catch_warnings(action="always"))
        warnings.showwarning = self.surroundings.warn  # type: ignore[assignment]
        self.surroundings.listening = True
        self.names.update(lent)

    def operations(self) -> dict[str, Any]:
        return {
            "run_cell": self.run_cell,
            "begin_test": self.begin_test,
            "end_test": self.test.close,
            "define": lambda source: exec(source, self.names),
            "get": self.names.__getitem__,
            "set": self.names.__setitem__,
            "delete": self.names.__delitem__,
            "names": lambda: list(self.names),
            "fingerprint": lambda name: fingerprint(self.names.get(name)),
            "import": lambda name, items: __import__(name, fromlist=items),
            "seed": lambda module, *args, **kwargs: importlib.import_module(module).seed(*args, **kwargs),
            "resolve_name": pkgutil.resolve_name,
            "getsource": inspect.getsource,
            "trace": Tracer,
        }


def _close_figures() -> None:
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


def main(files: Path, examiner: socket.socket) -> None:
    surroundings = Surroundings(files.name)
    link = LinkToTests(examiner, surroundings)
    link.operations |= Kernel(surroundings).operations()
    sys.path.insert(0, "")
    sys.stdout = surroundings
    link.serve()
