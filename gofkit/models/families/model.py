"""A SciPy-style family with its known parameters, and how it is fitted."""

from dataclasses import dataclass, field, replace
from functools import cache
from itertools import product
from typing import Self

import numpy as np

from gofkit.core.observations import Observations
from gofkit.models.distribution import Params
from gofkit.models.families.circle import cut_open
from gofkit.models.families.coordinates import Anchors
from gofkit.models.families.distribution import FamilyDistribution
from gofkit.models.families.false_maxima import has_pole, is_sound, spike_height, with_margin
from gofkit.models.families.family import Family
from gofkit.models.fitting.coordinates import from_line, to_line
from gofkit.models.fitting.likelihood import samples_at, sketch, spacings
from gofkit.models.fitting.newton import TOLERANCE, maximize
from gofkit.models.fitting.search import ParametricModel, params_at, stacked
from gofkit.samples import Variable

# Coordinates to guess for a shape on the whole line, and for any other.
SIGNED_GUESSES = (-3, -1.5, -0.7, -0.3, -0.05, 0.1, 0.3, 0.7, 1.5, 3)
GUESSES = (-4, -2.3, -1, -0.3, 0.3, 0.8, 1.5, 2.3, 3.2, 5)
MOST_GUESSES = 300
WILDEST = 21.0  # A shape's coordinate: up to about a billion.
# Up to about 30. Beyond it a formula may fail, or the likelihood be too flat to show the way back.
TAME = 3.5
CLEAR_GAIN = 2  # In log-likelihood: two standard errors.
AT_END = 1e-4  # A climb that expects so few values beyond the outermost one has run into the end.
MOST_SPACINGS = 20_000  # More would be too narrow for the digits of a cdf.
LARGEST_WHOLE = 2**20


