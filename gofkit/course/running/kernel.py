"""The student's process. It runs the cells that the examiner sends, and never holds a hidden test.

It is IPython without Jupyter around it: magics work, and there is no port to open.
"""

import contextlib
import importlib
import inspect
import io
import pkgutil
import re
import socket
import sys
import traceback
import warnings
from collections import deque
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from gofkit.course.checks import Tracer
from gofkit.course.running import end_imports, plain
from gofkit.course.running.link import Handle, Link, failure
from gofkit.course.running.plain import MAX_PLOTS, SharedState


class Shell(InteractiveShell):
    def __init__(self, **options: Any) -> None:
        super().__init__(config=Config(HistoryManager={"enabled": False}), **options)

    def enable_matplotlib(self, gui: object = None) -> tuple:
        return None, "agg"

    def showtraceback(self, *args: object, **kwargs: object) -> None:
        pass

    def _tee(self, channel: str) -> Any:
        return contextlib.nullcontext()  # or IPython would keep all that is printed


class LinkToTests(Link):
    """The student's end, which has nothing to hide and trusts what it is sent."""

    def attribute(self, handle: Handle, name: str) -> Any:
        if name == "__signature__" and callable(handle):  # `curve_fit` counts a function's parameters
            return inspect.Signature([inspect.Parameter(*pair) for pair in self.ask("parameters", handle)])
        return super().attribute(handle, name)

    def refer(self, value: Any) -> list:
        return super().refer(_with_line(value) if issubclass(type(value), BaseException) else value)

    def _refer_to_class(self, kind: type) -> list:
        self.lent[id(kind)] = kind
        return super()._refer_to_class(kind)

    def resolve(self, form: str, key: Any, *details: Any) -> Any:
        if form != "library":
            return super().resolve(form, key, *details)
        module = importlib.import_module(key)
        return getattr(module, details[0]) if details[0] else module


def _with_line(error: BaseException) -> BaseException:
    """Note on an exception the last line of the notebook that it passed through."""
    lines = [f.line for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith("<ipython")]
    vars(error)["notebook_line"] = lines[-1] if lines else getattr(error, "text", "")  # as SyntaxError has
    return error


class Kernel:
    def __init__(self, shared: SharedState) -> None:
        self.shell, self.shared = Shell.instance(), shared
        self.names = self.shell.user_ns
        self.modules: dict = {}  # as the read-only cells imported them
        self.figures: deque = deque(maxlen=MAX_PLOTS)
        self.test = contextlib.ExitStack()

    def run_cell(self, source: str, is_given: bool) -> dict:
        if not is_given:
            end_imports()
        before = dict(self.names)
        result = self.shell.run_cell(source)
        for name, value in self.names.items():
            if is_given and isinstance(value, ModuleType) and before.get(name) is not value:
                self.modules[name] = value
        self.show()
        error = result.error_before_exec or result.error_in_exec
        return {} if error is None else failure(_with_line(error))

    def show(self) -> None:
        """Replaces `plt.show`. Outside a test it closes the figures, as Jupyter does, and keeps them."""
        pyplot: Any = sys.modules.get("matplotlib.pyplot")
        if pyplot and not self.shared.in_test:
            pyplot.show = lambda *args, **kwargs: self.show()
            self.figures += (figure for figure in map(pyplot.figure, pyplot.get_fignums()) if figure.axes)
            pyplot.close("all")

    def results(self, names: list[str]) -> dict:
        """As text, those of the variables whose values fit in a line. Long decimals get five digits."""
        found = {}
        for name in names:
            with contextlib.suppress(Exception), np.printoptions(legacy="1.25", linewidth=1000):
                text = re.sub(r"\d+\.\d{6,}", lambda long: f"{float(long[0]):.5g}", repr(self.names[name]))
                if re.fullmatch(r"[^<\n]{1,120}", text):  # "<" starts the repr of an object with no value
                    found[name] = text
        return found

    def plots(self) -> list[bytes]:
        """The figures as PNG files. They are drawn after the last test, so that this can cost no mark."""
        images = []
        for figure in self.figures:
            with contextlib.suppress(Exception), io.BytesIO() as image:
                figure.savefig(image, format="png", dpi=80)
                images.append(image.getvalue())
        return images

    def begin_test(self, data: dict) -> None:
        """Functions under test see the data and modules as handed out, whatever has become of them since."""
        lent = {name: eval(source, {"np": np}) for name, source in data.items()} | self.modules
        self.test.callback(self.names.update, {name: self.names[name] for name in lent if name in self.names})
        self.test.callback(self.show)
        self.test.callback(setattr, self.shared, "in_test", False)
        self.test.enter_context(warnings.catch_warnings(action="always"))
        warnings.showwarning = self.shared.warn  # type: ignore[assignment]
        self.shared.in_test = True
        self.names.update(lent)


def main(files: Path, examiner: socket.socket) -> None:
    shared = SharedState(files.name)
    link, kernel = LinkToTests(examiner, shared), Kernel(shared)
    names = kernel.names
    link.operations |= {
        "run_cell": kernel.run_cell,
        "begin_test": kernel.begin_test,
        "end_test": kernel.test.close,
        "results": kernel.results,
        "plots": kernel.plots,
        "define": lambda source: exec(source, names),
        "get": names.__getitem__,
        "set": names.__setitem__,
        "delete": names.__delitem__,
        "names": lambda: list(names),
        "fingerprint": lambda name: plain.fingerprint(names.get(name)),
        "import": __import__,
        "seed": lambda module, *args, **kwargs: module.seed(*args, **kwargs),
        "resolve_name": pkgutil.resolve_name,
        "getsource": inspect.getsource,
        "trace": Tracer,
    }
    sys.path.insert(0, "")
    sys.stdout = shared
    while True:
        link.answer(**link.receive())
