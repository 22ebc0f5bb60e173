from dataclasses import replace

import cv2
import numpy as np
import pytest

import mvface
from mvface.rendering.annotator import annotate_frame
from mvface.rendering.layers import DEFAULT_LAYERS


@pytest.fixture(scope="module")
def faces(portrait):
    return mvface.fit(portrait)


def test_copy_has_the_overlay_of_a_snapshot(portrait, faces):
    original = portrait.copy()
    annotated = mvface.draw(portrait, iter(faces))
    assert np.array_equal(annotated, annotate_frame(mvface.Result(0, 0, portrait, faces, 0, 0), DEFAULT_LAYERS))
    assert np.array_equal(portrait, original) and not np.array_equal(annotated, original)


def test_grayscale_images_and_read_only_views_give_contiguous_bgr(portrait, faces):
    gray = portrait[..., 1]
    bgr = cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)
    for image in (gray, gray[..., None], np.broadcast_to(gray[..., None], bgr.shape), np.asfortranarray(bgr)):
        annotated = mvface.draw(image, faces)
        assert np.array_equal(annotated, mvface.draw(bgr, faces)) and annotated.flags.carray


def test_overlay_is_opaque_on_a_transparent_image(portrait, faces):
    annotated = mvface.draw(np.dstack([portrait, np.zeros_like(portrait[..., 0])]), faces)
    assert np.array_equal(annotated[..., :3], mvface.draw(portrait, faces))
    assert annotated[0, 0, 3] == 0 and annotated[..., 3].max() == 255


def test_layers_are_a_collection_or_a_comma_separated_string(portrait, faces):
    annotated = mvface.draw(portrait, faces, "default, numbers")
    assert np.array_equal(annotated, mvface.draw(portrait, faces, layers=[*DEFAULT_LAYERS, "numbers"]))
    assert not np.array_equal(annotated, mvface.draw(portrait, faces))
    assert np.array_equal(mvface.draw(portrait, faces, []), portrait)


def test_face_outside_the_image_or_with_nan_landmarks_draws_nothing(portrait, faces):
    image = portrait[:1, :1]
    assert np.array_equal(mvface.draw(image, faces, "all"), image)
    invalid_face = replace(faces[0], landmarks=np.full((68, 2), np.nan))
    assert np.array_equal(mvface.draw(portrait, [invalid_face], "all"), portrait)


def test_invalid_arguments_are_rejected(portrait, faces):
    with pytest.raises(ValueError, match=r"contours, points.*got 'mesh'"):
        mvface.draw(portrait, faces, ["mesh"])
    with pytest.raises(TypeError, match="uint8"):
        mvface.draw(None, faces)
    with pytest.raises(TypeError, match="Face objects, got ndarray"):
        mvface.draw(portrait, [faces[0].landmarks])
