"""Start a process that sees Python and its libraries, and can leave nothing behind on this machine.

Its files, processes, network and message queues are in namespaces of its own, which end with it. The rest of
what it sees is read-only. It may not use Linux's keyrings, which would outlive it, or mount anything.
"""

import errno
import functools
import os
import platform
import shutil
import site
import struct
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import psutil

from gofkit.files import shipped_notebooks

PACKAGE = Path(__file__).parents[2]
SYSTEM = "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/share /etc/alternatives /etc/ld.so.cache"
HOME = "/tmp"
DISK = 100 * 2**20  # bytes: it is held in memory, once for each notebook that is running
REFUSED_CALLS = {  # a processor's number in linux/audit.h; its add_key, request_key, keyctl, mount and fsopen
    "x86_64": (0xC000003E, [248, 249, 250, 165, 430]),
    "aarch64": (0xC00000B7, [217, 218, 219, 40, 430]),
    "ppc64le": (0xC0000015, [269, 270, 271, 21, 430]),
}
NOT_INSTALLED = """bubblewrap (bwrap) is not installed. On Linux, run `sudo apt install bubblewrap` or
`conda install -c conda-forge bubblewrap`; elsewhere, grade in a Linux virtual machine"""
REFUSED = """bubblewrap does not work here ({complaint}). It needs user namespaces. In Docker, start the
container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt
systempaths=unconfined`. On Ubuntu 24.04 or later, put `abi <abi/4.0>, profile bwrap {program}
flags=(unconfined) {{ userns, }}` in /etc/apparmor.d/bwrap, and run `sudo systemctl reload apparmor`.
Elsewhere, `sysctl user.max_user_namespaces` and `kernel.unprivileged_userns_clone` must not be 0"""


def library_folders() -> list[str]:
    return site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])


def program() -> str | None:
    """Conda puts it beside Python, which need not be on the path."""
    return shutil.which("bwrap") or shutil.which("bwrap", path=Path(sys.executable).parent)


@functools.cache
def limits_disk() -> bool:
    """Bubblewrap cannot limit the size of a folder before version 0.7, or if it is installed setuid."""
    trial = [str(program()), "--size", "1", "--tmpfs", HOME, "--version"]
    return subprocess.run(trial, capture_output=True).returncode == 0


def launch(
    command: list, private: Sequence = (), mounts: Sequence = (), pass_fds: Sequence = (), **options: Any
) -> psutil.Popen:
    """`Popen` in a new sandbox, which hides the `private` paths and adds bubblewrap's options `mounts`."""
    folder = ["--size", str(DISK), "--tmpfs"] if limits_disk() else ["--tmpfs"]
    words = [program(), "--unshare-all", "--cap-drop", "ALL", "--die-with-parent"]
    words += ["--proc", "/proc", "--dev", "/dev", *folder, HOME, *folder, "/dev/shm", "--chdir", HOME]
    words += [*_libraries(*private), *mounts]
    words += ["--ro-bind", os.devnull, "/proc/keys"] if os.path.exists("/proc/keys") else []
    # /proc too: if root is grading, it holds the kernel's settings, and needs no privilege to change them.
    words += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
    with tempfile.TemporaryFile() as rules:
        os.pwrite(rules.fileno(), _call_filter(), 0)
        words += ["--seccomp", str(rules.fileno())]
        return psutil.Popen([*words, *command], pass_fds=[*pass_fds, rules.fileno()], **options)


def _call_filter() -> bytes:
    """A program for seccomp(2). It refuses all 32-bit calls too, since they have other numbers."""
    processor, calls = REFUSED_CALLS[platform.machine()]
    load, if_equal, if_at_least, finish = 0x20, 0x15, 0x35, 0x06
    refuse, allow = (finish, 0, 0, 0x00050000 | errno.ENOSYS), (finish, 0, 0, 0x7FFF0000)
    # An instruction is what to do, how many to skip if true and if false, and a number to do it with.
    instructions = [(load, 0, 0, 4), (if_equal, 1, 0, processor), refuse]  # the processor is at byte 4
    instructions += [(load, 0, 0, 0), (if_at_least, 0, 1, 2**30), refuse]  # the call; x32's have this bit
    for call in calls:
        instructions += [(if_equal, 0, 1, call), refuse]
    instructions.append(allow)
    return b"".join(struct.pack("HBBI", *instruction) for instruction in instructions)


@functools.cache
def _libraries(*private: Path) -> list:
    """The options that mount Python, its libraries and the system's programs.

    Only listed folders are mounted, and only the library folders of an environment, which may be a checkout
    or a home folder too. Whatever is private and still lies inside one of them is covered up.
    """
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve().parents[1]}
    wanted = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    shown = {p for p in [*map(Path, SYSTEM.split() + library_folders()), *wanted, PACKAGE] if p.exists()}
    shown = {p for p in shown if p == PACKAGE or shown.isdisjoint(p.parents)}
    hidden = {*private, Path.home(), shipped_notebooks()}
    hidden |= {copy for root in shown for copy in root.glob("python*/*-packages/gofkit/bundled")}
    hidden |= {PACKAGE.parent} if (PACKAGE.parent / "pyproject.toml").exists() else set()

    mounts: list = [["--ro-bind", root.resolve(), root] for root in shown]
    read_only: list = []
    for root in shown:
        for real in set(map(Path.resolve, hidden)):
            if real.exists() and real.is_relative_to(root.resolve()):
                place = root / real.relative_to(root.resolve())
                mounts.append(["--tmpfs", place] if real.is_dir() else ["--ro-bind", os.devnull, place])
                read_only += ["--remount-ro", place]
    link = Path(sys.executable)
    while link.is_symlink():  # the way to the interpreter can pass through a folder such as ~/.local/bin
        if shown.isdisjoint(link.parents):
            mounts.append(["--symlink", link.resolve(), link])
        link = Path(os.path.normpath(link.parent / link.readlink()))
    mounts.sort(key=lambda mount: len(str(mount[-1])))  # a folder before what lies inside it
    return sum(mounts, []) + read_only


def why_unavailable() -> str | None:
    """What stops isolation on this machine and what to do about it, or None if it works."""
    if not program():
        return NOT_INSTALLED
    if platform.machine() not in REFUSED_CALLS:
        return f"isolation needs a processor that is one of {', '.join(REFUSED_CALLS)}"
    with launch([sys.executable, "-c", ""], stderr=subprocess.PIPE, text=True) as trial:
        complaint = trial.communicate()[1].strip()
    return REFUSED.format(complaint=complaint, program=program()) if trial.returncode else None
