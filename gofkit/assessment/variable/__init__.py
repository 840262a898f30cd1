"""Assessing one numeric variable.

`procedure` chooses the statistics, from `classical`, `shape` and `scan`, and runs the problem. `findings`
orders their explanations, each of which points at one of the `ranges`. `curves` has the numbers behind the
figures, on an axis from `scale`, and `plots` draws them.
"""

from gofkit.assessment.variable.procedure import (
    STATISTICS,
    VariableAssessment,
    assess_variable,
    variable_problem,
)

__all__ = ["STATISTICS", "VariableAssessment", "assess_variable", "variable_problem"]
