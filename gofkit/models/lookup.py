"""From the `dist`, `known` and `truncated` that a user gives, to a model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from gofkit.models.distribution import DistributionModel
from gofkit.models.families.builtin import FAMILIES, built_in
from gofkit.models.families.family import MAX_COUNT_RANGE, Family
from gofkit.models.families.from_scipy import from_scipy
from gofkit.models.families.model import FamilyModel
from gofkit.models.families.zero_inflation import ZERO_INFLATED, zero_inflated
from gofkit.models.fitting.likelihood import Limits
from gofkit.models.mixture import MOST_COMPONENTS, NormalMixture
from gofkit.models.truncation import as_limits
from gofkit.models.user_model import Held, ScipyDistribution, UserModel
from gofkit.names import label_of
from gofkit.options import option
from gofkit.samples import whole_number

# What textbooks and R call SciPy's families. Case, spaces and punctuation don't matter.
USUAL_NAMES = {
    "norm": ("normal", "Gaussian"),
    "lognorm": ("lognormal", "lnorm"),
    "expon": ("exponential", "exp"),
    "weibull_min": ("Weibull",),
    "logistic": ("logis",),
    "laplace": ("double exponential",),
    "t": ("Student's t", "Student t", "Student"),
    "uniform": ("unif",),
    "poisson": ("pois",),
    "binom": ("binomial",),
    "geom": ("geometric",),
    "nbinom": ("negative binomial", "negbin"),
    "fisk": ("loglogistic", "llogis"),
    "genextreme": ("GEV", "generalized extreme value"),
    "genpareto": ("GPD", "generalized Pareto"),
    "gengamma": ("generalized gamma",),
    "gennorm": ("generalized normal",),
    "gumbel_r": ("Gumbel",),
    "invweibull": ("Frechet", "Fréchet", "inverse Weibull"),
    "invgauss": ("inverse Gaussian",),
    "invgamma": ("inverse gamma",),
    "fatiguelife": ("Birnbaum-Saunders",),
    "chi2": ("chi-squared", "chi-square", "chisq"),
    "skewnorm": ("skew-normal",),
    "halfnorm": ("half-normal",),
    "foldnorm": ("folded normal",),
    "truncnorm": ("truncated normal",),
    "exponnorm": ("ex-Gaussian",),
    "norminvgauss": ("NIG", "normal inverse Gaussian"),
    "pearson3": ("Pearson III",),
    "burr12": ("Burr XII", "Singh-Maddala"),
    "burr": ("Dagum",),
    "triang": ("triangular",),
    "betabinom": ("beta-binomial",),
    "hypergeom": ("hypergeometric",),
    "logser": ("log series",),
    "zero_inflated_poisson": ("ZIP",),
    "zero_inflated_nbinom": ("ZINB", "zero-inflated negative binomial"),
    "normal_mixture": ("Gaussian mixture",),
}
# A value of their density is a numerical integral or a long sum, so that one fit takes minutes.
TOO_SLOW = {"levy_stable", "studentized_range", "ksone", "kstwo"}
BY_TRIALS = {"binomial", "betabinom", "betanbinom"}  # The data say too little about their `n`.


def as_model(dist: Any, known: Mapping[str, Any] | None, truncated: Any = None) -> DistributionModel:
    limits = as_limits(truncated)
    if not isinstance(known, Mapping | None):
        raise ValueError(f"known takes a dict of parameters, such as {{'loc': 0}}; got {known!r}")
    if isinstance(dist, str):
        return _named(_resolve(dist), known, limits)
    if hasattr(dist, "shapes") and hasattr(dist, "rvs"):
        return _fitted(_family(dist), known, limits)
    if known:
        raise ValueError(
            "known= fixes a family's parameters: a frozen distribution or your own model takes none"
        )
    if hasattr(dist, "dist") and hasattr(dist, "kwds"):
        return _frozen(dist, limits)
    if isinstance(dist, UserModel):
        return replace(dist, limits=limits)
    if isinstance(dist, type):
        raise ValueError(f"dist is the class {dist.__name__}: call it, with any parameters that it needs")
    if hasattr(dist, "icdf") and hasattr(dist, "ccdf"):
        return UserModel(Held(ScipyDistribution(dist)), label_of(dist), limits=limits)
    if hasattr(dist, "fit"):
        return UserModel(Held(dist), getattr(dist, "title", None) or label_of(dist), limits=limits)
    raise ValueError(
        f"dist must be a SciPy name, family or frozen distribution, a dict, or your own model; got {dist!r}"
    )


def _named(name: str, known: Mapping[str, Any] | None, limits: Limits | None) -> DistributionModel:
    if name == "normal_mixture":
        if others := [key for key in known or {} if key != "components"]:
            raise ValueError(
                f"the normal mixture takes only {option('known', {'components': 3})}, and no {others[0]!r}"
            )
        size = (known or {}).get("components", 2)
        size = int(size) if isinstance(size, float) and size % 1 == 0 else size  # as a command gives it
        return NormalMixture(whole_number("components", size, 2, MOST_COMPONENTS), limits=limits)
    if name in ZERO_INFLATED:
        if limits and limits[0] > 0:
            raise ValueError(
                f"extra zeros can't be seen where zeros are cut off: use {ZERO_INFLATED[name]!r}"
            )
        return _fitted(zero_inflated(ZERO_INFLATED[name]), known, limits)
    return _fitted(
        built_in(name) if name in FAMILIES else from_scipy(_scipy_distributions()[name]), known, limits
    )


def _fitted(family: Family, known: Mapping[str, Any] | None, limits: Limits | None) -> FamilyModel:
    """`known={}` frees what is fixed by default, and None as a value frees that one parameter."""
    given, title = dict(known or {}), family.title
    for name, value in given.items():
        if name not in family.parameters:
            raise ValueError(f"{title} has no parameter {name!r}: it has {', '.join(family.parameters)}")
        if value is not None:
            _require_number(family, name, value)
    needed = {"loc": 0.0} if family.discrete else {"scale": 1.0} if family.circular else {}
    if unfittable := [name for name in needed if given.get(name, 0) is None]:
        raise ValueError(f"the {unfittable[0]} of {title} can't be fitted: give it a value, or leave it out")
    usual = {"loc": 0.0} if family.positive and known != {} else {}
    fixed = {name: float(value) for name, value in (needed | usual | given).items() if value is not None}
    if title in BY_TRIALS and "n" not in fixed:
        raise ValueError(f"the {title} model needs its number of trials: {option('known', {'n': 12})}")
    if len(whole := [name for name in family.whole if name not in fixed]) > 1:
        raise ValueError(
            f"only one of {title}'s whole numbers {', '.join(whole)} can be fitted: give {option('known')}"
        )
    if title == "poisson_binom":
        raise ValueError(
            "poisson_binom has a list for its parameter: give its counts' probabilities as a dict"
        )
    if title in TOO_SLOW and len(fixed) < len(family.parameters):
        raise ValueError(f"SciPy's {title} is too slow to be fitted: give it frozen, with its parameters")
    tentative = {} if known == {} or given.keys() & family.fixed_if_possible else family.fixed_if_possible
    return FamilyModel(family, fixed, tentative, limits=limits)


def _frozen(dist: Any, limits: Limits | None) -> FamilyModel:
    family = _family(dist.dist)
    given = dict(zip(family.parameters, dist.args, strict=False)) | dist.kwds
    known = {name: given.get(name, float(name == "scale")) for name in family.parameters}
    for name, value in known.items():
        _require_number(family, name, value)
    if family.discrete and not family.has_ppf and dist.pmf(MAX_COUNT_RANGE) * MAX_COUNT_RANGE > 1e-7:
        raise ValueError(f"{family.title} gives counts in the tens of millions here, which is past the limit")
    return FamilyModel(family, {name: float(value) for name, value in known.items()}, limits=limits)


def _require_number(family: Family, name: str, value: Any) -> None:
    if not isinstance(value, Real) or np.isnan(float(value)) or (name == "scale" and value <= 0):
        raise ValueError(f"the parameter {name} of {family.title} can't be {value!r}")


def _family(distribution: Any) -> Family:
    is_scipys = type(distribution).__module__.startswith("scipy.") and type(distribution).__name__.endswith(
        "_gen"
    )
    return (
        built_in(distribution.name)
        if is_scipys and distribution.name in FAMILIES
        else from_scipy(distribution)
    )


@cache
def _resolve(name: str) -> str:
    """SciPy's name for what a user typed. The usual families need no import of `scipy.stats`."""
    names = {_folded(usual): key for key, others in USUAL_NAMES.items() for usual in others}
    names |= {_folded(key): key for key in (*FAMILIES, *USUAL_NAMES)}
    if (typed := _folded(name)) not in names:
        names |= {_folded(key): key for key in _scipy_distributions()}
    if typed in names:
        return names[typed]
    # Only a slip of one letter gets a suggestion: "logitnormal" is no misspelling of "lognormal".
    slips = get_close_matches(typed, [other for other in names if abs(len(other) - len(typed)) < 2], 1, 0.85)
    hint = f"did you mean {names[slips[0]]!r}?" if slips else "use a name from scipy.stats, or your own model"
    raise ValueError(f"there is no distribution {name!r}: {hint}")


def _folded(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()).replace("ised", "ized")


def _scipy_distributions() -> dict[str, Any]:
    from scipy import stats

    return {
        key: distribution
        for key, distribution in vars(stats).items()
        if isinstance(distribution, stats.rv_continuous | stats.rv_discrete)
    }
