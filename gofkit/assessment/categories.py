"""Assessing counts of categories against their probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gofkit.assessment.result import Assessment, outcome
from gofkit.core.calibration import simultaneous_band
from gofkit.core.observations import Observations
from gofkit.core.protocols import Finding
from gofkit.core.verdict import Verdict, explain
from gofkit.models.categories import Categories
from gofkit.sampling.categories import bootstrap_counts, category_dependence
from gofkit.statistics.case import surprise
from gofkit.statistics.catalogue import CATEGORICAL, CATEGORICAL_BATTERY, choose
from gofkit.statistics.categorical import count_finding


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CategoryAssessment(Assessment):
    categories: Categories
    band: tuple[np.ndarray, np.ndarray] | None  # simultaneous 95% bounds on the counts

    _measured = "the model's probabilities are"


def assess_categories(
    data: Categories, *, tests: Any, dependence: str | None, simulations: int, seed: int
) -> CategoryAssessment:
    statistics = choose(tests, CATEGORICAL, CATEGORICAL_BATTERY)
    found = category_dependence(data, dependence)
    null, band, findings = None, None, []
    if simulations:
        null = bootstrap_counts(data, statistics, simulations, seed, found)
        findings = _findings(data, null.verdict)
        # On the square-root scale, a rare category's counts spread about as much as a common one's.
        low, high = simultaneous_band(np.sqrt(null.kept + 1))
        band = np.maximum(low, 1) ** 2 - 1, high**2 - 1
    return CategoryAssessment(
        **outcome(
            statistics, null, findings, n=data.n, scored=data.residuals(Observations(data.counts[None]))
        ),
        distance=float(np.abs(data.counts - data.expected).max() / data.n),
        n_missing=data.n_missing,
        seed=seed,
        model_text=f"the given probabilities of {len(data.labels)} categories",
        dependence=found,
        categories=data,
        band=band,
    )


def _findings(data: Categories, verdict: Verdict) -> list[Finding]:
    findings = explain((data, verdict), verdict.to_explain())
    if findings or not verdict.rejects:
        return findings
    worst = np.abs(surprise(data.counts, data.expected, data.n)).argmax()
    return [count_finding(data, int(worst), verdict.pvalue)]
