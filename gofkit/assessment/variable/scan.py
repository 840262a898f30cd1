"""A scan over intervals of all widths for too many values (a hump) and too few (a gap).

An interval runs from one order statistic to another, `span` ranks later. Under the model its probability
is Beta(span, n + 1 - span) wherever it lies, so only the narrowest and widest of each span matter.
"""

from functools import lru_cache, partial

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
    padded, n, groups, span, stride = ranks.padded, ranks.n, [], 1, 1
    while span <= (n + 1) // 2:
        starts = np.flatnonzero((padded % stride == 0) | (padded == n + 1 - span))
        ends = np.searchsorted(padded, padded[starts] + span).clip(max=len(padded) - 1)
        if (kept := padded[ends] - padded[starts] == span).any():
            groups.append((span, starts[kept], ends[kept]))
        stride *= 2 if span >= 2 * DETAIL * stride else 1
        span += stride
    return groups


def _surplus(r: Residuals) -> np.ndarray:
    """Expected less observed values up to each padded rank; a column for each sample."""
    surplus = np.zeros((len(r.ranks.padded), len(r.u)), dtype=np.float32)
    surplus[1:-1] = (r.u * (r.n + 1) - r.ranks.ranks).T
    return surplus


def extremes(r: Residuals) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's strongest hump and strongest gap."""
    if "scan" not in r.shared:
        surplus, groups = _surplus(r), intervals(r.ranks)
        least, most = np.empty((2, len(groups), len(r.u)), dtype=np.float32)
        for i, (_, starts, ends) in enumerate(groups):
            slack = surplus.take(ends, axis=0)
            slack -= surplus.take(starts, axis=0)
            least[i], most[i] = slack.min(axis=0), slack.max(axis=0)
        spans = np.array([span for span, _, _ in groups])[:, None]
        hump, gap = evidence(spans, least, r.n, 1).max(axis=0), evidence(spans, most, r.n, -1).max(axis=0)
        if r.y.finest is not None:
            tightest, widest = r.y.finest.T
            hump = np.maximum(hump, evidence(np.array(CLUSTER), tightest - CLUSTER, r.n, 1))
            gap = np.maximum(gap, evidence(np.array(1), widest - 1, r.n, -1))
        r.shared["scan"] = hump, gap
    return r.shared["scan"]


def strongest(r: Residuals, sign: int, most: int) -> list[tuple[float, int, int]]:
    """The evidence, first rank and last rank of one sample's strongest disjoint humps or gaps."""
    surplus, groups = _surplus(r)[:, 0], intervals(r.ranks)
    starts, ends = (np.concatenate([group[i] for group in groups]) for i in (1, 2))
    first, last = r.ranks.padded[starts], r.ranks.padded[ends]
    values = evidence(last - first, surplus[ends] - surplus[starts], r.n, sign)
    found: list[tuple[float, int, int]] = []
    while len(found) < most and np.isfinite(values[best := values.argmax()]):
        found.append((float(values[best]), int(first[best]), int(last[best])))
        values[(first <= last[best]) & (last >= first[best])] = -np.inf
    return found


def interval_finding(
    fit: Ranges, strength: float, first: int, last: int, sign: int, pvalue: float
) -> Finding:
    inside = first > 0 and last <= fit.n
    thin_tail = sign < 0 and not inside and bool(np.isinf(fit.distribution.support()[int(first > 0)]))
    shown, values = fit.between(first, last, sign, tail=thin_tail), fit.sample.values
    start, stop = np.searchsorted(values, fit.sample.at(np.array([first, last]))) if inside else (0, 0)
    if sign < 0 and stop > start:  # An empty stretch says more than the sparse one around it.
        rank = int(fit.sample.count_below(values[start + np.diff(values[start : stop + 1]).argmax() + 1]))
        empty = fit.between(rank, rank + 1, sign, tail=False)
        shown = empty if empty.z <= 0.75 * shown.z else shown
    return fit.finding(shown, "light_tails" if thin_tail else "", pvalue, strength + TO_STANDARD_ERRORS)


def _explain(name: str, sign: int, fit: Ranges, pvalue: float) -> list[Finding]:
    found = strongest(fit.residuals, sign, 3)
    pvalues = fit.verdict.further_pvalues(name, np.array([value for value, _, _ in found]), pvalue)
    findings = [
        interval_finding(fit, *one, sign, p) for one, p in zip(found, pvalues, strict=True) if p <= LEVEL
    ]
    return [
        f for i, f in enumerate(findings) if all(f.low >= g.high or f.high <= g.low for g in findings[:i])
    ]


HUMP = Statistic("hump", lambda r: extremes(r)[0], explain=partial(_explain, "hump", 1), thinnable=True)
GAP = Statistic("gap", lambda r: extremes(r)[1], explain=partial(_explain, "gap", -1), thinnable=True)
