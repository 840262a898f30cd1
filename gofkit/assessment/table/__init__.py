"""Assessing several variables together, against the multivariate normal."""

from gofkit.assessment.table.procedure import assess_table, table_problem
from gofkit.assessment.table.result import TableAssessment
from gofkit.assessment.table.statistics import STATISTICS

__all__ = ["STATISTICS", "TableAssessment", "assess_table", "table_problem"]
