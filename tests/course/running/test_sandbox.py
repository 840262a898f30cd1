import platform
import subprocess
import sys
from pathlib import Path

import pytest

from gofkit.course.running import isolation
from gofkit.course.running.examiner import new_baseline
from gofkit.course.running.sandbox import Sandbox, Setup

pytestmark = [pytest.mark.usefixtures("bubblewrap"), pytest.mark.slow]

IMPORTS = """import ctypes, errno, glob, os, subprocess
from resource import RLIMIT_NOFILE, prlimit
libc = ctypes.CDLL(None, use_errno=True)
"""


def run_cells(sources, **limits):
    """As a student's cells."""
    steps = [{"part": "", "role": "own", "source": IMPORTS + source} for source in sources]
    return Sandbox(**limits).run(steps, Setup(Path("/no files"), [], new_baseline()))


def test_solutions_inside_an_installed_package_are_covered(tmp_path, monkeypatch):
    library = tmp_path / "home" / "venv" / "lib" / "python3" / "site-packages"
    files = [
        library / "gofkit/bundled/notebooks/a.ipynb",
        library / "class/course.json",
        tmp_path / "home/diary",
    ]
    for path in [*files, library / "gofkit" / "public.py"]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "home" / "venv"))
    command = ["/usr/bin/find", tmp_path, "-type", "f"]
    with isolation.launch(command, [library / "class"], stdout=subprocess.PIPE, text=True) as find:
        assert find.stdout.read().split() == [str(library / "gofkit" / "public.py")]


def test_too_many_processes_stop_a_cell_and_an_endless_notebook_ends():
    crowd = "for _ in range(80): subprocess.Popen(['sleep', '60'])"
    assert run_cells([crowd, "1"]) == [{"stopped": "too many processes"}, {}]
    assert {reply["stopped"] for reply in run_cells(["while True: pass"] * 100, timeout=0.01)} == {
        "timed out"
    }


def test_one_notebook_leaves_nothing_to_the_next():
    traces = {  # how to leave one, and what shows that there is none
        "os.makedirs('/tmp/note/locked'); os.chmod('/tmp/note', 0)": "not os.path.exists('/tmp/note')",
        "open('/dev/shm/note', 'w')": "not os.listdir('/dev/shm')",
        "os.chmod('/dev/shm', 0o500)": "os.access('/dev/shm', os.W_OK)",
        "os.note = 1": "not hasattr(os, 'note')",
        "subprocess.Popen(['sleep', '60'], start_new_session=True)": "len(glob.glob('/proc/[0-9]*')) == 2",
        "libc.mq_open(b'/note', os.O_CREAT, 0o600, None)": "libc.mq_open(b'/note', os.O_RDONLY) < 0",
        "libc.shmget(42, 64, 0o1600)": "libc.shmget(42, 0, 0) < 0",
        "prlimit(1, RLIMIT_NOFILE, (50, 50))": "prlimit(1, RLIMIT_NOFILE)[0] > 50",
    }
    first = run_cells([f"{leave}\nassert not ({is_clean})" for leave, is_clean in traces.items()])
    second = run_cells([f"assert {is_clean}" for is_clean in traces.values()])
    assert first == second == [{}] * len(traces)


def test_a_notebook_can_write_only_to_folders_that_end_with_it():
    source = """mounts = [line.split() for line in open('/proc/mounts')]
writable = {place for _, place, _, options, *_ in mounts if 'rw' in options.split(',')}
writable = {place for place in writable if os.path.isdir(place)}
assert writable == {'/tmp', '/dev/shm', '/dev/pts'}, writable"""
    assert run_cells([source]) == [{}]


def test_a_notebook_can_reach_no_keyring_and_mount_nothing():
    """The arguments name nothing, so nothing would be touched if a call went through."""
    calls = [
        f"syscall({number}, -1, 0, 0, 0, 0)" for number in isolation.REFUSED_CALLS[platform.machine()][1]
    ]
    calls.append("mount(None, None, None, 0, None)")
    sources = [f"assert libc.{call} == -1 and ctypes.get_errno() == errno.ENOSYS" for call in calls]
    sources.append("assert not subprocess.run(['cat', '/proc/keys'], capture_output=True).stdout")
    assert run_cells(sources) == [{}] * 7


def test_a_students_garbage_is_collected():
    cycles = "for _ in range(5000): cycle = [b'x' * (10**5 + _)]; cycle.append(cycle)"
    assert run_cells([cycles], memory=300) == [{}]


def test_a_process_that_cannot_start_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(isolation, "DISK", 4096)  # too small for the copy of the exercise's file
    (tmp_path / "table.csv").write_bytes(bytes(10**5))
    with pytest.raises(OSError, match="(?s)did not start in the sandbox: .*table.csv"):
        Sandbox().run([], Setup(tmp_path))


def pretend_bubblewrap(folder, monkeypatch, script):
    """A shell script in its place, which ends by running the real one."""
    path = folder / "bwrap"
    path.write_text(f'#!/bin/sh\n{script}\nexec {isolation.program()} "$@"')
    path.chmod(0o755)
    monkeypatch.setattr(isolation, "program", lambda: str(path))
    monkeypatch.setattr(isolation, "limits_disk", isolation.limits_disk.__wrapped__)


def test_a_bubblewrap_that_is_denied_gets_its_complaint_and_the_remedies(tmp_path, monkeypatch):
    pretend_bubblewrap(tmp_path, monkeypatch, "echo 'uid map: Permission denied' >&2; exit 1")
    reason = isolation.why_unavailable()
    assert all(words in reason for words in ("uid map", "seccomp=unconfined", "apparmor.d"))


def test_a_setuid_bubblewrap_works_though_it_lists_and_refuses_the_size_option(tmp_path, monkeypatch):
    refusal = "echo 'The --size option is not permitted in setuid mode' >&2; exit 1"
    pretend_bubblewrap(tmp_path, monkeypatch, f'case " $* " in *" --size "*) {refusal};; esac')
    assert not isolation.limits_disk() and isolation.why_unavailable() is None
    assert run_cells(["open('note', 'w')"]) == [{}]
