"""A user's model: an object that meets the `Model` protocol and no more, or three plain functions."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gofkit.core.observations import Observations, Tails
from gofkit.core.ranks import Ranks
from gofkit.models.coordinates import Coordinates, params_at
from gofkit.models.distribution import ONE_AT_A_TIME, Distribution, Params
from gofkit.models.family import picklable
from gofkit.models.model import REFIT_TOLERANCE, DistributionModel
from gofkit.samples import Variable

MOST_WRITTEN_OUT = 200_000  # values of a frequency table, which a user's fit gets one by one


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
        raise ValueError("custom_model takes functions fit(x), simulate(params, rng, n) and cdf(params, x)")
    return CustomModel(Functions(fit, simulate, cdf), name)


class UserDistribution(Distribution):
    """A user's `Fit`. A `ppf` or `log_density` that it lacks is found from its `tails`."""

    def __init__(self, model: "UserModel", fit: Any, single: bool = False) -> None:
        self.model, self.fit, self.is_single = model, fit, single
        self.title, self.discrete, self.movable = model.name, model.discrete, model.movable
        self.free, self.centre = list(model.steps), model.centre
        shape = () if single else (-1, 1)
        self.params = {name: np.reshape(value, shape).astype(float)[()] for name, value in fit.params.items()}

    def __reduce__(self) -> tuple:
        return UserDistribution, (picklable(self.model), picklable(self.fit), self.is_single)

    def __str__(self) -> str:
        return super().__str__() if self.params else self.title

    @property
    def ok(self) -> np.ndarray:
        own = np.ravel(getattr(self.fit, "ok", True)).astype(bool)
        return own & super().ok if self.params else own

    def at(self, params: Params) -> "UserDistribution":
        return self.model.at(params)

    def single(self) -> "UserDistribution":
        return UserDistribution(self.model, self.fit, single=True)

    def support(self) -> tuple[float, float]:
        return self.fit.support() if hasattr(self.fit, "support") else (self.model.floor, np.inf)

    def exact_tails(self, x: Any) -> Tails:
        x = np.atleast_1d(np.floor(np.add(x, 1e-9)) if self.discrete else x)
        outside = np.isinf(x) | (x < self.model.floor)  # A formula may give anything there.
        lower, upper = self._call("tails", np.where(outside, self.centre, x)).clip(0, 1)
        return np.where(outside, x == np.inf, lower), np.where(outside, x < np.inf, upper)

    def ppf(self, u: Any) -> np.ndarray:
        return self._call("ppf", u)[0] if hasattr(self.fit, "ppf") else super().ppf(u)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        if hasattr(self.fit, "log_density"):
            return self._call("log_density", x)[0]
        # A central difference, which is shorter near 0 for positive values, since a pole may lie there.
        spread = self.model.spread
        half = 0.5 if self.discrete else 1e-4 * np.minimum(spread, x if np.nanmin(x) > 0 else spread)
        return np.log(self.mass(x - half, x + half) / ((x + half) - (x - half)))

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        with ONE_AT_A_TIME:
            x = np.array(self.fit.simulate(rng, shape), dtype=float)
        if x.shape != shape:
            raise ValueError(f"{self.title}'s simulate was asked for the shape {shape}, and gave {x.shape}")
        return x

    def _call(self, method: str, x: Any) -> np.ndarray:
        """The method's one or two answers. It always gets a row for each sample."""
        rows = np.reshape(x, (1, -1)) if self.is_single else np.atleast_2d(x)
        with ONE_AT_A_TIME, np.errstate(all="ignore"):
            answers = getattr(self.fit, method)(rows)
        return np.array(answers, dtype=float).reshape(2 if method == "tails" else 1, *np.shape(x))


