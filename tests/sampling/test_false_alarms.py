"""True models on synthetic data as people have them: a quick pass over benchmarks/false_alarms.py."""

import numpy as np
import pytest
from scipy import stats
from true_models import censoring, dependence, recording

import gofkit as gk


@pytest.mark.slow
@pytest.mark.parametrize("group, each", [(recording, 12), (dependence, 16), (censoring, 10)])
def test_true_models_get_a_settled_rejection_about_one_time_in_twenty(group, each):
    """Each row's count, and their total, are tested against a size of 6%."""
    rng, counts = np.random.default_rng(0), {}
    for label, case in group.CASES.items():
        if "not allowed for" not in label:
            results = (
                gk.assess(x, simulations=19, rng=rng, **how) for x, how in (case(rng) for _ in range(each))
            )
            counts[label] = sum(result.pvalue <= 0.05 and not result.unsettled for result in results)
    assert [label for label, count in counts.items() if stats.binom.sf(count - 1, each, 0.06) < 0.001] == []
    assert 0 < sum(counts.values()) <= stats.binom.ppf(0.99, each * len(counts), 0.06)
