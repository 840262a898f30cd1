"""Draws of a Dirichlet process, and of its distance D to its base distribution.

D depends on the values only through their probabilities under the base, so here the base is uniform.
"""

from collections.abc import Callable

import numpy as np

from gofkit.names import unknown
from gofkit.samples import MAX_VALUES

NODES = 128  # With so many, the draws of D have Lemma 3's mean to within 1%.
LEFTOVER = 1e-6  # The expected mass that stick-breaking puts in its last atom.

# The nodes crowd toward 0 and 1, where the Anderson-Darling weight is. Each stands for a cell around it.
_BOUNDS = np.square(np.sin(np.linspace(0, np.pi / 2, 2 * NODES + 1)))
_WIDTHS = np.diff(_BOUNDS[::2])

#: Takes each draw's cdf at the nodes, as (draws, nodes), and the nodes, which are the base's cdf there.
Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
DISTANCES: dict[str, Distance] = {
    "anderson_darling": lambda cdf, u: (cdf - u) ** 2 @ (_WIDTHS / (u * (1 - u))),
    "cramer_von_mises": lambda cdf, u: (cdf - u) ** 2 @ _WIDTHS,
    "kolmogorov_smirnov": lambda cdf, u: np.abs(cdf - u).max(axis=1),
}


def stick_breaking(
    concentration: float, draws: int, rng: np.random.Generator, observed: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the process by Sethuraman's construction: the atoms and their weights, a sorted row for each.

    They are from the prior, or from the posterior given `observed`, the data's probabilities under the base.
    """
    observed = np.empty(0) if observed is None else np.asarray(observed)
    total = concentration + len(observed)
    shape = draws, int(-np.log(LEFTOVER) * total) + 20
    if 2 * draws * shape[1] > MAX_VALUES:
        raise ValueError(f"{draws:,} draws of {shape[1]:,} atoms is past the limit: use distance_draws")
    left = np.exp(-rng.exponential(1 / total, shape).cumsum(axis=1))  # of the stick, after each break
    left[:, -1] = 0
    weights = -np.diff(left, prepend=1)
    atoms = rng.random(shape)
    from_data = rng.random(shape) < len(observed) / total
    atoms[from_data] = rng.choice(observed, from_data.sum())
    return np.sort(atoms), np.take_along_axis(weights, atoms.argsort(), 1)


def lemma1_distance(atoms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The Anderson-Darling distance of discrete distributions, in closed form (Lemma 1).

    Each distribution's sorted `atoms` in (0, 1), and their `weights`, lie along the last axis.
    """
    cdf = np.cumsum(weights, axis=-1)[..., :-1]
    lower, upper = np.log(atoms), np.log1p(-atoms)
    inside = (cdf**2 * np.diff(lower) - (1 - cdf) ** 2 * np.diff(upper)).sum(axis=-1)
    return inside - 1 - lower[..., -1] - upper[..., 0]


def prior_moments(concentration: float) -> tuple[float, float]:
    """The prior mean and variance of the Anderson-Darling distance (Lemma 3)."""
    a, pi2 = concentration, np.pi**2
    numerator = 2 * ((pi2 - 9) * a**2 + (30 - 2 * pi2) * a - 3 * pi2 + 36)
    return 1 / (a + 1), numerator / (3 * (a + 1) ** 2 * (a + 2) * (a + 3))


def distance_draws(
    concentration: float,
    draws: int,
    rng: np.random.Generator,
    observed: np.ndarray | None = None,
    weight: float = 1,
    distance: str | Distance = "anderson_darling",
) -> np.ndarray:
    """Draws of D under the prior, or the posterior given `observed`, at a cost free of a and n.

    `observed` are the data's probabilities under the base, and each counts as `weight` observations.
    `distance` is as in `relative_belief_test`. The process is drawn at 128 fixed nodes, where it is exactly
    Dirichlet, and D is computed from those.
    """
    if not callable(distance) and distance not in list(DISTANCES):
        raise unknown("distance", distance, DISTANCES)
    observed = np.empty(0) if observed is None else np.asarray(observed)
    nodes = _BOUNDS[1::2].copy()
    counts = np.bincount(np.searchsorted(nodes, observed), minlength=NODES + 1)
    masses = rng.dirichlet(concentration * np.diff(nodes, prepend=0, append=1) + weight * counts, draws)
    measure = distance if callable(distance) else DISTANCES[distance]
    distances = np.asarray(measure(masses.cumsum(axis=1)[:, :-1], nodes), dtype=float)
    if distances.shape != (draws,) or not (np.isfinite(distances) & (distances >= 0)).all():
        raise ValueError("distance(cdf, u) must return one finite number, from 0, for each row of cdf")
    if distance != "anderson_darling":
        return distances
    # Outliers beyond the last node add terms of Lemma 1 that the nodes can't see.
    beyond = np.sort(1 - observed[observed > nodes[-1]]).clip(np.finfo(float).epsneg)
    shares = (2 * np.arange(len(beyond)) + 1) / max(len(beyond), 1) ** 2
    return distances + masses[:, -1] ** 2 * (shares @ np.log((1 - nodes[-1]) / beyond))
