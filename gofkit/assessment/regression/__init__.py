"""Assessing a fitted regression, or any model that gives each row its own law."""

from gofkit.assessment.regression.procedure import assess_regression, assess_rowwise
from gofkit.assessment.regression.result import RegressionAssessment
from gofkit.models.regression.formula import fit_formula

__all__ = ["RegressionAssessment", "assess_regression", "assess_rowwise", "fit_formula"]
