"""A slow cdf for a whole batch, from a polynomial through a few of its values in each sample."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from gofkit.core.observations import Tails
from gofkit.core.residuals import normal_scores

DEGREES = (7, 9, 13, 17, 25)  # The lowest that suits the first few samples is used.
ERROR = 1e-5  # On the last two terms. A normal score is then good to about 3e-6, which no test can see.


def interpolated_tails(
    tails: Callable[..., Tails], z: np.ndarray, forward: Callable, back: Callable
) -> Tails:
    """The normal scores of `tails(z, rows)` are interpolated in `forward(z)`, or else computed exactly."""
    t = forward(z)
    low, high = t.min(axis=1, keepdims=True), t.max(axis=1, keepdims=True)
    middle, half = (low + high) / 2, (high - low) / 2

    def polynomials(degree: int, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Each row's coefficients, and its error, which is about the size of its last Chebyshev terms."""
        nodes, to_powers, to_last_terms = _chebyshev(degree)
        scores = normal_scores(*tails(back(middle[rows] + half[rows] * nodes), rows))
        return scores @ to_powers, np.abs(scores @ to_last_terms).sum(axis=1)

    degree = next((d for d in DEGREES if polynomials(d, slice(4))[1].max() < ERROR / 3), DEGREES[-1])
    powers, errors = polynomials(degree, slice(None))
    t -= middle
    t /= half
    scores = t * powers[:, -1:]
    for power in powers.T[-2:0:-1, :, None]:  # Horner's rule, without NumPy's new array at each step
        scores += power
        scores *= t
    scores += powers[:, :1]
    lower = special.ndtr(scores)
    upper, far = 1 - lower, scores > 4
    upper[far] = special.ndtr(-scores[far])
    if (rest := ~(errors < ERROR) | (half[:, 0] == 0)).any():
        lower[rest], upper[rest] = tails(z[rest], rest)
    return lower, upper


@cache
def _chebyshev(degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, and the matrices from values there to the powers' coefficients and to the last two terms."""
    nodes = chebyshev.chebpts1(degree + 1)
    to_powers, to_terms = (
        np.linalg.inv(f(nodes, degree)).T for f in (polynomial.polyvander, chebyshev.chebvander)
    )
    return nodes, to_powers, to_terms[:, -2:]
