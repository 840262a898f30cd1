"""The quantiles of a law that has no formula for them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special


class Quantiles:
    """One law's quantile function, by solving its `tails`. `inside` is a value in its bulk."""

    def __init__(self, tails: Callable, support: tuple[float, float], inside: float, discrete: bool) -> None:
        self.tails, self.support, self.discrete = tails, support, discrete
        first = 1.0 if discrete else 1e-6 * (abs(inside) or 1e-6)
        with np.errstate(all="ignore"):
            self.knots = np.unique([*self._ladder(inside, -first), inside, *self._ladder(inside, first)])
            self.levels = np.maximum.accumulate(np.nan_to_num(tails(self.knots)[0]))
        # A table of quantiles gives every later search a narrow bracket.
        self.knots = np.unique(np.r_[self.knots, self(special.ndtr(np.linspace(-4, 4, 200)))])
        self.levels = np.maximum.accumulate(np.nan_to_num(tails(self.knots)[0]))

    def __call__(self, u: Any) -> np.ndarray:
        wanted = np.ravel(u)
        at = np.searchsorted(self.levels, wanted).clip(1, len(self.knots) - 1)
        solve = self._bisect if self.discrete else self._root
        with np.errstate(all="ignore"):
            x = solve(wanted.clip(self.levels[0], self.levels[-1]), at)
        x = np.select([wanted <= 0, wanted >= 1, wanted > 0], [*self.support, x], np.nan)
        return x.clip(*self.support).reshape(np.shape(u))

    def _ladder(self, inside: float, step: float) -> list[float]:
        """Ever longer steps to one side, until no probability is left there, or it stops falling."""
        rungs: list[float] = []
        side, least = int(step > 0), np.inf
        start, end = self.support[0] - self.discrete, self.support[1]
        for reach in step * 4.0 ** np.arange(100):
            x = float(np.clip(inside + reach, start, end))
            if rungs and rungs[-1] > 0 > x:  # A formula for positive values may say anything of the others.
                x = 0.0
            left = self.tails(np.array([x]))[side].item()
            if not left <= least + 1e-9:
                break
            rungs, least = [*rungs, x], left
            if left < (1e-10 if self.discrete else 1e-15) or x in (start, end):
                break
        return rungs

    def _bisect(self, u: np.ndarray, at: np.ndarray) -> np.ndarray:
        low, high = self.knots[at - 1], self.knots[at]
        while len(rows := np.flatnonzero(high - low > np.maximum(1.5, 1e-14 * np.abs(high)))):
            middle = low[rows] + np.floor((high[rows] - low[rows]) / 2 + 0.25)
            short = self.tails(middle)[0] < u[rows]
            low[rows[short]], high[rows[~short]] = middle[short], middle[~short]
        return high

    def _root(self, u: np.ndarray, at: np.ndarray) -> np.ndarray:
        from scipy.optimize.elementwise import find_root

        def miss(x: np.ndarray, u: np.ndarray) -> np.ndarray:
            """In units of what is close enough: ten digits of the nearer tail, or all that u has."""
            return (self.tails(x)[0] - u) / (1e-10 * np.minimum(u, 1 - u) + 1e-15 * u)

        low, high = self.knots[at - 1], self.knots[at]
        x = find_root(miss, (low, high), args=(u,), tolerances={"fatol": 1}, maxiter=200).x
        return np.where(np.isnan(x), high, x)  # Rounding error may leave no root inside the bracket.
