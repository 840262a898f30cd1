import nbformat
import pytest

from gofkit.compendium import project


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
