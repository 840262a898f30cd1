"""How a column of numbers was recorded: exactly, on a grid, or unevenly."""

from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np

from gofkit.core.observations import Observations
from gofkit.sampling.grid_search import even_grid, given_grid, other_grids, significant_digits
from gofkit.sampling.grids import Grid
from gofkit.sampling.preferred_digits import Heaping, find_heaping
from gofkit.sampling.ties import Ties

Resolution = float | Literal["auto"] | None

# In SDs. Normal noise of this size leaves under 1% of a pattern that repeats every half SD, and takes 9% off
# the skewness.
NOISE = 0.25


@dataclass(frozen=True)
class Precision:
    """The `Recording` of one column. By default its values are exact."""

    grid: Grid | None = None
    heaping: Heaping | None = None
    uneven: bool = False  # whether it has ties that those two don't explain

    def __str__(self) -> str:
        uneven = "with uneven counts" if self.grid else "with ties that no rounding step explains"
        return ", ".join(str(part) for part in (self.grid, self.heaping, self.uneven and uneven) if part)

    @property
    def step(self) -> float | None:
        return self.grid.step if self.grid and not self.grid.transform else None

    def record(self, y: Observations, rng: np.random.Generator) -> Observations:
        return self.heaping.record(y, rng) if self.heaping else self.observe(y)

    def observe(self, y: Observations) -> Observations:
        """The data's own values, in the form that `record` gives the simulations."""
        return self.heaping.observe(y) if self.heaping else self.grid.record(y) if self.grid else y

    def round(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Values in any order, as they would be written down."""
        return self.heaping.round(x, rng) if self.heaping else self.grid.snap(x) if self.grid else x

    def cell(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The interval that each written value stands for."""
        rounding = self.heaping or self.grid
        return rounding.cell(points) if rounding else (points, points)


def find_precision(ordered: np.ndarray, resolution: Resolution, counts: Any = None) -> Precision:
    """Of sorted values: detected ("auto"), a given step, or exact (None or 0)."""
    if not (isinstance(resolution, str) and resolution == "auto"):
        return Precision(None if resolution is None or resolution == 0 else given_grid(ordered, resolution))
    if len(ordered) < 3 or len((ties := Ties.of(ordered, counts)).points) < 3:  # One gap shows no grid.
        return Precision()
    even = even_grid(ties.points, tied=len(ties.points) <= ties.n / 2)
    if not ties.widespread:
        return Precision(even or significant_digits(ties.points))
    written = [grid for grid in (significant_digits(ties.points), even) if grid]
    if written and written[0].digits == 1:  # A few round numbers among small ones look like that by chance.
        written.reverse()
    last_digit = written[0].width(ties.points).max() if written else 0
    uneven = []
    for grid in filter(None, chain(written, other_grids(ties.points, last_digit))):
        heaping = find_heaping(ties, grid)
        if heaping.explains(ties) if heaping else ties.fit(grid):
            return Precision(grid, heaping)
        # A grid that is neither decimal nor well filled may rest on one value, such as an imputed mean.
        if grid.step == float(f"{grid.step:.2g}") or np.median(np.diff(grid.index(ties.points))) < 3:
            uneven.append(Precision(grid, heaping if heaping and heaping.on_multiples else None, uneven=True))
    # No grid explains the ties, so the values keep the one with the widest cells.
    widths = [np.ptp(each.cell(ties.points), axis=0).mean() for each in uneven]
    return uneven[np.argmax(widths)] if uneven else Precision(uneven=True)
