"""Run a notebook's steps in two new processes, the student's and the tests', under limits."""

import functools
import os
import select
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE

import platformdirs
import psutil

from gofkit.course.running import isolation
from gofkit.course.running.plain import from_line, to_line

TIMED_OUT, OUT_OF_MEMORY, CROWDED, CRASHED = "timed out", "out of memory", "too many processes", "crashed"
MAX_PROCESSES = 64  # enough for a pool with one on each core
TIMEOUTS_IN_ALL = 10  # for a whole notebook, so that one with many endless cells still ends
CALL_SECONDS = 0.001  # allowed for each call between the processes, several times what one costs
CHECK_SECONDS = 0.1  # between two checks of the limits, each of which takes a few milliseconds
START_SECONDS = 300  # the first start compiles every library


@dataclass(frozen=True)
class Setup:
    """What a run needs to know of its exercise, besides the steps.

    examiner.py uses it. With no `baseline`, the notebook is the instructor's solution, whose run is trusted
    to fill the caches of compiled code and fonts. The others can only read them.
    """

    files: Path  # the folder that goes out with the notebook, if there is one
    read_by_solution: Sequence[str] = ()
    baseline: dict | None = None
    keep_arguments: bool = False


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

    def run(self, steps: list[dict], setup: Setup) -> list[dict]:
        """The examiner's reply to each step. If a cell is stopped, the notebook starts again without it."""
        replies = [{"stopped": TIMED_OUT, "skipped": True}] * len(steps)
        remaining = dict(enumerate(steps))
        seconds_left = TIMEOUTS_IN_ALL * self.timeout
        calls = setup.baseline["calls"] if setup.baseline else {}
        while seconds_left > 0:
            with ExitStack() as cleanup:
                session = Session(self, setup, cleanup)
                for index, step in remaining.items():
                    extra = CALL_SECONDS * calls.get(step["part"], 0) if step["role"] == "test" else 0
                    started = time.monotonic()
                    replies[index] = session.ask(step, min(self.timeout, seconds_left) + extra)
                    seconds_left -= max(time.monotonic() - started - extra, 0)
                    if "stopped" in replies[index] and step is not steps[-1]:
                        del remaining[index]
                        break
                else:
                    break
        return replies


class Session:
    """One pass through a notebook, in two sandboxes that end with `cleanup` and are never used again."""

    def __init__(self, sandbox: Sandbox, setup: Setup, cleanup: ExitStack) -> None:
        self.sandbox, self.setup, self.cleanup = sandbox, setup, cleanup
        (ours, to_grader), (to_kernel, to_examiner) = socket.socketpair(), socket.socketpair()
        self.connection = cleanup.enter_context(ours)
        self.replies = cleanup.enter_context(ours.makefile("rb"))
        with to_grader, to_kernel, to_examiner:
            self.kernel = self.start("kernel", to_examiner.fileno())
            examiner = self.start("examiner", to_grader.fileno(), to_kernel.fileno())
        self.examiners: list = []
        if failure := self.ask(vars(setup) | {"files": ""}, START_SECONDS):
            cause = _error_output(self.kernel) or _error_output(examiner) or failure["stopped"]
            raise OSError(f"Python did not start in the sandbox: {cause}")
        self.examiners = _process_tree(examiner)

    def start(self, program: str, *sockets: int) -> psutil.Popen:
        """Start kernel.py or examiner.py, with these ends of its connections."""
        is_trusted = not self.setup.baseline
        home = folder = self.cleanup.enter_context(tempfile.TemporaryDirectory())
        cache = platformdirs.user_cache_path("gofkit/grading", ensure_exists=True)
        launch, files = psutil.Popen, self.setup.files.absolute()
        if self.sandbox.isolated:
            mounts = ["--bind" if is_trusted else "--ro-bind", cache, "/cache"]
            mounts += ["--ro-bind", files, f"/files/{files.name}"] if files.is_dir() else []
            launch = functools.partial(isolation.launch, private=self.sandbox.private, mounts=mounts)
            home, cache, files = isolation.HOME, Path("/cache"), Path("/files", files.name)
        # Numba and Matplotlib use only a cache that they can write to, so a student gets a copy.
        writable = f"{cache}/libraries" if is_trusted else f"{home}/.libraries"
        copies = {str(files): files.name} | ({} if is_trusted else {f"{cache}/libraries": writable})
        libraries = [str(isolation.PACKAGE.parent), *isolation.library_folders()]
        environment = {
            "HOME": home,
            "USER": "student",
            "LANG": "C.UTF-8",
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "PYTHONPATH": ":".join(libraries),
            "PYTHONPYCACHEPREFIX": f"{cache}/python",
            "PYTHONHASHSEED": "0",
            "NUMBA_CACHE_DIR": f"{writable}/numba",
            "MPLCONFIGDIR": f"{writable}/matplotlib",
            "MPLBACKEND": "agg",
            "NBGRADER_EXECUTION": "autograde",
            **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")},
        }
        arguments = program, sockets, copies, str(files), isolation.DISK
        process = launch(
            [sys.executable, "-Pc", f"from {__package__} import start; start{arguments!r}"],
            stdin=DEVNULL,
            stdout=DEVNULL,
            stderr=PIPE,
            pass_fds=sockets,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )
        self.cleanup.callback(_kill, self.cleanup.enter_context(process))
        return process

    def ask(self, step: dict, seconds: float) -> dict:
        deadline = time.monotonic() + seconds
        try:
            self.connection.sendall(to_line(step))
            while not select.select([self.connection], [], [], CHECK_SECONDS)[0]:
                if (limit := self._exceeded_limit()) or time.monotonic() > deadline:
                    return {"stopped": limit or TIMED_OUT}
            reply = from_line(self.replies.readline())
        except (OSError, ValueError):
            return {"stopped": CRASHED}
        if step.get("role") in ("own", "test") and (limit := self._exceeded_limit()):
            return {"stopped": limit}  # now, or the next cell would be blamed
        return {"stopped": OUT_OF_MEMORY} if reply.get("error") == "MemoryError" else reply

    def _exceeded_limit(self) -> str | None:
        if self.sandbox.cancelled.is_set():
            raise KeyboardInterrupt
        processes = _process_tree(self.kernel)
        if len(processes) > MAX_PROCESSES + 2:  # bubblewrap has two of its own
            return CROWDED
        used = _memory(processes)
        if self.sandbox.isolated and not isolation.limits_disk():
            with suppress(OSError):  # the sandbox's files are held in memory
                for folder in ("tmp", "dev/shm"):
                    used += shutil.disk_usage(f"/proc/{processes[-1].pid}/root/{folder}").used
        return OUT_OF_MEMORY if max(used, _memory(self.examiners)) > self.sandbox.memory * 2**20 else None


def _process_tree(process: psutil.Popen) -> list:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return [process]


def _kill(process: psutil.Popen) -> None:
    for member in _process_tree(process):
        with suppress(OSError):  # not every member leads a group
            os.killpg(member.pid, signal.SIGKILL)


def _error_output(process: psutil.Popen) -> str:
    _kill(process)
    return process.stderr.read().decode(errors="replace")[-300:]


def _memory(processes: list) -> int:
    used = 0
    for process in processes:
        with suppress(psutil.Error):
            used += process.memory_info().rss
    return used
