"""Any of SciPy's families, or a user's subclass, as a `Family` that works on whole batches.

SciPy's public methods spend most of their time on their arguments. So we check those once for each call, and
use the underscored methods that SciPy documents for subclasses.
"""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.polynomial import legendre
from scipy import special as sp

from gofkit.models.builtin import inverse_gaussian, von_mises
from gofkit.models.coordinates import constrain
from gofkit.models.distribution import ONE_AT_A_TIME
from gofkit.models.family import Family, Function
from gofkit.names import label_of

NODES, WEIGHTS = legendre.leggauss(4)
MAX_COUNT_RANGE = 20_000_000  # The most probabilities that are summed for a cdf.
FORMULA_ERRORS = (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError)


def from_scipy(dist: Any) -> Family:
    """From an instance of `rv_continuous` or `rv_discrete`."""
    from scipy import stats

    shapes = tuple((dist.shapes or "").replace(",", " ").split())
    discrete = isinstance(dist, stats.rv_discrete)
    title = type(dist).__name__ if dist.name in (None, "Distribution") else dist.name
    name = title if isinstance(getattr(stats, title, None), type(dist)) else ""  # empty for a user's
    lock: Any = nullcontext() if name else ONE_AT_A_TIME
    formulas = FORMULAS.get(name, {})

    def defines(method: str) -> bool:
        base = stats.rv_discrete if discrete else stats.rv_continuous
        return getattr(type(dist), f"_{method}") is not getattr(base, f"_{method}")

    def own(method: str) -> Function:
        return formulas.get(method) or _broadcasting(getattr(dist, f"_{method}"), lock)

    def valid(*values: Any) -> Any:
        if not values:
            return np.True_
        numbers = ~np.isnan(sum(values))
        return numbers & (own("argcheck")(*(np.where(numbers, value, 1.0) for value in values)) > 0)

    def support(*values: Any) -> tuple[Any, Any]:
        with lock, np.errstate(all="ignore"):
            return formulas.get("support", dist._get_support)(*map(np.asarray, values))

    def guarded(function: Function, before: float, after: float) -> Function:
        """The formula gets only valid shapes and finite points in the support; it is constant outside."""
        is_density = before == after  # which may be positive on an end

        def call(z: Any, *values: Any) -> np.ndarray:
            usable, (start, end) = valid(*values), support(*values)
            past_start = z >= start if is_density or discrete else z > start
            inside = usable & np.isfinite(z) & past_start & (z <= end if is_density else z < end)
            with np.errstate(all="ignore"):
                if inside.all() and inside.size:
                    return function(z, *values)
                results = np.where(usable & ~np.isnan(z), np.where(z <= start, before, after), np.nan)
                if inside.any():
                    results[inside] = function(*(a[inside] for a in np.broadcast_arrays(z, *values)))
            return results

        return call

    def ppf(u: Any, *values: Any) -> np.ndarray:
        usable = np.all(valid(*values) & (u > 0) & (u < 1))
        return _broadcasting(dist._ppf if usable else dist.ppf, lock)(u, *values)

    def draw(rng: np.random.Generator, size: tuple[int, int], *values: float) -> np.ndarray:
        whole = (int(v) if discrete and v % 1 == 0 else v for v in values)  # as hypergeom needs
        with lock:
            return dist.rvs(*whole, size=size, random_state=rng).astype(float)

    logpdf = guarded(own("logpmf" if discrete else "logpdf"), -np.inf, -np.inf)
    # SciPy integrates these two densities point by point, and we do it for a sorted sample at once.
    if "cdf" in formulas or (defines("cdf") and name not in ("genhyperbolic", "geninvgauss")):
        cdf, sf = own("cdf"), own("sf")
    else:
        tails = _summed if discrete else _integrated
        cdf = _for_each_member(lambda z, *values: tails(z, logpdf, values, support(*values))[0])
        sf = _for_each_member(lambda z, *values: tails(z, logpdf, values, support(*values))[1])
    domains, whole = _domains(dist, shapes, valid)
    trials = [np.clip([[0.7], [2.3]], *domains.get(shape, (0, np.inf))) for shape in shapes]
    at_start = np.nan if whole else logpdf(np.zeros((2, 1)) + support(*trials)[0], *trials)
    family = Family(
        title,
        shapes,
        cdf=guarded(cdf, 0, 1),
        sf=guarded(sf, 1, 0),
        logpdf=logpdf,
        ppf=ppf if defines("ppf") else None,
        isf=_broadcasting(dist.isf, lock) if defines("isf") else None,
        quick_ppf=defines("ppf"),
        draw=draw if defines("rvs") else None,
        support=support,
        discrete=discrete,
        positive=discrete or (dist.a >= 0 and dist.b == np.inf),
        reaches_ends=discrete or bool(np.isfinite(at_start).all()),
        domains=domains,
        whole=whole,
        scipy=dist,
        recipe=(from_scipy, dist),
    )
    return replace(family, **TRAITS.get(name, {}))


