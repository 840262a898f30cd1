"""A model from three plain functions."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gofkit.core.observations import Observations, Tails
from gofkit.models.distribution import Params
from gofkit.models.user_model import UserModel, written_out
from gofkit.samples import Variable


def custom_model(
    fit: Callable[[np.ndarray], Any],
    simulate: Callable[[Any, np.random.Generator, int], Any],
    cdf: Callable[[Any, np.ndarray], Any],
    *,
    name: str = "custom",
) -> "CustomModel":
    """Make a model for `dist=` from three plain functions.

    Parameters
    ----------
    fit : callable
        `fit(x)` takes one sample, sorted, and returns the parameters: a number, a tuple or a dict of numbers.
    simulate : callable
        `simulate(params, rng, n)` returns n values, drawn with the NumPy Generator `rng`.
    cdf : callable
        `cdf(params, x)` returns P(X ≤ x) for an array x.
    name : str
        What results call the model.

    Returns
    -------
    CustomModel
        For `assess`, `compare` and `ceda_test`.

    Notes
    -----
    Every simulation is refitted by `fit`, so any estimator gives a valid p-value. A refit that raises an
    ArithmeticError, a RuntimeError or a ValueError is left out and counted. A model whose simulated values
    are whole numbers is one of counts. For censored, truncated or coarsely rounded values, `fit` gives only
    the start, and gofkit maximises the likelihood that `cdf` implies.

    Examples
    --------
    >>> import numpy as np, gofkit as gk
    >>> rayleigh = custom_model(
    ...     fit=lambda x: {"sigma": np.sqrt(np.mean(x**2) / 2)},
    ...     simulate=lambda params, rng, n: rng.rayleigh(params["sigma"], n),
    ...     cdf=lambda params, x: 1 - np.exp(-0.5 * (x / params["sigma"]) ** 2),
    ...     name="Rayleigh",
    ... )
    >>> winds = np.random.default_rng(0).rayleigh(3, 200)  # synthetic
    >>> gk.assess(winds, dist=rayleigh, simulations=199, rng=1).pvalue > 0.05
    True
    """
    if not all(map(callable, (fit, simulate, cdf))):
        raise ValueError(
            "custom_model takes three functions: fit(x), simulate(params, rng, n), cdf(params, x)"
        )
    return CustomModel(Functions(fit, simulate, cdf), name)


class CustomModel(UserModel):
    sees_intervals = False

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        # An error in the user's fit shows here as it is. In a refit, it only counts as a failure.
        form = self.model.estimate(written_out(sample.values, sample.counts).copy())
        functions = replace(self.model, form=() if form is None else form)
        return UserModel.adapted(replace(self, model=functions), sample)


@dataclass(frozen=True)
class Functions:
    """The user's functions of one sample, as a `Model` of a batch. With `params`, it is the `Fit` too."""

    estimate: Callable
    draw: Callable
    cdf: Callable
    form: Any = ()  # what `estimate` returned for the data
    params: Params = field(default_factory=dict)

    def fit(self, y: Observations) -> "Functions":
        names = _names(self.form)
        table = np.full((len(y), len(names)), np.nan)
        for row, x in zip(table, y.values if names else (), strict=False):
            with suppress(ArithmeticError, RuntimeError, ValueError):
                row[:] = _values(self.estimate(x.copy()))
        return replace(self, params=dict(zip(names, table.T, strict=True)))

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> list:
        params = self._in_form(np.ravel([*self.params.values()]))
        return [self.draw(params, rng, shape[1]) for _ in range(shape[0])]

    def tails(self, x: np.ndarray) -> Tails:
        table, lower = np.reshape([*self.params.values()], (-1, len(x))).T, np.full(x.shape, np.nan)
        for row in np.flatnonzero(~np.isnan(table).any(axis=1)):
            lower[row] = self.cdf(self._in_form(table[row]), x[row])
        return lower, 1 - lower

    def _in_form(self, values: np.ndarray) -> Any:
        """One sample's parameters, in the form that the user's fit returns."""
        if isinstance(self.form, Mapping):
            return dict(zip(self.form, values, strict=True))
        if isinstance(self.form, tuple):
            return getattr(self.form, "_make", tuple)(values)
        return values if np.ndim(self.form) else values[0]


def _names(params: Any) -> list[str]:
    names = params if isinstance(params, Mapping) else getattr(params, "_fields", None)
    return list(names or (f"theta{j + 1}" for j in range(len(_values(params)))))


def _values(params: Any) -> np.ndarray:
    try:
        values = np.array([*params.values()] if isinstance(params, Mapping) else params, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        values = np.empty((0, 0))
    if values.ndim != 1:
        raise ValueError(
            f"a custom model's fit must return a number, a tuple or a dict of numbers; got {params!r}"
        )
    return values
