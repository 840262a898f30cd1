"""Newton's method, for many small likelihoods at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

# The steps of the finite differences. A sample that stalls tries the next: a wide one smooths over the kinks
# of a likelihood such as Laplace's, and a narrow one fits beside an end of the support.
DELTAS = np.array([1e-3, 3e-2, 2e-5])
TOLERANCE = 1e-6  # in log-likelihood: about a thousandth of a standard error
MAX_STEP = 2.0  # Parameters are of order one, so the quadratic model says nothing further away.
STEP_LENGTHS = 0.25 ** np.arange(11)  # The line search takes the first that loses no likelihood.
MAX_ITERATIONS = 100
RIDGE_GAIN = 3e-3  # A last gain below this is progress along a ridge, where the distribution hardly changes.

Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]


def maximize(
    objective: Objective,
    start: np.ndarray,
    lower: Any = -np.inf,
    upper: Any = np.inf,
    tolerance: float = TOLERANCE,
    direction: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None,
) -> np.ndarray:
    """The maximum from each row of `start`, within bounds; NaN in the rows that don't converge.

    `objective(theta, rows)` gives the log-likelihood of the samples `rows` at parameters of order one.
    Where the derivatives are known, `direction(theta, rows)` gives Newton's step and its predicted gain.
    """
    lower, upper = (np.broadcast_to(bound, start.shape) for bound in (lower, upper))
    theta = np.clip(start, lower, upper)
    value = objective(theta, np.arange(len(theta)))
    rows = np.flatnonzero(np.isfinite(value))
    stalls, gains = np.zeros(len(theta), dtype=int), np.zeros(len(theta))
    for _ in range(MAX_ITERATIONS):
        if not len(rows):
            break
        here, before = theta[rows], value[rows]
        if direction:
            step, predicted = direction(here, rows)
        else:
            gradient, hessian = derivatives(objective, here, rows, before, DELTAS[stalls[rows]])
            inside = np.where(gradient > 0, here < upper[rows], here > lower[rows])
            step, predicted = _newton_step(gradient, hessian, inside)
        moving = rows
        for length in STEP_LENGTHS:
            trial = np.clip(theta[moving] + length * step, lower[moving], upper[moving])
            reached = objective(trial, moving)
            accepted = reached >= value[moving] - tolerance / 100
            theta[moving[accepted]] = trial[accepted]
            value[moving[accepted]] = reached[accepted]
            moving, step = moving[~accepted], step[~accepted]
            if not len(moving):
                break
        noise = 1e-14 * np.abs(before)  # Rounding error, which matters with billions of observations.
        gain = gains[rows] = value[rows] - before - noise
        # When a small step gains just what the quadratic predicted, the next one has nothing left to gain.
        converged = (gain < 10 * np.sqrt(tolerance)) & (np.abs(gain - predicted) < 10 * tolerance + 2 * noise)
        stalls[rows] += gain <= tolerance
        rows = rows[~converged & (stalls[rows] < len(DELTAS))]
    theta[rows[gains[rows] > RIDGE_GAIN]] = np.nan  # not converged
    theta[~np.isfinite(value)] = np.nan
    return theta


def derivatives(
    objective: Objective, theta: np.ndarray, rows: np.ndarray, value: np.ndarray, delta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian by finite differences, all from one call."""
    axes = np.eye(size := theta.shape[1])
    i, j = np.triu_indices(size, 1)
    points = theta[:, None] + delta[:, None, None] * np.vstack([axes, -axes, axes[i] + axes[j]])
    values = objective(points.reshape(-1, size), rows.repeat(points.shape[1])).reshape(len(rows), -1)
    up, down, both = np.split(values - value[:, None], [size, 2 * size], axis=1)
    hessian = np.where(axes > 0, (up + down)[:, :, None], 0)
    hessian[:, i, j] = hessian[:, j, i] = both - up[:, i] - up[:, j]
    return (up - down) / (2 * delta[:, None]), hessian / delta[:, None, None] ** 2


def _newton_step(
    gradient: np.ndarray, hessian: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A step in the `free` coordinates that gains even from a saddle point, and its predicted gain."""
    free &= np.isfinite(gradient)
    hessian = np.where(free[:, :, None] & free[:, None, :] & np.isfinite(hessian), hessian, 0)
    curvature, axes = np.linalg.eigh(hessian)
    along = np.einsum("bij,bi->bj", axes, np.where(free, gradient, 0)) / np.maximum(np.abs(curvature), 1e-6)
    step = np.einsum("bij,bj->bi", axes, along.clip(-MAX_STEP, MAX_STEP))
    return step, np.sum(step * gradient, axis=1) / 2