def from_random_variable(dist: Any) -> Family:
    """One of SciPy's newer distributions, such as `stats.Normal()`, as a family with one member."""
    if np.ndim(dist.support()[0]):
        raise ValueError("the parameters of a frozen distribution must be single numbers")
    discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(dist).__mro__)
    return Family(
        label_of(dist),
        (),
        dist.cdf,
        dist.ccdf,
        dist.logpmf if discrete else dist.logpdf,
        dist.icdf,
        draw=lambda rng, size: dist.sample(size, rng=rng),
        support=dist.support,
        discrete=discrete,
        scipy=lambda loc, scale=1: dist + loc if loc else dist,
        recipe=(from_random_variable, dist),
    )


def _broadcasting(method: Callable, lock: Any) -> Function:
    """Columns of parameters are quickest. Some formulas need arrays of one size, and some single numbers."""

    def at_one_point(*numbers: float) -> float:
        try:
            return np.asarray(method(*map(np.atleast_1d, numbers))).item()
        except (ArithmeticError, RuntimeError):  # as Boost raises for extreme parameters
            return np.nan

    def call(*arguments: Any) -> np.ndarray:
        shape = np.broadcast_shapes(*map(np.shape, arguments))
        with lock, np.errstate(all="ignore"):
            with suppress(*FORMULA_ERRORS):
                return (np.zeros(shape or 1) + method(*map(np.atleast_1d, arguments))).reshape(shape)
            flat = [array.ravel() for array in np.broadcast_arrays(*arguments)]
            for form in (method, _for_each_member(method)):
                with suppress(*FORMULA_ERRORS):
                    return np.array(form(*flat), dtype=float).reshape(shape)
            return np.reshape([*map(at_one_point, *flat)], shape)

    return call


def _for_each_member(function: Function) -> Function:
    """A function of sorted points and one set of shapes, extended to arrays that hold several sets."""

    def call(z: np.ndarray, *shapes: Any) -> np.ndarray:
        table = np.array(np.broadcast_arrays(z, *shapes), dtype=float)
        columns, results = table.reshape(len(table), -1), []
        for part in np.split(columns, np.flatnonzero(np.diff(columns[1:]).any(axis=0)) + 1, axis=1):
            ordered, places = np.unique(part[0], return_inverse=True)
            results.append(np.asarray(function(ordered, *part[1:, 0]))[places])
        return np.concatenate(results).reshape(table.shape[1:])

    return call


def _summed(k: np.ndarray, logpmf: Function, shapes: tuple, support: tuple) -> tuple[np.ndarray, np.ndarray]:
    if k[-1] - support[0] > MAX_COUNT_RANGE:
        raise ValueError("counts that range over tens of millions are past the limit: use a continuous model")
    totals = np.exp(logpmf(np.arange(support[0], k[-1] + 1), *shapes)).cumsum()
    lower = np.minimum(totals[(k - support[0]).astype(int)], 1)
    return lower, 1 - lower


