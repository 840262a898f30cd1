"""What nbval does not check: it passes a notebook that was never run, and tries only the defaults."""

import io
import json
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest

from gofkit.cli import main
from gofkit.compendium import datasets, page, parameters

ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted(ROOT.glob("notebooks/[0-9]*.ipynb"))


def outputs(path):
    return [output for cell in nbformat.read(path, 4).cells for output in cell.get("outputs", [])]


def texts(path):
    return [output.get("text") or output["data"]["text/plain"] for output in outputs(path)]


def run(folder, name, *settings):
    assert main(["run", name, "--out", str(folder), *(f"-p{setting}" for setting in settings)]) == 0
    return "\n".join(texts(next(folder.glob("*.ipynb")))), json.loads((folder / "run.json").read_text())


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_stored_executed_and_clean(path):
    assert all(cell.execution_count for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    assert outputs(path)
    assert not [o for o in outputs(path) if o.output_type == "error" or o.get("name") == "stderr"]
    assert not [text for text in texts(path) if str(ROOT) in text or sys.prefix in text]
    for link in re.findall(r"\]\((\w+\.ipynb)\)", path.read_text(encoding="utf-8")):
        assert path.with_name(link).exists()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_every_parameter_has_a_meaning_and_accepts_its_default(path):
    declared = parameters.declared(path).values()
    assert declared
    for parameter in declared:
        assert parameter.meaning
        assert parameter.read(repr(parameter.default)) == parameter.default


def test_the_figures_folder_holds_what_the_notebooks_draw():
    shown = "\n".join(text for path in NOTEBOOKS for text in texts(path))
    named = set(re.findall(r"^Figure \| ([a-z0-9_]+)\b", shown, re.MULTILINE))
    assert {f"figure_{number:02}" for number in range(1, 12)} <= named
    assert named <= {path.stem for path in ROOT.glob("figures/*.png")}


@pytest.mark.parametrize("name", ["02_start_speed", "03_end_speed"])
def test_every_figure_and_table_of_speeds_names_its_source(name):
    shown = [output["data"] for output in outputs(ROOT / "notebooks" / f"{name}.ipynb") if "data" in output]
    marked = [data["text/plain"] for data in shown if "image/png" in data or "text/html" in data]
    assert len(marked) == 6
    assert all(datasets.SYNTHETIC in text or "from MLB" in text for text in marked)


@pytest.mark.parametrize(
    ("name", "from_r"),
    [("start_speed", ["93.45113", "2.226201", "234.15", "0.026769"]), ("end_speed", ["238.93", "0.027271"])],
)
def test_real_pitches_of_another_season_run_and_reproduce_nothing(tmp_path, outside_data, name, from_r):
    text, record = run(tmp_path, name, f"file={outside_data / 'verlander_2013_fourseam.csv'}", "seeds=5")
    assert record["numbers"]["n"] == 2206 and all(number in text for number in from_r)
    assert "does not apply" in text and "reproduced" not in text and "SYNTHETIC" not in text
    assert len(list(tmp_path.glob("figures/figure_*.png"))) == 3


def test_the_housefly_under_other_settings_says_that_the_paper_no_longer_applies(tmp_path):
    text, record = run(tmp_path, "housefly", "k=14", "mimicries=500", "seeds=5")
    assert record["numbers"]["bins"] == 14
    assert "500 mimicries in 14 bins" in text and "no longer applies" in text


def test_the_template_agrees_with_gofkit_check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    made_up = {"site": ["a", "b"] * 30, "mass": np.random.default_rng(0).gamma(9, size=60)}
    pd.DataFrame(made_up).to_csv("my data.csv", sep=";", decimal=",", index=False)
    assert main(["check", "my data.csv", "--by", "site", "--json"]) == 0
    expected = [entry["pvalue"] for entry in json.loads(capsys.readouterr().out)]
    _, record = run(tmp_path / "out", "your_data", "file=my data.csv", "by=site")
    assert sorted(record["numbers"].values()) == sorted(expected)


def test_playing_writes_no_file_and_the_source_is_drawn_on_the_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("GOFKIT_OUTPUT", raising=False)
    shown = []
    monkeypatch.setattr(page, "display", lambda bundle, **options: shown.append(bundle))
    fig, _ = page.panels(1)
    page.figure(fig, "figure_01", source=datasets.SYNTHETIC)
    page.record(pvalue=0.5)
    assert fig.get_supxlabel() == datasets.SYNTHETIC
    assert plt.imread(io.BytesIO(shown[0]["image/png"])).std() > 0
    assert not list(tmp_path.iterdir())


def test_moving_a_slider_redraws(monkeypatch):
    monkeypatch.delenv("GOFKIT_OUTPUT", raising=False)
    shown, drawn = [], []
    monkeypatch.setattr(page, "display", shown.append)
    page.sliders(lambda k: drawn.append(k), k=(30, 2, 20))
    slider = shown[0].children[0]
    assert slider.value == 30
    slider.value = 5
    assert drawn[-1] == 5
