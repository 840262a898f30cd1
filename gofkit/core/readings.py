"""Other readings of the data: a problem without what it allows for. Their verdicts show if it is settled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, Self, TypeVar

P = TypeVar("P", bound="HasAllowances")


@dataclass(frozen=True)
class Allowance(Generic[P]):
    """Something that a problem allows for, and that only the data's owner can confirm."""

    subject: str  # "the row order"
    otherwise: str  # "the rows are independent"
    advice: str  # "pass dependence=None"
    without: Callable[[], P]  # the problem that following the advice gives
    for_recording: bool  # False if it is for dependence alone


class HasAllowances(Protocol):
    @property
    def allowances(self) -> Sequence[Allowance[Self]]: ...


def other_readings(problem: P, rejects: bool) -> Iterator[tuple[Allowance[P], P]]:
    """Each allowance with the problem that lacks it, and then both together.

    A test at a broad scale is valid however the values were recorded, so its rejection needs no second test.
    """
    independent = []
    for allowance in problem.allowances:
        if allowance.for_recording and rejects:
            continue
        try:
            other = allowance.without()
        except ValueError:  # The reading is impossible, as an exact 0 is for a gamma distribution.
            continue
        yield allowance, other
        if not allowance.for_recording:
            independent.append((allowance, other))
    for first, without_first in independent:
        for second, other in other_readings(without_first, rejects):
            subject = f"{first.subject} and {second.subject}"
            otherwise = f"{first.otherwise} and {second.otherwise}"
            advice = f"{first.advice} and {second.advice}"
            yield Allowance(subject, otherwise, advice, second.without, for_recording=True), other
