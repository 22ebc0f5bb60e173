"""The protocols for action units and 3D landmarks, on predictors with known errors."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from mvface.face import ACTION_UNITS
from mvface.geometry.rotation import euler_to_matrix
from mvface.training.datasets.action_unit_labels import CKPLUS_UNITS
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import run_protocol
from mvface.training.evaluation.predictor import Predictor
from mvface.training.evaluation.protocol_names import Measure

POINTS_3D = np.random.default_rng(0).uniform(0, 100, (68, 3))


def write_dataset(directory, count, **labels):
    """Each image's intensity is its index, which the fake predictors read."""
    directory.mkdir(parents=True)
    for index in range(count):
        cv2.imwrite(directory / f"{index}.png", np.full((8, 8), index, np.uint8))
    np.savez(directory / "labels.npz", name=[str(index) for index in range(count)], **labels)


def evaluate_fit_function(measure, path, fit):
    return {metric.name: metric.value for metric in run_protocol(measure, EvaluationData(path), Predictor(fit, None))}


@pytest.fixture
def action_unit_directory(tmp_path):
    rows = [[label] * len(CKPLUS_UNITS) for label in (0, -1, 1, 1)]
    rows[3][CKPLUS_UNITS.index(25)] = 0
    write_dataset(tmp_path / "ckplus/test", 4, box=[(0, 0, 8, 8)] * 4, action_units=rows)
    write_dataset(tmp_path / "genki/test", 4, box=[(0, 0, 8, 8)] * 4, smile=[0, 0, 1, 1])
    return tmp_path


@pytest.fixture
def aflw_directory(tmp_path):
    labels = {"points": POINTS_3D[:, :2], "occlusion": np.zeros(68), "points_3d": POINTS_3D, "pitch_yaw_roll": [0] * 3}
    write_dataset(tmp_path / "aflw2000/test", 3, **{key: [value] * 3 for key, value in labels.items()})
    return tmp_path


def test_f1_skips_uncoded_frames_and_counts_a_missing_face_as_inactive(action_unit_directory):
    def fit(image, _):
        probability = (0.1, 0.6, 0.9, None)[image.max()]
        return [SimpleNamespace(action_units=dict.fromkeys(ACTION_UNITS, probability))] if probability else []

    metrics = evaluate_fit_function(Measure.ACTION_UNITS, action_unit_directory, fit)
    assert (metrics["unit 1: F1"], metrics["unit 25: F1"]) == pytest.approx((2 / 3, 1))
    assert metrics["mean F1"] == pytest.approx((12 * 2 / 3 + 1) / 13)
    assert metrics["smile: AUROC"] == 0.5


def evaluate_camera_points(directory, points, detected_count=3):
    def fit(image, _, focal_px=None):
        return [SimpleNamespace(landmarks_3d=points)] if image.max() < detected_count else []

    return list(evaluate_fit_function(Measure.LANDMARKS_3D, directory, fit).values())


def test_3d_error_ignores_translation_and_scale_but_not_rotation_or_depth_sign(aflw_directory):
    points = 0.7 * POINTS_3D * (1, 1, -1) + (10, -20, 600)
    assert evaluate_camera_points(aflw_directory, points) == pytest.approx([0, 0], abs=1e-6)
    assert min(evaluate_camera_points(aflw_directory, points @ euler_to_matrix((0, 10, 0)))) > 5
    assert min(evaluate_camera_points(aflw_directory, POINTS_3D)) > 20


def test_3d_median_counts_missing_faces_as_the_worst(aflw_directory):
    assert evaluate_camera_points(aflw_directory, POINTS_3D, detected_count=1) == [np.inf] * 2


@pytest.mark.usefixtures("action_unit_directory", "aflw_directory")
@pytest.mark.parametrize("measure", [Measure.ACTION_UNITS, Measure.LANDMARKS_3D])
def test_missing_component_gives_nan(tmp_path, measure):
    face = SimpleNamespace(action_units=None, landmarks_3d=None)
    assert np.isnan(list(evaluate_fit_function(measure, tmp_path, lambda *_, **__: [face]).values())).all()
