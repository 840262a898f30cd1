"""Deciding how a column of numbers was recorded."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gofkit.core.observations import Observations
from gofkit.sampling.blur import Blur
from gofkit.sampling.combs import Teeth, as_heaps, comb_spacing, response_step, sharpened
from gofkit.sampling.conversions import rounded_twice
from gofkit.sampling.grid_search import given_grid, plain_grid, printed_grid, strays, transformed_grid
from gofkit.sampling.grids import Grid
from gofkit.sampling.preferred_digits import heaped_share, preferred_step
from gofkit.sampling.ties import Ties, is_irregular

Resolution = float | Literal["auto"] | None

NAMED_STRAYS = 3
# In SDs. A ratio of rounded values, such as a BMI, lies on many grids at once, whose step is far longer than
# its ties imply. A step that is longer still shows as a comb.
OVERLAID_STEP = 1 / 6
MANY_TIES = 1.2  # Values for each distinct one. With fewer, those grids leave no trace that a scan can see.
FINE_HEAPS = 0.03  # In SDs over n. A step so far below the gaps between values ties hardly any.
BEYOND_CHANCE = 30  # So many distinct values lie near a grid by chance once in a billion samples.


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

    @property
    def heap_step(self) -> float:
        return self.blur.heaps.step if self.blur and self.blur.heaps else 0.0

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
    """Look for a grid, then for whatever makes the values tie or gather more than that grid would."""
    if len(ties.points) < 3:
        return Precision()
    grid, ties, remark = _grid_but_for_strays(ties)
    if grid is None:
        return _unexplained(ties, None) if ties.widespread else _gathered(ties, 0, "apart") or Precision()
    # Values that were converted and rounded again lie only near their grid. So can a few others, by chance.
    loose = bool(grid.origin and np.abs(grid.snap(ties.points) - ties.points).max() > 1e-3 * grid.step)
    explained = ties.fills(grid) if loose and len(ties.points) < BEYOND_CHANCE else ties.explained_by(grid)
    heaped = _heaped(ties, grid, explained=explained)
    twice = rounded_twice(ties, grid) if ties.widespread else None
    # Preferred digits make some cells fuller too, but leave none empty.
    if twice and twice.earlier and (not heaped or twice.earlier.transform or twice.earlier.step > grid.step):
        spaced = not twice.earlier.transform and twice.earlier.step >= 2 * grid.step  # so it is the grid
        return Precision(twice.earlier if spaced else twice, None, remark)
    if not explained:
        return _unexplained(ties, grid, heaped)
    if loose and (transformed := _transformed(ties, may_heap=True)):
        return transformed
    if not grid.even:
        return Precision(grid, None, remark)
    if loose:  # What the second rounding added has a rhythm of its own, which is no comb.
        ties = Ties(grid.snap(ties.points), ties.counts)
    teeth: Teeth = "apart" if not ties.widespread else "any" if heaped or loose else "pointed"
    return _coarser(heaped, _gathered(ties, grid.step, teeth)) or Precision(grid, None, remark)


def _grid_but_for_strays(ties: Ties) -> tuple[Grid | None, Ties, str]:
    """A plain grid if there is one, the values that lie on it, and a remark that names any others."""
    grid = plain_grid(ties.points, ties.mostly_tied)
    if not ties.widespread or (grid and grid.digits) or not (off := strays(ties.points, ties.counts)).any():
        return grid, ties, ""
    named = ", ".join(f"{value:.10g}" for value in ties.points[off][:NAMED_STRAYS])
    rest = Ties(ties.points[~off], ties.counts[~off])
    more = ", …" if off.sum() > NAMED_STRAYS else ""
    return plain_grid(rest.points, rest.mostly_tied), rest, f"except for {named}{more}"


def _unexplained(ties: Ties, grid: Grid | None, heaped: Precision | None = None) -> Precision:
    """For more ties than any even grid would give."""
    if grid is None and (printed := printed_grid(ties.points)) and ties.explained_by(printed):
        return Precision(printed)
    # The squares of values on a decimal grid lie on one too, and would seem to have preferred digits.
    if transformed := _transformed(ties, may_heap=grid is None or bool(grid.origin)):
        return transformed
    if found := _coarser(heaped, _gathered(ties, grid.step if grid and grid.even else 0, "any")):
        return found
    if not ties.widespread:
        return Precision(grid)
    overlaid = is_irregular(ties.points) and ties.n > MANY_TIES * len(ties.points)
    step = OVERLAID_STEP * ties.centre_and_spread[1] if overlaid else 0
    return Precision(None, Blur(ties, Grid(step) if step else None), "rounded to no one grid")


def _transformed(ties: Ties, *, may_heap: bool) -> Precision | None:
    grid = transformed_grid(ties.points)
    if grid is None:
        return None
    explained = ties.explained_by(grid)
    heaped = _heaped(ties, grid, explained=explained) if may_heap else None
    return heaped or (Precision(grid) if explained else None)


def _heaped(ties: Ties, grid: Grid, *, explained: bool) -> Precision | None:
    """Digits are preferred as they are written, which is before any transformation."""
    written = Ties(grid.untransformed(ties.points), ties.counts)
    step = preferred_step(written, replace(grid, transform=None), explained)
    if step is None or step * ties.n < FINE_HEAPS * written.centre_and_spread[1]:
        return None
    blur = Blur(ties, Grid(step, transform=grid.transform), heaped_share(written, grid.step, step))
    return Precision(grid, blur, f"heaped on multiples of {float(f'{step:.4g}'):g}")


def _gathered(ties: Ties, step: float, teeth: Teeth) -> Precision | None:
    spacing, exact = comb_spacing(ties, step, teeth), response_step(ties, step)
    # The periodogram may have found the response's step too, or its first overtone.
    if exact and (not spacing or min(abs(exact / spacing - 1), abs(exact / spacing - 2)) < 0.1):
        heaps, share = as_heaps(ties, exact)
    elif spacing and not ties.widespread:
        heaps, share = as_heaps(ties, sharpened(ties, spacing))
    elif spacing:  # Its ties can't be replayed, so they are only smoothed.
        heaps, share = Grid(spacing), 0.0
    else:
        return None
    return Precision(
        None, Blur(ties, heaps, share), f"gathered at steps of about {float(f'{heaps.step:.2g}'):g}"
    )


def _coarser(heaped: Precision | None, gathered: Precision | None) -> Precision | None:
    """The periodogram finds preferred digits too, but gives their spacing only to a few per cent."""
    if heaped and gathered:
        return heaped if heaped.heap_step > 0.9 * gathered.heap_step else gathered
    return heaped or gathered
