"""What the assessment of a regression returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from gofkit.assessment.regression.bands import Bands, simulate_bands
from gofkit.assessment.regression.trial import Trial
from gofkit.assessment.result import Assessment
from gofkit.views.order import RowOrder, row_order


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionAssessment(Assessment):
    """Its findings also have `columns`, the predictors at fault, and `rows`, the outliers' index labels."""

    response: str
    estimates: pd.DataFrame  #: By coefficient, its estimate, se, and the 95% interval from low to high.
    #: Each row's place in its own fitted law, as a normal score, by its index label.
    residuals: pd.Series
    trial: Trial
    groups: np.ndarray | None = None  # each row's label

    _unsteady = "in the residuals, {}, so the model lacks a term for the order of the rows"

    @cached_property
    def bands(self) -> Bands:
        """What the figures show. The predictor at fault is known only now, so this simulates again."""
        return simulate_bands(self.trial, self.findings, self.simulations, self.seed)

    @cached_property
    def row_order(self) -> RowOrder | None:
        """The residuals as `dependence` was found in them."""
        found = self.dependence
        groups = self.groups if found and found.kind == "groups" else None
        return row_order(self.residuals, "quantile residual", groups, found.shifts) if found else None

    @property
    def dependence_notes(self) -> list[str]:
        found, notes = self.dependence, super().dependence_notes
        if found and not found.steady:
            notes[0] = (
                f"Row order: in the residuals, {found.text}. Unless the file was merely sorted, "
                "the model lacks a term for the order of the rows."
            )
        if found and not found.independent:
            notes.append("The standard errors in `estimates` allow for the dependence.")
        return notes

    def _conclusion(self) -> list[str]:
        """Each finding gives its own size: the residuals' distance says nothing of a missed curve."""
        lines = super()._conclusion()
        return lines if self.findings.empty else lines[:-1]
