"""Categorical exploratory data analysis (Enriquez and Hsieh, arXiv:2011.09682)."""

from gofkit.ceda.histograms import log_podds, tree_pvalue
from gofkit.ceda.procedure import CedaResult, ceda_from_counts, ceda_test

__all__ = ["CedaResult", "ceda_from_counts", "ceda_test", "log_podds", "tree_pvalue"]
