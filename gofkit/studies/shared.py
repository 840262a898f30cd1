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
        self.plain = partial(test.build, resolution=None, dependence=None)
        self._reference, self._nulls = cache(self._fixed_problem), lru_cache(maxsize=16)(self._null)

    def for_alternative(self, draw: Callable[[int], Any], replications: int) -> Callable | None:
        """What gives a block's p-values, if sharing is valid for these samples and saves simulations."""
        if replications * self.test.simulations <= self.size:
            return None
        with suppress(Exception):  # Each replication then reports its own error.
            reference, alike = self._reference(np.shape(draw(0))), []
            for i in range(PROBES):
                problem = self.test.build(draw(i))
                if problem.recording == reference.recording and not problem.allowances:
                    alike.append(problem)
                elif i > len(alike):  # One exception can be a false alarm.
                    return None
            # From the same random numbers, different fits must give the same statistics.
            usual, *others = (bootstrap(p, 2 * PROBES, 0).verdict.simulated for p in (reference, *alike[:2]))
            if all((np.abs(other - usual) <= usual.std(axis=0) / 100).all() for other in others):
                return partial(self._pvalues, alike[0], draw)
        return None

    def _pvalues(self, template: Problem, draw: Callable[[int], Any], numbers: range) -> np.ndarray:
        """For a block of replications. NaN for a sample that needs its own null, such as one with ties."""
        shape = np.shape(draw(0))
        step = -(-BATCH_VALUES // int(np.prod(shape)))
        scores = np.full((len(numbers), len(template.statistics)), np.nan)
        for start in range(0, len(numbers), step):
            samples = [draw(i) for i in numbers[start : start + step]]
            with suppress(ValueError, TypeError), np.errstate(all="ignore"):
                x = np.array(samples, dtype=float).reshape(len(samples), *shape)
                scores[start : start + step] = self._scores(template, x)
        ordered, best = self._nulls(shape, numbers.start)
        beyond = np.searchsorted(best, _best_ranks(scores, ordered, template.statistics), "right") / len(best)
        # The test itself has only `simulations` simulations, of which a binomial number are as extreme.
        extreme = stream(self.seed, f"ranks of {shape}", numbers.start).binomial(
            self.test.simulations, beyond
        )
        return np.where(np.isnan(scores).any(axis=1), np.nan, (1 + extreme) / (1 + self.test.simulations))

    def _scores(self, template: Problem, x: np.ndarray) -> np.ndarray:
        ordered, scores = np.sort(x, axis=1), np.full((len(x), len(template.statistics)), np.nan)
        ends = getattr(template.model, "lowest", -np.inf), getattr(template.model, "highest", np.inf)
        usable = ((np.diff(ordered, axis=1, prepend=ends[0], append=ends[1]) > 0).reshape(len(x), -1)).all(1)
        x, ranks = x[usable], template.data.ranks
        if ranks is None:
            y = Observations(((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)).mT)
        elif not ranks.complete:  # Large samples are thinned one by one.
            scores[usable] = [self.plain(sample).observed() for sample in x]
            return scores
        else:
            y = (
                Observations(ordered[usable], ranks)
                if template.data.places is None
                else Observations.in_order(x)
            )
        scores[usable] = template.measure(y)[0].reshape(len(x), scores.shape[1])
        return scores

    def _fixed_problem(self, shape: tuple[int, ...]) -> Problem:
        """Of a fixed sample. Values between 0 and 1 lie in the support of nearly every family."""
        sample = (rng := stream(0, "reference")).beta(2, 3, shape)
        self.test.run(sample, rng)  # It refuses options that `build` doesn't check.
        return self.plain(sample)

    def _null(self, shape: tuple[int, ...], block: int) -> tuple[np.ndarray, np.ndarray]:
        """Each statistic's sorted simulations, and the simulations' sorted best ranks among the others."""
        problem, seed = self._reference(shape), resolve_seed(stream(self.seed, f"null of {shape}", block))
        simulated = bootstrap(problem, self.size, seed).verdict.simulated
        ordered = np.sort(simulated, axis=0)
        return ordered, np.sort(_best_ranks(simulated, ordered, problem.statistics, own=1))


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
