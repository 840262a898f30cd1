"""What two processes would share if they were one: the working folder, printed text and warnings."""

import base64
import builtins
import contextlib
import io
import os
import sys
import warnings
from pathlib import Path
from typing import Any

MAX_PRINTED, MAX_WARNINGS = 10**6, 100  # for one call
MAX_FILE_BYTES = 10 * 2**20  # a larger file stays where it is, since a copy takes several times its size


class Surroundings(io.TextIOBase):
    """The student's process prints to this, and keeps what it printed only while a test is `listening`."""

    encoding = "utf-8"

    def __init__(self, exercise_folder: str) -> None:
        self.root, self.exercise_folder = os.getcwd(), exercise_folder
        self.listening = False
        self.printed = io.StringIO()
        self.warned: list[tuple[str, str]] = []
        self.seen = self._files()

    def write(self, text: str) -> int:
        if self.listening and self.printed.tell() < MAX_PRINTED:
            self.printed.write(text)
        return len(text)

    def fileno(self) -> int:
        return 1

    def warn(self, message: object, category: type, *where: object) -> None:
        if self.listening and len(self.warned) < MAX_WARNINGS:
            builtin = next(kind for kind in category.__mro__ if kind.__module__ == "builtins")
            self.warned.append((str(message), builtin.__name__))

    def news(self) -> dict[str, Any]:
        """What has happened here since the last message."""
        now, files = self._files(), {}
        for name in now.keys() | self.seen.keys():
            if now.get(name) != self.seen.get(name):
                with contextlib.suppress(OSError):
                    path = Path(self.root, name)
                    files[name] = base64.b64encode(path.read_bytes()).decode() if name in now else None
        news = {"files": files, "printed": self.printed.getvalue(), "warned": self.warned}
        self.seen, self.printed, self.warned = now, io.StringIO(), []
        return news

    def take(self, news: dict[str, Any]) -> None:
        """Make the same happen here. Each process keeps its own copy of the exercise's files."""
        for name, content in news["files"].items():
            path = Path(os.path.normpath(Path(self.root, name)))
            if path.is_relative_to(self.root) and not path.is_relative_to(self._own_copy()):
                with contextlib.suppress(OSError):
                    if content is None:
                        path.unlink()
                    else:
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(base64.b64decode(content))
        if news["files"]:
            self.seen = self._files()
        if news["printed"]:
            sys.stdout.write(news["printed"])
        for message, category in news["warned"]:
            warnings.warn(message, getattr(builtins, category), stacklevel=1)

    def _own_copy(self) -> str:
        return os.path.join(self.root, self.exercise_folder)

    def _files(self) -> dict[str, tuple[int, int]]:
        found, folders, own_copy = {}, [self.root], self._own_copy()
        while folders:
            with contextlib.suppress(OSError), os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        status = entry.stat()
                        if status.st_size <= MAX_FILE_BYTES:
                            found[entry.path[len(self.root) + 1 :]] = status.st_mtime_ns, status.st_size
                    elif entry.is_dir(follow_symlinks=False) and entry.path != own_copy:
                        folders.append(entry.path)
        return found
