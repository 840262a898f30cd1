import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd

from gofkit.cli import main
from gofkit.compendium import project, runner, savant

DRAW = """
import matplotlib.pyplot as plt
from gofkit.compendium import page
page.record(inverse=1 / k)
page.figure(plt.subplots(figsize=(1, 1))[0], "tiny")
"""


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


def test_a_sweep_keeps_its_other_runs_and_the_stored_notebook(write_notebook, empty_project, capsys):
    write_notebook("toy", "k: int = 1\nlabel: str = 'a'\nseed: int = 7", DRAW)
    before = snapshot(empty_project)
    assert main(["run", "toy", "--sweep", "k=0,4", "-p", 'label==1+"2']) == 1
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

    assert main(["run", "toy", "--out", str(results)]) == 1
    assert "not empty" in capsys.readouterr().err


def test_reproduce_is_repeatable_and_publishes_only_what_succeeded(write_notebook, empty_project):
    write_notebook("toy", "k = 2", DRAW)
    dying = write_notebook("dying", "import os", "os._exit(1)")
    unrun = dying.read_bytes()
    errors = {run.notebook.stem: run.error for run in runner.reproduce()}
    assert errors["toy"] is None and "Kernel died" in errors["dying"]
    assert dying.read_bytes() == unrun
    dying.unlink()
    first = snapshot(empty_project)
    assert set(first) == {"toy.ipynb", "tiny.png"} and b"image/png" in first["toy.ipynb"]
    assert [run.error for run in runner.reproduce()] == [None]
    assert snapshot(empty_project) == first


def test_nbval_compares_each_notebook_on_the_pitches_it_was_run_on(write_notebook, empty_project):
    shutil.copy(Path(__file__).parents[2] / "conftest.py", empty_project)
    source = (
        "from gofkit.compendium import datasets\np = datasets.pitches()\nprint(p.source, len(p.end_speed))"
    )
    synthetic = write_notebook("synthetic", "", source)
    list(runner.reproduce())
    before_the_download = synthetic.read_text()
    savant.save(pd.DataFrame({"pitcher": 434378, "game_year": 2017, "start_speed": [95], "end_speed": [87]}))
    list(runner.reproduce())
    after = synthetic.read_text()
    synthetic.write_text(before_the_download)
    synthetic.with_stem("real").write_text(after)
    synthetic.with_stem("edited").write_text(after.replace(") 1\\n", ") 2\\n"))
    synthetic.with_stem("older").write_text(after.replace(after.split("checksum ")[1][:8], "0" * 8))

    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "notebooks"]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 7 passed" in report and "FAILED notebooks/edited.ipynb" in report
