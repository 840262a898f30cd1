"""The bubblewrap command that shows a process Python and its libraries, and nothing else of this machine."""

import os
import shutil
import site
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from gofkit.locations import shipped_notebooks

PACKAGE = Path(__file__).parents[1]
SYSTEM = "/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/share /etc/alternatives /etc/ld.so.cache"
HOME = "/tmp/student"
DISK = 100 * 2**20


def library_folders() -> list[str]:
    return site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])


def bubblewrap(private: Sequence[Path]) -> list[str]:
    """The command's options, to which more mounts may be added before `SEAL`.

    Only listed folders are mounted, and only the library folders of an environment, which may be a checkout
    or a home folder too. Whatever is private and still lies inside one of them is covered up.
    """
    prefixes = {Path(sys.prefix), Path(sys.base_prefix), Path(sys.executable).resolve().parents[1]}
    wanted = [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    shown = {p for p in [*map(Path, SYSTEM.split() + library_folders()), *wanted, PACKAGE] if p.exists()}
    shown = {p for p in shown if p == PACKAGE or not any(parent in shown for parent in p.parents)}
    hidden = {*private, Path.home(), shipped_notebooks()}
    hidden |= {copy for root in shown for copy in root.glob("python*/*-packages/gofkit/bundled")}
    hidden |= {PACKAGE.parent} if (PACKAGE.parent / "pyproject.toml").exists() else set()

    mounts = [(root, ["--ro-bind", root.resolve(), root]) for root in shown]
    for root in shown:
        for real in {path.resolve() for path in hidden if path.exists()}:
            if real.is_relative_to(root.resolve()):
                place = root / real.relative_to(root.resolve())
                cover = ["--size", 4096, "--tmpfs"] if real.is_dir() else ["--ro-bind", os.devnull]
                mounts.append((place, [*cover, place]))
    link = Path(sys.executable)
    while link.is_symlink():  # the way to the interpreter can pass through a folder such as ~/.local/bin
        if not any(parent in shown for parent in link.parents):
            mounts.append((link, ["--symlink", link.resolve(), link]))
        link = Path(os.path.normpath(link.parent / link.readlink()))

    options: list[object] = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--cap-drop", "ALL"]
    options += ["--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
    options += ["--size", DISK, "--tmpfs", "/tmp", "--size", DISK, "--tmpfs", "/dev/shm", "--dir", HOME]
    options += [word for _, mount in sorted(mounts, key=lambda mount: len(mount[0].parts)) for word in mount]
    return list(map(str, options))


SEAL = ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", HOME]


def why_unavailable() -> str | None:
    """What stops isolation on this machine, or None if it works."""
    if not shutil.which("bwrap"):
        return "bubblewrap (bwrap) is not installed"
    trial = subprocess.run([*bubblewrap([]), *SEAL, sys.executable, "-c", ""], capture_output=True, text=True)
    return f"bubblewrap does not work here ({trial.stderr.strip()})" if trial.returncode else None
