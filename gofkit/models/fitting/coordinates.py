"""The coordinates in which a likelihood is climbed, and maps that free a parameter of its bounds."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import special

from gofkit.models.distribution import Params


class Coordinates(ABC):
    """Coordinates for the free parameters, of order one whatever the data's units, for each sample."""

    origin: np.ndarray  # (samples, coordinates): where the climb starts
    lower: Any = -np.inf
    upper: Any = np.inf

    @abstractmethod
    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        """The parameters of the samples `rows`, as columns."""


def from_line(t: Any, start: Any, end: Any) -> np.ndarray:
    """A rising map from the whole line onto the stretch from `start` to `end`."""
    if np.isscalar(start) and np.isscalar(end) and end == np.inf:  # the usual cases, quickly
        return np.sinh(t) if start == -np.inf else start + np.exp(t)
    with np.errstate(all="ignore"):
        bounded = np.where(np.isinf(end), start + np.exp(t), start + (end - start) * special.expit(t))
        return np.where(np.isinf(start), np.where(np.isinf(end), np.sinh(t), end - np.exp(-t)), bounded)


def to_line(z: Any, start: Any, end: Any) -> np.ndarray:
    """The inverse of `from_line`; infinite at the ends and beyond."""
    with np.errstate(all="ignore"):
        above, below = np.log(np.maximum(z - start, 0)), np.log(np.maximum(end - z, 0))
        bounded = np.where(np.isinf(end), above, above - below)
        return np.where(np.isinf(start), np.where(np.isinf(end), np.arcsinh(z), -below), bounded)
