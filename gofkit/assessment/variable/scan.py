"""A scan over intervals of all widths for too many values (a hump) and too few (a gap).

An interval runs from one order statistic to another, `span` ranks later. Under the model its probability
is Beta(span, n + 1 - span) wherever it lies, so only the narrowest and widest of each span matter.
"""

from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gofkit.assessment.variable.ranges import TO_STANDARD_ERRORS, Ranges
from gofkit.core.calibration import LEVEL
from gofkit.core.counts import signed_root
from gofkit.core.findings import Finding
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import Ranks
from gofkit.core.residuals import Residuals
from gofkit.sampling.draws import CLUSTER

DETAIL = 6  # Spans per doubling of the span. An interval's ends move in steps of 1/DETAIL of it, or less.
FEW_SAMPLES = 64  # With fewer columns, NumPy finds their extremes faster if each is contiguous.


class Interval(NamedTuple):
    evidence: float
    first: int  # rank
    last: int
    sign: int  # 1 for a hump, -1 for a gap


def evidence(span: np.ndarray, slack: np.ndarray, n: int, sign: int) -> np.ndarray:
    """For a hump (sign 1) or gap (-1) in intervals that expect `slack` more values than their span.

    Narrow intervals are many, so they pay a larger penalty (Dümbgen and Spokoiny 2001).
    """
    z = signed_root(span, np.maximum(span + slack, 1e-4 * span), n + 1) - 1 / (3 * np.sqrt(span))
    value = sign * z - np.sqrt(2 * np.log(np.e * (n + 1) / span))
    return np.where((sign > 0) & (span < min(CLUSTER, n // 2)), -np.inf, value)


@lru_cache(maxsize=4)
def intervals(ranks: Ranks) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each span, the intervals' first and last indices into `ranks.padded`."""
    padded, n, groups = ranks.padded, ranks.n, []
    span = stride = 1
    while span <= (n + 1) // 2:
        starts = np.flatnonzero((padded % stride == 0) | (padded == n + 1 - span))
        ends = np.searchsorted(padded, padded[starts] + span).clip(max=len(padded) - 1)
        if (kept := padded[ends] - padded[starts] == span).any():
            groups.append((span, starts[kept], ends[kept]))
        if span >= 2 * DETAIL * stride:
            stride *= 2
        span += stride
    return groups


def _surplus(r: Residuals) -> np.ndarray:
    """Expected less observed values up to each padded rank; a column for each sample."""
    surplus = np.zeros((len(r.ranks.padded), len(r.u)), dtype=np.float32)
    surplus[1:-1] = (r.u * (r.n + 1) - r.ranks.ranks).T
    return surplus


def extremes(r: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's strongest hump and strongest gap."""
    if "scan" not in r.shared:  # Both statistics come from one pass.
        surplus, groups = _surplus(r), intervals(r.ranks)
        least, most = np.empty((2, len(groups), len(r.u)), dtype=np.float32)
        for i, (_, starts, ends) in enumerate(groups):
            slack = surplus.take(ends, axis=0)
            slack -= surplus.take(starts, axis=0)
            slack = np.asfortranarray(slack) if len(r.u) < FEW_SAMPLES else slack
            least[i], most[i] = slack.min(axis=0), slack.max(axis=0)
        spans = np.array([span for span, _, _ in groups])[:, None]
        hump, gap = evidence(spans, least, r.n, 1).max(axis=0), evidence(spans, most, r.n, -1).max(axis=0)
        if r.y.finest is not None:  # what thinning skipped
            tightest, widest = r.y.finest.T
            hump = np.maximum(hump, evidence(np.array(CLUSTER), tightest - CLUSTER, r.n, 1))
            gap = np.maximum(gap, evidence(np.array(1), widest - 1, r.n, -1))
        r.shared["scan"] = hump, gap
    return r.shared["scan"]


def strongest(r: Residuals, sign: int, most: int) -> list[Interval]:
    """One sample's strongest humps or gaps that share no rank."""
    _, all_starts, all_ends = zip(*intervals(r.ranks), strict=True)
    starts, ends = np.concatenate(all_starts), np.concatenate(all_ends)
    first, last, surplus = r.ranks.padded[starts], r.ranks.padded[ends], _surplus(r)[:, 0]
    values = evidence(last - first, surplus[ends] - surplus[starts], r.n, sign)
    found: list[Interval] = []
    while len(found) < most and np.isfinite(values[best := values.argmax()]):
        found.append(Interval(float(values[best]), first[best], last[best], sign))
        values[(first <= last[best]) & (last >= first[best])] = -np.inf
    return found


def interval_finding(fit: Ranges, interval: Interval, pvalue: float) -> Finding:
    strength, first, last, sign = interval
    strength += TO_STANDARD_ERRORS
    side = -1 if first == 0 else 1 if last > fit.n else 0
    if sign < 0 and side and np.isinf(fit.distribution.support()[side > 0]):
        return fit.finding(fit.between(first, last, sign, side), pvalue, strength, "light_tails")
    shown = fit.between(first, last, sign)
    if sign < 0 and not side:  # An empty stretch says more than the sparse one around it.
        empty = fit.spacing(fit.widest_spacing(first, last))
        shown = empty if not empty.observed and empty.z <= 0.75 * shown.z else shown
    return fit.finding(shown, pvalue, strength)


def clearest_interval(fit: Ranges, pvalue: float) -> Finding:
    """The strongest hump or gap, for a rejection that has no other explanation."""
    return interval_finding(fit, max(strongest(fit.residuals, sign, 1)[0] for sign in (1, -1)), pvalue)


def _explain(name: str, sign: int, fit: Ranges, pvalue: float) -> list[Finding]:
    found = strongest(fit.residuals, sign, 3)
    pvalues = fit.verdict.further_pvalues(name, np.array([each.evidence for each in found]), pvalue)
    findings: list[Finding] = []
    for interval, own_pvalue in zip(found, pvalues, strict=True):
        new = interval_finding(fit, interval, own_pvalue)
        if own_pvalue <= LEVEL and all(new.low >= old.high or new.high <= old.low for old in findings):
            findings.append(new)
    return findings


HUMP = Statistic("hump", lambda r: extremes(r)[0], explain=partial(_explain, "hump", 1), thinnable=True)
GAP = Statistic("gap", lambda r: extremes(r)[1], explain=partial(_explain, "gap", -1), thinnable=True)
