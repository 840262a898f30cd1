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
from nbclient import NotebookClient
from statsmodels.datasets import macrodata

import gofkit as gk
from gofkit.cli import main
from gofkit.compendium import datasets, page, parameters, project

pytestmark = pytest.mark.usefixtures("no_kernels")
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
def test_a_notebook_is_accepted_as_it_is_stored(path):
    assert project.objection(path) is None, f"make accept NOTEBOOK={path.stem}"


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.stem)  # the overview computes nothing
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
    assert len(marked) == 8
    assert all(datasets.SYNTHETIC in text or "MLB" in text for text in marked)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "from_r"),
    [("start_speed", ["93.45113", "2.226201", "234.15", "0.026769"]), ("end_speed", ["238.93", "0.027271"])],
)
def test_real_pitches_of_another_season_run_and_reproduce_nothing(tmp_path, outside_data, name, from_r):
    text, record = run(
        tmp_path, name, f"file={outside_data / 'verlander_2013_fourseam.csv'}", "simulations=99"
    )
    assert record["numbers"]["n"] == 2206
    shown = [float(number) for number in re.findall(r"\d+\.\d+", text)]
    assert all(any(round(ours, len(r.split(".")[1])) == float(r) for ours in shown) for r in from_r)
    assert "does not apply" in text and "reproduced" not in text and "SYNTHETIC" not in text
    assert len(list(tmp_path.glob("figures/figure_*.png"))) == 3


@pytest.mark.slow
def test_the_housefly_under_other_settings_says_that_the_paper_no_longer_applies(tmp_path):
    text, record = run(tmp_path, "housefly", "k=14", "mimicries=500", "seeds=5", "simulations=99")
    assert record["numbers"]["bins"] == 14
    assert "500 mimicries, K = 14 bins" in text and "no longer applies" in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("housefly", ["column=Mass", "dist=gamma", "seeds=3"]),
        ("start_speed", ["column=visits", "dist=poisson", "k=None"]),
        ("end_speed", ["column=mass", "dist=lognorm"]),
        ("real_data", ["columns=mass,length", "draws=200"]),
    ],
)
def test_own_data_run_in_the_papers_notebooks_with_no_claim_about_the_paper(tmp_path, name, settings):
    rng, file = np.random.default_rng(0), tmp_path / "my *own* $table$.csv"
    made_up = {"mass": rng.gamma(9, size=90), "length": rng.normal(size=90), "visits": rng.poisson(6, 90)}
    table = pd.DataFrame(made_up).assign(site="north")
    table.loc[3, "mass"] = None
    table.to_csv(file, sep=";", decimal=",", index=False)
    text, record = run(tmp_path / "out", name, f"file={file}", "simulations=99", *settings)
    assert 0 < record["numbers"]["pvalue"] <= 1
    assert "my &#42;own&#42; &#36;table&#36;.csv" in text
    text = text.replace("These are not the paper's data", "").replace(f"{name}_", "")
    assert not re.search(r"paper|reproduced|SYNTHETIC|Verlander|pitch|mph|\bwing|iris", text)
    assert not (tmp_path / "out" / "ledger.csv").exists()
    figures = [line for line in text.splitlines() if line.startswith("Figure |")]
    assert figures and all(file.name in line for line in figures)
    assert ("say nothing about" in text) == name.endswith("speed")  # their tests are of normality


def test_a_fresh_clone_draws_figures_7_and_8_from_the_real_season():
    shown = "\n".join(texts(ROOT / "notebooks" / "02_start_speed.ipynb"))
    for name in ("figure_07", "figure_08"):
        assert re.search(rf"{name} \| Verlander's 2017 fastballs", shown)


@pytest.mark.slow
def test_settings_that_the_recorded_bins_cannot_serve_draw_the_labelled_stand_in(tmp_path, monkeypatch):
    monkeypatch.setenv("GOFKIT_STAND_IN", "1")
    text, _ = run(tmp_path, "start_speed", "bins=94,95,96", "simulations=99", "seeds=3")
    assert f"figure_08 | {datasets.SYNTHETIC}" in text
    assert set(pd.read_csv(tmp_path / "ledger.csv")["source"]) == {datasets.RECORDED}


@pytest.mark.slow
def test_penguins_in_file_order_are_not_called_normal(tmp_path):
    _, record = run(tmp_path, "real_data", f"file={ROOT / 'data' / 'penguins.csv'}", "simulations=99")
    assert record["numbers"].get("ratio_if_independent", record["numbers"]["ratio"]) < 1


@pytest.mark.parametrize("seed", range(8))
def test_the_erratas_dependent_series_does_not_turn_on_the_seed(seed):
    economy = macrodata.load_pandas().data
    result = gk.assess(100 * economy["realinv"] / economy["realgdp"], rng=seed)
    assert result.pvalue_independent < 0.01 and result.pvalue > 0.1


def test_a_column_must_be_named_unless_there_is_no_choice():
    table = pd.DataFrame({"row": [1, 2], "site": ["a", "b"], "mass": [1.5, 4], "length": [2.5, 9]})
    assert list(datasets.find_columns(table, None)) == ["mass", "length"]
    assert datasets.find_column(table[["row", "site", "mass"]], None).name == "mass"
    with pytest.raises(ValueError, match="Set `column`"):
        datasets.find_column(table, None)
    with pytest.raises(ValueError, match="did you mean 'length'"):
        datasets.find_columns(table, ["mass", "lenght"])


@pytest.mark.slow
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


@pytest.mark.slow
def test_moving_a_slider_redraws_and_a_saved_explorer_holds_a_model_for_every_widget(monkeypatch):
    monkeypatch.delenv("GOFKIT_OUTPUT", raising=False)
    notebook = nbformat.read(ROOT / "notebooks" / "10_explorer.ipynb", 4)
    saved_models = set(notebook.metadata.widgets["application/vnd.jupyter.widget-state+json"]["state"])
    move = "page._slider_boxes['sliders-show_ceda'].children[0].value = 5"
    notebook.cells.append(nbformat.v4.new_code_cell(move))
    client = NotebookClient(notebook, kernel_name="python3", timeout=300)
    # nbclient's imitation of an Output widget messages the kernel during a cell, which can then stall.
    client.comm_open_handlers.clear()
    client.execute()
    shown = [[output.get("data", {}) for output in cell.get("outputs", [])] for cell in notebook.cells]
    view = "application/vnd.jupyter.widget-view+json"
    assert {data[view]["model_id"] for cell in shown for data in cell if view in data} == saved_models
    assert sum("image/png" in data for data in shown[-1]) == 1
    assert any(data.get("text/plain", "").startswith("With K = 5,") for data in shown[-1])
    # A page that is reloaded gets the widgets' state from the kernel, so a widget must hold the new picture.
    assert "OutputModel" in json.dumps(notebook.metadata.widgets)
