import numpy as np
import pytest

from mvface.training.evaluation.blink_matching import compute_blink_f1


def test_blink_f1_matches_events_and_labels_one_to_one():
    openness = np.array([1, 0.2, 1, 0.2, 1, 1, 0.2, 0.2, 0.2, 1, np.nan])
    labeled_blinks = [np.array([1, 2, 3]), np.array([6]), np.array([8]), np.array([10])]
    match_count, event_count, label_count = 2, 3, 4
    expected = 2 * match_count / (event_count + label_count)
    assert compute_blink_f1([(openness < 0.5, labeled_blinks)]) == pytest.approx(expected)
