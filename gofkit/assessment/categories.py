"""Assessing counts of categories against their probabilities."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from gofkit.assessment.result import Assessment, assessed
from gofkit.categories import Categories, CategoryResiduals, category_dependence, counts_problem
from gofkit.core.calibration import LEVEL, Verdict, simultaneous_band
from gofkit.core.choice import choose
from gofkit.core.counts import chi_squared, likelihood_ratio, seen_and_expected, signed_root
from gofkit.core.findings import Finding, explain
from gofkit.core.protocols import Statistic
from gofkit.core.runner import run
from gofkit.plots import style
from gofkit.plots.page import Layout
from gofkit.plots.style import Axes


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CategoryAssessment(Assessment):
    categories: Categories
    band: tuple[np.ndarray, np.ndarray] | None  # simultaneous 95% bounds on the counts

    _measured = "the model's probabilities are"

    def _layout(self) -> Layout:
        return Layout([_draw], 1, (7.0, 3.8), self._heading())

    def _figures(self) -> dict[str, Callable[..., Any]]:
        return {"categories": _draw}


def _draw(result: CategoryAssessment, *, ax: Axes | None = None, label: str | None = None) -> Axes:
    ax, data = style.axes(ax), result.categories
    at = np.arange(len(data.labels))
    ax.bar(at, data.counts, color=style.SKY, label="observed")
    if result.band:
        ax.vlines(at, *result.band, color=style.INK, label="simultaneous 95% range")
    ax.plot(at, data.expected, "D", color=style.VERMILION, markersize=5, label="expected")
    for number, i in enumerate(map(data.labels.index, result.main_findings.low), 1):
        style.number(ax, i - 0.25, data.counts[i], number, offset=(0, 8))
    named = at[:: math.ceil(len(at) / 30)]  # More names would overlap.
    ax.set_xticks(named, [style.literal(data.labels[i]) for i in named], rotation=90 if len(at) > 6 else 0)
    ax.set(xlabel=style.literal(label or data.name or "category"), ylabel="count")
    style.legend(ax, "upper right", headroom=0.3)
    return ax


def assess_categories(
    data: Categories, *, tests: Any, dependence: str | None, simulations: int, seed: int
) -> CategoryAssessment:
    found = category_dependence(data, dependence)
    problem = counts_problem(data, choose(tests, STATISTICS, ["pearson", "hump", "gap"]), found)
    outcome = run(replace(problem, explain=partial(_findings, data)), simulations, seed)
    band = None
    if outcome.null:  # On the square-root scale, a rare category's counts spread as much as a common one's.
        low, high = simultaneous_band(np.sqrt(outcome.null.kept + 1))
        band = np.maximum(low, 1) ** 2 - 1, high**2 - 1
    return CategoryAssessment(
        **assessed(problem, outcome, n=data.n, scored=data.residuals(problem.data)),
        distance=float(np.abs(data.counts - data.expected).max() / data.n),
        n_missing=data.n_missing,
        seed=seed,
        model_text=f"the given probabilities of {len(data.labels)} categories",
        dependence=found,
        categories=data,
        band=band,
    )


def _findings(data: Categories, verdict: Verdict) -> list[Finding]:
    if not verdict.rejects:
        return []
    worst = np.abs(signed_root(data.counts, data.expected, data.n)).argmax()
    return explain((data, verdict), verdict.to_explain()) or [_finding(data, int(worst), verdict.pvalue)]


def _finding(data: Categories, i: int, pvalue: float) -> Finding:
    label, counts = data.labels[i], (data.counts[i], data.expected[i])
    z = float(signed_root(*counts, data.n))
    text = f"too {'many' if z > 0 else 'few'} of {label!r}: {seen_and_expected(*counts)}"
    step = f"reconsider the share of {label!r}, which in the data is {counts[0] / data.n:.3g}"
    return Finding("hump" if z > 0 else "gap", label, label, *counts, pvalue, text, abs(z), next_step=step)


def _extreme_count(name: str, sign: int) -> Statistic:
    def compute(r: CategoryResiduals) -> np.ndarray:
        return (sign * signed_root(r.observed, r.expected, r.expected.sum())).max(axis=1)

    def findings(rejected: tuple[Categories, Verdict], pvalue: float) -> list[Finding]:
        data, verdict = rejected
        signed = sign * signed_root(data.counts, data.expected, data.n)
        pvalues = np.where(signed > 0, verdict.further_pvalues(name, signed, pvalue), 1)
        return [_finding(data, int(i), pvalues[i]) for i in np.flatnonzero(pvalues <= LEVEL)]

    return Statistic(name, compute, explain=findings)


def _pearson(r: CategoryResiduals) -> np.ndarray:
    return chi_squared(r.observed, r.expected)


def _textbook(statistic: float, r: CategoryResiduals) -> float:
    return special.chdtrc(len(r.expected) - 1, statistic)


STATISTICS = [
    Statistic("pearson", _pearson, weight=2, textbook=_textbook, title="Pearson"),
    Statistic("ceda", lambda r: likelihood_ratio(r.observed, r.expected), textbook=_textbook, title="CEDA"),
    _extreme_count("hump", 1),
    _extreme_count("gap", -1),
]
