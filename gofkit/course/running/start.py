"""How the student's process and the tests' begin: in a working folder of their own, with nowhere to print."""

import functools
import gc
import importlib
import os
import resource
import shutil
import socket
from pathlib import Path


def start(program: str, sockets: list[int], files: str, caches: dict[str, str], disk: int) -> None:
    """Run `program`, which is kernel.py or examiner.py, with copies of the exercise's files and of caches."""
    gc.disable()  # until `end_imports`: a fifth of their time would go on seeking garbage
    resource.setrlimit(resource.RLIMIT_FSIZE, (disk, disk))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for source, target in caches.items():
        shutil.copytree(source, target)
    os.mkdir("student")
    os.chdir("student")
    if os.path.isdir(files):
        shutil.copytree(files, os.path.basename(files))
    main = importlib.import_module(f"{__package__}.{program}").main
    os.dup2(1, 2)  # errors so far explain a failure to start; later ones are discarded, like printed text
    main(Path(files), *(socket.socket(fileno=number) for number in sockets))


@functools.cache  # so that only the first call counts
def end_imports() -> None:
    """Collect garbage from here on, but seek none among what the first read-only cells have loaded."""
    gc.freeze()
    gc.enable()
