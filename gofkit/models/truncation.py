"""A law whose values outside two limits are never seen."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from gofkit.core.observations import Observations
from gofkit.core.protocols import Tails
from gofkit.models.distribution import Distribution
from gofkit.models.fitting.likelihood import Limits
from gofkit.samples import Variable

RARE = 1e-6  # With less probability between the limits, the parent's quantiles have too few digits.


class TruncatedDistribution(Distribution):
    def __init__(self, parent: Distribution, limits: tuple[Any, Any], options: Sequence[Limits] = ()) -> None:
        """A batch may have a column of each limit, chosen among the `options`."""
        self.parent, self.limits, self.options = parent, limits, options
        self.params, self.free, self.discrete = parent.params, parent.free, parent.discrete
        self.title = parent.title if parent.circular else f"truncated {parent.title}"

    def __str__(self) -> str:
        if self.parent.circular:  # Its limits only cut the circle open.
            return str(self.parent)
        low, high = np.add(self.limits, [0.5, -0.5]) if self.discrete else self.limits
        ends = [f"{word} {end:.10g}" for word, end in (("from", low), ("up to", high)) if np.isfinite(end)]
        return f"{self.parent}, seen only {' '.join(ends)}"

    @property
    def untruncated(self) -> Distribution:
        return self.parent

    @property
    def ok(self) -> np.ndarray:
        return self.parent.ok

    def tails(self, x: Any) -> Tails:
        x = np.clip(np.atleast_1d(x), *self.limits)
        below, above = self.parent.tails(x)
        (start, past_start), (end, past_end) = (self.parent.tails(limit) for limit in self._ends(x))
        lower = np.where(start < 0.5, below - start, past_start - above).clip(0)
        upper = np.where(end < 0.5, end - below, above - past_end).clip(0)
        return lower / (lower + upper), upper / (lower + upper)

    def ppf(self, u: Any) -> np.ndarray:
        seen = self.parent.mass(*self.limits).item()
        if seen < RARE or self.parent.circular:
            return super().ppf(u)
        x = self.parent.ppf(np.minimum(self.parent.below(self.limits[0]).item() + u * seen, 1 - 1e-16))
        return np.clip(x, *self.support())

    def log_density(self, x: np.ndarray) -> np.ndarray:
        density = self.parent.log_density(x) - np.log(self.parent.mass(*self._ends(x)))
        return np.where((self.limits[0] <= x) & (x <= self.limits[1]), density, -np.inf)

    def support(self) -> tuple[float, float]:
        (start, end), inward = self.parent.support(), 0.5 * self.discrete
        return max(start, self.limits[0] + inward), min(end, self.limits[1] - inward)

    def single(self) -> "TruncatedDistribution":
        low, high = (np.asarray(limit).item() for limit in self.limits)
        return TruncatedDistribution(self.parent.single(), (low, high), self.options)

    def at(self, params: Mapping[str, Any]) -> "TruncatedDistribution":
        return TruncatedDistribution(self.parent.at(params), self.limits)

    def _ends(self, x: np.ndarray) -> list[np.ndarray]:
        """The limits, with a row for each of x's."""
        return [np.zeros((*np.shape(x)[:-1], 1)) + limit for limit in self.limits]


def as_limits(truncated: Any) -> Limits | None:
    """From what a user gives as `truncated`."""
    if truncated is None:
        return None
    pair = isinstance(truncated, tuple | list | np.ndarray) and len(truncated) == 2
    if not pair or not all(end is None or isinstance(end, Real) for end in truncated):
        raise ValueError(
            f"truncated takes two numbers (low, high), with None for an open end; got {truncated!r}"
        )
    low, high = (
        float(default if end is None else end)
        for end, default in zip(truncated, (-np.inf, np.inf), strict=True)
    )
    if not low < high:
        raise ValueError(f"truncated=(low, high) needs low below high; got {truncated!r}")
    return None if np.isinf([low, high]).all() else (low, high)


def around_counts(limits: Limits, sample: Variable, phase: float) -> Limits:
    """A limit is itself a count that can be seen, so the cut falls half way to the next."""
    low, high = limits
    if (low, high) == (0, np.inf) and sample.values[0] > 0:  # It would cut nothing off: it means "above 0".
        low = 1
    return np.ceil(low - phase) + phase - 0.5, np.floor(high - phase) + phase + 0.5


def readings(limits: Limits, y: Observations) -> list[Limits]:
    """Where the cuts may really lie, with the usual reading first.

    Rounded values may have been cut before the rounding or after it, which keeps or drops a limit's whole
    cell. An exact value on a limit says that the limit was read off the data, and lies further out.
    """
    x = y.values[0]
    options: list[tuple[float, ...]] = []  # after the rounding, before it, and without its cell
    for limit, side, outermost in zip(limits, (0, 1), (x, x[::-1]), strict=True):
        if y.grid and np.isfinite(limit):
            cell = y.grid.cell(y.grid.snap(limit))
            occupied = cell[0] < outermost[0] < cell[1]
            whole = float(cell[side]) if occupied else limit
            options.append((whole, limit, whole if occupied else float(cell[1 - side])))
        elif outermost[0] == limit:
            inner = np.flatnonzero(outermost != limit)[:4][-1]
            options.append((limit - (outermost[inner] - limit) / inner,) * 3)
        else:
            options.append((limit,) * 3)
    return [(low, high) for low, high in dict.fromkeys(zip(*options, strict=True)) if low < high]
