"""A slow cdf for a whole batch, from a polynomial through a few of its values in each sample."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev

from gofkit.core.protocols import Tails
from gofkit.core.residuals import normal_scores
from gofkit.models.fitting.likelihood import IN_CACHE

DEGREES = (7, 9, 13, 17, 25)  # of the polynomial for normal scores; the lowest that will do is used
SCORE_ERROR = 3e-6  # in a normal score
TRIED = 4  # samples, which show the degree that the batch needs


def interpolated(tails: Callable[[np.ndarray, slice], Tails], t: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's normal scores at t, from a polynomial through a few, and whether it is accurate there."""
    low, high = t.min(axis=1, keepdims=True), t.max(axis=1, keepdims=True)
    middle, half = (low + high) / 2, (high - low) / 2
    for degree in DEGREES:
        nodes, to_terms, to_powers = _chebyshev(degree)
        terms = normal_scores(*tails(middle[:TRIED] + half[:TRIED] * nodes, slice(TRIED))) @ to_terms
        if np.abs(terms[:, -2:]).sum(axis=1).max() < SCORE_ERROR / 3:
            break
    terms = normal_scores(*tails(middle + half * nodes, slice(None))) @ to_terms
    powers, scores = terms @ to_powers, np.empty_like(t)
    size = 1 + IN_CACHE // t.shape[1]
    for rows in (slice(first, first + size) for first in range(0, len(t), size)):
        s = (t[rows] - middle[rows]).T / half[rows].T
        scores[rows] = _horner(powers[rows].T, s).T
    return scores, (np.abs(terms[:, -2:]).sum(axis=1) < SCORE_ERROR) & (half[:, 0] > 0)


def _horner(powers: np.ndarray, s: np.ndarray) -> np.ndarray:
    """NumPy's polyval, without a new array at each step."""
    total = powers[-1] * s
    for power in powers[-2:0:-1]:
        total += power
        total *= s
    return total + powers[0]


@cache
def _chebyshev(degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, and the matrices from values there to Chebyshev's terms, and from those to powers."""
    nodes = chebyshev.chebpts1(degree + 1)
    to_powers = [
        np.pad(chebyshev.cheb2poly(term), (0, degree - j)) for j, term in enumerate(np.eye(degree + 1))
    ]
    return nodes, np.linalg.inv(chebyshev.chebvander(nodes, degree)).T, np.array(to_powers)
