"""`confidence`: how well `Face.point_confidence` separates visible from occluded landmarks on AFLW2000."""

import numpy as np

from mvface.training.datasets.layout import AFLW_TEST_DIRECTORY
from mvface.training.evaluation.box_fitting import compute_3d_label_box, fit_from_perturbed_boxes
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_auroc
from mvface.training.evaluation.predictor import Predictor


def evaluate_point_confidence(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the AUROC of `predictor` on `data` for all occluded points, and for each type of occlusion."""
    all_pairs = fit_from_perturbed_boxes(data.aflw2000_faces, predictor, initial_box=compute_3d_label_box)
    pairs = [(face, prediction) for face, prediction in all_pairs if prediction]
    confidences = np.concatenate([prediction.point_confidence for _, prediction in pairs])
    is_visible = np.concatenate([face.visible for face, _ in pairs])
    is_self_occluded = ~np.concatenate([face.labeled for face, _ in pairs])  # such points have no 2D label
    negative_masks = {
        "points: AUROC": ~is_visible,
        "points behind an object: AUROC": ~is_visible & ~is_self_occluded,
        "points behind the head: AUROC": is_self_occluded,
    }
    return [
        Metric(name, compute_auroc(confidences[is_visible], confidences[mask]), "")
        for name, mask in negative_masks.items()
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_point_confidence, runs_by_default=lambda data: data.has_directories(AFLW_TEST_DIRECTORY)
)
