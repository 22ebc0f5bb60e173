"""`yawns`: recall and false positive rate of the driver monitor's yawn events, on still frames of YawDD."""

from pathlib import Path

import numpy as np

from mvface.driver.monitor import DriverMonitor
from mvface.driver.state import Event, EventType
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.layout import YAWDD_TEST_DIRECTORY
from mvface.training.datasets.readers import read_crop_labels
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.predictor import Predictor

_TIMES_S = np.linspace(0, 4, 41).tolist()


def _detect_yawn(path: Path, predictor: Predictor) -> bool:
    image, tracker, monitor = read_image(path), predictor.create_tracker(), DriverMonitor()
    events: list[Event] = []
    for time_s in _TIMES_S:
        events += monitor.update(tracker.update(image, time_s), time_s).ended
    return any(event.kind is EventType.YAWN for event in events + monitor.finish())


def evaluate_yawn_events(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return how often a default `DriverMonitor` reports a yawn when `predictor` tracks each image of `data`."""
    paths, labels = read_crop_labels(data.path / YAWDD_TEST_DIRECTORY)
    is_detected, is_yawn = np.array([_detect_yawn(path, predictor) for path in paths]), labels["yawn"] == 1
    return [
        Metric("yawn events: recall", compute_percentage(is_detected[is_yawn]), "%"),
        Metric("yawn events: false", compute_percentage(is_detected[~is_yawn]), "%"),
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_yawn_events, runs_by_default=lambda data: data.has_directories(YAWDD_TEST_DIRECTORY)
)
