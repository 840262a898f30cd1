"""Which account of a rejection comes first.

A hole near a tail, a small separate group and a heap of zeros each bend the fit, so that other tests often
reject before the scan does. Once the model is rejected, we compare the accounts by what each adds to the
log-likelihood. That only chooses the words: the better account takes over the leading finding's p-value.
"""

from dataclasses import replace

import numpy as np

from gofkit.core.protocols import Finding
from gofkit.sampling.independence import CLUSTER
from gofkit.statistics.case import Case, surprise

HOLE_MARGIN = (
    4.7  # A hole must gain this much more than log(n). Smooth departures rarely leave one that does.
)
GROUP_ALLOWANCE = 5.5  # In simulations, a hole that gained less than this on a group was as often a group.
GROUP_GAIN = 2  # What a group must gain on one normal law for all the scores.
GROUP_SURPRISE = 2.4  # In standard errors. Less is common in the most crowded of a sample's tails.
RIVAL = 0.6  # Of the leader's surprise: a heap or a group with that much is taken for its cause.
SMALL_GROUP = 0.15  # As a share of the values.
TIGHTEST = 0.25  # The least SD of a group's normal scores, so that a few close values prove nothing.


def with_best_account(case: Case, findings: list[Finding]) -> list[Finding]:
    leader = min(findings, key=Finding.order)
    best = _zeros(case, findings, leader) or _hole(case, leader) or _group(case, leader)
    if best is None:
        return findings
    best = replace(best, pvalue=leader.pvalue, evidence=leader.evidence + 1e-6)
    return [best, *(finding for finding in findings if finding.text != best.text)]


def _zeros(case: Case, findings: list[Finding], leader: Finding) -> Finding | None:
    """A heap of zeros, unless it is slight beside the leader."""
    n, zero = case.sample.n, -case.as_written(np.zeros(1))
    count = (case.sample.count_below(zero, "right") - case.sample.count_below(zero)).item()
    heaps = (f for f in findings if f.kind == "hump" and f.low <= zero <= f.high and f.observed == count)
    return next((heap for heap in heaps if _surprise(heap, n) > RIVAL * abs(_surprise(leader, n))), None)


def _hole(case: Case, leader: Finding) -> Finding | None:
    """The emptiest stretch, if it gains more than chance, a group, a smooth shape and the leader do."""
    n, ranks = case.sample.n, case.residuals.ranks.ranks
    widest = int(np.where(np.diff(ranks) == 1, np.diff(case.residuals.u[0]), 0).argmax())
    empty = case.between(ranks[widest], ranks[widest] + 1, -1, tail=False)
    gain = empty.surprise**2 / 2 + _gain_of_refit(case, widest)
    _, variance, third, fourth = (moment.item() for moment in case.residuals.moments)
    rivals = [
        np.log(n) + HOLE_MARGIN,
        _gain_of_split(case, widest) + GROUP_ALLOWANCE,
        n * (third**2 / variance**3 / 12 + (fourth / variance**2 - 3) ** 2 / 48),  # half of Jarque-Bera
        _surprise(leader, n) ** 2 / 2,
    ]
    return empty.finding("gap", 0, 0) if not empty.observed and gain > max(rivals) else None


def _group(case: Case, leader: Finding) -> Finding | None:
    """A small crowd in a tail is the news, not the gap before it or the hump that a widened fit leaves."""
    n, ranks = case.sample.n, case.residuals.ranks.ranks
    tails = {side: case.best_tail(side, 1, SMALL_GROUP) for side in (-1, 1)}
    side, group = max(tails.items(), key=lambda tail: tail[1].surprise)
    crowded = max(CLUSTER, 2 * group.expected) <= group.observed <= SMALL_GROUP * n
    restates = leader.kind == "hump" and group.low < leader.high and leader.low < group.high
    if leader.kind not in ("hump", "gap") or restates or not crowded:
        return None
    last = np.searchsorted(ranks, group.observed if side < 0 else n - group.observed)
    needed = max(GROUP_SURPRISE, RIVAL * abs(_surprise(leader, n)))
    if group.surprise > needed and _gain_of_split(case, int(last)) > GROUP_GAIN:
        return group.finding("hump", 0, 0, "a separate group, with ")
    return None


def _surprise(finding: Finding, n: int) -> float:
    return surprise(np.array(finding.observed), np.array(finding.expected), n).item()


def _gain_of_refit(case: Case, last: int) -> float:
    """What one Newton step for the scores' mean and SD gains, given a hole after the index `last`."""
    z, u = case.residuals.z[0, last : last + 2], case.residuals.u[0, last : last + 2]
    density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi) / max(1 - np.ptp(u), 1e-9)
    return case.sample.n * (np.ptp(density) ** 2 + np.ptp(z * density) ** 2 / 2) / 2


def _gain_of_split(case: Case, last: int) -> float:
    """What two normal laws gain on one, for the scores up to the index `last` and those after it."""
    z, weights = case.residuals.z[0], case.residuals.weights

    def log_likelihood(part: slice) -> float:
        count = weights[part].sum()
        variance = max(float(np.cov(z[part], aweights=weights[part], ddof=0)), TIGHTEST**2)
        return count * (np.log(count / weights.sum()) - np.log(variance) / 2)

    parts = slice(last + 1), slice(last + 1, None)
    return sum(map(log_likelihood, parts)) - log_likelihood(slice(None))
