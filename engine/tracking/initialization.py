"""Initializes new faces: the detector proposes boxes, and the cascade aligns and verifies them."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mvface.alignment.aligner import Aligner
from mvface.alignment.cascade import Fit
from mvface.detection.detector import Detection
from mvface.detection.rejection_cache import RejectionCache
from mvface.geometry.landmarks import EYES, Box, are_duplicate_boxes, compute_bounding_box, get_center_and_size
from mvface.geometry.shape_model import get_face_width_px

# Of the cascade's confidence times the square root of the detector's score. From 0.32 to 0.4, three in four fits are
# false. Images and videos share it, so that a tracker finds every face that `fit` does.
_MIN_SCORE = 0.4

# A proposal ends after a coarse stage whose confidence times the squared score is below this, as most false ones do.
_EARLY_EXIT_PRODUCT = 0.004
_TRUSTED_CONFIDENCE = 0.96
_MIN_INVERTED_CONFIDENCE = 0.9
_INVERTED_EARLY_EXIT_CONFIDENCE = 0.02
_MIN_FACE_WIDTH_PX = 12
_MAX_FACE_WIDTH_RATIO = 4  # of the image's longer side
_BORDER_MARGIN_RATIO = 0.1  # of the face width


def is_in_view(params: np.ndarray, image: np.ndarray) -> bool:
    """Return whether the face `params` has a usable size and is centered in, or just outside, `image`. NaN is not."""
    height, width = image.shape[:2]
    width_px, (x, y) = get_face_width_px(params), params[2:4].tolist()
    margin_px = _BORDER_MARGIN_RATIO * width_px
    is_inside = -margin_px < x < width + margin_px and -margin_px < y < height + margin_px
    return is_inside and _MIN_FACE_WIDTH_PX <= width_px <= _MAX_FACE_WIDTH_RATIO * max(height, width)


def verify_detections(
    aligner: Aligner,
    image: np.ndarray,
    detections: Iterable[Detection],
    rejections: RejectionCache,
    known_boxes: Sequence[Box] = (),
) -> Iterator[Fit]:
    """Lazily yield a fit for each distinct face among `detections`.

    Args:
        aligner: Aligns each proposal, and gives its confidence.
        image: The image that the detections are in.
        detections: Proposals, in order of priority.
        rejections: Proposals in backoff are skipped, and new rejections are added.
        known_boxes: Faces that are already tracked, and so are not yielded.
    """
    boxes = list(known_boxes)

    def is_duplicate(box: Box) -> bool:
        return any(are_duplicate_boxes(box, other) for other in boxes)

    for detection in detections:
        min_confidence = _MIN_SCORE / math.sqrt(detection.score)
        if min_confidence > 1 or is_duplicate(detection.box) or rejections.is_in_backoff(detection):
            continue
        fit = aligner.initialize_fit(image, detection.box, detection.roll_rad, _EARLY_EXIT_PRODUCT / detection.score**2)
        if min_confidence <= fit.confidence < _TRUSTED_CONFIDENCE:  # typical of a face that is really upside down
            inverted = _fit_inverted_face(aligner, image, fit)
            if inverted.confidence >= max(_MIN_INVERTED_CONFIDENCE, fit.confidence):
                fit = inverted
        is_face = fit.confidence >= min_confidence and is_in_view(fit.params, image)
        if is_face and not is_duplicate(box := compute_bounding_box(fit.points)):
            boxes.append(box)
            yield fit
        else:
            rejections.add_rejection(detection)


def _fit_inverted_face(aligner: Aligner, image: np.ndarray, fit: Fit) -> Fit:
    """Start again from `fit` turned by 180° about its eyes, which a fit to an upside-down face usually has right."""
    points = fit.points
    x, y, size_px = get_center_and_size(compute_bounding_box(2 * points[EYES].mean(axis=0) - points))
    box = x - size_px / 2, y - size_px / 2, x + size_px / 2, y + size_px / 2
    roll_rad = math.atan2(fit.params[1], fit.params[0]) + math.pi
    return aligner.initialize_fit(image, box, roll_rad, _INVERTED_EARLY_EXIT_CONFIDENCE)
