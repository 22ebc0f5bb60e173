"""`infrared`: detection of faces in night-vision images, with no initial box."""

from mvface.training.datasets.layout import INFRARED_TEST_DIRECTORY
from mvface.training.evaluation.box_recall import compute_crop_recall
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.predictor import Predictor


def evaluate_infrared(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the recall of `predictor` on the infrared test set of `data`."""
    return [Metric("recall", compute_crop_recall(data.path / INFRARED_TEST_DIRECTORY, predictor), "%")]


PROTOCOL = EvaluationProtocol(
    evaluate_infrared, runs_by_default=lambda data: data.has_directories(INFRARED_TEST_DIRECTORY)
)
