"""`iris`: the error of the iris centers on FaceSynthetics.

Its labels do not say which eyes are hidden. An eye counts as visible if its labeled eyelids are apart and the
predictor reports its iris, so the fraction that is reported belongs beside the error.
"""

import numpy as np

from mvface.geometry.landmarks import LOWER_EYELIDS, UPPER_EYELIDS
from mvface.training.datasets.layout import FACESYNTHETICS_DIRECTORY
from mvface.training.datasets.readers import LabeledFace, read_crop_labels
from mvface.training.evaluation.box_fitting import compute_2d_label_box, fit_from_perturbed_boxes
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_mean, compute_percentage
from mvface.training.evaluation.predictor import Predictor

_MIN_OPEN_GAP_RATIO = 0.03  # of the distance between the pupils: about 2 mm


def compute_iris_errors(data: EvaluationData, predictor: Predictor) -> np.ndarray:
    """Return the error of each open eye in percent of the distance between the pupils; NaN if it is not reported."""
    paths, labels = read_crop_labels(data.path / FACESYNTHETICS_DIRECTORY)
    faces = list(map(LabeledFace.from_points, paths, labels["points_projected"], strict=True))
    pairs = fit_from_perturbed_boxes(faces, predictor, initial_box=compute_2d_label_box)
    errors = []
    for (face, prediction), expected_centers in zip(pairs, labels["iris"], strict=True):
        pupil_distance_px = np.linalg.norm(expected_centers[1] - expected_centers[0])
        gaps_px = np.linalg.norm(face.points[LOWER_EYELIDS] - face.points[UPPER_EYELIDS], axis=1).reshape(2, 2)
        centers = (prediction.right_eye.iris_center, prediction.left_eye.iris_center) if prediction else (None, None)
        for center, expected_center, gap_px in zip(centers, expected_centers, gaps_px.mean(axis=1), strict=True):
            if gap_px >= _MIN_OPEN_GAP_RATIO * pupil_distance_px:
                errors.append(100 * np.linalg.norm(center - expected_center) / pupil_distance_px if center else np.nan)
    return np.array(errors)


def evaluate_iris(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean iris error of `predictor` on `data`, and the fraction of the open eyes that it covers."""
    errors = compute_iris_errors(data, predictor)
    return [
        Metric("mean error", compute_mean(errors), "% of the distance between the pupils"),
        Metric("open eyes with an iris", compute_percentage(np.isfinite(errors)), "%"),
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_iris, runs_by_default=lambda data: data.has_directories(FACESYNTHETICS_DIRECTORY)
)
