"""The null hypothesis for one variable: its fit, its recording and its dependence."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gofkit.core.bootstrap import Problem
from gofkit.core.observations import Observations
from gofkit.core.protocols import Recording, Statistic, needs_order
from gofkit.core.ranks import THIN_ABOVE, Ranks
from gofkit.core.readings import Allowance
from gofkit.core.residuals import Residuals
from gofkit.models.checks import biased_by_rounding, require_suitable_values, require_support
from gofkit.models.distribution import Distribution
from gofkit.models.model import DistributionModel
from gofkit.samples import Variable
from gofkit.sampling.allowances import allowances
from gofkit.sampling.censoring import Censoring, censor
from gofkit.sampling.dependence import RowDependence, find_dependence
from gofkit.sampling.draws import OrderStatistics, WithNoise, finest_detail
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Precision, Resolution, find_precision

MOST_WHOLE = 200_000  # The largest frequency table that is written out, for a statistic of every value.
# The gain in log-likelihood at which values count as rounded up or down. At less, the mistake is too small
# to reject a true model, and choosing freely would cost the test of location its power.
DIRECTION_EVIDENCE = 1.5


@dataclass(frozen=True)
class RecordedVariable:
    """A sample, how it was recorded, and the model to fit to it."""

    sample: Variable
    model: DistributionModel
    precision: Precision

    def observe(self, ranks: Ranks | None = None, *, remember_order: bool = False) -> Observations:
        """The data as a batch of one: at these ranks, or else whole."""
        sample = self.sample
        ranks = ranks or Ranks.for_fitting(sample.n, sample.counts)
        values = sample.values if ranks.complete and sample.counts is None else sample.at(ranks.ranks)
        y = self.censored()[0] if sample.bounds else self.precision.observe(Observations(values[None], ranks))
        if not remember_order:
            return y
        # Data with no order get an arbitrary one, as their simulations do.
        rows = np.random.default_rng(0).random(sample.n) if sample.in_order is None else sample.in_order
        return replace(y, places=Observations.in_order(np.asarray(rows)[None]).places)

    def censored(self) -> tuple[Observations, Censoring]:
        assert self.sample.bounds
        grid, heaping = self.precision.grid, self.precision.heaping
        if grid and heaping:  # Every value counts with its nearest heap, and one half way with the upper.
            tie_break = 0 if round(heaping.coarse.step / grid.step) % 2 else grid.step / 2
            grid = replace(heaping.coarse, origin=heaping.coarse.origin - tie_break)
        return censor(*self.sample.bounds, grid, discrete=self.model.discrete)

    def fit(self) -> Distribution:
        with np.errstate(all="ignore"):
            distribution = self.model.fit(self.observe()).single()
            probe = distribution.tails(self.sample.values[len(self.sample.values) // 2])[0]
        if not distribution.ok.all() or np.isnan(probe).any():
            failed = f"fit to {self.sample.subject} did not converge" * bool(distribution.free)
            raise ValueError(f"the {self.model.title} model's {failed or 'parameters are invalid'}")
        return distribution


@dataclass(frozen=True)
class FittedVariable(RecordedVariable):
    distribution: Distribution  # the model's fit to the whole sample
    dependence: RowDependence | None = None
    given: tuple[Variable, DistributionModel, Resolution, str | None] | None = None  # to `fit_variable`
    directions: Sequence[tuple[float, Distribution]] = ()  # log-likelihood and fit, by rounding direction

    @property
    def recording_text(self) -> str:
        parts = [] if self.model.discrete else [str(self.precision)]
        if self.sample.bounds:
            low, high = self.sample.bounds
            kinds = {"left": np.isinf(low), "right": np.isinf(high)}
            kinds["interval"] = (low < high) & ~kinds["left"] & ~kinds["right"]
            parts = [f"{rows.sum():,} {kind}-censored" for kind, rows in kinds.items() if rows.any()] + parts
        return ", ".join(filter(None, parts))

    @property
    def copula(self) -> RowDependence | None:
        """The dependence that the simulations replay."""
        return self.dependence if self.dependence and not self.dependence.independent else None

    def ranks(self, statistics: Sequence[Statistic], thin_above: int = THIN_ABOVE) -> Ranks:
        """The order statistics that these statistics are computed from."""
        n = self.sample.n
        if self.model.thinnable and not self.sample.bounds and not needs_order(statistics):
            return Ranks.thinned(n, thin_above)
        if self.sample.counts is not None and n > MOST_WHOLE:
            raise ValueError(f"this model or test needs every value, and is limited to {MOST_WHOLE:,}")
        return Ranks.every(n)

    def skips_detail(self, ranks: Ranks) -> bool:
        """Whether thinning to these ranks skips stretches that the recording would let us see."""
        return not ranks.complete and self.precision == Precision() and not self.copula

    def problem(self, statistics: Sequence[Statistic], ranks: Ranks, **more: Any) -> Problem:
        """`more` are the problem's optional fields."""
        in_order = needs_order(statistics)
        y = self.observe(ranks, remember_order=in_order)
        recording: Recording = self.censored()[1] if self.sample.bounds else self.precision
        if self.skips_detail(ranks):
            y = replace(y, finest=finest_detail(self.distribution, self.sample.values)[0])
        if self.precision.uneven and not self.sample.bounds and not all(s.broad for s in statistics):
            recording = noise = WithNoise(self.precision, self.distribution)
            y = noise.add(y)
        # Thinned samples do best in batches of over 60. Dependent ones are drawn whole first.
        thinned = ranks.n // 2 if self.copula else min(len(ranks.ranks) // 2, 1_500)
        more["cost"] = ranks.n if ranks.complete else thinned
        draws = OrderStatistics(ranks, in_order, self.copula)
        return Problem(y, self.model, self.distribution, draws, recording, Residuals, statistics, **more)

    def allowances(self, build: Callable[["FittedVariable"], Problem]) -> list[Allowance[Problem]]:
        """`build` makes the problem of another fit of the data."""
        assert self.given
        sample, model, resolution, dependence = self.given

        def refitted(found: RowDependence | None, resolution: Resolution) -> Problem:
            if found:
                return build(fit_variable(sample, model, resolution, dependence))
            return build(fit_variable(replace(sample, groups=None), model, resolution, None))

        return allowances(refitted, self.dependence, resolution, [self.precision])


