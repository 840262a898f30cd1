"""From the `dist`, `known` and `resolution` that a user gives, to a model fitted to their data."""

from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from gofkit.models.families import FAMILIES, MAX_COUNT_RANGE, Family, from_scipy
from gofkit.models.model import Model
from gofkit.models.ranks import Ranks
from gofkit.names import unknown
from gofkit.rounding import Grid, Resolution, find_grid
from gofkit.samples import Variable

TITLES = {family.title.lower(): name for name, family in FAMILIES.items()}


def fit_model(
    sample: Variable, dist: Any, known: dict[str, float] | None, resolution: Resolution
) -> tuple[Model, np.ndarray]:
    """The fitted model, and the sorted values placed exactly on its grid."""
    family, known = _resolve(dist, known)
    values = sample.values
    if family.discrete:
        grid: Grid | None = Grid(1.0, known["loc"] % 1)
        if (fractions := values[np.abs(values - known["loc"] - np.rint(values - known["loc"])) > 1e-6]).size:
            raise ValueError(
                f"{sample.subject} holds {fractions[0]:g}, outside the support of the {family.title} model, "
                "which is for whole numbers (integer counts)"
            )
    else:
        grid = find_grid(values, resolution)
    values = grid.snap(values) if grid else values
    if values[0] == values[-1]:
        raise ValueError(f"{sample.subject} is constant as counts: all values equal {values[0]:g}")
    model = Model(family, known, grid)
    if family.positive and "loc" in known:  # Such a support is known before the fit, which would just fail.
        any_fit = dict.fromkeys(family.shapes, 0.5) | ({} if family.discrete else {"scale": 1e-300})
        _require_support(replace(model, params=any_fit | known), values, sample.subject)
    fitted = _fit(model, values, sample.subject)
    if _needs_grouping(fitted, values):
        fitted = _fit(replace(model, grouped=True), values, sample.subject)
    _require_support(fitted, values, sample.subject)
    return fitted, values


def _resolve(dist: Any, known: dict[str, float] | None) -> tuple[Family, dict[str, float]]:
    frozen = hasattr(dist, "dist") and hasattr(dist, "kwds")
    law = dist.dist if frozen else dist
    family = _family(law)
    if frozen:
        if known:
            raise ValueError("known= fixes a family's parameters, and a frozen distribution has none left")
        given = dict(zip(family.parameters, dist.args, strict=False)) | dist.kwds
        known = {name: given.get(name, float(name == "scale")) for name in family.parameters}
    elif family.discrete or (family.positive and known != {}):
        known = {"loc": 0.0} | dict(known or {})
    known = dict(known or {})
    for name, value in known.items():
        if name not in family.parameters:
            raise ValueError(
                f"{family.title} has no parameter {name!r}: it has {', '.join(family.parameters)}"
            )
        if not isinstance(value, Real) or np.isnan(value) or (name == "scale" and value <= 0):
            raise ValueError(f"the parameter {name} of {family.title} can't be {value!r}")
    if family is FAMILIES["binom"] and "n" not in known:
        raise ValueError(
            "the binomial model needs its number of trials: known={'n': 12}, or --known n=12 in a command"
        )
    if family.discrete and not family.batched and len(known) < len(family.parameters):
        raise ValueError(f"{family.title} can't be fitted: give it frozen, with its parameters")
    if frozen and family.discrete and not family.batched and _is_endless_sum(dist):
        raise ValueError(f"{family.title} gives counts in the tens of millions here, which is past the limit")
    if family.batched and family.positive and family.shapes and "loc" not in known:
        family = from_scipy(_scipy_law(TITLES[family.title.lower()]))
    return family, {name: float(value) for name, value in known.items()}


def _is_endless_sum(frozen: Any) -> bool:
    """Where SciPy has no formula for a cdf, it adds up every count's probability."""
    return "_cdf" not in vars(type(frozen.dist)) and frozen.pmf(MAX_COUNT_RANGE) * MAX_COUNT_RANGE > 1e-7


def _family(law: Any) -> Family:
    if isinstance(law, str):
        name = TITLES.get(law.lower(), law)
        return FAMILIES[name] if name in FAMILIES else from_scipy(_scipy_law(name))
    if not hasattr(law, "shapes"):
        raise ValueError(f"dist must be a SciPy name, family or frozen distribution, or a dict; got {law!r}")
    is_scipys = type(law).__module__.startswith("scipy.")
    return FAMILIES[law.name] if is_scipys and law.name in FAMILIES else from_scipy(law)


def _scipy_law(name: str) -> Any:
    from scipy import stats

    laws = {
        key: law
        for key, law in vars(stats).items()
        if isinstance(law, stats.rv_continuous | stats.rv_discrete)
    }
    if name not in laws:
        raise unknown("distribution", name, FAMILIES | TITLES | laws)
    return laws[name]


def _fit(model: Model, values: np.ndarray, subject: str) -> Model:
    with np.errstate(all="ignore"):
        fitted = model.refit(values[None], Ranks.every(len(values))).single()
        probe = fitted.tails(values[len(values) // 2])[0]
    if np.isnan([*fitted.params.values(), *probe]).any() or fitted.params.get("scale", 1) <= 0:
        cause = (
            f"fit to {subject} did not converge" if model.free else f"parameters {model.known} are invalid"
        )
        raise ValueError(f"the {model.family.title} model's {cause}")
    return fitted


def _needs_grouping(model: Model, values: np.ndarray) -> bool:
    """Whether rounding would bias the estimate by a noticeable share of its standard error."""
    family, grid = model.family, model.grid
    if not grid or not model.free or family.discrete or family is FAMILIES["uniform"]:
        return False
    if family is FAMILIES["norm"]:  # Sheppard's correction holds until a cell is about as wide as the SD.
        return grid.step > model.params["scale"]
    if family.positive and "loc" not in model.known:
        return True
    fullest = model.mass(*grid.cell(np.unique(values[:: max(1, len(values) // 1000)]))).max()
    return bool(fullest**2 * np.sqrt(len(values)) > 0.05)


def _require_support(model: Model, values: np.ndarray, subject: str) -> None:
    low, high = model.support()
    if model.grid and not model.family.discrete:
        starts, ends = model.grid.cell(values)
        outside = (ends <= low) | (starts >= high)
    else:
        has_logarithm = model.free and model.family.batched and model.family.shapes and not model.grid
        outside = (values <= low if has_logarithm else values < low) | (values > high)
    if outside.any():
        raise ValueError(
            f"{subject} has {outside.sum():,} of its values, such as {values[outside][0]:g}, outside the "
            f"support of the {model.family.title} model ({round(low, 99):g} to {high:g})"
        )
