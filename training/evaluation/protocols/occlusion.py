"""`occlusion`: detection of faces with masks and sunglasses, with no initial box."""

from mvface.training.datasets.layout import MASKS_TEST_DIRECTORY, SUNGLASSES_TEST_DIRECTORY
from mvface.training.evaluation.box_recall import compute_crop_recall
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.predictor import Predictor

_DIRECTORIES = {"masks": MASKS_TEST_DIRECTORY, "sunglasses": SUNGLASSES_TEST_DIRECTORY}


def evaluate_occlusion(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the recall of `predictor` on the masks and sunglasses test sets of `data`."""
    return [
        Metric(f"{name}: recall", compute_crop_recall(data.path / directory, predictor), "%")
        for name, directory in _DIRECTORIES.items()
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_occlusion, runs_by_default=lambda data: data.has_directories(*_DIRECTORIES.values())
)
