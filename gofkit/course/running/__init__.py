"""Running a notebook apart from its tests, so that the student's code can neither read nor forge them.

    sandbox ──steps──► examiner ◄──link──► kernel
    (the grader)       (the tests)         (the student's cells)

`sandbox` starts the other two in `isolation`, and enforces the limits. The examiner fetches the student's
values over the `link`, as copies of `plain` data or as handles. Both processes begin in `start`, below.
"""

import functools
import gc
import importlib
import os
import shutil
import socket
from pathlib import Path


def start(program: str, sockets: list[int], folders: dict[str, str], files: str, disk: int) -> None:
    """Run kernel.py or examiner.py in a new working folder, after copying `folders` to their targets."""
    import resource  # here, because Windows has none and must reach the message that says to use WSL

    gc.disable()  # until `end_imports`, since collecting garbage takes a fifth of the imports' time
    resource.setrlimit(resource.RLIMIT_FSIZE, (disk, disk))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.mkdir("student")
    os.chdir("student")
    for source in filter(os.path.isdir, folders):
        shutil.copytree(source, folders[source])
    main = importlib.import_module(f"{__name__}.{program}").main
    os.dup2(1, 2)  # errors so far explain a failure to start; later ones are discarded, like printed text
    main(Path(files), *(socket.socket(fileno=number) for number in sockets))


@functools.cache  # so that only the first call counts
def end_imports() -> None:
    """Collect garbage from here on, except among what the first read-only cells have loaded."""
    gc.freeze()
    gc.enable()
