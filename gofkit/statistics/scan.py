"""A scan over intervals of all widths for too many values (a hump) and too few (a gap).

An interval runs from one order statistic to another, `span` ranks later. Under the model its probability
is Beta(span, n + 1 - span) wherever it lies, so only the narrowest and widest of each span matter.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from gofkit.models.ranks import Ranks
from gofkit.statistics.scores import Scores

DETAIL = 6  # Spans per doubling of the span. An interval's ends move in steps of 1/DETAIL of it, or less.
SMALLEST_HUMP = 4


def surprise(observed: np.ndarray, expected: np.ndarray, n: float) -> np.ndarray:
    """The signed root of the binomial likelihood ratio: about standard normal, and positive for an excess."""
    expected = np.clip(expected, 1e-12, n * (1 - 1e-12))
    ratio = special.rel_entr(observed, expected) + special.rel_entr(n - observed, n - expected)
    return np.sign(observed - expected) * np.sqrt(2 * np.maximum(ratio, 0))


def evidence(span: np.ndarray, slack: np.ndarray, n: int, sign: int) -> np.ndarray:
    """For a hump (sign 1) or gap (-1) in intervals that expect `slack` more values than their span.

    Narrow intervals are many, so they pay a larger penalty (Dümbgen and Spokoiny 2001).
    """
    z = surprise(span, np.maximum(span + slack, 1e-4 * span), n + 1) - 1 / (3 * np.sqrt(span))
    value = sign * z - np.sqrt(2 * np.log(np.e * (n + 1) / span))
    return np.where((sign > 0) & (span < min(SMALLEST_HUMP, n // 2)), -np.inf, value)


@lru_cache(maxsize=4)
def intervals(ranks: Ranks) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """For each span, the intervals' first and last indices into `ranks.padded`."""
    padded, n = ranks.padded, ranks.n
    groups = []
    span, stride = 1, 1
    while span <= (n + 1) // 2:
        starts = np.flatnonzero((padded % stride == 0) | (padded == n + 1 - span))
        ends = np.searchsorted(padded, padded[starts] + span).clip(max=len(padded) - 1)
        kept = padded[ends] - padded[starts] == span
        if kept.any():
            groups.append((span, starts[kept], ends[kept]))
        stride *= 2 if span >= 2 * DETAIL * stride else 1
        span += stride
    return groups


def _drift(s: Scores) -> np.ndarray:
    """Expected minus observed values up to each padded rank; a column for each sample."""
    drift = np.zeros((len(s.ranks.padded), len(s.u)), dtype=np.float32)
    drift[1:-1] = (s.u * (s.n + 1) - s.ranks.ranks).T
    return drift


def extremes(s: Scores) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's strongest hump and strongest gap."""
    if "scan" not in s.shared:
        drift, groups = _drift(s), intervals(s.ranks)
        least, most = np.empty((2, len(groups), drift.shape[1]), dtype=np.float32)
        for i, (_, starts, ends) in enumerate(groups):
            slack = drift[ends] - drift[starts]
            slack.min(axis=0, out=least[i])
            slack.max(axis=0, out=most[i])
        spans = np.array([span for span, _, _ in groups])[:, None]
        s.shared["scan"] = (
            evidence(spans, least, s.n, 1).max(axis=0),
            evidence(spans, most, s.n, -1).max(axis=0),
        )
    return s.shared["scan"]


def strongest(s: Scores, sign: int, most: int) -> list[tuple[float, int, int]]:
    """The evidence, first rank and last rank of one sample's strongest disjoint humps or gaps."""
    drift, groups = _drift(s)[:, 0], intervals(s.ranks)
    starts, ends = (np.concatenate([group[i] for group in groups]) for i in (1, 2))
    first, last = s.ranks.padded[starts], s.ranks.padded[ends]
    values = evidence(last - first, drift[ends] - drift[starts], s.n, sign)
    found: list[tuple[float, int, int]] = []
    while len(found) < most and np.isfinite(values[best := values.argmax()]):
        found.append((float(values[best]), int(first[best]), int(last[best])))
        values[(first <= last[best]) & (last >= first[best])] = -np.inf
    return found
