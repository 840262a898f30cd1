"""Execute notebooks through papermill, in parallel, for `gofkit run` and `gofkit reproduce`."""

import json
import logging
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import nbformat
import papermill
from joblib import effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor, as_completed, cpu_count
from traitlets.config import Config

from gofkit.compendium import project
from gofkit.compendium.parameters import declared
from gofkit.files import sheet_text, write

PACKAGES = ("gofkit", "matplotlib", "numba", "numpy", "pandas", "papermill", "scipy", "seaborn")
OVERVIEW = "00_overview.ipynb"  # it shows the ledger, so it runs after the notebooks that fill it


@dataclass
class Run:
    """One execution of a notebook."""

    notebook: Path
    folder: Path  # for the executed notebook, its figures and `run.json`
    cwd: Path
    setting: dict[str, Any] = field(default_factory=dict)  # the parameters that replace their defaults
    formats: Sequence[str] = ()  # of the figures, besides PNG
    accept: bool = False  # `reproduce` stamps it as the compendium's own
    objection: str | None = None  # why `reproduce` may not store it
    numbers: dict[str, Any] = field(default_factory=dict)  # from `page.record`
    error: str | None = None


def execute_all(runs: Sequence[Run], jobs: int) -> Iterator[Run]:
    """Print and yield each run as it ends. One that fails holds its `error`, and the others go on."""
    workers = max(1, min(effective_n_jobs(jobs), len(runs)))
    cores = dict.fromkeys(["LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS"], str(max(1, cpu_count() // workers)))
    # Even one run gets a process of its own: papermill changes directory and takes over Ctrl-C.
    # JUPYTER_PREFER_ENV_PATH picks this Python's kernel, whatever others the user has installed.
    pool = ProcessPoolExecutor(workers, env=cores | {"JUPYTER_PREFER_ENV_PATH": "1"})
    try:
        for number, future in enumerate(as_completed([pool.submit(execute, run) for run in runs]), 1):
            run = future.result()
            words = [run.notebook.stem, *(f"{name}={value}" for name, value in run.setting.items())]
            if run.error:
                words += ["FAILED:", *run.error.split(), f"(see {os.path.relpath(run.folder)})"]
            print(f"[{number}/{len(runs)}]", *words, file=sys.stderr if run.error else sys.stdout, flush=True)
            yield run
    finally:
        pool.shutdown(kill_workers=True)


def execute(run: Run) -> Run:
    """Fill the run's folder with the executed notebook, its figures and `run.json`."""
    run.folder.mkdir(parents=True, exist_ok=True)
    parameters = run.setting
    try:
        parameters = {name: each.default for name, each in declared(run.notebook).items()} | parameters
        _papermill(run)
    except papermill.PapermillExecutionError as error:
        run.error = f"{error.ename}: {error.evalue}"
    except (RuntimeError, ValueError, nbformat.ValidationError) as error:  # a dead kernel, or a damaged file
        run.error = f"{type(error).__name__}: {error}"
    if (numbers := run.folder / "numbers.json").exists():
        run.numbers = json.loads(numbers.read_bytes())
        numbers.unlink()
    description = {
        "notebook": run.notebook.name,
        "parameters": parameters,
        "seed": parameters.get("seed"),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in PACKAGES},
        "numbers": run.numbers,
        "error": run.error,
    }
    (run.folder / "run.json").write_text(json.dumps(description, indent=2, default=repr) + "\n")
    return run


def _papermill(run: Run) -> None:
    os.environ["GOFKIT_OUTPUT"] = str(run.folder.resolve())
    os.environ["GOFKIT_FORMATS"] = " ".join(run.formats)
    logging.getLogger("papermill").setLevel(logging.ERROR)  # it misreads annotated parameters, and warns
    with tempfile.TemporaryDirectory() as scratch:
        executed = Path(scratch) / "executed.ipynb"
        sockets = {"transport": "ipc", "ip": f"{scratch}/k"}  # kernels that start together race for TCP ports
        try:
            papermill.execute_notebook(
                nbformat.read(run.notebook, 4),
                executed,
                run.setting,
                kernel_name="python3",
                cwd=run.cwd,
                config=Config({"KernelManager": sockets if os.name == "posix" else {}}),
                extra_arguments=["--log-level=CRITICAL"],  # a normal shutdown can log an interrupt
                progress_bar=False,
                request_save_on_cell_execute=False,
            )
        finally:
            if executed.exists():
                _write_repeatable(nbformat.read(executed, 4), run.folder / run.notebook.name)


def _write_repeatable(notebook: nbformat.NotebookNode, path: Path) -> None:
    """Write the notebook without the times, paths and versions that would make two runs differ."""
    notebook.metadata.pop("papermill", None)
    notebook.metadata.get("language_info", {}).pop("version", None)
    for cell in notebook.cells:
        for key in ("papermill", "execution", *(() if cell.metadata.get("tags") else ("tags",))):
            cell.metadata.pop(key, None)
    nbformat.write(notebook, path)


def experiment(
    notebook: Path, settings: list[dict], folder: Path, jobs: int, formats: list[str]
) -> list[Run]:
    """Run each setting, rewriting `summary.csv` as each one ends, so that an interruption loses nothing."""
    runs, ended = [], []
    for number, setting in enumerate(settings, 1):
        own_folder = folder / f"run-{number:03}" if len(settings) > 1 else folder
        runs.append(Run(notebook, own_folder, Path.cwd(), setting, formats))
    for run in execute_all(runs, jobs):
        ended.append(run)
        ended.sort(key=lambda each: each.folder)
        rows = [_summary_row(each) for each in ended]
        columns = [*dict.fromkeys(name for row in rows for name in row if name != "error"), "error"]
        write(folder / "summary.csv", sheet_text([columns, *(map(row.get, columns) for row in rows)]))
    if len(runs) > 1:
        from gofkit.compendium import page  # slow to import, and each worker imports this module

        page.sweep(settings, [run.numbers for run in ended], folder / "summary", formats)
    return ended


def _summary_row(run: Run) -> dict[str, object]:
    """The run's parameters and key numbers. A number that has a parameter's name is marked as the result."""
    setting = {name: "None" if value is None else value for name, value in run.setting.items()}
    numbers = {f"{name} (result)" if name in setting else name: value for name, value in run.numbers.items()}
    return {"run": run.folder.name, "error": run.error} | setting | numbers


def plan(names: Sequence[str] = (), *, accept: bool = False, formats: Sequence[str] = ()) -> list[Run]:
    """What `reproduce` runs: the notebooks named and the overview, or all.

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
            reason = project.objection(path)
            accepting = accept and (path in named if named else reason != project.NOT_OURS)
            reason = None if accepting else reason
            folder = project.new_folder(path) if reason else root / "results" / "reproduce" / path.stem
            runs.append(Run(path, folder, path.parent, formats=formats, accept=accepting, objection=reason))
    return runs


def reproduce(runs: Sequence[Run], jobs: int = -1) -> list[Run]:
    """Execute the runs. An accepted one that succeeds replaces its notebook, figures and ledger rows."""
    shutil.rmtree(project.root() / "results" / "reproduce", ignore_errors=True)
    before = {run.notebook: project.stamp(run.notebook) for run in runs}
    # The studies come last in reading order and take longest, so they start first.
    first, ended = [run for run in reversed(runs) if run.notebook.name != OVERVIEW], []
    for stage in (first, [run for run in runs if run not in first]):
        for run in execute_all(stage, jobs):
            if project.stamp(run.notebook) != before[run.notebook]:
                run.objection = "changed during the run"
            if not (run.objection or run.error):
                _store(run)
            ended.append(run)
    return ended


def _store(run: Run) -> None:
    from gofkit.compendium import ledger

    for figure in run.folder.glob("figures/*"):
        write(project.root() / "figures" / figure.name, figure.read_bytes())
    ledger.store(run.notebook.stem, ledger.read(run.folder))
    executed = nbformat.read(run.folder / run.notebook.name, 4)
    if run.accept:
        executed.metadata["gofkit"] = project.stamp(run.notebook)
    write(run.notebook, nbformat.writes(executed) + "\n")
