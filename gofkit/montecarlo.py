"""The one engine: simulate statistics in seeded batches, and rank the data's among them."""

import math
import os
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from gofkit.samples import whole_number

MAX_SIMULATIONS = 200_000
BATCH_VALUES = 100_000  # Large enough to hide Python's overhead, small enough to stay in cache.

Seed = int | np.integer | np.random.Generator | np.random.SeedSequence | None
T = TypeVar("T")


def resolve_seed(rng: Seed) -> int:
    """An integer that, passed as `rng`, repeats the result."""
    if rng is None:
        return secrets.randbits(32)
    if isinstance(rng, np.random.Generator | np.random.SeedSequence):
        return int(np.random.default_rng(rng).integers(2**63))
    if not isinstance(rng, int | np.integer) or rng < 0:
        raise ValueError(f"rng must be None, a whole number from 0 or a NumPy Generator, got {rng!r}")
    return int(rng)


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    """Random numbers that share nothing with another purpose, or with data drawn from the same seed."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(*purpose.encode(), index)))


def check_simulations(simulations: Any) -> int:
    return whole_number("simulations", simulations, 0, MAX_SIMULATIONS)


def in_threads(function: Callable[[Any], T], items: Sequence[Any]) -> Iterator[T]:
    """`map` on every core that is ours: a worker thread gets one, a worker process `OMP_NUM_THREADS`."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    workers = min(len(items), cores, int(allowed) if allowed.isdigit() else 16)
    workers = workers if _on_main_thread() else 1
    np.empty(2**24, np.uint8)  # Once it has freed such a block, glibc stops giving back each batch's pages.
    with serial_blas(), ThreadPoolExecutor(max(1, workers)) as pool:
        yield from (pool.map if workers > 1 else map)(function, items)


def serial_blas() -> AbstractContextManager:
    """After a call, BLAS's own threads spin for a while on the cores that ours need."""
    return _blas().limit(limits=1) if _on_main_thread() else nullcontext()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def simulate(
    measure: Callable[[np.random.Generator, int], np.ndarray],
    simulations: int,
    seed: int,
    *,
    values_each: int,
    slow: str | None = None,
) -> np.ndarray:
    """The rows of `measure(rng, size)`, less those whose refit failed (any NaN).

    Each batch has its own stream and a size that ignores the machine, so threads never change a result.
    A `slow` job is pure Python, which threads can't help: it runs in turn, under a progress bar of that name.
    """
    batches = math.ceil(simulations * values_each / BATCH_VALUES)
    batches = 2 if batches <= 2 else 4 * math.ceil(batches / 4)  # so that two or four cores end together
    size = 1 if slow else math.ceil(simulations / batches)

    def batch(start: int) -> np.ndarray:
        with np.errstate(all="ignore"):
            return measure(stream(seed, "simulations", start), min(size, simulations - start))

    starts = range(0, simulations, size)
    null = np.concatenate(list(map(batch, _progress(starts, slow)) if slow else in_threads(batch, starts)))
    null = null[~np.isnan(null).any(axis=1)]
    if len(null) < simulations / 2:
        raise ValueError(
            f"the refit failed on {simulations - len(null)} of {simulations} simulated samples, "
            "so no p-value can be trusted: fix a parameter with known=, or choose another model"
        )
    return null


def _progress(items: range, label: str) -> Iterable[int]:
    from tqdm import tqdm

    return tqdm(items, desc=label, delay=1, leave=False)


@dataclass(frozen=True)
class Calibration:
    pvalue: float  # for all the statistics together
    separate: np.ndarray  # each statistic's own p-value
    adjusted: np.ndarray  # the same, allowing for the others; the smallest is `pvalue`
    high: np.ndarray  # whether each statistic lies above its simulated median


def calibrate(
    observed: np.ndarray, null: np.ndarray, two_sided: Any = False, weights: Any = 1.0
) -> Calibration:
    """Rank each statistic among its simulations, then rank the data's best rank among theirs.

    Data and simulations are treated alike, so the p-value is exact whatever the statistics' dependence.
    A statistic's weight is its share of the error rate. Samples that tie on their best rank are ordered
    by how far out all their statistics lie, so that one gross departure reaches the smallest p-value.
    """
    if np.isnan(observed).any():
        raise ValueError("a statistic could not be computed on these data")
    # Single precision makes ties of values that differ only by floating-point error.
    table = np.vstack([observed, null]).clip(-1e30, 1e30).astype(np.float32).T.astype(float)
    total = table.shape[1]
    ranks, distances = np.empty_like(table), np.empty_like(table)
    high = np.empty(len(table), dtype=bool)
    for j, (row, both) in enumerate(zip(table, np.broadcast_to(two_sided, len(table)), strict=True)):
        ordered, inverse, ties = np.unique(row, return_inverse=True, return_counts=True)
        at_most = ties.cumsum()
        at_least = total - at_most + ties
        ranks[j] = (2 * np.minimum(at_least, at_most) - 1 if both else at_least)[inverse]
        bottom, middle, top = ordered[np.searchsorted(at_most, np.array([0.05, 0.5, 0.95]) * total)]
        reach = np.where(row > middle, top - middle, (bottom - middle) * both)
        distances[j] = np.divide(row - middle, reach, out=np.zeros(total), where=reach != 0)
        high[j] = row[0] > middle
    weighted = (ranks - 1) / np.reshape(weights, (-1, 1))
    best, extremity = weighted.min(axis=0), (distances**2).sum(axis=0)

    def share_ahead(rank: np.ndarray, own: np.ndarray) -> np.ndarray:
        return ((rank < own) | ((rank == own) & (extremity >= extremity[0]))).mean(axis=-1)

    separate = (ranks <= ranks[:, :1]).mean(axis=1)
    adjusted = separate if len(table) == 1 else share_ahead(best, weighted[:, :1])
    return Calibration(float(adjusted.min()), separate, adjusted, high)


def simultaneous_band(curves: np.ndarray, level: float = 0.95) -> tuple[np.ndarray, np.ndarray]:
    """Bounds that hold `level` of the simulated curves (rows) whole: the pointwise band, widened to fit."""
    low, middle, high = np.quantile(curves, [0.025, 0.5, 0.975], axis=0)
    below, above = np.maximum(middle - low, 1e-9), np.maximum(high - middle, 1e-9)
    stretch = np.maximum((middle - curves) / below, (curves - middle) / above).max(axis=1)
    factor = np.quantile(stretch, level, method="weibull")
    return middle - factor * below, middle + factor * above


def describe_pvalue(pvalue: float | None, simulations: int, failed: int) -> str:
    if pvalue is None:
        return "no calibrated p-value (simulations=0)"
    used = simulations - failed
    note = f"; {failed} more left out because their refit failed" if failed else ""
    if pvalue < 1.5 / (used + 1):
        return f"p ≤ {pvalue:.3g} (a bound: none of {used:,} simulations was as extreme{note})"
    return f"p = {pvalue:.3g} ({used:,} simulations{note})"
