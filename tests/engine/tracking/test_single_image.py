import cv2
import numpy as np
import pytest
import skimage.data
from support import compute_mean_distance

import mvface


@pytest.fixture(scope="module")
def face(portrait):
    (face,) = mvface.fit(portrait)
    return face


def test_fit_locates_features_in_photo():
    (face,) = mvface.fit(skimage.data.astronaut()[..., ::-1])
    assert face.landmarks.shape == (68, 2) and face.landmarks.dtype == np.float32
    assert face.landmarks[36:42].mean(axis=0) == pytest.approx((203, 101), abs=3)
    assert face.landmarks[42:48].mean(axis=0) == pytest.approx((247, 104), abs=3)
    assert face.landmarks[48:60].mean(axis=0) == pytest.approx((223, 146), abs=4)
    assert face.confidence > 0.9 and face.region == 2 and face.point_confidence.mean() > 0.7


@pytest.mark.parametrize("name", ["brick", "coffee", "page", "rocket"])
def test_fit_returns_nothing_for_image_without_face(name):
    assert mvface.fit(getattr(skimage.data, name)()) == []


def test_fit_with_box_always_returns_one_face_with_meaningful_confidence(portrait, face):
    (from_box,) = mvface.fit(portrait, np.add(face.box, (8, -6, 5, 7)))
    assert compute_mean_distance(from_box.landmarks, face.landmarks) < 1.5
    assert mvface.fit(skimage.data.brick(), face.box)[0].confidence < 0.1


@pytest.mark.parametrize("scale", [0.27, 0.6, 5])
def test_fit_is_scale_invariant(portrait, face, scale):
    (scaled,) = mvface.fit(cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    assert compute_mean_distance((scaled.landmarks + 0.5) / scale - 0.5, face.landmarks) < 3


def test_fit_sorts_faces_by_descending_size(portrait):
    small = cv2.copyMakeBorder(portrait[::2, ::2], 0, 240, 0, 0, cv2.BORDER_CONSTANT)
    first, second = mvface.fit(np.hstack([small, portrait]))
    assert first.box[0] > 320 > second.box[2]


@pytest.mark.parametrize(
    "convert_image",
    [
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None],
        lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA),
        lambda image: np.broadcast_to(image, image.shape),
        np.asfortranarray,
    ],
    ids=["gray", "one channel", "BGRA", "read-only", "column-major"],
)
def test_fit_accepts_any_memory_layout(portrait, face, convert_image):
    assert compute_mean_distance(mvface.fit(convert_image(portrait))[0].landmarks, face.landmarks) < 0.3


@pytest.mark.parametrize("shape", [(1, 1), (1, 500, 3), (500, 3), (31, 17)])
def test_fit_returns_nothing_for_tiny_image(shape):
    assert mvface.fit(np.zeros(shape, np.uint8)) == []


@pytest.mark.parametrize(
    ("image", "box", "message"),
    [
        (None, None, "got NoneType"),
        (np.zeros((9, 9), np.float32), None, "float32"),
        (np.zeros((3, 9, 9), np.uint8), None, r"\(3, 9, 9\)"),
        (np.zeros((0, 9), np.uint8), None, r"\(0, 9\)"),
        (np.zeros((9, 9), np.uint8), (5, 5, 2, 8), "x0 < x1"),
        (np.zeros((9, 9), np.uint8), (0, 0, np.nan, 8), "finite"),
        (np.zeros((9, 9), np.uint8), (20, 20, 40, 40), "outside the 9x9 image"),
    ],
)
def test_fit_rejects_invalid_arguments(image, box, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mvface.fit(image, box)


@pytest.mark.parametrize(
    ("main_scale", "options", "expected_count"),
    [
        (5, {}, 2),
        (5, {"smallest_share": 0.125}, 1),
        (2, {"smallest_share": 0.125}, 2),
        (None, {"smallest_share": 0.125}, 1),
    ],
)
def test_tiny_face_beside_a_much_larger_one_is_omitted_only_on_request(portrait, main_scale, options, expected_count):
    photo = np.full((2400, 3600, 3), 128, np.uint8)
    photo[:144, -192:] = cv2.resize(portrait, (192, 144), interpolation=cv2.INTER_AREA)
    if main_scale:
        photo[: 480 * main_scale, : 640 * main_scale] = cv2.resize(portrait, None, fx=main_scale, fy=main_scale)
    assert len(mvface.fit(photo, **options)) == expected_count
