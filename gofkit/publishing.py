"""A result as a table for a paper, in LaTeX or Markdown, and as a sentence for its methods section."""

import re
from collections.abc import Callable
from importlib.metadata import version
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from gofkit.core.calibration import LEVEL

if TYPE_CHECKING:
    from gofkit.assessment import Assessment, Comparison
    from gofkit.bayes import RelativeBeliefResult
    from gofkit.ceda import CedaResult
    from gofkit.results import CalibratedResult, Result

TEST_NAMES = {
    "shapiro_wilk": "Shapiro-Wilk",
    "anderson_darling": "Anderson-Darling",
    "cramer_von_mises": "Cramér-von Mises",
    "kolmogorov_smirnov": "Kolmogorov-Smirnov",
    "henze_zirkler": "Henze-Zirkler",
    "mardia_skewness": "Mardia's skewness",
    "mardia_kurtosis": "Mardia's kurtosis",
    "pearson": "Pearson",
    "bhep": "BHEP",
    "ceda": "CEDA",
}
#: What each test of a regression's residuals looks for, where its name does not say.
RESIDUAL_TESTS = {
    "curve": "a missed curve",
    "interaction": "a missed interaction",
    "dispersion": "the wrong dispersion",
    "zeros": "too many or too few zeros",
    "shapiro_wilk": "non-normality (Shapiro-Wilk)",
    "outlier": "outliers",
}
HEADINGS = {"pvalue": "p", "aic": "AIC", "bic": "BIC", "delta_aic": "ΔAIC", "se": "SE"}
# Braces keep a bracket or a star at the start of a row from being read as part of the line break before it.
LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {mark: "{" + mark + "}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "…": r"\ldots{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "≤": r"$\le$", "≥": r"$\ge$", "Δ": r"$\Delta$", "−": "$-$"}
)


class Write(NamedTuple):
    """How one kind of result is published."""

    table: Callable[[Any], pd.DataFrame]
    caption: Callable[[Any], str]
    sentence: Callable[[Any], str]


def latex(rows: pd.DataFrame, caption: str) -> str:
    """A `table` that needs no package."""
    cells, numeric = _cells(rows)
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    columns = "".join(
        "r" if number else "l" if width < 40 else r"p{0.4\linewidth}"
        for number, width in zip(numeric, widths, strict=True)
    )
    head, *body = (" & ".join(_one_line(cell).translate(LATEX) for cell in row) + r" \\" for row in cells)
    start = [r"\begin{table}", r"\centering", rf"\caption{{{_one_line(caption).translate(LATEX)}}}"]
    tabular = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*start, *tabular, r"\end{tabular}", r"\end{table}", ""])


def markdown(rows: pd.DataFrame, caption: str) -> str:
    """A paragraph for the caption, and a pipe table."""

    def literal(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~^@]", r"\\\g<0>", _one_line(text))

    cells, numeric = _cells(rows)
    head, *body = ([*map(literal, row)] for row in cells)
    rule = ["---:" if number else "---" for number in numeric]
    return "\n".join([literal(caption), "", *(f"| {' | '.join(row)} |" for row in [head, rule, *body]), ""])


