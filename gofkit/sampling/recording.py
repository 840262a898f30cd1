"""Deciding how a column of numbers was recorded."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gofkit.core.observations import Observations
from gofkit.sampling.blur import Blur
from gofkit.sampling.combs import Teeth, comb_spacing, response_step, sharpened, strength_and_origin
from gofkit.sampling.conversions import rounded_twice
from gofkit.sampling.grid_search import given_grid, plain_grid, strays, transformed_grid
from gofkit.sampling.grids import Grid
from gofkit.sampling.preferred_digits import heaped_share, preferred_step
from gofkit.sampling.ties import Ties, is_irregular

Resolution = float | Literal["auto"] | None

NAMED_STRAYS = 3
# In SDs. A ratio of rounded values, such as a BMI, lies on many grids at once, whose step is far longer than
# its ties imply. A step that is longer still shows as a comb.
OVERLAID_STEP = 1 / 6


class Exact:
    """Values as they were drawn."""

    def record(self, y: Observations, rng: np.random.Generator | None = None) -> Observations:
        return y


@dataclass(frozen=True)
class Precision:
    """What became of a column's digits. With neither a grid nor a blur, its values are exact."""

    grid: Grid | None = None  # the grid that the values lie on
    blur: Blur | None = None  # set if no grid explains their ties
    remark: str = ""

    def __str__(self) -> str:
        return ", ".join(filter(None, [str(self.grid or ""), self.remark]))

    @property
    def recording(self) -> Grid | Blur | Exact:
        return self.blur or self.grid or Exact()

    def observe(self, y: Observations) -> Observations:
        """The data's own values, in the form that `recording` gives the simulations."""
        return self.blur.smooth(y) if self.blur else self.recording.record(y)

    @property
    def step(self) -> float | None:
        return self.grid.step if self.grid and not self.grid.transform else None

    def unround(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The values with random digits in place of the lost ones, for methods that can't replay those."""
        if self.blur:  # Normal noise of half a comb's spacing leaves under 1% of the comb.
            return x + rng.normal(0, self.blur.typical_width / 2, len(x))
        return rng.uniform(*self.grid.cell(self.grid.snap(x))) if self.grid else x


def find_precision(
    ordered: np.ndarray, resolution: Resolution, counts: np.ndarray | None = None
) -> Precision:
    """Of sorted values: detected ("auto"), a given step, or exact (None or 0)."""
    if isinstance(resolution, str) and resolution == "auto":
        return _detect(Ties.of(ordered, counts)) if len(ordered) >= 3 else Precision()
    return (
        Precision() if resolution is None or resolution == 0 else Precision(given_grid(ordered, resolution))
    )


def _detect(ties: Ties) -> Precision:
    if len(ties.points) < 3:
        return Precision()
    grid, remark = plain_grid(ties.points, ties.mostly_tied), ""
    if ties.widespread and not (grid and grid.digits) and (off := strays(ties.points, ties.counts)).any():
        named = ", ".join(f"{value:.10g}" for value in ties.points[off][:NAMED_STRAYS])
        remark = f"except for {named}{', …' * int(off.sum() > NAMED_STRAYS)}"
        ties = Ties(ties.points[~off], ties.counts[~off])
        grid = plain_grid(ties.points, ties.mostly_tied)
    if grid is None:
        return _unexplained(ties, None) if ties.widespread else _gathered(ties, 0, "apart") or Precision()
    # Values that were converted and rounded again lie only near their grid. So can others, by chance.
    loose = grid.origin and np.abs(grid.snap(ties.points) - ties.points).max() > 1e-3 * grid.step
    explained = ties.fills(grid) if loose else ties.explained_by(grid)
    twice = rounded_twice(ties, grid) if ties.widespread else None
    # Preferred digits make some cells fuller too, but leave none empty.
    heaped = _heaped(ties, grid, explained=explained)
    if twice and twice.earlier and (twice.earlier.step > grid.step or not heaped):
        return Precision(twice, None, remark)
    if not explained:
        return _unexplained(ties, grid, heaped)
    if loose and (transformed := _transformed(ties)):
        return transformed
    if not grid.even:
        return Precision(grid, None, remark)
    teeth: Teeth = "apart" if not ties.widespread else "any" if heaped or loose else "pointed"
    return _coarser(heaped, _gathered(ties, grid.step, teeth)) or Precision(grid, None, remark)


def _unexplained(ties: Ties, grid: Grid | None, heaped: Precision | None = None) -> Precision:
    """For more ties than any even grid would give."""
    if transformed := _transformed(ties):
        return transformed
    if found := _coarser(heaped, _gathered(ties, grid.step if grid and grid.even else 0, "any")):
        return found
    if not ties.widespread:
        return Precision(grid)
    overlaid = is_irregular(ties.points) and ties.n > 1.2 * len(ties.points)
    period = OVERLAID_STEP * ties.centre_and_spread[1] if overlaid else 0
    return Precision(None, Blur(ties, period), "rounded to no one grid")


def _transformed(ties: Ties) -> Precision | None:
    grid = transformed_grid(ties.points)
    return Precision(grid) if grid and ties.explained_by(grid) else None


def _heaped(ties: Ties, grid: Grid, *, explained: bool) -> Precision | None:
    step = preferred_step(ties, grid, explained)
    if step is None:
        return None
    return Precision(
        grid, Blur(ties, step, heaped_share(ties, grid.step, step)), f"heaped on multiples of {step:.4g}"
    )


def _gathered(ties: Ties, step: float, teeth: Teeth) -> Precision | None:
    period, exact = comb_spacing(ties, step, teeth), response_step(ties, step)
    # The periodogram may have found the response's step too, or its first overtone.
    if exact and (not period or min(abs(exact / period - 1), abs(exact / period - 2)) < 0.1):
        blur = Blur(ties, exact, *strength_and_origin(ties, exact))
    elif period and not ties.widespread:
        exact = sharpened(ties, period)
        blur = Blur(ties, exact, *strength_and_origin(ties, exact))
    elif period:
        blur = Blur(ties, period)
    else:
        return None
    return Precision(None, blur, f"gathered at steps of about {blur.period:.2g}")


def _coarser(heaped: Precision | None, gathered: Precision | None) -> Precision | None:
    """The periodogram finds preferred digits too, but gives their spacing only to a few per cent."""
    if heaped and heaped.blur and gathered and gathered.blur:
        return heaped if heaped.blur.period > 0.9 * gathered.blur.period else gathered
    return heaped or gathered
