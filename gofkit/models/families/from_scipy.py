"""Any of SciPy's families, or a user's subclass, as a `Family` that works on whole batches.

SciPy's public methods spend most of their time on their arguments, so we check those once for each call,
and use the underscored methods that SciPy documents for subclasses.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy import special as sp

from gofkit.models.distribution import ONE_AT_A_TIME
from gofkit.models.families import estimators
from gofkit.models.families.family import Family, Function
from gofkit.models.families.numerical_cdf import by_distribution, integrated, summed

FORMULA_ERRORS = (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError)
# SciPy integrates these laws' densities point by point, and we can do it for a sorted sample at once.
INTEGRATED = {"genhyperbolic", "geninvgauss"}
# Each quantile of these is a search, which would cost more than the likelihood.
SLOW_QUANTILES = {"ncf", "nct", "ncx2"}
NONCENTRAL = 1e3  # Series for noncentral laws grow without end with the parameter.


def from_scipy(distribution: Any) -> Family:
    from scipy import stats

    shapes, discrete = (
        tuple((distribution.shapes or "").replace(",", " ").split()),
        not hasattr(distribution, "pdf"),
    )
    title = type(distribution).__name__ if distribution.name in (None, "Distribution") else distribution.name
    name = title if isinstance(getattr(stats, title, None), type(distribution)) else None  # None for a user's
    lock: Any = nullcontext() if name else ONE_AT_A_TIME
    base = stats.rv_discrete if discrete else stats.rv_continuous
    formulas = FORMULAS.get(name or "", {})

    def defines(method: str) -> bool:
        return getattr(type(distribution), f"_{method}") is not getattr(base, f"_{method}")

    def own(method: str) -> Function:
        return formulas.get(method) or _broadcasting(getattr(distribution, f"_{method}"), lock)

    def valid(*values: Any) -> Any:
        finite = ~np.isnan(sum(values, np.float64(0)))
        return (
            finite & (own("argcheck")(*(np.where(finite, v, 1.0) for v in values)) > 0) if values else finite
        )

    def support(*values: Any) -> tuple[Any, Any]:
        with lock, np.errstate(all="ignore"):
            return formulas.get("support", distribution._get_support)(*map(np.asarray, values))

    def of_values(function: Function, before: float, after: float, closed: tuple[bool, bool]) -> Function:
        return _guarded(function, valid, support, lambda *values: (before, after), closed)

    def of_shares(function: Function, ends: Function) -> Function:
        return _guarded(function, valid, lambda *values: (0, 1), ends, (False, False))

    def draw(rng: np.random.Generator, size: tuple[int, int], *values: float) -> np.ndarray:
        whole = (int(v) if discrete and v % 1 == 0 else v for v in values)  # as hypergeom needs
        with lock:
            return distribution.rvs(*whole, size=size, random_state=rng).astype(float)

    logpdf = of_values(own("logpmf" if discrete else "logpdf"), -np.inf, -np.inf, (True, True))
    if "cdf" in formulas or (defines("cdf") and name not in INTEGRATED):
        cdf, sf = own("cdf"), own("sf")
    elif discrete:
        cdf = summed(logpdf, support)
        sf = lambda k, *values: np.maximum(1 - cdf(k, *values), 0)  # noqa: E731
    else:
        cdf, sf = (integrated(logpdf, support, upper=upper) for upper in (False, True))
    domains, whole = _domains(distribution, shapes, valid)
    family = Family(
        title,
        shapes,
        None,
        cdf=of_values(cdf, 0, 1, (discrete, False)),
        sf=of_values(sf, 1, 0, (discrete, False)),
        ppf=of_shares(own("ppf"), support),
        isf=of_shares(own("isf"), lambda *values: support(*values)[::-1]) if defines("ppf") else None,
        logpdf=logpdf,
        has_ppf=defines("ppf"),
        quick_ppf=defines("ppf") and name not in SLOW_QUANTILES,
        draw=draw if defines("rvs") else None,
        support=support,
        discrete=discrete,
        positive=discrete or (distribution.a >= 0 and distribution.b == np.inf),
        domains=domains,
        whole=whole,
        ceilings=dict.fromkeys(shapes, NONCENTRAL) if name in SLOW_QUANTILES else {},
        distribution=distribution,
        recipe=(from_scipy, (distribution,)),
    )
    return replace(family, reaches_ends=_reaches_ends(family), **TRAITS.get(name or "", {}))


def _broadcasting(method: Callable, lock: Any) -> Function:
    """Columns of parameters are quickest. Some formulas need arrays of one size, and some single numbers."""

    def one(*numbers: float) -> float:
        try:
            return np.asarray(method(*map(np.atleast_1d, numbers))).item()
        except (ArithmeticError, RuntimeError):  # Boost's way to say that the parameters are too wild.
            return np.nan

    def call(*arguments: Any) -> np.ndarray:
        arrays = [np.atleast_1d(argument) for argument in arguments]
        shape = np.broadcast_shapes(*map(np.shape, arguments))
        with lock, np.errstate(all="ignore"):
            try:
                return (np.zeros(shape or 1) + method(*arrays)).reshape(shape)
            except FORMULA_ERRORS:
                flat = [array.ravel() for array in np.broadcast_arrays(*arrays)]
            try:
                return np.array(method(*flat), dtype=float).reshape(shape)
            except FORMULA_ERRORS:
                pass
            try:
                return by_distribution(lambda z, *values: np.asarray(method(z, *values)))(*flat).reshape(
                    shape
                )
            except FORMULA_ERRORS:
                return np.array([*map(one, *flat)], dtype=float).reshape(shape)

    return call


def _guarded(
    function: Function, valid: Function, domain: Function, beyond: Function, closed: tuple[bool, bool]
) -> Function:
    """A formula that gets only valid shapes, and points in its `domain`. `beyond` has its other values."""

    def call(z: Any, *shapes: Any) -> np.ndarray:
        z, usable, (start, end) = np.asarray(z, dtype=float), valid(*shapes), domain(*shapes)
        first = np.maximum(start, -np.finfo(float).max) if closed[0] else np.nextafter(start, np.inf)
        last = np.minimum(end, np.finfo(float).max) if closed[1] else np.nextafter(end, -np.inf)
        inside = (np.where(usable, first, np.nan) <= z) & (z <= last)
        with np.errstate(all="ignore"):
            if inside.all() and inside.size:
                return function(z, *shapes)
            before, after = beyond(*shapes)
            results = np.where(usable & ~np.isnan(z), np.where(z <= start, before, after), np.nan)
            if inside.any():
                results[inside] = function(*(np.broadcast_to(a, inside.shape)[inside] for a in (z, *shapes)))
        return results

    return call


def _domains(distribution: Any, shapes: tuple[str, ...], valid: Function) -> tuple[dict, tuple[str, ...]]:
    """Each shape's range, and those that are whole numbers. A user's law shows them by what it accepts."""
    if hasattr(distribution, "_shape_info") and len(described := distribution._shape_info()) == len(shapes):
        whole = tuple(shape.name for shape in described if shape.integrality)
        return {shape.name: tuple(map(float, shape.endpoints)) for shape in described}, whole
    trials = np.array([*product((-2.5, -0.5, 0.5, 2.5, 1e3), repeat=min(len(shapes), 6))])
    accepted = trials[np.broadcast_to(valid(*trials.T), len(trials))].T
    return {
        name: (
            0 if v.min() > 0 else -1 if v.min() > -1 and v.max() < 1 else -np.inf,
            1 if v.max() < 1 else np.inf,
        )
        for name, v in zip(shapes, accepted, strict=False)
        if len(v)
    }, ()


def _reaches_ends(family: Family) -> bool:
    """Whether the density is finite and positive at the start of the support, whatever the shapes."""
    if family.discrete or family.whole:
        return family.discrete
    shapes = [np.clip([[0.7], [2.3]], *family.domain(name)) for name in family.shapes]
    return bool(np.isfinite(family.logpdf(np.zeros((2, 1)) + family.support(*shapes)[0], *shapes)).all())


def _pearson3_support(skew: Any) -> tuple[Any, Any]:
    return np.where(skew > 0, -2 / skew, -np.inf), np.where(skew < 0, -2 / skew, np.inf)


def _skew_normal_logpdf(z: np.ndarray, a: Any) -> np.ndarray:
    return sp.log_ndtr(a * z) - (z * z + np.log(np.pi / 2)) / 2


def _extreme_value_logpdf(z: np.ndarray, c: Any) -> np.ndarray:
    c = np.where(c == 0, 1e-100, c)
    log_tail = np.log1p(-c * z) / c
    return (1 - c) * log_tail - np.exp(log_tail)


def _irwin_hall(order: int) -> Function:
    """The density (order 0) or the cdf (order 1), from one spline for all the points."""

    def evaluate(z: np.ndarray, n: float) -> np.ndarray:
        from scipy.interpolate import BSpline

        return BSpline.basis_element(np.arange(n + 1)).antiderivative(order)(z)

    return by_distribution(evaluate)


# In place of SciPy's methods, where those are slow, or silent on the support.
FORMULAS: dict[str, dict[str, Function]] = {
    "beta": {"logpdf": lambda z, a, b: (a - 1) * np.log(z) + (b - 1) * np.log(1 - z) - sp.betaln(a, b)},
    "skewnorm": {"logpdf": _skew_normal_logpdf},
    "genextreme": {"logpdf": _extreme_value_logpdf},
    "pearson3": {"support": _pearson3_support},
    "irwinhall": {
        "logpdf": lambda z, n: np.log(_irwin_hall(0)(z, n)),
        "cdf": _irwin_hall(1),
        "sf": lambda z, n: _irwin_hall(1)(n - z, n),
    },
    "zipf": {
        "cdf": lambda k, a: 1 - sp.zeta(a, k + 1) / sp.zeta(a),
        "sf": lambda k, a: sp.zeta(a, k + 1) / sp.zeta(a),
    },
}

TRAITS: dict[str, dict[str, Any]] = {
    "beta": {"straighten": (sp.logit, sp.expit), "fixed_if_possible": {"loc": 0.0, "scale": 1.0}},
    "irwinhall": {"ceilings": {"n": 32}},  # By then it is the normal law, and each value costs n² steps.
    "skewnorm": {"straighten": (lambda z: np.arcsinh(3 * z), lambda t: np.sinh(t) / 3), "quick_ppf": False},
    "vonmises": {"circular": True, "estimate": estimators.von_mises},
}
