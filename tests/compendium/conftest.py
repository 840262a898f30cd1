import contextlib
import io
import os
from concurrent.futures import Future
from types import SimpleNamespace
from unittest import mock

import nbformat
import papermill
import pytest

from gofkit.compendium import execution, page, project


@pytest.fixture
def no_workers(monkeypatch):
    """papermill runs in this process, which saves the seconds that a worker takes to start."""

    def submit(function, run):
        future = Future()
        future.set_result(function(run))
        return future

    pool = SimpleNamespace(submit=submit, shutdown=lambda **options: None)
    monkeypatch.setattr(execution, "ProcessPoolExecutor", lambda *args, **options: pool)
    with mock.patch.dict(os.environ, JUPYTER_PREFER_ENV_PATH="1"):
        yield


@pytest.fixture
def no_kernels(monkeypatch, no_workers):
    """The notebooks' cells run in this process too."""

    def execute(run):
        notebook, variables = nbformat.read(run.notebook, 4), {}
        with monkeypatch.context() as patch:
            patch.setenv("GOFKIT_OUTPUT", str(run.folder.resolve()))
            patch.chdir(run.cwd)
            patch.setenv("GOFKIT_FORMATS", " ".join(run.formats))
            patch.setattr(page, "_numbers", {})
            for number, cell in enumerate((cell for cell in notebook.cells if cell.cell_type == "code"), 1):
                cell.outputs, cell.execution_count = [], number

                def display(bundle, outputs=cell.outputs, **options):
                    outputs.append(
                        nbformat.v4.new_output("display_data", {"text/plain": bundle["text/plain"]})
                    )

                patch.setattr(page, "display", display)
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    try:
                        exec(cell.source, variables)
                    except ZeroDivisionError as error:  # the failure that the tests provoke
                        raise papermill.PapermillExecutionError(0, 0, "", repr(error), "", []) from None
                if printed.getvalue():
                    cell.outputs.append(nbformat.v4.new_output("stream", text=printed.getvalue()))
                if "parameters" in cell.metadata.get("tags", []):
                    variables |= run.setting
        nbformat.write(notebook, run.folder / run.notebook.name)

    monkeypatch.setitem(page.SAVE_STYLE, "savefig.dpi", 10)
    monkeypatch.setattr(execution, "_papermill", execute)


@pytest.fixture
def empty_project(tmp_path, monkeypatch):
    """The working directory is a project with the data and no notebooks."""
    folder = tmp_path / "my {project}"
    project.init(folder)
    (folder / "notebooks").mkdir(exist_ok=True)
    for notebook in folder.glob("notebooks/*.ipynb"):
        notebook.unlink()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def write_notebook(empty_project):
    def write(name, parameters, *sources):
        cells = [nbformat.v4.new_code_cell(source) for source in (parameters, *sources)]
        cells[0].metadata["tags"] = ["parameters"]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        path = empty_project / "notebooks" / f"{name}.ipynb"
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        return path

    return write
