"""Angles. The circle is cut open opposite their mean direction, so that no result depends on where 0 is."""

from dataclasses import replace
from typing import Any

import numpy as np

from gofkit.models.fitting.likelihood import Limits
from gofkit.options import option
from gofkit.samples import Variable


def cut_open(sample: Variable, known: dict[str, float]) -> tuple[Variable, Limits]:
    """The angles, each moved by whole turns to within half a turn of their centre, and that stretch."""
    scale, x = known["scale"], sample.values
    turn = 2 * np.pi * scale
    if np.ptp(x) > 1.01 * turn:  # Rounding may add a little.
        raise ValueError(
            f"{sample.subject} spans {np.ptp(x):.4g}, more than a full circle of {turn:.4g}: give angles in "
            f"radians, or the size of a radian as the scale, such as {option('known', {'scale': 57.29578})} "
            "for degrees"
        )
    centre = scale * np.angle(np.average(np.exp(1j * x / scale), weights=sample.counts))
    centre = known.get("loc", centre + turn * np.rint(((x[0] + x[-1]) / 2 - centre) / turn))

    def turned(angles: Any) -> Any:
        return angles - turn * np.floor((angles - centre) / turn + 0.5)

    order = turned(x).argsort(kind="stable")
    values, counts = turned(x)[order], None
    if sample.counts is not None:  # 0 and a full turn are now one value.
        values, index = np.unique(values, return_inverse=True)
        counts = np.bincount(index, sample.counts[order]).astype(np.int64)
    in_order = None if sample.in_order is None else turned(sample.in_order)
    limits = centre - turn / 2, centre + turn / 2
    return replace(sample, values=values, counts=counts, in_order=in_order), limits
