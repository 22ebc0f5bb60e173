import numpy as np

import mvface
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.layout import COLUMBIA_TEST_DIRECTORY
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.protocol_names import Measure
from mvface.training.evaluation.protocols.gaze import compute_mean_angle_deg

COLUMBIA_STRIDE = 4


def test_gaze_error_on_a_subset_of_columbia_is_within_bounds(data_dir):
    paths, labels = read_crop_labels(data_dir / COLUMBIA_TEST_DIRECTORY)
    gazes = [mvface.fit(read_image(path))[0].gaze for path in paths[::COLUMBIA_STRIDE]]
    assert None not in gazes
    assert compute_mean_angle_deg(np.array(gazes), labels["gaze_pitch_yaw"][::COLUMBIA_STRIDE]) <= 4.2


def test_iris_error_is_within_bounds(compute_metrics):
    metrics = compute_metrics(Measure.IRIS)
    assert metrics["mean error"] <= 3.6
    assert metrics["open eyes with an iris"] >= 78


def test_wink_closes_one_eye_only(cases_directory):
    face = mvface.fit(read_image(cases_directory / "wink.png"))[0]
    assert face.right_eye.openness < 0.2 and face.left_eye.openness > 0.7
    assert face.eye_openness > 0.7


def test_closed_eyes_of_drivers_read_closed_without_a_gaze(compute_metrics):
    metrics = compute_metrics(Measure.CLOSURES)
    assert metrics["closed frames that read closed"] >= 97 and metrics["closed frames with a gaze"] <= 2
    assert metrics["other frames that read closed"] <= 5.5  # nearly all are blinks


def test_closed_eyes_are_told_from_lowered_and_narrow_ones(compute_metrics):
    metrics = compute_metrics(Measure.LIDS)  # one face is about 2.5 points
    assert metrics["closed: read closed"] >= 79
    assert metrics["down: read closed"] <= 25 and metrics["narrow: read closed"] <= 18


def test_open_eyes_in_profile_do_not_read_closed(compute_metrics):
    assert compute_metrics(Measure.PROFILE_EYES)["beyond 65° of yaw: read closed"] <= 3
