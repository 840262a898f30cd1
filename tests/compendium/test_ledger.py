import numpy as np
import pandas as pd
import pytest

from gofkit import bayes
from gofkit.cli import main
from gofkit.compendium import datasets, ledger, savant


def statuses(table, example):
    return table.loc[example, "status"].to_dict()


def save_as_2017(start, end):
    speeds = {"start_speed": start, "end_speed": end}
    savant.save(pd.DataFrame({"pitcher": savant.VERLANDER, "game_year": 2017, **speeds}))


def test_without_the_download_only_the_housefly_and_the_lemma_count(empty_project):
    table = ledger.ledger(seeds=40)
    housefly = statuses(table, "housefly")
    assert housefly.pop("tree p") == ledger.WITHIN
    assert list(housefly.values()) == [ledger.REPRODUCED] * 8
    assert set(statuses(table, "Lemma 3").values()) == {ledger.WITHIN}
    speeds = table.loc[["start speed", "end speed"]]
    assert len(speeds) == 16 and set(speeds["status"]) == {ledger.NEEDS_DATA} and not speeds["ours"].any()
    assert ledger.broken(table) == []


def test_downloaded_pitches_are_compared_and_may_differ(empty_project):
    made_up = np.random.default_rng(0).normal(95, 1.4, 2432).round(1)
    save_as_2017(made_up, made_up - 8)
    table = ledger.ledger(seeds=40)
    start = statuses(table, "start speed")
    assert (start["n"], start["mean"], start["Pearson p"]) == ("reproduced", "differs", "reproduced")
    assert ledger.NEEDS_DATA not in set(table["status"])
    assert ledger.broken(table) == []


def test_one_wrong_digit_fails_reproduce(write_notebook, empty_project, capsys):
    write_notebook("empty", "")
    published = empty_project / "data" / "published.csv"
    published.write_text(published.read_text().replace("0.2987", "0.2988"))
    assert main(["reproduce"]) == 1
    assert "should reproduce, and did not: housefly Pearson p" in capsys.readouterr().err


def test_a_wrong_formula_differs(monkeypatch):
    mean, variance = bayes.prior_moments(10)
    monkeypatch.setattr(bayes, "prior_moments", lambda a: (1.1 * mean, variance))
    assert ledger.lemma3(10)["status"].tolist() == [ledger.DIFFERS, ledger.WITHIN]


@pytest.mark.parametrize("settings", [{"k": 14}, {"k": None}, {"mimicries": 20}])
def test_other_settings_are_not_compared_with_the_papers_tree_pvalue(settings):
    wings = datasets.housefly()
    table = ledger.compare("housefly", wings, ledger.tree_pvalues(wings, seeds=3, **settings))
    assert table.loc["tree p", "status"] == ledger.OTHER_SETTINGS
    assert table.loc["KS p", "status"] == ledger.REPRODUCED
