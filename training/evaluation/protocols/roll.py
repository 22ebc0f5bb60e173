"""`roll`: detection and alignment on rotated copies of the test images, with no initial box."""

import cv2
import numpy as np

from mvface.sources.images.decoding import read_image
from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.nme import compute_interocular_nme
from mvface.training.evaluation.predictor import Predictor

_ANGLES_DEG = {"45°": (45,), "60°": (60,), "±90°": (90, -90), "180°": (180,)}
_MAX_CORRECT_NME = 10
_MIN_WRONG_NME = 20


def rotate_sample(image: np.ndarray, points: np.ndarray, angle_deg: float) -> tuple[np.ndarray, np.ndarray]:
    """Rotate `image` and its `points` clockwise, onto a black canvas that contains the whole image."""
    size_px = np.array(image.shape[1::-1])
    affine: np.ndarray = cv2.getRotationMatrix2D(((size_px - 1) / 2).tolist(), -angle_deg, 1)
    canvas_size_px = np.rint(np.abs(affine[:, :2]) @ size_px).astype(int)
    affine[:, 2] += (canvas_size_px - size_px) / 2
    return cv2.warpAffine(image, affine, canvas_size_px.tolist()), points @ affine[:, :2].T + affine[:, 2]


def evaluate_roll(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the rate of correct fits of `predictor` at each angle, and of wrong fits over all the angles."""
    faces = [face for subset in data.landmark_sets.values() for face in subset]
    errors_by_name = {
        name: [_compute_best_error(face, angle_deg, predictor) for angle_deg in angles_deg for face in faces]
        for name, angles_deg in _ANGLES_DEG.items()
    }
    metrics = [
        Metric(f"{name}: correct fits", compute_percentage(error <= _MAX_CORRECT_NME for error in errors), "%")
        for name, errors in errors_by_name.items()
    ]
    is_wrong = [error > _MIN_WRONG_NME for errors in errors_by_name.values() for error in errors]
    return [*metrics, Metric("all angles: wrong fits", compute_percentage(is_wrong), "%")]


def _compute_best_error(face: LabeledFace, angle_deg: float, predictor: Predictor) -> float:
    """Return the lowest NME among the predictions, since an image may show other people, or NaN if there is none."""
    image, points = rotate_sample(read_image(face.path), face.points, angle_deg)
    errors = (compute_interocular_nme(prediction.landmarks, points) for prediction in predictor.fit(image, None))
    return min(errors, default=np.nan)


PROTOCOL = EvaluationProtocol(evaluate_roll, runs_by_default=lambda data: data.has_landmark_sets)
