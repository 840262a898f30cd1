"""The program inside the sandbox. It runs one cell for each line of JSON that it reads, and answers in kind.

It is IPython without a kernel around it: magics work, and there is no socket to open or figure to render.
"""

import contextlib
import json
import numbers
import os
import resource
import shutil
import sys
from types import ModuleType
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class Shell(InteractiveShell):
    def enable_matplotlib(self, gui: object = None) -> tuple[None, str]:
        return None, "agg"

    def showtraceback(self, *args: object, **kwargs: object) -> None:
        pass

    def _tee(self, channel: str) -> Any:
        return contextlib.nullcontext()  # or IPython would keep all that is printed


def run(shell: Shell, step: dict[str, Any], modules: dict[str, ModuleType]) -> dict[str, Any]:
    namespace = shell.user_ns
    # A test sees the data and modules as they were handed out, whatever the student has done to them since.
    lent = {name: eval(source, {"np": np}) for name, source in step["values"].items()}
    lent |= modules if step["role"] == "test" else {}
    displaced = {name: namespace[name] for name in lent if name in namespace}
    before = dict(namespace)
    namespace.update(lent)
    result = shell.run_cell(step["source"])
    for name in lent:
        namespace.pop(name, None)
    namespace.update(displaced)
    if step["role"] == "given":
        modules |= {
            k: v for k, v in namespace.items() if isinstance(v, ModuleType) and before.get(k) is not v
        }
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")

    error = result.error_before_exec or result.error_in_exec
    if error is not None:
        builtin = next(kind for kind in type(error).__mro__ if kind.__module__ == "builtins")
        return {"error": builtin.__name__, "message": str(error)[:1000]}
    value = result.result
    if step["role"] == "test" and isinstance(value, numbers.Real) and not isinstance(value, bool):
        return {"credit": float(value), "message": getattr(value, "hint", "")}
    return {}


def main() -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1)
    setup = json.loads(requests.readline())
    for source, target in setup["copy"].items():
        shutil.copytree(source, target)
    resource.setrlimit(resource.RLIMIT_FSIZE, (setup["disk"], setup["disk"]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    shell = Shell.instance(config=Config(HistoryManager={"enabled": False}))
    sys.path.insert(0, "")
    for stream in range(3):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    replies.write("{}\n")

    modules: dict[str, ModuleType] = {}
    process = os.getpid()
    for line in requests:
        reply = run(shell, json.loads(line), modules)
        if os.getpid() != process:  # the cell forked
            os._exit(0)
        replies.write(json.dumps(reply) + "\n")


if __name__ == "__main__":
    main()
