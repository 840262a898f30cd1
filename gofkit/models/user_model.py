"""A user's model, which meets the `Model` protocol and no more, with all that the assessment asks added."""

from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gofkit.core.observations import Observations
from gofkit.core.protocols import Tails
from gofkit.core.ranks import Ranks
from gofkit.models.distribution import ONE_AT_A_TIME, Distribution, Params
from gofkit.models.fitting.coordinates import Coordinates
from gofkit.models.fitting.search import REFIT_TOLERANCE, ParametricModel, params_at
from gofkit.samples import Variable

# Simulated samples show whether a model makes counts, and which parameters its fit moves, and how far.
TRIALS, LONGEST_TRIAL = 8, 2_000
MOST_WRITTEN_OUT = 1_000_000


class Held:
    """A user's object, which pickles even if it is a lambda or its class was made on the fly."""

    def __init__(self, thing: Any) -> None:
        self.thing = thing

    def __reduce__(self) -> tuple:
        from joblib import wrap_non_picklable_objects

        return Held, (wrap_non_picklable_objects(self.thing, keep_wrapper=False),)


class UserDistribution(Distribution):
    """A user's `Fit`. What it doesn't offer, of `ppf` and `log_density`, is found from its `tails`."""

    def __init__(self, model: "UserModel", fit: Any, *, single: bool = False) -> None:
        self.model, self.fit, self._single = model, Held(fit), single
        self.title, self.discrete, self.movable = model.name, model.discrete, model.movable
        self.free, shape = list(model.steps), () if single else (-1, 1)
        self.params = {name: np.reshape(value, shape).astype(float)[()] for name, value in fit.params.items()}

    def __str__(self) -> str:
        return super().__str__() if self.params else self.title

    @property
    def ok(self) -> np.ndarray:
        own = np.ravel(getattr(self.fit.thing, "ok", True)).astype(bool)
        return own & super().ok if self.params else own

    def frozen(self) -> Any:
        return getattr(self.fit.thing, "distribution", None) or super().frozen()

    def tails(self, x: Any) -> Tails:
        x = np.atleast_1d(np.floor(np.add(x, 1e-9)) if self.discrete else x)
        beyond = np.isinf(x) | (x < self.model.floor)  # A formula may say anything there.
        lower, upper = self._ask("tails", np.where(beyond, self.model.middle, x)).clip(0, 1)
        return np.where(beyond, x == np.inf, lower), np.where(beyond, x < np.inf, upper)

    def ppf(self, u: Any) -> np.ndarray:
        return self._ask("ppf", u)[0] if hasattr(self.fit.thing, "ppf") else super().ppf(u)

    def log_density(self, x: np.ndarray) -> np.ndarray:
        if hasattr(self.fit.thing, "log_density"):
            return self._ask("log_density", x)[0]
        # From a short stretch around each value, and shorter near 0, where a positive law may have a pole.
        spread = self.model.spread
        to_zero = np.abs(x) if np.nanmin(x) > 0 else np.maximum(np.abs(x), 1e-3 * spread)
        half = 0.5 if self.discrete else 1e-4 * np.minimum(spread, to_zero)
        return np.log(self.mass(x - half, x + half) / ((x + half) - (x - half)))

    def support(self) -> tuple[float, float]:
        return self.fit.thing.support() if hasattr(self.fit.thing, "support") else (self.model.floor, np.inf)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        with ONE_AT_A_TIME:
            x = np.array(self.fit.thing.simulate(rng, shape), dtype=float)
        if x.shape != shape:
            raise ValueError(f"{self.title}'s simulate was asked for the shape {shape}, and gave {x.shape}")
        return x

    def single(self) -> "UserDistribution":
        return UserDistribution(self.model, self.fit.thing, single=True)

    def at(self, params: Mapping[str, Any]) -> "UserDistribution":
        return self.model.at(dict(params))

    def _inside(self) -> float:
        return self.model.middle

    def _ask(self, method: str, x: Any) -> np.ndarray:
        """The method's one or two answers. It always gets a row for each sample."""
        rows = np.reshape(x, (1, -1)) if self._single else np.atleast_2d(x)
        with ONE_AT_A_TIME, np.errstate(all="ignore"):
            answers = getattr(self.fit.thing, method)(rows)
        return np.array(answers, dtype=float).reshape(1 + (method == "tails"), *np.shape(x))


class Steps(Coordinates):
    """Moves from the start, each in units of its parameter's own scatter."""

    def __init__(self, start: Params, steps: dict[str, float]) -> None:
        self.start, self.steps = start, steps
        self.origin = np.zeros((len(next(iter(start.values()))), len(steps)))

    def params(self, theta: np.ndarray, rows: np.ndarray) -> Params:
        start = params_at(self.start, rows)
        return start | {
            name: start[name] + step * theta[:, [j]] for j, (name, step) in enumerate(self.steps.items())
        }


