"""A family with shapes, a `loc` and a `scale`, as SciPy has them, and its members."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy import special

from gofkit.core.observations import Tails
from gofkit.core.residuals import normal_scores
from gofkit.models.distribution import Distribution, Params

Function = Callable[..., Any]

LONG_ROW = 120  # From this many values in each sample, interpolating a slow cdf saves time.
DEGREES = (7, 9, 13, 17, 25)  # The lowest that suits the first few samples is used.
ERROR = 1e-5  # On the last two terms. A normal score is then good to about 3e-6, which no test can see.
FAR_TAIL = 1e-5  # An upper tail below this would lose too many digits as 1 - cdf.


@dataclass(frozen=True)
class Family:
    """The distribution of z = (x - loc) / scale. Its functions take z, or a probability, and the shapes."""

    title: str
    shapes: tuple[str, ...]
    cdf: Function
    sf: Function
    logpdf: Function  # for counts, of their probability
    ppf: Any = None  # if it has a formula
    isf: Any = None  # the quantile by its upper tail, likewise
    quick_ppf: bool = True  # whether a fit can afford those at each step
    draw: Function | None = None  # (rng, size, *shapes), where that beats the ppf
    support: Function = lambda *shapes: (-np.inf, np.inf)
    to_normal: Any = None  # an exact map from z to a standard normal
    straighten: Any = None  # for a slow cdf: a map of z that is nearly a normal score, and its inverse

    discrete: bool = False
    circular: bool = False
    positive: bool = False  # `loc` is 0 by default
    reaches_ends: bool = False  # whether the density is finite and positive at the ends of the support
    domains: dict[str, tuple[float, float]] = field(default_factory=dict)  # of shapes; by default, above 0
    whole: tuple[str, ...] = ()  # the shapes that are whole numbers
    ceilings: dict[str, float] = field(default_factory=dict)  # on a shape's size, past which little changes

    estimate: Any = None  # an estimator, as in `builtin`
    estimate_is_start: bool = False  # whether Newton's method must finish it
    allowed_step: float = 0.0  # the widest rounding cell that `estimate` allows for, in units of `scale`
    scipy: Any = None  # a function from the parameters to a frozen distribution of SciPy's
    recipe: Any = None  # a function and its argument that make it again, since lambdas can't be pickled

    def __reduce__(self) -> tuple:
        return self.recipe[0], (picklable(self.recipe[1]),)

    @property
    def parameters(self) -> tuple[str, ...]:
        return (*self.shapes, "loc") if self.discrete else (*self.shapes, "loc", "scale")

    def domain(self, name: str) -> tuple[float, float]:
        return self.domains.get(name, (-np.inf if name == "loc" else 0, np.inf))

    def shape_values(self, params: Params) -> list[Any]:
        return [params[name] for name in self.shapes]


class FamilyDistribution(Distribution):
    def __init__(self, family: Family, params: Params, free: list[str]) -> None:
        self.family, self.params, self.free = family, params, free
        self.title, self.discrete = family.title, family.discrete
        self.shapes = family.shape_values(params)
        self.loc, self.scale = params["loc"], params.get("scale", 1.0)
        self.circular = family.circular
        self.allowed_step = family.allowed_step * self.scale
        self.centre = self.loc + self.scale
        self.to_normal = family.to_normal and self._to_normal

    def __str__(self) -> str:
        implied = self.family.positive and "loc" not in self.free and self.loc == 0
        shown = ", ".join(f"{k}={value:.5g}" for k, value in self.params.items() if k != "loc" or not implied)
        return self.title if self.title.endswith(")") else f"{self.title}({shown})"

    def at(self, params: Params) -> "FamilyDistribution":
        return FamilyDistribution(self.family, params, self.free)

    def domain(self, name: str) -> tuple[float, float]:
        return self.family.domain(name)

    def frozen(self) -> Any:
        if not self.family.scipy:
            return super().frozen()
        whole = {name: int(self.params[name]) for name in self.family.whole}
        return self.family.scipy(**self.params | whole)

    def support(self) -> tuple[float, float]:
        return tuple(self.loc + self.scale * np.array(self.family.support(*self.shapes), dtype=float))

    def log_density(self, x: np.ndarray) -> np.ndarray:
        return self.family.logpdf(self._standardize(x), *self.shapes) - np.log(self.scale)

    def tails(self, x: Any) -> Tails:
        if self.family.straighten and np.ndim(x) == 2 and len(x) > 1 and x.shape[1] >= LONG_ROW:
            return self._interpolated_tails(self._standardize(x))
        return self.exact_tails(x)

    def exact_tails(self, x: Any) -> Tails:
        return self._tails(self._standardize(np.atleast_1d(x)))

    def sf(self, x: Any) -> np.ndarray:
        if self.discrete:
            return super().sf(x)
        return self.family.sf(np.clip(self._standardize(x), *self.family.support(*self.shapes)), *self.shapes)

    def ppf(self, u: Any) -> np.ndarray:
        return self.loc + self.scale * self.family.ppf(u, *self.shapes) if self.family.ppf else super().ppf(u)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        if not self.family.draw:
            return super().simulate(rng, shape)
        return self.loc + self.scale * self.family.draw(rng, shape, *self.shapes)

    def _tails(self, z: np.ndarray, rows: Any = ...) -> Tails:
        """At standardised values, perhaps of only some `rows` of the batch."""
        shapes = [shape[rows] if np.ndim(shape) else shape for shape in self.shapes]
        start, end = self.family.support(*shapes)
        inside = np.clip(z, start, end)
        with np.errstate(all="ignore"):
            lower = self.family.cdf(inside, *shapes)
            lower = np.where(z < start, 0.0, lower) if self.discrete else lower
            upper = 1 - lower
            if (far := upper < FAR_TAIL).any():
                upper[far] = self.family.sf(*(np.broadcast_to(a, far.shape)[far] for a in (inside, *shapes)))
        return lower, upper

    def _interpolated_tails(self, z: np.ndarray) -> Tails:
        """From a polynomial through a few normal scores of each sample, or exactly where that is poor."""
        forward, back = self.family.straighten
        t = forward(z)
        low, high = t.min(axis=1, keepdims=True), t.max(axis=1, keepdims=True)
        middle, half = (low + high) / 2, (high - low) / 2

        def polynomials(degree: int, rows: slice) -> tuple[np.ndarray, np.ndarray]:
            """Each row's coefficients, and its error, which is about the size of its last Chebyshev terms."""
            nodes, to_powers, to_last_terms = _chebyshev(degree)
            scores = normal_scores(*self._tails(back(middle[rows] + half[rows] * nodes), rows))
            return scores @ to_powers, np.abs(scores @ to_last_terms).sum(axis=1)

        degree = next((d for d in DEGREES if polynomials(d, slice(4))[1].max() < ERROR / 3), DEGREES[-1])
        powers, errors = polynomials(degree, slice(None))
        t -= middle
        t /= half
        scores = t * powers[:, -1:]
        for power in powers.T[-2:0:-1, :, None]:  # Horner's rule, without NumPy's new array at each step
            scores += power
            scores *= t
        scores += powers[:, :1]
        lower = special.ndtr(scores)
        upper, far = 1 - lower, scores > 4
        upper[far] = special.ndtr(-scores[far])
        if (poor := ~(errors < ERROR) | (half[:, 0] == 0)).any():
            lower[poor], upper[poor] = self._tails(z[poor], poor)
        return lower, upper

    def _to_normal(self, x: np.ndarray) -> np.ndarray:
        return self.family.to_normal(self._standardize(x), *self.shapes)

    def _standardize(self, x: Any) -> np.ndarray:
        z = (x - self.loc) / self.scale
        return np.floor(z + 1e-9) if self.discrete else z


@cache
def _chebyshev(degree: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nodes, and the matrices from values there to the powers' coefficients and to the last two terms."""
    nodes = chebyshev.chebpts1(degree + 1)
    to_powers = np.linalg.inv(polynomial.polyvander(nodes, degree)).T
    to_terms = np.linalg.inv(chebyshev.chebvander(nodes, degree)).T
    return nodes, to_powers, to_terms[:, -2:]


def picklable(thing: Any) -> Any:
    """A wrapper that unpickles as the thing itself, even if it is a lambda or its class was made locally."""
    from joblib import wrap_non_picklable_objects

    return wrap_non_picklable_objects(thing, keep_wrapper=False)