def fit_variable(
    sample: Variable, model: DistributionModel, resolution: Resolution, dependence: str | None
) -> FittedVariable:
    """Find the sample's dependence and recording, and fit the model."""
    given = sample, model, resolution, dependence
    if sample.in_order is None and dependence == "serial":
        raise ValueError("a frequency table or CensoredData has no row order to show serial dependence")
    model, sample = model.adapted(sample)
    seen, found = sample.only(sample.bounds[0] == sample.bounds[1]) if sample.bounds else sample, None
    if (rows := sample.in_order) is not None:
        found = find_dependence(x := rows.to_numpy(), dependence, sample.groups, rows.index)
        seen = Variable(np.sort(found.distinct(x)), name=sample.name) if found else seen
    require_suitable_values(seen, model, resolution, censored=bool(sample.bounds))
    precision = Precision(Grid(1.0, model.phase))
    if not model.discrete:
        precision = find_precision(seen.values, resolution, seen.counts)
    fitted, grid = _fit_as_recorded(sample, model, precision), precision.grid
    # A fitted location absorbs half a step. A known start of the support, or a known location, doesn't.
    anchored = np.isfinite(model.lowest) or "location" not in model.matches
    if grid and grid.even and anchored and not (model.discrete or precision.heaping):
        fitted = _best_direction(fitted, sample, model)
    return replace(fitted, dependence=found, given=given)


def _fit_as_recorded(sample: Variable, model: DistributionModel, precision: Precision) -> FittedVariable:
    grid, heaping = precision.grid, precision.heaping
    if grid and not sample.bounds:
        sample = replace(sample, values=grid.snap(sample.values + grid.direction * grid.step))
    require_support(sample, model, grid and precision, model.lowest, np.inf)
    if sample.bounds or heaping or (grid and grid.transform):
        model = _by_intervals(model)
    distribution = RecordedVariable(sample, model, precision).fit()
    if grid and not model.by_intervals and biased_by_rounding(distribution, grid, sample):
        model = _by_intervals(model)
        distribution = RecordedVariable(sample, model, precision).fit()
    require_support(sample, model, grid and precision, *distribution.support())
    precision = replace(precision, heaping=heaping and replace(heaping, distribution=distribution))
    return FittedVariable(sample, model.starting_at(distribution), precision, distribution)


def _best_direction(fit: FittedVariable, sample: Variable, model: DistributionModel) -> FittedVariable:
    """Ages are rounded down, and waits often up. The likelihood tells which, where it matters."""
    fits, grid = [fit], fit.precision.grid
    assert grid
    for direction in (0.5, -0.5):
        with suppress(ValueError):  # A 0 among waits, for one, can't have been rounded up.
            moved = replace(grid, origin=grid.origin + direction * grid.step, direction=direction)
            fits.append(_fit_as_recorded(sample, model, replace(fit.precision, grid=moved)))
    directions = [(fit.distribution.log_likelihood(fit.observe()).item(), fit.distribution) for fit in fits]
    scores = [likelihood - DIRECTION_EVIDENCE * bool(i) for i, (likelihood, _) in enumerate(directions)]
    return replace(fits[np.nanargmax(scores)], directions=directions)


def _by_intervals(model: DistributionModel) -> DistributionModel:
    model = copy(model)
    model.by_intervals = True
    return model
