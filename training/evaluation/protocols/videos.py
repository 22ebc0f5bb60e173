"""`clips`: interocular NME of the tracker on videos with per-frame 68-point labels, in the 300-VW layout."""

import math
from contextlib import closing

from mvface.errors import DataError
from mvface.sources.video.source import VideoSource
from mvface.tracking.tracker import Tracker
from mvface.training.datasets.annotation_files import LabeledClip
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, SampleResult, compute_failure_percentage
from mvface.training.evaluation.nme import INTEROCULAR_NME, compute_interocular_nme
from mvface.training.evaluation.predictor import Predictor

_MAX_FACES = 4  # the labeled face is not always the largest


def evaluate_videos(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean NME and the failure rate of `predictor` over all labeled video frames in `data`.

    Raises:
        DataError: A clip has labels beyond its last frame.
    """
    samples = []
    for clip in data.labeled_clips:
        samples += _score_clip(clip, predictor.create_tracker(max_faces=_MAX_FACES))
    errors = [sample.error for sample in samples]
    return [
        Metric.from_samples("clips: NME", samples, INTEROCULAR_NME.unit),
        Metric("clips: failures", compute_failure_percentage(errors, INTEROCULAR_NME.failure_threshold), "% of frames"),
    ]


def _score_clip(clip: LabeledClip, tracker: Tracker) -> list[SampleResult]:
    """Score the best-matching face in each labeled frame. To bound memory, only the worst frame keeps its image."""
    samples: list[SampleResult] = []
    worst_index, worst_image = 0, None
    with closing(VideoSource(clip.video)) as source:
        for frame in source.read_frames():
            faces = tracker.update(frame.image, frame.time_s)
            label_points = clip.labels.get(frame.index)
            if label_points is None:
                continue
            candidates = [(compute_interocular_nme(face.landmarks, label_points), face.landmarks) for face in faces]
            error, points = min(candidates, key=lambda candidate: candidate[0], default=(math.nan, None))
            sample = SampleResult(f"{clip.video}, frame {frame.index + 1}", error, points, label_points, None)
            if not samples or sample.sort_key > samples[worst_index].sort_key:
                worst_index, worst_image = len(samples), frame.image
            samples.append(sample)
    if len(samples) < len(clip.labels):
        raise DataError(f"{clip.video} has {frame.index + 1} frames, but labels up to frame {max(clip.labels) + 1}")
    if samples:
        samples[worst_index] = samples[worst_index]._replace(image=worst_image)
    return samples


PROTOCOL = EvaluationProtocol(evaluate_videos, runs_by_default=lambda data: data.has_labeled_clips)
