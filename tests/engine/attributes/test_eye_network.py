import cv2
import numpy as np
import pytest
from support import FORMAT1_DIRECTORY, FORMAT2_DIRECTORY, track_images

import mvface
from mvface.attributes.eye_network import PITCH, YAW
from mvface.face import Eye, Pose
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.tracking.face_estimator import FaceEstimator, FaceState
from mvface.utils.onnx_session import get_binding

CLOSED_FRAME_INDEX = 15


@pytest.fixture(scope="module")
def face(portrait):
    return mvface.fit(portrait)[0]


@pytest.fixture(scope="module")
def portrait_fit(models, portrait, face):
    return models.aligner.initialize_fit(portrait, face.box)


def test_portrait_looks_near_the_lens_with_irises_between_the_eyelids(face):
    assert np.abs(face.gaze).max() < 12
    for eye, contour in zip((face.right_eye, face.left_eye), face.landmarks[36:48].reshape(2, 6, 2), strict=True):
        assert eye.openness > 0.8 and cv2.pointPolygonTest(contour, eye.iris_center, False) > 0


@pytest.mark.parametrize("frame_index", [0, 51])
def test_mirroring_swaps_the_eyes_and_negates_yaw(demo_images, frame_index):
    image = demo_images[frame_index]
    (face,), (mirrored,) = mvface.fit(image), mvface.fit(image[:, ::-1])
    assert mirrored.gaze == pytest.approx((face.gaze.pitch, -face.gaze.yaw), abs=2)
    for eye, mirrored_eye in ((face.left_eye, mirrored.right_eye), (face.right_eye, mirrored.left_eye)):
        x, y = eye.iris_center
        assert mirrored_eye.iris_center == pytest.approx((image.shape[1] - 1 - x, y), abs=0.7)
        assert mirrored_eye.openness == pytest.approx(eye.openness, abs=0.1)


def test_large_face_gives_the_same_gaze_and_iris(portrait, face):
    (large,) = mvface.fit(cv2.resize(portrait, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC))
    assert large.gaze == pytest.approx(face.gaze, abs=3)
    assert (np.array(large.left_eye.iris_center) - 1.5) / 4 == pytest.approx(face.left_eye.iris_center, abs=0.7)


def test_covered_eye_is_not_measured(portrait, face):
    image = cv2.circle(portrait.copy(), np.rint(face.left_eye.iris_center).astype(int).tolist(), 28, (15,) * 3, -1)
    (covered,) = mvface.fit(image, face.box)
    assert covered.left_eye == Eye() and covered.gaze == pytest.approx(covered.right_eye.gaze)


@pytest.mark.parametrize(
    ("pose", "eye_angles_deg", "expected_gazes"),
    [
        (Pose(10, 40, 20), (0, 0), [(10, 40), (10, 40)]),
        (Pose(0, 30, 0), (0, 10), [(0, 40), (0, 20)]),  # the left eye's crop is mirrored
        (Pose(0, 0, 90), (20, 0), [(0, -20), (0, -20)]),  # the top of the head points to the image's right
    ],
)
def test_eye_rotation_is_composed_with_head_pose(
    monkeypatch, models, portrait, portrait_fit, pose, eye_angles_deg, expected_gazes
):
    outputs = np.full((1, 2, 9), (9, 0, 0, 8, 0, 0, *eye_angles_deg, 3), np.float32)
    binding = get_binding(models.eyes.network, 1)._replace(outputs=[outputs])
    monkeypatch.setattr("mvface.attributes.eye_network.get_binding", lambda *_: binding)
    (measurements,) = models.eyes.measure_eyes(portrait, [portrait_fit], [(pose, None, 158.0)])
    assert measurements[:, [PITCH, YAW]] == pytest.approx(np.array(expected_gazes), abs=1e-3)


def test_reset_filters_restarts_the_gaze_filter(models, portrait, portrait_fit):
    shifted_fit = portrait_fit._replace(params=portrait_fit.params.copy())
    shifted_fit.params[2] += 0.3
    estimator, state = FaceEstimator(models), FaceState(0)

    def estimate_gaze(fit):
        return estimator.estimate_faces([fit], [state], portrait, DEFAULT_CONFIG, 1 / 30)[0].gaze

    raw_gaze, _, filtered_gaze = map(estimate_gaze, (shifted_fit, portrait_fit, portrait_fit))
    state.reset_filters()
    assert estimate_gaze(shifted_fit) == raw_gaze != filtered_gaze


def test_eye_outside_the_frame_is_not_measured(portrait, face):
    left_px = round(face.landmarks[39, 0]) - 8
    (cropped,) = mvface.fit(portrait[:, left_px:], np.subtract(face.box, (left_px, 0, left_px, 0)))
    assert cropped.right_eye == Eye() and cropped.left_eye.openness > 0.7


def test_closed_eyes_have_no_iris_or_gaze(demo_images):
    (face,) = mvface.fit(demo_images[CLOSED_FRAME_INDEX])
    assert face.eye_openness < 0.1 and face.gaze is None
    assert face.left_eye.iris_center is None and face.right_eye.iris_center is None


@pytest.mark.parametrize(("directory", "has_gaze"), [(FORMAT1_DIRECTORY, False), (FORMAT2_DIRECTORY, True)])
def test_older_directory_has_openness_and_from_format_2_gaze(portrait, demo_images, directory, has_gaze):
    (face,), (closed,) = (
        mvface.fit(image, models=directory / "models") for image in (portrait, demo_images[CLOSED_FRAME_INDEX])
    )
    assert min(face.eye_openness, face.left_eye.openness, face.right_eye.openness) > 0.8 and closed.eye_openness <= 0.2
    assert (face.gaze is not None) == (face.left_eye.iris_center is not None) == has_gaze


def test_openness_is_correct_in_clip_that_starts_and_stays_mostly_closed(demo_images):
    closed = [demo_images[CLOSED_FRAME_INDEX]] * 40
    values = [face.eye_openness for (face,) in track_images(closed + [demo_images[0]] * 5 + closed)]
    assert max(values[:40] + values[46:]) < 0.2 and min(values[41:45]) > 0.8


def test_openness_is_none_for_occluded_or_tiny_eyes(portrait):
    (face,), occluded_image = mvface.fit(portrait), portrait.copy()
    for eye in face.landmarks[36:48].reshape(2, 6, 2):
        cv2.circle(occluded_image, eye.mean(axis=0).astype(int).tolist(), 30, (15, 15, 15), -1)
    (occluded,) = mvface.fit(occluded_image, face.box)
    assert occluded.eye_openness is None and face.eye_openness > 0.7
    assert occluded.point_confidence[36:48].mean() < 0.5 < occluded.point_confidence[48:].mean()
    assert mvface.fit(cv2.resize(portrait, (128, 96), interpolation=cv2.INTER_AREA))[0].eye_openness is None
