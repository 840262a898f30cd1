"""One variable as the model would have it come about: its fit, its recording, and the way to simulate it."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gofkit.core.bootstrap import Null, bootstrap
from gofkit.core.observations import Observations
from gofkit.core.protocols import Statistic
from gofkit.core.ranks import THIN_ABOVE, Ranks
from gofkit.models.checks import biased_by_rounding, require_support
from gofkit.models.distribution import Distribution, DistributionModel
from gofkit.samples import Variable
from gofkit.sampling.censoring import Censoring, censor
from gofkit.sampling.dependence import Copula, RowDependence, allowing_for, check_dependence, find_dependence
from gofkit.sampling.grids import Grid
from gofkit.sampling.independence import OrderStatistics, finest_detail
from gofkit.sampling.recording import Precision, Resolution, find_precision

MOST_WHOLE = 200_000  # The largest tally that is written out, for a statistic that needs every value.
# The gain in log-likelihood at which values count as rounded up or down. At less, the mistake is too small
# to reject a true model, and choosing freely would cost the test of location its power.
LEAN_EVIDENCE = 1.5


@dataclass(frozen=True)
class FittedVariable:
    sample: Variable  # placed exactly on its grid
    model: DistributionModel
    distribution: Distribution  # the model's fit to the whole sample
    precision: Precision
    censoring: Censoring | None = None
    dependence: RowDependence | None = None

    @property
    def recording_text(self) -> str:
        """In words. That counts are whole numbers goes without saying."""
        parts = [] if self.model.discrete else [str(self.precision)]
        if self.sample.bounds:
            low, high = self.sample.bounds
            kinds = {"left": np.isinf(low), "right": np.isinf(high)}
            kinds["interval"] = (low < high) & ~kinds["left"] & ~kinds["right"]
            parts = [f"{rows.sum():,} {kind}-censored" for kind, rows in kinds.items() if rows.any()] + parts
        return ", ".join(filter(None, parts))

    def ranks(self, statistics: Sequence[Statistic], thin_above: int = THIN_ABOVE) -> Ranks:
        """The order statistics that these statistics are computed from."""
        n = self.sample.n
        if self.model.thinnable and not self.censoring and not needs_order(statistics):
            return Ranks.thinned(n, thin_above)
        if self.sample.counts is not None and n > MOST_WHOLE:
            raise ValueError(f"this model or test needs every value, which limits a tally to {MOST_WHOLE:,}")
        return Ranks.every(n)

    def observe(self, ranks: Ranks | None = None, *, remember_order: bool = False) -> Observations:
        """The data as a batch of one: at these ranks, or else whole."""
        return _observe(self.sample, self.precision, self.model, ranks, remember_order)

    def bootstrap(
        self,
        statistics: Sequence[Statistic],
        ranks: Ranks,
        simulations: int,
        seed: int,
        keep: Callable[[Any], np.ndarray] | None = None,
    ) -> Null:
        in_order = needs_order(statistics)

        def simulate(found: RowDependence | None) -> Null:
            y = self.observe(ranks, remember_order=in_order)
            if replace(self, dependence=found).hides_detail(ranks):
                y = replace(y, finest=finest_detail(self.distribution, self.sample.values)[0])
            return bootstrap(
                self.model,
                self.distribution,
                y,
                statistics,
                dependence=Copula(found, ranks, in_order) if found else OrderStatistics(ranks, in_order),
                recording=self.censoring or self.precision.recording,
                simulations=simulations,
                seed=seed,
                keep=keep,
                # Thinned samples do best in batches twice as large. Dependent ones are drawn whole first.
                cost=ranks.n if ranks.complete else (ranks.n if found else len(ranks.ranks)) // 2,
            )

        return allowing_for(self.dependence, simulate)

    def hides_detail(self, ranks: Ranks) -> bool:
        """Whether thinning to these ranks skips stretches that the recording would let us see."""
        dependent = self.dependence and not self.dependence.independent
        return not (ranks.complete or self.precision.grid or self.precision.blur or dependent)


def needs_order(statistics: Sequence[Statistic]) -> bool:
    """Whether any of these may look at whole samples, in the order of their rows."""
    return not all(statistic.thinnable for statistic in statistics)


def fit_variable(
    sample: Variable, model: DistributionModel, resolution: Resolution, dependence: str | None
) -> FittedVariable:
    """Find how the sample was recorded and how its rows hang together, and fit the model."""
    check_dependence(dependence)
    if sample.in_order is None and dependence == "serial":
        raise ValueError("a tally or CensoredData has no row order, so it can't show serial dependence")
    model, sample = model.adapted(sample)
    seen = sample if sample.bounds is None else sample.only(sample.bounds[0] == sample.bounds[1])
    found = None
    if (rows := sample.in_order) is not None:
        found = find_dependence(rows.to_numpy(), dependence, sample.groups, rows.index)
        if found and found.originals is not None:  # Copies tie whatever the recording.
            seen = Variable(np.sort(rows.to_numpy()[found.originals]), name=sample.name)
    if model.discrete:
        precision = _whole_numbers(seen, model)
    else:
        precision = find_precision(seen.values, resolution, seen.counts)
        if resolution is not None and sample.bounds is None:
            _require_three_values(sample, model)
    fitted = _fit_as_recorded(sample, model, precision)
    grid = precision.grid
    # A fitted location takes up half a step unseen. A known start of the support, or a known location, can't.
    anchored = np.isfinite(model.lowest) or "location" not in model.matches
    if grid and grid.even and anchored and not (model.discrete or precision.blur):
        fitted = _best_lean(fitted, sample, model, grid)
    return replace(fitted, dependence=found)


def _fit_as_recorded(sample: Variable, model: DistributionModel, precision: Precision) -> FittedVariable:
    grid = precision.grid
    censoring = None
    if sample.bounds:
        censoring = _censor(sample, model, precision)[1]
    elif grid:
        sample = replace(sample, values=grid.snap(sample.values + grid.lean * grid.step))
    require_support(sample, model, precision.blur or grid, model.lowest, np.inf)
    if censoring or (grid and grid.transform):
        model = _by_intervals(model)
    if precision.blur and not censoring:
        # The blur is measured from a first fit, for which a value at the very start moves a little inside.
        inside = model.lowest + precision.blur.widths[0] / 4
        moved = replace(sample, values=np.maximum(sample.values, inside)) if np.isfinite(inside) else sample
        rough = _fit(model, moved, Precision())
        sample = moved if precision.blur.ties.counts[0] < 3 and sample.values[0] == model.lowest else sample
        precision = replace(precision, blur=replace(precision.blur, distribution=rough))
    distribution = _fit(model, sample, precision)
    if (
        grid
        and not precision.blur
        and not model.by_intervals
        and biased_by_rounding(distribution, grid, sample)
    ):
        model = _by_intervals(model)
        distribution = _fit(model, sample, precision)
    require_support(sample, model, precision.blur or grid, *distribution.support())
    return FittedVariable(sample, model.starting_at(distribution), distribution, precision, censoring)


def _best_lean(
    nearest: FittedVariable, sample: Variable, model: DistributionModel, grid: Grid
) -> FittedVariable:
    """Ages are rounded down, and waits often up. The likelihood tells which, where it matters."""
    best, to_beat = nearest, nearest.distribution.log_likelihood(nearest.observe()).item() + LEAN_EVIDENCE
    for lean in (0.5, -0.5):
        try:
            other = _fit_as_recorded(sample, model, replace(nearest.precision, grid=grid.leaning(lean)))
        except ValueError:  # Such as a 0 among waits, which can't have been rounded up.
            continue
        if (likelihood := other.distribution.log_likelihood(other.observe()).item()) > to_beat:
            best, to_beat = other, likelihood
    return best


def _observe(
    sample: Variable,
    precision: Precision,
    model: DistributionModel,
    ranks: Ranks | None = None,
    remember_order: bool = False,
) -> Observations:
    if ranks is None and precision.blur and not sample.bounds:
        ranks = Ranks.thinned(sample.n, MOST_WHOLE)
    if ranks is None:
        ranks = Ranks.every(sample.n) if sample.counts is None else Ranks.tallied(sample.counts)
    values = sample.values if len(ranks.ranks) == len(sample.values) == sample.n else sample.at(ranks.ranks)
    y = Observations(values[None], ranks)
    if remember_order and sample.in_order is not None:
        y = replace(y, places=Observations.in_order(sample.in_order.to_numpy()[None]).places)
    elif remember_order:  # These data have no order, so they get an arbitrary one, as their simulations do.
        y = replace(y, places=np.random.default_rng(0).permutation(sample.n)[None])
    if sample.bounds:
        return replace(_censor(sample, model, precision)[0], places=y.places)
    return precision.observe(y)


def _censor(
    sample: Variable, model: DistributionModel, precision: Precision
) -> tuple[Observations, Censoring]:
    assert sample.bounds
    grid, blur = precision.grid, precision.blur
    if grid and blur and blur.heaps:  # Only the counts between preferred digits mean anything.
        grid = replace(blur.heaps, origin=0.0 if round(blur.heaps.step / grid.step) % 2 else -grid.step / 2)
    return censor(*sample.bounds, grid, discrete=model.discrete)


def _fit(model: DistributionModel, sample: Variable, precision: Precision) -> Distribution:
    with np.errstate(all="ignore"):
        distribution = model.fit(_observe(sample, precision, model)).single()
        probe = distribution.tails(sample.values[len(sample.values) // 2])[0]
    if not distribution.ok.all() or np.isnan(probe).any():
        cause = f"fit to {sample.subject} did not converge" if distribution.free else "parameters are invalid"
        raise ValueError(f"the {model.title} model's {cause}")
    return distribution


def _by_intervals(model: DistributionModel) -> DistributionModel:
    model = copy(model)
    model.by_intervals = True
    return model


def _whole_numbers(sample: Variable, model: DistributionModel) -> Precision:
    grid = Grid(1.0, model.phase)
    if (fractions := sample.values[np.abs(sample.values - grid.snap(sample.values)) > 1e-6]).size:
        raise ValueError(
            f"{sample.subject} holds {fractions[0]:g}, outside the support of the {model.title} model, "
            "which is for whole numbers (integer counts)"
        )
    return Precision(grid)


def _require_three_values(sample: Variable, model: DistributionModel) -> None:
    low, high = sample.values[[0, -1]]
    if np.searchsorted(sample.values, low, "right") == np.searchsorted(sample.values, high):
        raise ValueError(
            f"{sample.subject} has only two distinct values, {low:g} and {high:g}, which is too coarse "
            f"to test the {model.title} model"
        )
