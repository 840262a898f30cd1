import json
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest

from gofkit.cli import main
from gofkit.compendium import datasets, execution, ledger, page, project, savant

DRAW = """
inverse = 1 / k
import matplotlib.pyplot as plt
from gofkit.compendium import page
page.record(inverse=inverse)
page.figure(plt.subplots(figsize=(1, 1))[0], "tiny")
"""


HOUSEFLY = """
from gofkit.compendium import datasets, ledger
wings = datasets.housefly()
ledger.enter("housefly", ledger.compare("housefly", wings, ledger.tree_pvalues(wings, k=k, seeds=20)))
"""


def reproduce(*names, **options):
    runs = execution.reproduce(execution.plan(names, **options), jobs=1)
    return {run.notebook.stem: run for run in runs}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def snapshot(folder):
    files = [*folder.glob("notebooks/*"), *folder.glob("figures/*")]
    return {path.name: path.read_bytes() for path in files}


def test_init_overwrites_nothing(tmp_path, capsys):
    mine = tmp_path / "data" / "housefly.csv"
    mine.parent.mkdir()
    mine.write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert mine.read_text() == "mine"
    assert f"Left alone: {mine}" in capsys.readouterr().out
    assert project.is_project(tmp_path)
    assert not (tmp_path / "notebooks" / "exercises").exists()


def test_reproduce_leaves_other_peoples_notebooks_alone(tmp_path, monkeypatch, capsys):
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce"]) == 1
    assert "gofkit init" in capsys.readouterr().err


@pytest.mark.slow
def test_a_sweep_keeps_its_other_runs_and_the_stored_notebook(write_notebook, empty_project, capsys):
    write_notebook("toy", "k: int = 1\nlabel: str = 'a'\nseed: int = 7", DRAW)
    before = snapshot(empty_project)
    assert main(["run", "toy", "--sweep", "k=0,4", "-p", 'label==1+"2', "--format", "pdf", "-j1"]) == 1
    assert "k=0 FAILED: ZeroDivisionError" in capsys.readouterr().err
    assert snapshot(empty_project) == before

    results = empty_project / "results" / "toy-001"
    summary = pd.read_csv(results / "summary.csv")
    assert summary["k"].tolist() == [0, 4] and summary["inverse"][1] == 0.25
    assert summary["error"].notna().tolist() == [True, False]
    assert summary["label"][0] == "'=1+\"2"
    record = json.loads((results / "run-002" / "run.json").read_text())
    assert record["parameters"] == {"k": 4, "label": '=1+"2', "seed": 7}
    assert record["seed"] == 7 and record["versions"]["pandas"] == pd.__version__
    assert (results / "run-002" / "figures" / "tiny.png").read_bytes().startswith(b"\x89PNG")
    assert (results / "run-002" / "figures" / "tiny.pdf").read_bytes().startswith(b"%PDF")
    assert (results / "summary.pdf").read_bytes().startswith(b"%PDF")

    assert main(["run", "toy", "--out", str(results)]) == 1
    assert "not empty" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("sweeps", "ticks", "lines"),
    [
        (["k=4,0,2"], ["4", "0", "2"], [[0.25, np.nan, 0.5]]),
        (["k=2,4", "label=a,b"], ["2", "4"], [[0.5, 0.25]] * 2),
        (["label=b,None,$a$", "k=2,4"], ["b", "None", r"\$a\$"], [[0.5] * 3, [0.25] * 3]),
    ],
)
def test_a_sweep_draws_each_key_number_against_the_first_swept_parameter(
    write_notebook, no_kernels, monkeypatch, sweeps, ticks, lines
):
    recording = "from gofkit.compendium import page\npage.record(inverse=1 / k, k=k + 1, text='no number')"
    write_notebook("toy", "k: int = 1\nlabel: str | None = 'a'\nseed: int = 7", recording)
    figures = []
    monkeypatch.setattr(page, "export", lambda figure, *where: figures.append(figure))
    main(["run", "toy", "-p", "seed=1", *(f"--sweep={sweep}" for sweep in sweeps)])
    inverse, other = figures[0].axes
    assert (inverse.get_title(), other.get_title()) == ("inverse", "k")
    assert inverse.get_xlabel() == sweeps[0].partition("=")[0]
    np.testing.assert_array_equal([line.get_ydata() for line in inverse.lines], lines)
    assert figures[0].legends or len(sweeps) == 1
    assert [tick.get_text() for tick in inverse.get_xticklabels()] == ticks
    summary = pd.read_csv("results/toy-001/summary.csv").dropna(subset="inverse")
    assert (summary["k (result)"] == summary["k"] + 1).all()


