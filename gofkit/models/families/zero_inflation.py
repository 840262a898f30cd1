"""Counts with extra zeros: with chance `inflation` a count is 0, and otherwise it comes from a family."""

from dataclasses import replace
from typing import Any

import numpy as np

from gofkit.core.residuals import average
from gofkit.models.distribution import Params
from gofkit.models.families.builtin import FAMILIES
from gofkit.models.families.family import Family

ZERO_INFLATED = {"zero_inflated_poisson": "poisson", "zero_inflated_nbinom": "nbinom"}


def zero_inflated(key: str) -> Family:
    base = FAMILIES[key]

    def start(x: np.ndarray, weights: np.ndarray, known: Params, step: float) -> Params:
        """The size-biased mean and variance don't depend on the number of zeros."""
        k = x - known["loc"]
        mean, second, third = (average(a, weights) for a in (k, k * (k - 1), k * (k - 1) * (k - 2)))
        mu = np.maximum(second / mean, mean)
        spread = np.clip(np.nan_to_num(third / second / mu - 1), 0.02, 2) * (key == "nbinom")
        mu = np.maximum(mu / (1 + spread), mean)
        n = known.get("n", 1 / spread)
        counts = {"n": n, "p": n / (n + mu)} if key == "nbinom" else {"mu": mu}
        return counts | {"inflation": np.clip(1 - mean / mu, 0.05, 1 - 1e-6)}

    def logpmf(k: np.ndarray, *shapes: Any) -> np.ndarray:
        drawn = np.log1p(-shapes[-1]) + base.logpdf(k, *shapes[:-1])
        return np.where(k == 0, np.logaddexp(np.log(shapes[-1]), drawn), drawn)

    def ppf(u: np.ndarray, *shapes: float) -> np.ndarray:
        *others, inflation = shapes
        return np.where(u <= inflation, 0, base.ppf((u - inflation) / (1 - inflation), *others))

    return replace(
        base,
        title=f"zero-inflated {base.title}",
        shapes=(*base.shapes, "inflation"),
        estimate=start,
        only_a_start=lambda known: True,
        cdf=lambda k, *shapes: shapes[-1] + (1 - shapes[-1]) * base.cdf(k, *shapes[:-1]),
        sf=lambda k, *shapes: (1 - shapes[-1]) * base.sf(k, *shapes[:-1]),
        ppf=ppf,
        logpdf=logpmf,
        domains=base.domains | {"inflation": (0, 1)},
        recipe=(zero_inflated, (key,)),
    )
