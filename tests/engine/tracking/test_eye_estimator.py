import numpy as np
import pytest

from mvface.attributes.eye_network import decode_eye_outputs
from mvface.face import CLOSED_OPENNESS, Eye
from mvface.tracking.eye_estimator import EyeEstimator, EyeResults

LANDMARKS = np.full((68, 2), 100, np.float32)
FRAME_S = 1 / 30
CLOSED_EYE, HIDDEN_EYE = (0, 0, 0, 0, 0, 0, 0), (0, 0, 0, 0, 0, np.nan, 0)


def make_open_eye(yaw_deg=0.0, gaze_weight=1.0, gap_mm=8):
    return 0, yaw_deg, 2, -1, gaze_weight, 1, gap_mm


def estimate_frames(frames, strength=1.0, elapsed_s=FRAME_S):
    estimator = EyeEstimator()
    return [estimator.estimate_eyes(np.array(eyes, float), LANDMARKS, elapsed_s, strength) for eyes in frames]


def filter_yaws(yaws_deg, **options):
    results = estimate_frames([[make_open_eye(yaw_deg)] * 2 for yaw_deg in yaws_deg], **options)
    return np.array([result.gaze.yaw for result in results])


def test_noise_falls_as_the_smoothing_strength_rises():
    noise_deg = np.random.default_rng(0).normal(0, 0.7, 200)
    default_std, strong_std = (filter_yaws(noise_deg, strength=strength).std() for strength in (1.0, 4.0))
    assert strong_std < default_std < 0.6 * noise_deg.std()


@pytest.mark.parametrize("options", [{"strength": 0.0}, {"elapsed_s": 0.0}])
def test_gaze_is_unfiltered_without_strength_or_elapsed_time(options):
    assert filter_yaws([0, 1, 0], **options).tolist() == [0, 1, 0]


@pytest.mark.parametrize("amplitude_deg", [5, 30])
def test_saccade_passes_within_one_frame(amplitude_deg):
    assert filter_yaws([0, 0, 0, amplitude_deg])[-1] == pytest.approx(amplitude_deg, abs=0.1)


def test_blink_has_no_gaze_and_restarts_the_filter():
    _, closed, reopened = estimate_frames([[make_open_eye()] * 2, [CLOSED_EYE] * 2, [make_open_eye(1)] * 2])
    assert closed == EyeResults(0, None, Eye(0), Eye(0))
    assert reopened.gaze.yaw == 1


def test_wink_keeps_both_eyes_open_and_uses_the_open_eye():
    (result,) = estimate_frames([[CLOSED_EYE, make_open_eye(7)]])
    assert result.right_eye == Eye(0) and result.left_eye == Eye(1, (102, 99), (0, 7))
    assert result.eye_openness > 0.8 and result.gaze == (0, 7)


def test_openness_iris_and_gaze_agree_for_any_network_output(models):
    rng, estimator, params = np.random.default_rng(0), EyeEstimator(), np.float32([150, 0, 320, 240])
    states = set()
    for outputs in rng.normal(0, 4, (500, 2, 9)).astype(np.float32):
        measurements = decode_eye_outputs(outputs, params, models.shape.mean, 640, 480, 0.0, 0.0, 0.0, 158.0)
        result = estimator.estimate_eyes(measurements, LANDMARKS, FRAME_S, 1.0)
        assert (result.gaze is not None) == ((result.eye_openness or 0) > CLOSED_OPENNESS)
        for eye in (result.right_eye, result.left_eye):
            is_open = (eye.openness or 0) > CLOSED_OPENNESS
            assert (eye.gaze is not None) == (eye.iris_center is not None) == is_open and 0 <= (eye.openness or 0) <= 1
            states.add(eye.openness and is_open)
    assert states == {None, False, True}


def test_narrow_eyes_become_the_baseline_and_closed_ones_do_not():
    narrow = [make_open_eye(gap_mm=4)] * 2
    (unadapted,) = estimate_frames([narrow], elapsed_s=0.0)
    assert unadapted.eye_openness == pytest.approx(0.6)
    assert estimate_frames([narrow] * 30)[-1].eye_openness == pytest.approx(1, abs=0.05)
    after_sleep = estimate_frames([[make_open_eye()] * 2] * 60 + [[CLOSED_EYE] * 2] * 600 + [narrow])[-1]
    assert after_sleep.eye_openness == pytest.approx(0.6, abs=0.02)


def test_hidden_eyes_are_ignored():
    one_hidden, both_hidden = estimate_frames([[HIDDEN_EYE, CLOSED_EYE], [HIDDEN_EYE] * 2])
    assert one_hidden == EyeResults(0, None, Eye(), Eye(0))
    assert both_hidden == EyeResults()


def test_gaze_is_the_weighted_mean_of_both_eyes():
    (result,) = estimate_frames([[make_open_eye(0, gaze_weight=1), make_open_eye(8, gaze_weight=3)]])
    assert result.gaze.yaw == pytest.approx(6)
