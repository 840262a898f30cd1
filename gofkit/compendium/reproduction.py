"""`gofkit reproduce`: rerun the notebooks, and store the figures and ledger rows of the accepted ones.

Accepting a notebook stamps its metadata with its file name and the checksums of its cells and of the data.
A copy or an edit no longer matches the stamp, and so writes only under `results/`.
"""

import json
import shutil
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import nbformat

from gofkit.compendium import ledger, project
from gofkit.compendium.execution import Run, execute_all, read_notebook
from gofkit.files import write

OVERVIEW = "00_overview.ipynb"  # it shows the ledger, so it runs after the notebooks that fill it
NOT_OURS, OTHER_DATA = "not one of this release's notebooks", "a shipped table in data/ was edited"


def stamp(path: Path) -> dict[str, Any]:
    """The stamp for the notebook and data as they are now. Outputs, empty cells and line ends don't count."""
    try:
        cells = [(cell.cell_type, cell.source) for cell in read_notebook(path).cells if cell.source.strip()]
    except (OSError, ValueError):  # deleted, damaged or half saved
        return {}
    tables = sorted((project.inputs() / "data").glob("*.csv"))
    data = {table.name: project.checksum(b"\n".join(table.read_bytes().splitlines())) for table in tables}
    return {"file": path.name, "cells": project.checksum(json.dumps(cells).encode()), "data": data}


def objection(path: Path) -> str | None:
    """Why the notebook may not write the compendium's figures, or None if it may."""
    if not (now := stamp(path)):
        return "unreadable"  # its run will fail, and say why
    accepted = read_notebook(path).metadata.get("gofkit", {})
    if accepted.get("file") != path.name:
        return NOT_OURS
    if accepted["cells"] != now["cells"]:
        return "edited"
    edited = [name for name, old in accepted["data"].items() if now["data"].get(name, old) != old]
    return OTHER_DATA if edited else None


def plan(names: Sequence[str] = (), *, accept: bool = False, formats: Sequence[str] = ()) -> list[Run]:
    """A run for each notebook named, or for all.

    `accept` covers those named or, with no names, those that were accepted before, so never a reader's own.
    """
    root = project.root()
    if not project.is_project(root):
        raise ValueError("There is no gofkit project here. Make one with `gofkit init DIR`, and go into DIR.")
    present, named = list(project.notebooks().values()), [project.find_notebook(name) for name in names]
    if outside := [path for path in named if path not in present]:
        raise ValueError(f"{outside[0]} is not in this project's notebooks/. Use `gofkit run` for it.")
    # Formats already in figures/ are redrawn too, so that a PDF is never older than its PNG.
    formats = [each for each in project.FORMATS if each in formats or any(root.glob(f"figures/*.{each}"))]
    runs = []
    for path in present:
        if not named or path in named or path.name == OVERVIEW:
            reason = objection(path)
            accepting = accept and (path in named if named else reason in (None, "edited", OTHER_DATA))
            reason = None if accepting else reason
            folder = project.new_folder(path) if reason else root / "results" / "reproduce" / path.stem
            runs.append(Run(path, folder, path.parent, formats=formats, accept=accepting, objection=reason))
    return runs


def reproduce(runs: Sequence[Run], jobs: int | None = None) -> list[Run]:
    """Execute the runs. An accepted one that succeeds replaces its notebook, figures and ledger rows."""
    shutil.rmtree(project.root() / "results" / "reproduce", ignore_errors=True)
    before = {run.notebook: stamp(run.notebook) for run in runs}
    # The studies come last in reading order and take longest, so they start first.
    first = [run for run in reversed(runs) if run.notebook.name != OVERVIEW]
    ended = []
    for run in chain(execute_all(first, jobs), execute_all([run for run in runs if run not in first], jobs)):
        if not run.objection and stamp(run.notebook) != before[run.notebook]:
            run.objection = "changed during the run"
        if not (run.objection or run.error):
            _store(run)
        ended.append(run)
    return ended


def _store(run: Run) -> None:
    for figure in run.folder.glob("figures/*"):
        write(project.root() / "figures" / figure.name, figure.read_bytes())
    ledger.store(run.notebook.stem, ledger.read(run.folder))
    executed = read_notebook(run.folder / run.notebook.name)
    if run.accept:
        executed.metadata["gofkit"] = stamp(run.notebook)
    write(run.notebook, nbformat.writes(executed) + "\n")
    run.stored = True
