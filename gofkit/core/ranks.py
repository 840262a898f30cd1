"""Which order statistics stand for a sorted sample.

A large sample is represented by about 15 * sqrt(n) of them: every one in the far tails, and evenly spaced
ones inside. They can be drawn directly, so a simulation costs O(sqrt n). The data are thinned to the same
ranks before they are compared with the simulations, so the p-value stays exact.
"""

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from gofkit.core.seeds import random_words

THIN_ABOVE = 1_500  # Below it, thinning would keep nearly half of the values, and save little.
WHOLE_TAIL = 64  # Ranks at each end, for each stride: the tails decide most statistics.
MOST_INSIDE = 8_192  # Evenly spaced ranks. They place the ECDF to a hundredth of a percentage point.
SORTED_PER_SPACING = 5  # So many values are drawn and sorted in the time that one gamma variate takes.


@dataclass(frozen=True, eq=False)
class Ranks:
    n: int
    ranks: np.ndarray  # counting from 1
    weights: np.ndarray  # how many values each rank stands for; they sum to n

    @classmethod
    def every(cls, n: int) -> "Ranks":
        """One object for each size while it is in use, since statistics cache their work by it."""
        return _IN_USE.get(n) or _IN_USE.setdefault(n, cls(n, np.arange(1, n + 1), np.ones(n)))

    @classmethod
    def for_fitting(cls, n: int, counts: np.ndarray | None) -> "Ranks":
        """Every rank, or one for each distinct value of a frequency table."""
        return cls.every(n) if counts is None else cls(n, counts.cumsum(), counts.astype(float))

    @classmethod
    def thinned(cls, n: int, above: float = THIN_ABOVE) -> "Ranks":
        if n <= above:
            return cls.every(n)
        doublings = max(round(np.log2(np.sqrt(n) / 12)), int(np.ceil(np.log2(n / MOST_INSIDE))))
        *strides, widest = 2 ** np.arange(doublings + 1)
        parts = [np.arange(widest, n + 1, widest)]
        for stride in strides:
            tail = stride * np.arange(WHOLE_TAIL)
            parts += [stride + tail, n // stride * stride - tail]
        return cls.among(n, np.concatenate(parts))

    @classmethod
    def among(cls, n: int, ranks: np.ndarray) -> "Ranks":
        """Each of these stands for the values half way to its neighbours."""
        ranks = np.unique(ranks)
        return cls(n, ranks, (np.r_[ranks[1:], n + 1] - np.r_[0, ranks[:-1]]) / 2)

    @property
    def complete(self) -> bool:
        return len(self.ranks) == self.n

    @cached_property
    def padded(self) -> np.ndarray:
        """With ranks 0 and n + 1 for the ends of the model's range."""
        return np.r_[0, self.ranks, self.n + 1]

    def pick(self, ordered: np.ndarray) -> np.ndarray:
        """These ranks of whole, sorted samples."""
        return ordered if self.complete else ordered.take(self.ranks - 1, axis=-1)

    def uniforms(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """These order statistics of uniform samples: by sorting, or else from their gamma spacings."""
        if self.n <= SORTED_PER_SPACING * len(self.ranks):
            whole = random_words(rng, (size, self.n))
            whole.sort(axis=1)
            return (self.pick(whole) + 0.5) / 2**32
        sums = rng.standard_gamma(np.diff(self.padded), (size, len(self.ranks) + 1)).cumsum(axis=1)
        return sums[:, :-1] / sums[:, -1:]


_IN_USE: WeakValueDictionary[int, Ranks] = WeakValueDictionary()
