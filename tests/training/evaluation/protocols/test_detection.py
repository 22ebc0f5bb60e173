from types import SimpleNamespace

from mvface.training.evaluation.protocols.detection import match_detections


def make_detection(confidence, x):
    return SimpleNamespace(confidence=confidence, box=(x, 0, x + 100, 100))


def test_duplicate_and_distant_detections_are_false_positives():
    label_box = (0, 0, 100, 100)
    detections = [make_detection(0.5, x=0), make_detection(0.9, x=49), make_detection(0.95, x=51)]
    assert match_detections(detections, [label_box]) == [(0.95, None), (0.9, label_box), (0.5, None)]
