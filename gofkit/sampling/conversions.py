"""Values that were rounded, converted and rounded again: whole °F as whole °C, marks out of 80 as per cent.

Each new cell then collects a whole number of the old ones, so some cells are wider than others, or empty, in
a pattern that the old grid fixes. We try the usual conversions, and those that the counts' rhythm suggests.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from gofkit.sampling.grids import Grid
from gofkit.sampling.ties import Ties

FACTORS = {  # Each is tried both ways, and for any decimal place.
    "inches to centimetres": 2.54,
    "feet to metres": 0.3048,
    "miles to kilometres": 1.609344,
    "knots to miles per hour": 1.150779,
    "knots to kilometres per hour": 1.852,
    "knots to metres per second": 0.514444,
    "miles per hour to metres per second": 0.44704,
    "metres per second to kilometres per hour": 3.6,
    "pounds to kilograms": 0.453592,
    "ounces to grams": 28.3495,
}
TO_CELSIUS, TO_FAHRENHEIT = (5 / 9, -160 / 9), (9 / 5, 32)  # factor and offset
WEATHER = (-40, 50)  # In °C. Whole °F are by far the likeliest source of uneven cells in this range.
TOTALS = np.arange(40, 300)  # that a percentage may be out of
#: The earlier step, in steps. A finer one leaves the cells nearly even, and a coarser one is a grid itself.
FINEST, COARSEST = 0.3, 2.6
# What each kind of guess must gain in log-likelihood: more, the more there are of it. Together they are taken
# up for under 1% of plainly rounded samples. The last is high, since real digits have rhythms of their own.
WEATHER_GAIN, USUAL_GAIN, PERCENT_GAIN, ANY_GAIN = 3.5, 6.5, 8.5, 16
FAULT_GAIN = 7  # The same for a rival account: that one cell, anywhere, has too few values or too many.
RHYTHM = 8  # Of a periodogram whose noise is 1. A weaker line can't lead to `ANY_GAIN`.
FEWEST_CELLS = 8  # Fewer have no room for a pattern.
MOST_CELLS = 1_000  # Finer ones would show their widths only in samples of millions.
EMPTY = 0.01  # The least width of a cell. Software differs on where an exact half goes, so it is not 0.
PHASES = 64  # origins for each step; about one for each cell of a coarse sample

TRANSFORMED = [
    Grid(step, transform=name)
    for name in ("logarithms", "base-10 logarithms", "base-2 logarithms", "square roots")
    for step in (1.0, 0.1)
]


def rounded_twice(ties: Ties, grid: Grid) -> Grid | None:
    """The grid with the `earlier` one that explains its uneven counts, if any does."""
    centre, spread = ties.centre_and_spread
    low, high = np.clip([centre - 3 * spread, centre + 3 * spread], *ties.points[[0, -1]])
    first, last = grid.index(np.array([low, high]))
    decimal = grid.even and not grid.origin and np.log10(grid.step).round(9).is_integer()
    if not decimal or not FEWEST_CELLS < last - first < MOST_CELLS:
        return None
    cells = np.arange(first + 1, last)  # less the outermost, which the law may fill only in part
    counts = np.histogram(grid.index(ties.points), np.r_[cells, last] - 0.5, weights=ties.counts)[0]
    smooth = _smoothed(counts, spread / grid.step)

    def widths(earlier: Grid) -> np.ndarray:
        """Of the cells, in steps; a row for each guess, if the grid's step and origin are columns."""
        with np.errstate(all="ignore"):
            start, end = replace(grid, earlier=earlier).cell(cells * grid.step)
            return np.nan_to_num((end - start) / grid.step, posinf=0).clip(EMPTY)

    def gain(each: np.ndarray) -> np.ndarray:
        """Of these widths, in log-likelihood."""
        return np.log(each) @ counts - (each - 1) @ smooth

    usual = _usual(grid.step, low, high)
    steps, origins, needed = np.hstack([usual, _by_rhythm(counts, smooth, grid.step)])
    best = np.argmax(gain(widths(Grid(steps[:, None], origins[:, None]))) - needed)
    earlier, enough = Grid(steps[best], origins[best]), needed[best]
    if grid.step < 1:  # Nobody keeps a logarithm as a whole number.
        guesses = [(earlier, enough), *((each, USUAL_GAIN) for each in TRANSFORMED)]
        earlier, enough = max(guesses, key=lambda guess: gain(widths(guess[0])) - guess[1])
    chosen = widths(earlier)
    # Among counts that stay rough for another reason, some pattern gains far more by chance.
    roughness = max(1, 2 * special.kl_div(counts, smooth * chosen).mean())
    rival = max(0, _gain_of_one_fault(counts, smooth) - FAULT_GAIN)
    # Cells that are empty as foretold need no smooth curve to prove it. The two likeliest may be a gap.
    foretold = np.sort(smooth[chosen == EMPTY])[:-2].sum()
    if gain(chosen) < enough * roughness**2 + rival and foretold < 2 * enough:
        return None
    with np.errstate(all="ignore"):
        reachable = np.abs(earlier.snap(ties.points) - ties.points) <= 0.5001 * grid.step
    return replace(grid, earlier=earlier) if reachable.all() else None


