import numpy as np
import pytest
from analysis_support import make_face
from hypothesis import given
from hypothesis import strategies as st

import mvface


@given(st.floats(-3.14, 3.14), st.floats(40, 500), st.sampled_from([64, 224]))
def test_landmarks_land_at_the_same_position_for_any_roll_and_scale(models, roll_rad, width_px, size_px):
    rotation = np.array([[np.cos(roll_rad), np.sin(roll_rad)], [-np.sin(roll_rad), np.cos(roll_rad)]])
    landmarks = np.float32(width_px * models.shape.mean @ rotation + (330.3, 290.7))
    x, y = landmarks[36]
    rows, columns = np.ogrid[:600, :700]
    image = np.uint8(255 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (0.06 * width_px) ** 2))
    crop = mvface.align_face(image, make_face(landmarks=landmarks), size_px)
    centroid = np.average(np.indices(crop.shape)[::-1].reshape(2, -1), axis=1, weights=crop.ravel())
    assert centroid == pytest.approx(size_px * (0.62 * (models.shape.mean[36] + (0, 0.08)) + 0.5) - 0.5, abs=0.3)


def test_crop_keeps_the_channel_order_and_is_black_outside_the_image(models):
    image = np.full((100, 100, 4), (10, 20, 30, 0), np.uint8)
    crop = mvface.align_face(image, make_face(landmarks=50 * models.shape.mean + 10))
    assert crop.shape == (224, 224, 3) and crop[150, 150].tolist() == [10, 20, 30] and not crop[0, 0].any()
    assert not mvface.align_face(image, make_face(landmarks=50 * models.shape.mean + 900)).any()


def test_downscaling_does_not_alias(models):
    checkerboard = np.uint8(np.indices((900, 900)).sum(axis=0) % 2 * 255)
    assert mvface.align_face(checkerboard, make_face(landmarks=430 * models.shape.mean + 450), 100).std() < 10


def test_invalid_arguments_are_named(portrait):
    with pytest.raises(ValueError, match="size_px"):
        mvface.align_face(portrait, make_face(), 0)
    with pytest.raises(TypeError, match="one Face, got list"):
        mvface.align_face(portrait, [make_face()])
