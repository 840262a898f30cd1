"""What `assess` returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from gofkit.core.bootstrap import Problem
from gofkit.core.calibration import LEVEL
from gofkit.core.findings import Finding
from gofkit.core.runner import Outcome
from gofkit.names import listed
from gofkit.results import CalibratedResult, calibrated

MAIN_FINDINGS = 3  # More than this mostly restate one cause.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Assessment(CalibratedResult):
    """The verdict, the tests behind it, and where the data depart."""

    #: By test, its `statistic`, its own calibrated `pvalue`, and the `textbook_pvalue` that R prints.
    tests: pd.DataFrame
    #: Causes first, each with its kind, low, high, observed, expected, pvalue, text, and `excess`, which
    #: is (observed - expected) / n. A true model has any finding at most 5% of the time.
    findings: pd.DataFrame
    next_step: str = ""  #: One line with the call or the flag to try; empty if nothing departs.
    #: The size of the departure, as the largest difference between a share of the data and the model's.
    distance: float
    null: pd.DataFrame  #: The simulated statistics, with a column for each test.
    #: The data's statistics as they were ranked among `null`. They differ from those in `tests` where ties
    #: were spread or a large sample was thinned.
    observed: pd.Series
    model_text: str  #: The fitted model, in words.
    notes: tuple[str, ...] = ()  #: What else a reader should know before trusting the verdict.
    name: str | None = None  #: Of the column, if the data are one.
    titles: tuple[str, ...] = ()  # of the tests, as a paper would name them

    _measured = "the model's cumulative probabilities are"  # what `distance` is of; empty to leave it out

    @property
    def main_findings(self) -> pd.DataFrame:
        """The rows of `findings` that are numbered and drawn. They are three at most, and don't overlap."""
        chosen: list[Any] = []
        for finding in self.findings.itertuples():
            if len(chosen) < MAIN_FINDINGS and not any(self._repeats(finding, other) for other in chosen):
                chosen.append(finding)
        return self.findings.loc[[finding.Index for finding in chosen]]

    def to_sentence(self) -> str:
        several = len(self.titles) > 1
        text = f"We assessed the fit of {self._data()} to {self.model_text} in {self._software_text()}, "
        text += f"with the {listed(self.titles)} {'statistics' if several else 'statistic'}"
        if self.pvalue is None:
            return f"{text} and no calibrated p-value."
        text += ", combined by Westfall and Young's min-p method and " if several else ", "
        text += f"calibrated by {self._bootstrap_text()}; {self._decision_text()}."
        return text if self.findings.empty else f'{text} The main finding was "{self.findings.text[0]}".'

    def _data(self) -> str:
        return self._data_text(self.name, self.recording)

    def _table(self) -> pd.DataFrame:
        rows = self.tests[["statistic", "pvalue"]].set_axis(pd.Index(self.titles, name="test"))
        if self.pvalue is None:
            return rows[["statistic"]]
        rows.loc["all together"] = np.nan, self.pvalue
        return rows

    def _caption(self) -> str:
        return f"Fit of {self._data()} to {self.model_text}: {self.verdict_text}."

    def _heading(self) -> list[str]:
        return [f"Fit to {self.model_text}: {self.verdict_text}", *self._numbered()]

    def _numbered(self) -> list[str]:
        return [f"{number}. {text}" for number, text in enumerate(self.main_findings.text, 1)]

    def _repeats(self, finding: Any, other: Any) -> bool:
        return finding.text == other.text

    def _summary(self) -> list[str]:
        lines = [f"Fit to {self.model_text}", self._sample_line(self.recording), self.pvalue_text]
        lines += [*self._conclusion(), *self.dependence_notes, *self.notes]
        return [*lines, f"Next step: {self.next_step}."] if self.next_step else lines

    def _conclusion(self) -> list[str]:
        if self.pvalue is None:
            return [self.tests.drop(columns="pvalue").to_string(na_rep="")]
        if not self.can_reject:
            return [f"So few simulations can't reject at the 5% level: it takes {1 / LEVEL - 1:.0f} or more."]
        if self.findings.empty:
            return [] if self.unsettled else ["No departure found at the 5% level."]
        lines = self._numbered()
        if more := len(self.findings) - len(lines):
            lines.append(f"The table of findings has {more} more.")
        if self._measured:
            points = np.format_float_positional(100 * self.distance, 2, fractional=False, trim="-")
            lines.append(f"Size: {self._measured} off by at most {points} percentage points.")
        return lines


def assessed(
    problem: Problem, outcome: Outcome, *, n: int, scored: Any, raw: Any = None, finding_type: type = Finding
) -> dict[str, Any]:
    """The fields of an `Assessment` that every kind of data fills in the same way.

    `scored` are the data's residuals as they are ranked, and `raw` as textbooks take them, if that differs.
    """
    verdict = outcome.null and outcome.null.verdict
    names = pd.Index([statistic.name for statistic in problem.statistics], name="test")
    tests, simulated, observed = [], {}, []
    for j, statistic in enumerate(problem.statistics):
        report = statistic.report or (lambda values, residuals: values)
        seen = raw if raw is not None and statistic.report_raw else scored
        value = float(np.ravel(report(np.asarray(statistic.compute(seen), dtype=float), seen))[0])
        textbook = statistic.textbook(value, seen) if statistic.textbook else np.nan
        if verdict:
            tests.append((value, verdict.calibration.separate[j], textbook))
            observed.append(float(report(verdict.observed[j], scored)))
            simulated[statistic.name] = report(verdict.simulated[:, j], scored)
        else:
            tests.append((value, np.nan, textbook))
            observed.append(value)
    columns = [field.name for field in fields(finding_type) if field.name not in ("evidence", "next_step")]
    table = pd.DataFrame(map(asdict, outcome.findings), columns=columns)
    table.insert(7, "excess", (table.observed - table.expected).astype(float) / n)
    return calibrated(outcome) | {
        "n": n,
        "tests": pd.DataFrame(tests, names, ["statistic", "pvalue", "textbook_pvalue"]),
        "titles": tuple(test.title or test.name.replace("_", " ") for test in problem.statistics),
        "findings": table,
        "next_step": _next_step(outcome.findings),
        "null": pd.DataFrame(simulated, columns=names, dtype=float),
        "observed": pd.Series(observed, names, name="statistic"),
    }


def _next_step(findings: Sequence[Finding]) -> str:
    """The first finding's. Checking outliers is not enough where the rest departs too."""
    steps = [finding.next_step for finding in findings if finding.next_step][:1]
    if findings and findings[0].kind == "outlier":
        steps += [finding.next_step for finding in findings if finding.kind != "outlier"][:1]
    return "; ".join(filter(None, steps))
