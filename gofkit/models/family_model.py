"""A family with its known parameters, and how it is fitted."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import compress, product
from typing import Any, Self

import numpy as np

from gofkit.core.observations import Observations
from gofkit.models.coordinates import Anchors, constrain, params_at, unconstrain
from gofkit.models.distribution import Params
from gofkit.models.family import Family, FamilyDistribution
from gofkit.models.likelihood import quartiles, samples_at, spacings, subsample
from gofkit.models.model import DistributionModel
from gofkit.models.newton import TOLERANCE, maximize
from gofkit.models.truncation import cut_circle
from gofkit.samples import Variable

# Coordinates to guess for a shape on the whole line, and for any other. They span SciPy's own examples.
SIGNED_GUESSES = (-3, -1.5, -0.7, -0.3, -0.05, 0.1, 0.3, 0.7, 1.5, 3)
GUESSES = (-4, -2.3, -1, -0.3, 0.3, 0.8, 1.5, 2.3, 3.2, 5)
# Bounds on a shape's coordinate, for shapes up to about 30 and about a billion. Past the first, SciPy's
# formulas may fail, and the likelihood may be too flat to lead back.
MODERATE, EXTREME = 3.5, 21.0
CLEAR_GAIN = 2  # In log-likelihood: two standard errors.
# Where the likelihood is highest with an end of the support on the outermost value, that value would be an
# outlier. So the end stays back by this many expected values, which costs as much in log-likelihood.
MARGIN = 0.05
NO_EXTRA_ZEROS = 0.01  # So few expected extra zeros add at most as much to the log-likelihood.


@dataclass
class FamilyModel(DistributionModel):
    family: Family
    known: dict[str, float]
    preferred: dict[str, float] | None = None  #: What is also known, if the data then lie in the support.
    bound: float = EXTREME

    def __post_init__(self) -> None:
        family, known = self.family, self.known
        self.title, self.discrete, self.circular = family.title, family.discrete, family.circular
        self.free = [name for name in family.parameters if name not in known]
        self.continuous = [name for name in self.free if name not in family.whole]
        self.shapes = {name: family.domain(name) for name in self.continuous if name in family.shapes}
        self.lowest, self.highest = self._fixed_ends()
        self.reaches_ends = family.reaches_ends or not self.free or self.lowest in (self.limits or ())
        self.phase = known["loc"] % 1 if family.discrete else 0.0
        self.has_formula = family.estimate and not (
            family.positive and family.shapes and ("loc" in self.free or "scale" in known)
        )
        # One free parameter sets the centre, unless it is the scale of a distribution on the whole line.
        several = len(self.free) > 1
        centre = several or "loc" in self.free or (bool(self.free) and family.positive)
        spread = several or ("scale" in self.free and not family.positive)
        self.matches = frozenset(compress(("location", "spread"), (centre, spread)))

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        model = replace(self, known=self.known | (self.preferred or {}))
        if not model.lowest <= sample.offset + sample.values[0] <= sample.values[-1] <= model.highest:
            model = self
        if "loc" in model.known:
            model = replace(model, known=model.known | {"loc": model.known["loc"] - sample.offset})
        if not self.circular:
            return DistributionModel.adapted(model, sample)
        if self.limits or sample.bounds:
            raise ValueError(f"angles can't be censored or truncated under {self.title}: try vonmises_line")
        sample, limits = cut_circle(sample, model.known)
        return replace(model, limits=limits), sample

    def at(self, params: Params) -> FamilyDistribution:
        return FamilyDistribution(self.family, params, self.free)

    def coordinates(self, start: Params, y: Observations) -> Anchors:
        seen = np.fmax(self.at(start).mass(*self.limits), 1e-8) if self.limits else 1
        return Anchors(self.family, self.continuous, start, y, self.bound, seen)

    def estimate(self, y: Observations) -> Params:
        censored = bool(y.intervals and y.intervals.cell_of is None)
        if not self.free:
            return self._columns({}, len(y))
        if (self.limits and not self.circular) or censored or not self.has_formula:
            params = super().estimate(y)
        else:
            params = self._by_formula(y)
            if (self.by_intervals and y.intervals) or self.family.estimate_is_start:
                params = self.optimize(params, y, TOLERANCE)
        if "inflation" in self.free:  # Newton's method only approaches a maximum at 0.
            params["inflation"] *= y.weights.sum() * params["inflation"] > NO_EXTRA_ZEROS
        varied = (y.values[:, :1] < y.values[:, -1:]) | censored  # A constant can't be fitted.
        return {name: np.where(varied, column, np.nan) for name, column in params.items()}

    def guesses(self, y: Observations) -> Params:
        """A grid of shapes, each placed so that an anchor has its own share of the sample below it."""
        shapes = self.shapes  # each with its range
        grid = [*product(*(SIGNED_GUESSES if np.isinf(ends).all() else GUESSES for ends in shapes.values()))]
        theta = np.random.default_rng(0).permutation(grid)[:300]
        guessed = {name: constrain(theta[:, [j]], *shapes[name]) for j, name in enumerate(shapes)}
        start = self._columns({"loc": 0.0, "scale": 1.0} | guessed, len(theta))
        space = self.coordinates(start, samples_at(y, np.zeros(len(theta), int)))
        balance = np.sign(space.anchors[:, :, None] - y.values[0]) @ y.weights / (y.weights.sum() + 1)
        log_odds = 2 * np.arctanh(balance)  # The balance is the share below an anchor, less the share above.
        guesses = space.params(np.hstack([theta, log_odds]), np.arange(len(theta)))
        if not self.has_formula:
            return guesses
        return {name: np.vstack([first, guesses[name]]) for name, first in self._by_formula(y).items()}

    def log_likelihoods(self, params: Params, y: Observations) -> np.ndarray:
        return super().log_likelihoods(params, y) - _spike_gain(self.at(params), y)

    def search(self, y: Observations) -> Params:
        if whole := [name for name in self.free if name in self.family.whole]:
            return self._search_whole(whole[0], y)
        best = super().search(y) if self.free else self._columns({}, 1)
        # A shape that was stopped at its bound while the likelihood still rose steeply is no estimate.
        sizes = self._shape_sizes(best, y)
        if (stopped := sizes[np.isclose(sizes, MODERATE) | np.isclose(sizes, EXTREME)]).size:
            held_back = replace(self, bound=stopped.max() - 0.5)._optimize(best, y, TOLERANCE)
            if self.log_likelihoods(best, y) - self.log_likelihoods(held_back, y) > CLEAR_GAIN:
                return {name: column * np.nan for name, column in best.items()}
        return best

    def optimize(self, start: Params, y: Observations, tolerance: float) -> Params:
        """After a numerical failure at extreme shapes, refit with moderate ones."""
        if not self.continuous:
            return start
        params = self._optimize(start, y, tolerance)
        extreme = ~(self._shape_sizes(params, y) < MODERATE).all(axis=1)
        if self.discrete or self.family.estimate or not extreme.any():
            return params
        rows = np.flatnonzero(extreme)
        rows = rows[~_cdf_agrees(self.at(params_at(params, rows)), samples_at(y, rows))]
        if len(rows):
            moderate = replace(self, bound=MODERATE)
            refits = moderate._optimize(params_at(start, rows), samples_at(y, rows), tolerance)
            for name, column in refits.items():
                params[name][rows] = column
        return params

    def _optimize(self, start: Params, y: Observations, tolerance: float) -> Params:
        """By the likelihood, or by the product of spacings in the samples where that is unbounded."""
        space, rows = self.coordinates(start, y), np.arange(len(y))
        objective, origin, sides = self.objective(space, y), space.origin, space.sides
        # A refit may never get back from the data's extreme shapes, so it starts at moderate ones that fit.
        moderate = origin.copy()
        moderate[:, : len(self.shapes)] = origin[:, : len(self.shapes)].clip(-MODERATE, MODERATE)
        if self.start and (moderate != origin).any():
            fits = objective(moderate, rows) > objective(origin, rows) - CLEAR_GAIN
            origin = np.where(fits[:, None], moderate, origin)
        # An end with 1e-4 expected values before the outermost one has run into it.
        end = np.log(space.n / 1e-4)
        bounds = np.where(sides < 0, -end, -space.reach), np.where(sides > 0, end, space.reach)
        theta = maximize(objective, origin, *bounds, tolerance)
        # An end beside the outermost value steps back to the margin, unless the likelihood falls steeply.
        margin = np.log(space.n / MARGIN)
        if (near := sides * theta > margin + 1).any():
            stepped_back = np.where(near, sides * margin, theta)
            cheap = objective(theta, rows) - objective(stepped_back, rows) < 3 * MARGIN * near.sum(axis=1)
            theta[cheap] = stepped_back[cheap]
        spike = _spike_gain(self.at(space.params(theta, rows)), y) > 0
        degenerate = spike | ~(sides * theta < end).all(axis=1) | (space.loose_end & (not y.intervals))
        if degenerate.any() and not self.discrete:
            # More spacings than these would be too narrow for the digits of a cdf.
            product_of_spacings = self.objective(space, spacings(subsample(y, 20_000)))
            origin = np.where(degenerate[:, None], origin, np.nan)  # The other samples are skipped.
            spaced = maximize(product_of_spacings, origin, -space.reach, space.reach, tolerance)
            theta[degenerate] = spaced[degenerate]
        return space.params(theta, rows)

    def _shape_sizes(self, params: Params, y: Observations) -> np.ndarray:
        sizes = [unconstrain(params[name], *ends) for name, ends in self.shapes.items()]
        return np.abs(np.hstack([np.zeros((len(y), 1)), *sizes]))

    def _search_whole(self, name: str, y: Observations) -> Params:
        """For a shape that is a whole number: double the step while that gains, and else halve it."""

        fits = {}

        @cache
        def likelihood(value: int) -> float:
            model = replace(self, known=self.known | {name: float(value)})
            fits[value] = model.search(y)
            return model.log_likelihoods(fits[value], y).item()

        # A count's support ends at or just before such a shape, if it depends on it.
        top = int(y.values[0, -1] - self.known["loc"]) if self.discrete else 1
        best = max(1, top, top + 1, 2 * top, key=likelihood)
        step = 1
        while step:
            others = [n for n in (best - step, best + step) if 0 < n <= self.family.ceilings.get(name, 2**20)]
            other = max(others, key=likelihood, default=best)
            if likelihood(other) > likelihood(best) + 1e-3:
                best, step = other, 2 * step
            else:
                step //= 2
        return fits[best]

    def _by_formula(self, y: Observations) -> Params:
        x = self.middles(y) - self.known.get("loc", 0)
        return self._columns(self.family.estimate(replace(y, values=x), self.known), len(y))

    def _columns(self, params: Params, rows: int) -> Params:
        return {name: np.ones((rows, 1)) * (params | self.known)[name] for name in self.family.parameters}

    def _fixed_ends(self) -> tuple[float, float]:
        """The ends of the support that no free parameter moves, within the limits of any truncation."""
        family, known, (low, high) = self.family, self.known, self.limits or (-np.inf, np.inf)
        if family.circular:
            return -np.inf, np.inf
        if "loc" not in known:
            return low, high
        with np.errstate(all="ignore"):  # Shapes on either side of 0, where the GEV's changes its support.
            trials = [
                [known.get(s, constrain(t, *family.domain(s))) for s in family.shapes] for t in (-0.4, 0.6)
            ]
            one, other = (np.array(family.support(*shapes), dtype=float) for shapes in trials)
        fixed = (one == other) & ((one == 0) | ("scale" not in self.free))
        otherwise = known["loc"] if family.positive else -np.inf, np.inf
        start, end = np.where(fixed, known["loc"] + known.get("scale", 1) * one, otherwise)
        return max(start, low), min(end, high)


def _spike_gain(fit: FamilyDistribution, y: Observations) -> Any:
    """The log-likelihood that a fit owes to shrinking onto one value, as Johnson's can in a small sample."""
    if "loc" not in fit.free or not fit.shapes or y.grid or y.weights.sum() > 150:
        return 0.0
    gaps = np.diff(y.values, prepend=-np.inf, append=np.inf)
    gaps = np.where(gaps > 0, gaps, np.diff(quartiles(y)) / y.weights.sum())  # Ties get a typical gap.
    # The density times the distance to the nearest value is about a probability, except at a spike.
    return np.fmax(fit.log_density(y.values) + np.log(np.minimum(gaps[:, :-1], gaps[:, 1:])), 0).sum(axis=1)


def _cdf_agrees(fit: FamilyDistribution, y: Observations) -> np.ndarray:
    """Whether the cdf's slope is the density, but for one kink, and the cdf exists at the sample's ends."""
    ends, inner = y.values[:, [0, -1]], quartiles(y)
    reach = np.where(np.diff(inner) > 0, np.diff(inner), np.diff(ends) / 4)
    x, h = inner[:, :1] + reach * np.linspace(0.01, 0.99, 17), 1e-3 * reach
    agrees = np.isclose(fit.mass(x - h, x + h) / (2 * h * np.exp(fit.log_density(x))), 1, rtol=0.01)
    return (np.sum(~agrees, axis=1) <= 1) & ~np.isnan(fit.sf(ends)).any(axis=1)
