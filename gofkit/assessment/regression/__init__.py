"""Assessing a fitted regression, or any model that gives each row its own distribution.

Start with `procedure`. It takes the model from `reading`, refits it by `model` and `families`, tries `terms`
that it may lack by `statistics`, allows for `dependence`, and reports through `findings` and `plots`.
"""

from gofkit.assessment.regression.formula import fit_formula
from gofkit.assessment.regression.procedure import RegressionAssessment, assess_regression, assess_rowwise

__all__ = ["RegressionAssessment", "assess_regression", "assess_rowwise", "fit_formula"]
