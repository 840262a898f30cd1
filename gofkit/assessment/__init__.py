"""One calibrated verdict for any model, which says where the data depart."""

from gofkit.assessment.comparison import Comparison, compare
from gofkit.assessment.entry import assess
from gofkit.assessment.result import Assessment

__all__ = ["Assessment", "Comparison", "assess", "compare"]
