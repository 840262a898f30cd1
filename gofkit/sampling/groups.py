"""Groups of rows that share an effect: games, batches, subjects, or runs of identical rows."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from gofkit.sampling.serial import FALSE_ALARMS, Autoregression, Stationary, shows_dependence, trimmed
from gofkit.sampling.ties import LONE_HEAPS, Ties

MOST_LAGS = 50  # within a group; longer memory can't be told from the shared effect
DECAYS = np.r_[
    -0.6, -0.3, 1 - np.geomspace(0.9, 0.03, 15)
]  # Candidate coefficients, from short to long memory.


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
        sizes, n = np.bincount(self.groups), len(self.groups)
        inside = self.share + (1 - self.share) * self.within.correlations[1:MOST_LAGS]
        pairs = np.array([(sizes - lag).clip(0).sum() for lag in range(1, len(inside) + 1)])
        shared = self.share**power * (sizes @ sizes * self.between.inflation(power) / n - 1)
        return float(1 + shared + 2 * pairs @ (inside**power - self.share**power) / n)


def fit_groups(z: np.ndarray, groups: np.ndarray, serial: bool | None) -> Grouped:
    """From normal scores of unit variance. With `serial` None, the data say whether order matters too."""
    n, sizes = len(z), np.bincount(groups)
    order = groups.argsort(kind="stable")
    means = np.bincount(groups, z) / sizes
    noise = ((z - means[groups]) ** 2).sum() / (n - len(sizes))
    within = Stationary.white(n)
    if serial is not False and sizes.max() > 2 and noise > 1e-12:
        gaps, pairs = _variogram(z[order], groups[order], min(sizes.max() - 1, MOST_LAGS))
        if serial or special.ndtr(-abs(1 - gaps[0] / noise) * np.sqrt(pairs[0])) < FALSE_ALARMS / 2:
            noise, within = _fit_variogram(gaps, pairs, n)
    # The variance around the grand mean misses the part of the effects that the mean took up.
    effects = max(0.0, 1 - noise) / (1 - sizes @ sizes / n**2)
    between = Stationary.white(len(sizes))
    unsorted = len(sizes) >= 10 and np.ptp(np.sign(np.diff(means)))
    if serial is not False and unsorted and shows_dependence(means):
        between = Autoregression.fit(means).process()
    return Grouped(groups, order.argsort(), float(effects / (effects + noise)), between, within)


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


def _variogram(z: np.ndarray, groups: np.ndarray, lags: int) -> tuple[np.ndarray, np.ndarray]:
    """By lag, half the mean squared difference within groups, which no effect can bias; and the pairs."""
    differences = [(z[lag:] - z[:-lag])[groups[lag:] == groups[:-lag]] for lag in range(1, lags + 1)]
    return np.array([d @ d / 2 / len(d) for d in differences]), np.array([len(d) for d in differences])


def _fit_variogram(gaps: np.ndarray, pairs: np.ndarray, n: int) -> tuple[float, Stationary]:
    """The variance and the process of white noise plus a first-order autoregression."""
    lags = np.arange(1, len(gaps) + 1)
    weights = np.sqrt(pairs / lags) / gaps.clip(1e-6)  # Long lags repeat each other's information.
    fits = []
    for decay in DECAYS:
        design = np.column_stack([np.ones(len(lags)), 1 - decay**lags]) * weights[:, None]
        white, serial = np.linalg.lstsq(design, gaps * weights)[0]
        if white < 0 or serial < 0:
            white, serial = 0.0, design[:, 1] @ (gaps * weights) / (design[:, 1] @ design[:, 1])
        fits.append((((design @ [white, serial] - gaps * weights) ** 2).sum(), decay, white, serial))
    _, decay, white, serial = min(fits)
    correlations = serial / (white + serial + 1e-12) * decay ** np.arange(min(n, 10 * MOST_LAGS))
    return white + serial, Stationary(n, trimmed(np.r_[1, correlations[1:]]))
