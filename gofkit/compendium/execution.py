"""Execute notebooks through papermill, in parallel, each into its own folder, and summarise a sweep."""

import json
import logging
import os
import platform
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

from gofkit.compendium.parameters import declared
from gofkit.files import sheet_text, write

PACKAGES = ("gofkit", "matplotlib", "numba", "numpy", "pandas", "papermill", "scipy", "seaborn")
MAX_PANELS = 12  # one page of a sweep's key numbers; summary.csv has them all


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
    stored: bool = False  # `reproduce` wrote its outputs to `notebooks/` and `figures/`


def read_notebook(path: Path) -> nbformat.NotebookNode:
    try:
        return nbformat.read(path, as_version=4)
    except (ValueError, AttributeError, nbformat.ValidationError):
        raise ValueError(f"{path.name} is damaged, or is not a notebook") from None


def execute_all(runs: Sequence[Run], jobs: int | None = None) -> Iterator[Run]:
    """Print and yield each run as it ends. One that fails holds its `error`, and the others go on."""
    workers = max(1, min(effective_n_jobs(jobs or -1), len(runs)))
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
    except (RuntimeError, ValueError) as error:  # the kernel died, or the notebook is unreadable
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
                read_notebook(run.notebook),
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
                _write_repeatable(read_notebook(executed), run.folder / run.notebook.name)


def _write_repeatable(notebook: nbformat.NotebookNode, path: Path) -> None:
    """Write the notebook without the times, paths and versions that would make two runs differ."""
    notebook.metadata.pop("papermill", None)
    notebook.metadata.get("language_info", {}).pop("version", None)
    for cell in notebook.cells:
        for key in ("papermill", "execution", *(() if cell.metadata.get("tags") else ("tags",))):
            cell.metadata.pop(key, None)
    nbformat.write(notebook, path)


def experiment(
    notebook: Path, settings: list[dict], folder: Path, jobs: int | None, formats: Sequence[str]
) -> list[Run]:
    """Run each setting, rewriting `summary.csv` as each one ends, so that an interruption loses nothing."""
    names = [f"run-{number:03}" for number in range(1, len(settings) + 1)] if len(settings) > 1 else [""]
    paths = zip(names, settings, strict=True)
    runs = [Run(notebook, folder / name, Path.cwd(), setting, formats) for name, setting in paths]
    ended: list[Run] = []
    for run in execute_all(runs, jobs):
        ended = sorted([*ended, run], key=lambda each: each.folder)
        rows = [{"run": each.folder.name, "error": each.error} | _cells(each) for each in ended]
        columns = [*dict.fromkeys(name for row in rows for name in row if name != "error"), "error"]
        write(folder / "summary.csv", sheet_text([columns, *(map(row.get, columns) for row in rows)]))
    if len(ended) > 1:
        _draw_sweep(ended, folder / "summary", formats)
    return ended


def _cells(run: Run) -> dict[str, object]:
    """The run's parameters and key numbers. A number that has a parameter's name is marked as the result."""
    numbers = {name + " (result)" * (name in run.setting): value for name, value in run.numbers.items()}
    return {name: "None" if value is None else value for name, value in run.setting.items()} | numbers


def _draw_sweep(runs: list[Run], path: Path, formats: Sequence[str]) -> None:
    """Each key number against the first swept parameter, with a line for each setting of the others."""
    import pandas as pd
    import seaborn as sns

    from gofkit.compendium import page
    from gofkit.plots.style import literal

    numbers = pd.DataFrame([run.numbers for run in runs]).select_dtypes("number").iloc[:, :MAX_PANELS]
    labels = pd.DataFrame([run.setting for run in runs], dtype=object).map(literal)
    labels = labels.loc[:, labels.nunique() > 1]
    if numbers.empty or labels.empty:
        return
    swept, *others = labels.columns
    x, hue = pd.Series([run.setting[swept] for run in runs]), ", ".join(others)
    points = numbers.rename(columns=literal).melt(var_name="key", ignore_index=False)
    points["x"] = x if x.dtype.kind in "if" and x.notna().all() else labels[swept]
    points[hue] = labels[others].agg(", ".join, axis=1)
    grid = sns.FacetGrid(points, col="key", hue=hue, col_wrap=min(3, numbers.shape[1]), sharey=False)
    grid.map(sns.lineplot, "x", "value", marker="o").set_titles("{col_name}").set_axis_labels(swept, "")
    sources = dict.fromkeys(str(run.numbers["source"]) for run in runs if "source" in run.numbers)
    grid.figure.set_layout_engine("constrained")
    if others:
        grid.figure.legend(*grid.axes[0].get_legend_handles_labels(), title=hue, loc="outside right center")
    page.export(grid.figure, path, formats, "\n".join(sources))
