import math

import cv2
import numpy as np
import pytest

import mvface
from mvface.detection.detector import get_pyramid_levels
from mvface.geometry.landmarks import get_center_and_size


def assert_box_is_on_face(box, image):
    (x, y, size_px), (face,) = get_center_and_size(box), mvface.fit(image)
    expected_x, expected_y, expected_px = get_center_and_size(face.box)
    assert math.dist((x, y), (expected_x, expected_y)) < 0.15 * expected_px
    assert size_px == pytest.approx(expected_px, rel=0.25)


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.7, 1, 2.5])
def test_best_proposal_is_on_the_face_at_any_scale(models, portrait, scale):
    image = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    best = max(models.detector.detect_faces(image, get_pyramid_levels(image)))
    assert best.score > 0.6
    assert_box_is_on_face(best.box, image)


@pytest.mark.parametrize("quarter_turns", [1, -1])
def test_sideways_proposal_has_image_coordinates_and_roll(models, portrait, quarter_turns):
    image = np.ascontiguousarray(np.rot90(portrait, -quarter_turns))
    best = models.detector.detect_sideways_faces(image, get_pyramid_levels(image))[0]
    assert best.roll_rad == pytest.approx(quarter_turns * math.pi / 2, abs=0.3)
    assert_box_is_on_face(best.box, image)


def test_local_scan_finds_only_the_face_near_its_box(models, portrait):
    image = np.hstack([np.zeros_like(portrait), portrait])
    assert_box_is_on_face(models.detector.detect_near_box(image, (900, 120, 1060, 280))[0].box, image)
    assert models.detector.detect_near_box(image, (50, 120, 210, 280)) == []
    assert models.detector.detect_near_box(image, (5000, 0, 5100, 100)) == []


def test_flat_image_has_no_proposal(models):
    image = np.full((480, 640), 90, np.uint8)
    assert list(models.detector.detect_faces(image, get_pyramid_levels(image))) == []


@pytest.mark.parametrize(
    ("shape", "min_face_px", "expected"),
    [((240, 320), 0, range(4)), ((480, 640), 0, range(1, 5)), ((480, 640), 140, range(3, 5)), ((15, 99), 0, range(0))],
)
def test_pyramid_levels_follow_the_image_and_face_sizes(shape, min_face_px, expected):
    assert get_pyramid_levels(np.empty(shape), min_face_px) == expected
