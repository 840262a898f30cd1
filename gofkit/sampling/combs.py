"""Values that gather at even steps and lie on no grid: mixed units, or residuals of a rounded response."""

from typing import Literal

import numpy as np

from gofkit.sampling.grids import Grid
from gofkit.sampling.ties import Ties

LINE = 13  # Of a periodogram whose noise is 1; one of its few hundred frequencies passes as rarely.
KNOWN_LINE = 3.5  # The same for a frequency that is known beforehand. Noise passes it once in 30 samples.
FLANKS = (0.55, 0.68), (1.32, 1.45)  # Of a line's frequency: between it and its half, or its overtone.
WIDEST = 1.2  # In SDs. A longer spacing leaves too few teeth to tell a comb from a few groups.
BINS = 4096  # They resolve spacings down to 1/100 SD.
MOST_POINTS = 100_000  # More distinct values add nothing to a periodogram but its cost.

#: A ripple in the density is no comb, so the fewer ties speak of rounding, the more we ask of the teeth: any
#: will do, or they must be pointed enough to have overtones, or stand apart with little between them.
Teeth = Literal["any", "pointed", "apart"]


def comb_spacing(ties: Ties, step: float, teeth: Teeth) -> float | None:
    """The longest spacing at which values gather all over the sample, beyond their `step` (0 for none).

    A comb shows as a narrow line in the periodogram, where an edge, a gap or a lone heap raises all
    frequencies alike.
    """
    spread = ties.centre_and_spread[1]
    if not spread:
        return None
    power, n, width = _periodogram(ties, step)
    span = BINS * width
    lowest, highest = round(span / (WIDEST * spread)), int(span / max(1.9 * step, 3 * width))
    cycles = _lowest_line(power, n, lowest, highest, teeth)
    return float(span / cycles) if cycles else None


def _some(ties: Ties) -> tuple[np.ndarray, np.ndarray]:
    """At most `MOST_POINTS` of the distinct values, and their counts."""
    every = 1 + len(ties.points) // MOST_POINTS
    return ties.points[::every], ties.counts[::every]


def _periodogram(ties: Ties, step: float) -> tuple[np.ndarray, float, float]:
    """Of the values' histogram, by cycles in its span, with noise of 1; the values in it; its bins' width."""
    (centre, spread), (points, often) = ties.centre_and_spread, _some(ties)
    width = spread * 16 / BINS  # 8 SD on each side
    if step:  # Bins that don't fit the grid would beat against it.
        width = step * round(width / step) if step < width else step / round(step / width)
    places = np.floor((points - centre + min(step, width) / 2) / width) + BINS // 2
    inside = (places >= 0) & (places < BINS)
    counts = np.bincount(places[inside].astype(int), often[inside], BINS)
    return np.abs(np.fft.rfft(counts)) ** 2 / counts.sum(), counts.sum(), width


def _lowest_line(power: np.ndarray, n: float, lowest: int, highest: int, teeth: Teeth) -> int | None:
    for k in lowest + np.flatnonzero(power[lowest : highest + 1] > LINE):
        beside = max(power[int(low * k) : int(high * k) + 1].max() for low, high in FLANKS)
        if power[k] < max(power[k - 1], power[k + 1], 5 * (beside - 4)):
            continue
        overtones = [power[j * k - j : j * k + j].max() for j in (2, 3) if j * k <= highest]
        # A sine wave in the density has no overtones, and gives at most a quarter of n.
        apart, pointed = power[k] > 0.3 * n + LINE, max(overtones, default=0) > max(LINE, power[k] / 5)
        if teeth == "any" or apart or (teeth == "pointed" and pointed):
            return int(k)
    return None


def response_step(ties: Ties, step: float) -> float | None:
    """If these are residuals, the decimal step of the response that they still show, beyond their own `step`.

    Taking off a continuous fit smears the response's grid into a mere ripple. It gives itself away by its
    round spacing, in values whose mean is 0 far more exactly than chance would make it.
    """
    mean = np.average(ties.points, weights=ties.counts)
    if abs(mean) > ties.centre_and_spread[1] / np.sqrt(ties.n) / 100:
        return None
    sd = np.sqrt(np.average(ties.points**2, weights=ties.counts))
    if abs(sd - 1) < 0.6 / ties.n + 1e-6:  # Standardised values have lost their round numbers.
        return None
    points, counts = _some(ties)
    decimal = 10 ** np.floor(np.log10(2 * sd))  # A coarser step would leave only two teeth.
    for spacing in (5 * decimal, decimal, decimal / 2, decimal / 10):
        if max(2.5 * step, sd / 30) < spacing <= 2 * sd:
            waves = np.exp(2j * np.pi * np.outer([1, 0.7, 1.3], points / spacing))
            line, *beside = np.abs(waves @ counts) ** 2 / counts.sum()
            if line > KNOWN_LINE + 2 * min(beside):
                return float(spacing)
    return None


def sharpened(ties: Ties, spacing: float) -> float:
    """A spacing from the periodogram, to a tenth of its error."""
    cycles = 16 * ties.centre_and_spread[1] / spacing  # in the periodogram's span
    trials = spacing * cycles / (cycles + np.linspace(-1, 1, 21))
    return float(max(trials, key=lambda trial: as_heaps(ties, trial)[1]))


def as_heaps(ties: Ties, spacing: float) -> tuple[Grid, float]:
    """Even steps, and the share of the values that would make such a comb if they were put on them."""
    points, counts = _some(ties)
    wave = np.average(np.exp(2j * np.pi * points / spacing), weights=counts)
    return Grid(spacing, float(spacing * np.angle(wave) / (2 * np.pi))), float(abs(wave))
