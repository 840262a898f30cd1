"""Statistics of multivariate normality."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from gofkit.assessment.table import bhep
from gofkit.assessment.table.findings import RejectedTable
from gofkit.assessment.table.rows import TableResiduals, distance_sum, pair_sum
from gofkit.core.protocols import Statistic


def energy(rows: TableResiduals) -> np.ndarray:
    """Székely and Rizzo's, with the covariance's divisor n - 1."""
    n, d = rows.n, rows.dimension
    if n > bhep.MOST_ROWS:
        raise ValueError(f"the energy test compares all pairs of rows, and is limited to {bhep.MOST_ROWS:,}")
    shrink = (n - 1) / n
    length = np.sqrt(2) * np.exp(special.gammaln((d + 1) / 2) - special.gammaln(d / 2))
    to_normal = length * special.hyp1f1(-0.5, d / 2, -shrink * rows.squares / 2).sum(axis=1)
    y: np.ndarray = rows.y.astype(rows.dtype)
    pairs = distance_sum(lambda tile: np.sqrt(np.abs(tile, out=tile), out=tile), y, shrink)
    return 2 * to_normal - n * np.sqrt(2) * length - pairs / n


def mardia_skewness(rows: TableResiduals) -> np.ndarray:
    """b1: the sum of the squared third moments, or over pairs of rows where that is less work."""
    y: np.ndarray = rows.y.astype(rows.dtype, copy=False)
    if rows.dimension**2 > rows.n:
        pairs = pair_sum(lambda tile: tile * tile * tile, y, y)
        return (pairs + (rows.squares**3).sum(axis=1)) / rows.n**2
    total = np.zeros(len(y))
    for j in range(rows.dimension):  # The moments whose first column is j, and whose others are j or later.
        squares = ((y[:, j:] * y[:, [j]]) @ y[:, j:].mT) ** 2
        total += 3 * squares[:, 1:].sum(axis=(1, 2)) + squares[:, 0, 0]
    return total / rows.n**2


def mardia_kurtosis(rows: TableResiduals) -> np.ndarray:
    return (rows.squares**2).mean(axis=1)


def largest_radius(rows: TableResiduals) -> np.ndarray:
    return rows.squares.max(axis=1) / (rows.n - 1)


def mardia_skewness_pvalue(b1: float, rows: TableResiduals) -> float:
    """As R's psych has it, which divides the covariance by n - 1."""
    n, d = rows.n, rows.dimension
    return special.chdtrc(d * (d + 1) * (d + 2) / 6, n * b1 * (1 - 1 / n) ** 3 / 6)


def mardia_kurtosis_pvalue(b2: float, rows: TableResiduals) -> float:
    n, expected = rows.n, rows.dimension * (rows.dimension + 2)
    return 2 * special.ndtr(-abs(b2 * (1 - 1 / n) ** 2 - expected) / np.sqrt(8 * expected / n))


def _bhep(name: str, bandwidth: Callable[[TableResiduals], float], **more: Any) -> Statistic:
    return Statistic(
        name,
        lambda rows: bhep.varying_part(rows, bandwidth(rows)),
        explain=RejectedTable.crowding,
        report=lambda part, rows: part + bhep.constant_part(rows, bandwidth(rows)),
        **more,
    )


STATISTICS = [
    _bhep(
        "henze_zirkler",
        bhep.henze_zirkler_bandwidth,
        textbook=bhep.henze_zirkler_pvalue,
        weight=2,
        title="Henze-Zirkler",
    ),
    _bhep("bhep", bhep.second_bandwidth, title="BHEP"),
    Statistic(
        "mardia_skewness",
        mardia_skewness,
        weight=2,
        explain=RejectedTable.skew,
        textbook=mardia_skewness_pvalue,
        title="Mardia's skewness",
    ),
    Statistic(
        "mardia_kurtosis",
        mardia_kurtosis,
        two_sided=True,
        weight=2,
        explain=RejectedTable.tails,
        textbook=mardia_kurtosis_pvalue,
        title="Mardia's kurtosis",
    ),
    Statistic("radii", largest_radius, explain=RejectedTable.far_rows),
    Statistic("energy", energy, explain=RejectedTable.crowding),
]
BATTERY = ["henze_zirkler", "bhep", "mardia_skewness", "mardia_kurtosis", "radii"]
