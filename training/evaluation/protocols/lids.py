"""`lids`: how often closed, lowered and narrow eyes read closed in photos."""

from mvface.sources.images.decoding import read_image
from mvface.training.datasets.layout import LIDS_TEST_DIRECTORY
from mvface.training.datasets.readers import LIDS_BOX, read_lid_states
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.eye_states import has_closed_eyes
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.predictor import Predictor


def evaluate_lids(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the percentage of the faces in each state that read closed to `predictor`."""
    state_by_path, metrics = read_lid_states(data.path / LIDS_TEST_DIRECTORY), []
    for state in ("closed", "down", "narrow"):
        results = (predictor.fit(read_image(path), LIDS_BOX) for path in state_by_path if state_by_path[path] == state)
        percentage = compute_percentage(any(map(has_closed_eyes, faces)) for faces in results)
        metrics.append(Metric(f"{state}: read closed", percentage, "%"))
    return metrics


PROTOCOL = EvaluationProtocol(evaluate_lids, runs_by_default=lambda data: data.has_directories(LIDS_TEST_DIRECTORY))
