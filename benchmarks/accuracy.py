"""Evaluates mvface and MediaPipe Face Mesh with the same protocol code and seeds."""

import json
from pathlib import Path

from peer import MediaPipeAdapter
from table import print_table

from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import list_default_measures, run_protocol
from mvface.training.evaluation.predictor import Predictor, create_predictor
from mvface.training.evaluation.protocol_names import Measure

# The other protocols need outputs that MediaPipe does not provide.
_MEDIAPIPE_MEASURES = set(Measure) - {
    Measure.CLIPS,
    Measure.BLINKS,
    Measure.CLOSURES,
    Measure.DRIVER_EVENTS,
    Measure.LIDS,
    Measure.PROFILE_EYES,
    Measure.YAWNS,
    Measure.CONFIDENCE,
    Measure.POSE,
    Measure.GAZE,
    Measure.LANDMARKS_3D,
    Measure.ACTION_UNITS,
}


def print_accuracy_table(data_directory: Path, mediapipe: MediaPipeAdapter, previous_report: Path | None) -> None:
    """Print every default accuracy metric for mvface and, where it applies, for MediaPipe.

    Args:
        data_directory: Contains the test sets.
        mediapipe: The peer.
        previous_report: The figures.json of an earlier evaluation, which adds a "Before" column.
    """
    previous_results = json.loads(previous_report.read_text(encoding="utf-8")) if previous_report else {}
    data = EvaluationData(data_directory)
    peer_predictor = Predictor(mediapipe.fit, mediapipe.create_tracker)
    column_names = ("Before", "mvface", "MediaPipe") if previous_report else ("mvface", "MediaPipe")
    rows = []
    for measure in list_default_measures(data):
        if measure is Measure.SPEED:
            continue
        metrics = run_protocol(measure, data, create_predictor())
        peer_metrics = run_protocol(measure, data, peer_predictor) if measure in _MEDIAPIPE_MEASURES else []
        columns = {
            "Before": {entry["name"]: entry["value"] for entry in previous_results.get(measure, [])},
            "mvface": {metric.name: metric.value for metric in metrics},
            "MediaPipe": {metric.name: metric.value for metric in peer_metrics},
        }
        for metric in metrics:
            cells = [_format_value(columns[column_name].get(metric.name)) for column_name in column_names]
            rows.append((f"`{measure}`", metric.name, *cells, metric.unit))
    print_table(("Measure", "Metric", *column_names, "Unit"), rows)


def _format_value(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"
