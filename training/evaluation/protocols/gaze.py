"""`gaze`: angular error on Columbia, and the range of gaze yaw on Pointing'04."""

import numpy as np

from mvface.face import Gaze
from mvface.geometry.rotation import angles_to_axis
from mvface.training.datasets.layout import COLUMBIA_TEST_DIRECTORY, POINTING04_DIRECTORY
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.box_recall import find_face_in_box
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_mean, compute_percentage
from mvface.training.evaluation.predictor import Predictor

_MAX_ANGLE_DEG = 45
_MISSING_GAZE = Gaze(0, 0)


def compute_mean_angle_deg(predicted_deg: np.ndarray, expected_deg: np.ndarray) -> float:
    """Return the mean angle between the directions in the rows of two (n, 2) arrays of pitch and yaw."""
    cosines = [
        np.dot(angles_to_axis(*predicted), angles_to_axis(*expected))
        for predicted, expected in zip(predicted_deg.tolist(), expected_deg.tolist(), strict=True)
    ]
    return compute_mean(np.degrees(np.arccos(np.clip(cosines, -1, 1))))


def _evaluate_columbia(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    paths, labels = read_crop_labels(data.path / COLUMBIA_TEST_DIRECTORY)
    faces = [find_face_in_box(path, box, predictor) for path, box in zip(paths, labels["box"], strict=True)]
    gazes = [face.gaze if face else None for face in faces]
    predicted_deg, expected_deg = np.array([gaze or _MISSING_GAZE for gaze in gazes], float), labels["gaze_pitch_yaw"]
    calibrated_deg = predicted_deg.copy()
    for person in np.unique(labels["person"]):
        is_person = labels["person"] == person
        calibrated_deg[is_person] -= (predicted_deg - expected_deg)[is_person].mean(axis=0)
    return [
        Metric("mean error", compute_mean_angle_deg(predicted_deg, expected_deg), "°"),
        Metric("mean error without each person's offset", compute_mean_angle_deg(calibrated_deg, expected_deg), "°"),
        Metric("faces with gaze", compute_percentage(gaze is not None for gaze in gazes), "%"),
    ]


def _compute_slope(pans_deg: np.ndarray, yaws_deg: np.ndarray) -> float:
    return float(np.polyfit(pans_deg, yaws_deg, 1)[0]) if len(np.unique(pans_deg)) > 1 else np.nan


def _evaluate_range(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """The slopes cover the images with a gaze. At a steep tilt, yaw is no longer the dataset's pan."""
    rows = []
    for sample in data.pointing04_samples:
        if abs(sample.pan_deg) <= _MAX_ANGLE_DEG:
            face = find_face_in_box(sample.path, sample.box, predictor)
            rows.append((sample.tilt_deg, sample.pan_deg, face.gaze.yaw if face and face.gaze else np.nan))
    tilts_deg, pans_deg, yaws_deg = np.reshape(rows, (-1, 3)).T
    has_gaze = np.isfinite(yaws_deg)
    is_level = has_gaze & (np.abs(tilts_deg) <= _MAX_ANGLE_DEG)
    return [
        Metric("range slope, every tilt", _compute_slope(pans_deg[has_gaze], yaws_deg[has_gaze]), ""),
        Metric("range slope, tilt within 45°", _compute_slope(pans_deg[is_level], yaws_deg[is_level]), ""),
        Metric("range: faces with gaze", compute_percentage(has_gaze), "%"),
    ]


def evaluate_gaze(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the gaze error of `predictor`, and its range if `data` contains Pointing'04."""
    metrics = _evaluate_columbia(data, predictor)
    return metrics + _evaluate_range(data, predictor) if data.has_directories(POINTING04_DIRECTORY) else metrics


PROTOCOL = EvaluationProtocol(evaluate_gaze, runs_by_default=lambda data: data.has_directories(COLUMBIA_TEST_DIRECTORY))
