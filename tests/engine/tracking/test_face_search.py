import cv2
import numpy as np
import pytest
import skimage.data
from support import compute_mean_distance, shift_image, track_images

import mvface


def compose_scene(portrait, *scales):
    """Return the portrait at each of `scales`, side by side. A scale of 0 leaves its half of the scene empty."""
    scene = np.full((480, 640 * len(scales), 3), 90, np.uint8)
    for index, scale in enumerate(scales):
        if scale:
            scaled = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            scene[: scaled.shape[0], 640 * index : 640 * index + scaled.shape[1]] = scaled
    return scene


def fade_in(first, second):
    return [cv2.addWeighted(first, 1 - weight, second, weight, 0) for weight in np.linspace(0, 1, 10)]


def test_much_larger_face_takes_the_only_slot_within_one_second(portrait):
    poster, both = compose_scene(portrait, 0.35, 0), compose_scene(portrait, 0.35, 1)
    frames = track_images([poster] * 3 + fade_in(poster, both) + [both] * 70)
    assert frames[2][0].box[2] < 640
    assert all(face.box[0] > 640 and face.id == 1 for (face,) in frames[13 + 30 :])


@pytest.mark.parametrize(("tracked_scale", "visible_frame_count"), [(0.8, 60), (0.35, 10)])
def test_slightly_larger_or_briefly_visible_face_does_not_take_the_slot(portrait, tracked_scale, visible_frame_count):
    alone, both = compose_scene(portrait, tracked_scale, 0), compose_scene(portrait, tracked_scale, 1)
    frames = track_images([alone] * 5 + [both] * visible_frame_count + [alone] * 30)
    assert all(face.id == 0 and face.box[2] < 640 for (face,) in frames)


def test_small_new_face_in_4k_frame_is_found_within_half_a_second(portrait):
    empty = np.tile(np.linspace(0, 255, 3840).astype(np.uint8), (2160, 1))
    scene = empty.copy()
    scene[1000:1144, 2000:2192] = cv2.resize(portrait[..., 1], (192, 144), interpolation=cv2.INTER_AREA)
    assert len(track_images([empty] + [scene] * 15)[-1]) == 1


@pytest.mark.parametrize("quarter_turns", [1, -1])
def test_sideways_face_is_fitted_and_tracked(portrait, quarter_turns):
    (upright,), image = mvface.fit(portrait), np.rot90(portrait, -quarter_turns)
    x, y = upright.landmarks.T
    expected = np.c_[479 - y, x] if quarter_turns == 1 else np.c_[y, 639 - x]
    tracker = mvface.Tracker()
    tracked = [tracker.update(image, time_s) for time_s in (0, 0.03, 5)]  # the gap forces a reinitialization
    for (face,) in (mvface.fit(image), *tracked):
        assert face.id == 0 and compute_mean_distance(face.landmarks, expected) < 2
        assert face.pose.roll == pytest.approx(upright.pose.roll + 90 * quarter_turns, abs=4)


def test_unrelated_images_of_equal_size_give_the_results_of_fit(demo_images):
    background = cv2.resize(skimage.data.coffee(), (640, 480))
    images = [
        demo_images[0],
        shift_image(demo_images[51], 25, -20)[:, ::-1],
        background,
        compose_scene(demo_images[144], 0.4),
        shift_image(demo_images[90], -150, 60),
    ]
    for faces, image in zip(track_images(images), images, strict=True):
        expected_faces = mvface.fit(image)
        assert len(faces) == len(expected_faces)
        for face, expected in zip(faces, expected_faces, strict=True):
            assert compute_mean_distance(face.landmarks, expected.landmarks) < 1


def test_fast_pan_and_change_of_exposure_keep_the_id(portrait):
    images = [portrait] * 5 + [shift_image(portrait, 40 * step) for step in range(1, 5)]
    images += [images[-1] // 3] * 3
    assert [[face.id for face in faces] for faces in track_images(images)] == [[0]] * len(images)
