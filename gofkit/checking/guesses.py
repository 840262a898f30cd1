"""Columns of numbers that are no sample: those that say which row is which, and a tally's frequencies."""

import re

import numpy as np
import pandas as pd

from gofkit.samples import MIN_VALUES

COUNTER = "a row counter"
FEWEST_ROWS = 4  # Fewer are in some order by chance.
COUNTING = 0.7  # The least share of steps of 1 in a counter that starts again. Quarters have 3 in 4.
YEARS = (1500, 2200)
# The root of a count varies with an SD of 1/2, so this is 4 SD.
CLEAR_CHANGE = 2
# The most that a sample of counts may be refused as a tally. Less would miss most tallies of five rows.
TALLY_LEVEL = 0.02
SHUFFLES, SHUFFLED_ROWS = 999, 100

_NUMBERING = {"id", "index", "row", "no", "nr", "obs", "serial"}
_CALENDAR = {"date", "timestamp", "datetime", "year", "yr", "quarter", "month", "week", "day"}
_FREQUENCIES = {"freq", "frequency", "frequencies", "tally"}


def row_label(column: pd.Series) -> str | None:
    """What kind of label this column of numbers is, if it is one."""
    x, words = column.dropna().to_numpy(float), _words(column)
    steps = np.diff(x)
    if len(x) < FEWEST_ROWS or not np.isfinite(x).all():
        return COUNTER if set(steps) == {1} else None
    in_order = (steps >= 0).all() or (steps <= 0).all()
    counts = _counts_rows(steps)
    years = words & {"year", "yr"} and YEARS[0] <= x.min() and x.max() <= YEARS[1]
    if years or _are_dates(x) or (words & _CALENDAR and (counts or _follows_calendar(steps, words))):
        return "a date"
    named_so = words & _NUMBERING and "of" not in words  # not "no of eggs"
    return COUNTER if counts or (named_so and in_order and (x % 1 == 0).all()) else None


def is_tally(values: pd.Series, often: pd.Series) -> bool:
    """Whether this `may_be_tally` and, unless its name settles it, is too smooth for a sample of counts."""
    if not may_be_tally(values, often):
        return False
    if _words(often) & _FREQUENCIES or len(often) < MIN_VALUES:  # so few could not be assessed as a sample
        return True
    counts = often.to_numpy(float)[values.to_numpy().argsort()][:: 1 + len(often) // SHUFFLED_ROWS]
    # A permutation test: a sample is as smooth in any order. Past a tally's last value, the count is 0.
    orders = np.vstack([counts, np.random.default_rng(0).permuted(np.tile(counts, (SHUFFLES, 1)), axis=1)])
    roots = np.sqrt(np.pad(orders, ((0, 0), (0, 1))) + 3 / 8)  # Anscombe's transform evens out the noise
    roughness = (np.diff(roots, 2) ** 2).sum(axis=1)
    return bool(np.mean(roughness <= roughness[0]) <= TALLY_LEVEL)


def may_be_tally(values: pd.Series, often: pd.Series) -> bool:
    """Whether each value is listed once, in order, beside what could be how often it was seen."""
    counts = often.to_numpy(float)
    if len(counts) < FEWEST_ROWS or not ((counts >= 0) & (counts % 1 == 0)).all() or not values.is_unique:
        return False
    if _words(often) & _FREQUENCIES:
        return True
    in_order = values.is_monotonic_increasing or values.is_monotonic_decreasing
    if not in_order or _words(values) & (_NUMBERING | _CALENDAR):
        return False
    # Frequencies rise to one peak and fall away, but for noise. A sample of counts does not.
    roots, peak = np.sqrt(counts), counts.argmax()
    dip = max((np.maximum.accumulate(side) - side).max() for side in (roots[: peak + 1], roots[peak:][::-1]))
    rise = roots[peak] - min(roots[0], roots[-1])
    if rise < CLEAR_CHANGE or dip > CLEAR_CHANGE:
        return False
    # A short tally has hardly a dip. A long one has noise, but its neighbours agree, by 3 standard errors.
    centred = roots - roots.mean()
    return bool(dip <= rise / 5 or centred[1:] @ centred[:-1] / (centred @ centred) > 3 / np.sqrt(len(roots)))


def _words(column: pd.Series) -> set[str]:
    """Of its name: "SampleID" has sample and id. A unit, as in "yield (kg/day)", does not count."""
    name = re.split(r"[(\[/]|[ _]per[ _]", str(column.name))[0]
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def _counts_rows(steps: np.ndarray) -> bool:
    """Equal steps, perhaps with each number held for as many rows; or 1, 2, 3 that starts again."""
    moves = np.flatnonzero(steps)
    if len(moves) < FEWEST_ROWS - 1:
        return False
    even = np.allclose(steps[moves], steps[moves[0]], rtol=1e-6, atol=0) and np.ptp(np.diff(moves)) == 0
    return bool(even or (np.mean(steps == 1) >= COUNTING and (steps < 0).any() and len(steps) >= 11))


def _follows_calendar(steps: np.ndarray, words: set[str]) -> bool:
    """Dates run one way. A month or a day moves on by one, or starts again; a sorted duration does not."""
    if words & {"date", "timestamp", "datetime"}:
        return bool((steps >= 0).all() or (steps <= 0).all())
    moves = steps[steps != 0]
    return bool(np.mean(moves == 1) >= COUNTING)


def _are_dates(x: np.ndarray) -> bool:
    """Written as 20240131."""
    year, month, day = x // 10_000, x // 100 % 100, x % 100
    valid = (YEARS[0] <= year) & (year <= YEARS[1]) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool((valid & (x % 1 == 0)).all())
