"""`closures`: whether the eyes read closed, and have no gaze, in the closed intervals of real clips, and only there."""

import json

from mvface.training.datasets.layout import DRIVER_LABELS_FILE, DRIVERS_DIRECTORY
from mvface.training.datasets.readers import require_path
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.eye_states import has_closed_eyes, track_video
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.predictor import Predictor

_INTERVAL_KINDS = ("closed", "down", "yawn", "unsure")
_INNER_MARGIN_S, _OUTER_MARGIN_S = 0.2, 0.3


def evaluate_closures(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return how the closed frames of `data`, and the frames outside every labeled interval, read to `predictor`."""
    directory = data.path / DRIVERS_DIRECTORY
    closed_faces, other_faces = [], []
    for name, labels in json.loads(require_path(directory / DRIVER_LABELS_FILE).read_bytes()).items():
        intervals = [interval for kind in _INTERVAL_KINDS for interval in labels[kind]]
        for time_s, faces in track_video(directory / name, predictor.create_tracker()):
            face = faces[0] if faces else None
            if any(
                start_s + _INNER_MARGIN_S <= time_s <= end_s - _INNER_MARGIN_S for start_s, end_s in labels["closed"]
            ):
                closed_faces.append(face)
            elif not any(start_s - _OUTER_MARGIN_S < time_s < end_s + _OUTER_MARGIN_S for start_s, end_s in intervals):
                other_faces.append(face)
    return [
        Metric("closed frames that read closed", compute_percentage(map(has_closed_eyes, closed_faces)), "%"),
        Metric("closed frames with a gaze", compute_percentage(bool(face and face.gaze) for face in closed_faces), "%"),
        Metric("other frames that read closed", compute_percentage(map(has_closed_eyes, other_faces)), "%"),
    ]


PROTOCOL = EvaluationProtocol(evaluate_closures, runs_by_default=lambda data: data.has_directories(DRIVERS_DIRECTORY))
