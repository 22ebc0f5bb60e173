import itertools

import cv2
import numpy as np
import pytest
from support import compute_mean_distance, shift_image, track_images

import mvface

METHODS = ["hybrid", "clm", "smr"]


@pytest.mark.parametrize("method", METHODS)
def test_demo_is_tracked_through_all_regions_without_drift(demo_images, method):
    faces = [face for (face,) in track_images(demo_images, method=method)]
    assert {face.id for face in faces} == {0}
    regions = [region for region, _ in itertools.groupby(face.region for face in faces)]
    # Pitch slides the jaw landmarks along the contour, where votes cannot follow, so the CLM alone underestimates it.
    assert regions[:5] == [2, 1, 2, 3, 2] and (method == "clm" or regions[5:] == [0, 2, 4, 2])
    assert faces[144].region_position[1] < -0.6 and faces[189].region_position[1] > 0.6
    assert compute_mean_distance(faces[-1].landmarks, faces[0].landmarks) < 4


@pytest.mark.parametrize("method", METHODS)
def test_fast_motion_is_tracked_accurately(portrait, method):
    shifts = 100 * np.sin(np.arange(40) / 5)
    frames = track_images([shift_image(portrait, shift) for shift in shifts], method=method)
    for (face,), shift in zip(frames, shifts, strict=True):
        assert compute_mean_distance(face.landmarks - (shift, 0), frames[0][0].landmarks) < 6


@pytest.mark.parametrize("method", METHODS)
def test_lost_face_is_dropped_immediately_and_redetected(portrait, method):
    background = np.ascontiguousarray(np.tile(portrait[:, :160], (1, 4, 1)))
    images = [portrait] * 3 + [background, np.zeros_like(portrait), shift_image(portrait, 150)]
    ids = [[face.id for face in faces] for faces in track_images(images, method=method)]
    assert ids == [[0], [0], [0], [], [], [0]]


def test_small_face_is_redetected_in_first_frame_after_short_loss(portrait):
    small = cv2.copyMakeBorder(cv2.resize(portrait, (192, 144), interpolation=cv2.INTER_AREA), 0, 936, 0, 1728, 0)
    assert [len(faces) for faces in track_images([small, small * 0, small * 0, small])] == [1, 0, 0, 1]


@pytest.mark.parametrize(("smallest_share", "expected_count"), [(0, 2), (0.5, 1)])
def test_smallest_share_excludes_small_new_faces(portrait, smallest_share, expected_count):
    two_faces = portrait.copy()
    two_faces[:120, :160] = cv2.resize(portrait, (160, 120), interpolation=cv2.INTER_AREA)
    frames = track_images([portrait] + [two_faces] * 14, max_faces=2, smallest_share=smallest_share)
    assert len(frames[-1]) == expected_count


def test_new_face_gets_next_id_up_to_max_faces(portrait):
    one_face, two_faces = np.hstack([portrait * 0, portrait]), np.hstack([portrait, portrait])
    first, second = track_images([one_face] * 3 + [two_faces] * 12, max_faces=3)[-1]
    assert (first.id, second.id) == (0, 1) and first.box[0] > 640 > second.box[2]
    assert len(track_images([two_faces] * 12)[-1]) == 1


def test_configure_applies_from_next_frame(portrait):
    tracker, two_faces = mvface.Tracker(max_faces=2), np.hstack([portrait, portrait])
    assert len(tracker.update(two_faces, 0)) == 2
    tracker.configure(1, "smr", 0)
    (face,) = tracker.update(two_faces, 1 / 30)
    assert face.id == 0 and np.array_equal(face.landmarks, face.raw_landmarks)


def test_configure_keeps_the_settings_that_are_omitted(portrait):
    tracker = mvface.Tracker(smoothing=0)
    tracker.configure(max_faces=2)
    for index in range(3):
        faces = tracker.update(shift_image(np.hstack([portrait, portrait]), index), index / 30)
    assert len(faces) == 2 and np.array_equal(faces[0].landmarks, faces[0].raw_landmarks)


def test_reset_gives_the_results_of_a_new_tracker(demo_images):
    tracker = mvface.Tracker(max_faces=2)
    for index in range(5):
        tracker.update(np.hstack(demo_images[60:62])[:, ::-1], index / 30)
    tracker.reset()
    for index, (expected,) in enumerate(track_images(demo_images[:5], max_faces=2)):
        (face,) = tracker.update(demo_images[index], index / 30)
        assert face.to_dict() == expected.to_dict()


def test_non_monotonic_time_and_size_change_are_handled(portrait):
    tracker = mvface.Tracker()
    expected = tracker.update(portrait, 5)[0].landmarks
    for time_s in (5, 0, 1e6):
        assert compute_mean_distance(tracker.update(portrait, time_s)[0].landmarks, expected) < 1.5
    assert compute_mean_distance(2 * tracker.update(portrait[::2, ::2], 1e6 + 1)[0].landmarks, expected) < 3


def test_rotation_during_seek_is_fitted_in_one_frame(demo_images):
    tracker = mvface.Tracker()
    tracker.update(demo_images[30], 1)
    expected_yaw = mvface.fit(demo_images[90])[0].pose.yaw
    assert tracker.update(demo_images[90], 3)[0].pose.yaw == pytest.approx(expected_yaw, abs=3)


def test_mutating_result_does_not_affect_tracker(portrait):
    expected = track_images([portrait] * 3)[-1][0].landmarks
    tracker = mvface.Tracker()
    for index in range(2):
        (face,) = tracker.update(portrait, index / 30)
        face.landmarks[:] = face.raw_landmarks[:] = 0
    assert np.array_equal(tracker.update(portrait, 2 / 30)[0].landmarks, expected)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_faces": 0},
        {"max_faces": 1.5},
        {"method": "dlib"},
        {"smoothing": -1},
        {"smallest_share": 2},
        {"focal_px": 0},
    ],
)
def test_invalid_setting_is_named_in_error(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        mvface.Tracker(**settings)
