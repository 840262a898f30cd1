"""Coordinates in which a likelihood is easy to maximise: of order one, whatever the data's units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from gofkit.core.observations import Observations
from gofkit.models.distribution import Params
from gofkit.models.family import Family
from gofkit.models.likelihood import quartiles

# Expected numbers of values beyond an anchor: the fewest in any fit, and at the start of an optimisation.
FEWEST_BEYOND, FEWEST_AT_START = 1e-7, 0.2


@dataclass
class Coordinates:
    origin: np.ndarray  # (samples, coordinates): where the optimisation starts
    params: Callable[[np.ndarray, np.ndarray], Params]  # at `theta`, those of the samples `rows`, as columns
    reach: Any = np.inf  # the bound on each coordinate's size

    def moved(self, moves: np.ndarray) -> Params:
        """One sample's parameters after each of these moves from its origin."""
        return self.params(np.clip(self.origin + moves, -self.reach, self.reach), np.zeros(len(moves), int))


class Anchors(Coordinates):
    """A family's shapes, and in place of `loc` and `scale` the log odds of its cdf at two sample values.

    These two anchors keep the distribution over the data while a shape changes, which straightens the ridges
    that lead to a limiting distribution. They are the quartiles, except where an end of the support moves
    with the parameters. There the anchor is the outermost value, so that no step can leave a value outside.
    """

    def __init__(
        self, family: Family, free: list[str], start: Params, y: Observations, bound: float, seen: Any
    ) -> None:
        """`bound` is on the size of the shapes' coordinates. `seen` is the share that truncation leaves."""
        free_shapes = [name for name in free if name in family.shapes]
        count, n = len(free) - len(free_shapes), y.weights.sum()  # of anchors, and of values
        self.n = n / seen  #: Before truncation. Times a tail's probability, it is the tail's expected count.

        def ends(params: Params) -> np.ndarray:
            support = family.support(*family.shape_values(params))
            return np.hstack([params["loc"] + params.get("scale", 1) * end for end in support])

        nudged = start | {name: 0.999 * start[name] for name in free}
        moving = np.isfinite(ends(start)) & ((ends(start) != ends(nudged)) | ("loc" in free))
        outermost, cells = y.values[:, [0, -1]], y.intervals  # The support must reach into every interval.
        needed = np.column_stack([cells.high.min(axis=1), cells.low.max(axis=1)]) if cells else outermost
        anchors = np.where(moving, needed, quartiles(y))
        anchors = np.where(np.diff(anchors) > 0, anchors, outermost)
        # A lone anchor is at the moving end, or else the further from `loc`, which shows the scale best.
        further = np.abs(anchors - start["loc"]).argmax(axis=1)
        lone = np.where(moving.sum(axis=1) == 1, moving.argmax(axis=1), further)[:, None]
        which = lone if count == 1 else np.arange(count)[None]
        self.anchors = anchors = np.take_along_axis(anchors, which, 1)
        sides = np.take_along_axis(moving * [-1, 1], which, 1)
        #: For each coordinate, -1 if it is an anchor at a moving start, 1 at a moving end, and else 0.
        self.sides = np.pad(sides, ((0, 0), (len(free_shapes), 0)))
        #: Whether the support has a moving end that no anchor keeps off the outermost value.
        self.loose_end = moving.sum(axis=1) > count

        def params_of(theta: np.ndarray, rows: np.ndarray) -> Params:
            params = params_at(start, rows)
            for j, name in enumerate(free_shapes):
                params[name] = constrain(theta[:, [j]], *family.domain(name))
            if not count:
                return params
            x, log_odds, shapes = anchors[rows], theta[:, -count:], family.shape_values(params)
            if family.quick_ppf:
                z = family.ppf(special.expit(log_odds), *shapes)
                if family.isf and (log_odds > 12).any():  # There, 1 - u has too few digits.
                    z = np.where(log_odds > 12, family.isf(special.expit(-log_odds), *shapes), z)
            else:  # Any map onto the support has to do.
                z = constrain(log_odds, *family.support(*shapes))
            if "scale" in free:
                scale = np.diff(x) / np.diff(z) if "loc" in free else (x - params["loc"]) / z
                params["scale"] = np.where((scale > 0) & (scale < np.inf), scale, np.nan)
            if "loc" in free:
                params["loc"] = x[:, :1] - params["scale"] * z[:, :1]
            return params

        z, shapes = (anchors - start["loc"]) / start.get("scale", 1), family.shape_values(start)
        if family.quick_ppf and count:
            z = np.clip(z, *family.support(*shapes))
            log_odds = np.log(family.cdf(z, *shapes)) - np.log(family.sf(z, *shapes))
        else:
            log_odds = unconstrain(z, *family.support(*shapes))
        furthest = np.log(self.n / FEWEST_AT_START)
        log_odds = np.where(sides * log_odds > furthest, sides * furthest, log_odds)
        sizes = [min(bound, np.log(family.ceilings.get(name, np.inf))) for name in free_shapes]
        reach = np.r_[sizes, [np.log(n / FEWEST_BEYOND)] * count]
        origin = [unconstrain(start[name], *family.domain(name)) for name in free_shapes]
        super().__init__(np.hstack([*origin, log_odds]).clip(-reach, reach), params_of, reach)


def constrain(t: Any, start: Any, end: Any) -> np.ndarray:
    """An increasing map from the real line onto the interval from `start` to `end`."""
    bounded = np.where(np.isinf(end), start + np.exp(t), start + (end - start) * special.expit(t))
    return np.where(np.isinf(start), np.where(np.isinf(end), np.sinh(t), end - np.exp(-t)), bounded)


def unconstrain(z: Any, start: Any, end: Any) -> np.ndarray:
    """The inverse of `constrain`; infinite at the ends and beyond."""
    above, below = np.log(np.maximum(z - start, 0)), np.log(np.maximum(end - z, 0))
    bounded = np.where(np.isinf(end), above, above - below)
    return np.where(np.isinf(start), np.where(np.isinf(end), np.arcsinh(z), -below), bounded)


def params_at(params: Params, rows: Any) -> Params:
    """These rows, as columns. A plain number is a column of one row."""
    return {name: np.asarray(column).reshape(-1, 1)[rows] for name, column in params.items()}
