"""A regression's statistics by name, and the default battery for each kind of response."""

from dataclasses import replace
from typing import Any

import numpy as np

from gofkit.assessment.regression import case
from gofkit.assessment.regression.residuals import RegressionResiduals
from gofkit.assessment.regression.terms import Alternatives
from gofkit.core.protocols import Statistic
from gofkit.statistics.catalogue import UNIVARIATE, choose

# The weights are shares of the error rate. A wrong mean biases every estimate, so it gets the most.
CURVE = Statistic("curve", lambda r: r.curves.max(axis=1), weight=3, explain=case.curve, thinnable=True)
INTERACTION = Statistic(
    "interaction", lambda r: r.interactions.max(axis=1), weight=2, explain=case.interaction, thinnable=True
)
CHANGING_SPREAD = Statistic(
    "changing_spread", lambda r: r.spreads.max(axis=1), weight=2.5, explain=case.spread, thinnable=True
)
OUTLIER = Statistic("outlier", lambda r: r.extreme, explain=case.outliers, thinnable=True)

SHAPE = {
    name: replace(statistic, textbook=None, explain=statistic.explain and case.of_shape(statistic))
    for name, statistic in UNIVARIATE.items()
    if name != "ceda"
} | {"outlier": OUTLIER}
SHAPE_WEIGHTS = {"shapiro_wilk": 2, "skewness": 1.5, "kurtosis": 1, "outlier": 1}
#: A count's shape follows from its variance and its zeros, which have sharper tests of their own.
COUNT_SHAPE_WEIGHTS = {"skewness": 0.5, "kurtosis": 0.5, "outlier": 0.5}


def dispersion_score(r: RegressionResiduals) -> np.ndarray:
    return r.excess_variance.sum(axis=1) / np.sqrt(2 * r.n)


def zeros_score(r: Any) -> np.ndarray:
    """The score for zero inflation, at a rate of 5%: a zero counts for more where it is less likely."""
    chance = r.family.mass(0, r.fit.mean, r.fit.dispersion)
    weights = 1 / (chance + 0.05)
    variance = np.einsum("ij,ij->i", weights**2, chance * (1 - chance))
    return np.einsum("ij,ij->i", weights, (r.y.values == 0) - chance) / np.sqrt(variance + 1)


DISPERSION = Statistic("dispersion", dispersion_score, True, 4, case.dispersion, thinnable=True)
ZEROS = Statistic("zeros", zeros_score, True, 2, case.zeros, thinnable=True)


def shape_battery(tests: Any) -> list[Statistic]:
    """For a user's own model, whose fit may match neither the residuals' centre nor their spread."""
    return choose(tests, SHAPE | _weighted(SHAPE_WEIGHTS), [*SHAPE_WEIGHTS, "location", "spread"])


def battery(tests: Any, alternatives: Alternatives) -> list[Statistic]:
    """By default, every statistic that has something to find in this model."""
    family = alternatives.fit.model.family
    usual = [CURVE] * bool(alternatives.curves) + [INTERACTION] * bool(alternatives.interactions)
    if family.binary:  # Its variance, zeros and shape all follow from its mean.
        usual += [replace(OUTLIER, weight=0.5)] * bool(usual)
    elif family.discrete:
        usual += [DISPERSION, ZEROS] + [replace(CHANGING_SPREAD, weight=0.5)] * bool(alternatives.spreads)
        usual += _weighted(COUNT_SHAPE_WEIGHTS).values()
    else:
        usual += [CHANGING_SPREAD] * bool(alternatives.spreads) + [*_weighted(SHAPE_WEIGHTS).values()]
    if tests is None and not usual:
        raise ValueError(
            "the model is saturated: it gives each combination of its predictors a rate of its own, and a "
            "binary response has nothing else to get wrong"
        )
    default = {statistic.name: statistic for statistic in usual}
    return choose(tests, SHAPE | default, list(default))


def _weighted(weights: dict[str, Any]) -> dict[str, Statistic]:
    return {name: replace(SHAPE[name], weight=weight) for name, weight in weights.items()}
