"""`motion`: jitter and lag on videos synthesized from labeled images: one static second, then one of motion."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from mvface.geometry.landmarks import LANDMARK_COUNT, compute_bounding_box, get_center_and_size
from mvface.tracking.tracker import Tracker
from mvface.training.datasets.readers import LabeledFace, read_gray
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, compute_failure_percentage, compute_median
from mvface.training.evaluation.nme import INTEROCULAR_NME, compute_interocular_nme
from mvface.training.evaluation.predictor import Predictor
from mvface.training.evaluation.protocols.images import score_images

_FPS = 30
_FRAME_WIDTH_PX, _FRAME_HEIGHT_PX = 640, 480
_FACE_SIZE_PX = 160
_NOISE_STD = 4  # gray levels
_EASE_IN_S = 0.25
_MAX_SHIFT_PER_FRAME = 0.08  # face sizes
_MAX_ROLL_DEG = 15
_MAX_SCALE_CHANGE = 0.15


def sample_trajectory(rng: np.random.Generator) -> np.ndarray:
    """Draw a trajectory from `rng`: one second of zeros, then one of eased-in sinusoids.

    Returns:
        A (frames, 3) array of horizontal shift in face sizes, roll in degrees and relative scale change.
    """
    times_s = np.arange(1, _FPS + 1)[:, None] / _FPS
    envelope = np.sin(np.pi / 2 * np.minimum(times_s / _EASE_IN_S, 1)) ** 2
    frequencies_hz = rng.uniform(1, 1.5, 3)
    phases = rng.random(3)
    waves = envelope * np.sin(2 * np.pi * (frequencies_hz * times_s + phases))
    # The shift is limited in speed; roll and scale are limited in amplitude.
    peaks = np.r_[np.abs(np.diff(waves[:, 0], prepend=0)).max(), np.abs(waves[:, 1:]).max(axis=0)]
    return np.r_[np.zeros_like(waves), waves / peaks * (_MAX_SHIFT_PER_FRAME, _MAX_ROLL_DEG, _MAX_SCALE_CHANGE)]


def evaluate_synthetic_videos(faces: Sequence[LabeledFace], create_tracker: Callable[[], Tracker]) -> list[Metric]:
    """Track one synthetic video per face.

    Args:
        faces: The labeled faces to animate.
        create_tracker: Returns a new tracker for each video.

    Returns:
        The median jitter at rest, and the median NME and the failure rate over the moving frames.
    """
    rng = np.random.default_rng(0)
    # Each frame takes a random crop of this array, which is cheaper than drawing new noise.
    noise = np.rint(rng.normal(0, _NOISE_STD, (2 * _FRAME_HEIGHT_PX, 2 * _FRAME_WIDTH_PX))).astype(np.int16)
    missing_points = np.full((LANDMARK_COUNT, 2), np.nan)
    jitters, moving_errors = [], []
    for face in faces:
        tracker = create_tracker()
        point_pairs = []
        for index, (image, label_points) in enumerate(_render_frames(face, noise, rng)):
            predictions = tracker.update(image, index / _FPS)
            point_pairs.append((predictions[0].landmarks if predictions else missing_points, label_points))
        jitters.append(_compute_jitter(point_pairs[_FPS // 2 : _FPS]))
        moving_errors += [compute_interocular_nme(*pair) for pair in point_pairs[_FPS:]]
    failure_percentage = compute_failure_percentage(moving_errors, INTEROCULAR_NME.failure_threshold)
    return [
        Metric("jitter", compute_median(jitters), INTEROCULAR_NME.unit),
        Metric("moving: median NME", compute_median(moving_errors), INTEROCULAR_NME.unit),
        Metric("moving: failures", failure_percentage, "% of frames"),
    ]


def evaluate_motion(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the metrics of `evaluate_synthetic_videos` on `data`, and the single-image NME of `predictor`."""
    faces = list(itertools.chain(*data.landmark_sets.values()))
    single_image_nme = compute_median(sample.error for sample in score_images(faces, predictor))
    return [
        *evaluate_synthetic_videos(faces, predictor.create_tracker),
        Metric("the same photos as stills: median NME", single_image_nme, INTEROCULAR_NME.unit),
    ]


def _render_frames(
    face: LabeledFace, noise: np.ndarray, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each grayscale frame with its label points."""
    source_image = read_gray(face.path)
    x, y, size_px = get_center_and_size(compute_bounding_box(face.points))
    width, height = _FRAME_WIDTH_PX, _FRAME_HEIGHT_PX
    if size_px > 2 * _FACE_SIZE_PX:  # anti-aliasing
        kernel_size = int(size_px / _FACE_SIZE_PX) | 1
        source_image = cv2.blur(source_image, (kernel_size, kernel_size))
    for shift, roll_deg, scale_change in sample_trajectory(rng):
        affine: np.ndarray = cv2.getRotationMatrix2D((x, y), roll_deg, (1 + scale_change) * _FACE_SIZE_PX / size_px)
        affine[:, 2] += width / 2 + shift * _FACE_SIZE_PX - x, height / 2 - y
        image = cv2.warpAffine(source_image, affine, (width, height), borderMode=cv2.BORDER_REPLICATE)
        top, left = rng.integers(height), rng.integers(width)
        image = cv2.add(image, noise[top : top + height, left : left + width], dtype=cv2.CV_8U)
        yield image, face.points @ affine[:, :2].T + affine[:, 2]


def _compute_jitter(point_pairs: list[tuple[np.ndarray, np.ndarray]]) -> float:
    """Return the mean frame-to-frame displacement in (predicted, label) `point_pairs`, in interocular NME units."""
    displacements = [
        compute_interocular_nme(label_points + current_points - previous_points, label_points)
        for (previous_points, _), (current_points, label_points) in itertools.pairwise(point_pairs)
    ]
    return float(np.mean(displacements))


PROTOCOL = EvaluationProtocol(evaluate_motion, runs_by_default=lambda data: data.has_landmark_sets)