def chosen_table(result: "Result", name: str) -> pd.DataFrame:
    rows = getattr(result, name, None) if isinstance(name, str) else None
    if not isinstance(rows, pd.DataFrame):
        raise ValueError(f"table must name one of the result's tables, such as 'findings'; got {name!r}")
    return rows[["text", "pvalue"]].rename(columns={"text": "finding"}) if name == "findings" else rows


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _cells(rows: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The headings and the rows as plain text, and which columns hold numbers."""
    if not isinstance(rows.index, pd.RangeIndex):
        rows = rows.reset_index(names=rows.index.name or "", allow_duplicates=True)
    head = [HEADINGS.get(name, str(name).replace("_", " ")) for name in rows.columns]
    body = [[*map(_cell, rows.columns, row)] for row in rows.itertuples(index=False)]
    return [head, *body], [dtype.kind in "iuf" for dtype in rows.dtypes]


def _cell(column: str, value: Any) -> str:
    if not isinstance(value, Real):
        return "" if value is None else str(value)
    if pd.isna(value):
        return ""
    if column in ("aic", "bic", "delta_aic", "expected"):
        return f"{value:,.1f}"
    if isinstance(value, Integral) or 1e3 <= abs(float(value)) < 1e15:
        return f"{value:,.0f}"
    return f"{value:.3g}" if "pvalue" in str(column) else f"{value:.4g}"


def _p(result: "CalibratedResult") -> str:
    bound = result.pvalue is not None and result.pvalue < 1.5 / (result.simulations - result.failed + 1)
    return f"p {'≤' if bound else '='} {result.pvalue:.3g}"


def _values(result: Any, unit: str = "observations") -> str:
    """The sample, with what was left out of it and how it was recorded."""
    name = getattr(result, "name", None)
    remarks = [f"{result.n_missing:,} more were missing" * bool(result.n_missing), result.recording]
    aside = f" ({'; '.join(filter(None, remarks))})" if any(remarks) else ""
    return f"{result.n:,} {unit}{f' of {name}' if name else ''}{aside}"


def _software(result: "Result") -> str:
    return f"gofkit {version('gofkit')} (seed {result.seed})"


def _bootstrap(result: "CalibratedResult") -> str:
    found = result.dependence
    allowed = f" that allowed for dependence ({found.text})" if found and not found.independent else ""
    failed = f", of which {result.failed:,} could not be refitted" * bool(result.failed)
    return f"a parametric bootstrap{allowed} with {result.simulations:,} simulations{failed}"


def _decision(result: "CalibratedResult") -> str:
    """It carries every doubt that the summary does."""
    assert result.pvalue is not None
    if not result.can_reject:
        return f"so few simulations cannot reject at the 5% level ({_p(result)})"
    text = f"the model was {'not ' * (result.pvalue > LEVEL)}rejected at the 5% level ({_p(result)}"
    if result.pvalue_independent is not None:
        text += f"; p = {result.pvalue_independent:.3g} if the observations are taken as independent"
    if (found := result.dependence) and not found.steady:
        fault = (
            "the model lacks a term for the row order"
            if hasattr(result, "response")
            else "no one law applies"
        )
        return f"{text}), but {found.text}, so {fault} unless the rows were merely sorted"
    return f"{text})"


def _test_name(name: str) -> str:
    return TEST_NAMES.get(name, name.replace("_", " "))


def _tests(result: "Assessment") -> pd.DataFrame:
    rows = result.tests[["statistic", "pvalue"]].rename(index=_test_name)
    together = pd.DataFrame({"pvalue": [result.pvalue]}, pd.Index(["all together"], name="test"), dtype=float)
    return rows[["statistic"]] if result.pvalue is None else pd.concat([rows, together])


def _calibration(result: "Assessment") -> str:
    combined = "combined by Westfall and Young's min-p method and " if len(result.tests) > 1 else ""
    return f"{combined}calibrated by {_bootstrap(result)}"


def _main_finding(result: "Assessment") -> str:
    return "".join(f' The main finding was "{text}".' for text in result.findings.text[:1])


def _assessment_caption(result: "Assessment") -> str:
    return f"Fit of {_values(result)} to {result.model_text}: {result.verdict_text}."


def _assessment_sentence(result: "Assessment") -> str:
    names = [*map(_test_name, result.tests.index)]
    tests = f"the {_listed(names)} statistic{'s' * (len(names) > 1)}"
    start = f"We assessed the fit of {_values(result)} to {result.model_text} in {_software(result)}"
    if result.pvalue is None:
        return f"{start}, with {tests} and no calibrated p-value."
    return f"{start}, with {tests}, {_calibration(result)}; {_decision(result)}.{_main_finding(result)}"


def _regression_caption(result: "Assessment") -> str:
    return f"Checks of {result.model_text}, fitted to {_values(result)}: {result.verdict_text}."


def _regression_sentence(result: "Assessment") -> str:
    faults = _listed([RESIDUAL_TESTS.get(name, _test_name(name)) for name in result.tests.index])
    start = f"We fitted {result.model_text} to {_values(result)}, "
    start += f"and checked its residuals in {_software(result)} for {faults}"
    if result.pvalue is None:
        return f"{start}, with no calibrated p-value."
    tests = "The tests were" if len(result.tests) > 1 else "The test was"
    return f"{start}. {tests} {_calibration(result)}; {_decision(result)}.{_main_finding(result)}"


def _comparison_sentence(result: "Comparison") -> str:
    (name, best), *others = result.assessments.items()
    text = f"We fitted {_listed([*result.assessments])} to {_values(best)} in {_software(result)}, "
    text += "and ranked the fits by AIC"
    if best.pvalue is not None:
        text += f", testing each by {_bootstrap(best)}"
    text += f"; {best.model_text} ranked first"
    text += "".join(f", {result.table.delta_aic[label]:,.1f} ahead of {label}" for label, _ in others[:1])
    return text + ("." if best.pvalue is None else f", and {_decision(best)}.")


def _comparison_caption(result: "Comparison") -> str:
    doubts = [
        f" For {name}, {one.verdict_text}." for name, one in result.assessments.items() if one.unsettled
    ]
    return f"Models for {_values(next(iter(result.assessments.values())))}, by AIC." + "".join(doubts)


def _ceda_sentence(result: "CedaResult") -> str:
    bins = result.bins_text
    text = (
        f"We compared {_values(result)} with {result.model_text} on {bins} by categorical exploratory data "
        f"analysis (Enriquez and Hsieh, arXiv:2011.09682) in {_software(result)}, which gave a tree p-value "
        f"of {result.tree_pvalue:.2f} from {len(result.counts) - 1:,} mimicries"
    )
    return text + ("." if result.pvalue is None else f"; in {_bootstrap(result)}, {_decision(result)}.")


def _belief_table(result: "RelativeBeliefResult") -> pd.DataFrame:
    return pd.DataFrame([{name: getattr(result, name) for name in ("concentration", "ratio", "strength")}])


def _belief_sentence(result: "RelativeBeliefResult") -> str:
    weight = f", counting each dependent row as {result.weight:.2g}" if result.dependence else ""
    return (
        f"We weighed whether the squared radii of {_values(result, 'rows')} follow the Beta law that "
        f"normality implies, with a Dirichlet process of concentration {result.concentration:g} in "
        f"{_software(result)}{weight}; the relative belief ratio was {result.ratio:.3g}, with strength "
        f"{result.strength:.3g}, and concerns the radii alone."
    )


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


WRITERS = {
    "Assessment": Write(_tests, _assessment_caption, _assessment_sentence),
    "RegressionAssessment": Write(_tests, _regression_caption, _regression_sentence),
    "Comparison": Write(lambda r: r.table, _comparison_caption, _comparison_sentence),
    "CedaResult": Write(
        lambda r: r.table[["observed", "expected"]],
        lambda r: f"CEDA of {_values(r)} against {r.model_text}: {r.verdict_text}.",
        _ceda_sentence,
    ),
    "RelativeBeliefResult": Write(
        _belief_table,
        lambda r: f"Relative belief in the radii's law, for {_values(r, 'rows')}.",
        _belief_sentence,
    ),
}
