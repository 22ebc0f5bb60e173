"""`blinks`: F1 score of the driver monitor's blink events."""

import numpy as np

from mvface.driver.monitor import DriverMonitor
from mvface.driver.state import Event, EventType
from mvface.training.evaluation.blink_matching import TrackedBlinkVideo, compute_blink_f1, track_blink_video
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.predictor import Predictor


def _detect_blink_frames(video: TrackedBlinkVideo) -> np.ndarray:
    """Return a boolean mask of the frames that lie inside a blink event."""
    monitor = DriverMonitor()
    events: list[Event] = []
    for faces, time_s in zip(video.faces_per_frame, video.times_s.tolist(), strict=True):
        events += monitor.update(faces, time_s).ended
    events += monitor.finish()

    is_blinking = np.zeros(len(video.times_s), bool)
    for event in events:
        if event.kind is EventType.BLINK:
            is_blinking |= (event.start_s <= video.times_s) & (video.times_s < event.end_s)
    return is_blinking


def evaluate_blink_events(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the F1 score on `data` of a default `DriverMonitor` that receives the faces from `predictor`."""
    videos = (track_blink_video(path, predictor.create_tracker()) for path in data.blink_videos)
    f1_score = compute_blink_f1((_detect_blink_frames(video), video.labeled_blinks) for video in videos)
    return [Metric("blink events: F1", f1_score, "")]


PROTOCOL = EvaluationProtocol(evaluate_blink_events, runs_by_default=lambda data: data.has_blink_videos)
