import cv2
import numpy as np
import pytest

import mvface
from mvface.attributes.action_units import DIRECTION_COUNT, extract_features
from mvface.face import ACTION_UNITS
from mvface.imaging.face_roi import FaceRoi

SMILE_UNITS = (12, 25)
LOWER_FACE_UNITS = (9, 12, 15, 17, 20, 23, 25, 26, 27)


def test_smile_activates_only_the_smile_units(portrait):
    probabilities = mvface.fit(portrait)[0].action_units
    assert tuple(probabilities) == ACTION_UNITS
    assert all(type(value) is float and 0 <= value <= 1 for value in probabilities.values())
    assert {unit for unit, value in probabilities.items() if value > 0.5} - {6} == set(SMILE_UNITS)


@pytest.mark.parametrize("frame_index", [0, 51])
def test_probabilities_are_invariant_to_mirroring_and_roll(demo_images, frame_index):
    image = demo_images[frame_index]
    rolled = cv2.warpAffine(image, cv2.getRotationMatrix2D((320, 210), 30, 1), (640, 480))
    expected = mvface.fit(image)[0].action_units
    assert mvface.fit(image[:, ::-1])[0].action_units == pytest.approx(expected, abs=0.1)
    assert mvface.fit(rolled)[0].action_units == pytest.approx(expected, abs=0.15)


def test_covered_mouth_activates_no_lower_face_unit(portrait):
    (face,) = mvface.fit(portrait)
    image = portrait.copy()
    cv2.fillPoly(image, [face.landmarks[[*range(2, 15), 29]].astype(np.int32)], (225, 215, 200))
    probabilities = mvface.fit(image, face.box)[0].action_units
    assert max(probabilities[unit] for unit in LOWER_FACE_UNITS) < 0.1


@pytest.mark.parametrize("direction", range(DIRECTION_COUNT))
def test_intensity_ramp_fills_one_bin_which_is_mirrored_in_the_second_row(models, portrait, direction):
    angle_rad = 2 * np.pi * direction / DIRECTION_COUNT
    y, x = np.mgrid[-50:50, -50:50]
    ramp = (128 + np.rint(np.cos(angle_rad)) * x + np.rint(np.sin(angle_rad)) * y).astype(np.uint8)
    params = np.array([72, 0, 50, 50], np.float32)
    fit = models.aligner.initialize_fit(portrait, (240, 140, 400, 300))
    fit = fit._replace(params=params, roi=FaceRoi(ramp, params, 1.0))
    histograms = extract_features(fit, np.full((2, 68), 1 / 68, np.float32))[:, :DIRECTION_COUNT]
    assert [np.flatnonzero(row > 0.01).tolist() for row in histograms] == [[direction], [(4 - direction) % 8]]
