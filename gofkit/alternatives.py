"""Synthetic distributions to measure size and power on. Each is a function of a generator and a sample size.

The two panels are this project's choice: departures of many kinds, each about half detectable at n = 100.
Names that start with `mv_` give rows, in `dimension` columns.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

Sampler = Callable[..., np.ndarray]


def _replace_some(rng: Generator, x: np.ndarray, share: float, others: np.ndarray) -> np.ndarray:
    chosen = rng.random(len(x)) < share
    x[chosen] = others[chosen]
    return x


def _hump(share: float, centre: float, width: float) -> Sampler:
    def sample(rng: Generator, size: int | tuple[int, int]) -> np.ndarray:
        return _replace_some(rng, rng.normal(size=size), share, rng.normal(centre, width, size))

    return sample


def without(low: float, high: float) -> Sampler:
    def sample(rng: Generator, n: int) -> np.ndarray:
        z = rng.normal(size=n)
        while (inside := (low < z) & (z < high)).any():
            z[inside] = rng.normal(size=inside.sum())
        return z

    return sample


def _outlier(rng: Generator, size: int | tuple[int, int], at: float) -> np.ndarray:
    z = rng.normal(size=size)
    z[0] = at
    return z


def _ripple(rng: Generator, n: int) -> np.ndarray:
    z = rng.normal(size=n)
    return z + 0.12 * np.sin(8 * z)


def _rows(sample: Sampler) -> Sampler:
    """From a function of a generator and the table's shape."""
    return lambda rng, n, dimension=3: sample(rng, (n, dimension))


def _scale_mixture(variances: Sampler) -> Sampler:
    """Normal rows, each with its own random variance."""
    return _rows(lambda rng, size: np.sqrt(variances(rng, (size[0], 1))) * rng.normal(size=size))


def _two_groups(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    z = rng.normal(size=size)
    z[:, 0] += 3.6 * rng.integers(2, size=size[0])
    return z


def _curved(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    z = rng.normal(size=size)
    z[:, 1] += 0.25 * z[:, 0] ** 2
    return z


def _on_axes(share: float) -> Sampler:
    def sample(rng: Generator, size: tuple[int, int]) -> np.ndarray:
        z = rng.normal(size=size)
        axes = np.eye(size[1])[rng.integers(size[1], size=size[0])] * rng.choice([-1, 1], (size[0], 1))
        return _replace_some(rng, z, share, axes * np.linalg.norm(z, axis=1, keepdims=True))

    return sample


SMOOTH_PANEL: dict[str, Sampler] = {
    "t5": lambda rng, n: rng.standard_t(5, n),
    "laplace": lambda rng, n: rng.laplace(size=n),
    "beta22": lambda rng, n: rng.beta(2, 2, n),
    "gamma10": lambda rng, n: rng.gamma(10, size=n),
    "two_groups": lambda rng, n: rng.normal(size=n) + 2.8 * rng.integers(2, size=n),
    "outlier": lambda rng, n: _outlier(rng, n, 4.3),
    "tail_hump": _hump(0.06, 3, 0.3),
    "truncated": without(-np.inf, -1.3),
}
PANEL: dict[str, Sampler] = SMOOTH_PANEL | {
    "side_gap": without(0.3, 0.7),
    "central_gap": without(-0.25, 0.05),
    "narrow_hump": _hump(0.13, 0.5, 0.02),
    "ripple": _ripple,
}
MULTIVARIATE_PANEL: dict[str, Sampler] = {
    "mv_t10": _scale_mixture(lambda rng, size: 10 / rng.chisquare(10, size)),
    "mv_gamma14": _rows(lambda rng, size: rng.gamma(14, size=size)),
    "mv_beta": _rows(lambda rng, size: rng.beta(2.5, 2.5, size)),
    "mv_two_groups": _rows(_two_groups),
    "mv_contaminated": _scale_mixture(lambda rng, size: np.where(rng.random(size) < 0.1, 1.8**2, 1)),
    "mv_outlier": _rows(partial(_outlier, at=3.1)),
    "mv_curved": _rows(_curved),
    "mv_partly_on_axes": _rows(_on_axes(0.45)),
    "mv_hump": _rows(_hump(0.13, 0.7, 0.15)),
}
ALTERNATIVES: dict[str, Sampler] = {
    "normal": lambda rng, n: rng.normal(size=n),
    "rounded_normal": lambda rng, n: np.rint(rng.normal(size=n) * 2) / 2,
    "exponential": lambda rng, n: rng.exponential(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "lognormal": lambda rng, n: rng.lognormal(0, 0.5, n),
    **PANEL,
    "mv_normal": _rows(Generator.standard_normal),
    "mv_t3": _scale_mixture(lambda rng, size: 3 / rng.chisquare(3, size)),
    "mv_exponential": _rows(Generator.standard_exponential),
    "mv_uniform": _rows(Generator.random),
    "mv_spherical_laplace": _scale_mixture(Generator.standard_exponential),
    "mv_on_axes": _rows(_on_axes(1)),
    **MULTIVARIATE_PANEL,
}
