"""Assessing counts of categories against their probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gofkit.assessment.battery import LEVEL, Battery, Verdict
from gofkit.assessment.result import Assessment, Finding, outcome, seen_and_expected
from gofkit.models.categories import Categories, count_categories
from gofkit.montecarlo import simulate, simultaneous_band
from gofkit.statistics.catalogue import CATEGORICAL, CATEGORICAL_BATTERY
from gofkit.statistics.scan import surprise


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CategoryAssessment(Assessment):
    categories: Categories
    band: tuple[np.ndarray, np.ndarray] | None  # simultaneous 95% bounds on the counts

    _measured = "the model's probabilities are"

    def _headline(self) -> tuple[str, object]:
        return f"the given probabilities of {len(self.categories.labels)} categories", None


def assess_categories(
    frame: Any, dist: Mapping[Any, float], tests: Any, simulations: int, seed: int
) -> CategoryAssessment:
    data = count_categories(frame, dist)
    battery = Battery.choose(tests, CATEGORICAL, CATEGORICAL_BATTERY)
    batch = data.counts[None], data.expected

    def measure(rng: np.random.Generator, size: int) -> np.ndarray:
        counts = data.draw(rng, size)
        return np.hstack([battery.score((counts, data.expected)), counts])

    verdict, band = None, None
    if simulations:
        null = simulate(measure, simulations, seed, values_each=len(dist))
        verdict = Verdict(battery, battery.score(batch)[0], null[:, : len(battery)])
        # On the square-root scale, a rare category's counts spread about as much as a common one's.
        low, high = simultaneous_band(np.sqrt(null[:, len(battery) :] + 1))
        band = np.maximum(low, 1) ** 2 - 1, high**2 - 1
    return CategoryAssessment(
        **outcome(verdict, simulations, _findings(data, verdict) if verdict else [], data.n),
        tests=battery.table(batch, batch, verdict),
        distance=float(np.abs(data.counts - data.expected).max() / data.n),
        n_missing=data.n_missing,
        seed=seed,
        categories=data,
        band=band,
    )


def _findings(data: Categories, verdict: Verdict) -> list[Finding]:
    z = surprise(data.counts, data.expected, data.n)
    findings = []
    for name, pvalue in verdict.to_explain(["hump", "gap"]).items():
        if name:
            signed = z if name == "hump" else -z
            pvalues = np.where(signed > 0, verdict.further_pvalues(name, signed, pvalue), 1)
        else:
            pvalues = np.where(np.abs(z) == np.abs(z).max(), pvalue, 1)
        for i in np.flatnonzero(pvalues <= LEVEL):
            label, counts = data.labels[i], (data.counts[i], data.expected[i])
            kind, amount = ("hump", "many") if z[i] > 0 else ("gap", "few")
            text = f"too {amount} of {label!r}: {seen_and_expected(*counts)}"
            findings.append(Finding(kind, label, label, *counts, pvalues[i], text, abs(z[i])))
    return findings
