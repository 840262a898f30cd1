"""What the assessment of a regression returns."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from gofkit.assessment.regression import plots
from gofkit.assessment.result import Assessment
from gofkit.core.bootstrap import Problem
from gofkit.plots.order import RowOrder
from gofkit.plots.page import Layout


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionAssessment(Assessment):
    """Its findings also have `columns`, the predictors at fault, and `rows`, the outliers' index labels."""

    estimates: pd.DataFrame  #: By coefficient, its estimate, se, and the 95% interval from low to high.
    #: By index label, each row's quantile residual: its place in its fitted distribution, as a normal score.
    residuals: pd.Series
    problem: Problem
    groups: np.ndarray | None = None  # each row's label

    _measured = ""  # The residuals' distance says nothing of a missed curve. Each finding gives its own size.

    @property
    def response(self) -> str | None:
        return self.name

    @cached_property
    def bands(self) -> dict[plots.Trend | None, pd.DataFrame]:
        """What the figures show. The predictors at fault are known only now, so this simulates again."""
        with np.errstate(all="ignore"):
            return plots.simulate_bands(self.problem, self.main_findings, self.simulations, self.seed)

    @cached_property
    def row_order(self) -> RowOrder | None:
        """The residuals as `dependence` was found in them."""
        return RowOrder.of(self.residuals, "quantile residual", self.groups, self.dependence)

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | {"qq": plots.qq}

    def _layout(self) -> Layout:
        panels = [partial(plots.trend, shown=each) if each else plots.qq for each in self.bands]
        return Layout(
            panels, len(panels) if len(panels) < 4 else 2, (4.1, 3.8), self._heading(), self.row_order
        )