@dataclass
class UserModel(DistributionModel):
    """The user's estimate stands. Where it can't allow for truncation or intervals, it is only a start."""

    model: Any
    name: str
    # The rest is learnt from the data, and from a few simulations.
    first_fit: Any = None
    steps: dict[str, float] = field(default_factory=dict)  # three times the range of each parameter's refits
    movable: bool = False  # whether a fit follows its `params` when they are replaced
    discrete: bool = False
    floor: float = -np.inf  # 0 for positive values
    centre: float = 0.0
    spread: float = 1.0

    thinnable, sees_intervals = False, True

    def __post_init__(self) -> None:
        low, self.highest = self.limits or (-np.inf, np.inf)
        self.title, self.lowest = self.name, max(low, self.floor)
        if not self.steps:  # One parameter may set either, so only a model with none is tested for them.
            self.matches = frozenset()

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        if sample.offset:
            raise ValueError(f"{sample.subject} is too large for floating point: subtract {sample.offset}")
        sample = _written_out(sample)
        x = sample.values
        fit = self._own_fit(Observations(x[None], Ranks.every(len(x)))).single()
        if not fit.ok.all():
            raise ValueError(f"the fit to {sample.subject} failed, and gave {fit}")
        trials = np.sort(fit.simulate(np.random.default_rng(0), (8, min(len(x), 2000))))
        refits = self._own_fit(Observations(trials, Ranks.every(trials.shape[1])))
        ranges = {name: np.fmax.reduce(row) - np.fmin.reduce(row) for name, row in refits.params.items()}
        model = replace(self, first_fit=fit.fit)
        movable = not fit.params
        with suppress(AttributeError, IndexError, TypeError, ValueError):
            movable |= np.allclose(model.at(refits.params).sf(trials), refits.sf(trials), equal_nan=True)
        if self.limits and not movable:
            raise ValueError(
                f"gofkit can't refit {self.title} to a truncated sample, since its fit's tails don't follow "
                "its params: compute them from there, or put the limits into the model itself"
            )
        discrete = bool(np.all((trials % 1 == 0) & (np.abs(trials) < 2**40)))
        # Far from 0 a floor doesn't matter, and a fit may know its support.
        near_zero = 0 <= trials.min() < 100 * np.ptp(trials) and not hasattr(fit.fit, "support")
        model = replace(
            model,
            steps={name: 3 * width.item() for name, width in ranges.items() if width > 0},
            movable=movable,
            discrete=discrete,
            floor=0.0 if near_zero and (discrete or not fit.tails(0.0)[0] > 0) else -np.inf,
            centre=trials[0, trials.shape[1] // 2],
            spread=np.ptp(np.quantile(x, [0.25, 0.75])) or np.ptp(x),
        )
        return DistributionModel.adapted(model, sample)

    def fit(self, y: Observations) -> Distribution:
        if self.limits or (self.by_intervals and not self.sees_intervals):
            return super().fit(y)
        return self._own_fit(y)

    def at(self, params: Params) -> UserDistribution:
        fit = copy(self.first_fit)
        if params:  # Each gets the form that the user's own have: a vector or a column.
            vars(fit)["params"] = {
                k: np.reshape(params[k], (-1, *np.shape(own)[1:])) for k, own in fit.params.items()
            }
        return UserDistribution(self, fit, single=not any(map(np.ndim, params.values())))

    def coordinates(self, start: Params, y: Observations) -> Coordinates:
        """Moves from the start, each in units of its parameter's step."""

        def params(theta: np.ndarray, rows: np.ndarray) -> Params:
            moved = params_at(start, rows)
            for j, (name, step) in enumerate(self.steps.items()):
                moved[name] += step * theta[:, [j]]
            return moved

        return Coordinates(np.zeros((len(y), len(self.steps))), params)

    def guesses(self, y: Observations) -> Params:
        return self._own_fit(y).params

    def estimate(self, y: Observations) -> Params:
        if not self.steps:
            return self.guesses(y)
        return super().estimate(y) if self.start else self.optimize(self.guesses(y), y, REFIT_TOLERANCE / 10)

    def _own_fit(self, y: Observations) -> UserDistribution:
        with ONE_AT_A_TIME:
            fit = self.model.fit(y)
        if missing := [name for name in ("params", "simulate", "tails") if not hasattr(fit, name)]:
            raise ValueError(f"{self.title}'s fit has no {missing[0]}: see gofkit.core.protocols.Fit")
        return UserDistribution(self, fit)


class CustomModel(UserModel):
    sees_intervals = False

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        # An error in the user's fit shows here as it is. In a refit, it only counts as a failure.
        form = self.model.estimate(_written_out(sample).values.copy())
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
        raise ValueError(f"your fit must return a number, or a tuple or dict of numbers; got {params!r}")
    return values


def _written_out(sample: Variable) -> Variable:
    """Each value of a frequency table as often as it was seen."""
    if sample.counts is None:
        return sample
    if sample.n > MOST_WRITTEN_OUT:
        raise ValueError(f"your own model needs every value, so counts may total {MOST_WRITTEN_OUT:,}")
    return replace(sample, values=sample.values.repeat(sample.counts), counts=None)
