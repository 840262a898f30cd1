import numpy as np
import pandas as pd
import pytest

from gofkit import bayes
from gofkit.compendium import datasets, ledger, project
from gofkit.studies import replicate

SPREAD = pd.Series([0.0, 0.0])
SPREAD.attrs["as_in_the_paper"] = True


def publish(monkeypatch, example, speeds):
    """Pretend that the paper printed these speeds' numbers, to as many digits as it prints its own."""
    paper, theirs = datasets.published(), ledger.classical(speeds) | {"n": len(speeds)}
    for quantity, printed in paper[example].drop("tree p").items():
        if not printed.startswith("<"):
            paper[example, quantity] = ledger._as_printed(theirs[quantity], printed)
    monkeypatch.setattr(datasets, "published", lambda: paper)


def test_the_shipped_ledger_holds_every_number_and_none_from_the_stand_in():
    table = ledger.read(project.SHIPPED / "figures")
    assert set(datasets.published().index) <= set(ledger.by_example(table).index)
    housefly = table.query("example == 'housefly'")["status"].tolist()
    assert housefly == [ledger.REPRODUCED] * 8 + [ledger.WITHIN]
    assert set(table.query("example == 'Lemma 3'")["status"]) == {ledger.WITHIN}
    synthetic = table[table["source"] == datasets.SYNTHETIC]
    assert (synthetic["status"] == ledger.NEEDS_DATA).all() and not synthetic["ours"].any()


@pytest.mark.slow
def test_a_new_project_computes_the_ledger_until_it_has_its_own(empty_project):
    shipped = ledger.read(project.SHIPPED / "figures")
    fresh, numbers = ledger.by_example(ledger.current()), datasets.published().index
    assert (
        fresh.loc[numbers].to_numpy().tolist() == ledger.by_example(shipped).loc[numbers].to_numpy().tolist()
    )
    assert set(fresh.loc["Lemma 3", "status"]) == {ledger.WITHIN}
    ledger.store("01_housefly", shipped.head(2))
    assert len(ledger.current()) == 2


def test_a_fresh_ledger_names_a_number_that_does_not_reproduce(empty_project):
    published = empty_project / "data" / "published.csv"
    published.write_text(published.read_text().replace("0.2987", "0.2988"))
    table = ledger.ledger(20)
    assert ledger.broken(table) == ["housefly Pearson p"] and "differs: 1" in ledger.summary(table)


def test_downloaded_pitches_are_compared_and_may_differ():
    made_up = pd.Series(np.random.default_rng(0).normal(95, 1.4, 2432).round(1))
    table = ledger.compare("start speed", made_up, SPREAD)
    assert table["status"][["n", "mean", "Pearson p"]].tolist() == ["reproduced", "differs", "reproduced"]
    assert ledger.broken(table.assign(example="start speed", quantity=table.index)) == []


@pytest.mark.slow
def test_the_end_speeds_error_is_tolerated_and_other_pitches_are_not(monkeypatch, outside_data):
    real = pd.read_csv(outside_data / "verlander_2013_fourseam.csv")["end_speed"]
    publish(monkeypatch, "end speed", real)
    ours = (real + 0.1 * (np.random.default_rng(1).random(len(real)) < 0.01)).round(1)
    statuses = set(ledger.compare("end speed", ours, SPREAD)["status"].drop("tree p"))
    assert statuses == {ledger.REPRODUCED, ledger.WITHIN_END_SPEED_ERROR}
    others = real.sample(frac=1, replace=True, random_state=1)
    assert ledger.DIFFERS in set(ledger.compare("end speed", others, SPREAD)["status"])
    assert ledger.WITHIN_END_SPEED_ERROR not in set(ledger.compare("end speed", ours[1:], SPREAD)["status"])


def test_the_classical_numbers_can_be_replicated():
    table = replicate(ledger.classical, "normal", 30, replications=2, rng=0, jobs=1)
    assert table["sample size"].tolist() == table["n"].tolist() == [30, 30]


def test_a_wrong_formula_differs(monkeypatch):
    mean, variance = bayes.prior_moments(10)
    monkeypatch.setattr(bayes, "prior_moments", lambda a: (1.1 * mean, variance))
    assert ledger.lemma3(10)["status"].tolist() == [ledger.DIFFERS, ledger.WITHIN]


@pytest.mark.parametrize("settings", [{"k": 14}, {"k": None}, {"mimicries": 20}, {"dist": "logistic"}])
def test_other_settings_are_not_compared_with_the_papers_tree_pvalue(settings):
    wings = datasets.housefly()
    table = ledger.compare("housefly", wings, ledger.tree_pvalues(wings, seeds=3, **settings))
    assert table.loc["tree p", "status"] == ledger.OTHER_SETTINGS
    assert table.loc["KS p", "status"] == ledger.REPRODUCED
