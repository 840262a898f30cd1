"""The cdf of a family that has a formula only for its density."""

from typing import Any

import numpy as np
from numpy.polynomial import legendre

from gofkit.models.families.family import MAX_COUNT_RANGE, TOO_WIDE, Function
from gofkit.models.fitting.coordinates import from_line


def by_distribution(function: Function) -> Function:
    """A function of sorted points and one law's shapes, extended to arrays that hold several laws."""

    def call(z: np.ndarray, *shapes: Any) -> np.ndarray:
        z, *arrays = np.broadcast_arrays(z, *shapes)
        points, distributions = (
            z.ravel(),
            np.array([shape.ravel() for shape in arrays]).reshape(len(shapes), z.size),
        )
        cuts = np.flatnonzero((distributions[:, 1:] != distributions[:, :-1]).any(axis=0)) + 1
        results = np.empty(z.size)
        for first, last in zip(np.r_[0, cuts], np.r_[cuts, z.size], strict=True):
            ordered, places = np.unique(points[first:last], return_inverse=True)
            results[first:last] = function(ordered, *distributions[:, first])[places]
        return results.reshape(z.shape)

    return call


def summed(logpmf: Function, support: Function) -> Function:
    """The cdf of a law of counts."""

    def cdf(k: np.ndarray, *shapes: float) -> np.ndarray:
        start = support(*shapes)[0]
        if k[-1] - start > MAX_COUNT_RANGE:
            raise ValueError(TOO_WIDE)
        totals = np.exp(logpmf(np.arange(start, k[-1] + 1), *shapes)).cumsum()
        return np.minimum(totals[(k - start).astype(int)], 1)

    return by_distribution(cdf)


def integrated(logpdf: Function, support: Function, *, upper: bool) -> Function:
    """The cdf of a density, or its upper tail, by Gauss's rule from each point to the next."""
    nodes, weights = legendre.leggauss(4)
    # In the coordinates of `from_line`, these rungs reach from far inside one tail to far inside the other.
    ladder = np.sinh(np.linspace(-4.3, 4.3, 87))

    def gauss(left: np.ndarray, right: np.ndarray, shapes: tuple) -> np.ndarray:
        half = (right - left)[:, None] / 2
        density = np.exp(logpdf(left[:, None] + half * (1 + nodes), *shapes))
        return np.nan_to_num(half * density, posinf=0) @ weights

    def tail(z: np.ndarray, *shapes: float) -> np.ndarray:
        edges = np.unique(np.r_[z, from_line(ladder, *support(*shapes))])
        left, right, owner = edges[:-1], edges[1:], np.arange(len(edges) - 1)
        masses, rough = np.zeros(len(left)), gauss(left, right, shapes)
        for _ in range(30):  # Halve each stretch whose halves don't add up to it.
            middle = (left + right) / 2
            left, right, owner = np.r_[left, middle], np.r_[middle, right], np.r_[owner, owner]
            halves = gauss(left, right, shapes)
            unsure = np.tile(np.abs(halves.reshape(2, -1).sum(axis=0) - rough) > 1e-11 + 1e-8 * rough, 2)
            unsure &= unsure.sum() < 10_000  # More is noise in the density.
            masses += np.bincount(owner[~unsure], halves[~unsure], len(masses))
            left, right, owner, rough = left[unsure], right[unsure], owner[unsure], halves[unsure]
            if not unsure.any():
                break
        totals = np.r_[masses[::-1].cumsum()[::-1], 0] if upper else np.r_[0, masses.cumsum()]
        whole = masses.sum()
        return totals[np.searchsorted(edges, z)] / (whole if abs(whole - 1) < 1e-3 else np.nan)

    return by_distribution(tail)
