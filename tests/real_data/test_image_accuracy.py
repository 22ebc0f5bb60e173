import numpy as np
import pytest

import mvface
from mvface.geometry.landmarks import LOWER_EYELIDS, UPPER_EYELIDS
from mvface.sources.images.decoding import read_image
from mvface.training.evaluation.protocol_names import Measure


def test_300w_nme_is_within_bounds(compute_metrics):
    metrics = compute_metrics(Measure.STILLS)
    assert metrics["common: NME"] <= 3.05
    assert metrics["challenging: NME"] <= 5.2


def test_profile_nme_is_within_bounds(compute_metrics):
    metrics = compute_metrics(Measure.ANGLES)
    assert metrics["60-90°: NME"] <= 2.75
    assert metrics["60-90°: failures"] <= 2  # one of the 53 faces


def test_head_pose_error_is_within_bounds(compute_metrics):
    metrics = compute_metrics(Measure.POSE)
    assert metrics["pitch: mean error"] <= 4.05
    assert metrics["yaw: mean error"] <= 3.05
    assert metrics["roll: mean error"] <= 2.35
    assert metrics["all three: mean error"] <= 3.1


def test_occluded_faces_are_found(compute_metrics):
    metrics = compute_metrics(Measure.OCCLUSION)
    assert metrics["masks: recall"] >= 98
    assert metrics["sunglasses: recall"] >= 92


def test_lips_close_and_open_fully(compute_metrics):
    metrics = compute_metrics(Measure.MOUTH)
    assert metrics["closed lips: mean gap error"] <= 0.6
    assert metrics["wide open: predicted over labeled gap"] >= 0.93


@pytest.mark.parametrize(("name", "roll_deg"), [("roll_45.jpg", -46), ("shirt_button.jpg", -4), ("black_mask.jpg", 0)])
def test_difficult_photo_has_exactly_one_face(cases_directory, name, roll_deg):
    (face,) = mvface.fit(read_image(cases_directory / name))
    assert face.pose.roll == pytest.approx(roll_deg, abs=5)


def test_landmarks_of_a_wink_close_on_one_eye_only(cases_directory):
    points = mvface.fit(read_image(cases_directory / "wink.png"))[0].landmarks
    gaps_px = np.linalg.norm(points[UPPER_EYELIDS] - points[LOWER_EYELIDS], axis=1).reshape(2, 2).mean(axis=1)
    closed_ratio, open_ratio = gaps_px / np.linalg.norm(points[[36, 42]] - points[[39, 45]], axis=1)
    assert closed_ratio < 0.08 and open_ratio > 0.25
