"""What the two processes would share if they were one: the working folder, printed text and warnings."""

import builtins
import io
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path

MAX_PRINTED, MAX_WARNINGS = 10**6, 100  # in one call: more than a test reads, and little enough to send
MAX_PLOTS = 8  # for the marker, the last ones: drawing one takes about a tenth of a short notebook's time
MAX_FILE_BYTES = 10 * 2**20  # a larger file is not shared, since sending takes several times its size


def builtin_base(kind: type) -> type:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")


class SharedState(io.TextIOBase):
    """The student's process prints to this. Text and warnings are kept only during a test."""

    encoding = "utf-8"

    def __init__(self, exercise_folder: str) -> None:
        self.root = Path.cwd()
        self.unshared = self.root / exercise_folder  # each process has its own copy
        self.in_test = False
        self.printed = io.StringIO()
        self.warned: list = []
        self.seen = self._files(self.root)

    def write(self, text: str) -> int:
        if self.in_test and self.printed.tell() < MAX_PRINTED:
            self.printed.write(text)
        return len(text)

    def fileno(self) -> int:
        return 1

    def warn(self, message: object, category: type, *where: object) -> None:
        if self.in_test and len(self.warned) < MAX_WARNINGS:
            self.warned.append((str(message), builtin_base(category).__name__))

    def changes(self) -> dict:
        """What has happened here since the last message. A deleted file's content is None."""
        now, files = self._files(self.root), {}
        for path, _ in now.items() ^ self.seen.items():
            with suppress(OSError):
                content = Path(path).read_bytes().hex() if path in now else None
                files[os.path.relpath(path, self.root)] = content
        changes = {"files": files, "printed": self.printed.getvalue(), "warned": self.warned}
        self.seen, self.printed, self.warned = now, io.StringIO(), []
        return changes

    def apply(self, files: dict, printed: str, warned: list) -> None:
        """Make the other process's changes here."""
        for name, content in files.items():
            path = Path(os.path.normpath(self.root / name))
            if path.is_relative_to(self.root) and not path.is_relative_to(self.unshared):
                with suppress(OSError):
                    if content is None:
                        path.unlink()
                    else:
                        path.parent.mkdir(parents=True, exist_ok=True)
                        path.write_bytes(bytes.fromhex(content))
        if files:
            self.seen = self._files(self.root)
        if printed:
            sys.stdout.write(printed)
        for message, category in warned:
            warnings.warn(message, getattr(builtins, category), stacklevel=1)

    def _files(self, folder: str | Path) -> dict:
        """The date and size of each shared file, by its path."""
        found = {}
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False) and entry.stat().st_size <= MAX_FILE_BYTES:
                    found[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
                elif entry.is_dir(follow_symlinks=False) and entry.path != str(self.unshared):
                    found |= self._files(entry.path)
        return found
