"""From the `dist`, `known` and `truncated` that a user gives, to a model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from gofkit.models.builtin import FAMILIES, built_in, zero_inflated
from gofkit.models.custom import UserModel
from gofkit.models.family import Family
from gofkit.models.family_model import FamilyModel
from gofkit.models.from_scipy import MAX_COUNT_RANGE, from_random_variable, from_scipy
from gofkit.models.likelihood import Limits
from gofkit.models.mixture import MOST_COMPONENTS, NormalMixture
from gofkit.models.model import DistributionModel
from gofkit.models.truncation import as_limits
from gofkit.names import label_of
from gofkit.options import option
from gofkit.samples import whole_number

# What textbooks and R call SciPy's families. Case, spaces and punctuation don't matter.
USUAL_NAMES = {
    "norm": "normal, Gaussian",
    "lognorm": "lognormal, lnorm",
    "expon": "exponential, exp",
    "gamma": "gamma",
    "weibull_min": "Weibull",
    "logistic": "logis",
    "laplace": "double exponential",
    "t": "Student's t, Student t, Student",
    "uniform": "unif",
    "poisson": "pois",
    "binom": "binomial",
    "geom": "geometric",
    "nbinom": "negative binomial, negbin",
    "fisk": "loglogistic, llogis",
    "genextreme": "GEV, generalized extreme value",
    "genpareto": "GPD, generalized Pareto",
    "gengamma": "generalized gamma",
    "gennorm": "generalized normal",
    "gumbel_r": "Gumbel",
    "invweibull": "Frechet, Fréchet, inverse Weibull",
    "invgauss": "inverse Gaussian",
    "invgamma": "inverse gamma",
    "fatiguelife": "Birnbaum-Saunders",
    "chi2": "chi-squared, chi-square, chisq",
    "skewnorm": "skew-normal",
    "halfnorm": "half-normal",
    "foldnorm": "folded normal",
    "truncnorm": "truncated normal",
    "exponnorm": "ex-Gaussian",
    "norminvgauss": "NIG, normal inverse Gaussian",
    "pearson3": "Pearson III",
    "burr12": "Burr XII, Singh-Maddala",
    "burr": "Dagum",
    "triang": "triangular",
    "betabinom": "beta-binomial",
    "hypergeom": "hypergeometric",
    "logser": "log series",
    "zero_inflated_poisson": "ZIP",
    "zero_inflated_nbinom": "ZINB, zero-inflated negative binomial",
    "normal_mixture": "Gaussian mixture",
}
# A value of their density is a numerical integral or a long sum, so that one fit takes minutes.
TOO_SLOW = {"levy_stable", "studentized_range", "ksone", "kstwo"}
BY_TRIALS = {"binomial", "betabinom", "betanbinom"}  # The data say too little about their `n`.
# These keep their shape above any threshold, so a sample that is cut there can't show where they start.
STARTS_AT_THRESHOLD = {"genpareto": "loc", "pareto": "scale"}


def as_model(dist: Any, known: Mapping[str, Any] | None, truncated: Any = None) -> DistributionModel:
    limits = as_limits(truncated)
    if not isinstance(known, Mapping | None):
        raise ValueError(f"known takes a dict of parameters, such as {{'loc': 0}}; got {known!r}")
    if isinstance(dist, str):
        return _named(_resolve(dist), known, limits)
    if hasattr(dist, "shapes") and hasattr(dist, "rvs"):
        return _fitted(_family(dist), known, limits)
    if known:
        raise ValueError("known= fixes a family's parameters: a frozen or custom model takes none")
    if isinstance(dist, type):
        raise ValueError(f"dist is the class {dist.__name__}: call it, with any parameters that it needs")
    if hasattr(dist, "dist") and hasattr(dist, "kwds"):
        family = _family(dist.dist)
        if family.discrete and not family.ppf and dist.pmf(MAX_COUNT_RANGE) * MAX_COUNT_RANGE > 1e-7:
            raise ValueError(f"{family.title} gives counts in the tens of millions, which is past the limit")
        return _frozen(family, dict(zip(family.parameters, dist.args, strict=False)) | dist.kwds, limits)
    if hasattr(dist, "icdf") and hasattr(dist, "ccdf"):
        return _frozen(from_random_variable(dist), {}, limits)
    if isinstance(dist, UserModel):
        return replace(dist, limits=limits)
    if hasattr(dist, "fit"):
        return UserModel(dist, getattr(dist, "title", None) or label_of(dist), limits=limits)
    raise ValueError(f"dist must be a SciPy name or distribution, a dict, or your own model; got {dist!r}")


def _named(name: str, known: Mapping[str, Any] | None, limits: Limits | None) -> DistributionModel:
    if name == "normal_mixture":
        others = dict(known or {})
        size = others.pop("components", 2)
        if others:
            raise ValueError(f"the normal mixture takes only {option('known', {'components': 3})}")
        size = int(size) if isinstance(size, float) and size % 1 == 0 else size  # as a command gives it
        return NormalMixture(whole_number("components", size, 2, MOST_COMPONENTS), limits=limits)
    if (base := name.removeprefix("zero_inflated_")) != name:
        if limits and limits[0] > 0:
            raise ValueError(f"extra zeros can't be seen where zeros are cut off: use {base!r}")
        return _fitted(zero_inflated(base), known, limits)
    return _fitted(built_in(name) if name in FAMILIES else from_scipy(_scipy_families()[name]), known, limits)


def _fitted(family: Family, known: Mapping[str, Any] | None, limits: Limits | None) -> FamilyModel:
    """`known={}` frees what is fixed by default, and None as a value frees that one parameter."""
    given, title = dict(known or {}), family.title
    needed = {"loc": 0.0} if family.discrete else {"scale": 1.0} if family.circular else {}
    for name, value in given.items():
        if name not in family.parameters:
            raise ValueError(f"{title} has no parameter {name!r}: it has {', '.join(family.parameters)}")
        if value is None and name in needed:
            raise ValueError(f"the {name} of {title} can't be fitted: give it a value, or leave it out")
    usual = {"loc": 0.0} if family.positive and known != {} else {}
    if title in STARTS_AT_THRESHOLD and limits and limits[0] > (-np.inf if title == "genpareto" else 0):
        usual[STARTS_AT_THRESHOLD[title]] = limits[0]
    fixed = _numbers(family, {k: value for k, value in (needed | usual | given).items() if value is not None})
    if title in BY_TRIALS and "n" not in fixed:
        raise ValueError(f"the {title} model needs its number of trials: {option('known', {'n': 12})}")
    whole = [name for name in family.whole if name not in fixed]
    if len(whole) > 1:
        raise ValueError(f"only one of {title}'s {', '.join(whole)} can be fitted: give {option('known')}")
    if title == "poisson_binom":
        raise ValueError("poisson_binom has a list for a parameter: give its counts' probabilities as a dict")
    if title in TOO_SLOW and len(fixed) < len(family.parameters):
        raise ValueError(f"SciPy's {title} is too slow to be fitted: give it frozen, with its parameters")
    proportions = title == "beta" and known != {} and not given.keys() & {"loc", "scale"}
    return FamilyModel(family, fixed, {"loc": 0.0, "scale": 1.0} if proportions else None, limits=limits)


def _frozen(family: Family, given: dict[str, Any], limits: Limits | None) -> FamilyModel:
    params = {"loc": 0.0, "scale": 1.0} | given
    return FamilyModel(family, _numbers(family, {k: params[k] for k in family.parameters}), limits=limits)


def _numbers(family: Family, params: dict[str, Any]) -> dict[str, float]:
    for name, value in params.items():
        if not isinstance(value, Real) or np.isnan(float(value)) or (name == "scale" and value <= 0):
            raise ValueError(f"the parameter {name} of {family.title} can't be {value!r}")
    return {name: float(value) for name, value in params.items()}


def _family(dist: Any) -> Family:
    is_built_in = dist.name in FAMILIES and type(dist) is type(_scipy_families()[dist.name])
    return built_in(dist.name) if is_built_in else from_scipy(dist)


@cache
def _resolve(name: str) -> str:
    """SciPy's name for what a user typed. The usual families need no import of `scipy.stats`."""
    typed = _folded(name)
    names = {_folded(each): key for key, others in USUAL_NAMES.items() for each in [key, *others.split(",")]}
    if typed not in names:
        names |= {_folded(key): key for key in _scipy_families()}
    if typed in names:
        return names[typed]
    # Only a slip of one letter gets a suggestion: "logitnormal" is no misspelling of "lognormal".
    slips = get_close_matches(typed, [other for other in names if abs(len(other) - len(typed)) < 2], 1, 0.85)
    hint = f"did you mean {names[slips[0]]!r}?" if slips else "use a name from scipy.stats, or your own model"
    raise ValueError(f"there is no distribution {name!r}: {hint}")


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()).replace("ised", "ized")


@cache
def _scipy_families() -> dict[str, Any]:
    from scipy import stats

    kinds = stats.rv_continuous, stats.rv_discrete
    return {key: dist for key, dist in vars(stats).items() if isinstance(dist, kinds)}
