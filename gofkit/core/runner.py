"""Running a problem: its p-value, its findings, and whether an allowance decided the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

from gofkit.core.bootstrap import Null, Problem, bootstrap
from gofkit.core.findings import Finding
from gofkit.core.readings import other_readings


@dataclass(frozen=True)
class OtherReading:
    """The opposite verdict, which the data get without an allowance."""

    subject: str
    otherwise: str
    advice: str
    pvalue: float
    features: tuple[str, ...] = ()  # what departs, if the allowance was for the recording


@dataclass(frozen=True)
class Outcome:
    null: Null | None = None  # None without simulations
    findings: Sequence[Finding] = ()
    pvalue_independent: float | None = None
    other_reading: OtherReading | None = None


def run(problem: Problem, simulations: int, seed: int) -> Outcome:
    """Calibrate the problem, and again without each allowance until the verdict changes."""
    if not simulations:
        return Outcome()
    null = bootstrap(problem, simulations, seed)
    rejects, pvalue_independent, other_reading = null.verdict.rejects, None, None
    for dropped, other in other_readings(problem, rejects):
        verdict = bootstrap(other, simulations, seed).verdict
        if not dropped.for_recording:
            pvalue_independent = verdict.pvalue
        if verdict.rejects != rejects:
            features = _strongest(other.explain(verdict)) if other.explain and dropped.for_recording else ()
            words = dropped.subject, dropped.otherwise, dropped.advice
            other_reading = OtherReading(*words, verdict.pvalue, features)
            break
    findings = problem.explain(null.verdict) if problem.explain else []
    return Outcome(null, findings, pvalue_independent, other_reading)


def _strongest(findings: list[Finding]) -> tuple[str, ...]:
    """The first excess and the first shortage, so that ties can't hide a gap."""
    texts: dict[bool, str] = {}
    for finding in findings:
        texts.setdefault(finding.observed > finding.expected, finding.text)
    return tuple(texts.values())
