"""What `assess` returns."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.battery import Verdict
from gofkit.montecarlo import describe_pvalue
from gofkit.results import Result


@dataclass(frozen=True)
class Finding:
    kind: str
    low: Any
    high: Any
    observed: float
    expected: float
    pvalue: float
    text: str
    evidence: float  # roughly in standard errors; it orders findings that share a p-value


@dataclass(frozen=True)
class TableFinding(Finding):
    rows: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)


def seen_and_expected(observed: float, expected: float) -> str:
    amount = (
        f"{expected:,.0f}" if expected >= 9.5 else f"{expected:.2g}" if expected >= 0.001 else "almost none"
    )
    return f"{observed:,.0f} seen, {amount} expected"


def outcome(
    verdict: Verdict | None, simulations: int, findings: list[Any], n: int, of: type = Finding
) -> dict:
    """The fields of an `Assessment` that follow from its simulations."""
    ordered = sorted(findings, key=lambda finding: (finding.pvalue, -finding.evidence))
    table = pd.DataFrame(map(asdict, ordered), columns=[f.name for f in fields(of) if f.name != "evidence"])
    table.insert(7, "excess", (table.observed - table.expected).astype(float) / n)
    return {
        "n": n,
        "pvalue": verdict.calibration.pvalue if verdict else None,
        "findings": table,
        "simulations": simulations,
        "failed": simulations - len(verdict.null) if verdict else 0,
    }


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Assessment(Result):
    """The verdict, the tests behind it, and where the data depart."""

    pvalue: float | None  #: For all the tests together; None with `simulations=0`.
    tests: pd.DataFrame  #: By test: statistic, pvalue, textbook_pvalue.
    #: Strongest first: kind, low, high, observed, expected, pvalue, text, and `excess`, which is
    #: (observed - expected) / n. A true model has any finding at most 5% of the time.
    findings: pd.DataFrame
    #: The size of the departure: the largest difference between a share of the data and the model's.
    distance: float
    simulations: int
    failed: int  #: Simulations left out because their refit failed.

    def _headline(self) -> tuple[str, object]:
        """The model, and the rounding."""
        raise NotImplementedError

    def _summary(self) -> list[str]:
        model, rounding = self._headline()
        lines = [f"Fit to {model}", self._sample_line(rounding)]
        lines.append(describe_pvalue(self.pvalue, self.simulations, self.failed))
        if self.pvalue is None:
            return [*lines, self.tests.drop(columns="pvalue").to_string(na_rep="")]
        if self.findings.empty:
            return [*lines, "No departure found at the 5% level."]
        lines += [f"- {text}" for text in self.findings.text]
        points = np.format_float_positional(100 * self.distance, 2, fractional=False, trim="-")
        return [*lines, f"Size: {self._measured} off by at most {points} percentage points."]

    _measured = "the model's cumulative probabilities are"
