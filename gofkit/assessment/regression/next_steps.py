"""Choosing among the usual changes to a formula: a further term, a logarithm, or a transformed response."""

import numpy as np
from scipy import special

from gofkit.assessment.regression.model import Design
from gofkit.assessment.regression.predictors import FITTED, OFFSET, Predictor
from gofkit.assessment.regression.statistics import RowResiduals

#: The powers of Box and Cox's family that are easy to interpret.
POWERS = {0: "take logarithms: np.log({})", 0.5: "take roots: np.sqrt({})", -1: "take reciprocals: I(1 / {})"}


def best_change(
    r: RowResiduals, response: str, x: Predictor | None = None, by: Predictor | None = None
) -> str:
    """The change with the least BIC: a curve in `x`, its interaction `by` another, or a power of the response.

    Empty if there is none to make. A GLM is judged by its working response.
    """
    if not r.candidates:
        return ""
    model, y, weights = r.fit.model, r.fit.response[0], r.fit.root_weights[0]
    columns, working = (
        model.design.basis @ model.design.triangle,
        r.fit.predictor[0] - model.offset + r.fit.pearson[0] / weights,
    )

    def bic(response: np.ndarray, *columns: np.ndarray) -> float:
        design = Design.of(np.hstack(columns), weights**2)
        return r.n * np.log(np.sum((weights * design.residuals(response)) ** 2)) - design.df * np.log(r.n)

    if x and by:
        scores = {f"add {x.written}:{by.written} to the formula": bic(working, columns, x.times(by))}
    else:
        scores = {
            "": bic(working, columns) - np.log(r.n),
            "add an intercept": bic(working, columns, np.ones((r.n, 1))),
        }
    if x and not by and x.name not in (FITTED, OFFSET):
        powers = x.columns ** [2, 3, 4, 5]  # as flexible as a spline with five degrees of freedom
        scores[f"add I({x.written}**2) to the formula"] = bic(working, columns, powers[:, :1])
        scores[f"use the spline bs({x.written}, df=5) for {x.written}"] = bic(working, columns, powers)
        logs, logged = _logarithms(columns, [x])
        scores[f"use {logs} for {x.written}"] = bic(working, logged)
        del scores[""]
    if model.linear and y.min() > 0 and not model.offset.any():
        mean = np.exp(np.log(y).mean())  # Scaling by the geometric mean takes the place of the Jacobian.
        powered = {
            words.format(response): mean * special.boxcox(y / mean, power) for power, words in POWERS.items()
        }
        scores |= {words: bic(values, columns) for words, values in powered.items()}
        logs, logged = _logarithms(columns, r.candidates.given)
        scores[f"{POWERS[0].format(response)}, with {logs}"] = bic(mean * np.log(y), logged) + 2
    return min(scores, key=scores.__getitem__)


def _logarithms(columns: np.ndarray, predictors: list[Predictor]) -> tuple[str, np.ndarray]:
    """The design with the logarithm of each positive predictor that has a column of its own, and their names."""
    logged, names = columns.copy(), []
    for x in predictors:
        own = np.isclose(columns.T, x.values, atol=0).all(axis=1)
        if own.any() and x.values.min() > 0:
            logged[:, own] = np.log(x.values)[:, None]
            names.append(f"np.log({x.written})")
    return ", ".join(names), logged
