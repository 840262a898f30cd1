import mistune
import numpy as np
import pandas as pd
import pytest

import gofkit as gk

X = np.random.default_rng(0).gamma(2, size=200)
NASTY = "[a|b] *c* <b>5%</b> $x_1$ & \\input{y} #~^\nnext"


@pytest.fixture(scope="module")
def categories():
    labels = pd.Series([NASTY] * 30 + ["b"] * 10, name=NASTY)
    return gk.ceda_test(labels, dist={NASTY: 0.5, "b": 0.5}, simulations=99, rng=0)


def parsed(markdown):
    """The caption and the cells as a Markdown parser reads them, which must be as plain text."""

    def text(node):
        assert all(child["type"] == "text" for child in node["children"])
        return "".join(child["raw"] for child in node["children"])

    nodes = mistune.create_markdown(renderer=None, plugins=["table", "math", "strikethrough"])(markdown)
    caption, table = (node for node in nodes if node["type"] != "blank_line")
    head, body = table["children"]
    return text(caption), [[text(cell) for cell in row["children"]] for row in [head, *body["children"]]]


def test_users_text_stays_text_in_markdown(categories):
    caption, rows = parsed(categories.to_markdown())
    assert " ".join(NASTY.split()) in caption
    assert rows[1:] == [[" ".join(NASTY.split()), "30", "20.0"], ["b", "10", "20.0"]]


def test_users_text_stays_text_in_latex(categories):
    row = (
        r"{[}a$|$b{]} {*}c{*} $<$b$>$5\%$<$/b$>$ \$x\_1\$ \& \textbackslash{}input\{y\} "
        r"\#\textasciitilde{}\textasciicircum{} next & 30 & 20.0 \\"
    )
    assert row in categories.to_latex().splitlines() and r"\input" not in categories.to_latex()


def test_an_assessments_tables_and_sentence_have_its_numbers():
    result = gk.assess(np.r_[X.round(1), np.nan], simulations=99, rng=7)
    caption, rows = parsed(result.to_markdown())
    assert [float(row[2]) for row in rows[1:]] == [*result.tests.pvalue, result.pvalue]
    assert [row[0] for row in parsed(result.to_markdown("findings"))[1][1:]] == result.findings.text.tolist()
    assert result.model_text in caption and result.to_latex().isascii()
    facts = ["200 observations", "1 more", "resolution of 0.1", "seed 7", "99 simulations", "was rejected"]
    assert all(fact in result.to_sentence() for fact in [*facts, "p ≤ 0.01", result.findings.text[0]])
    with pytest.raises(ValueError, match="one of the result's tables"):
        result.to_latex("pvalue")


def test_a_comparison_keeps_the_model_that_could_not_be_fitted():
    result = gk.compare(X - 1, ["gamma", "norm", "laplace"], simulations=0)
    rows = parsed(result.to_markdown())[1]
    assert [row[0] for row in rows[1:]] == result.table.index.tolist() and "not fitted" in rows[-1][-1]
    assert f"{result.table.delta_aic.iloc[1]:.1f} ahead of {result.table.index[1]}" in result.to_sentence()


@pytest.mark.parametrize("test", [gk.assess, gk.ceda_test, gk.compare])
def test_a_sentence_claims_no_more_than_the_summary(test):
    assert "reject" not in test(X, simulations=0).to_sentence()
    assert "cannot reject" in test(X, simulations=9).to_sentence()
    shifted = test(X + 5 * (np.arange(200) >= 100), simulations=19, rng=0)
    assert "level changes" in shifted.to_sentence()


def test_relative_belief_is_published_with_its_scope():
    result = gk.relative_belief_test(X.reshape(-1, 2), draws=100, rng=0)
    assert float(parsed(result.to_markdown())[1][1][1]) == pytest.approx(result.ratio)
    assert "radii alone" in result.to_sentence()


@pytest.mark.slow
def test_a_regressions_sentence_says_what_was_looked_for():
    import statsmodels.formula.api as smf

    table = pd.DataFrame({"dose": X, "y": X**2 + np.random.default_rng(1).normal(size=len(X))})  # synthetic
    result = gk.assess(smf.ols("y ~ dose", table).fit(), simulations=99, rng=0)
    sentence = result.to_sentence()
    assert "200 observations of y to the linear model y ~ dose" in sentence
    assert "curve, changing spread," in sentence and "_" not in sentence
    assert sentence.endswith(f'The main finding was "{result.findings.text[0]}".')
