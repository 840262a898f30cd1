"""Run a notebook's steps in two new processes, the student's and the tests', under limits."""

import contextlib
import functools
import os
import select
import shutil
import signal
import socket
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

from gofkit.course.running import isolation
from gofkit.course.running.plain import from_line, to_line

TIMED_OUT, OUT_OF_MEMORY, CROWDED, CRASHED = "timed out", "out of memory", "too many processes", "crashed"
MAX_PROCESSES = 64
CELLS_WORTH = 10  # a whole notebook may take as long as this many cells
EXCHANGE_SECONDS = 0.001  # allowed for each call that a test needs, several times what one costs
CHECK_SECONDS = 0.1  # between two looks at the limits
START_SECONDS = 300  # the first start compiles every library
CACHED = ("numba", "matplotlib")  # these use only a cache that they can write to, so students get copies
Step = dict[str, Any]  # what examiner.py reads
Reply = dict[str, Any]  # what it answers, or {"stopped": why}


@dataclass(frozen=True)
class Exam:
    """What a run needs to know of its exercise, besides the steps.

    With no `precedent` (see guard.py), the notebook is the instructor's solution. Its run is trusted to fill
    the caches of compiled code and fonts, which the others can only read.
    """

    files: Path  # the folder that goes out with the notebook, if there is one
    shared: Sequence[str] = ()  # see namespace.py
    precedent: dict | None = None
    keep_arguments: bool = False  # see guard.py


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
                f"students' code cannot be isolated: {reason}. As a last resort, --no-isolation runs it "
                "anyway, and it can then read the hidden tests, and read, change or send any of your files"
            )

    def run(self, steps: list[Step], exam: Exam) -> list[Reply]:
        """A reply for each step. If a cell has to be stopped, the notebook starts again without it."""
        replies: list[Reply] = [{"stopped": TIMED_OUT, "skipped": True} for _ in steps]
        remaining = list(range(len(steps)))
        allowance = CELLS_WORTH * self.timeout
        exchanges = exam.precedent["exchanges"] if exam.precedent else {}
        while allowance > 0:
            with contextlib.ExitStack() as cleanup:
                sitting = Sitting(self, exam, cleanup)
                for index in remaining:
                    step, started = steps[index], time.monotonic()
                    extra = EXCHANGE_SECONDS * exchanges.get(step["part"], 0) * (step["role"] == "test")
                    replies[index] = sitting.ask(step, min(self.timeout, allowance) + extra)
                    allowance -= max(time.monotonic() - started - extra, 0)
                    if "stopped" in replies[index]:
                        remaining.remove(index)
                        break
                else:
                    break
        return replies


class Sitting:
    """One pass through a notebook, in two sandboxes that end with `cleanup` and are never used again."""

    def __init__(self, sandbox: Sandbox, exam: Exam, cleanup: contextlib.ExitStack) -> None:
        self.sandbox = sandbox
        (ours, to_grader), (to_kernel, to_examiner) = socket.socketpair(), socket.socketpair()
        self.connection, self.replies = (
            cleanup.enter_context(ours),
            cleanup.enter_context(ours.makefile("rb")),
        )
        with to_grader, to_kernel, to_examiner:
            self.kernel = cleanup.enter_context(_process("kernel", [to_examiner], sandbox, exam))
            examiner = cleanup.enter_context(_process("examiner", [to_grader, to_kernel], sandbox, exam))
        self.examiners: list[psutil.Process] = []
        setup = {"shared": exam.shared, "precedent": exam.precedent, "keep_arguments": exam.keep_arguments}
        if failure := self.ask(setup, START_SECONDS):
            cause = _last_words(self.kernel) or _last_words(examiner) or failure["stopped"]
            raise OSError(f"Python did not start in the sandbox: {cause}")
        self.examiners = _family(examiner)

    def ask(self, step: Step, seconds: float) -> Reply:
        deadline = time.monotonic() + seconds
        try:
            self.connection.sendall(to_line(step))
            while not select.select([self.connection], [], [], CHECK_SECONDS)[0]:
                if (limit := self._passed_limit()) or time.monotonic() > deadline:
                    return {"stopped": limit or TIMED_OUT}
            reply = from_line(self.replies.readline())
        except (OSError, ValueError):
            return {"stopped": CRASHED}
        if step.get("role") in ("own", "test") and (limit := self._passed_limit()):
            return {"stopped": limit}  # now, or the next cell would take the blame
        return {"stopped": OUT_OF_MEMORY} if reply.get("error") == "MemoryError" else reply

    def _passed_limit(self) -> str | None:
        if self.sandbox.cancelled.is_set():
            raise KeyboardInterrupt
        family, isolated = _family(self.kernel), self.sandbox.isolated
        if len(family) > MAX_PROCESSES + (isolation.OWN_PROCESSES if isolated else 0):
            return CROWDED
        used = _resident(family) + (_written(family[-1]) if isolated and not isolation.limits_disk() else 0)
        return OUT_OF_MEMORY if max(used, _resident(self.examiners)) > self.sandbox.memory * 2**20 else None


@contextlib.contextmanager
def _process(program: str, ends: list[socket.socket], sandbox: Sandbox, exam: Exam) -> Iterator[psutil.Popen]:
    """kernel.py or examiner.py, running with these ends of its connections. See start.py."""
    trusted, cache = exam.precedent is None, platformdirs.user_cache_path("gofkit") / "grading"
    for library in CACHED:
        (cache / library).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        launch, home, files = psutil.Popen, folder, exam.files.absolute()
        if sandbox.isolated:
            mounts = ["--bind" if trusted else "--ro-bind", str(cache), "/cache"]
            mounts += ["--ro-bind", str(files), f"/files/{files.name}"] if files.is_dir() else []
            launch = functools.partial(isolation.launch, private=sandbox.private, mounts=mounts)
            home, cache, files = isolation.HOME, Path("/cache"), Path("/files", files.name)
        copies = {} if trusted else {f"{cache}/{library}": f".{library}" for library in CACHED}
        numbers = [end.fileno() for end in ends]
        arguments = (program, numbers, str(files), copies, isolation.DISK)
        with launch(
            [sys.executable, "-Pc", f"from {__package__}.start import start; start{arguments!r}"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=numbers,
            cwd=folder,
            env=_environment(home, cache, trusted),
            start_new_session=True,
        ) as process:
            try:
                yield process
            finally:
                _kill(process)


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


def _family(process: psutil.Popen) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.Error:
        return [process]


def _kill(process: psutil.Popen) -> None:
    for member in _family(process):
        with contextlib.suppress(OSError):  # not every member leads a group
            os.killpg(member.pid, signal.SIGKILL)


def _last_words(process: psutil.Popen) -> str:
    _kill(process)
    return process.stderr.read().decode(errors="replace")[-300:]


def _resident(family: list[psutil.Process]) -> int:
    used = 0
    for process in family:
        with contextlib.suppress(psutil.Error):
            used += process.memory_info().rss
    return used


def _written(process: psutil.Process) -> int:
    """The sandbox's files, which are held in memory."""
    try:
        root = Path(f"/proc/{process.pid}/root")
        return sum(shutil.disk_usage(root / place).used for place in ("tmp", "dev/shm"))
    except OSError:
        return 0
