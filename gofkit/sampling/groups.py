"""Groups of rows that share an effect: games, batches, subjects, or runs of identical rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gofkit.sampling.row_order import is_sorted
from gofkit.sampling.serial import FALSE_ALARMS, Autoregression, Stationary, shows_dependence, trimmed
from gofkit.sampling.ties import LONE_HEAPS, Ties


@dataclass(frozen=True, eq=False)
class Grouped:
    """Standard normals that are a group's effect plus a deviation from it."""

    groups: np.ndarray  # each row's, counting from 0 in order of appearance
    places: np.ndarray  # each row's place when the groups are laid end to end
    share: float  # of the variance, that lies between groups
    between: Stationary
    within: Stationary

    independent = False

    @property
    def n(self) -> int:
        return len(self.groups)

    def normals(self, rng: np.random.Generator, size: int) -> np.ndarray:
        deviations = self.within.normals(rng, size)
        deviations = deviations if self.within.independent else deviations.take(self.places, axis=1)
        effects = self.share**0.5 * self.between.normals(rng, size)
        return effects.take(self.groups, axis=1) + (1 - self.share) ** 0.5 * deviations

    def inflation(self, power: int = 1) -> float:
        """That of the shared effects, plus what the deviations' correlation adds within groups."""
        sizes = np.bincount(self.groups)
        inside = self.share + (1 - self.share) * self.within.correlations[1:]
        pairs = np.array([(sizes - lag).clip(0).sum() for lag in range(1, len(inside) + 1)])
        shared = self.share**power * (sizes @ sizes * self.between.inflation(power) / self.n - 1)
        return float(1 + shared + 2 * pairs @ (inside**power - self.share**power) / self.n)


def fit_groups(z: np.ndarray, groups: np.ndarray, dependence: str | None) -> Grouped:
    """By the method of moments. `dependence` says whether order may matter too, as in `assess`."""
    n, sizes, order = len(z), np.bincount(groups), groups.argsort(kind="stable")
    means = np.bincount(groups, z) / sizes
    noise = ((z - means[groups]) ** 2).sum() / (n - len(sizes))
    within, between = Stationary.white(n), Stationary.white(len(sizes))
    if dependence and sizes.max() > 2 and noise > 1e-12:
        # Half the mean squared difference of neighbours in a group, which no group effect can bias.
        steps = np.diff(z[order])[np.diff(groups[order]) == 0]
        semivariance = steps @ steps / (2 * len(steps))
        pvalue = 2 * special.ndtr(-abs(1 - semivariance / noise) * len(steps) ** 0.5)
        if dependence == "serial" or pvalue < FALSE_ALARMS:
            noise, within = _first_order(noise, semivariance, sizes)
    if dependence and len(sizes) >= 10 and not is_sorted(means) and shows_dependence(means):
        between = Autoregression.fit(means).process()
    # The variance around the grand mean misses the part of the effects that the mean took up.
    effects = max(0.0, (z.var() or 1) - noise * (1 - 1 / n)) / (1 - sizes @ sizes / n**2)
    return Grouped(groups, order.argsort(), float(effects / (effects + noise)), between, within)


def _first_order(variance: float, semivariance: float, sizes: np.ndarray) -> tuple[float, Stationary]:
    """The variance and process of the AR(1) that gives this within-group variance and semivariance."""
    rho, (size, often) = np.linspace(-0.9, 0.97, 188), np.unique(sizes, return_counts=True)
    size = size[:, None]
    # A group's sum has this variance over its size, for an AR(1) of variance 1.
    of_sum = (1 + rho) / (1 - rho) - 2 * rho * (1 - rho**size) / (size * (1 - rho) ** 2)
    expected = often @ (size - of_sum) / (sizes.sum() - len(sizes))
    best = np.abs((1 - rho) / expected - semivariance / variance).argmin()
    return variance / expected[best], Stationary(sizes.sum(), trimmed(rho[best] ** np.arange(sizes.max())))


def has_runs(x: np.ndarray) -> bool:
    """Whether neighbouring rows are identical far more often than chance and an autoregression allow.

    An autoregression moves to one of the two nearest values on each side about as readily as it stays.
    """
    ties = Ties.of(np.sort(x))
    if not ties.widespread or len(ties.points) <= 2 * LONE_HEAPS:
        return False
    index = np.searchsorted(ties.points, x, "right") - 1
    moves, shares = np.abs(np.diff(index)), ties.counts / ties.n
    usual = ties.counts.argsort(kind="stable").argsort() < len(shares) - LONE_HEAPS  # not a spell of zeros
    stays, small_moves = np.sum(usual[index[1:]] & (moves == 0)), np.sum((moves > 0) & (moves <= 2))
    small_by_chance = 2 * ties.n * (shares[1:] @ shares[:-1] + shares[2:] @ shares[:-2])
    expected = (usual * shares) @ (ties.counts - 1) * max(1, small_moves / small_by_chance)
    # A series with few large moves is too slow to tell. Half as many stays again allow for the peak of an
    # autoregression's moves, and four SDs for chance.
    return bool(np.sum(moves > 2) > small_moves / 2 and stays > 1.5 * expected + 4 * np.sqrt(expected) + 3)
