"""One missed or false blink changes an F1 score by about 0.012 on this test set."""

from mvface.training.evaluation.protocol_names import Measure


def test_eye_aspect_ratio_blink_f1_is_within_bounds(compute_metrics):
    metrics = compute_metrics(Measure.EYELIDS)
    assert metrics["blink F1"] >= 0.93
    assert metrics["gap left in a blink"] <= 0.15


def test_driver_monitor_blink_f1_is_within_bounds(compute_metrics):
    assert compute_metrics(Measure.BLINKS)["blink events: F1"] >= 0.96
