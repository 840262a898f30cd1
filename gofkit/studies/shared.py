"""One simulated null for many samples.

For exact, independent values from a location-scale family or the multivariate normal, the distribution of
the statistics depends only on the sample's size. That is checked by simulation, so it serves any model or
statistic that passes the check.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from math import prod
from typing import Any

import numpy as np
from scipy import stats

from gofkit.core.batches import BATCH_VALUES
from gofkit.core.bootstrap import Problem, bootstrap
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.core.seeds import resolve_seed, stream

PER_NULL = 1_000  # Replications that share a null. It is ten times as large, so it adds 5% to their error.
PROBES = 20  # Enough samples to show a dependence that is detected in a quarter of them.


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
        self.test, self.seed, self.size = test, seed, max(10 * PER_NULL, test.simulations)
        self.reference, self.null = cache(self._reference), lru_cache(maxsize=16)(self._null)

    def for_alternative(self, draw: Callable[[int], Any], replications: int) -> Callable | None:
        """What gives a block's p-values, if sharing is valid for these samples and saves simulations."""
        if replications * self.test.simulations <= self.size:
            return None
        with suppress(Exception):  # Each replication then reports its own error.
            reference, alike = self.reference(np.shape(draw(0))), []
            for i in range(PROBES):
                if _kind(problem := self.test.build(draw(i))) == _kind(reference):
                    alike.append(problem)
                elif i > len(alike):  # One exception can be a false alarm.
                    return None
            # From the same random numbers, different fits must give the same statistics.
            usual, *others = (bootstrap(p, 40, 0).verdict.simulated for p in (reference, *alike[:2]))
            if (np.abs(others - usual) <= usual.std(axis=0) / 100).all():
                return partial(self._pvalues, alike[0], draw)
        return None

    def _pvalues(self, template: Problem, draw: Callable[[int], Any], numbers: range) -> np.ndarray:
        """For a block of replications. NaN for a sample that needs its own null, such as a rounded one."""
        shape, simulations = np.shape(draw(0)), self.test.simulations
        batches = np.array_split(numbers, min(len(numbers), 1 + len(numbers) * prod(shape) // BATCH_VALUES))
        scores = np.vstack([self._scores(template, [draw(int(i)) for i in batch]) for batch in batches])
        ordered, best = self.null(shape, numbers.start)
        beyond = np.searchsorted(best, _best_ranks(scores, ordered, template.statistics), "right") / len(best)
        # The test itself has only `simulations` simulations, of which a binomial number are as extreme.
        extreme = stream(self.seed, f"ranks of {shape}", numbers.start).binomial(simulations, beyond)
        return np.where(np.isnan(scores).any(axis=1), np.nan, (1 + extreme) / (1 + simulations))

    def _scores(self, template: Problem, samples: list) -> np.ndarray:
        """Untied samples inside the model's support are scored together, and any others one by one."""
        scores, ranks = np.full((len(samples), len(template.statistics)), np.nan), template.data.ranks
        with suppress(ValueError, TypeError, IndexError), np.errstate(all="ignore"):
            x = np.array(samples, dtype=float)
            low, high = getattr(template.model, "lowest", -np.inf), getattr(template.model, "highest", np.inf)
            plain = (np.diff(np.sort(x, 1), axis=1, prepend=low, append=high) > 0).reshape(len(x), -1).all(1)
            if ranks is None or ranks.complete:  # A large sample is thinned, with details of its own.
                y = Observations.in_order(x[plain]) if ranks else Observations(stats.zscore(x[plain], 1).mT)
                scores[plain] = template.measure(y)[0].reshape(scores[plain].shape)
        for i in np.flatnonzero(np.isnan(scores[:, 0])):
            with suppress(ValueError):
                if _kind(problem := self.test.build(samples[i], dependence=None)) == _kind(template):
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


def _kind(problem: Problem) -> tuple:
    """What problems with one null have in common. Dependence shows as an allowance."""
    return (
        problem.recording,
        len(problem.allowances),
        problem.data.values.shape,
        getattr(problem.model, "free", ()),
    )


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
