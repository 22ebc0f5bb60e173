"""`driver-events`: the driver monitor's closure alerts and yawns, against the labeled intervals of real clips."""

import json
import math
from collections.abc import Iterable
from pathlib import Path

from mvface.driver.monitor import DriverMonitor
from mvface.driver.state import Event, EventType
from mvface.face import Face
from mvface.sources.paths import is_video_file
from mvface.tracking.config import DEFAULT_CONFIG
from mvface.training.datasets.layout import DRIVER_LABELS_FILE, DRIVERS_DIRECTORY, VIDEO_DIRECTORY
from mvface.training.datasets.readers import require_path
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.eye_states import track_video
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.predictor import Predictor

type Span = tuple[float, float]
type ClipLabels = dict[str, list[Span]]  # by kind, such as "closed"; a missing kind has no interval

_MIN_CLOSURE_S = {EventType.MICROSLEEP: 1.3, EventType.SLEEP: 3.3}  # the default thresholds, plus the labels' error
# The labels of each clip in the other directories. Their people are awake, and YawDD's yawn at unlabeled times.
_LABELS_BY_DIRECTORY: dict[str, ClipLabels] = {"yawdd/video": {"unlabeled_yawns": [(0, math.inf)]}, VIDEO_DIRECTORY: {}}
_LABELS_BY_FILE: dict[str, ClipLabels] = {"driver_eyes_closing.mp4": {"closed": [(4.4, 8.9)]}}


def list_labeled_clips(data: EvaluationData) -> dict[Path, ClipLabels]:
    """Return the labels of the drivers' clips in `data`, and of the clips of people who are awake, if there are any."""
    directory = data.path / DRIVERS_DIRECTORY
    labels_by_name = json.loads(require_path(directory / DRIVER_LABELS_FILE).read_bytes())
    clips = {directory / name: labels for name, labels in labels_by_name.items()}
    for name, labels in _LABELS_BY_DIRECTORY.items():
        for path in sorted(filter(is_video_file, (data.path / name).glob("*"))):
            clips[path] = _LABELS_BY_FILE.get(path.name, labels)
    return clips


def list_events(frames: Iterable[tuple[float, list[Face]]]) -> list[Event]:
    """Return the events of a default `DriverMonitor` on `frames`, each a timestamp and its faces."""
    monitor = DriverMonitor()
    return [event for time_s, faces in frames for event in monitor.update(faces, time_s).ended] + monitor.finish()


def score_events(clips: Iterable[tuple[ClipLabels, list[Event]]]) -> list[Metric]:
    """Return the metrics of `clips`, each its labels and its events. An event matches any interval it overlaps."""
    hits: dict[EventType, list[bool]] = {kind: [] for kind in (*_MIN_CLOSURE_S, EventType.YAWN)}
    false_closure_count = false_yawn_count = 0
    for labels, events in clips:
        closures, yawns = labels.get("closed", []), labels.get("yawn", [])
        excused = [*closures, *labels.get("down", []), *labels.get("unsure", [])]
        spans = {kind: [(event.onset_s, event.end_s) for event in events if event.kind is kind] for kind in hits}
        for kind, min_duration_s in _MIN_CLOSURE_S.items():
            required = [span for span in closures if _measure_outside_s(span, yawns) >= min_duration_s]
            hits[kind] += [_count_overlaps(span, spans[kind]) == 1 for span in required]
            false_closure_count += sum(not _count_overlaps(span, excused) for span in spans[kind])
        hits[EventType.YAWN] += [_count_overlaps(span, spans[EventType.YAWN]) > 0 for span in yawns]
        possible_yawns = yawns + labels.get("unlabeled_yawns", [])
        false_yawn_count += sum(not _count_overlaps(span, possible_yawns) for span in spans[EventType.YAWN])
    return [
        Metric("closures with one microsleep", compute_percentage(hits[EventType.MICROSLEEP]), "%"),
        Metric("closures with one sleep", compute_percentage(hits[EventType.SLEEP]), "%"),
        Metric("false closure alerts", false_closure_count, "events"),
        Metric("yawns detected", compute_percentage(hits[EventType.YAWN]), "%"),
        Metric("false yawns", false_yawn_count, "events"),
    ]


def _count_overlaps(span: Span, others: list[Span]) -> int:
    return sum(start_s <= span[1] and span[0] <= end_s for start_s, end_s in others)


def _measure_outside_s(span: Span, excluded: list[Span]) -> float:
    """Return the duration of the longest part of `span` that is outside the disjoint intervals in `excluded`."""
    inner = sorted(other for other in excluded if _count_overlaps(span, [other]))
    starts_s, ends_s = [span[0], *(end_s for _, end_s in inner)], [*(start_s for start_s, _ in inner), span[1]]
    return round(max(end_s - start_s for start_s, end_s in zip(starts_s, ends_s, strict=True)), 3)


def track_driver_clip(path: Path, predictor: Predictor) -> Iterable[tuple[float, list[Face]]]:
    """Yield the timestamp and the faces of each frame at `path`, with the tracker settings of `mvface monitor`."""
    config = DEFAULT_CONFIG.for_driver_monitoring()
    return track_video(path, predictor.create_tracker(max_faces=config.max_faces, smallest_share=config.smallest_share))


def evaluate_driver_events(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return how well the events on the faces of `predictor` match the labels of the clips in `data`."""
    clips = list_labeled_clips(data)
    return score_events((labels, list_events(track_driver_clip(path, predictor))) for path, labels in clips.items())


PROTOCOL = EvaluationProtocol(
    evaluate_driver_events, runs_by_default=lambda data: data.has_directories(DRIVERS_DIRECTORY)
)
