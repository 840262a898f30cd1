"""A project is a folder with `notebooks/` and `data/`: the checkout, or a copy made by `gofkit init`.

Accepting a notebook stamps its metadata with its file name and the checksums of its cells and of the data.
A copy or an edit no longer matches the stamp, and so may not write the project's figures.
"""

import hashlib
import json
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

from gofkit.files import shipped_notebooks, write
from gofkit.names import unknown

SHIPPED = shipped_notebooks().parent
FORMATS = ("png", "pdf", "svg")  # of figures
NOT_OURS, OTHER_DATA = "not one of this release's notebooks", "a shipped table in data/ was edited"


def is_project(folder: Path) -> bool:
    return (folder / "notebooks").is_dir() and (folder / "data" / "published.csv").is_file()


def root() -> Path:
    """The project that holds the working directory, or else the working directory."""
    here = Path.cwd()
    return next(filter(is_project, (here, *here.parents)), here)


def inputs() -> Path:
    """Where notebooks and data are read from: the project, or outside one the installed copy."""
    return root() if is_project(root()) else SHIPPED


def data_file(name: str) -> Path:
    """The project's own copy of a file in `data/`, or else the installed one."""
    own = inputs() / "data" / name
    return own if own.exists() else SHIPPED / "data" / name


def run_folder() -> Path | None:
    """Where the running notebook's files go. None in JupyterLab, where playing writes nothing."""
    return Path(folder) if (folder := os.environ.get("GOFKIT_OUTPUT")) else None


def checksum(content: bytes) -> str:
    """Eight digits of the SHA-256, which are enough to notice a change and fit in a figure's corner."""
    return hashlib.sha256(content).hexdigest()[:8]


def notebooks() -> dict[str, Path]:
    """The notebooks in reading order, by their name without its number."""
    found: dict[str, Path] = {}
    for path in sorted((inputs() / "notebooks").glob("*.ipynb")):
        name = re.sub(r"^\d+_", "", path.stem)
        found[path.name if name in found else name] = path
    return found


def find_notebook(name: str) -> Path:
    """The notebook with this short name, file name or path."""
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name).resolve()
    known = notebooks()
    for short, path in known.items():
        if name in (short, short.replace("_", "-"), path.stem, path.name):
            return path
    raise unknown("notebook", name, known)


def stamp(path: Path) -> dict | None:
    """The stamp for the notebook and data as they are now. Outputs, empty cells and line ends don't count."""
    try:
        cells = [(c["cell_type"], "".join(c["source"])) for c in json.loads(path.read_bytes())["cells"]]
    except (OSError, ValueError, KeyError, TypeError):  # deleted, damaged or half saved
        return None
    text = json.dumps([(kind, source) for kind, source in cells if source.strip()])
    tables = sorted(inputs().glob("data/*.csv"))
    data = {table.name: checksum(b"\n".join(table.read_bytes().splitlines())) for table in tables}
    return {"file": path.name, "cells": checksum(text.encode()), "data": data}


def objection(path: Path) -> str | None:
    """Why the notebook may not write the project's figures, or None if it may."""
    now = stamp(path)
    accepted = json.loads(path.read_bytes()).get("metadata", {}).get("gofkit", {}) if now else {}
    if not now or accepted.get("file") != path.name:
        return NOT_OURS
    if accepted["cells"] != now["cells"]:
        return "edited"
    edited = any(now["data"].get(name, old) != old for name, old in accepted["data"].items())
    return OTHER_DATA if edited else None


def new_folder(notebook: Path) -> Path:
    """Make the next free folder under `results/`. Two commands at once never get the same one."""
    for number in count(1):
        folder = root() / "results" / f"{notebook.stem.lstrip('0123456789_')}-{number:03}"
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


def init(folder: Path) -> list[Path]:
    """Copy the notebooks and their data into `folder`. Returns the files that were there and are kept."""
    shipped = [*SHIPPED.glob("notebooks/*.ipynb"), *SHIPPED.glob("data/*.csv"), SHIPPED / "data/README.md"]
    contents = {folder / path.relative_to(SHIPPED): path.read_bytes() for path in sorted(shipped)}
    contents[folder / ".gitignore"] = b".ipynb_checkpoints/\n/data/downloads/\n/results/\n"
    kept = [path for path in contents if os.path.lexists(path)]
    for path in contents.keys() - kept:
        write(path, contents[path])
    return kept
