"""Summits of a family's likelihood that are no estimates. Each check answers for every sample of a batch."""

from typing import Any

import numpy as np

from gofkit.core.observations import Observations
from gofkit.models.families.coordinates import moving_ends
from gofkit.models.families.distribution import FamilyDistribution
from gofkit.models.fitting.likelihood import Limits, quartiles
from gofkit.models.fitting.newton import Objective

# Where the likelihood is highest with an end of the support on the outermost value, that value would get a
# probability of 0. The end stays back by this many expected values, which costs as much in log-likelihood.
MARGIN = 0.05
FEW = 150  # In a larger sample, one value can't draw a climb away from the others.


def with_margin(theta: np.ndarray, sides: np.ndarray, n: float, objective: Objective) -> np.ndarray:
    """With each moving end stepped back to the `MARGIN`, where that costs as little as it should."""
    margin = np.log(n / MARGIN)
    near = sides * theta > margin + 1
    if len(rows := np.flatnonzero(near.any(axis=1))):
        stepped_back = np.where(near, sides * margin, theta)[rows]
        cost = objective(theta[rows], rows) - objective(stepped_back, rows)
        cheap = cost < 3 * MARGIN * near[rows].sum(axis=1)
        theta[rows[cheap]] = stepped_back[cheap]
    return theta


def has_pole(distribution: FamilyDistribution, limits: Limits | None) -> np.ndarray:
    """Whether the density is infinite at an end that moves and is seen, so the likelihood is unbounded."""
    family, params = distribution.family, distribution.params
    moving = moving_ends(family, [name for name in distribution.free if name not in family.whole], params)
    if not moving.any():
        return moving[:, 0]
    shapes = [params[name] for name in family.shapes]
    start, end = (np.broadcast_to(a, (len(moving), 1)) for a in family.support(*shapes))
    if limits:
        ends = params["loc"] + params["scale"] * np.hstack([start, end])
        moving &= (limits[0] <= ends) & (ends <= limits[1])
    inward = np.minimum(end - start, 1) * np.array([1e-12, 1e-8])
    rises = [-np.diff(family.logpdf(z, *shapes)) for z in (start + inward, end - inward)]
    return (moving & (np.hstack(rises) > 0.01)).any(axis=1)


def spike_height(distribution: FamilyDistribution, y: Observations) -> Any:
    """The log-likelihood that a law owes to shrinking onto one value, as Johnson's can in a small sample."""
    if (
        distribution.discrete
        or "loc" not in distribution.free
        or not distribution.family.shapes
        or y.intervals
        or y.weights.sum() > FEW
    ):
        return 0.0
    gaps = np.diff(y.values, prepend=-np.inf, append=np.inf)
    # The density times the way to the nearest value would be a probability, were it not for a spike.
    excess = distribution.log_density(y.values) + np.log(np.minimum(gaps[:, :-1], gaps[:, 1:]))
    return np.where(excess > 0, excess, 0).sum(axis=1)


def is_sound(distribution: FamilyDistribution, y: Observations) -> np.ndarray:
    """Whether the cdf agrees with the density, and has a value at the sample's ends."""
    ends, (first, third) = y.values[:, [0, -1]], quartiles(y)
    reach = np.where(first < third, third - first, np.diff(ends) / 4)
    x, h = first + reach * np.linspace(0.01, 0.99, 17), 1e-3 * reach
    ratio = distribution.mass(x - h, x + h) / (2 * h * np.exp(distribution.log_density(x)))
    misses = np.sum(~(np.abs(ratio - 1) < 0.01), axis=1)  # One may lie on a kink.
    return (misses <= 1) & ~np.isnan(distribution.below(ends)).any(axis=1)