def test_what_release_0_2_stored_opens_whole(tmp_path, monkeypatch, no_kernels, capsys):
    stored = Path(__file__).parent / "reference" / "released"
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "project"))
    text = Path("figures/ledger.csv").read_text(encoding="utf-8")
    assert ledger.current().to_csv(index=False, lineterminator="\n") == text
    assert ledger.summary(ledger.current()).startswith("16 published numbers")
    pitches = datasets.pitches("data/downloads/pitches_1_2017.csv")
    assert pitches.table.equals(
        pd.read_csv("data/downloads/pitches_1_2017.csv").set_axis(pitches.table.index)
    )

    assert [run.objection for run in reproduce().values()] == [None]
    assert Path("figures/ledger.csv").read_text(encoding="utf-8").splitlines()[:9] == text.splitlines()[:9]
    assert main(["run", "toy", "-p", "k=5"]) == 0
    for name in ("run.json", "summary.csv"):
        assert Path("results/toy-001", name).read_bytes() == (stored / "results/toy-001" / name).read_bytes()
    old, new = (json.loads(Path(f"results/toy-00{number}/run.json").read_text()) for number in (1, 2))
    assert old | {"versions": None} == new | {"versions": None}


@pytest.mark.slow
def test_reproduce_is_repeatable_in_every_format_and_stores_only_what_succeeded(
    write_notebook, empty_project, no_workers
):
    write_notebook("toy", "k = 2", DRAW)
    dying = write_notebook("dying", "import os", "os._exit(1)")
    unrun = dying.read_bytes()
    runs = reproduce("toy", "dying", accept=True, formats=["pdf", "svg"])
    assert runs["toy"].error is None and "Kernel died" in runs["dying"].error
    assert dying.read_bytes() == unrun
    dying.unlink()
    first = snapshot(empty_project)
    assert (
        set(first) == {"toy.ipynb", "tiny.png", "tiny.pdf", "tiny.svg"} and b"image/png" in first["toy.ipynb"]
    )
    assert b"/FontFile2" in first["tiny.pdf"] and b"/Type3" not in first["tiny.pdf"]
    assert b"<text" not in first["tiny.svg"]  # outlines need no font

    (empty_project / "figures" / "tiny.pdf").write_text("stale")
    (empty_project / "data" / "mine.csv").write_text("a reader's table is no business of the stamp")
    assert reproduce()["toy"].objection is None
    assert snapshot(empty_project) == first


def test_edits_copies_and_own_notebooks_run_and_write_only_under_results(
    write_notebook, empty_project, no_kernels, capsys
):
    toy = write_notebook("01_toy", "k = 8", DRAW, HOUSEFLY)
    assert main(["reproduce", "--accept", "toy"]) == 0
    assert "within Monte Carlo spread" in capsys.readouterr().out
    shutil.copy(toy, toy.with_stem("01_toy-Copy1"))
    edit(toy, "k = 8", "k = 14")
    before = snapshot(empty_project)
    assert {"ledger.csv", "tiny.png"} <= set(before)

    assert main(["reproduce", "-j1"]) == 0
    said = capsys.readouterr().out
    assert "01_toy.ipynb (edited): see results/toy-001" in said and "01_toy-Copy1.ipynb (not one" in said
    assert ledger.by_example(ledger.current()).to_string() in said  # what the overview shows
    assert snapshot(empty_project) == before
    for folder, inverse in {"toy-001": 1 / 14, "toy-Copy1-001": 1 / 8}.items():
        assert (empty_project / "results" / folder / "figures" / "tiny.png").exists()
        described = json.loads((empty_project / "results" / folder / "run.json").read_text())
        assert described["numbers"] == {"inverse": inverse}

    assert {run.notebook.stem: run.accept for run in execution.plan(accept=True)} == {
        "01_toy": True,
        "01_toy-Copy1": False,
    }
    assert main(["reproduce", "--accept", "toy"]) == 0
    statuses = ledger.current()["status"].tolist()
    assert len(statuses) == 9 and statuses[-1] == ledger.OTHER_SETTINGS


