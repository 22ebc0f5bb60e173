"""`stills`: interocular NME on images with 68-point labels."""

from collections.abc import Sequence

from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.box_fitting import compute_2d_label_box, score_box_fits
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, SampleResult, compute_failure_percentage
from mvface.training.evaluation.nme import INTEROCULAR_NME
from mvface.training.evaluation.predictor import Predictor


def score_images(faces: Sequence[LabeledFace], predictor: Predictor) -> list[SampleResult]:
    """Return the interocular NME of `predictor` on each of `faces`, initialized from the box of the 2D labels."""
    return score_box_fits(faces, predictor, initial_box=compute_2d_label_box, nme=INTEROCULAR_NME)


def evaluate_images(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean NME and the failure rate of `predictor` on each landmark set in `data`."""
    metrics = []
    for set_name, faces in data.landmark_sets.items():
        samples = score_images(faces, predictor)
        errors = [sample.error for sample in samples]
        metrics += [
            Metric.from_samples(f"{set_name}: NME", samples, INTEROCULAR_NME.unit),
            Metric(f"{set_name}: failures", compute_failure_percentage(errors, INTEROCULAR_NME.failure_threshold), "%"),
        ]
    return metrics


PROTOCOL = EvaluationProtocol(evaluate_images, runs_by_default=lambda data: data.has_landmark_sets)
