"""`eyelids`: how well the eye aspect ratio (EAR) of the landmarks alone detects blinks."""

import numpy as np

from mvface.geometry.landmarks import LEFT_EYE, LOWER_EYELIDS, RIGHT_EYE, UPPER_EYELIDS
from mvface.training.evaluation.blink_matching import compute_blink_f1, track_blink_video
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_median
from mvface.training.evaluation.predictor import Predictor

_RELATIVE_EAR_THRESHOLDS = np.arange(0.2, 1, 0.01)
# The image-left and image-right corner of each eye.
_IMAGE_LEFT_CORNERS = [RIGHT_EYE[0], LEFT_EYE[0]]
_IMAGE_RIGHT_CORNERS = [RIGHT_EYE[3], LEFT_EYE[3]]


def compute_eye_aspect_ratio(points: np.ndarray) -> float:
    """Return the eyelid aperture over the eye width, averaged over both eyes of the (68, 2) `points`."""
    apertures_px = np.linalg.norm(points[UPPER_EYELIDS] - points[LOWER_EYELIDS], axis=1).reshape(2, 2).mean(axis=1)
    widths_px = np.linalg.norm(points[_IMAGE_LEFT_CORNERS] - points[_IMAGE_RIGHT_CORNERS], axis=1)
    return float((apertures_px / widths_px).mean())


def evaluate_eyelids(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the blink F1 of `predictor` on `data` at the best threshold, and the median minimum EAR in a blink.

    The EAR is relative to its median over the video.
    """
    videos, min_relative_ears = [], []
    for path in data.blink_videos:
        video = track_blink_video(path, predictor.create_tracker())
        ears = np.array(
            [compute_eye_aspect_ratio(faces[0].landmarks) if faces else np.nan for faces in video.faces_per_frame]
        )
        relative_ears = ears / compute_median(ears)
        videos.append((relative_ears, video.labeled_blinks))
        min_relative_ears += [np.fmin.reduce(relative_ears[frame_indices]) for frame_indices in video.labeled_blinks]

    def compute_f1(threshold: float) -> float:
        return compute_blink_f1((values < threshold, labeled_blinks) for values, labeled_blinks in videos)

    return [
        Metric("blink F1", max(map(compute_f1, _RELATIVE_EAR_THRESHOLDS)), ""),
        Metric("gap left in a blink", compute_median(min_relative_ears), "of the open eye"),
    ]


PROTOCOL = EvaluationProtocol(evaluate_eyelids, runs_by_default=lambda data: data.has_blink_videos)
