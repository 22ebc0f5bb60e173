"""`mouth`: the gap between the inner lips, on closed and on wide-open mouths."""

from mvface.training.evaluation.box_fitting import compute_2d_label_box, fit_from_perturbed_boxes
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_mean
from mvface.training.evaluation.nme import INTEROCULAR_NME
from mvface.training.evaluation.predictor import Predictor
from mvface.training.geometry.distances import compute_interocular_distance, compute_lip_gap

# In percent of the interocular distance.
_MAX_CLOSED_GAP = 2
_MIN_WIDE_OPEN_GAP = 25


def evaluate_mouth(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the lip gap error of `predictor` on closed mouths, and its gap ratio on wide-open ones."""
    faces = [face for subset in data.landmark_sets.values() for face in subset]
    closed_errors, open_ratios = [], []
    for face, prediction in fit_from_perturbed_boxes(faces, predictor, initial_box=compute_2d_label_box):
        if prediction:
            percent_per_px = 100 / compute_interocular_distance(face.points)
            expected_gap = percent_per_px * compute_lip_gap(face.points)
            predicted_gap = percent_per_px * compute_lip_gap(prediction.landmarks)
            if expected_gap < _MAX_CLOSED_GAP:
                closed_errors.append(abs(predicted_gap - expected_gap))
            elif expected_gap > _MIN_WIDE_OPEN_GAP:
                open_ratios.append(predicted_gap / expected_gap)
    return [
        Metric("closed lips: mean gap error", compute_mean(closed_errors), INTEROCULAR_NME.unit),
        Metric("wide open: predicted over labeled gap", compute_mean(open_ratios), ""),
    ]


PROTOCOL = EvaluationProtocol(evaluate_mouth, runs_by_default=lambda data: data.has_landmark_sets)
