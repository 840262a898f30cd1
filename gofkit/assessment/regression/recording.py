"""How a regression's response came to be: its rounding, its groups, and whether its rows were sorted."""

from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.regression.families import Gamma
from gofkit.assessment.regression.model import RegressionFit
from gofkit.assessment.regression.reading import Study
from gofkit.core.observations import Observations
from gofkit.core.seeds import stream
from gofkit.sampling.copies import without_noise
from gofkit.sampling.grids import Grid
from gofkit.sampling.recording import Exact, Precision, Resolution, find_precision

WHOLE_NUMBERS = Grid(1.0)
MOSTLY_DISTINCT = 0.9  # Where more rows repeat, the predictors have few values, and ties are to be expected.
FINE = 1e-3  # A step below this share of the errors' SD shows in no statistic.
#: Rows that the model would often put out of order, but never are, were sorted. Chance does that once in 50.
EXPECTED_REVERSALS = 4


def as_recorded(study: Study, resolution: Resolution, seed: int) -> tuple[Observations, Grid | Exact, str]:
    """The response as a batch of one, the recording to replay in simulations, and that in words."""
    family = study.model.family
    if family.discrete:
        return *replayable(study.y, Precision(WHOLE_NUMBERS), seed), ""
    precision = find_precision(np.sort(study.y), resolution)
    fit = study.model.fit(Observations(study.y[None]))
    if precision.blur:  # Rows that were entered twice are no rounding.
        once = np.unique(study.y + 1j * without_noise(fit.mean[0]))
        if len(once) > MOSTLY_DISTINCT * len(study.y) or len(np.unique(once.imag)) > MOSTLY_DISTINCT * len(
            once
        ):
            precision = find_precision(once.real, resolution)
    least_sd = np.sqrt(fit.variance.min())
    matters = precision.blur or (precision.grid and precision.grid.width(study.y).max() > FINE * least_sd)
    y, recording = replayable(study.y, precision if matters else Precision(), seed)
    if isinstance(family, Gamma) and not y.intervals:
        y = Observations(np.abs(y.values))  # Random digits can take a small value past 0.
        if not y.values.all():
            raise ValueError(
                f"a gamma model needs positive values, but {study.response} is 0 "
                f"in row {study.rows[study.y.argmin()]}"
            )
    return y, recording, str(precision)


def replayable(values: np.ndarray, precision: Precision, seed: int) -> tuple[Observations, Grid | Exact]:
    """A grid is replayed in the simulations. Other ties are broken in the data, with random digits."""
    if precision.blur:
        return Observations(precision.unround(values, stream(seed, "digits"))[None]), Exact()
    recording = precision.grid or Exact()
    return recording.record(Observations(values[None])), recording


def group_labels(study: Study, groups: Any, frame: Any) -> np.ndarray | None:
    """Each row's group. `groups` names a column of the formula's frame, or holds labels."""
    if groups is None:
        return None
    if isinstance(groups, str):
        if groups not in getattr(frame, "columns", ()):
            raise ValueError(f"the model's data have no column {groups!r}: give groups a label for each row")
        groups = frame[groups]
    if np.ndim(groups) != 1:
        raise ValueError("groups must be a column's name, or one label for each row")
    labels = pd.Series(groups)
    if (
        isinstance(groups, pd.Series)
        and study.labelled
        and labels.index.is_unique
        and study.rows.isin(labels.index).all()
    ):
        labels = labels.loc[study.rows]
    elif len(labels) == study.n_given:
        labels = labels.iloc[study.positions]
    elif len(labels) != len(study.rows):
        raise ValueError(f"groups has {len(labels):,} labels for {len(study.rows):,} rows")
    codes = pd.factorize(labels)[0]
    if (codes < 0).any():
        raise ValueError(f"groups has no label in row {study.rows[codes.argmin()]}")
    return labels.to_numpy() if 1 < codes.max() + 1 < len(codes) else None  # Other labels say nothing.


def order_is_telling(study: Study, fit: RegressionFit, groups: np.ndarray | None, seed: int) -> bool:
    """False for a tally, and for rows sorted by the response, as a whole or within each group or level."""
    if (np.diff(study.positions) == 0).any():
        return False
    numeric = [np.diff(each.values) for each in study.predictors if not each.levels]
    if any((moves > 0).all() or (moves < 0).all() for moves in numeric):  # The order is a predictor's.
        return True
    # Counts tie, so it takes ties to tell a sorted response from one that only rises with a sorted predictor.
    keys = [each.values for each in study.predictors if len(np.unique(each.values)) <= len(study.y) / 3]
    keys += [] if groups is None else [groups]
    simulated = fit.simulate(stream(seed, "order"), (5, len(study.y)))
    for within in (
        np.ones(len(study.y) - 1, dtype=bool),
        np.all([np.diff(key) == 0 for key in keys], axis=0),
    ):
        for sign in (1, -1):
            seen = (within & (sign * np.diff(study.y) < 0)).any()
            if (
                not seen
                and (within & (sign * np.diff(simulated) < 0)).sum(axis=1).mean() > EXPECTED_REVERSALS
            ):
                return False
    return True
