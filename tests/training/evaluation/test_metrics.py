import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvface.training.evaluation.metrics import compute_auroc, compute_failure_percentage, compute_mean

scores = st.lists(st.integers(0, 5), min_size=1)


def test_missing_prediction_counts_as_failure_and_is_excluded_from_mean():
    errors = [2, 8, 11, np.nan]
    assert compute_mean(errors) == 7
    assert compute_failure_percentage(errors, threshold=8) == 50


@given(scores, scores)
def test_auroc_is_the_fraction_of_correctly_ordered_pairs(positive_scores, negative_scores):
    expected = np.mean((np.sign(np.subtract.outer(positive_scores, negative_scores)) + 1) / 2)
    assert compute_auroc(np.array(positive_scores), np.array(negative_scores)) == pytest.approx(expected)