@dataclass
class FamilyModel(ParametricModel):
    family: Family
    known: dict[str, float]
    #: Parameters to fix too, if all the data then lie within the support.
    fixed_if_possible: dict[str, float] = field(default_factory=dict)
    wildest: float = WILDEST

    def __post_init__(self) -> None:
        family, known = self.family, self.known
        self.title, self.discrete, self.circular = family.title, family.discrete, family.circular
        self.free = [name for name in family.parameters if name not in known]
        self.climbed = [name for name in self.free if name not in family.whole]
        self.lowest, self.highest = self._fixed_ends()
        self.reaches_ends = family.reaches_ends or not self.free or self.lowest in (self.limits or ())
        self.phase = known["loc"] % 1 if family.discrete else 0.0
        # One free parameter sets the centre, unless it is the scale of a law on the whole line.
        several = len(self.free) > 1
        centre = several or "loc" in self.free or (bool(self.free) and family.positive)
        spread = several or ("scale" in self.free and not family.positive)
        self.matches = ("location",) * centre + ("spread",) * spread

    def adapted(self, sample: Variable) -> tuple[Self, Variable]:
        known = self.known
        if self.fixed_if_possible and not sample.offset:
            usual = replace(self, known=known | self.fixed_if_possible)
            if usual.lowest <= sample.values[0] and sample.values[-1] <= usual.highest:
                known = usual.known
        moved = {"loc": known["loc"] - sample.offset} if "loc" in known else {}
        model = replace(self, known=known | moved)
        if not self.circular:
            return ParametricModel.adapted(model, sample)
        if self.limits or sample.bounds:
            raise ValueError(f"angles can't be censored or truncated under {self.title}: try vonmises_line")
        sample, limits = cut_open(sample, model.known)
        return replace(model, limits=limits), sample

    def at(self, params: Params) -> FamilyDistribution:
        return FamilyDistribution(self.family, params, self.free)

    def coordinates(self, start: Params, y: Observations) -> Anchors:
        return Anchors(self.family, self.climbed, start, y, self.wildest)

    def as_seen(self, y: Observations) -> Observations:
        return y if self.by_intervals or self.discrete else Observations(self._off_boundary(y), y.ranks)

    def estimate(self, y: Observations) -> Params:
        censored = bool(y.intervals and y.intervals.cell_of is None)
        if not self.free:
            return self._columns({}, len(y))
        if not self._has_formula or (self.limits and not self.circular) or censored:
            params = super().estimate(y)
        else:
            params = self._by_formula(y)
            if (self.by_intervals and y.intervals) or self.family.only_a_start(self.known):
                params = self.climb(params, self.as_seen(y), TOLERANCE)
        varied = (y.values[:, :1] < y.values[:, -1:]) | censored  # A constant can't be fitted.
        return {name: np.where(varied, params[name], np.nan) for name in self.family.parameters}

    def guesses(self, y: Observations) -> Params:
        shapes = [name for name in self.climbed if name in self.family.shapes]
        domains = [self.family.domain(name) for name in shapes]
        grid = np.array([*product(*(SIGNED_GUESSES if np.isinf(d).all() else GUESSES for d in domains))])
        grid = np.random.default_rng(0).permutation(grid)[:MOST_GUESSES]
        guessed = {name: from_line(grid[:, [j]], *domains[j]) for j, name in enumerate(shapes)}
        start = self._columns({"loc": 0.0, "scale": 1.0} | guessed, len(grid))
        guesses = self.coordinates(start, samples_at(y, np.zeros(len(grid), dtype=int))).over_the_data(y)
        return stacked([self._by_formula(y), guesses]) if self._has_formula else guesses

    def heights(self, params: Params, y: Observations) -> np.ndarray:
        return super().heights(params, y) - spike_height(self.at(params), y)

    def search(self, y: Observations) -> Params:
        if whole := [name for name in self.free if name in self.family.whole]:
            return self._search_whole(whole[0], y)
        if not self.free:
            return self._columns({}, 1)
        best = super().search(y)
        # A shape that was stopped at its bound while the likelihood still rose steeply is no estimate.
        sizes = self._shape_sizes(best)
        if (stopped := np.isclose(sizes, TAME) | np.isclose(sizes, WILDEST)).any():
            held_back = replace(self, wildest=sizes[stopped].max() - 0.5)._climb(best, y, TOLERANCE)
            if self.heights(best, y) - self.heights(held_back, y) > CLEAR_GAIN:
                return {name: column * np.nan for name, column in best.items()}
        return best

    def climb(self, start: Params, y: Observations, tolerance: float) -> Params:
        """A climb that ends where SciPy's formulas break down is made again, among tame shapes."""
        if not self.climbed:
            return start
        params = self._climb(start, y, tolerance)
        wild = np.flatnonzero(~(self._shape_sizes(params) < TAME).all(axis=1))
        if not len(wild) or self.discrete or self.family.estimate:
            return params
        if len(rows := wild[~is_sound(self.at(params_at(params, wild)), samples_at(y, wild))]):
            tame = replace(self, wildest=TAME)._climb(params_at(start, rows), samples_at(y, rows), tolerance)
            _overwrite(params, rows, tame)
        return params

    def _climb(self, start: Params, y: Observations, tolerance: float) -> Params:
        """By the likelihood, or by the product of spacings in the samples where that has no maximum."""
        anchors, rows = self.coordinates(start, y), np.arange(len(y))
        objective, origin, shapes = self.objective(anchors, y), anchors.origin, len(anchors.shapes)
        # From the data's wild shapes a refit might never get back, so it starts at tame ones if those fit.
        tamed = np.where(np.arange(origin.shape[1]) < shapes, origin.clip(-TAME, TAME), origin)
        if self.start is not None and (tamed != origin).any():
            fits = objective(tamed, rows) > objective(origin, rows) - CLEAR_GAIN
            origin = np.where(fits[:, None], tamed, origin)
        # With more moving ends than anchors, only the spacings keep the climb from sticking to an end.
        skipped = (anchors.moving.sum(axis=1) > anchors.count) & (y.intervals is None)
        sides, end = np.pad(anchors.sides, ((0, 0), (shapes, 0))), np.log(anchors.n / AT_END)
        bounds = np.where(sides < 0, -end, anchors.lower), np.where(sides > 0, end, anchors.upper)
        theta = maximize(objective, np.where(skipped[:, None], np.nan, origin), *bounds, tolerance)
        theta = with_margin(theta, sides, anchors.n, objective)
        params = anchors.params(theta, rows)
        if self.discrete:
            return params
        stuck = np.isnan(theta).any(axis=1) | (sides * theta >= end).any(axis=1)
        unbounded = has_pole(self.at(params), self.limits) | (spike_height(self.at(params), y) > 0)
        if len(rest := np.flatnonzero(stuck | unbounded)):
            y = samples_at(sketch(y, MOST_SPACINGS), rest)
            _overwrite(params, rest, self._by_spacings(anchors.params(origin[rest], rest), y, tolerance))
        return params

    def _by_spacings(self, start: Params, y: Observations, tolerance: float) -> Params:
        anchors = self.coordinates(start, y)
        objective = self.objective(anchors, spacings(y))
        theta = maximize(objective, anchors.origin, anchors.lower, anchors.upper, tolerance)
        return anchors.params(theta, np.arange(len(y)))

    def _shape_sizes(self, params: Params) -> np.ndarray:
        """For each sample, the size of each climbed shape's coordinate."""
        shapes = [name for name in self.climbed if name in self.family.shapes]
        coordinates = [to_line(params[name], *self.family.domain(name)) for name in shapes]
        return np.abs(np.hstack([params["loc"][:, :0], *coordinates]))

    def _search_whole(self, name: str, y: Observations) -> Params:
        """A shape that is a whole number: double it while that helps, then close in. Refits keep it."""

        @cache
        def profile(value: int) -> tuple[float, Params]:
            model = replace(self, known=self.known | {name: float(value)})
            params = model.search(y)
            return model.heights(params, y).item(), params

        # A count's support ends at or just before such a shape, if it depends on it.
        most = self.family.ceilings.get(name, LARGEST_WHOLE)
        top = int(y.values[0, -1] - self.known["loc"]) if self.discrete else 1
        best, step = max(sorted({1, top, top + 1, 2 * top}), key=lambda value: profile(value)[0]), 1
        while step:
            others = [value for value in (best - step, best + step) if 0 < value <= most]
            other = max(others, key=lambda value: profile(value)[0], default=best)
            if profile(other)[0] > profile(best)[0] + 1e-3:
                best, step = other, 2 * step
            else:
                step //= 2
        return profile(best)[1]

    @property
    def _has_formula(self) -> bool:
        """The formulas for a positive law's shapes need to know where it starts."""
        family = self.family
        return bool(family.estimate) and not (family.positive and family.shapes and "loc" in self.free)

    def _by_formula(self, y: Observations) -> Params:
        assert self.family.estimate
        params = self.family.estimate(self._off_boundary(y), y.weights, self.known, y.step)
        return self._columns(params, len(y))

    def _columns(self, params: Params, rows: int) -> Params:
        params = params | self.known
        return {name: np.ones((rows, 1)) * params[name] for name in self.family.parameters}

    def _off_boundary(self, y: Observations) -> np.ndarray:
        """A value rounded to the very end of the support stands for the half cell inside it."""
        if y.step and not self.discrete and np.isfinite([self.lowest, self.highest]).any():
            return np.clip(y.values, self.lowest + y.step / 4, self.highest - y.step / 4)
        return y.values

    def _fixed_ends(self) -> tuple[float, float]:
        """The ends of the support that no free parameter moves, within the limits of any truncation."""
        family, known, (low, high) = self.family, self.known, self.limits or (-np.inf, np.inf)
        if family.circular:
            return -np.inf, np.inf
        if "loc" not in known:
            return low, high
        # Two sets of shapes on either side of 0, where those of the extreme value laws change the support.
        trials = [[known.get(s, from_line(t, *family.domain(s))) for s in family.shapes] for t in (-0.4, 0.6)]
        with np.errstate(all="ignore"):
            one, other = (np.array(family.support(*shapes), dtype=float) for shapes in trials)
        fixed = (one == other) & ((one == 0) | ("scale" not in self.free))
        start, end = np.where(fixed, known["loc"] + known.get("scale", 1) * one, [-np.inf, np.inf])
        return max(start, low), min(end, high)


def _overwrite(params: Params, rows: np.ndarray, others: Params) -> None:
    for name, column in others.items():
        params[name][rows] = column
