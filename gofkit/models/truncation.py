"""A distribution whose values outside two limits are never seen. Angles are cut to one turn in this way."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from gofkit.core.observations import Observations, Tails
from gofkit.models.distribution import Distribution, Params, mass_between
from gofkit.models.likelihood import Limits
from gofkit.options import option
from gofkit.samples import Variable


class TruncatedDistribution(Distribution):
    def __init__(self, parent: Distribution, limits: Limits) -> None:
        self.parent, self.limits = parent, limits
        self.params, self.free, self.discrete = parent.params, parent.free, parent.discrete
        self.title = parent.title if parent.circular else f"truncated {parent.title}"

    def __str__(self) -> str:
        ends = np.add(self.limits, [0.5, -0.5]) if self.discrete else self.limits
        words = ("from", "up to")
        seen = " ".join(f"{words[side]} {end:.10g}" for side, end in enumerate(ends) if np.isfinite(end))
        return str(self.parent) if self.parent.circular else f"{self.parent}, seen only {seen}"

    @property
    def ok(self) -> np.ndarray:
        return self.parent.ok

    @property
    def untruncated(self) -> Distribution:
        return self.parent

    def at(self, params: Params) -> "TruncatedDistribution":
        return TruncatedDistribution(self.parent.at(params), self.limits)

    def support(self) -> tuple[float, float]:
        (start, end), inward = self.parent.support(), 0.5 * self.discrete
        return max(start, self.limits[0] + inward), min(end, self.limits[1] - inward)

    def exact_tails(self, x: Any) -> Tails:
        x = np.clip(np.atleast_1d(x), *self.limits)
        low, high = map(self.parent.tails, self._limits_like(x))
        here = self.parent.tails(x)
        lower, upper = mass_between(low, here).clip(0), mass_between(here, high).clip(0)
        return lower / (lower + upper), upper / (lower + upper)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        density = self.parent.log_density(x) - np.log(self.parent.mass(*self._limits_like(x)))
        return np.where(x == np.clip(x, *self.limits), density, -np.inf)

    def ppf(self, u: Any) -> np.ndarray:
        seen = self.parent.mass(*self.limits).item()
        if seen < 1e-6 or self.parent.circular:  # The parent's quantiles would have too few digits.
            return super().ppf(u)
        x = self.parent.ppf(np.minimum(self.parent.tails(self.limits[0])[0].item() + u * seen, 1 - 1e-16))
        return np.clip(x, *self.support())

    def _limits_like(self, x: np.ndarray) -> list[np.ndarray]:
        """Each limit, with a row for each of x's."""
        return [np.full((*np.shape(x)[:-1], 1), limit) for limit in self.limits]


def as_limits(truncated: Any) -> Limits | None:
    """From what a user gives as `truncated`."""
    if truncated is None:
        return None
    if np.shape(truncated) != (2,) or not all(isinstance(end, Real | None) for end in truncated):
        raise ValueError(f"truncated takes two numbers (low, high), or None for an end; got {truncated!r}")
    low, high = truncated
    low, high = -np.inf if low is None else float(low), np.inf if high is None else float(high)
    if not low < high:
        raise ValueError(f"truncated=(low, high) needs low below high; got {truncated!r}")
    return None if np.isinf([low, high]).all() else (low, high)


def around_counts(limits: Limits, sample: Variable, phase: float) -> Limits:
    """A limit is itself a count that can be seen, so the cut falls half way to the next."""
    low, high = limits
    if limits == (0, np.inf) and sample.values[0] > 0:  # It would cut nothing off, so it means "above 0".
        low = 1
    return np.ceil(low - phase) + phase - 0.5, np.floor(high - phase) + phase + 0.5


def possible_cuts(limits: Limits, y: Observations) -> list[Limits]:
    """Where the true values may have been cut, with the usual place first.

    Rounded values may have been cut before the rounding or after it, which keeps or drops a limit's whole
    cell. An exact value on a limit shows that the limit was read off the data, so it moves out by a spacing.
    """
    options = []  # For each limit: with its cell if that holds values, as given, and without an empty cell.
    for side, limit in enumerate(limits):
        x = y.values[0, ::-1] if side else y.values[0]  # from the limit inward
        if y.grid and np.isfinite(limit):
            cell = y.grid.cell(y.grid.snap(limit))
            occupied = cell[0] < x[0] < cell[1]
            options.append((cell[side], limit, cell[side]) if occupied else (limit, limit, cell[1 - side]))
        else:
            inner = np.flatnonzero(x != x[0])[:4][-1]
            options.append((limit - (x[inner] - limit) / inner if x[0] == limit else limit,) * 3)
    return [(low, high) for low, high in dict.fromkeys(map(tuple, np.transpose(options))) if low < high]


def cut_circle(sample: Variable, known: dict[str, float]) -> tuple[Variable, Limits]:
    """Angles moved by whole turns to within half a turn of their mean direction, and that range."""
    scale, x = known["scale"], sample.values
    turn = 2 * np.pi * scale
    if np.ptp(x) > 1.01 * turn:  # Rounding may add a little.
        raise ValueError(
            f"{sample.subject} spans {np.ptp(x):.4g}, more than a full circle of {turn:.4g}: give angles in "
            f"radians, or the size of a radian as the scale, such as {option('known', {'scale': 57.29578})} "
            "for degrees"
        )
    centre = scale * np.angle(np.average(np.exp(1j * x / scale), weights=sample.counts))
    centre = known.get("loc", centre + turn * np.rint(((x[0] + x[-1]) / 2 - centre) / turn))

    def turned(angles: Any) -> Any:
        return angles - turn * np.floor((angles - centre) / turn + 0.5)

    if sample.in_order is None:  # In a frequency table, 0 and a full turn become one value.
        values, index = np.unique(turned(x), return_inverse=True)
        sample = replace(sample, values=values, counts=np.bincount(index, sample.counts).astype(np.int64))
    else:
        sample = replace(sample, values=np.sort(turned(x)), in_order=turned(sample.in_order))
    return sample, (centre - turn / 2, centre + turn / 2)
