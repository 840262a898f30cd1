"""What a family of laws consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gofkit.models.distribution import Params

Function = Callable[..., Any]

MAX_COUNT_RANGE = 20_000_000
TOO_WIDE = "counts that range over tens of millions are past the limit: use a continuous model"


@dataclass(frozen=True)
class Family:
    """A law of z = (x - loc) / scale. Its functions take z (or a probability), then the shapes."""

    title: str
    shapes: tuple[str, ...]
    estimate: Callable[[np.ndarray, np.ndarray, Params, float], Params] | None  # None for the general fitter
    cdf: Function
    sf: Function
    ppf: Function
    logpdf: Function  # for counts, of their probability
    isf: Function | None = None
    draw: Function | None = None  # (rng, size, *shapes), where that beats the ppf
    support: Function = lambda *shapes: (-np.inf, np.inf)
    to_normal: Function | None = None  # an exact map from z to a standard normal
    #: For a slow cdf, a map of z in which the normal scores are nearly a straight line, and its inverse.
    straighten: tuple[Function, Function] | None = None
    has_ppf: bool = True  # If not, quantiles are found from the cdf.
    quick_ppf: bool = True  # whether a fit can afford some for each sample at each step

    discrete: bool = False
    circular: bool = False
    positive: bool = False  # loc is 0 unless freed
    fixed_if_possible: dict[str, float] = field(default_factory=dict)  # if the data then lie in the support
    reaches_ends: bool = False  # whether the density is finite and positive at the ends of the support
    domains: dict[str, tuple[float, float]] = field(default_factory=dict)  # of shapes; by default, above 0
    whole: tuple[str, ...] = ()  # the shapes that are whole numbers
    ceilings: dict[str, float] = field(default_factory=dict)  # on a shape's size, past which nothing changes

    only_a_start: Callable[[Params], bool] = lambda known: False  # whether `estimate` is only a start
    allowed_step: float = 0.0  # the widest rounding cell that `estimate` allows for, in units of `scale`
    distribution: Any = None  # SciPy's object or its name in `scipy.stats`, if there is one
    recipe: Any = None  # a function and the arguments that make it again, since lambdas can't be pickled

    def __reduce__(self) -> tuple[Function, tuple]:
        return self.recipe

    @property
    def parameters(self) -> tuple[str, ...]:
        return (*self.shapes, "loc") if self.discrete else (*self.shapes, "loc", "scale")

    def domain(self, shape: str) -> tuple[float, float]:
        return self.domains.get(shape, (0, np.inf))