def _gain_of_one_fault(counts: np.ndarray, smooth: np.ndarray) -> float:
    """A gap or heap of one cell or two is a departure, and a rival to any pattern."""
    pairs = counts[1:] + counts[:-1], smooth[1:] + smooth[:-1]
    # The smooth curve has bent toward the fault, which hides about a quarter of its gain.
    return max(special.kl_div(counts, smooth).max(), special.kl_div(*pairs).max()) / 0.75


def _smoothed(counts: np.ndarray, sd: float) -> np.ndarray:
    """A parabola in the logarithm, bent toward the counts by a kernel. A kernel alone flattens a peak."""
    cells, bandwidth = np.arange(len(counts)), max(2, sd / 3)
    kernel = np.exp(-((np.arange(1 - len(counts), len(counts)) / bandwidth) ** 2) / 2)
    smooth = np.exp(np.polyval(np.polyfit(cells, np.log(counts + 0.5), 2, w=np.sqrt(counts + 0.5)), cells))
    for _ in range(3):
        smooth *= np.convolve(counts, kernel, "valid") / np.convolve(smooth, kernel, "valid")
        smooth = smooth.clip(1e-9)
    return smooth


def _usual(step: float, low: float, high: float) -> np.ndarray:
    """Rows of earlier steps, their origins, and the gains that they need."""
    units = [(factor**way, 0.0) for factor in FACTORS.values() for way in (1, -1)] + [TO_FAHRENHEIT]
    guesses = [(factor, offset, USUAL_GAIN) for factor, offset in units]
    like_weather = step == 1 and WEATHER[0] <= low and high <= WEATHER[1]
    guesses.append((*TO_CELSIUS, WEATHER_GAIN if like_weather else USUAL_GAIN))
    table = np.array(guesses).T
    table[0] *= 10 ** np.floor(np.log10(COARSEST * step / table[0]))  # the decimal place that would show
    like_shares = step in (1, 0.01) and low >= 0 and high <= 100 * step
    percentages = np.broadcast_arrays(100 * step / (TOTALS if like_shares else TOTALS[:0]), 0, PERCENT_GAIN)
    return np.hstack([table[:, table[0] > FINEST * step], percentages])


def _by_rhythm(counts: np.ndarray, smooth: np.ndarray, step: float) -> np.ndarray:
    """The same rows. With r earlier cells to a cell, the widths' frequency is r's fractional part."""
    length = 16 * len(counts)  # Padding places a line to a fraction of its width.
    power = np.abs(np.fft.rfft(counts - smooth, length)) ** 2 / smooth.sum()
    peaks = np.flatnonzero((power > RHYTHM) & (power >= np.roll(power, 1)) & (power >= np.roll(power, -1)))
    lines = peaks[np.argsort(-power[peaks])[:2]]  # The strongest may be an overtone.
    frequencies = (lines[:, None] + np.arange(-2, 3)).ravel() / length
    ratios = np.r_[frequencies, 1 - frequencies, 1 + frequencies, 2 - frequencies, 2 + frequencies]
    steps = np.repeat(step / ratios[ratios > 1 / COARSEST], PHASES)
    return np.array(
        np.broadcast_arrays(steps, steps * np.resize(np.arange(PHASES) / PHASES, len(steps)), ANY_GAIN)
    )
