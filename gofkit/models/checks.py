"""Whether a sample suits a model and its quick estimate."""

from typing import Any

import numpy as np

from gofkit.models.distribution import Distribution
from gofkit.models.model import DistributionModel
from gofkit.samples import Variable


def biased_by_rounding(distribution: Distribution, grid: Any, sample: Variable) -> bool:
    """Whether an estimate from the cells' middles is off by a noticeable share of its standard error."""
    if not distribution.free or distribution.discrete or distribution.allowed_step == np.inf:
        return False
    if distribution.allowed_step and grid.even:
        return grid.step > distribution.allowed_step
    # An end of the support is placed by the outermost cell, so it matters how many values that cell expects.
    low, high = grid.cell(sample.values[[0, -1]])
    start, end = distribution.support()
    at_end = np.isfinite([start, end]) & (sample.n * distribution.mass(low, high) > 0.01)
    if (at_end.any() and "loc" in distribution.free) or (at_end[1] and "scale" in distribution.free):
        return True
    if np.isfinite(end) and (low[0] <= start or end <= high[1]):  # such as proportions rounded to 0 or 1
        return True
    some = np.unique(sample.values[:: max(1, len(sample.values) // 1000)])
    return bool(distribution.mass(*grid.cell(some)).max() ** 2 * np.sqrt(sample.n) > 0.05)


def require_support(
    sample: Variable, model: DistributionModel, rounding: Any, low: float, high: float
) -> None:
    """A value is inside if any of its interval is. `rounding` gives each exact value's `cell`."""
    high = min(high, model.highest)
    starts, ends = sample.bounds or (sample.values, sample.values)
    if starts.min() > low and ends.max() < high:
        return
    if rounding and not model.discrete and (starts == ends).any():
        starts, ends = np.where(starts == ends, rounding.cell(starts), (starts, ends))
    # An interval that only touches an end has no probability. A value on one may have no density.
    at_start = (ends == low) & ((starts < ends) | (low == model.lowest and not model.reaches_ends))
    at_end = (starts == high) & ((starts < ends) | (high == model.highest and not model.reaches_ends))
    outside = (ends < low) | at_start | (starts > high) | at_end
    if outside.any():
        count = outside.sum() if sample.counts is None else sample.counts[outside].sum()
        raise ValueError(
            f"{sample.subject} has {count:,} of its values, such as {sample.values[outside][0]:g}, outside "
            f"the support of the {model.title} model ({low:g} to {high:g})"
        )


def require_suitable_values(
    exact: Variable, model: DistributionModel, resolution: Any, *, censored: bool
) -> None:
    """A model of counts needs whole numbers, and any other more than two distinct values."""
    values, subject = exact.values, f"the {model.title} model"
    if not model.discrete:
        between = (values > values[:1]) & (values < values[-1:])
        if resolution is not None and not censored and not between.any():
            raise ValueError(
                f"{exact.subject} has only two distinct values, {values[0]:g} and {values[-1]:g}, "
                f"which is too coarse to test {subject}"
            )
    elif resolution not in ("auto", None, 0, 1):
        raise ValueError(f"{subject} is for whole numbers, so a resolution of {resolution!r} can't apply")
    elif (fractions := values[np.abs((values - model.phase + 0.5) % 1 - 0.5) > 1e-6]).size:
        raise ValueError(
            f"{exact.subject} holds {fractions[0]:g}, outside the support of {subject}, "
            "which is for whole numbers (integer counts)"
        )
