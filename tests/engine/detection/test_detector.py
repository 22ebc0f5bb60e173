import numpy as np
import pytest

from mvface.detection import detector


def test_banded_scan_equals_whole_scan(models, portrait, monkeypatch):
    def detect_boxes():
        return np.array([detection.box for detection in models.detector.detect_faces(portrait, range(1, 4))])

    expected = detect_boxes()
    monkeypatch.setattr(detector, "_MAX_BAND_PIXEL_COUNT", 3000)
    assert len(expected) > 0
    assert detect_boxes() == pytest.approx(expected)