@dataclass
class UserModel(ParametricModel):
    """The user's estimate stands. Where it can't know of a truncation or of intervals, it is a start."""

    model: Held
    name: str
    # The rest is learnt from the data, and from the trials.
    first_fit: Any = None  # held too
    steps: dict[str, float] = field(default_factory=dict)  # the scatter of each parameter that is fitted
    movable: bool = False  # whether a fit follows its `params` when they are replaced
    discrete: bool = False
    floor: float = -np.inf  # 0 for a law of positive values
    middle: float = 0.0
    spread: float = 1.0

    sees_intervals = True

    def __post_init__(self) -> None:
        low, self.highest = self.limits or (-np.inf, np.inf)
        self.title, self.lowest = self.name, max(low, self.floor)
        self.thinnable = isinstance(
            self.model.thing, ScipyDistribution
        )  # Any other may not know about weights.
        # One parameter may set either the centre or the spread, so only a model with none is tested for them.
        if self.thinnable or (self.first_fit and not self.steps):
            self.matches = ()

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        if sample.offset:
            raise ValueError(
                f"{sample.subject} is too large for floating point: subtract {sample.offset} from it"
            )
        x = sample.values if self.thinnable else written_out(sample)
        distribution = self._own_fit(Observations(x[None], Ranks.every(len(x)))).single()
        if not distribution.ok.all():
            raise ValueError(f"the fit to {sample.subject} failed, and gave {distribution}")
        model = replace(self, first_fit=distribution.fit)._tried(
            distribution, min(len(x), LONGEST_TRIAL) if distribution.params else 25
        )
        if self.limits and not model.movable:
            raise ValueError(
                f"gofkit can't refit {self.title} to a truncated sample, since its fit's tails don't follow "
                "its params: compute them from there, or put the limits into the model itself"
            )
        spread = float(x[3 * len(x) // 4] - x[len(x) // 4] or x[-1] - x[0])
        return ParametricModel.adapted(replace(model, spread=spread), sample)

    def fit(self, y: Observations) -> Distribution:
        if self.limits or (self.by_intervals and not self.sees_intervals):
            return super().fit(y)
        return self._own_fit(y)

    def at(self, params: Params) -> UserDistribution:
        fit = copy(self.first_fit.thing)
        if params:  # Each gets the form that the user's own have: a vector or a column.
            vars(fit)["params"] = {
                name: np.reshape(params[name], (-1, *np.shape(own)[1:])) for name, own in fit.params.items()
            }
        return UserDistribution(self, fit, single=not any(map(np.ndim, params.values())))

    def coordinates(self, start: Params, y: Observations) -> Steps:
        return Steps(start, self.steps)

    def guesses(self, y: Observations) -> Params:
        return dict(self._own_fit(y).params)

    def estimate(self, y: Observations) -> Params:
        if not self.steps:
            return self.guesses(y)
        return super().estimate(y) if self.start else self.climb(self.guesses(y), y, REFIT_TOLERANCE / 10)

    def _own_fit(self, y: Observations) -> UserDistribution:
        with ONE_AT_A_TIME:
            fit = self.model.thing.fit(y if self.thinnable else unweighted(y))
        if missing := [name for name in ("params", "simulate", "tails") if not hasattr(fit, name)]:
            raise ValueError(
                f"{self.title}'s fit has no {' or '.join(missing)}: see gofkit.core.protocols.Fit"
            )
        return UserDistribution(self, fit)

    def _tried(self, distribution: UserDistribution, n: int) -> Self:
        """With what a few samples of n values from the data's fit, and their refits, show."""
        trials = np.sort(distribution.simulate(np.random.default_rng(0), (TRIALS, n)))
        refits = self._own_fit(Observations(trials, Ranks.every(n)))
        scatter = {name: np.fmax.reduce(row) - np.fmin.reduce(row) for name, row in refits.params.items()}
        movable = not distribution.params
        with suppress(AttributeError, IndexError, TypeError, ValueError):
            moved = self.at(dict(refits.params)).below(trials)
            movable |= np.allclose(moved, refits.below(trials), equal_nan=True)
        discrete = bool(np.all((trials % 1 == 0) & (np.abs(trials) < 2**40)))
        positive = trials.min() >= 0 and (discrete or not distribution.below(0.0).item() > 0)
        # Far from 0 it doesn't matter, and a fit may know its support.
        positive &= trials.min() < 100 * np.ptp(trials) and not hasattr(distribution.fit.thing, "support")
        return replace(
            self,
            steps={name: 3 * reach.item() for name, reach in scatter.items() if reach > 0},
            movable=movable,
            discrete=discrete,
            floor=0.0 if positive else -np.inf,
            middle=trials[0, n // 2],
        )


class ScipyDistribution:
    """One of SciPy's newer distributions, such as `stats.Normal()`. It is its own fit, with nothing free."""

    def __init__(self, distribution: Any) -> None:
        if np.ndim(distribution.support()[0]):
            raise ValueError("the parameters of a frozen distribution must be single numbers")
        self.distribution, self.params = distribution, dict[str, Any]()
        counts = any(kind.__name__ == "DiscreteDistribution" for kind in type(distribution).__mro__)
        self.ppf, self.support, self.log_density = (
            distribution.icdf,
            distribution.support,
            distribution.logpmf if counts else distribution.logpdf,
        )

    def fit(self, y: Observations) -> "ScipyDistribution":
        return self

    def tails(self, x: np.ndarray) -> Tails:
        return self.distribution.cdf(x), self.distribution.ccdf(x)

    def simulate(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return self.distribution.sample(shape, rng=rng)


def written_out(sample: Variable) -> np.ndarray:
    if sample.counts is None:
        return sample.values
    return unweighted(Observations(sample.values[None], Ranks.tallied(sample.counts))).values[0]


def unweighted(y: Observations) -> Observations:
    """A tally with each value as often as it was seen."""
    if not y.ranks or y.ranks.complete:
        return y
    if y.ranks.n > MOST_WRITTEN_OUT:
        raise ValueError(f"your own model needs every value, which limits a tally to {MOST_WRITTEN_OUT:,}")
    index = np.searchsorted(y.weights.cumsum(), np.arange(y.ranks.n) + 0.5)
    seen = y.intervals
    seen = replace(seen, cell_of=seen.cell_of[:, index]) if seen and seen.cell_of is not None else None
    return replace(y, values=y.values[:, index], ranks=Ranks.every(y.ranks.n), intervals=seen)