def _integrated(z: np.ndarray, logpdf: Function, shapes: tuple, support: tuple) -> np.ndarray:
    """Both tails, by adaptive Gauss-Legendre quadrature from each point to the next."""

    def gauss(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        half = (right - left)[:, None] / 2
        densities = np.exp(logpdf(left[:, None] + half * (1 + NODES), *shapes))
        return np.nan_to_num(half * densities, posinf=0) @ WEIGHTS

    # The further edges reach from deep in one tail to deep in the other.
    edges = np.union1d(z, constrain(np.sinh(np.linspace(-4.3, 4.3, 87)), *support))
    left, right, owner = edges[:-1], edges[1:], np.arange(len(edges) - 1)
    masses, rough = np.zeros(len(left)), gauss(left, right)
    for _ in range(30):  # Halve each piece whose halves don't add up to it.
        middle = (left + right) / 2
        left, right, owner = np.r_[left, middle], np.r_[middle, right], np.r_[owner, owner]
        halves = gauss(left, right)
        unsure = np.tile(~np.isclose(halves.reshape(2, -1).sum(axis=0), rough, 1e-8, 1e-11), 2)
        unsure &= unsure.sum() < 10_000  # More is noise in the density.
        masses += np.bincount(owner[~unsure], halves[~unsure], len(masses))
        left, right, owner, rough = left[unsure], right[unsure], owner[unsure], halves[unsure]
        if not unsure.any():
            break
    masses /= masses.sum() if abs(masses.sum() - 1) < 1e-3 else np.nan  # Else the quadrature missed a peak.
    tails = np.array([np.r_[0, masses.cumsum()], np.r_[masses[::-1].cumsum()[::-1], 0]])
    return tails[:, np.searchsorted(edges, z)]


def _domains(dist: Any, shapes: tuple[str, ...], valid: Function) -> tuple[dict, tuple[str, ...]]:
    """Each shape's range, and those that are whole numbers. A user's family shows them by what it accepts."""
    if hasattr(dist, "_shape_info") and len(described := dist._shape_info()) == len(shapes):
        whole = tuple(shape.name for shape in described if shape.integrality)
        return {shape.name: tuple(map(float, shape.endpoints)) for shape in described}, whole
    trials = np.array([*product((-2.5, -0.5, 0.5, 2.5, 1e3), repeat=min(len(shapes), 6))])
    domains = {}
    for name, accepted in zip(shapes, trials[np.broadcast_to(valid(*trials.T), len(trials))].T, strict=False):
        low, high = accepted.min(initial=np.inf), 1 if 0 < accepted.max(initial=0) < 1 else np.inf
        domains[name] = 0 if low > 0 else -1 if low > -1 and high == 1 else -np.inf, high
    return domains, ()


def _extreme_value_logpdf(z: np.ndarray, c: Any) -> np.ndarray:
    c = np.where(c == 0, 1e-100, c)
    log_tail = np.log1p(-c * z) / c
    return (1 - c) * log_tail - np.exp(log_tail)


def _skew_normal_logpdf(z: np.ndarray, a: Any) -> np.ndarray:
    return sp.log_ndtr(a * z) - (z * z + np.log(np.pi / 2)) / 2


def _skew_normal_cdf(z: np.ndarray, a: Any) -> np.ndarray:
    """By Owen's T. Where its terms cancel, by Mills's ratio: SciPy integrates each such point on its own."""
    cdf = sp.ndtr(z) - 2 * sp.owens_t(z, a)
    cancelled = (z < 0) & (cdf <= 1e-11 * sp.ndtr(z))
    return np.where(cancelled, np.exp(_skew_normal_logpdf(z, a)) / (-z * (1 + a * a)), cdf)


def _irwin_hall(z: np.ndarray, n: float, order: int) -> np.ndarray:
    """The density (order 0) or the cdf (order 1), from one spline for all the points."""
    from scipy.interpolate import BSpline

    return BSpline.basis_element(np.arange(n + 1)).antiderivative(order)(z)


# In place of SciPy's methods, where those are several times slower, or leave out the support.
FORMULAS: dict[str, dict[str, Function]] = {
    "skewnorm": {
        "logpdf": _skew_normal_logpdf,
        "cdf": _skew_normal_cdf,
        "sf": lambda z, a: _skew_normal_cdf(-z, -a),
    },
    "genextreme": {"logpdf": _extreme_value_logpdf},
    "pearson3": {"support": lambda s: (np.where(s > 0, -2 / s, -np.inf), np.where(s < 0, -2 / s, np.inf))},
    "irwinhall": {
        "logpdf": _for_each_member(lambda z, n: np.log(_irwin_hall(z, n, 0))),
        "cdf": _for_each_member(lambda z, n: _irwin_hall(z, n, 1)),
        "sf": _for_each_member(lambda z, n: _irwin_hall(n - z, n, 1)),
    },
    "zipf": {
        "cdf": lambda k, a: 1 - sp.zeta(a, k + 1) / sp.zeta(a),
        "sf": lambda k, a: sp.zeta(a, k + 1) / sp.zeta(a),
    },
}

# Each quantile of a noncentral family is a search, over a series that grows with the parameters.
_NONCENTRAL = {"quick_ppf": False, "ceilings": dict.fromkeys(("nc", "df", "dfn", "dfd"), 1e3)}
TRAITS: dict[str, dict[str, Any]] = dict.fromkeys(("ncf", "nct", "ncx2"), _NONCENTRAL) | {
    "beta": {"straighten": (sp.logit, sp.expit)},
    # SciPy searches for each quantile, slowly and with warnings where the shape is extreme.
    "invgauss": {"estimate": inverse_gaussian, "ppf": None, "isf": None, "quick_ppf": False},
    "irwinhall": {"ceilings": {"n": 32}},  # By then it is normal, and each value costs n² steps.
    "skewnorm": {"quick_ppf": False},
    "vonmises": {"circular": True, "estimate": von_mises},
}
