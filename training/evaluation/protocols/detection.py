"""`finding`: face detection on whole images, with no initial box."""

import math
from typing import NamedTuple

from mvface.face import Face
from mvface.geometry.landmarks import Box, get_center_and_size
from mvface.sources.images.decoding import read_image
from mvface.training.datasets.layout import FDDB_TEST_DIRECTORY, POINTING04_DIRECTORY
from mvface.training.datasets.readers import HeadPoseSample, Scene
from mvface.training.evaluation.box_recall import is_face_detected
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.predictor import Predictor

_MIN_FACE_HEIGHT_PX = 60
_IMAGES_PER_FALSE_POSITIVE = 20
_MAX_RELATIVE_CENTER_DISTANCE = 0.5
_MAX_TILT_DEG = 30
_PROFILE_PAN_DEG = 60


class DetectionMatch(NamedTuple):
    """A detection's `confidence`, and the `label_box` that it matches, which is None for a false positive."""

    confidence: float
    label_box: Box | None


def match_detections(faces: list[Face], label_boxes: list[Box]) -> list[DetectionMatch]:
    """Match `faces` greedily to the nearest of `label_boxes`, in order of descending confidence.

    Each label is matched at most once, so a duplicate detection is a false positive.
    """
    unmatched_boxes = list(label_boxes)
    matches = []
    for face in sorted(faces, key=lambda face: -face.confidence):
        candidates = [(_compute_relative_distance(face.box, box), box) for box in unmatched_boxes]
        distance, label_box = min(candidates, default=(math.inf, None))
        if label_box is not None and distance <= _MAX_RELATIVE_CENTER_DISTANCE:
            unmatched_boxes.remove(label_box)
            matches.append(DetectionMatch(face.confidence, label_box))
        else:
            matches.append(DetectionMatch(face.confidence, None))
    return matches


def evaluate_detection(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the recall of `predictor` on the FDDB and Pointing'04 test sets of `data`."""
    # Both sets are read first, so that a missing one is reported before any inference.
    pointing04_samples, fddb_scenes = data.pointing04_samples, data.fddb_scenes
    return _evaluate_fddb(fddb_scenes, predictor) + _evaluate_pointing04(pointing04_samples, predictor)


def _compute_relative_distance(predicted_box: Box, label_box: Box) -> float:
    """Return the distance between the box centers, divided by the mean side length of `label_box`."""
    x0, y0, x1, y1 = label_box
    distance_px = math.dist(get_center_and_size(predicted_box)[:2], get_center_and_size(label_box)[:2])
    return distance_px / ((x1 - x0 + y1 - y0) / 2)


def _has_min_height(label_box: Box) -> bool:
    _, y0, _, y1 = label_box
    return y1 - y0 >= _MIN_FACE_HEIGHT_PX


def _evaluate_fddb(scenes: list[Scene], predictor: Predictor) -> list[Metric]:
    matches = []
    for scene in scenes:
        matches += match_detections(predictor.fit(read_image(scene.path), None), scene.boxes)

    max_false_positives = round(len(scenes) / _IMAGES_PER_FALSE_POSITIVE)
    false_confidences = sorted((match.confidence for match in matches if match.label_box is None), reverse=True)
    threshold = false_confidences[max_false_positives] if len(false_confidences) > max_false_positives else -math.inf
    true_positive_count = sum(
        confidence > threshold and _has_min_height(label_box)
        for confidence, label_box in matches
        if label_box is not None
    )
    label_count = sum(_has_min_height(label_box) for scene in scenes for label_box in scene.boxes)
    return [
        Metric(f"FDDB: recall at {max_false_positives} false finds", 100 * true_positive_count / label_count, "%"),
        Metric("FDDB: false finds in all", len(false_confidences), ""),
    ]


def _evaluate_pointing04(all_samples: list[HeadPoseSample], predictor: Predictor) -> list[Metric]:
    samples = [sample for sample in all_samples if abs(sample.tilt_deg) <= _MAX_TILT_DEG]
    samples_by_name = {
        "Pointing'04: found, pan up to 60°": [sample for sample in samples if abs(sample.pan_deg) <= _PROFILE_PAN_DEG],
        "Pointing'04: found, pan past 60°": [sample for sample in samples if abs(sample.pan_deg) > _PROFILE_PAN_DEG],
    }
    return [
        Metric(name, compute_percentage(is_face_detected(sample.path, sample.box, predictor) for sample in subset), "%")
        for name, subset in samples_by_name.items()
    ]


PROTOCOL = EvaluationProtocol(
    evaluate_detection, runs_by_default=lambda data: data.has_directories(FDDB_TEST_DIRECTORY, POINTING04_DIRECTORY)
)
