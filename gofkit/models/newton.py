"""Maximising many small likelihoods at once."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

DELTA = 1e-3
TOLERANCE = 1e-6  # in log-likelihood: about a thousandth of a standard error
MAX_STEP = 2.0
MAX_ITERATIONS = 100

Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]


def maximize(objective: Objective, start: np.ndarray, upper: np.ndarray | float = np.inf) -> np.ndarray:
    """Damped Newton ascent from each row of `start`; NaN in the rows that don't converge.

    `objective(theta, rows)` gives the log-likelihood of the samples `rows` at parameters of order one.
    """
    theta = np.minimum(start, upper)
    value = objective(theta, np.arange(len(theta)))
    rows = np.flatnonzero(np.isfinite(value))
    for _ in range(MAX_ITERATIONS):
        if not len(rows):
            break
        before = value[rows]
        step, promised = _newton_step(objective, theta[rows], rows, before, upper)
        pending = np.arange(len(rows))
        while len(pending := pending[np.abs(step[pending]).max(axis=1) > 1e-7]):
            trial = np.minimum(theta[rows[pending]] + step[pending], upper)
            reached = objective(trial, rows[pending])
            better = reached >= before[pending] - TOLERANCE / 100
            theta[rows[pending[better]]], value[rows[pending[better]]] = trial[better], reached[better]
            pending = pending[~better]
            step[pending] /= 4
        gain = value[rows] - before
        # When a small step gains just what the quadratic promised, the next one has nothing left to gain.
        settled = (gain < 1e-2) & (np.abs(gain - promised) < 10 * TOLERANCE)
        rows = rows[(gain > TOLERANCE) & ~settled]
    theta[rows] = np.nan
    theta[~np.isfinite(value)] = np.nan
    return theta


def _newton_step(
    objective: Objective, theta: np.ndarray, rows: np.ndarray, value: np.ndarray, upper: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The step from finite differences, and the gain that it promises."""
    nudges = DELTA * np.eye(theta.shape[1])
    up = np.stack([objective(theta + nudge, rows) for nudge in nudges], axis=1) - value[:, None]
    down = np.stack([objective(theta - nudge, rows) for nudge in nudges], axis=1) - value[:, None]
    gradient = (up - down) / (2 * DELTA)
    hessian = (up + down)[:, :, None] * nudges / DELTA**3
    for i, j in combinations(range(len(nudges)), 2):
        both = objective(theta + nudges[i] + nudges[j], rows) - value
        hessian[:, i, j] = hessian[:, j, i] = (both - up[:, i] - up[:, j]) / DELTA**2
    free = np.isfinite(gradient) & ~((theta >= upper) & (gradient > 0))
    gradient = np.where(free, gradient, 0)
    hessian = np.where(free[:, :, None] & free[:, None, :] & np.isfinite(hessian), hessian, 0)
    curvature, axes = np.linalg.eigh(hessian)
    along = np.einsum("bij,bi->bj", axes, gradient) / np.maximum(np.abs(curvature), 1e-6)
    step = np.einsum("bij,bj->bi", axes, along.clip(-MAX_STEP, MAX_STEP))
    return step, (step * gradient).sum(axis=1) / 2
