"""Run a notebook's cells in a process of their own, under limits on time, memory and output."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from gofkit.course import isolation

TIMED_OUT, OUT_OF_MEMORY, CRASHED = "timed out", "out of memory", "crashed"
MAX_PROCESSES = 64
CELLS_WORTH = 10  # a whole notebook may take as long as this many cells
Step = dict[str, Any]  # what runner.py reads
Reply = dict[str, Any]  # what it answers, or {"stopped": why}


@dataclass
class Sandbox:
    timeout: float = 30  # seconds for a cell
    memory: int = 2048  # megabytes, for all of a notebook's processes together
    isolated: bool = True
    private: Sequence[Path] = ()
    cancelled: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        if os.name != "posix":
            raise ValueError("grading needs Linux or macOS: on Windows, run it in WSL")
        if self.isolated and (reason := isolation.why_unavailable()):
            raise ValueError(
                f"students' code cannot be isolated: {reason}. With --no-isolation it runs anyway, "
                "and can read, change or send any of your files"
            )

    def run(self, steps: list[Step], files: Path | None = None, *, trusted: bool = False) -> list[Reply]:
        """A reply for each step. If a cell has to be stopped, the notebook starts again without it.

        A trusted run fills the caches of compiled code and fonts, which the others can only read.
        """
        replies: list[Reply] = [{"stopped": TIMED_OUT} for _ in steps]
        remaining = list(range(len(steps)))
        allowance = CELLS_WORTH * self.timeout
        while allowance > 0:
            with self._start(files, trusted) as session:
                for index in remaining:
                    started = time.monotonic()
                    replies[index] = session.ask(steps[index], min(self.timeout, allowance))
                    allowance -= time.monotonic() - started
                    if "stopped" in replies[index]:
                        remaining.remove(index)
                        break
                else:
                    break
        return replies

    @contextlib.contextmanager
    def _start(self, files: Path | None, trusted: bool) -> Iterator["Session"]:
        cache = platformdirs.user_cache_path("gofkit", ensure_exists=True) / "grading"
        for name in ("numba", "matplotlib"):
            (cache / name).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as errors:
            command, folder = [], home
            copy = {str(files.resolve()): files.name} if files and files.is_dir() else {}
            if self.isolated:
                command = isolation.bubblewrap(self.private)
                command += ["--bind" if trusted else "--ro-bind", str(cache), "/cache"]
                command += [word for source in copy for word in ("--ro-bind", source, "/files")]
                command += isolation.SEAL
                folder, cache = isolation.HOME, Path("/cache")
                copy = {"/files": files.name} if files and copy else {}
            # Numba and Matplotlib use only a cache that they can write to, so students get copies.
            copy |= {} if trusted else {f"{cache}/{name}": f".{name}" for name in ("numba", "matplotlib")}
            process = subprocess.Popen(
                [*command, sys.executable, "-m", "gofkit.course.runner"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=home,
                env=_environment(folder, cache, trusted),
                start_new_session=True,
            )
            with contextlib.closing(Session(process, self)) as session:
                if session.ask({"copy": copy, "disk": isolation.DISK}, 300):
                    errors.seek(0)
                    cause = errors.read()[-300:] or session.verdict
                    raise OSError(f"Python did not start in the sandbox: {cause}")
                yield session


def _environment(home: str, cache: Path, trusted: bool) -> dict[str, str]:
    caches = f"{cache}/" if trusted else f"{home}/."
    return {
        "HOME": home,
        "USER": "student",
        "LANG": "C.UTF-8",
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
        "PYTHONPATH": os.pathsep.join(
            dict.fromkeys([str(isolation.PACKAGE.parent), *isolation.library_folders()])
        ),
        "PYTHONPYCACHEPREFIX": f"{cache}/python",
        "PYTHONHASHSEED": "0",
        "NUMBA_CACHE_DIR": caches + "numba",
        "MPLCONFIGDIR": caches + "matplotlib",
        "MPLBACKEND": "agg",
        "NBGRADER_EXECUTION": "autograde",
        **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
    }


class Session:
    """One runner, and a thread that kills it when it passes a limit."""

    def __init__(self, process: subprocess.Popen, sandbox: Sandbox) -> None:
        self.process, self.sandbox = process, sandbox
        self.deadline = float("inf")
        self.verdict = ""
        self.closing = threading.Event()
        self.watcher = threading.Thread(target=self._watch)
        self.watcher.start()

    def ask(self, request: Step, seconds: float) -> Reply:
        assert self.process.stdin and self.process.stdout
        self.deadline = time.monotonic() + seconds
        try:
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
            reply = dict(json.loads(self.process.stdout.readline(20_000)))
        except (OSError, ValueError, TypeError, RecursionError):
            reply = {"stopped": CRASHED}
        if self.sandbox.cancelled.is_set():
            raise KeyboardInterrupt
        self._enforce()  # now, or the next cell would take the blame
        if self.verdict or "stopped" in reply:
            return {"stopped": self.verdict or CRASHED}
        return {"stopped": OUT_OF_MEMORY} if reply.get("error") == "MemoryError" else reply

    def close(self) -> None:
        self.closing.set()
        self.watcher.join()
        self._kill()
        with contextlib.suppress(BrokenPipeError), self.process:  # closes the pipes, and waits
            pass

    def _watch(self) -> None:
        while not self.closing.wait(0.1):
            self._enforce()

    def _enforce(self) -> None:
        family, used = [], 0
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(self.process.pid)
            family = [parent, *parent.children(recursive=True)]
        for member in family:
            with contextlib.suppress(psutil.Error):
                used += member.memory_info().rss
        if used > self.sandbox.memory * 2**20 or len(family) > MAX_PROCESSES:
            self.verdict = self.verdict or OUT_OF_MEMORY
        elif time.monotonic() > self.deadline:
            self.verdict = self.verdict or TIMED_OUT
        if self.verdict or self.sandbox.cancelled.is_set():
            self._kill()

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
