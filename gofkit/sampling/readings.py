"""Choosing the simplest account of one dependent series: steady, in groups, or around a trend or a shift."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from gofkit.sampling import levels
from gofkit.sampling.copies import Copied
from gofkit.sampling.groups import Grouped, fit_groups
from gofkit.sampling.serial import Autoregression, Stationary, autocorrelations, shows_dependence

MOST_SHIFTS = 2  # More levels than three are groups with random effects.
# In AIC, what a reading must gain on a steady process. Slow steady processes rarely gain that by chance.
TREND_COST, SHIFT_COST, GROUPS_COST, RUN_COST = 18, 24, 12, 7
WANDERING = 6  # A series that is worth fewer independent values can't be told from a random walk.
UNSTEADY = ("trend", "shift", "random_walk")  # Such data have no one law.

Process = Stationary | Grouped | Copied


@dataclass(frozen=True)
class Reading:
    kind: str
    text: str
    process: Process  # what the simulations replay
    n: int
    shifts: tuple[int, ...] = ()

    @cached_property
    def effective_n(self) -> float:
        return _worth(self.process, self.n)


def read_order(z: np.ndarray, rows: Any, columns: int) -> Reading:
    """Of normal scores in row order, which are one of so many `columns`. `rows` are labels for a shift."""
    n, steady = len(z), Autoregression.fit(z)
    splits = levels.splits(z) if len(steady.partials) else []
    # Each account with its penalised AIC.
    accounts: list[tuple[float, Callable[[], Reading]]] = [(steady.aic, partial(_serial, z, steady, columns))]

    def around(rest: np.ndarray, cost: float, kind: str, text: str, shifts: tuple[int, ...] = ()) -> None:
        fitted = Autoregression.fit(rest)

        def read() -> Reading:
            process = fitted.process() if shows_dependence(rest) else Stationary.white(n)
            return Reading(kind, text, process, n, shifts)

        accounts.append((fitted.aic + cost, read))

    def in_groups(groups: np.ndarray, cost: float, called: str) -> None:
        aic = _aic_of_groups(z, groups) + GROUPS_COST + cost
        accounts.append((aic, lambda: of_groups(fit_groups(z, groups, None), "runs", called)))

    way = "rise" if z[n // 2 :].mean() > 0 else "fall"
    around(levels.without_trend(z), TREND_COST, "trend", f"the values {way} along the rows, in a trend")
    for count in range(1, min(len(splits), MOST_SHIFTS) + 1):
        shifts = sorted(splits[:count])
        where = " and at ".join(f"row {rows[i]}".removesuffix(".0") for i in shifts)
        rest = levels.without_levels(z, levels.runs(shifts, n))
        around(rest, SHIFT_COST * count, "shift", f"the level shifts at {where}", tuple(shifts))
    for starts, cost in ((splits, RUN_COST), (levels.equal_runs(z), 0)):
        if len(starts) > MOST_SHIFTS:
            in_groups(levels.runs(starts, n), cost * len(starts), "runs of rows")
    if length := levels.block_length(z):
        in_groups(np.arange(n) % length, 0, f"units that recur in {n // length} blocks of rows")
    return min(accounts, key=lambda account: account[0])[1]()


def of_groups(process: Grouped, kind: str = "groups", called: str = "groups") -> Reading:
    text = f"{process.share:.0%} of the variance lies between {process.between.n:,} {called}"
    if not process.within.independent:
        text += f", within which neighbours correlate at {process.within.correlations[1]:.2f}"
    return Reading(kind, text, process, len(process.groups))


def _serial(z: np.ndarray, fitted: Autoregression, columns: int) -> Reading:
    n, process = len(z), fitted.process(bias=(1 + columns) / 2)
    if _worth(fitted.process(bias=0), n) < WANDERING:
        return Reading("random_walk", "the values wander like a random walk", process, n)
    seen = autocorrelations(z, max(len(fitted.partials), 1))
    lag = 1 + int(np.abs(seen[1:]).argmax())
    pairs = "neighbouring rows" if lag == 1 else f"rows that are {lag} apart"
    return Reading("serial", f"{pairs} correlate at {seen[lag]:.2f}", process, n)


def _aic_of_groups(z: np.ndarray, groups: np.ndarray) -> float:
    """Of random levels with a first-order autoregression around them, on `Autoregression.aic`'s scale."""
    sizes, rest = np.bincount(groups), levels.without_levels(z, groups)[groups.argsort(kind="stable")]
    carried = np.clip(rest[1:] @ rest[:-1] / max(rest @ rest, 1e-9) + len(sizes) / len(z), 0, 0.95)
    carried = carried if np.median(sizes) >= 8 else 0.0  # Smaller groups can't show it.
    noise = max(rest @ rest / (len(z) - len(sizes)), 1e-9)
    precision = (1 - noise) / noise * (1 - carried) / (1 + carried)  # of a level, from each row
    return len(z) * np.log(noise * (1 - carried**2)) + np.log1p(sizes * max(precision, 0)).sum()


def _worth(process: Process, n: int) -> float:
    """Values that alternate fix a mean better than independent ones, but not a shape."""
    return max(1.0, n / max(process.inflation(1), process.inflation(2)))
