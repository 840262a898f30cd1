"""Putting a regression's findings together, so that one cause is told once.

A missed curve also skews the residuals, and an outlier trips most tests. So we mend each cause that can
be mended, name one that clears all or else the strongest, and ask what still holds.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gofkit.assessment.regression.case import RegressionCase, in_residuals
from gofkit.assessment.regression.model import Regression
from gofkit.assessment.regression.predictors import FITTED
from gofkit.assessment.regression.reading import LEAST_SPARE
from gofkit.assessment.regression.trial import Trial
from gofkit.core.bootstrap import score
from gofkit.core.protocols import Finding, TableFinding
from gofkit.core.verdict import Verdict, explain
from gofkit.statistics import scan

MOST_FINDINGS = 3  # that are mended in turn; the null was simulated for a model with none of the mends
#: Findings of the residuals' whole law, which include its far tail.
WIDE = {"overdispersion", "zeros", "skew", "heavy_tails"}
SHAPES = {"skew", "heavy_tails", "light_tails", "hump", "gap"}


@dataclass(frozen=True)
class Mend:
    """A finding, and the model and its verdict once that is allowed for."""

    finding: TableFinding
    trial: Trial
    verdict: Verdict

    @property
    def merit(self) -> tuple[bool, float]:
        return not self.verdict.rejects, self.finding.evidence


def find_departures(trial: Trial, verdict: Verdict, rows: pd.Index, response: str) -> list[TableFinding]:
    told: list[TableFinding] = []
    while verdict.rejects and len(told) < MOST_FINDINGS:
        case = RegressionCase(trial.observed, verdict, rows, response)
        findings = _described(case)
        if any(f.kind == g.kind and f.columns in (g.columns, [FITTED]) for f in findings for g in told):
            break  # A mend fell short, and what it left would pass for other faults.
        if told and trial.model.family.binary:  # Its outliers' null is tied to the unmended chances.
            findings = [finding for finding in findings if finding.kind != "outlier"]
        mends = (_mend(finding, case, trial) for finding in findings if finding.pvalue <= verdict.pvalue)
        best = max(filter(None, mends), key=lambda mend: mend.merit, default=None)
        # Each ranks below the causes that were allowed for before it.
        least, most = (told[-1].pvalue, told[-1].evidence - 1e-6) if told else (0, np.inf)
        for finding in [best.finding] if best else findings:
            told.append(
                replace(finding, pvalue=max(finding.pvalue, least), evidence=min(finding.evidence, most))
            )
        if not best:
            break
        trial, verdict = best.trial, best.verdict
    return told


def _described(case: RegressionCase) -> list[TableFinding]:
    verdict = case.verdict
    findings = explain(case, verdict.to_explain())
    if not findings:  # Only a test with no words of its own rejects: show the clearest hump or gap.
        shape = case.sorted_scores
        best = max((*scan.strongest(shape.residuals, sign, 1)[0], sign) for sign in (1, -1))
        findings = [in_residuals(scan.interval_finding(shape, *best, verdict.pvalue))]
    kinds = {finding.kind for finding in findings}
    if "outlier" in kinds and kinds & WIDE and not case.outlying[1]:
        findings = [finding for finding in findings if finding.kind != "outlier"]
    if kinds & {"overdispersion", "underdispersion", "zeros"}:
        findings = [finding for finding in findings if finding.kind not in SHAPES]
    elif "skew" in kinds:  # One long tail raises the kurtosis too.
        findings = [finding for finding in findings if finding.kind != "heavy_tails"]
    # The rejection's own p-value stays with the strongest finding.
    first = min(findings, key=Finding.order)
    return [replace(f, pvalue=verdict.pvalue) if f is first else f for f in findings]


def _mend(finding: TableFinding, case: RegressionCase, trial: Trial) -> Mend | None:
    r, n = trial.observed, trial.ranks.n
    if not isinstance(trial.model, Regression):
        return None
    if finding.kind in ("curve", "interaction"):
        trial = _with_term(trial, finding.kind)
    elif (
        finding.kind == "outlier" and case.outlying[1]
    ):  # A coefficient for each row takes it out of the fit.
        trial = trial.with_columns(np.arange(n)[:, None] == case.outlying[0])
    elif finding.kind == "changing_spread" and not trial.model.family.discrete:
        terms = trial.alternatives.spreads
        columns = np.column_stack([np.ones(n), terms.block(terms.strongest(r.spreads[0]))])
        weights = trial.model.family.weights / _variance_ratios(columns, r.by_row[0] ** 2)
        trial = trial.with_columns(np.empty((n, 0)), weights)
    else:
        return None
    verdict = case.verdict
    # If the mended model fits exactly, nothing is left to tell.
    observed = np.median(verdict.simulated, axis=0)
    if trial.fit.ok.all() and trial.model.design.spare >= LEAST_SPARE:
        scores = score(verdict.statistics, trial.observed)[0]
        observed = np.where(np.isnan(scores), observed, scores)
    return Mend(finding, replace(trial), replace(verdict, observed=observed))  # a copy has no terms to hold


def _with_term(trial: Trial, kind: str) -> Trial:
    """With the strongest interaction, or with every curve in the predictor that has the strongest."""
    r, alternatives = trial.observed, trial.alternatives
    terms, evidence = (
        (alternatives.curves, r.curves) if kind == "curve" else (alternatives.interactions, r.interactions)
    )
    along = terms.terms[terms.strongest(evidence[0])].along
    columns = np.hstack([term.build() for term in terms.terms if term.along == along])
    return trial.with_columns(columns[:, : max(1, trial.model.design.spare // 2)])


def _variance_ratios(columns: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """A log-linear model of the squared residuals, by a few steps of scoring."""
    logs = np.zeros(len(squares))
    for _ in range(8):
        step = columns @ np.linalg.lstsq(columns, squares / np.exp(logs) - 1)[0]
        logs += step / max(1, np.abs(step).max())
    return np.exp(logs)