def test_one_wrong_digit_in_the_data_fails_reproduce_and_stores_nothing(
    write_notebook, empty_project, no_kernels, capsys
):
    write_notebook("toy", "k = 8", HOUSEFLY)
    reproduce("toy", accept=True)
    before = snapshot(empty_project)
    edit(empty_project / "data" / "published.csv", "0.2987", "0.2988")
    assert main(["reproduce"]) == 1
    assert "should reproduce, and did not: housefly Pearson p" in capsys.readouterr().err
    assert snapshot(empty_project) == before


def test_an_edit_saved_during_the_run_is_not_overwritten(write_notebook, empty_project, no_kernels):
    saving = "p = pathlib.Path('toy.ipynb')\np.write_text(p.read_text().replace('k = ' + '2', 'k = 3'))"
    toy = write_notebook("toy", "k = 2", "import pathlib", saving, DRAW)
    assert reproduce("toy", accept=True)["toy"].objection == "changed during the run"
    assert nbformat.read(toy, 4).cells[0].source == "k = 3"
    assert not (empty_project / "figures").exists()


@pytest.mark.parametrize("content", ["", "[]", '{"cells": 3}', '{"cells": [{"source": "x"}]}'])
def test_a_damaged_notebook_fails_by_name_and_is_left_alone(empty_project, no_kernels, content):
    (empty_project / "notebooks" / "broken.ipynb").write_text(content)
    assert "broken.ipynb is damaged" in reproduce()["broken"].error
    assert snapshot(empty_project) == {"broken.ipynb": content.encode()}


def test_running_and_saving_in_jupyter_or_other_line_ends_are_no_edit(tmp_path, monkeypatch):
    project.init(tmp_path)
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "notebooks" / "01_housefly.ipynb"
    notebook = nbformat.read(path, 4)
    notebook.cells[2].outputs, notebook.cells[2].execution_count = [], 99
    notebook.cells.append(nbformat.v4.new_code_cell())
    nbformat.write(notebook, path)
    for each in (path, tmp_path / "data" / "housefly.csv"):
        each.write_bytes(each.read_bytes().replace(b"\n", b"\r\n"))
    assert [run.objection for run in execution.plan(["housefly"])] == [None, None]


@pytest.mark.slow
def test_nbval_compares_each_notebook_on_the_pitches_it_was_run_on(write_notebook, empty_project, no_kernels):
    shutil.copy(Path(__file__).parents[2] / "conftest.py", empty_project)
    source = (
        "from gofkit.compendium import datasets\np = datasets.pitches()\nprint(p.source, len(p.end_speed))"
    )
    synthetic = write_notebook("synthetic", "", source)
    reproduce("synthetic", accept=True)
    before_the_download = synthetic.read_text()
    savant.download_path().parent.mkdir()
    savant.download_path().write_text("pitcher,game_year,start_speed,end_speed\n434378,2017,95,87\n")
    reproduce()
    after = synthetic.read_text()
    synthetic.write_text(before_the_download)
    synthetic.with_stem("real").write_text(after)
    edited = nbformat.reads(after, 4)
    edited.cells[1].source = "print('another output')"
    wrong = nbformat.writes(edited)
    synthetic.with_stem("edited").write_text(wrong)
    synthetic.with_stem("older").write_text(wrong.replace(after.split("checksum ")[1][:8], "0" * 8))

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 7 passed" in report and "FAILED notebooks/edited.ipynb" in report
