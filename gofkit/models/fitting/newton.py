"""Maximising many small likelihoods at once."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

# The finite difference. A sample that stalls tries the next: a wide one smooths over the kinks of a
# likelihood such as Laplace's, and a narrow one fits beside a wall.
DELTAS = np.array([1e-3, 3e-2, 2e-5])
TOLERANCE = 1e-6  # in log-likelihood: about a thousandth of a standard error
MAX_STEP = 2.0
SHORTENINGS = np.split(0.25 ** np.arange(11), [1, 3, 6])  # of a step, in the groups that are tried together
MAX_ITERATIONS = 100
CRAWL = 3e-3  # A last gain below this is a crawl along a ridge, where every point is the same law.

Objective = Callable[[np.ndarray, np.ndarray], np.ndarray]


def maximize(
    objective: Objective,
    start: np.ndarray,
    lower: Any = -np.inf,
    upper: Any = np.inf,
    tolerance: float = TOLERANCE,
    direction: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None,
) -> np.ndarray:
    """Damped Newton ascent from each row of `start`, within bounds; NaN in the rows that don't converge.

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
        before = value[rows]
        if direction:
            step, promised = direction(theta[rows], rows)
        else:
            gradient, hessian = _derivatives(objective, theta[rows], rows, before, DELTAS[stalls[rows]])
            held = np.where(gradient > 0, theta[rows] >= upper[rows], theta[rows] <= lower[rows])
            step, promised = _newton_step(gradient, hessian, np.isfinite(gradient) & ~held)
            promised[~np.isfinite(gradient).all(axis=1)] = np.nan
        noise = 1e-14 * np.abs(before)  # It matters in a tally of billions.
        pending = np.arange(len(rows))
        for shares in SHORTENINGS:
            moving = rows[pending]
            trials = theta[moving, None] + shares[:, None] * step[pending, None]
            trials = trials.clip(lower[moving, None], upper[moving, None])
            reached = objective(trials.reshape(-1, theta.shape[1]), moving.repeat(len(shares)))
            reached = reached.reshape(len(moving), -1)
            good = reached >= before[pending, None] - tolerance / 100
            done, longest = good.any(axis=1), good.argmax(axis=1)
            theta[moving[done]], value[moving[done]] = (
                trials[done, longest[done]],
                reached[done, longest[done]],
            )
            if not len(pending := pending[~done]):
                break
        gain = gains[rows] = value[rows] - before - noise
        # When a small step gains just what the quadratic promised, the next one has nothing left to gain.
        settled = (gain < 10 * np.sqrt(tolerance)) & (np.abs(gain - promised) < 10 * tolerance + 2 * noise)
        stalls[rows] += gain <= tolerance
        rows = rows[~settled & (stalls[rows] < len(DELTAS))]
    theta[rows[gains[rows] > CRAWL]] = np.nan
    theta[~np.isfinite(value)] = np.nan
    return theta


def _derivatives(
    objective: Objective, theta: np.ndarray, rows: np.ndarray, value: np.ndarray, delta: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the Hessian by finite differences, all from one call."""
    size = theta.shape[1]
    axes, pairs = np.eye(size), list(combinations(range(size), 2))
    nudges = np.array([*axes, *-axes, *(axes[i] + axes[j] for i, j in pairs)])
    nudged = theta[:, None] + delta[:, None, None] * nudges
    rises = objective(nudged.reshape(-1, size), rows.repeat(len(nudges))).reshape(len(rows), -1)
    up, down, both = np.split(rises - value[:, None], [size, 2 * size], axis=1)
    hessian = np.where(axes > 0, (up + down)[:, :, None], 0)
    for (i, j), rise in zip(pairs, both.T, strict=True):
        hessian[:, i, j] = hessian[:, j, i] = rise - up[:, i] - up[:, j]
    return (up - down) / (2 * delta[:, None]), hessian / delta[:, None, None] ** 2


def _newton_step(
    gradient: np.ndarray, hessian: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A step in the `free` coordinates that climbs even from a saddle, and the gain that it promises."""
    gradient = np.where(free, gradient, 0)
    hessian = np.where(free[:, :, None] & free[:, None, :] & np.isfinite(hessian), hessian, 0)
    curvature, axes = np.linalg.eigh(hessian)
    along = np.einsum("bij,bi->bj", axes, gradient) / np.maximum(np.abs(curvature), 1e-6)
    step = np.einsum("bij,bj->bi", axes, along.clip(-MAX_STEP, MAX_STEP))
    return step, (step * gradient).sum(axis=1) / 2
