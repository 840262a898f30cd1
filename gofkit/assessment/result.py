"""What `assess` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from gofkit.core.bootstrap import Null
from gofkit.core.calibration import LEVEL
from gofkit.core.protocols import Finding, Statistic
from gofkit.results import CalibratedResult, calibrated

MAIN_FINDINGS = 3


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Assessment(CalibratedResult):
    """The verdict, the tests behind it, and where the data depart."""

    #: By test, its `statistic`, its own calibrated `pvalue`, and the `textbook_pvalue` that R prints.
    tests: pd.DataFrame
    #: Strongest first, each with its kind, low, high, observed, expected, pvalue, text, and `excess`, which
    #: is (observed - expected) / n. A true model has any finding at most 5% of the time.
    findings: pd.DataFrame
    #: The size of the departure, as the largest difference between a share of the data and the model's.
    distance: float
    null: pd.DataFrame  #: The simulated statistics, with a column for each test.
    #: The data's statistics as they were ranked among `null`. They differ from those in `tests` where ties
    #: were spread or a large sample was thinned.
    observed: pd.Series
    model_text: str  #: The fitted model, in words.
    notes: tuple[str, ...] = ()  #: What else a reader should know before trusting the verdict.

    _measured = "the model's cumulative probabilities are"

    @property
    def main_findings(self) -> pd.DataFrame:
        """The rows of `findings` that are printed and drawn. They are three at most, and don't overlap."""
        chosen: list[Any] = []
        for finding in self.findings.itertuples():
            if len(chosen) < MAIN_FINDINGS and not any(self._repeats(finding, other) for other in chosen):
                chosen.append(finding)
        return self.findings.loc[[finding.Index for finding in chosen]]

    def _repeats(self, finding: Any, other: Any) -> bool:
        return finding.text == other.text

    def _summary(self) -> list[str]:
        lines = [f"Fit to {self.model_text}", self._sample_line(self.recording), self.pvalue_text]
        return [*lines, *self._conclusion(), *self.dependence_notes, *self.notes]

    def _conclusion(self) -> list[str]:
        if self.pvalue is None:
            return [self.tests.drop(columns="pvalue").to_string(na_rep="")]
        if not self.can_reject:
            return [
                f"So few simulations can't reject at the 5% level: that takes {round(1 / LEVEL) - 1} or more."
            ]
        if self.findings.empty:
            return [] if self.unsettled else ["No departure found at the 5% level."]
        points = np.format_float_positional(100 * self.distance, 2, fractional=False, trim="-")
        size = f"Size: {self._measured} off by at most {points} percentage points."
        more = len(self.findings) - len(self.main_findings)
        rest = [f"The table of findings has {more} more."] * bool(more)
        return [*(f"- {text}" for text in self.main_findings.text), *rest, size]


def outcome(
    statistics: Sequence[Statistic],
    null: Null | None,
    findings: Sequence[Finding],
    *,
    n: int,
    scored: Any,
    raw: Any = None,
    finding_type: type = Finding,
) -> dict[str, Any]:
    """The fields of an `Assessment` that every kind of data fills in the same way.

    `scored` are the data's residuals as they are ranked, and `raw` as textbooks take them, if that differs.
    """
    verdict = null and null.verdict
    names = pd.Index([statistic.name for statistic in statistics], name="test")
    tests, simulated, observed = [], {}, []
    for j, statistic in enumerate(statistics):
        report = statistic.report or (lambda values, residuals: values)
        seen = raw if raw is not None and statistic.report_raw else scored
        value = float(np.ravel(report(np.asarray(statistic.compute(seen), dtype=float), seen))[0])
        textbook = statistic.textbook(value, seen) if statistic.textbook else np.nan
        tests.append((value, verdict.calibration.separate[j] if verdict else np.nan, textbook))
        observed.append(float(report(verdict.observed[j], scored)) if verdict else value)
        simulated[statistic.name] = report(verdict.simulated[:, j], scored) if verdict else np.empty(0)
    ordered = sorted(findings, key=Finding.order)
    columns = [field.name for field in fields(finding_type) if field.name != "evidence"]
    table = pd.DataFrame(map(asdict, ordered), columns=columns)
    table.insert(7, "excess", (table.observed - table.expected).astype(float) / n)
    return calibrated(null) | {
        "n": n,
        "tests": pd.DataFrame(tests, names, ["statistic", "pvalue", "textbook_pvalue"]),
        "findings": table,
        "null": pd.DataFrame(simulated, columns=names),
        "observed": pd.Series(observed, names, name="statistic"),
    }
