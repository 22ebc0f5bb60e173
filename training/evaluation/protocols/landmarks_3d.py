"""`3d`: the error of `Face.landmarks_3d` on AFLW2000, after translation and scale but not rotation.

The labels are orthographic. The default camera is wide-angle, and close to a face that fills a crop, so its perspective
and its oblique line of sight count as error. The second metric removes both with a very long focal length.
"""

from functools import partial

import numpy as np

from mvface.training.datasets.layout import AFLW_TEST_DIRECTORY
from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.box_fitting import compute_3d_label_box, fit_from_perturbed_boxes
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_median
from mvface.training.evaluation.nme import BOX_NME, compute_box_size_px, get_points_3d
from mvface.training.evaluation.predictor import Predictor

_ORTHOGRAPHIC_FOCAL_PX = 1e5
_LABEL_AXIS_SIGNS = (1, 1, -1)  # the labels' z points toward the camera


def compute_3d_error(landmarks_3d: np.ndarray, face: LabeledFace) -> float:
    """Return the mean distance from the labels of `face` to `landmarks_3d`, after their least-squares alignment."""
    predicted, expected = (
        points - points.mean(axis=0) for points in (landmarks_3d * np.array(_LABEL_AXIS_SIGNS), get_points_3d(face))
    )
    scale = np.vdot(predicted, expected) / np.vdot(predicted, predicted)
    return float(100 * np.linalg.norm(scale * predicted - expected, axis=1).mean() / compute_box_size_px(face))


def _compute_median_error(faces: list[LabeledFace], predictor: Predictor) -> float:
    """A face without a prediction has an infinite error."""
    errors = []
    for face, prediction in fit_from_perturbed_boxes(faces, predictor, initial_box=compute_3d_label_box):
        if prediction is None:
            errors.append(np.inf)
        else:
            errors.append(
                np.nan if prediction.landmarks_3d is None else compute_3d_error(prediction.landmarks_3d, face)
            )
    return compute_median(errors)


def evaluate_landmarks_3d(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the median error of `predictor` on `data` with both cameras, or NaN if it has no 3D landmarks."""
    orthographic_predictor = predictor._replace(fit=partial(predictor.fit, focal_px=_ORTHOGRAPHIC_FOCAL_PX))
    return [
        Metric(f"{camera_name} camera: median error", _compute_median_error(data.aflw2000_faces, variant), BOX_NME.unit)
        for camera_name, variant in (("default", predictor), ("orthographic", orthographic_predictor))
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_landmarks_3d, runs_by_default=lambda data: data.has_directories(AFLW_TEST_DIRECTORY)
)
