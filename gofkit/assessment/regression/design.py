"""A design matrix, in coordinates that make every refit well conditioned."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

ALIASED = 1e-11  # A column that earlier ones give to this many digits adds nothing. A year's cube is at 1e-8.


@dataclass(frozen=True, eq=False)
class Design:
    basis: np.ndarray  # (rows, rank): spans the columns, and is orthonormal under `weights`
    weights: Any
    triangle: np.ndarray  # basis @ triangle gives the columns that are `kept`
    kept: np.ndarray  # False for a column that is a combination of earlier ones

    @classmethod
    def of(cls, columns: np.ndarray, weights: Any = 1.0) -> "Design":
        root = np.sqrt(np.reshape(weights, (-1, 1)))
        basis, triangle = linalg.qr(columns * root, mode="economic", overwrite_a=True)
        kept = _independent(triangle)
        if not kept.all():
            basis, triangle = linalg.qr(columns[:, kept] * root, mode="economic", overwrite_a=True)
        basis /= root
        return cls(basis, weights, triangle, kept)

    @property
    def spare(self) -> int:
        """The residuals' degrees of freedom."""
        return self.basis.shape[0] - self.basis.shape[1]

    @cached_property
    def leverage(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.basis, self.basis) * self.weights

    def project(self, y: np.ndarray) -> np.ndarray:
        """The least-squares coordinates of each row of y."""
        return (y * self.weights) @ self.basis

    def spans(self, x: np.ndarray) -> bool:
        return bool(np.ptp(x - self.basis @ self.project(x)) < 1e-6 * (np.ptp(x) or 1))

    def coefficients(self, coordinates: np.ndarray) -> np.ndarray:
        """For each row of coordinates, a coefficient for each column: NaN if it is aliased."""
        coefficients = np.full((len(coordinates), len(self.kept)), np.nan)
        coefficients[:, self.kept] = linalg.solve_triangular(
            self.triangle, coordinates.T, check_finite=False
        ).T
        return coefficients

    def information(self, weights: np.ndarray) -> np.ndarray:
        """A matrix for each row of working weights, with a ridge that keeps a separated fit solvable."""
        matrices = np.stack([(self.basis.T * row) @ self.basis for row in weights])
        ridge = 1e-14 * np.trace(matrices, axis1=1, axis2=2) + 1e-300
        return matrices + ridge[:, None, None] * np.eye(self.basis.shape[1])


def _independent(columns: np.ndarray) -> np.ndarray:
    """Gram-Schmidt from left to right, so that the later of two aliased columns goes, as in R."""
    found = np.empty((len(columns), 0))
    kept = np.zeros(columns.shape[1], dtype=bool)
    for j, column in enumerate(columns.T):
        rest = column - found @ (column @ found)
        rest -= found @ (rest @ found)  # a second pass mends the first one's rounding
        if (length := linalg.norm(rest)) > ALIASED * linalg.norm(column):
            kept[j], found = True, np.column_stack([found, rest / length])
    return kept
