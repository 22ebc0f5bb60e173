import numpy as np
import pytest

import mvface


def test_mouth_opening_is_lip_gap_over_eye_distance(portrait):
    (face,) = mvface.fit(portrait)
    gap_px, eye_distance_px = np.linalg.norm(face.landmarks[[62, 36]] - face.landmarks[[66, 45]], axis=1)
    assert gap_px > 4 and face.mouth_opening == pytest.approx(gap_px / eye_distance_px, rel=0.15)
