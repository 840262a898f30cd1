"""Categorical exploratory data analysis (Enriquez and Hsieh, arXiv:2011.09682)."""

from gofkit.ceda.procedure import ceda_from_counts, ceda_test
from gofkit.ceda.result import CedaResult
from gofkit.ceda.tree import log_podds, tree_pvalue

__all__ = ["CedaResult", "ceda_from_counts", "ceda_test", "log_podds", "tree_pvalue"]
