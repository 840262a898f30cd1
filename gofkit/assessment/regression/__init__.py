"""Assessing a fitted regression, or any model that gives each row its own law."""

from gofkit.assessment.regression.formula import fit_formula
from gofkit.assessment.regression.procedure import assess_regression, assess_rowwise
from gofkit.assessment.regression.result import RegressionAssessment

__all__ = ["RegressionAssessment", "assess_regression", "assess_rowwise", "fit_formula"]
