"""One simulated null for many samples.

For exact, independent values from a location-scale family or the multivariate normal, the distribution of
the statistics depends only on the sample's size. That is checked by simulation, so it serves any model or
statistic that passes the check.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from scipy import stats

from gofkit.core.batches import BATCH_VALUES
from gofkit.core.bootstrap import Problem, bootstrap
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.core.seeds import resolve_seed, stream
from gofkit.sampling.dependence import rank_scores
from gofkit.sampling.serial import autocorrelations

PER_NULL = 1_000  # Replications that share a null. It is ten times as large, so it adds 5% to their error.
PROBES = 20  # Enough samples to show a dependence that is detected in a quarter of them.
SUSPECT = 4  # Standard errors of an autocorrelation. False alarms are rare, and cost only time.


@dataclass(frozen=True)
class Bootstrapped:
    """A test whose p-value comes from a `Problem`, which `build` makes of a sample."""

    run: Callable
    build: Callable[..., Problem]
    simulations: int

    def __call__(self, sample: Any, rng: np.random.Generator) -> Any:
        return self.run(sample, rng)


class SharedNull:
    """The nulls of one test in one study. They come from no alternative, so all alternatives share them."""

    def __init__(self, test: Bootstrapped, seed: int) -> None:
        self.test = test
        self.seed = seed
        self.size = max(10 * PER_NULL, test.simulations)
        self.reference = cache(self._reference)
        self.null = lru_cache(maxsize=16)(self._null)

    def for_alternative(self, draw: Callable[[int], Any], replications: int) -> Callable | None:
        """What gives a block's p-values, if most of these samples can share and that saves simulations."""
        if replications * self.test.simulations <= self.size:
            return None
        with suppress(Exception):  # Each replication then reports its own error.
            shape = np.shape(draw(0))
            reference = self.reference(shape)
            probes = (self.test.build(draw(i)) for i in range(PROBES))
            alike = [problem for problem in probes if _kind(problem) == _kind(reference)]
            if len(alike) < PROBES - 1:  # One exception can be a false alarm.
                return None
            # From the same random numbers, different fits must give the same statistics.
            usual, *others = (bootstrap(p, 40, 0).verdict.simulated for p in (reference, *alike[:2]))
            if (np.abs(others - usual) <= usual.std(axis=0) / 100).all():
                return partial(self._pvalues, draw, shape)
        return None

    def _pvalues(self, draw: Callable[[int], Any], shape: tuple[int, ...], numbers: range) -> np.ndarray:
        """For a block of replications. NaN for a sample that needs its own null, such as a rounded one."""
        reference, simulations = self.reference(shape), self.test.simulations
        size = 1 + BATCH_VALUES // np.prod(shape)
        batches = (numbers[i : i + size] for i in range(0, len(numbers), size))
        scores = np.vstack([self._scores(reference, list(map(draw, batch))) for batch in batches])
        ordered, best = self.null(shape, numbers.start)
        beyond = np.searchsorted(best, _best_ranks(scores, ordered, reference.statistics), "right") / len(
            best
        )
        # The test itself has only `simulations` simulations, of which a binomial number are as extreme.
        extreme = stream(self.seed, f"ranks of {shape}", numbers.start).binomial(simulations, beyond)
        return np.where(np.isnan(scores[:, 0]), np.nan, (1 + extreme) / (1 + simulations))

    def _scores(self, reference: Problem, samples: list) -> np.ndarray:
        """All at once if the samples are plain. Otherwise each is examined as the test would examine it."""
        scores, ranks = np.full((len(samples), len(reference.statistics)), np.nan), reference.data.ranks
        with suppress(ValueError, TypeError), np.errstate(all="ignore"):
            x = np.atleast_3d(np.array(samples, dtype=float))  # by sample, row and column
            # A large sample is thinned, with details of its own.
            if (ranks is None or ranks.complete) and _are_plain(x, reference.model):
                y = Observations.in_order(x[..., 0]) if ranks else Observations(stats.zscore(x, 1).mT)
                return reference.measure(y)[0].reshape(scores.shape)  # It raises if any fit failed.
        for i, sample in enumerate(samples):
            with suppress(ValueError):
                problem = self.test.build(sample)
                if _kind(problem) == _kind(reference):
                    scores[i] = problem.observed()
        return scores

    def _reference(self, shape: tuple[int, ...]) -> Problem:
        """Of a fixed sample. Values between 0 and 1 lie in the support of nearly every family."""
        sample = (rng := stream(0, "reference")).beta(2, 3, shape)
        self.test(sample, rng)  # It refuses options that `build` doesn't check.
        return self.test.build(sample, resolution=None, dependence=None)

    def _null(self, shape: tuple[int, ...], block: int) -> tuple[np.ndarray, np.ndarray]:
        """Each statistic's sorted simulations, and the simulations' sorted best ranks among the others."""
        problem, seed = self.reference(shape), resolve_seed(stream(self.seed, f"null of {shape}", block))
        simulated = bootstrap(problem, self.size, seed).verdict.simulated
        ordered = np.sort(simulated, axis=0)
        return ordered, np.sort(_best_ranks(simulated, ordered, problem.statistics, own=1))


def _are_plain(x: np.ndarray, model: Any) -> bool:
    """Whether the samples have no ties, lie inside the support, and show no dependence when put end to end.

    Together they show a dependence that is weak in each of them, or strong in only a few.
    """
    low, high = getattr(model, "lowest", -np.inf), getattr(model, "highest", np.inf)
    if not (np.diff(np.sort(x, 1), axis=1, prepend=low, append=high) > 0).all():
        return False
    columns = np.vstack(list(x)).T
    correlations = [autocorrelations(rank_scores(column), x.shape[1] // 2)[1:] for column in columns]
    return np.abs(correlations).max() < SUSPECT / np.sqrt(columns.shape[1])


def _kind(problem: Problem) -> tuple:
    """What problems with one null have in common. Dependence shows as an allowance."""
    free = getattr(problem.model, "free", ())
    return problem.recording, len(problem.allowances), problem.data.values.shape, free


def _best_ranks(
    scores: np.ndarray, ordered: np.ndarray, statistics: Sequence[Statistic], own: int = 0
) -> np.ndarray:
    """The min-p statistic of `calibrate`, for many samples against one null."""
    ranks = []
    for x, null, statistic in zip(scores.T, ordered.T, statistics, strict=True):
        error = 1e-7 * (null[-len(null) // 10] - null[len(null) // 10])  # So close a value is a tie.
        above, below = len(null) - np.searchsorted(null, x - error), np.searchsorted(null, x + error, "right")
        rank = 2 * (np.minimum(above, below) - own) if statistic.two_sided else above - own
        ranks.append(rank / statistic.weight)
    return np.min(ranks, axis=0)
