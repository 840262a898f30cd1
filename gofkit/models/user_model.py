"""A user's model, which meets the `Model` protocol and no more. All else is found from what it offers."""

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

MOST_WRITTEN_OUT = 1_000_000  # values of a frequency table, which a user's fit gets one by one


class UserDistribution(Distribution):
    """A user's `Fit`. A `ppf` or `log_density` that it lacks is found from its `tails`."""

    def __init__(self, model: "UserModel", fit: Any, single: bool = False) -> None:
        self.model, self.fit, self.is_single = model, fit, single
        self.title, self.discrete, self.movable = model.name, model.discrete, model.movable
        self.free, self.centre, shape = list(model.steps), model.centre, () if single else (-1, 1)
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
        with ONE_AT_A_TIME, np.errstate(all="ignore"):
            answers = getattr(self.fit, method)(
                np.reshape(x, (1, -1)) if self.is_single else np.atleast_2d(x)
            )
        return np.array(answers, dtype=float).reshape(1 + (method == "tails"), *np.shape(x))


class Steps(Coordinates):
    """Moves from the start, each in units of its parameter's step."""

    def __init__(self, start: Params, steps: dict[str, float], samples: int) -> None:
        self.start, self.steps, self.origin = start, steps, np.zeros((samples, len(steps)))

    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        start = params_at(self.start, rows)
        return start | {k: start[k] + step * theta[:, [j]] for j, (k, step) in enumerate(self.steps.items())}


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
            raise ValueError(
                f"{sample.subject} is too large for floating point: subtract {sample.offset} from it"
            )
        x = written_out(sample.values, sample.counts)
        fit = self._own_fit(Observations(x[None], Ranks.every(len(x)))).single()
        if not fit.ok.all():
            raise ValueError(f"the fit to {sample.subject} failed, and gave {fit}")
        trials = np.sort(fit.simulate(np.random.default_rng(0), (8, min(len(x), 2000))))
        refits = self._own_fit(Observations(trials, Ranks.every(trials.shape[1])))
        ranges = {name: np.fmax.reduce(row) - np.fmin.reduce(row) for name, row in refits.params.items()}
        model, movable = replace(self, first_fit=fit.fit), not fit.params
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

    def coordinates(self, start: Params, y: Observations) -> Steps:
        return Steps(start, self.steps, len(y))

    def guesses(self, y: Observations) -> Params:
        return self._own_fit(y).params

    def estimate(self, y: Observations) -> Params:
        if not self.steps:
            return self.guesses(y)
        return super().estimate(y) if self.start else self.optimize(self.guesses(y), y, REFIT_TOLERANCE / 10)

    def _own_fit(self, y: Observations) -> UserDistribution:
        if y.ranks and not y.ranks.complete:  # the data's frequency table
            index, seen = written_out(np.arange(len(y.weights)), y.weights.astype(int)), y.intervals
            seen = (
                replace(seen, cell_of=seen.cell_of[:, index]) if seen and seen.cell_of is not None else None
            )
            y = replace(y, values=y.values[:, index], ranks=Ranks.every(len(index)), intervals=seen)
        with ONE_AT_A_TIME:
            fit = self.model.fit(y)
        if missing := [name for name in ("params", "simulate", "tails") if not hasattr(fit, name)]:
            raise ValueError(
                f"{self.title}'s fit has no {' or '.join(missing)}: see gofkit.core.protocols.Fit"
            )
        return UserDistribution(self, fit)


def written_out(values: np.ndarray, counts: np.ndarray | None) -> np.ndarray:
    """Each value as often as it was seen."""
    if counts is not None and counts.sum() > MOST_WRITTEN_OUT:
        raise ValueError(
            f"your own model needs every value, which limits counts to {MOST_WRITTEN_OUT:,} in all"
        )
    return values if counts is None else values.repeat(counts)
