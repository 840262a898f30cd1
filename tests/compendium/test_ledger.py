import numpy as np
import pandas as pd
import pytest

from gofkit import bayes
from gofkit.compendium import datasets, ledger, project
from gofkit.studies import replicate

SPREAD = pd.Series([0.0, 0.0])
SPREAD.attrs["as_in_the_paper"] = True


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


def test_pitches_as_many_as_the_papers_are_compared_digit_for_digit_and_may_differ():
    made_up = pd.Series(np.random.default_rng(0).normal(95, 1.4, 2432).round(1))
    table = ledger.compare("start speed", made_up, SPREAD)
    assert table["status"][["n", "mean", "Pearson p"]].tolist() == ["reproduced", "differs", "reproduced"]
    assert ledger.broken(table.assign(example="start speed", quantity=table.index)) == []


def test_another_sample_reproduces_nothing_and_its_conclusions_are_compared():
    recorded = datasets.recorded_statistics()
    table = ledger.compare("start speed", recorded, SPREAD)
    assert table.loc["n"].tolist() == ["2432", "2371 (61 fewer)", ledger.OTHER_SAMPLE]
    for quantity, status in table["status"].items():
        assert status == (ledger.SAME_CONCLUSION if quantity.endswith(" p") else ledger.OTHER_SAMPLE)
    passing = ledger.compare("start speed", recorded | {"KS p": 0.2, "mean": 95.34992}, SPREAD)
    assert passing["status"][["KS p", "mean"]].tolist() == [ledger.DIFFERS, ledger.OTHER_SAMPLE]


def test_a_claim_holds_as_far_as_its_parts_do():
    checks = {"a": ("", "", [True, True]), "b": ("", "", [True, False]), "c": ("", "", False)}
    assert ledger.claims(checks)["status"].tolist() == ["holds", "holds in part", "does not hold"]
    assert set(ledger.claims(checks, papers_data=False)["status"]) == {ledger.NEEDS_DATA}


def test_claims_and_lemma_3_are_counted_apart_from_the_published_numbers():
    table = ledger.read(project.SHIPPED / "figures")
    assert ledger.summary(table).startswith(f"{len(datasets.published())} published numbers")
    assert "6 values of Lemma 3" in ledger.summary(table)


def test_the_classical_numbers_can_be_replicated():
    table = replicate(ledger.classical, "normal", 30, replications=2, rng=0, jobs=1)
    assert table["sample size"].tolist() == table["n"].tolist() == [30, 30]


def test_a_wrong_formula_differs(monkeypatch):
    mean, variance = bayes.prior_moments(10)
    monkeypatch.setattr(bayes, "prior_moments", lambda a: (1.1 * mean, variance))
    assert ledger.lemma3(10)["status"].tolist() == [ledger.DIFFERS, ledger.WITHIN]


@pytest.mark.parametrize(
    "settings",
    [
        {"k": 14},
        {"k": None},
        {"mimicries": 20},
        {"dist": "logistic"},
        {"linkage": "average"},
        {"k": None, "bins": [42, 48]},
    ],
)
def test_other_settings_are_not_compared_with_the_papers_tree_pvalue(settings):
    wings = datasets.housefly()
    table = ledger.compare("housefly", wings, ledger.tree_pvalues(wings, seeds=3, **settings))
    assert table.loc["tree p", "status"] == ledger.OTHER_SETTINGS
    assert table.loc["KS p", "status"] == ledger.REPRODUCED
