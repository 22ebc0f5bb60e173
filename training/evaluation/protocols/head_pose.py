"""`pose`: mean absolute error of pitch, yaw and roll on AFLW2000."""

import numpy as np

from mvface.training.datasets.layout import AFLW_TEST_DIRECTORY
from mvface.training.evaluation.box_fitting import compute_3d_label_box, fit_from_perturbed_boxes
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_mean
from mvface.training.evaluation.predictor import Predictor

_ANGLE_NAMES = "pitch", "yaw", "roll"


def evaluate_head_pose(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean absolute error of `predictor` on `data` for each angle, and over all three."""
    pairs = fit_from_perturbed_boxes(data.aflw2000_faces, predictor, initial_box=compute_3d_label_box)
    errors_deg = np.abs(
        [
            np.array(prediction.pose) - face.pitch_yaw_roll_deg
            for face, prediction in pairs
            if prediction and face.has_pose
        ]
    )
    metrics = [
        Metric(f"{angle_name}: mean error", compute_mean(angle_errors_deg), "°")
        for angle_name, angle_errors_deg in zip(_ANGLE_NAMES, errors_deg.T, strict=True)
    ]
    return [*metrics, Metric("all three: mean error", compute_mean(errors_deg.ravel()), "°")]


PROTOCOL = EvaluationProtocol(
    evaluate_head_pose, runs_by_default=lambda data: data.has_directories(AFLW_TEST_DIRECTORY)
)
