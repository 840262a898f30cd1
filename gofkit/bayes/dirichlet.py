"""The Anderson-Darling distance D from a Dirichlet process to its base law.

D depends on the values only through their probabilities under the base law, so here that law is uniform.
"""

import numpy as np

NODES = 128
LEFTOVER = 1e-6  # The expected mass that stick-breaking lumps into its last atom.
MAX_ATOMS = 50_000_000


def stick_breaking(
    concentration: float, draws: int, rng: np.random.Generator, observed: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw from the prior process or the posterior, by Sethuraman's construction.

    Parameters
    ----------
    concentration : float
        The process's a.
    draws : int
    rng : numpy.random.Generator
    observed : ndarray, optional
        The data's probabilities under the base law, for the posterior.

    Returns
    -------
    atoms, weights : ndarray
        A row for each draw, sorted by atom.
    """
    observed = np.empty(0) if observed is None else np.asarray(observed)
    total = concentration + len(observed)
    shape = (draws, int(-np.log(LEFTOVER) * total) + 20)
    if shape[0] * shape[1] > MAX_ATOMS:
        raise ValueError(f"{shape[0]:,} draws of {shape[1]:,} atoms is past the limit: use distance_draws")
    left = np.exp(-rng.exponential(1 / total, shape).cumsum(axis=1))
    left[:, -1] = 0
    atoms = rng.random(shape)
    from_data = rng.random(shape) < len(observed) / total
    atoms[from_data] = rng.choice(observed, from_data.sum())
    order = atoms.argsort(axis=1)
    return np.take_along_axis(atoms, order, 1), np.take_along_axis(-np.diff(left, prepend=1), order, 1)


def lemma1_distance(atoms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """D in closed form (Lemma 1), for discrete laws.

    Parameters
    ----------
    atoms, weights : ndarray
        Each law's sorted atoms in (0, 1), and their probabilities, along the last axis.

    Returns
    -------
    ndarray
        One distance for each law.
    """
    cdf = np.cumsum(weights, axis=-1)[..., :-1]
    lower, upper = np.log(atoms), np.log1p(-atoms)
    inside = (cdf**2 * np.diff(lower) - (1 - cdf) ** 2 * np.diff(upper)).sum(axis=-1)
    return inside - 1 - lower[..., -1] - upper[..., 0]


def prior_moments(concentration: float) -> tuple[float, float]:
    """The prior mean and variance of D (Lemma 3)."""
    a, pi2 = concentration, np.pi**2
    variance = (
        2 * ((pi2 - 9) * a**2 + (30 - 2 * pi2) * a - 3 * pi2 + 36) / (3 * (a + 1) ** 2 * (a + 2) * (a + 3))
    )
    return 1 / (a + 1), variance


def distance_draws(
    concentration: float,
    draws: int,
    rng: np.random.Generator,
    observed: np.ndarray | None = None,
    weight: float = 1,
) -> np.ndarray:
    """Draws of D under the prior, or the posterior given `observed`, at a cost free of a and n.

    Parameters
    ----------
    concentration : float
        The process's a.
    draws : int
    rng : numpy.random.Generator
    observed : ndarray, optional
        The data's probabilities under the base law, for the posterior.
    weight : float, default 1
        What each observation counts for.

    Returns
    -------
    ndarray
        One distance for each draw.

    Notes
    -----
    The process at fixed nodes is exactly Dirichlet. The nodes crowd toward 0 and 1, where D's weight is.
    """
    observed = np.empty(0) if observed is None else np.asarray(observed)
    bounds = np.sin(np.linspace(0, np.pi / 2, 2 * NODES + 1)) ** 2
    nodes, widths = bounds[1::2], np.diff(bounds[::2])
    counts = np.bincount(np.searchsorted(nodes, observed), minlength=NODES + 1)
    masses = rng.dirichlet(concentration * np.diff(nodes, prepend=0, append=1) + weight * counts, draws)
    distances = (masses.cumsum(axis=1)[:, :-1] - nodes) ** 2 @ (widths / (nodes * (1 - nodes)))
    # Outliers beyond the last node add terms of Lemma 1 that the nodes can't see.
    beyond = np.sort(1 - observed[observed > nodes[-1]]).clip(np.finfo(float).epsneg)
    shares = (2 * np.arange(len(beyond)) + 1) / max(len(beyond), 1) ** 2
    return distances + masses[:, -1] ** 2 * (shares @ np.log((1 - nodes[-1]) / beyond))
