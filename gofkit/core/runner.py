"""Running a problem: its p-value, its findings, and whether an allowance decided the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gofkit.core.bootstrap import Allowance, Null, Problem, bootstrap
from gofkit.core.findings import Finding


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
    for dropped, other in _readings(problem, rejects):
        verdict = bootstrap(other, simulations, seed).verdict
        if len(dropped) == 1 and dropped[0].for_dependence:
            pvalue_independent = verdict.pvalue
        if verdict.rejects != rejects:
            findings = other.explain(verdict) if other.explain and not dropped[-1].for_dependence else []
            other_reading = _other_reading(dropped, verdict.pvalue, findings)
            break
    findings = problem.explain(null.verdict) if problem.explain else []
    return Outcome(null, findings, pvalue_independent, other_reading)


def _readings(problem: Problem, rejects: bool) -> Iterator[tuple[list[Allowance], Problem]]:
    """The problem without each allowance, and then without both.

    A test at a broad scale is valid however the values were recorded, so its rejection needs no second test.
    """
    both = []
    for allowance in problem.allowances:
        if allowance.for_dependence or not rejects:
            try:
                other = allowance.without()
            except ValueError:  # The reading is impossible, as an exact 0 is for a gamma distribution.
                continue
            yield [allowance], other
            if allowance.for_dependence and not rejects:
                both.append((allowance, other))
    for first, independent in both:
        yield from (([first, *second], other) for second, other in _readings(independent, rejects))


def _other_reading(dropped: list[Allowance], pvalue: float, findings: list[Finding]) -> OtherReading:
    """It names the strongest excess and the strongest shortage, so that ties can't hide a gap."""
    strongest: dict[bool, str] = {}
    for finding in findings:
        strongest.setdefault(finding.observed > finding.expected, finding.text)
    words = zip(*((each.subject, each.otherwise, each.advice) for each in dropped), strict=True)
    subject, otherwise, advice = map(" and ".join, words)
    return OtherReading(subject, otherwise, advice, pvalue, tuple(strongest.values()))
